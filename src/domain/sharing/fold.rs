//! Events into what is known of other clones, and into clashes.

use super::events::{ChainPulled, SharingEvent};
use super::rows::*;
use crate::domain::project::rows::Track;
use crate::domain::version::{AdoptedClock, Written};
use crate::domain::{Event, State};
use crate::log::Result;

pub fn apply(state: &mut State, event: &Event, written: &Written) -> Result<()> {
    if let Some(origin) = &written.origin {
        *state.edit(origin_key(origin)) = Adopted(event.seq, origin.log.clone());
        let clock = state.edit::<AdoptedClock>("");
        clock.0 = clock.0.max(origin.version.clock());
    }
    match SharingEvent::parse(event)? {
        Some(SharingEvent::ChainPulled(it)) => pulled(state, event, it),
        Some(SharingEvent::LogForked(it)) => *state.edit("") = ForkName(it.name),
        Some(SharingEvent::ClashFound(it)) => {
            let Clashes { open, settled } = state.edit(event.track);
            let is_same = |old: &Clash| {
                (&old.about, &old.goal, old.version) == (&it.about, &it.goal, it.version)
            };
            // Each side finds the clash for itself, and one report is enough.
            let is_seen = settled.get(it.goal.as_deref().unwrap_or_default()) >= Some(&it.version);
            if written.origin.is_none() || !(is_seen || open.iter().any(is_same)) {
                open.retain(|old| !is_same(old));
                open.push(Clash {
                    about: it.about,
                    goal: it.goal,
                    version: it.version,
                    seq: event.seq,
                });
            }
        }
        Some(SharingEvent::ClashesSettled(it)) => {
            let Clashes { open, settled } = state.edit(event.track);
            open.retain(|clash| clash.goal != it.goal || clash.version > it.version);
            let seen = settled.entry(it.goal.unwrap_or_default()).or_default();
            *seen = it.version.max(*seen);
        }
        None => {}
    }
    Ok(())
}

fn pulled(state: &mut State, event: &Event, it: ChainPulled) {
    for (kind, labels) in &it.labels {
        for (number, seq) in labels {
            state.edit::<LabelPage>(label_key(&it.log, kind, *number)).0.insert(*number, *seq);
        }
    }
    for track in it.tracks.values() {
        state.edit::<Track>(track.here).joined.extend(event.by.checkout.clone());
    }
    let peer = state.edit::<Peer>(&it.log);
    (peer.seq, peer.hash, peer.at, peer.clock) = (it.seq, it.hash, it.at, it.clock);
    peer.knows.extend(it.knows);
    peer.tracks.extend(it.tracks);
    peer.seen_on.insert(it.remote, it.seq);
}
