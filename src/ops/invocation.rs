//! A call as it arrives at a door.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::domain::Actor;
use crate::domain::fleet::presence::Process;
use crate::workspace::Finder;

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
    pub tools: Arc<[ToolSummary]>,
    /// Set if the call came through the MCP server.
    pub served: Option<Served>,
}

pub struct ToolSummary {
    pub name: &'static str,
    pub about: &'static str,
    pub effect: Effect,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    /// Adds to the log, which loses nothing.
    Appends,
    /// Appends, and tells Linear if that is set up.
    Posts,
    /// Runs the project's own programs, outside the harness's sandbox.
    Runs,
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
            tools: Arc::default(),
            served: None,
        }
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
}
