//! Typed replies as text, JSON, HTML and Markdown. A view reads neither the log nor the disk.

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
