//! Operations on claims.

pub mod edits;
pub mod listing;
pub mod messages;
pub mod project_index;
pub mod recent_edits;
pub mod release;
pub mod route;
pub mod tools;
