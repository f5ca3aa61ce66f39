//! Operations on a track. The doc comment of a tool's argument is what the model reads.

pub mod assignment;
pub mod brief;
pub mod completion;
pub mod goals;
pub mod intent;
pub mod notes;
pub mod parts;
pub mod status;
pub mod traces;
