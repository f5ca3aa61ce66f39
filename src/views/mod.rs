//! Typed replies as text, JSON, HTML and Markdown. A view reads neither the log nor the disk.

pub mod brief;
pub mod checks;
mod goals;
pub mod parts;
mod project;
pub mod claims;
pub mod doctor;
pub mod guard;
pub mod hook;
pub mod import;
pub mod install;
pub mod reply;
pub mod report;
pub mod status;
pub mod styled;
