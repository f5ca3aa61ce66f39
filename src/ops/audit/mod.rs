//! Operations on the log as a whole.

mod anchors;
mod copies;
mod redact;
mod repair;
mod verify;

pub use anchors::{Anchored, anchor};
pub use copies::{Copied, copy_into, export, is_export, restore};
pub use redact::{Redaction, redact, redact_withdrawn};
pub use repair::{Rebuilt, Recovered, rebuild, recover};
pub use verify::{Flaw, Verification, VerifyRequest, damage_to_file, verify};
