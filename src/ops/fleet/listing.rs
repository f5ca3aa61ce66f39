//! Who holds what.

use std::path::Path;

use serde::Serialize;

use super::project_index;
use crate::base::time::Time;
use crate::domain::fleet::presence::Liveness;
use crate::domain::fleet::{Claim, ClaimStanding, ClaimsView, DenialCount};
use crate::error::Result;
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
    #[serde(skip)]
    pub holder_name: String,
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
            holder_name: standing
                .holder
                .session
                .as_ref()
                .map_or("no session".into(), |_| standing.holder.name()),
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

pub fn live(
    view: &ClaimsView,
    project: Option<&Path>,
    wanted: impl Fn(&Claim) -> bool,
) -> Vec<ClaimReport> {
    let live = view.live().into_iter().filter(|(claim, _)| wanted(claim));
    let reports = live.map(|(claim, standing)| ClaimReport {
        project: project.map(|root| root.display().to_string()),
        ..ClaimReport::new(&claim, &standing, view.is_here(&claim))
    });
    reports.collect()
}

impl Listing {
    fn add(
        &mut self,
        context: &Context,
        project: Option<&Path>,
        wanted: impl Fn(&Claim) -> bool,
    ) -> Result<()> {
        let (claims, denials) = context.claims(|view| {
            (live(view, project, &wanted), view.state.get::<DenialCount>("").denials)
        })?;
        self.claims.extend(claims);
        self.denials += denials;
        self.active_claims = self.claims.len();
        Ok(())
    }
}

/// This project's claims, or with `all` those of every project on the machine.
pub fn list(here: &Context, all: bool) -> Result<Listing> {
    let mut listing = Listing::default();
    listing.add(here, None, |_| true)?;
    let others = if all {
        project_index::everywhere(here)
    } else {
        project_index::user_log(here).into_iter().collect()
    };
    let wanted =
        |claim: &Claim| all || Path::new(&claim.id.file.path).starts_with(&here.workspace.root);
    for other in others {
        if let Err(error) = listing.add(&other, Some(&other.workspace.root), wanted) {
            listing.unreadable.push(error.to_string());
        }
    }
    Ok(Listing { now: Time::now(), ..listing })
}
