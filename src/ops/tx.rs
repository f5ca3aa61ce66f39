//! One transaction, as the rules see it and add to it.

use std::rc::Rc;

use crate::domain::checks::CheckEvent;
use crate::domain::fleet::presence::Process;
use crate::domain::fleet::{ClaimsView, FleetEvent, WHOLE_PROJECT};
use crate::domain::landing::events::GoalLanded;
use crate::domain::landing::{Landing, LandingEvent};
use crate::domain::project::{Caller, ProjectEvent, TrackView};
use crate::domain::steering::SteeringEvent;
use crate::domain::{Actor, Draft, TrackId, Update};
use crate::error::Result;
use crate::workspace::presence;

/// A transaction on the caller's track.
pub struct Tx<'u, 's> {
    pub update: &'u mut Update<'s>,
    pub by: Actor,
    pub track: TrackId,
    pub(super) process: Option<Process>,
    pub(super) landing: Rc<Landing>,
}

impl Tx<'_, '_> {
    /// The track with everything emitted so far.
    pub fn view(&self) -> TrackView<'_> {
        let caller = Caller {
            by: &self.by,
            process: self.process.as_ref(),
            watch: presence::sight,
            landing: &self.landing,
        };
        TrackView::new(self.update, caller, self.track)
    }

    pub fn claims(&self) -> ClaimsView<'_> {
        ClaimsView::new(self.update, &self.by, presence::sight)
    }

    pub fn emit_claims(&mut self, events: impl IntoIterator<Item: Into<FleetEvent>>) -> Result<()> {
        Ok(self.update.emit(&self.by, WHOLE_PROJECT, events.into_iter().map(Into::into))?)
    }

    pub fn emit_checks(&mut self, events: impl IntoIterator<Item: Into<CheckEvent>>) -> Result<()> {
        Ok(self.update.emit(&self.by, WHOLE_PROJECT, events.into_iter().map(Into::into))?)
    }

    pub fn emit_steering(&mut self, event: impl Into<SteeringEvent>) -> Result<()> {
        Ok(self.update.emit(&self.by, self.track, [event.into()])?)
    }

    pub fn emit_landed(&mut self, track: TrackId, event: GoalLanded) -> Result<()> {
        Ok(self.update.emit(&self.by, track, [LandingEvent::from(event)])?)
    }

    /// Records events on the track. Returns whether there were any.
    pub fn emit<E: Into<ProjectEvent>>(
        &mut self,
        events: impl IntoIterator<Item = E>,
    ) -> Result<bool> {
        let drafts: Vec<Draft> = events.into_iter().map(|event| event.into().into()).collect();
        let any = !drafts.is_empty();
        self.update.emit(&self.by, self.track, drafts)?;
        Ok(any)
    }
}
