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
    /// How many name a chain, or a part of one, that is not in this repository or does not verify.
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
            let first_differing = context.log.view(|state| {
                let is_as_origin = |here: Seq, there: Seq| {
                    let (copy, original) = (state.event(here)?, originals.get(&there)?);
                    let is_named = EventOrigin::of(&copy).ok()??.hash == original.origin.hash;
                    Some(
                        is_named
                            && original.event.by.pulled_from.is_none()
                            && is_same_but_for_redactions(
                                &essence(&copy),
                                &essence(&original.event),
                            ),
                    )
                };
                pairs
                    .iter()
                    .map(|(here, it)| (*here, it.header.seq))
                    .find(|it| is_as_origin(it.0, it.1) != Some(true))
            });
            let found = first_differing.map_err(|it| Fault::Here(it.into()))?;
            origins.differing = origins
                .differing
                .take()
                .or(found.map(|(here, there)| (here, tip.clone.clone(), there)));
            (origins.checked, origins.unchecked) =
                (origins.checked + pairs.len(), origins.unchecked - pairs.len());
            Ok(())
        });
        if let Err(Fault::Here(error)) = read {
            return Err(error);
        }
    }
    Ok(Some(origins))
}
