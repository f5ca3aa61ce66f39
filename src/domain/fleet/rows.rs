//! The folded state of claims.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::events::*;
use crate::base::time::Time;
use crate::domain::{Actor, Event, SessionId, State};
use crate::log::Result;

const ADHOC: &str = "adhoc:";
const EDITORS_KEPT: usize = 48;
const UNCLAIMED_DENIALS_KEPT: usize = 1_024;

/// By [`ClaimId::key`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Claim {
    pub id: ClaimId,
    pub by: Actor,
    pub issue: String,
    pub since: Time,
    pub renewed: Time,
    pub ttl_seconds: u32,
    pub denied: Vec<PastDenial>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastDenial {
    pub who: Option<String>,
    pub reason: String,
    pub changed_at: Option<Time>,
}

/// By checkout: the last denials over edits whose claims had ended, each with its path.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct UnclaimedDenials(VecDeque<(String, PastDenial)>);

/// One row for the project.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct DenialCount {
    pub denials: u64,
}

/// By checkout: the last sessions to have claimed a file there, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Editors(pub Vec<SessionId>);

crate::log::tables! {
    Claim = "claim",
    DenialCount = "tally",
    Editors = "editors",
    UnclaimedDenials = "unclaimed_denials",
}

/// The issue of a session's edits where nobody has named one.
pub fn adhoc_issue(session: &str) -> String {
    format!("{ADHOC}{session}")
}

impl Claim {
    pub fn is_adhoc(&self) -> bool {
        self.issue.starts_with(ADHOC)
    }
}

impl ClaimId {
    /// The path comes first, so that one scan finds a file in every checkout, or all that is in a
    /// folder. No path holds a NUL.
    pub fn key(&self) -> String {
        [self.file.key().as_str(), &self.checkout, if self.explicit { "1" } else { "0" }].join("\0")
    }
}

impl UnclaimedDenials {
    /// Those over the edit that was made to `path` at this time.
    pub fn about(&self, path: &str, edited: Time) -> Vec<PastDenial> {
        let same =
            self.0.iter().filter(|(it, denial)| it == path && denial.changed_at == Some(edited));
        same.map(|(_, denial)| denial.clone()).collect()
    }
}

pub fn apply(state: &mut State, event: &Event) -> Result<()> {
    let (at, by) = (&event.when(), &event.by);
    match FleetEvent::parse(event)? {
        Some(FleetEvent::FilesClaimed(FilesClaimed { files, issue, explicit, ttl_seconds })) => {
            let checkout = by.checkout.clone().unwrap_or_default();
            for file in files {
                let id = ClaimId { file, checkout: checkout.clone(), explicit };
                let claim = state.edit(id.key());
                *claim = Claim {
                    id,
                    by: by.clone(),
                    issue: issue.clone(),
                    since: *at,
                    renewed: *at,
                    ttl_seconds,
                    denied: Vec::new(),
                };
            }
            note_editor(state, by);
        }
        Some(FleetEvent::ClaimsRenewed(it)) => {
            change(state, &it.claims, |claim| claim.renewed = *at)
        }
        Some(FleetEvent::ClaimsHandedOver(it)) => {
            change(state, &it.claims, |claim| {
                (claim.by, claim.renewed, claim.denied) = (by.clone(), *at, Vec::new())
            });
            note_editor(state, by);
        }
        Some(FleetEvent::ClaimsEnded(it)) => {
            it.claims.iter().for_each(|id| state.remove::<Claim>(id.key()))
        }
        Some(FleetEvent::EditDenied(it)) => {
            let denial = PastDenial { who: by.id(), reason: it.reason, changed_at: it.changed_at };
            if state.find::<Claim>(it.claim.key()).is_some() {
                let denied = &mut state.edit::<Claim>(it.claim.key()).denied;
                denied.retain(|old| (&old.who, &old.reason) != (&denial.who, &denial.reason));
                denied.push(denial);
            } else {
                let kept = &mut state.edit::<UnclaimedDenials>(&it.claim.checkout).0;
                kept.push_back((it.claim.file.path, denial));
                kept.drain(..kept.len().saturating_sub(UNCLAIMED_DENIALS_KEPT));
            }
            state.edit::<DenialCount>("").denials += 1;
        }
        None => {}
    }
    Ok(())
}

fn change(state: &mut State, claims: &[ClaimId], change: impl Fn(&mut Claim)) {
    for key in claims.iter().map(ClaimId::key) {
        if state.find::<Claim>(&key).is_some() {
            change(state.edit(key));
        }
    }
}

fn note_editor(state: &mut State, by: &Actor) {
    let checkout = by.checkout.as_deref().unwrap_or_default();
    if let Some(session) =
        by.session.as_ref().filter(|it| !state.get::<Editors>(checkout).0.contains(it))
    {
        let editors = &mut state.edit::<Editors>(checkout).0;
        editors.push(session.clone());
        editors.drain(..editors.len().saturating_sub(EDITORS_KEPT));
    }
}
