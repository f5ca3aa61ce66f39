//! Operations on claims.

pub mod edits;
pub mod linear;
pub mod listing;
pub mod messages;
pub mod route;
pub mod trail;
pub mod whereabouts;
