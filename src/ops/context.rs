//! The project and the caller of one operation.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::operation::Tool;
use super::remote;
use crate::domain::checks::CheckEvent;
use crate::domain::fleet::presence::{Presence, Process, Turn};
use crate::domain::fleet::{ClaimsView, FleetEvent, WHOLE_PROJECT};
use crate::domain::project::{Caller, TrackView, tracks};
use crate::domain::{Actor, Draft, Log, PROJECTION, State, TrackId, Update};
use crate::error::Result;
use crate::log::{Address, Seq};
use crate::workspace::notes::Notes;
use crate::workspace::{Barred, Finder, Git, Workspace, presence};

/// What a door knows about its caller before any argument has been read.
#[derive(Clone)]
pub struct Invocation {
    pub finder: Finder,
    /// The folder to use when the call names none.
    pub folder: PathBuf,
    pub by: Actor,
    /// A track chosen with `--track`.
    pub track: Option<String>,
    /// How long to wait for a busy store.
    pub patience: Duration,
    /// A hook must not keep the agent waiting for a database that does not answer.
    pub is_hook: bool,
    /// Every tool that there is.
    pub tools: &'static [Tool],
    /// Set if the call came through the MCP server.
    pub served: Option<Served>,
}

#[derive(Clone)]
pub struct Served {
    /// The server, which the caller's session cannot outlive.
    pub process: Option<Process>,
    pub tools: Arc<[&'static str]>,
    /// Lets the connection's next call go ahead.
    pub stand_aside: Arc<dyn Fn() + Send + Sync>,
    /// Whether the client has cancelled the call. It means nothing once the call has returned.
    pub is_cancelled: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl Invocation {
    pub fn new(finder: Finder) -> Invocation {
        Invocation {
            finder,
            folder: PathBuf::from("."),
            by: Actor::default(),
            track: None,
            patience: Duration::from_secs(30),
            is_hook: false,
            tools: &[],
            served: None,
        }
    }

    /// What a tool call shows about its caller.
    pub fn at_work(&self, presence: &mut Presence) {
        presence.turn = Turn::Working;
        presence.host =
            self.served.as_ref().and_then(|it| it.process.clone()).or(presence.host.take());
    }

    pub fn is_server(&self) -> bool {
        self.served.is_some()
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.served.as_ref().is_none_or(|served| served.tools.contains(&tool))
    }

    /// Says that the call has had its effect, and from here on only waits.
    pub fn stand_aside(&self) {
        self.served.iter().for_each(|served| (served.stand_aside)());
    }

    pub fn open(&self) -> Result<Context> {
        Ok(self.at(self.finder.find(&self.folder)?))
    }

    pub fn at(&self, workspace: Workspace) -> Context {
        let (log, remote) = match workspace.barred() {
            Some(dir) => (Log::new(Barred::NotAdopted(dir.to_owned()), &PROJECTION), None),
            None => remote::open(self, &workspace),
        };
        let by = Actor {
            checkout: Some(workspace.checkout()),
            branch: workspace.branch(),
            ..self.by.clone()
        };
        Context { invocation: self.clone(), workspace, log, remote, by }
    }
}

pub struct Context {
    pub invocation: Invocation,
    pub workspace: Workspace,
    pub log: Log,
    /// Where the log is, if it is in a database.
    pub remote: Option<Address>,
    pub by: Actor,
}

/// A transaction on the caller's track.
pub struct Tx<'u, 's> {
    pub update: &'u mut Update<'s>,
    pub by: Actor,
    pub track: TrackId,
    process: Option<Process>,
}

impl Tx<'_, '_> {
    /// The track with everything emitted so far.
    pub fn view(&self) -> TrackView<'_> {
        let caller =
            Caller { by: &self.by, process: self.process.as_ref(), watch: presence::sight };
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

    /// Records events on the track. Returns whether there were any.
    pub fn emit<E: Into<crate::domain::project::ProjectEvent>>(
        &mut self,
        events: impl IntoIterator<Item = E>,
    ) -> Result<bool> {
        let drafts: Vec<Draft> = events.into_iter().map(|event| event.into().into()).collect();
        let any = !drafts.is_empty();
        self.update.emit(&self.by, self.track, drafts)?;
        Ok(any)
    }
}

impl Context {
    pub fn read<T>(&self, read: impl Fn(&TrackView) -> Result<T>) -> Result<T> {
        let renamed = self.workspace.former_branches();
        self.log.view(|state| self.on_track(state, &renamed, &read))?
    }

    /// Reads the track as it stood after event `seq`, or as it is now.
    pub fn read_as_of<T>(
        &self,
        seq: Option<Seq>,
        read: impl Fn(&TrackView) -> Result<T>,
    ) -> Result<T> {
        let Some(seq) = seq else { return self.read(read) };
        let renamed = self.workspace.former_branches();
        self.log.view_at(seq, |state| self.on_track(state, &renamed, &read))?
    }

    /// `decide` may run more than once, as [`Log::update`] explains.
    pub fn write<T>(&self, mut decide: impl FnMut(&mut Tx) -> Result<T>) -> Result<T> {
        let (process, renamed) = (self.presence().process, self.workspace.former_branches());
        self.transact(|tx| {
            (tx.track, tx.process) = (self.track(tx.update, &tx.by, &renamed)?, process.clone());
            decide(tx)
        })
    }

    /// A transaction that does not look up the caller's track.
    pub fn transact<T>(&self, mut decide: impl FnMut(&mut Tx) -> Result<T>) -> Result<T> {
        self.log.update(|update| {
            if update.is_writing() {
                self.workspace.create_checkout_id();
                remote::pin(self);
            }
            decide(&mut Tx { update, by: self.actor(), track: WHOLE_PROJECT, process: None })
        })
    }

    pub fn claims<T>(&self, read: impl Fn(&ClaimsView) -> T) -> Result<T> {
        Ok(self.log.view(|state| read(&ClaimsView::new(state, &self.actor(), presence::sight)))?)
    }

    /// The first write from a checkout gives it its lasting id, and that may be another process's
    /// write. So the id is read within each transaction.
    fn actor(&self) -> Actor {
        Actor { checkout: Some(self.workspace.checkout()), ..self.by.clone() }
    }

    fn on_track<T>(
        &self,
        state: &State,
        renamed: &[String],
        read: impl Fn(&TrackView) -> Result<T>,
    ) -> Result<T> {
        let process = self.presence().process;
        let by = self.actor();
        let caller = Caller { by: &by, process: process.as_ref(), watch: presence::sight };
        read(&TrackView::new(state, caller, self.track(state, &by, renamed)?))
    }

    fn track(&self, state: &State, by: &Actor, renamed: &[String]) -> Result<TrackId> {
        match &self.invocation.track {
            Some(choice) => Ok(tracks::chosen(state, choice)?),
            None => Ok(tracks::bound(state, by, renamed)),
        }
    }

    pub fn notes(&self) -> Notes<'_> {
        Notes(&self.log)
    }

    /// What the caller's session last reported.
    pub fn presence(&self) -> Presence {
        let known = self.by.session.as_ref().and_then(|id| presence::of(self.notes(), id));
        known.unwrap_or_default()
    }

    /// Runs `work` with the caller's presence reported, and also returns how that went.
    ///
    /// The report comes first, so that nobody sees the work of a session that looks idle. Where
    /// there was no log to report to, the work may have created one.
    pub fn with_presence<T>(
        &self,
        change: impl Fn(&mut Presence),
        work: impl FnOnce() -> T,
    ) -> (T, Result<()>) {
        let Some(id) = self.by.id() else { return (work(), Ok(())) };
        let store = self.notes();
        let reported = presence::report(store, &id, &change);
        if let Some(session) = self.by.agent.as_ref().and(self.by.session.as_ref()) {
            // A parent that waits for its subagent is not silent.
            let _ = presence::report(store, session, |parent| parent.has_subagents = true);
        }
        let outcome = work();
        let is_known = matches!(reported, Ok(true)) || presence::of(store, &id).is_some();
        let reported = if is_known { reported } else { presence::report(store, &id, &change) };
        if let Some(server) =
            self.invocation.served.as_ref().and_then(|served| served.process.as_ref())
        {
            presence::hold(&self.log, server);
        }
        (outcome, reported.map(drop).map_err(Into::into))
    }

    /// Where the log is, for a person.
    pub fn log_name(&self) -> String {
        self.remote
            .as_ref()
            .map_or_else(|| self.workspace.log.display().to_string(), Address::to_string)
    }

    pub fn head_commit(&self) -> Option<String> {
        self.workspace.git.as_ref().and_then(Git::head)
    }
}
