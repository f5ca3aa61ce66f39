//! Typed replies as text, JSON, HTML and Markdown. A view reads neither the log nor the disk.

pub mod brief;
pub mod checks;
mod goals;
pub mod parts;
mod project;
pub mod reply;
pub mod report;
pub mod status;
pub mod styled;
