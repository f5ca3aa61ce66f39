//! When something of a harness was last seen to work, for `scope doctor`.

use super::Context;
use crate::harness::install::Ledger;
use crate::harness::install::health::HarnessSigns;
use crate::log::NoteFiles;
use crate::workspace::Finder;
use crate::workspace::notes::empty_note;

// Beside the log, for a hook that can write only in the project.
empty_note!(HookFired = "fired");

/// They are kept only for a user who has run `scope install`.
fn of_user(finder: &Finder) -> Option<NoteFiles> {
    let dir = finder.user_dir().filter(|dir| Ledger::new(dir).exists())?;
    Some(NoteFiles { dir: dir.join("signs") })
}

pub fn note_served(finder: &Finder, harness: &str) {
    let _ = of_user(finder).map(|signs| signs.put(&format!("served/{harness}"), b""));
}

pub fn note_fired(context: &Context, harness: &str) {
    let signs = of_user(&context.invocation.finder);
    if signs.is_none_or(|signs| signs.put(&format!("fired/{harness}"), b"").is_err()) {
        let _ = context.notes().put(harness, &HookFired);
    }
}

pub fn of(context: &Context, harness: &str) -> HarnessSigns {
    let signs = of_user(&context.invocation.finder);
    let last = |what| Some(signs.as_ref()?.get(&format!("{what}/{harness}"))?.at);
    let fired = last("fired").max(context.notes().get(harness).map(|(HookFired, at)| at));
    HarnessSigns { fired, served: last("served"), has_log: context.workspace.log.exists() }
}
