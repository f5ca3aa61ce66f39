//! Ending claims.

use std::rc::Rc;

use indexmap::IndexMap;

use super::claims_view::{ClaimStanding, ClaimsView, one_for_each_file};
use super::events::{ClaimId, ClaimsEnded, Ending, File, FleetEvent};
use super::rows::Claim;
use crate::domain::Actor;

/// Which claims a release picks.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// The caller's for an issue, or every session's.
    Issue { issue: &'a str, all_sessions: bool },
    /// Whoever holds them.
    Matching(ClaimFilter<'a>),
    /// The same, where they overlap these files and are in the caller's way.
    On(&'a [File], ClaimFilter<'a>),
    /// Those of the caller's session and its subagents, as it ends.
    OwnSession,
    /// This holder's automatic ones, as its goal ends.
    EditsOf(&'a Actor),
    /// The automatic ones that the caller has just taken on these files.
    JustTaken(&'a [File]),
}

/// What a person named.
#[derive(Clone, Copy, Default)]
pub struct ClaimFilter<'a> {
    pub session: Option<&'a str>,
    pub issue: Option<&'a str>,
}

impl ClaimFilter<'_> {
    fn admits(self, claim: &Claim) -> bool {
        self.issue.is_none_or(|issue| claim.issue == issue)
            && self.session.is_none_or(|id| claim.by.answers_to(id))
    }
}

impl Selection<'_> {
    fn picks(self, view: &ClaimsView, claim: &Claim, standing: &ClaimStanding) -> bool {
        let (by, held) = (view.by, &claim.id.file);
        match self {
            Selection::Issue { issue, all_sessions } => {
                claim.issue == issue && (all_sessions || standing.holder.works_with(by))
            }
            Selection::Matching(filter) => filter.admits(claim),
            Selection::On(files, filter) => {
                files.iter().any(|file| file.covers(held) || held.covers(file))
                    && filter.admits(claim)
                    && (view.is_here(claim) || view.policy.denies_across_checkouts())
            }
            Selection::OwnSession => by.session.is_some() && claim.by.session == by.session,
            Selection::EditsOf(holder) => !claim.id.explicit && standing.holder.is(holder),
            Selection::JustTaken(files) => {
                !claim.id.explicit && claim.by.is(by) && files.contains(held)
            }
        }
    }

    fn ending(self, standing: &ClaimStanding) -> Ending {
        match self {
            // A session that ends is gone already, which is not why its claims end.
            Selection::OwnSession => Ending::SessionEnded,
            Selection::EditsOf(_) => standing.lapsed.unwrap_or(Ending::GoalEnded),
            _ => standing.lapsed.unwrap_or(Ending::Released),
        }
    }
}

/// Ends the selected claims, and returns those of them that were still live.
pub fn release(view: &ClaimsView, selection: Selection) -> (Vec<FleetEvent>, Vec<Rc<Claim>>) {
    let mut picked: Vec<_> = view.all().map(|claim| (view.standing(&claim), claim)).collect();
    picked.retain(|(standing, claim)| selection.picks(view, claim, standing));
    let events = ended(picked.iter().map(|(it, claim)| (claim.id.clone(), selection.ending(it))));
    let live = picked.into_iter().filter(|(standing, _)| standing.lapsed.is_none());
    (events, one_for_each_file(live.map(|(_, claim)| claim).collect(), |claim| claim))
}

/// One event for each reason.
pub(super) fn ended(claims: impl IntoIterator<Item = (ClaimId, Ending)>) -> Vec<FleetEvent> {
    let once: IndexMap<_, _> = claims.into_iter().map(|each| (each.0.key(), each)).collect();
    let mut by_reason = IndexMap::<_, Vec<_>>::new();
    for (id, reason) in once.into_values() {
        by_reason.entry(reason.label()).or_default().push(id);
    }
    let event = |(reason, claims): (&str, _)| ClaimsEnded { claims, reason: reason.into() }.into();
    by_reason.into_iter().map(event).collect()
}
