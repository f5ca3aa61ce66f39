//! The folded state of claims.

use serde::{Deserialize, Serialize};

use super::events::*;
use crate::log::{Actor, Event, Result, State};
use crate::time::{SECOND, Time};

const EDITORS_KEPT: usize = 48;

/// By [`ClaimId::key`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Claim {
    pub id: ClaimId,
    pub by: Actor,
    pub issue: String,
    pub since: Time,
    pub renewed: Time,
    pub ttl_seconds: u32,
    /// Who has been denied it, and for what reason.
    pub denied: Vec<(Option<String>, String)>,
}

/// One row for the project.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    pub denials: u64,
}

/// By checkout: the last sessions to have claimed a file there, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Editors(pub Vec<String>);

crate::log::tables! {
    Claim = "claim",
    Tally = "tally",
    Editors = "editors",
}

impl ClaimId {
    /// The path comes first, so that one scan finds a file in every checkout, or all that is in a
    /// folder. No path holds a NUL.
    pub fn key(&self) -> String {
        [self.file.key().as_str(), &self.checkout, if self.explicit { "1" } else { "0" }].join("\0")
    }
}

impl Claim {
    pub fn expires(&self) -> Time {
        self.renewed.plus(i64::from(self.ttl_seconds) * SECOND)
    }
}

pub fn apply(state: &mut State, event: &Event) -> Result<()> {
    let Event { at, by, .. } = event;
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
            change(state, &[it.claim], |claim| claim.denied.push((by.id(), it.reason.clone())));
            state.edit::<Tally>("").denials += 1;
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
