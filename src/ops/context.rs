//! The project and the caller of one operation.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Invocation, Tx, stores};
use crate::domain::fleet::presence::Process;
use crate::domain::fleet::{ClaimsView, WHOLE_PROJECT};
use crate::domain::landing::Landing;
use crate::domain::project::{Caller, TrackView, tracks};
use crate::domain::{Actor, CheckoutId, Log, State, TrackId};
use crate::error::Result;
use crate::log::{Address, Seq};
use crate::workspace::notes::Notes;
use crate::workspace::{Git, Workspace, presence};

impl Invocation {
    pub fn open(&self) -> Result<Context> {
        Ok(self.at(self.finder.find(&self.folder)?))
    }

    pub fn at(&self, workspace: Workspace) -> Context {
        let (log, remote) = stores::open(self, &workspace);
        let by = Actor {
            checkout: Some(workspace.checkout()),
            branch: workspace.branch(),
            ..self.by.clone()
        };
        Context {
            invocation: self.clone(),
            workspace,
            log: Rc::new(log),
            remote,
            by,
            landing: RefCell::default(),
        }
    }
}

#[derive(Clone)]
pub struct Context {
    pub invocation: Invocation,
    pub workspace: Workspace,
    pub log: Rc<Log>,
    /// Where the log is, if it is in a database.
    pub remote: Option<Address>,
    pub by: Actor,
    /// What git says of the goals' work, once an operation has asked.
    pub landing: RefCell<Rc<Landing>>,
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

    /// Reads the caller's present track, as it looked at the moment of event `seq` if there is one.
    pub fn read_then<T>(
        &self,
        seq: Option<Seq>,
        read: impl Fn(&TrackView) -> Result<T>,
    ) -> Result<T> {
        let Some(seq) = seq else { return self.read(read) };
        let (track, landing) = (self.read(|view| Ok(view.id))?, &Landing::default());
        let caller = Caller { by: &self.by, process: None, watch: presence::sight, landing };
        self.log.view_at(seq, |state| {
            state.see_as_it_was();
            read(&TrackView::new(state, caller, track))
        })?
    }

    /// `decide` may run more than once, as [`Log::update`] explains.
    pub fn write<T>(&self, mut decide: impl FnMut(&mut Tx) -> Result<T>) -> Result<T> {
        let (process, renamed) = (self.process(), self.workspace.former_branches());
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
                stores::pin(&self.workspace, self.remote.as_ref());
            }
            let (by, landing) = (self.actor(), self.landing());
            decide(&mut Tx { update, by, track: WHOLE_PROJECT, process: None, landing })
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
        let process = self.process();
        let (by, landing) = (self.actor(), &*self.landing());
        let caller = Caller { by: &by, process: process.as_ref(), watch: presence::sight, landing };
        read(&TrackView::new(state, caller, self.track(state, &by, renamed)?))
    }

    fn track(&self, state: &State, by: &Actor, renamed: &[String]) -> Result<TrackId> {
        match &self.invocation.track {
            Some(choice) => Ok(tracks::chosen(state, choice)?),
            None => Ok(tracks::bound(state, by, renamed)),
        }
    }

    pub fn landing(&self) -> Rc<Landing> {
        self.landing.borrow().clone()
    }

    /// The project's checkouts on this machine.
    pub fn checkouts(&self) -> BTreeMap<CheckoutId, Workspace> {
        let Some(git) = &self.workspace.git else {
            return [(self.workspace.checkout(), self.workspace.clone())].into();
        };
        let within = self.workspace.root.strip_prefix(&git.root).unwrap_or("".as_ref());
        let tops = git.worktrees().chain(git.common.parent().map(Into::into));
        let others = tops.filter_map(|top| self.invocation.finder.find(&top.join(within)).ok());
        let others = others.filter(|it| it.git.as_ref().is_some_and(|it| it.common == git.common));
        others.chain([self.workspace.clone()]).map(|it| (it.checkout(), it)).collect()
    }

    /// The checkout in which `by` acted, if it is on this machine.
    pub fn checkout_of(&self, by: &Actor) -> Option<Workspace> {
        self.checkouts().remove(by.checkout.as_ref()?)
    }

    /// The same caller on the same track, in another checkout.
    pub fn moved_to(&self, workspace: Workspace, track: TrackId) -> Context {
        let (folder, track) = (workspace.root.clone(), Some(format!("#{track}")));
        let moved = Invocation { folder, track, ..self.invocation.clone() }.at(workspace);
        let by = Actor { person: self.by.person.clone(), ..moved.by.clone() };
        Context { by, landing: self.landing.clone(), ..moved }
    }

    pub fn notes(&self) -> Notes<'_> {
        Notes(&self.log)
    }

    /// The process that the caller's session last reported.
    fn process(&self) -> Option<Process> {
        presence::of(self.notes(), self.by.session.as_ref()?)?.process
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
