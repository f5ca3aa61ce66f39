//! Whether Codex trusts `scope`'s hooks.
//!
//! Codex keeps a hash of each entry that the user has trusted. How it makes one is private to it,
//! so the ledger instead remembers which entry a hash stood for before that entry is changed.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use heck::ToSnakeCase;
use serde_json::{Value, json};

use super::{SPEC, config};
use crate::base::private;
use crate::harness::install::hooks::{self, OwnHook};
use crate::harness::install::{Site, json};
use crate::workspace::file;

const RECORD: &str = "trusted.json";

/// The hook in this file that each of Codex's hashes stood for.
fn trusted(site: &Site, path: &Path) -> BTreeMap<String, Value> {
    let bytes = fs::read(site.machine.ledger.beside(path, RECORD)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// Each of `scope`'s hooks in the file at `path`: its event, what is hashed, and Codex's state.
fn states(site: &Site, path: &Path, text: &str) -> Vec<(String, Value, Value)> {
    let config = config::read(&site.home.join(config::FILE)).unwrap_or_default();
    let state = |hook: &OwnHook| {
        let place = format!("{}:{}:{}", hook.event.to_snake_case(), hook.group_index, hook.index);
        // Codex resolves the links in some paths and not in others.
        let mut names =
            [path.to_owned(), file::resolve_entry(path), file::resolve(path)].into_iter();
        names.find_map(|name| config["hooks"]["state"].get(format!("{}:{place}", name.display())))
    };
    let describe = |hook: &OwnHook| {
        let hashed = json!([hook.event, hook.group["matcher"], hook.entry]);
        (hook.event.to_owned(), hashed, state(hook).cloned().unwrap_or_default())
    };
    hooks::own(&json::value(text).unwrap_or_default(), &SPEC).iter().map(describe).collect()
}

/// To be called before the hooks in `text` are changed or removed.
pub fn remember(site: &Site, path: &Path, text: &str) -> io::Result<()> {
    let mut known = trusted(site, path);
    for (_, hashed, state) in states(site, path, text) {
        if let Some(hash) = state["trusted_hash"].as_str() {
            known.entry(hash.to_owned()).or_insert(hashed);
        }
    }
    let record = site.machine.ledger.beside(path, RECORD);
    if known.is_empty() { Ok(()) } else { private::replace(&record, &serde_json::to_vec(&known)?) }
}

/// Codex skips a hook that was never trusted, has changed since, or is disabled.
pub fn skipped(site: &Site, path: &Path, text: &str) -> Option<String> {
    let known = trusted(site, path);
    let skipped = states(site, path, text).into_iter().filter(|(_, hashed, state)| {
        let is_outdated = |hash| known.get(hash).is_some_and(|known| known != hashed);
        state["enabled"] == false || state["trusted_hash"].as_str().is_none_or(is_outdated)
    });
    let events = Vec::from_iter(skipped.map(|(event, ..)| event)).join(", ");
    let (path, fix) = (path.display(), SPEC.why_silent);
    (!events.is_empty()).then_some(format!(
        "the hooks in {path} for {events} will never fire, since they are disabled or not trusted \
         as they now are. {fix}"
    ))
}
