//! Tests that need to reach inside: a log in memory, a clock to move, records to alter.

mod folding;
mod pinned;
mod simulation;
mod tampering;

use std::path::Path;

use serde_json::Value;

use super::tools;
use crate::base::testing::seeded;
use crate::domain::{Actor, Log, PROJECTION};
use crate::error::Result;
use crate::log::MemoryStore;
use crate::ops::{Context, Invocation};
use crate::workspace::{Finder, Workspace};

/// Compares with a checked-in file, or rewrites it under `UPDATE_SNAPSHOTS=1`.
pub fn snapshot(path: &str, actual: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&file, actual).unwrap();
    }
    let expected = std::fs::read_to_string(&file).unwrap();
    assert!(
        expected.lines().eq(actual.lines()),
        "{path} is out of date; run `UPDATE_SNAPSHOTS=1 cargo test`"
    );
}

struct World {
    store: MemoryStore,
}

impl World {
    fn new() -> World {
        let store = MemoryStore::stopped();
        World { store }
    }

    fn log(&self) -> Log {
        Log::new(self.store.clone(), &PROJECTION)
    }

    fn wait(&self, millis: i64) {
        self.store.wait(millis);
    }

    /// An empty session is an anonymous caller.
    fn context(&self, session: &str) -> Context {
        let workspace = Workspace::imaginary("/ws");
        let mut by = Actor { checkout: Some(workspace.checkout()), ..Actor::default() };
        if !session.is_empty() {
            by.set_id(session);
        }
        Context {
            invocation: Invocation::new(Finder::default()),
            workspace,
            log: self.log().into(),
            remote: None,
            landing: Default::default(),
            by,
        }
    }

    fn call(&self, session: &str, tool: &str, arguments: Value) -> Result<String> {
        tools::find(tool).unwrap().run_in(&self.context(session), arguments)
    }
}
