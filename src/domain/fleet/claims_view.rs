//! The claims as one caller sees them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde::Deserialize;

use super::Claim;
use super::events::{Ending, File};
use crate::base::time::{SECOND, Time};
use crate::domain::fleet::presence::{Liveness, Sighting, Watch};
use crate::domain::{Actor, State};

/// How many files have their claims fetched apart from the rest.
const LOOKED_UP_SINGLY: usize = 2;

/// `[claims]` in `scope.toml`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub across_checkouts: OnConflict,
    pub idle: OnConflict,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum OnConflict {
    #[default]
    Warn,
    Deny,
}

impl Policy {
    pub fn denies_across_checkouts(self) -> bool {
        self.across_checkouts == OnConflict::Deny
    }
}

impl TryFrom<String> for OnConflict {
    type Error = String;

    fn try_from(word: String) -> Result<OnConflict, String> {
        match word.trim().to_lowercase().as_str() {
            "warn" => Ok(OnConflict::Warn),
            "deny" => Ok(OnConflict::Deny),
            _ => Err(format!("{word:?} is neither \"warn\" nor \"deny\"")),
        }
    }
}

/// An uncommitted change in the caller's checkout.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub file: File,
    pub is_tracked: bool,
    /// When the file was last written, and the default if it is gone.
    pub at: Time,
}

/// By the key of each file.
pub type FileChanges = BTreeMap<String, FileChange>;

/// What a claim is worth now.
#[derive(Clone, Debug)]
pub struct ClaimStanding {
    /// Who it counts for. The claims of a subagent that has finished count for its parent.
    pub holder: Actor,
    pub seen: Sighting,
    pub expires: Time,
    /// Why it has ended by itself, if it has.
    pub lapsed: Option<Ending>,
}

pub struct ClaimsView<'a> {
    pub state: &'a State<'a>,
    pub by: &'a Actor,
    pub policy: Policy,
    /// Finding these takes a run of git, so they are supplied only after a rule has asked.
    pub changes: Option<&'a FileChanges>,
    /// Edits that a discard would lose although their claims have ended, each as if claimed.
    pub unclaimed: Vec<Rc<Claim>>,
    /// Whether the events will be thrown away, so that only their being there matters.
    pub is_rehearsal: bool,
    asked_for_changes: Cell<bool>,
    lookups: Cell<usize>,
    watch: Watch,
    sightings: RefCell<HashMap<Option<String>, Sighting>>,
}

/// An automatic claim outlasts an explicit one on the same file, but until then it is not shown.
pub fn one_for_each_file<T>(mut all: Vec<T>, claim: impl Fn(&T) -> &Claim) -> Vec<T> {
    let key = |claim: &Claim| (claim.id.file.key(), claim.id.checkout.clone(), claim.by.id());
    let explicit: HashSet<_> =
        all.iter().map(&claim).filter(|it| it.id.explicit).map(key).collect();
    all.retain(|it| claim(it).id.explicit || !explicit.contains(&key(claim(it))));
    all
}

/// The starts of the keys of all claims that overlap these files. For one file the nearest come first.
pub fn claim_prefixes<'f>(files: impl IntoIterator<Item = &'f File>) -> Vec<String> {
    let mut prefixes = Vec::new();
    for (count, file) in files.into_iter().enumerate() {
        if count >= LOOKED_UP_SINGLY {
            return vec![String::new()];
        }
        let key = file.key();
        prefixes.push(if file.is_folder() { key.clone() } else { format!("{key}\0") });
        let above = key.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
        prefixes
            .extend(above.filter(|end| *end < key.len()).map(|end| format!("{}\0", &key[..end])));
    }
    prefixes
}

