//! Claims on files, which keep agents from overwriting each other.
//!
//! - A [`Claim`] is *explicit* if a tool call made it, and *automatic* if an edit did.
//! - A [`ClaimsView`] is the claims as one caller sees them. Its rules return events, and touch
//!   no disk, clock or environment.

mod claims_view;
pub mod events;
pub mod presence;
pub mod recent_edits;
pub mod release;
mod rows;
pub mod rules;
#[cfg(test)]
mod tests;

pub use claims_view::{ClaimStanding, ClaimsView, FileChange, FileChanges, Policy, claim_prefixes};
pub use events::FleetEvent;
pub use rows::{Claim, DenialCount, Editors, adhoc_issue, apply};

use super::TrackId;

/// Claims belong to no one track.
pub const WHOLE_PROJECT: TrackId = 0;
