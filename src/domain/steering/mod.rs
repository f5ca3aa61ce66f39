//! How people, and other agents, reach an agent at work.
//!
//! - [`mail`] says what an agent has yet to be told, and [`stops`] whether it may go on.
//! - [`keep_going`] says whether it may end its turn.
//! - [`inbox`] is the other direction: what needs a person.

pub mod events;
mod fold;
pub mod inbox;
pub mod keep_going;
pub mod mail;
pub mod rows;
pub mod stops;
#[cfg(test)]
mod tests;

pub use events::SteeringEvent;
pub use fold::apply;
