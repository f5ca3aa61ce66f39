//! The tools' arguments and replies. The doc comment of an argument is what the model reads.

pub mod checks;
pub mod claims;
pub mod completion;
pub mod goals;
pub mod intent;
pub mod notes;
