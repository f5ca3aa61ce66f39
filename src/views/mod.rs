//! Typed replies as text, JSON, HTML and Markdown. A view opens neither the log nor a file. Those of
//! the report and the board are given the state of a transaction, and ask the domain about it.

pub mod audit;
pub mod board;
pub mod brief;
pub mod checks;
pub mod claims;
pub mod doctor;
mod goals;
pub mod guard;
pub mod history;
pub mod hook;
pub mod import;
pub mod install;
pub mod landing;
pub mod overview;
mod parts;
mod project;
pub mod remote;
pub mod reply;
pub mod report;
pub mod setup;
mod sharing;
pub mod status;
mod steering;
pub mod styled;