impl<'a> ClaimsView<'a> {
    pub fn new(state: &'a State<'a>, by: &'a Actor, watch: Watch) -> ClaimsView<'a> {
        ClaimsView {
            state,
            by,
            policy: Policy::default(),
            changes: None,
            is_rehearsal: false,
            unclaimed: Vec::new(),
            asked_for_changes: Cell::new(false),
            lookups: Cell::new(0),
            watch,
            sightings: RefCell::default(),
        }
    }

    /// Whether what was just decided must be decided again, with `changes`.
    pub fn lacked_changes(&self) -> bool {
        self.asked_for_changes.get()
    }

    /// The changes to `file`, or within it.
    pub(super) fn changes_in(&self, file: &File) -> impl Iterator<Item = &'a FileChange> {
        self.asked_for_changes.set(self.changes.is_none());
        let key = file.key();
        let from_here = self.changes.into_iter().flat_map(move |all| all.range(key.clone()..));
        from_here.map(|(_, change)| change).take_while(|change| file.covers(&change.file))
    }

    pub fn is_here(&self, claim: &Claim) -> bool {
        self.by.checkout.as_deref().unwrap_or_default() == &*claim.id.checkout
    }

    /// Every claim, lapsed or not, in the order of their paths.
    pub fn all(&self) -> impl Iterator<Item = Rc<Claim>> + use<> {
        self.state.scan::<Claim>("").into_iter().map(|(_, claim)| claim)
    }

    pub fn live(&self) -> Vec<(Rc<Claim>, ClaimStanding)> {
        one_for_each_file(self.with_live_standing(self.all()).collect(), |(claim, _)| claim)
    }

    /// The claims, in any checkout, on `file`, on a folder above it, or on something inside it.
    /// The nearest come first.
    pub fn overlapping(&self, file: &File) -> Vec<Rc<Claim>> {
        let prefixes = claim_prefixes([file]);
        // A request that goes on to more files costs one more question, however many they are.
        let is_long = self.lookups.replace(self.lookups.get() + 1) >= LOOKED_UP_SINGLY;
        let everything = [String::new()];
        self.state.read_ahead::<Claim>(if is_long { &everything } else { &prefixes });
        prefixes
            .iter()
            .flat_map(|prefix| self.state.scan::<Claim>(prefix))
            .map(|(_, claim)| claim)
            .collect()
    }

    /// Those of [`ClaimsView::overlapping`] that have not lapsed.
    pub fn live_on(&self, file: &File) -> impl Iterator<Item = (Rc<Claim>, ClaimStanding)> {
        self.with_live_standing(self.overlapping(file))
    }

    fn with_live_standing(
        &self,
        claims: impl IntoIterator<Item = Rc<Claim>>,
    ) -> impl Iterator<Item = (Rc<Claim>, ClaimStanding)> {
        let all = claims.into_iter().map(|claim| (claim.clone(), self.standing(&claim)));
        all.filter(|(_, standing)| standing.lapsed.is_none())
    }

    pub fn standing(&self, claim: &Claim) -> ClaimStanding {
        let mut holder = claim.by.clone();
        let mut seen = self.sight(&holder, claim);
        if seen.liveness == Liveness::Gone && holder.agent.take().is_some() {
            seen = self.sight(&holder, claim);
        }
        let now = self.state.now();
        // A claim that a wrong clock has dated goes by its holder's last sign of life.
        let start = [claim.renewed, seen.last_seen].into_iter().find(|at| !at.is_ahead_of(now));
        let expires = start.map_or(now, |at| at.plus(i64::from(claim.ttl_seconds) * SECOND));
        let lapsed = match seen.liveness {
            _ if expires <= now => Some(Ending::Expired),
            Liveness::Gone => Some(Ending::HolderGone),
            _ => None,
        };
        ClaimStanding { holder, seen, expires, lapsed }
    }

    /// One look serves all of a holder's claims, unless a claim is newer than what it saw.
    fn sight(&self, holder: &Actor, claim: &Claim) -> Sighting {
        let mut sightings = self.sightings.borrow_mut();
        match sightings.get(&holder.id()).filter(|seen| seen.last_seen >= claim.renewed) {
            Some(seen) => seen.clone(),
            None => {
                let seen = (self.watch)(self.state, holder, claim.renewed);
                sightings.insert(holder.id(), seen.clone());
                seen
            }
        }
    }
}
