//! The files that sessions have edited lately. Editing a held file records no event, so these
//! reach the rules as facts.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::claims_view::ClaimsView;
use super::events::{ClaimId, File};
use super::rows::{Claim, Editors, UnclaimedDenials, adhoc_issue};
use super::rules::DEFAULT_TTL_SECONDS;
use crate::base::text;
use crate::base::time::Time;
use crate::domain::{Actor, SessionId, State};

const KEPT: usize = 64;

/// One session's in one checkout, oldest first, each with its path.
#[derive(Default, Serialize, Deserialize)]
pub struct RecentEdits(pub Vec<(Time, String)>);

/// Finds them by checkout and session.
pub type FindEdits = fn(&State, &str, &SessionId) -> RecentEdits;

impl RecentEdits {
    pub fn with(mut self, files: &[File], now: Time) -> RecentEdits {
        self.0.extend(files.iter().map(|file| (now, text::clip(&file.path, 300).into_owned())));
        self.0.drain(..self.0.len().saturating_sub(KEPT));
        self
    }

    pub fn since(mut self, time: Time, now: Time) -> Vec<(Time, String)> {
        self.0.retain(|(at, _)| *at >= time && !at.is_ahead_of(now));
        self.0
    }
}

/// The files of the caller's checkout that were edited lately and have no claim, each as if its
/// last editor held it. A goal's claims end with it, often before its work is committed.
pub fn unclaimed(view: &ClaimsView, find: FindEdits, any_case: bool) -> Vec<Rc<Claim>> {
    let checkout = view.by.checkout.clone().unwrap_or_default();
    let editors = view.state.get::<Editors>(&checkout);
    let of_session = |session: &SessionId| {
        let edits = find(view.state, &checkout, session).0;
        edits.into_iter().map(|(at, path)| (at, path, session.clone())).collect::<Vec<_>>()
    };
    let mut edits: Vec<_> = editors.0.iter().flat_map(of_session).collect();
    edits.sort();
    let last: BTreeMap<_, _> = edits.into_iter().map(|(at, path, by)| (path, (at, by))).collect();
    let denied = view.state.get::<UnclaimedDenials>(&checkout);
    let claims = last.into_iter().map(|(path, (at, session))| Claim {
        id: ClaimId {
            file: File { path: path.clone(), any_case },
            checkout: checkout.clone(),
            explicit: false,
        },
        issue: adhoc_issue(&session),
        by: Actor { session: Some(session), checkout: Some(checkout.clone()), ..Actor::default() },
        since: at,
        renewed: at,
        ttl_seconds: DEFAULT_TTL_SECONDS,
        denied: denied.about(&path, at),
    });
    let is_free = |edit: &Claim| !view.overlapping(&edit.id.file).iter().any(|it| view.is_here(it));
    claims.filter(is_free).map(Rc::new).collect()
}
