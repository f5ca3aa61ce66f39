//! Taking what is new in another clone's chain into this log.

use std::collections::BTreeMap;

use serde_json::Value;

use super::clashes::{self, Before};
use super::events::{self, ChainPulled, PeerTrack, SharingEvent};
use super::labels::{self, Labels};
use super::mend;
use super::rows::{Peer, held_here};
use crate::domain::project::rows::{FIRST_TRACK, ProjectDecisions, Track};
use crate::domain::project::versions::{GoalVersions, Knows, TrackVersions};
use crate::domain::project::{ProjectEvent, tracks};
use crate::domain::version::{Authored, EventOrigin, ORIGIN, Version};
use crate::domain::{Actor, CloneId, Draft, Event, EventData, GoalId, PROJECTION, TrackId, Update};
use crate::log::{Head, Kind, LogError, RecordsRedacted, Result};

/// An event as another clone's chain has it.
#[derive(Clone)]
pub struct Foreign {
    pub event: Event,
    /// Where it was first recorded, which may be a third clone. Of the first clone's own events,
    /// only the log, the number and the hash are known yet.
    pub origin: EventOrigin,
}

/// Consecutive records of a verified chain, without those that are local to it.
pub struct Stretch<'a> {
    pub clone: &'a CloneId,
    pub remote: &'a str,
    pub events: Vec<Foreign>,
    /// The last record, local or not.
    pub end: Head,
}

#[derive(Default)]
pub struct Adoption {
    pub events: u64,
    pub clashes: usize,
}

impl Foreign {
    pub fn new(clone: &CloneId, event: Event, hash: &[u8; 32]) -> Result<Foreign> {
        let (log, seq) = (clone.clone(), event.seq);
        let own = || EventOrigin { log, seq, hash: hex::encode(hash), ..EventOrigin::default() };
        match EventOrigin::of(&event)? {
            Some(it) if !it.log.is_valid() || it.seq != it.version.seq() => {
                Err(LogError::BadRecord { seq, why: "its origin is not valid".into() })
            }
            origin => Ok(Foreign { origin: origin.unwrap_or_else(own), event }),
        }
    }
}

/// Whether another clone would adopt an event of this kind.
pub fn is_shared(kind: &str) -> bool {
    !events::is_local(kind) && kind != RecordsRedacted::KIND.name
}

/// What an event says and who said it, as that is in every clone that has it.
pub fn essence(event: &Event) -> Value {
    let Event { kind, mut data, by, .. } = event.clone();
    data.as_object_mut().map(|it| it.remove(ORIGIN));
    labels::erase(&kind, &mut data);
    serde_json::json!([kind, Actor { checkout: None, pulled_from: None, ..by }, data])
}

/// `by` is who pulls. Whatever has been read already, by another pull too, is passed over.
pub fn adopt(update: &mut Update, by: &Actor, stretch: &Stretch) -> Result<Adoption> {
    let Stretch { clone, remote, events, end } = stretch;
    let peer = Peer::clone(&update.get(clone));
    if end.seq <= peer.seq {
        return Ok(Adoption::default());
    }
    let pulled = ChainPulled {
        log: CloneId::clone(clone),
        remote: remote.to_string(),
        seq: end.seq,
        hash: hex::encode(end.hash),
        at: end.at,
        clock: peer.clock,
        ..ChainPulled::default()
    };
    let (read, labels) = (peer.seq, Labels { clone, new: BTreeMap::new() });
    let mut reader = Reader { update, by, peer, pulled, labels, clashes: 0 };
    events.iter().filter(|it| it.event.seq > read).try_for_each(|it| reader.take(it))?;

    let Reader { update, peer, mut pulled, labels, mut clashes, .. } = reader;
    for track in pulled.tracks.values().filter(|_| pulled.adopted > 0) {
        // A clone that knew all of it has already made any repair.
        let knows = |it: &Authored| peer.knows_of(it);
        let (row, versions) =
            (update.get::<Track>(track.here), update.get::<TrackVersions>(track.here));
        if versions.work_unknown(&knows).is_some() || row.documents.iter().any(|it| !knows(&it.by))
        {
            clashes += mend::track(update, by, track.here)?;
        }
    }
    pulled.labels = labels.new.into_iter().map(|(kind, all)| (kind, Vec::from_iter(all))).collect();
    let events = pulled.adopted;
    update.emit(by, 0, [SharingEvent::from(pulled)])?;
    Ok(Adoption { events, clashes })
}

struct Reader<'a, 'u> {
    update: &'a mut Update<'u>,
    by: &'a Actor,
    /// As it stands before the next event.
    peer: Peer,
    /// What has changed in it.
    pulled: ChainPulled,
    labels: Labels<'a>,
    clashes: usize,
}

