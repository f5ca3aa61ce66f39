//! A state of a checkout's files.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    /// HEAD, if there is one.
    pub commit: Option<String>,
    /// The digest of the list of files that differ from it, if any do.
    pub uncommitted: Option<String>,
}

impl Revision {
    /// Without git, nothing is known of the content.
    pub fn is_same_content(&self, other: &Revision) -> bool {
        *self != Revision::default() && self == other
    }
}
