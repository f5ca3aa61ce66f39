//! Who holds what, and freeing claims on request.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use serde::Serialize;

use super::project_index;
use crate::base::time::Time;
use crate::domain::fleet::presence::Liveness;
use crate::domain::fleet::{Claim, ClaimStanding, DenialCount, rules};
use crate::error::Result;
use crate::integrations::linear;
use crate::ops::Context;

#[derive(Clone, Serialize)]
pub struct ClaimReport {
    pub file_path: String,
    pub issue_id: String,
    pub session_id: Option<String>,
    pub explicit: bool,
    pub holder: Liveness,
    pub branch: Option<String>,
    /// Whether it is in the checkout that was asked.
    pub this_checkout: bool,
    pub claimed_at: String,
    pub expires_at: String,
    pub last_seen_at: String,
    /// The project's folder, if it is not the one that was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip)]
    pub last_seen: Time,
}

#[derive(Default, Serialize)]
pub struct Listing {
    pub active_claims: usize,
    pub claims: Vec<ClaimReport>,
    pub denials: u64,
    /// Other projects whose logs could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
    #[serde(skip)]
    pub now: Time,
}

impl ClaimReport {
    pub fn new(claim: &Claim, standing: &ClaimStanding, this_checkout: bool) -> ClaimReport {
        ClaimReport {
            file_path: claim.id.file.shown().to_owned(),
            issue_id: claim.issue.clone(),
            session_id: standing.holder.id(),
            explicit: claim.id.explicit,
            holder: standing.seen.liveness,
            branch: claim.by.branch.clone(),
            this_checkout,
            claimed_at: claim.since.exact(),
            expires_at: standing.expires.exact(),
            last_seen_at: standing.seen.last_seen.exact(),
            project: None,
            last_seen: standing.seen.last_seen,
        }
    }
}

impl Listing {
    fn add(
        &mut self,
        context: &Context,
        project: Option<&Path>,
        wanted: impl Fn(&Claim) -> bool,
    ) -> Result<()> {
        let (claims, denials) = context.claims(|view| {
            let live = view.live().into_iter().filter(|(claim, _)| wanted(claim));
            let reports = live.map(|(claim, standing)| ClaimReport {
                project: project.map(|root| root.display().to_string()),
                ..ClaimReport::new(&claim, &standing, view.is_here(&claim))
            });
            (reports.collect::<Vec<_>>(), view.state.get::<DenialCount>("").denials)
        })?;
        self.claims.extend(claims);
        self.denials += denials;
        self.active_claims = self.claims.len();
        Ok(())
    }
}

/// The user's log, which has the claims in a plain folder from before it was a project.
fn user_log(here: &Context) -> Option<Context> {
    let outside =
        here.invocation.finder.outside().filter(|workspace| {
            here.workspace.git.is_none() && workspace.log != here.workspace.log
        })?;
    Some(here.invocation.at(outside))
}

fn is_under(here: &Context, claim: &Claim) -> bool {
    Path::new(&claim.id.file.path).starts_with(&here.workspace.root)
}

/// This project's claims, or with `all` those of every project on the machine.
pub fn list(here: &Context, all: bool) -> Result<Listing> {
    let mut listing = Listing::default();
    listing.add(here, None, |_| true)?;
    let others =
        if all { project_index::everywhere(here) } else { user_log(here).into_iter().collect() };
    for other in others {
        if let Err(error) =
            listing.add(&other, Some(&other.workspace.root), |claim| all || is_under(here, claim))
        {
            listing.unreadable.push(error.to_string());
        }
    }
    Ok(Listing { now: Time::now(), ..listing })
}

#[derive(Serialize)]
pub struct Released {
    pub released: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linear: Option<String>,
}

/// This project's log, and the others in which a release may find claims.
pub fn reach(here: Context, all: bool) -> Vec<Context> {
    let mut logs =
        if all { project_index::everywhere(&here) } else { project_index::of_caller(&here) };
    logs.extend(
        user_log(&here)
            .filter(|user| logs.iter().all(|other| other.workspace.log != user.workspace.log)),
    );
    logs.insert(0, here);
    logs
}

/// Frees the claims that `wanted` picks in one log.
pub fn release(
    context: &Context,
    reason: &'static str,
    wanted: impl Fn(&Claim, &ClaimStanding) -> bool,
) -> Result<Vec<Rc<Claim>>> {
    context.transact(|tx| {
        let (events, freed) = rules::release(&tx.claims(), reason, &wanted);
        tx.emit_claims(events).map(|()| freed)
    })
}

/// Tells Linear of the explicit claims among those freed.
pub fn announce_release(freed: &[Rc<Claim>]) -> Released {
    let mut by_issue = BTreeMap::<_, Vec<_>>::new();
    for claim in freed.iter().filter(|claim| claim.id.explicit) {
        by_issue
            .entry((claim.issue.as_str(), claim.by.id()))
            .or_default()
            .push(claim.id.file.shown());
    }
    let outcomes: Vec<_> = by_issue
        .iter()
        .filter_map(|((issue, holder), files)| {
            linear::comment(issue, holder.as_deref(), "released", files)
        })
        .collect();
    let failure = outcomes.iter().find(|outcome| *outcome != linear::POSTED);
    Released { released: freed.len(), linear: failure.or(outcomes.first()).cloned() }
}
