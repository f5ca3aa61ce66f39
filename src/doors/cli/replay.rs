//! `scope replay` and `scope search`.

use std::time::Duration;

use super::Shell;
use super::args::{Replay, Search};
use super::output::{BOLD, DIM, PLAIN};
use crate::base::time::Time;
use crate::domain::Event;
use crate::domain::project::rows::FIRST_TRACK;
use crate::error::Result;
use crate::log::Seq;
use crate::ops::history::{self, Entry, Filter, SeqOrTime};
use crate::ops::search::{self, Query};

const POLL: Duration = Duration::from_millis(200);
const TEXT_SHOWN: usize = 200;
const LINES_SHOWN: usize = 8;

impl Shell {
    pub fn replay(&mut self, options: Replay) -> Result<()> {
        let context = self.invocation.open()?;
        let filter = Filter {
            kinds: options.kind.iter().map(|kind| history::kind(kind)).collect::<Result<_>>()?,
            goal: options.goal,
            session: options.session,
            track: history::chosen_track(&context)?,
        };
        let mut seen = options.since.map_or(Ok(0), |since| since.before(&context))?;
        let mut shown = 0;
        loop {
            // Decided before the scan, so that the last pass misses nothing.
            let is_past =
                matches!(options.until, Some(SeqOrTime::Time(period)) if period.last < Time::now());
            let until = options.until.map_or(Ok(Seq::MAX), |until| until.through(&context))?;
            seen = context.log.scan(seen, until, |record| -> Result<()> {
                let is_early = matches!(options.since, Some(SeqOrTime::Time(period)) if record.header.at < period.first);
                let Some(event) = filter.select(&record)?.filter(|_| !is_early) else { return Ok(()) };
                shown += 1;
                if self.json { Ok(self.out.json(&Entry::new(&record, &event))?) } else { self.show_event(&event, options.full) }
            })?;
            if !options.follow
                || is_past
                || matches!(options.until, Some(SeqOrTime::Seq(last)) if seen >= last)
            {
                break;
            }
            self.out.flush()?;
            std::thread::sleep(POLL);
        }
        if shown == 0 && !self.json {
            self.out.styled_line(DIM, "No events.")?;
        }
        Ok(())
    }

    pub fn search(
        &mut self,
        Search { words, kind, goal, file, before, limit }: Search,
    ) -> Result<()> {
        let query = Query { words: words.join(" "), kind, goal, file, before, limit };
        let results = search::search(&self.invocation.open()?, &query, Seq::MAX)?;
        self.report(&results, results.text("--before"))
    }

    fn show_event(&mut self, event: &Event, full: bool) -> Result<()> {
        let lines = history::describe(event, if full { usize::MAX } else { TEXT_SHOWN });
        let Some((headline, more)) = lines.split_first() else { return Ok(()) };
        self.out.put(BOLD, format!("{:>5}", event.seq))?;
        self.out.put(DIM, format!("  {}  {:<8}  ", event.at, history::short_actor(event)))?;
        if event.track > FIRST_TRACK {
            self.out.put(DIM, format!("[track {}] ", event.track))?;
        }
        if let Some(happened) = event.happened {
            self.out.put(DIM, format!("[happened {happened}] "))?;
        }
        self.out.styled_line(PLAIN, headline)?;
        let most = if full { usize::MAX } else { LINES_SHOWN };
        for line in more.iter().take(most) {
            self.out.line(format!("{:9}{line}", ""))?;
        }
        if more.len() > most {
            self.out.styled_line(
                DIM,
                format!("{:9}and {} more (--full shows them)", "", more.len() - most),
            )?;
        }
        Ok(())
    }
}
