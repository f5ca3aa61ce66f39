//! Freeing claims on request.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Serialize;

use super::{project_index, route};
use crate::domain::fleet::Claim;
use crate::domain::fleet::release::{ClaimFilter, Selection, release};
use crate::error::{Error, Result};
use crate::integrations::linear::{self, Comment};
use crate::ops::Context;

#[derive(Serialize)]
pub struct Released {
    pub released: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linear: Option<Comment>,
    #[serde(skip)]
    pub claims: Vec<Rc<Claim>>,
    /// The trouble in projects that the caller never named.
    #[serde(skip)]
    pub left_out: Vec<Error>,
}

/// Frees the selected claims in one log.
pub fn in_log(context: &Context, selection: Selection) -> Result<Vec<Rc<Claim>>> {
    let policy = matches!(selection, Selection::On(..)).then(|| route::policy(&context.workspace));
    let policy = policy.and_then(Result::ok).unwrap_or_default();
    context.transact(|tx| {
        let mut view = tx.claims();
        view.policy = policy;
        let (events, freed) = release(&view, selection);
        tx.emit_claims(events).map(|()| freed)
    })
}

/// What an agent asks for.
pub fn for_issue(here: &Context, issue: &str, all_sessions: bool) -> Result<Released> {
    in_every_log(here, all_sessions, Selection::Issue { issue, all_sessions })
}

/// What a person asks for: the claims on these paths, or with none, on any.
pub fn matching(here: &Context, paths: &[String], filter: ClaimFilter) -> Result<Released> {
    if paths.is_empty() {
        // A session's claims may be in any log, and part of its id does not say which.
        return in_every_log(here, filter.session.is_some(), Selection::Matching(filter));
    }
    let mut freed = Vec::new();
    for batch in route::batches(here, &route::targets(here, paths)?) {
        freed.extend(in_log(&batch.context, Selection::On(&batch.files, filter))?);
    }
    Ok(announce(freed, Vec::new()))
}

/// This project's log and the caller's others, or with `all` every one on the machine.
fn in_every_log(here: &Context, all: bool, selection: Selection) -> Result<Released> {
    let mut others =
        if all { project_index::everywhere(here) } else { project_index::of_caller(here) };
    let is_unlisted =
        |user: &Context| others.iter().all(|it| it.workspace.log != user.workspace.log);
    others.extend(project_index::user_log(here).filter(is_unlisted));
    // A caller that frees its own claims has to hear if any remain.
    let is_own = matches!(selection, Selection::Issue { all_sessions: false, .. });
    let (mut freed, mut left_out) = (in_log(here, selection)?, Vec::new());
    for other in &others {
        match in_log(other, selection) {
            Err(error) if !is_own => left_out.push(error),
            released => freed.extend(released?),
        }
    }
    Ok(announce(freed, left_out))
}

/// Tells Linear of the explicit claims among those freed.
fn announce(claims: Vec<Rc<Claim>>, left_out: Vec<Error>) -> Released {
    let mut by_issue = BTreeMap::<_, Vec<_>>::new();
    for claim in claims.iter().filter(|claim| claim.id.explicit) {
        by_issue.entry((&claim.issue, claim.by.id())).or_default().push(claim.id.file.shown());
    }
    let mut outcomes = Vec::new();
    for ((issue, holder), files) in by_issue {
        outcomes.extend(linear::comment(issue, holder.as_deref(), "released", &files));
    }
    let failure = outcomes.iter().find(|outcome| **outcome != Comment::Posted);
    let linear = failure.or(outcomes.first()).cloned();
    Released { released: claims.len(), linear, claims, left_out }
}
