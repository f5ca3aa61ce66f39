//! A project's tasks: finding them, planning them, hashing what they read, and running them.

pub mod catalog;
pub mod environment;
pub mod execution;
pub mod job_files;
mod listing;
mod make_output;
pub mod mtimes;
pub mod process_group;
pub mod settings;
pub mod snapshot;
