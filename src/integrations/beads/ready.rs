//! The rule by which `bd ready` lists a bead, in the terms of goals.
//!
//! A wait for other beads becomes a dependency, so that it ends when they are completed here. Any
//! other reason makes the goal blocked.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::Bead;
use crate::base::text;
use crate::base::time::Time;

/// The types with which beads coordinates agents.
const NOT_WORK: [&str; 7] =
    ["merge_request", "gate", "molecule", "message", "agent", "role", "rig"];
/// The most dependencies that a goal gets through its parents and fan-outs. Without a limit, their
/// total would grow with the square of the file.
const MOST_IMPLIED: usize = 100;

pub struct Link {
    pub kind: LinkKind,
    pub on: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LinkKind {
    Blocker,
    Parent,
    /// Waits for all the children of the other bead.
    AllChildren,
    /// Waits until one of them is closed.
    AnyChild,
}

impl LinkKind {
    /// `None` for a link that has no effect on what is ready.
    pub fn of(name: &str, metadata: &Value) -> Option<LinkKind> {
        // beads stores this object as a string.
        let stored = metadata.as_str().and_then(|json| serde_json::from_str::<Value>(json).ok());
        let is_any = stored.as_ref().unwrap_or(metadata)["gate"] == "any-children";
        Some(match text::fold(name).replace('_', "-").as_str() {
            "blocks" | "conditional-blocks" => LinkKind::Blocker,
            "parent-child" => LinkKind::Parent,
            "waits-for" if is_any => LinkKind::AnyChild,
            "waits-for" => LinkKind::AllChildren,
            _ => return None,
        })
    }
}

pub struct Readiness {
    pub depends_on: Vec<String>,
    /// Why it is not ready, whatever becomes of its dependencies.
    pub held_back: Option<String>,
}

type Beads = IndexMap<String, Bead>;

impl Bead {
    /// Whether it can wait, and be waited for.
    fn is_live(&self) -> bool {
        !(self.status == "closed" || self.is_inert())
    }

    /// Whether it blocks nothing, though it will never be closed.
    fn is_inert(&self) -> bool {
        self.status == "pinned" || self.is_deleted()
    }

    fn linked(&self, kind: LinkKind) -> impl Iterator<Item = &String> {
        self.links.iter().filter(move |link| link.kind == kind).map(|link| &link.on)
    }
}

/// A verdict for each bead, in their order.
pub fn judge(beads: &Beads, now: Time) -> Vec<Readiness> {
    let verdict = |(bead, implied): (&Bead, IndexSet<usize>)| {
        let is_inert = |id: &&String| beads.get(*id).is_some_and(Bead::is_inert);
        let mut depends_on: IndexSet<_> =
            bead.linked(LinkKind::Blocker).filter(|id| !is_inert(id)).collect();
        let mut held_back = held_back(bead, beads, now);
        if implied.len() > MOST_IMPLIED {
            held_back.get_or_insert(format!("it waits for over {MOST_IMPLIED} other beads"));
        } else {
            depends_on.extend(implied.iter().map(|index| &beads[*index].id));
        }
        Readiness { depends_on: depends_on.into_iter().cloned().collect(), held_back }
    };
    beads.values().zip(implied_waits(beads)).map(verdict).collect()
}

fn held_back(bead: &Bead, beads: &Beads, now: Time) -> Option<String> {
    let deferral = |bead: &Bead| bead.defer_until.filter(|until| *until > now).map(Time::exact);
    if bead.status == "closed" {
        return None;
    }
    if let Some(until) = deferral(bead) {
        return Some(format!("it is deferred until {until}"));
    }
    if !["", "open", "in_progress"].contains(&bead.status.as_str()) {
        return Some(format!("its status is {}", text::name(&bead.status)));
    }
    if let Some(flag) = bead.flag {
        return Some(format!("it is marked {flag}"));
    }
    if NOT_WORK.contains(&bead.issue_type.as_str()) {
        return Some(format!("its type is {}", bead.issue_type));
    }
    bead.linked(LinkKind::Parent).find_map(|id| {
        let until = deferral(beads.get(id)?)?;
        Some(format!("its parent {} is deferred until {until}", text::name(id)))
    })
}

/// For each bead, the live beads that it waits for through a fan-out or an ancestor. A set stops
/// growing once it is over [`MOST_IMPLIED`].
fn implied_waits(beads: &Beads) -> Vec<IndexSet<usize>> {
    let indexes = |bead: &Bead, kind| -> IndexSet<usize> {
        bead.linked(kind).filter_map(|id| beads.get_index_of(id)).collect()
    };
    let mut live_children = vec![Vec::new(); beads.len()];
    let mut has_closed_child = vec![false; beads.len()];
    for (child, bead) in beads.values().enumerate() {
        for parent in indexes(bead, LinkKind::Parent) {
            live_children[parent].extend(bead.is_live().then_some(child));
            has_closed_child[parent] |= bead.status == "closed";
        }
    }

    let mut implied = vec![IndexSet::new(); beads.len()];
    let mut add = |bead: usize, awaited: usize| {
        implied[bead].len() <= MOST_IMPLIED && implied[bead].insert(awaited)
    };
    for (index, bead) in beads.values().enumerate().filter(|(_, bead)| bead.is_live()) {
        // A goal cannot wait for any one of several, so until one is closed it waits for all.
        let unopened = indexes(bead, LinkKind::AnyChild).into_iter();
        let unopened = unopened.filter(|spawner| !has_closed_child[*spawner]);
        let spawners = indexes(bead, LinkKind::AllChildren).into_iter().chain(unopened);
        let spawned = spawners.flat_map(|spawner| &live_children[spawner]).take(MOST_IMPLIED + 1);
        let mut waits: Vec<_> = spawned.copied().filter(|awaited| add(index, *awaited)).collect();
        let blockers = indexes(bead, LinkKind::Blocker).into_iter();
        waits.extend(blockers.filter(|blocker| beads[*blocker].is_live()).take(MOST_IMPLIED + 1));
        for awaited in waits {
            let mut heirs = live_children[index].clone();
            while let Some(heir) = heirs.pop() {
                if add(heir, awaited) {
                    heirs.extend(&live_children[heir]);
                }
            }
        }
    }
    implied
}
