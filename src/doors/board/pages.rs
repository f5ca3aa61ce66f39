//! Making the pages.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::memo::{Memo, Shelf, lock};
use crate::base::text;
use crate::domain::TrackId;
use crate::error::Result;
use crate::log::{Head, Seq};
use crate::ops::board::action::Action;
use crate::ops::board::integrity::Integrity;
use crate::ops::board::review::{self, Changes};
use crate::ops::board::{self, Board, BoardQuery};
use crate::ops::checks::jobs;
use crate::ops::landing::{diff, survey};
use crate::ops::steering::commands;
use crate::ops::steering::story::{self, GoalStory, Reading};
use crate::ops::{Context, Invocation};
use crate::views::board::graph::{self, Drawn};
use crate::views::board::{Links, Page, goal};
use crate::views::reply::ToolText;

/// How long a page waits for a busy log before it says so, and how long an action does.
const READ_PATIENCE: Duration = Duration::from_millis(1_500);
const WRITE_PATIENCE: Duration = Duration::from_secs(10);
/// How often the log is asked for its head, at most.
const POLL: Duration = Duration::from_millis(350);
/// The chain is checked only while somebody has looked this lately.
const WATCHED: Duration = Duration::from_secs(20);
const GOALS_IN_A_COLUMN: usize = 30;

/// What an address says of its page.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Asked {
    track: Option<TrackId>,
    pub at: Option<Seq>,
    q: String,
    most: Option<usize>,
    /// Of a goal or a job.
    id: String,
}

type Track = Option<TrackId>;

pub struct Pages {
    invocation: Invocation,
    /// With when it was read.
    head: Mutex<Option<(Head, Instant)>>,
    integrity: Mutex<Integrity>,

    boards: Memo<(Track, BoardQuery), Option<Head>, Board>,
    graphs: Memo<(Track, String), Head, Drawn>,
    stories: Memo<(Track, String, Option<Seq>), Option<Head>, GoalStory>,
    readings: Shelf<(TrackId, String, Option<Seq>), Reading>,
    changes: Memo<(TrackId, String), String, Result<Changes, String>>,
}

impl Pages {
    pub fn new(invocation: Invocation) -> Pages {
        Pages {
            invocation: Invocation { patience: READ_PATIENCE, ..invocation },
            head: Mutex::default(),
            integrity: Mutex::default(),

            boards: Memo::default(),
            graphs: Memo::default(),
            stories: Memo::default(),
            readings: Shelf::default(),
            changes: Memo::default(),
        }
    }

    fn on(&self, track: Track) -> Invocation {
        let track = track.map(|id| format!("#{id}")).or(self.invocation.track.clone());
        Invocation { track, ..self.invocation.clone() }
    }

    fn open(&self, track: Track) -> Result<Context> {
        self.on(track).open()
    }

    /// However fast agents write, pages are made for only a few heads a second.
    pub fn head(&self) -> Result<Head> {
        if let Some((head, _)) = lock(&self.head).filter(|(_, at)| at.elapsed() < POLL) {
            return Ok(head);
        }
        let head = self.open(None)?.log.head()?;
        *lock(&self.head) = Some((head, Instant::now()));
        Ok(head)
    }

    pub fn keep_verifying(&self) {
        loop {
            let is_watched = lock(&self.head).is_none_or(|(_, at)| at.elapsed() < WATCHED);
            if let Some(Ok(context)) = is_watched.then(|| self.open(None)) {
                let before = lock(&self.integrity).clone();
                let after = before.updated(&context);
                *lock(&self.integrity) = after;
            }
            std::thread::sleep(POLL);
        }
    }

    /// `words` narrow the columns, which only some pages show.
    fn page(
        &self,
        asked: &Asked,
        words: &str,
        render: impl FnOnce(&Page, Head) -> Result<String>,
    ) -> Result<String> {
        let head = self.head()?;
        let (at, most) = (
            asked.at.map(|it| it.min(head.seq)),
            asked.most.unwrap_or(GOALS_IN_A_COLUMN).clamp(1, 5_000),
        );
        let query = BoardQuery { words: words.into(), at, most };
        let gather = || board::gather(&self.open(asked.track)?, &query);
        let board: Arc<Board> =
            self.boards.get((asked.track, query.clone()), at.is_none().then_some(head), gather)?;
        let (integrity, links) = (
            &lock(&self.integrity).clone(),
            Links { track: asked.track, at, words: asked.q.clone(), most },
        );
        render(&Page { board: &board, integrity, links, last: head.seq.max(board.head.seq) }, head)
    }

    pub fn overview(&self, asked: &Asked) -> Result<String> {
        self.page(asked, text::head(&asked.q, 200), |page, _| Ok(page.overview()))
    }

    pub fn history(&self, asked: &Asked) -> Result<String> {
        self.overview(&Asked { at: asked.at.or(Some(Seq::MAX)), ..asked.clone() })
    }

    pub fn graph(&self, asked: &Asked) -> Result<String> {
        let draw = || {
            let context = self.open(asked.track)?;
            survey::take(&context);
            context.read(|view| Ok(graph::choose(view, text::head(&asked.q, 200))))
        };
        self.page(&Asked { at: None, ..asked.clone() }, "", |page, head| {
            Ok(graph::page(page, &*self.graphs.get((asked.track, asked.q.clone()), head, draw)?))
        })
    }

    pub fn goal(&self, asked: &Asked) -> Result<String> {
        self.page(asked, "", |page, head| {
            let (context, id, track, at) =
                (&self.open(asked.track)?, &asked.id, page.board.track, page.links.at);
            let tell = || {
                survey::take(context);
                story::tell(
                    context,
                    id,
                    at,
                    &mut lock(&self.readings.slot((track, id.clone(), at))),
                )
            };
            let story = self.stories.get(
                (asked.track, id.clone(), at),
                at.is_none().then_some(head),
                tell,
            )?;
            let changes = || {
                self.changes.get((track, id.clone()), story.stamp.clone(), || {
                    Ok(review::changes(context, id))
                })
            };
            let changes: Option<Result<_>> = at.is_none().then(changes);
            Ok(goal::page(
                page,
                &story,
                &review::checks(context, &story.events),
                changes.transpose()?.as_deref(),
            ))
        })
    }

    pub fn output(&self, asked: &Asked) -> Result<String> {
        jobs::output(&self.open(asked.track)?, &asked.id)
    }

    pub fn diff(&self, asked: &Asked) -> Result<String> {
        Ok(diff::of_goal(&self.open(asked.track)?, &asked.id)?.diff)
    }

    /// Says what was recorded.
    pub fn act(&self, action: &Action) -> Result<String> {
        let invocation =
            Invocation { patience: WRITE_PATIENCE, ..self.on(action.fields.track.parse().ok()) };
        let recorded = commands::open(&invocation).and_then(|context| action.run(&context));
        // The next page must show the outcome, or what stood in its way.
        *lock(&self.head) = None;
        Ok(recorded?.tool_text().replace(" `scope agents` shows when it has been.", ""))
    }
}