impl Reader<'_, '_> {
    fn take(&mut self, Foreign { event, origin }: &Foreign) -> Result<()> {
        self.pulled.clock = self.pulled.clock.max(origin.version.clock());
        // A required kind of a later release has already been refused.
        let kind =
            PROJECTION.kinds().find(|it| it.name == event.kind && it.version == event.version);
        let Some(kind) = kind else { return Ok(()) };
        let mut track = self.track(event)?;
        let (here, clone) = match held_here(self.update, origin) {
            Some(known) => known,
            None => {
                let here = self.update.last_seq() + 1;
                self.adopt(event.clone(), origin.clone(), kind, track.here)?;
                (here, origin.log.clone())
            }
        };
        self.labels.learn(event, here, &mut track.documents);
        if event.track > 0 {
            self.peer.tracks.insert(event.track, track);
            self.pulled.tracks.insert(event.track, track);
        }
        self.peer.knows.insert(clone.clone(), origin.seq);
        self.pulled.knows.insert(clone, origin.seq);
        Ok(())
    }

    /// The first track of a name in one clone is the first of that name in every other, and so on.
    fn track(&self, event: &Event) -> Result<PeerTrack> {
        let (state, known) = (&*self.update, self.peer.tracks.get(&event.track));
        let here = match (known, event.data["name"].as_str()) {
            (Some(known), _) => return Ok(*known),
            _ if event.track <= FIRST_TRACK => event.track,
            (_, Some(name)) if event.kind == "track_started" => {
                let is_free = |id: &TrackId| self.peer.tracks.values().all(|it| it.here != *id);
                let last = tracks::last(state);
                let named =
                    (FIRST_TRACK + 1..=last).filter(|id| state.get::<Track>(id).name == name);
                named.into_iter().find(is_free).unwrap_or(last + 1)
            }
            _ => {
                let why = "its track was never started".to_owned();
                return Err(LogError::BadRecord { seq: event.seq, why });
            }
        };
        Ok(PeerTrack { here, documents: 0 })
    }

    fn adopt(
        &mut self,
        mut event: Event,
        mut origin: EventOrigin,
        kind: &'static Kind,
        track: TrackId,
    ) -> Result<()> {
        let knows = |it: &Authored| self.peer.knows_of(it);
        let (data, row) = (ProjectEvent::parse(&event)?, self.update.get::<Track>(track));
        let is_writers_own = event.by.pulled_from.is_none();
        if is_writers_own {
            origin.version = Version::of(&event, self.pulled.clock);
            note_knowledge(self.update, &event, data.as_ref(), track, &knows, &mut origin);
            // A copied folder has the id of the checkout that it was copied from.
            let checkout = event.by.checkout.as_deref().unwrap_or_default();
            let name = origin.log.name().replace(' ', "-");
            event.by.checkout = Some(format!("{checkout}@{name}").into());
        }
        event.by.pulled_from = Some(origin.log.clone());
        if let Some(ProjectEvent::CoverageRecorded(_)) = data {
            origin.stale =
                origin.stale.or(row.documents.iter().any(|it| !knows(&it.by)).then_some(true));
        }
        origin.about = self.labels.translate(self.update, &mut event, &row);
        drop(row);
        if is_writers_own {
            origin.supersedes =
                origin.about.and_then(|it| self.update.get::<ProjectDecisions>("").version_of(it));
        }
        let before = data.as_ref().map(|it| Before::take(self.update, track, it, &origin));

        let (seq, happened, by) = (event.seq, event.when(), event.by);
        let Value::Object(mut fields) = event.data else {
            return Err(LogError::BadRecord { seq, why: "its data is not a map".into() });
        };
        let mut draft = Draft::new(kind, &origin).happened(Some(happened));
        draft.data = draft.data.map(|origin| {
            fields.insert(ORIGIN.into(), origin);
            fields.into()
        });
        // A fault is in the record that was read, and not in the one that it would have become.
        self.update.emit(&by, track, [draft]).map_err(|error| match error {
            LogError::BadRecord { why, .. } => LogError::BadRecord { seq, why },
            error => error,
        })?;
        self.pulled.adopted += 1;

        if let Some((before, data)) = before.zip(data) {
            let found = clashes::find(self.update, &before, &data, (&by, &origin), &knows);
            self.clashes += found.len();
            self.update.emit(self.by, track, found.into_iter().map(SharingEvent::from))?;
        }
        Ok(())
    }
}

/// Only here, where its writer's chain is being read, can it be told what the writer knew.
fn note_knowledge(
    update: &Update,
    event: &Event,
    data: Option<&ProjectEvent>,
    track: TrackId,
    knows: Knows,
    origin: &mut EventOrigin,
) {
    let landed =
        event.data["goal"].as_str().filter(|_| event.kind == "goal_landed").map(GoalId::from);
    let specs = match data {
        Some(ProjectEvent::GoalsSet(it)) if event.by.person.is_some() => &it.goals[..],
        _ => &[],
    };
    let goals = data.map(ProjectEvent::goals).unwrap_or_default().into_iter().chain(&landed);
    let known = goals.enumerate().map(|(at, goal)| {
        (goal.clone(), GoalVersions::of(update, track, goal).known(knows, specs.get(at)))
    });
    let known = BTreeMap::from_iter(known.filter(|(_, it)| it.set.is_some()));
    origin.goals = Some(known).filter(|it| !it.is_empty());
    origin.resets =
        Some(update.get::<TrackVersions>(track).resets_known(knows)).filter(|it| *it > 0);
}
