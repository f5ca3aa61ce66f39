//! Checking adopted events against the chains that they name, as those were last fetched.

use std::collections::HashMap;

use serde::Serialize;

use super::chains::{self, Fault};
use crate::domain::CloneId;
use crate::domain::sharing::adopt::essence;
use crate::domain::sharing::withdrawal::is_same_but_for_redactions;
use crate::domain::version::{AdoptedClock, EventOrigin};
use crate::error::Result;
use crate::integrations::git_remote::{self, Objects};
use crate::log::{Head, Seq};
use crate::ops::Context;

#[derive(Default, Serialize)]
pub struct Origins {
    /// How many adopted events are as their origins have them.
    pub checked: usize,
    /// How many name a part of a chain that is not in this repository or does not verify, or have
    /// been redacted in other places than their origins.
    pub unchecked: usize,
    /// The first that is not as its origin has it.
    #[serde(skip)]
    pub differing: Option<(Seq, CloneId, Seq)>,
}

/// `None` if the log has adopted nothing.
pub fn check(context: &Context) -> Result<Option<Origins>> {
    if context.log.view(|state| state.find::<AdoptedClock>("").is_none())? {
        return Ok(None);
    }
    let mut adopted = HashMap::<CloneId, HashMap<Seq, Seq>>::new();
    let mut origins = Origins::default();
    for event in context.log.events(0) {
        let event = event?;
        if let Some(origin) = EventOrigin::of(&event)? {
            adopted.entry(origin.log).or_default().insert(origin.seq, event.seq);
            origins.unchecked += 1;
        }
    }
    let Some(git) = &context.workspace.git else { return Ok(Some(origins)) };
    let mut objects = Objects::of(git);
    for tip in git_remote::fetched_tips(git).unwrap_or_default() {
        let Some(wanted) = adopted.get_mut(&tip.clone).filter(|it| !it.is_empty()) else {
            continue;
        };
        let read = chains::read(&mut objects, &tip, Head::default(), |records, _| {
            let pairs = Vec::from_iter(
                records.iter().filter_map(|it| Some((wanted.remove(&it.header.seq)?, it))),
            );
            let originals = chains::shared(&tip.clone, pairs.iter().map(|it| it.1))?;
            let originals =
                HashMap::<_, _>::from_iter(originals.iter().map(|it| (it.event.seq, it)));
            let verdicts = context.log.view(|state| {
                let is_as_origin =
                    |here: Seq, there: Seq| match (state.event(here), originals.get(&there)) {
                        (Some(copy), Some(original))
                            if original.event.by.pulled_from.is_none()
                                && EventOrigin::of(&copy)
                                    .ok()
                                    .flatten()
                                    .is_some_and(|it| it.hash == original.origin.hash) =>
                        {
                            is_same_but_for_redactions(&essence(&copy), &essence(&original.event))
                        }
                        _ => Some(false),
                    };
                Vec::from_iter(pairs.iter().map(|(here, it)| is_as_origin(*here, it.header.seq)))
            });
            for ((here, original), verdict) in
                pairs.iter().zip(verdicts.map_err(|it| Fault::Here(it.into()))?)
            {
                let Some(is_same) = verdict else { continue };
                (origins.checked, origins.unchecked) = (origins.checked + 1, origins.unchecked - 1);
                if !is_same {
                    origins.differing.get_or_insert((
                        *here,
                        tip.clone.clone(),
                        original.header.seq,
                    ));
                }
            }
            Ok(())
        });
        if let Err(Fault::Here(error)) = read {
            return Err(error);
        }
    }
    Ok(Some(origins))
}
