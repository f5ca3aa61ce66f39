//! What becomes of [`Work`] that another tool recorded: its track, and how its goals differ from
//! what that track has.

mod goals;
mod track;
mod work;

pub use goals::{compare, moves};
pub use track::{destination, earlier_import};
pub use work::{Dated, SourceGoal, Work, digest};
