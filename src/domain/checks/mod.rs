//! A project's own checks, and receipts for running them.
//!
//! - A [`job::Job`] is one run of a task. Its *receipt* binds the outcome to the content.
//! - A [`Judge`] says how each task stands, from the receipts and the checkout's [`TaskFacts`].
//! - [`gate`] and [`completion`] draw their verdicts from that.
//! - [`review`] asks whether those passes mean what they seem to.

pub mod completion;
pub mod events;
pub mod gate;
pub mod job;
mod judge;
pub mod review;
pub mod rows;
pub mod test_list;
#[cfg(test)]
mod tests;

pub use events::CheckEvent;
pub use judge::{Judge, TaskFacts, TaskInfo, TaskStanding};
pub use rows::apply;

pub const NO_CHECKS: &str = "the project has no checks. Declare one in scope.toml";
/// The way out of [`NO_CHECKS`].
pub const HOW_TO_DECLARE: &str = r#"`scope task add test -- ./run-tests.sh` writes this scope.toml:

[[tasks.declare]]
name = "test"
purpose = "test"
command = "./run-tests.sh"
"#;

/// What a refusal adds to its list of `objections`.
pub fn advice(objections: &[String]) -> String {
    let has_no_checks = objections.iter().any(|it| it == NO_CHECKS);
    if has_no_checks { format!("{HOW_TO_DECLARE}\n") } else { String::new() }
}
