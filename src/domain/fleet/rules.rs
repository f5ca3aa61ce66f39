//! Who may write a file, and how claims follow a goal.

use std::rc::Rc;

use indexmap::IndexMap;

use super::claims_view::{OnConflict, one_for_each_file};
use super::events::*;
use super::release::{Selection, ended, release};
use super::rows::PastDenial;
use super::{Claim, ClaimStanding, ClaimsView, Editors, FileChange, FleetEvent};
use crate::base::time::{SECOND, Time};
use crate::domain::Actor;
use crate::domain::fleet::presence::Liveness;

pub const DEFAULT_TTL_SECONDS: u32 = 4 * 60 * 60;
/// An edit renews a claim once this fraction of its life has passed, so most edits write nothing.
const RENEW_AFTER: i64 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConflictKind {
    Held,
    /// The holder is idle and left changes.
    Uncommitted,
    /// A git command would throw the holder's changes away.
    Discards,
}

/// Another's claim that bears on a request.
#[derive(Clone, Debug)]
pub struct Conflict {
    /// Which of the request's files it concerns.
    pub index: usize,
    pub claim: Rc<Claim>,
    pub standing: ClaimStanding,
    pub reason: ConflictKind,
    /// When the holder's work last changed, if a further change makes this a new conflict.
    pub changed_at: Option<Time>,
    /// Whether it is only a warning, given once for each change.
    pub passes_next_time: bool,
}

#[derive(Debug, Default)]
pub struct Ruling {
    pub events: Vec<FleetEvent>,
    pub denials: Vec<Conflict>,
    /// The same paths, held in other checkouts.
    pub elsewhere: Vec<Conflict>,
    /// Others' changes that the request would commit.
    pub committed: Vec<Conflict>,
    /// What `events` newly claims.
    pub taken: Vec<File>,
}

/// What a request means to do with its files.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// Write them without claiming them, as a shell command does.
    Write,
    /// Edit all of them or none, claiming them under this issue.
    Edit(&'a str),
    /// Claim those that are free.
    Claim { issue: &'a str, ttl_seconds: u32 },
    /// Do something with all the uncommitted changes that are within them.
    Sweep(Sweep),
}

/// What a git command does to uncommitted changes, whoever made them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sweep {
    Discard {
        tracked: bool,
        untracked: bool,
    },
    /// The checkout goes, with no way back for an idle session either.
    RemoveCheckout,
    Commit {
        untracked: bool,
    },
}

impl Sweep {
    fn reaches(self, change: &FileChange) -> bool {
        match self {
            Sweep::Discard { tracked, .. } if change.is_tracked => tracked,
            Sweep::Discard { untracked, .. } => untracked,
            Sweep::Commit { untracked } => untracked || change.is_tracked,
            Sweep::RemoveCheckout => true,
        }
    }
}

/// How one file stands for the caller.
#[derive(Default)]
struct Finding {
    denials: Vec<Conflict>,
    elsewhere: Option<Conflict>,
    committed: Vec<Conflict>,
    /// Claims that end if the caller takes the file.
    ending: Vec<(ClaimId, Ending)>,
    /// Claims of the caller's own session that cover the file, and who each counts for.
    own: Vec<(Rc<Claim>, Actor)>,
}

impl ConflictKind {
    pub fn label(self) -> &'static str {
        match self {
            ConflictKind::Held => "held",
            ConflictKind::Uncommitted => "uncommitted changes",
            ConflictKind::Discards => "would discard",
        }
    }
}

pub fn rule(view: &ClaimsView, files: &[File], access: Access) -> Ruling {
    let findings: Vec<_> =
        files.iter().enumerate().map(|(index, file)| examine(view, index, file, access)).collect();
    let gather = |part: fn(&Finding) -> &Vec<Conflict>| {
        one_for_each_file(findings.iter().flat_map(part).cloned().collect(), |it| &it.claim)
    };
    let (denials, committed) = (gather(|it| &it.denials), gather(|it| &it.committed));
    let mut ruling = Ruling { denials, committed, ..Ruling::default() };
    let news = ruling.denials.iter().filter(|denial| !was_denied(view, denial));
    let news: IndexMap<_, _> = news.map(|denial| (denial.claim.id.key(), denial)).collect();
    ruling.events.extend(news.into_values().map(|denial| {
        FleetEvent::from(EditDenied {
            claim: denial.claim.id.clone(),
            holder: denial.standing.holder.clone(),
            reason: denial.reason.label().into(),
            changed_at: denial.changed_at,
        })
    }));
    let (issue, explicit, ttl_seconds) = match access {
        Access::Claim { issue, ttl_seconds } => (issue, true, ttl_seconds),
        Access::Edit(issue) if ruling.denials.is_empty() => (issue, false, DEFAULT_TTL_SECONDS),
        _ => return ruling,
    };

    let (mut ending, mut renewed, mut taken) = (Vec::new(), IndexMap::new(), IndexMap::new());
    for (file, finding) in files.iter().zip(findings).filter(|(_, it)| it.denials.is_empty()) {
        ending.extend(finding.ending);
        // A subagent takes its own claim even under its parent's, to keep its siblings out.
        let is_mine = |holder: &Actor| holder.is(view.by) || view.by.agent.is_none();
        let serves = |claim: &Claim| {
            let asked = (claim.id.explicit, claim.issue.as_str(), claim.ttl_seconds);
            !explicit || (asked == (true, issue, ttl_seconds) && claim.id.file == *file)
        };
        if !finding.own.iter().any(|(claim, holder)| is_mine(holder) && serves(claim)) {
            taken.insert(file.key(), file.clone());
            ruling.elsewhere.extend(finding.elsewhere);
        }
        for (claim, _) in finding.own {
            let life = i64::from(claim.ttl_seconds) * SECOND;
            if claim.renewed.age(view.state.now()) > life / RENEW_AFTER {
                renewed.insert(claim.id.key(), claim.id.clone());
            }
        }
    }
    ruling.taken = taken.into_values().collect();
    // Sessions that die leave claims behind. Each newcomer clears them away, once.
    let editors = view.state.get::<Editors>(view.by.checkout.as_deref().unwrap_or_default());
    if !ruling.taken.is_empty()
        && !view.is_rehearsal
        && view.by.session.as_ref().is_some_and(|it| !editors.0.contains(it))
    {
        ending.extend(
            view.all().filter_map(|claim| Some((claim.id.clone(), view.standing(&claim).lapsed?))),
        );
    }
    ruling.events.extend(ended(ending));
    if !renewed.is_empty() {
        ruling.events.push(ClaimsRenewed { claims: renewed.into_values().collect() }.into());
    }
    if !ruling.taken.is_empty() {
        ruling.events.push(
            FilesClaimed {
                files: ruling.taken.clone(),
                issue: issue.into(),
                explicit,
                ttl_seconds,
            }
            .into(),
        );
    }
    ruling
}

