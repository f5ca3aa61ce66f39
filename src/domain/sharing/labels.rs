//! The numbers that each clone gives out for itself, and their translation.

use std::collections::BTreeMap;

use serde_json::Value;

use super::rows::{LabelPage, label_key};
use crate::domain::project::rows::Track;
use crate::domain::{CloneId, Event, TrackId, Update};
use crate::log::Seq;

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Decision,
    Blocker,
    Document,
    Job,
}

/// Where each kind of event holds a label. `*` is every item of a list.
const PLACES: [(&str, &str, Label); 10] = [
    ("decision_recorded", "supersedes", Label::Decision),
    ("blocker_resolved", "number", Label::Blocker),
    ("coverage_recorded", "items/*/document", Label::Document),
    ("task_finished", "job", Label::Job),
    ("goal_completed", "proofs/*/job", Label::Job),
    ("goal_completed", "work/failing/*/job", Label::Job),
    ("goal_landed", "receipts/*/job", Label::Job),
    ("goal_landed", "accepted_failures/*/job", Label::Job),
    ("decision_recorded", "number", Label::Decision),
    ("blocker_recorded", "number", Label::Blocker),
];

fn visit(value: &mut Value, path: &str, change: &mut dyn FnMut(&mut Value)) {
    let (step, rest) = path.split_once('/').unwrap_or((path, ""));
    match (step, value) {
        ("", value) => change(value),
        ("*", Value::Array(items)) => items.iter_mut().for_each(|it| visit(it, rest, change)),
        (key, value) => value.get_mut(key).into_iter().for_each(|it| visit(it, rest, change)),
    }
}

/// Leaves what is the same in every clone.
pub fn erase(kind: &str, data: &mut Value) {
    for (_, path, _) in PLACES.iter().filter(|it| it.0 == kind) {
        visit(data, path, &mut |number| *number = 0.into());
    }
}

/// One clone's labels, with those that a pull has found and not yet recorded.
pub struct Labels<'a> {
    pub clone: &'a CloneId,
    pub new: BTreeMap<String, BTreeMap<u64, Seq>>,
}

impl Label {
    fn of(self, track: TrackId) -> String {
        match self {
            Label::Decision => format!("{track}/decision"),
            Label::Blocker => format!("{track}/blocker"),
            Label::Document => format!("{track}/document"),
            Label::Job => "job".to_owned(),
        }
    }
}

impl Labels<'_> {
    /// Notes that the clone's `event` is event `here` of this log. `documents` counts the scope
    /// documents of its track.
    pub fn learn(&mut self, event: &Event, here: Seq, documents: &mut u64) {
        let (label, number) = match event.kind.as_str() {
            "decision_recorded" => (Label::Decision, event.data["number"].as_u64()),
            "blocker_recorded" => (Label::Blocker, event.data["number"].as_u64()),
            "task_started" => (Label::Job, Some(event.seq)),
            "scope_recorded" | "addendum_added" => {
                *documents += 1;
                (Label::Document, Some(*documents))
            }
            _ => return,
        };
        self.new.entry(label.of(event.track)).or_default().extend(number.map(|it| (it, here)));
    }

    fn find(&self, update: &Update, kind: &str, number: u64) -> Option<Seq> {
        let stored =
            || update.get::<LabelPage>(label_key(self.clone, kind, number)).0.get(&number).copied();
        self.new.get(kind).and_then(|it| it.get(&number).copied()).or_else(stored)
    }

    /// Gives the clone's `event` the labels of this log, where it goes on `track`. A label that
    /// stands for nothing here becomes 0. Returns the decision or question that the event is about.
    pub fn translate(&self, update: &Update, event: &mut Event, track: &Track) -> Option<Seq> {
        let mut about = None;
        for (kind, path, label) in PLACES.into_iter().filter(|it| it.0 == event.kind) {
            let key = label.of(event.track);
            visit(&mut event.data, path, &mut |number| {
                let seq = || self.find(update, &key, number.as_u64()?);
                let here = match label {
                    Label::Decision if path == "number" => Some(track.decisions + 1),
                    Label::Blocker if kind == "blocker_recorded" => Some(track.blockers + 1),
                    Label::Job => seq(),
                    Label::Document => {
                        let seq = seq();
                        track.documents.iter().find(|it| Some(it.seq) == seq).map(|it| it.number)
                    }
                    Label::Decision | Label::Blocker => {
                        about = seq();
                        about.and_then(|seq| update.event(seq)?.data["number"].as_u64())
                    }
                };
                *number = here.unwrap_or(0).into();
            });
        }
        about
    }
}
