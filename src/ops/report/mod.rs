//! Gathering all that a report says about a track.

pub mod destination;
pub mod evidence;
pub mod timeline;

use timeline::Timeline;

use super::Context;
use super::checks::CheckInputs;
use super::fleet::listing::{self, ClaimReport};
use super::landing::absence::{self, Absent};
use super::steering::inbox;
use crate::base::time::Time;
use crate::domain::project::rows::FIRST_TRACK;
use crate::domain::project::{TrackView, tracks};
use crate::domain::steering::inbox::Surroundings;
use crate::error::{self, Error, Result};
use crate::log::Head;

pub struct Gathered<T> {
    pub at: Time,
    pub branch: Option<String>,
    /// The last event that passed verification.
    pub head: Head,
    pub damage: Option<String>,
    pub track: T,
    pub timeline: Timeline,
    pub claims: Vec<ClaimReport>,
}

/// The facts from outside the log.
#[derive(Default)]
pub struct CheckoutFacts {
    pub inputs: Option<CheckInputs>,
    /// Why there are no inputs.
    pub refusal: Option<String>,
    pub surroundings: Surroundings,
    /// The goals whose work the checkout lacks.
    pub absent: Vec<Absent>,
}

impl CheckoutFacts {
    fn take(context: &Context) -> Result<CheckoutFacts> {
        let (inputs, refusal) = match CheckInputs::take(&context.workspace) {
            Err(Error::Refused(why)) => (None, Some(why.to_string())),
            inputs => (Some(inputs?), None),
        };
        let mut surroundings = inbox::surroundings(context);
        // A report is passed around, so a checkout goes by the name of its folder alone.
        for folder in surroundings.checkouts.values_mut() {
            *folder = folder.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        }
        // A damaged log is reported as that.
        let absent = absence::of_track(context).unwrap_or_default();
        Ok(CheckoutFacts { inputs, refusal, surroundings, absent })
    }
}

/// A report shows nearly every row of a track, so `of_track` is lent the rows and not a copy.
pub fn gather<T: Default>(
    context: &Context,
    of_track: impl Fn(&TrackView, &CheckoutFacts) -> T,
) -> Result<Gathered<T>> {
    let verdict = context.log.verify()?;
    let head = verdict.head;
    // A report is passed around, so it does not say where the log is.
    let path = format!(" {}", context.workspace.log.display());
    let damage = verdict.damage.as_ref().map(|it| error::diagnosis(it).replace(&path, ""));
    let checkout =
        if head.seq > 0 { CheckoutFacts::take(context)? } else { CheckoutFacts::default() };
    // A damaged log's caches prove nothing, so its state is folded from the events that passed.
    let read = context.read_as_of(damage.as_ref().map(|_| head.seq), |view| {
        Ok((of_track(view, &checkout), view.id, tracks::last(view.state) <= FIRST_TRACK))
    });
    let (track, id, is_only) = despite(read, &damage)?;
    let timeline = despite(timeline::read(context, head.seq, id, is_only), &damage)?;
    let claims = if damage.is_none() { listing::list(context, false)?.claims } else { Vec::new() };
    let branch = context.by.branch.clone();
    Ok(Gathered { at: Time::now(), branch, head, damage, track, timeline, claims })
}

/// Damage that the report already leads with must not keep it from being written.
fn despite<T: Default>(outcome: Result<T>, damage: &Option<String>) -> Result<T> {
    match outcome {
        Err(Error::Store(error)) if error.is_damage() && damage.is_some() => Ok(T::default()),
        outcome => outcome,
    }
}