fn examine(view: &ClaimsView, index: usize, file: &File, access: Access) -> Finding {
    let mut finding = Finding::default();
    let unclaimed = view.unclaimed.iter().filter(|claim| file.covers(&claim.id.file));
    for claim in view.overlapping(file).into_iter().chain(unclaimed.cloned()) {
        let (standing, is_here) = (view.standing(&claim), view.is_here(&claim));
        let is_firm = is_firm(view, &claim, &standing);
        let conflict = |reason, changed_at| {
            let (claim, standing, passes_next_time) = (claim.clone(), standing.clone(), !is_firm);
            Conflict { index, claim, standing, reason, changed_at, passes_next_time }
        };
        if let Some(why) = standing.lapsed {
            finding.ending.push((claim.id.clone(), why));
        } else if standing.holder.works_with(view.by) {
            if is_here && claim.id.file.covers(file) {
                finding.own.push((claim, standing.holder));
            }
        } else if claim.by.is_unidentified() && !matches!(access, Access::Claim { .. }) {
            // The claim may be the editor's own, so it stops no edit.

            continue;
        } else if let Access::Sweep(sweep) = access {
            if !is_here || (!is_firm && matches!(sweep, Sweep::Discard { .. })) {
                continue;
            }
            let both = if file.covers(&claim.id.file) { &claim.id.file } else { file };
            let reached = view.changes_in(both).filter(|change| sweep.reaches(change));
            let Some(changed_at) = reached.map(|change| change.at).max() else { continue };
            if matches!(sweep, Sweep::Commit { .. }) {
                finding.committed.push(conflict(ConflictKind::Uncommitted, None));
            } else if is_firm {
                finding.denials.push(conflict(ConflictKind::Discards, Some(claim.since)));
            } else {
                let warning = conflict(ConflictKind::Discards, Some(changed_at));
                finding.denials.extend(Some(warning).filter(|it| !was_denied(view, it)));
            }
        } else if !is_here && !view.policy.denies_across_checkouts() {
            finding.elsewhere.get_or_insert(conflict(ConflictKind::Held, None));
        } else if is_firm {
            finding.denials.push(conflict(ConflictKind::Held, None));
        } else {
            let warning = last_change(view, &claim, &standing)
                .map(|changed_at| conflict(ConflictKind::Uncommitted, Some(changed_at)));
            match warning.filter(|warning| !was_denied(view, warning)) {
                Some(warning) => finding.denials.push(warning),
                None => finding.ending.push((claim.id.clone(), Ending::HolderIdle)),
            }
        }
    }
    finding
}

fn is_firm(view: &ClaimsView, claim: &Claim, standing: &ClaimStanding) -> bool {
    claim.id.explicit
        || standing.seen.liveness == Liveness::Working
        || view.policy.idle == OnConflict::Deny
}

/// When the file's uncommitted change was made. Another checkout cannot be looked into, so its
/// holder is taken to have changed the file at its last sign of life.
fn last_change(view: &ClaimsView, claim: &Claim, standing: &ClaimStanding) -> Option<Time> {
    if !view.is_here(claim) {
        return Some(standing.seen.last_seen);
    }
    view.changes_in(&claim.id.file).map(|change| change.at).max()
}

fn was_denied(view: &ClaimsView, conflict: &Conflict) -> bool {
    let Conflict { claim, reason, changed_at, .. } = conflict;
    let reason = reason.label().to_owned();
    claim.denied.contains(&PastDenial { who: view.by.id(), reason, changed_at: *changed_at })
}

/// An automatic claim protects work on a goal, and ends with it.
pub fn end_goal(view: &ClaimsView, holder: &Actor) -> Vec<FleetEvent> {
    release(view, Selection::EditsOf(holder)).0
}

/// Passes to the caller what `from` holds in the caller's checkout.
pub fn hand_over(view: &ClaimsView, from: &Actor, goal: &str) -> Option<ClaimsHandedOver> {
    // A parent that gives its goal to a subagent is still at work on its own files.
    if from.works_with(view.by) || from.session.is_none() || view.by.session.is_none() {
        return None;
    }
    let passes = |claim: &Rc<Claim>| {
        let is_theirs = claim.by.is(from)
            || (claim.by.works_with(from) && view.standing(claim).holder.is(from));
        is_theirs && view.is_here(claim) && view.standing(claim).expires > view.state.now()
    };
    let claims: Vec<_> = view.all().filter(passes).map(|claim| claim.id.clone()).collect();
    (!claims.is_empty()).then(|| ClaimsHandedOver { claims, from: from.clone(), goal: goal.into() })
}
