//! Whether Codex trusts `scope`'s hooks.
//!
//! Codex keeps a hash of each entry that the user has trusted. How it makes one is private to it,
//! so the ledger instead remembers which entry a hash stood for before that entry is changed.

use std::io;
use std::path::Path;

use heck::ToSnakeCase;
use serde_json::{Value, json};

use super::hooks::{self, Hook};
use super::ledger::{self, Ledger};
use super::{Site, json, toml};
use crate::workspace::file;

/// Each of `scope`'s hooks in the file at `path`: its event, what is hashed, and Codex's state.
fn states(site: &Site, path: &Path, text: &str) -> Vec<(String, Value, Value)> {
    let config = ledger::read(&site.home.join("config.toml")).ok().flatten().unwrap_or_default();
    let config = toml::value(&config).unwrap_or_default();
    let state = |hook: &Hook| {
        let place = format!("{}:{}:{}", hook.event.to_snake_case(), hook.group_index, hook.index);
        // Codex resolves the links in some paths and not in others.
        let mut names =
            [path.to_owned(), file::resolve_entry(path), file::resolve(path)].into_iter();
        names.find_map(|name| config["hooks"]["state"].get(format!("{}:{place}", name.display())))
    };
    let describe = |hook: &Hook| {
        let hashed = json!([hook.event, hook.group["matcher"], hook.entry]);
        (hook.event.to_owned(), hashed, state(hook).cloned().unwrap_or_default())
    };
    hooks::own(&json::value(text).unwrap_or_default(), site.harness).iter().map(describe).collect()
}

/// To be called before the hooks in `text` are changed or removed.
pub fn remember(site: &Site, path: &Path, text: &str) -> io::Result<()> {
    let ledger = Ledger::new(&site.user_dir);
    let mut known = ledger.trusted(path);
    for (_, hashed, state) in states(site, path, text) {
        if let Some(hash) = state["trusted_hash"].as_str() {
            known.entry(hash.to_owned()).or_insert(hashed);
        }
    }
    if known.is_empty() { Ok(()) } else { ledger.set_trusted(path, &known) }
}

/// The events whose hook Codex skips: it was never trusted, has changed since, or is disabled.
pub fn skipped(site: &Site, path: &Path, text: &str) -> Vec<String> {
    let known = Ledger::new(&site.user_dir).trusted(path);
    let skipped = states(site, path, text).into_iter().filter(|(_, hashed, state)| {
        let is_outdated = |hash| known.get(hash).is_some_and(|known| known != hashed);
        state["enabled"] == false || state["trusted_hash"].as_str().is_none_or(is_outdated)
    });
    skipped.map(|(event, ..)| event).collect()
}
