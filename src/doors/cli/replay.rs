//! `scope replay` and `scope search`.

use std::time::Duration;

use super::Shell;
use super::args::{Replay, Search};
use super::output::DIM;
use crate::base::time::Time;
use crate::error::Result;
use crate::log::Seq;
use crate::ops::history::{self, Entry, Filter, SeqOrTime};
use crate::ops::search::{self, Query};
use crate::views;

const POLL: Duration = Duration::from_millis(200);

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
        let earliest = match options.since {
            Some(SeqOrTime::Time(period)) => Some(period.first),
            _ => None,
        };
        let mut shown = 0;
        loop {
            // Decided before the scan, so that the last pass misses nothing.
            let is_past =
                matches!(options.until, Some(SeqOrTime::Time(period)) if period.last < Time::now());
            let until = options.until.map_or(Ok(Seq::MAX), |until| until.through(&context))?;
            seen = context.log.scan(seen, until, |record| -> Result<()> {
                let is_early = earliest.is_some_and(|first| record.header.at < first);
                let Some(event) = filter.select(&record)?.filter(|_| !is_early) else {
                    return Ok(());
                };
                shown += 1;
                Ok(match self.json {
                    true => self.out.json(&Entry::new(&record, &event)),
                    false => self.out.show(&views::history::event(&event, options.full)),
                }?)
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
}
