//! `scope pull`: fetching the other clones' chains, verifying them, and adopting what is new.

use std::cmp::Reverse;

use serde::Serialize;

use super::chains::{self, Fault};
use super::settings;
use super::withdrawn::Withdrawn;
use crate::domain::sharing::adopt::{self, Stretch};
use crate::domain::sharing::events::ChainPulled;
use crate::domain::sharing::rows::Peer;
use crate::domain::{CloneId, EventData, State, refusal};
use crate::error::{Error, Result};
use crate::integrations::git_remote::{Objects, Tip};
use crate::log::{Head, LogError, Record};
use crate::ops::Context;

#[derive(Serialize)]
pub struct Pulled {
    pub remote: String,
    /// How many events were adopted.
    pub adopted: u64,
    pub clashes: usize,
    /// Every other clone that has a chain there.
    pub clones: Vec<PulledChain>,
    /// How many secrets another clone has withdrawn that this log still holds.
    pub secrets_held: usize,
}

#[derive(Serialize)]
pub struct PulledChain {
    pub log: CloneId,
    pub adopted: u64,
    /// Why it was not taken.
    pub refused: Option<String>,
}

/// A chain that has been verified, and has something new after `known`.
struct New<'a> {
    tip: &'a Tip,
    known: Head,
}

pub fn pull(context: &Context, remote: &str) -> Result<Pulled> {
    let (git, remote) =
        (settings::git_of(&context.workspace)?, settings::remote(&context.workspace, remote)?);
    let mut tips = remote.fetch_all().map_err(|why| {
        refusal!(CannotExchange, "git cannot fetch from {}: {why}", remote.shown())
    })?;
    // A clone that has moved to a branch prefix has left a shorter chain behind.
    tips.sort_by_key(|it| {
        (it.clone.clone(), Reverse(it.span.as_ref().map_or(u64::MAX, |it| it.last)))
    });
    tips.dedup_by(|a, b| a.clone == b.clone);
    let peers = context.log.view(|state| {
        let others = tips.iter().filter(|it| !is_own(state, it));
        Vec::from_iter(others.map(|tip| (tip, Peer::clone(&state.get(&tip.clone)))))
    })?;

    let (mut objects, mut withdrawn) = (Objects::of(git), Withdrawn::load(context)?);
    // All are verified first, so that one clone's redaction reaches another's copy of the event.
    let verified = peers
        .iter()
        .map(|(tip, peer)| verify(&mut objects, tip, peer, &remote.key, &mut withdrawn));
    let verified = Vec::from_iter(verified);
    withdrawn.look_here(context)?;

    let (mut clones, mut clashes) = (Vec::new(), 0);
    for ((tip, _), new) in peers.iter().zip(verified) {
        let mut adopted = 0;
        let taken = new.and_then(|new| {
            let Some(New { tip, known }) = new else { return Ok(()) };
            chains::read(&mut objects, tip, known, |records, end| {
                let mut events = chains::shared(&tip.clone, &records)?;
                withdrawn.scrub(context, &mut events).map_err(Fault::Here)?;
                let stretch = Stretch { clone: &tip.clone, remote: &remote.key, events, end };
                match context.transact(|tx| Ok(adopt::adopt(tx.update, &tx.by, &stretch)?)) {
                    Ok(it) => (adopted, clashes) = (adopted + it.events, clashes + it.clashes),
                    Err(Error::Store(bad @ LogError::BadRecord { .. })) => {
                        return Err(Fault::of_record(bad));
                    }
                    Err(error) => return Err(Fault::Here(error)),
                }
                Ok(())
            })
        });
        let refused = match taken {
            Ok(()) => None,
            Err(Fault::Chain(why)) => Some(why),
            Err(Fault::Here(error)) => return Err(error),
        };
        clones.push(PulledChain { log: tip.clone.clone(), adopted, refused });
    }
    let (adopted, secrets_held) =
        (clones.iter().map(|it| it.adopted).sum(), withdrawn.held().count());
    Ok(Pulled { remote: remote.shown(), adopted, clashes, clones, secrets_held })
}

/// A chain with this log's id is another's if a copy of the log has pushed it further.
fn is_own(state: &State, tip: &Tip) -> bool {
    tip.clone.log_id() == Some(state.log_id())
        && tip.span.as_ref().is_ok_and(|it| state.has_record(it.last, &it.hash))
}

fn verify<'a>(
    objects: &mut Objects,
    tip: &'a Tip,
    peer: &Peer,
    remote: &str,
    withdrawn: &mut Withdrawn,
) -> Result<Option<New<'a>>, Fault> {
    let span = tip.span.clone()?;
    if let Some(seen) = peer.seen_on.get(remote).filter(|seen| span.last < **seen) {
        return Err(format!(
            "it ends at event {}, and had {seen} when it was last pulled",
            span.last
        )
        .into());
    } else if span.last == peer.seq && span.hash != peer.hash {
        return Err(format!("its event {} is not the one that was pulled before", span.last).into());
    } else if span.last <= peer.seq {
        return Ok(None);
    }
    let known = Head {
        seq: peer.seq,
        hash: hex::FromHex::from_hex(&peer.hash).unwrap_or_default(),
        at: peer.at,
    };
    let (mut is_news, mut redacts_earlier) = (false, false);
    let mut note_redacted = |records: &[Record]| {
        let redacted = records.iter().filter(|it| it.replaced.is_some());
        chains::shared(&tip.clone, redacted).map(|it| withdrawn.note_redacted(it))
    };
    chains::read(objects, tip, known, |records, _| {
        // If a pull were news, two clones would report each other's pulls for ever.
        is_news |= records.iter().any(|it| it.header.kind != ChainPulled::KIND.name);
        for record in &records {
            let redacted = chains::redacted_by(record).map_err(Fault::of_record)?;
            redacts_earlier |= redacted.iter().any(|it| *it <= known.seq);
        }
        note_redacted(&records)
    })?;
    if redacts_earlier {
        chains::read(objects, tip, Head::default(), |records, _| note_redacted(&records))?;
    }
    Ok(is_news.then_some(New { tip, known }))
}
