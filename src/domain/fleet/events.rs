//! The stored events of claims.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::base::text;
use crate::base::time::Time;
use crate::domain::{Actor, CheckoutId, GoalId, events};

events!(FleetEvent {
    FilesClaimed = "files_claimed", version 1, required false;
    ClaimsRenewed = "claims_renewed", version 1, required false;
    ClaimsHandedOver = "claims_handed_over", version 1, required false;
    ClaimsEnded = "claims_ended", version 1, required false;
    EditDenied = "edit_denied", version 1, required false;
});

/// A file, or a folder with all that is in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct File {
    /// From the top of the checkout, or whole outside every project. A folder ends in `/`, and
    /// the top folder is empty.
    pub path: String,
    /// Whether its disk ignores letter case.
    pub any_case: bool,
}

/// Names one claim.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClaimId {
    pub file: File,
    pub checkout: CheckoutId,
    pub explicit: bool,
}

/// The actor holds these files in its checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FilesClaimed {
    pub files: Vec<File>,
    pub issue: String,
    pub explicit: bool,
    pub ttl_seconds: u32,
}

/// Their time to live starts again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClaimsRenewed {
    pub claims: Vec<ClaimId>,
}

/// They pass to the actor, with a goal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClaimsHandedOver {
    pub claims: Vec<ClaimId>,
    pub from: Actor,
    pub goal: GoalId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClaimsEnded {
    pub claims: Vec<ClaimId>,
    /// `released`, `session ended`, `goal ended`, `expired`, `holder gone` or `holder idle`.
    pub reason: String,
}

/// Recorded once for each claim, actor, reason and change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EditDenied {
    pub claim: ClaimId,
    pub holder: Actor,
    /// `held`, `uncommitted changes` or `would discard`.
    pub reason: String,
    /// When the holder's work last changed, for a denial that a further change brings back.
    pub changed_at: Option<Time>,
}

/// Why a claim ends. An event holds its label, since a later release may know of more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    Released,
    SessionEnded,
    GoalEnded,
    Expired,
    HolderGone,
    HolderIdle,
}

impl Ending {
    pub fn label(self) -> &'static str {
        match self {
            Ending::Released => "released",
            Ending::SessionEnded => "session ended",
            Ending::GoalEnded => "goal ended",
            Ending::Expired => "expired",
            Ending::HolderGone => "holder gone",
            Ending::HolderIdle => "holder idle",
        }
    }
}

impl File {
    pub fn is_folder(&self) -> bool {
        self.path.is_empty() || self.path.ends_with('/')
    }

    /// Equal for all spellings of one file.
    pub fn key(&self) -> String {
        if self.any_case { self.path.to_lowercase().nfc().collect() } else { self.path.clone() }
    }

    /// Whether this is `other`, or a folder that holds it.
    pub fn covers(&self, other: &File) -> bool {
        if self.is_folder() {
            other.key().starts_with(&self.key())
        } else {
            self.key() == other.key()
        }
    }

    pub fn shown(&self) -> &str {
        if self.path.is_empty() { "./" } else { &self.path }
    }
}

impl FleetEvent {
    /// Whether edits could have recorded it by themselves.
    pub fn is_automatic(&self) -> bool {
        !matches!(self, FleetEvent::FilesClaimed(it) if it.explicit)
    }

    /// The event in words, for a person who reads the history.
    pub fn describe(&self, max: usize) -> Vec<String> {
        let files = |claims: &[ClaimId]| {
            text::names(claims.iter().map(|claim| claim.file.shown()), max / 32)
        };
        vec![match self {
            FleetEvent::FilesClaimed(it) => {
                let files = text::names(it.files.iter().map(File::shown), max / 32);
                if it.explicit {
                    format!("claimed {files} for {}", text::name(&it.issue))
                } else {
                    format!("began editing {files}")
                }
            }
            FleetEvent::ClaimsRenewed(it) => format!("renewed the claim on {}", files(&it.claims)),
            FleetEvent::ClaimsHandedOver(it) => {
                format!("took over {} from {}", files(&it.claims), it.from.name())
            }
            FleetEvent::ClaimsEnded(it) => {
                format!("freed {} ({})", files(&it.claims), text::line(&it.reason, max))
            }
            FleetEvent::EditDenied(it) => {
                format!(
                    "was denied {} of {} ({})",
                    text::name(it.claim.file.shown()),
                    it.holder.name(),
                    text::line(&it.reason, max)
                )
            }
        }]
    }
}
