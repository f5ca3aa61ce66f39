//! `scope land`.

use super::{Passed, Shell};
use crate::error::Result;
use crate::ops::landing::queue::{self, LandOutcome, Progress};
use crate::ops::steering::commands;
use crate::views::landing;

impl Shell {
    pub fn land(&mut self, goal: Option<&str>) -> Result<Passed> {
        let context = commands::open(&self.invocation)?;
        let mut tell = |progress: Progress| {
            if !self.json {
                // A landing goes on to its end, whether or not anybody reads about it.
                let _ =
                    self.out.show(&landing::progress(&progress)).and_then(|()| self.out.flush());
            }
        };
        let all = queue::land(&context, goal, &mut tell)?;
        if self.json || all.landings.is_empty() {
            self.report(&all, "No completed goal is waiting to land.")?;
        }
        Ok(all
            .landings
            .iter()
            .all(|it| !matches!(it.outcome, LandOutcome::SentBack | LandOutcome::Refused)))
    }
}
