//! A project's tasks: finding them, planning them, hashing what they read, and running them.

pub mod catalog;
pub mod environment;
pub mod execution;
pub mod job_files;
pub mod kept;
mod listing;
mod make_output;
pub mod mtimes;
mod patterns;
pub mod process_group;
pub mod results;
pub mod revisions;
pub mod settings;
pub mod snapshot;
mod test_config;
pub mod test_files;
