//! Events, their fold, and every rule. Nothing here touches a clock, a file, a process or a
//! variable: such facts arrive as arguments, so each rule can be tested as a history.

mod actor;
pub mod checks;
pub mod fleet;
#[cfg(test)]
mod history;
mod ids;
pub mod project;
mod projection;
mod refusal;

pub use actor::Actor;
pub use ids::{CheckoutId, GoalId, SessionId, TaskId};
pub use projection::PROJECTION;
pub use refusal::{Code, Refusal};
pub(crate) use refusal::{refusal, refuse};

pub(crate) use crate::log::events;
pub use crate::log::{Draft, Event, Log, State, TrackId, Update};

/// What a rule decides.
pub type Result<T> = std::result::Result<T, Refusal>;
