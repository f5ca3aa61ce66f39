//! Events, their fold, and every rule. Nothing here touches a clock, a file, a process or a
//! variable: such facts arrive as arguments, so each rule can be tested as a history.

mod actor;
pub mod checks;
mod describe;
pub mod fleet;
#[cfg(test)]
mod history;
pub mod hook;
mod ids;
pub mod import;
pub mod landing;
pub mod project;
mod projection;
mod refusal;
mod revision;
pub mod sharing;
pub mod steering;
pub mod version;

pub use actor::{Actor, short_id};
pub use describe::describe;
pub use ids::{CheckoutId, CloneId, GoalId, JobId, SessionId, TaskId};
pub use projection::PROJECTION;
pub use refusal::{Code, Refusal};
pub(crate) use refusal::{refusal, refuse};
pub use revision::Revision;

pub use crate::log::{Draft, EventData, TrackId};

pub type Event = crate::log::Event<Actor>;
pub type Log = crate::log::Log<Actor>;
pub type State<'a> = crate::log::State<'a, Actor>;
pub type Update<'a> = crate::log::Update<'a, Actor>;

/// As [`crate::log::events`], and the schema of each kind for `schema/`.
macro_rules! events {
    ($name:ident { $($data:ident = $kind:literal $(, $key:ident $value:tt)+;)* }) => {
        $crate::log::events!($name { $($data = $kind $(, $key $value)+;)* });

        #[cfg(test)]
        impl $name {
            pub fn schemas(generator: &mut schemars::SchemaGenerator) -> Vec<schemars::Schema> {
                vec![$(generator.subschema_for::<$data>()),*]
            }
        }
    };
}
pub(crate) use events;

/// What a rule decides.
pub type Result<T> = std::result::Result<T, Refusal>;
