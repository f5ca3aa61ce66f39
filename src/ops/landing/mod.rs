//! Operations on where the goals' work is.
//!
//! - [`work`] finds out which changes are a goal's, `commits` which commits have them now, and
//!   `search` whether some history does.
//! - [`survey`] asks that of the target, and [`absence`] of the caller's checkout.
//! - [`queue`] is `scope land`: `admission`, a merge, `checks`, and a move of the [`target`].

pub mod absence;
mod admission;
mod checks;
mod commits;
pub mod diff;
pub mod queue;
mod search;
pub mod survey;
pub mod target;
pub mod work;
