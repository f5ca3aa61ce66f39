//! A project's tasks: finding them, planning them, hashing what they read, and running them.

pub mod catalog;
pub mod environment;
pub mod job_files;
pub mod make_output;
pub mod settings;
pub mod snapshot;
