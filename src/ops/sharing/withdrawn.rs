//! Keeping a redacted secret from coming back with a pull.
//!
//! Another clone may have copied or quoted it. So a clone that shares keeps a fingerprint of each
//! secret beside its log, and takes the secret out of whatever it adopts.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::base::private;
use crate::domain::Event;
use crate::domain::sharing::adopt::{Foreign, essence};
use crate::domain::sharing::rows::{held_here, origin_key};
use crate::domain::sharing::withdrawal::{self, Fingerprint};
use crate::error::{Error, Result};
use crate::log::{Secret, Seq, random_id};
use crate::ops::Context;

pub struct Withdrawn {
    file: PathBuf,
    /// Each with its secret, once that has been met again.
    fingerprints: Vec<(Fingerprint, Option<Secret>)>,
    /// By origin: the events that the chains being pulled have in a redacted form.
    redacted: HashMap<String, Foreign>,
}

fn body(event: &Event) -> Value {
    json!([event.by, event.data])
}

impl Withdrawn {
    pub fn load(context: &Context) -> Result<Withdrawn> {
        let file = context.workspace.beside_log("withdrawn");
        let stored = match std::fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        let stored: Vec<Fingerprint> =
            stored.map_err(Error::io(format!("read {}", file.display())))?;
        let fingerprints = stored.into_iter().map(|it| (it, None)).collect();
        Ok(Withdrawn { file, fingerprints, redacted: HashMap::new() })
    }

    /// `held_in` is an event of this log that has yet to be redacted.
    pub fn remember(
        &mut self,
        context: &Context,
        secret: &str,
        held_in: Option<Seq>,
    ) -> Result<()> {
        let known = self.fingerprints.iter().position(|(it, _)| it.is_of(secret));
        let known = known.map(|at| self.fingerprints.remove(at).0);
        let new = || context.log.head().map(|head| Fingerprint::of(secret, random_id(), head.seq));
        let mut fingerprint = known.map_or_else(new, Ok)?;
        fingerprint.held_in = held_in;
        let secret = Secret::new(secret, fingerprint.since);
        self.fingerprints.push((fingerprint, Some(secret)));
        self.save()
    }

    fn save(&self) -> Result<()> {
        let all = json!(Vec::from_iter(self.fingerprints.iter().map(|it| &it.0))).to_string();
        private::replace_read_only(&self.file, all.as_bytes())
            .map_err(Error::io(format!("write {}", self.file.display())))
    }

    /// The secrets that another clone has withdrawn, and that this log still holds.
    pub fn held(&self) -> impl Iterator<Item = &Fingerprint> {
        self.fingerprints.iter().map(|it| &it.0).filter(|it| it.held_in.is_some())
    }

    /// The same in plain text. Any that has gone in another way no longer counts as held.
    pub fn take_held(&mut self, context: &Context) -> Result<Vec<String>> {
        let found = context.log.view(|state| {
            let find = |it: &Fingerprint| it.find(&body(&state.event(it.held_in?)?));
            Vec::from_iter(self.fingerprints.iter().map(|it| find(&it.0)))
        })?;
        if self.held().count() > found.iter().flatten().count() {
            let gone = self.fingerprints.iter_mut().zip(&found).filter(|it| it.1.is_none());
            gone.for_each(|((it, _), _)| it.held_in = None);
            self.save()?;
        }
        Ok(found.into_iter().flatten().collect())
    }

    pub fn note_redacted(&mut self, events: Vec<Foreign>) {
        self.redacted.extend(events.into_iter().map(|it| (origin_key(&it.origin), it)));
    }

    /// Finds what the redacted events have lost, and this log's copies of them have not. No other
    /// clone can change this log, so removing it is left to a person.
    pub fn look_here(&mut self, context: &Context) -> Result<()> {
        if self.redacted.is_empty() {
            return Ok(());
        }
        let held = context.log.view(|state| {
            let copies = self
                .redacted
                .values()
                .filter_map(|it| Some((state.event(held_here(state, &it.origin)?.0)?, it)));
            let secrets = |(here, redacted): (Event, &Foreign)| {
                withdrawal::secrets(&essence(&here), &essence(&redacted.event))
                    .into_iter()
                    .map(move |it| (it, here.seq))
            };
            HashMap::<_, _>::from_iter(copies.flat_map(secrets))
        })?;
        held.into_iter().try_for_each(|(secret, seq)| self.remember(context, &secret, Some(seq)))
    }

    /// Takes every withdrawn secret out of events that are about to be adopted.
    pub fn scrub(&mut self, context: &Context, events: &mut [Foreign]) -> Result<()> {
        if self.redacted.is_empty() && self.fingerprints.is_empty() {
            return Ok(());
        }
        for Foreign { event, origin } in events {
            let redacted = self.redacted.get(&origin_key(origin));
            for secret in redacted
                .map(|it| withdrawal::secrets(&essence(event), &essence(&it.event)))
                .unwrap_or_default()
            {
                if !self.fingerprints.iter().any(|(it, _)| it.is_of(&secret)) {
                    self.remember(context, &secret, None)?;
                }
            }
            let mut parts = body(event);
            for (fingerprint, secret) in &mut self.fingerprints {
                if secret.is_none() {
                    *secret =
                        fingerprint.find(&parts).map(|it| Secret::new(&it, fingerprint.since));
                }
                secret.iter().for_each(|it| _ = it.remove_within(&mut parts));
            }
            if let Ok((by, data)) = serde_json::from_value(parts) {
                (event.by, event.data) = (by, data);
            }
        }
        Ok(())
    }
}
