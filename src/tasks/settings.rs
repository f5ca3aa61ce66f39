//! What `scope.toml` says of tasks, so that a later weakening of it can be seen.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::text;
use crate::domain::project::goals::EVERY_GOAL;
use crate::domain::project::rows::AFFECTED;
use crate::workspace::config;

/// One line for each entry, such as `exclude make:lint`. A declared task goes by its name and a
/// digest, which keeps its command out of the log.
pub fn read(root: &Path) -> BTreeSet<String> {
    let table: toml::Table = config::section(root, "tasks").unwrap_or_default();
    let term = |key: &str, entry: &toml::Value| match (
        entry.as_str(),
        entry.get("name").and_then(|name| name.as_str()),
    ) {
        (Some(entry), _) => format!("{key} {entry}"),
        (None, name) => {
            let purpose = entry.get("purpose").and_then(|purpose| purpose.as_str());
            let purpose = purpose.map(|purpose| purpose.trim().to_lowercase());
            let essence = (entry.get("command"), purpose, entry.get("workspace"));
            let digest = blake3::hash(serde_json::json!(essence).to_string().as_bytes()).to_hex();
            format!("{key} {} ({})", name.unwrap_or_default(), &digest[..8])
        }
    };
    let entries =
        |value: &toml::Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    let tasks = table
        .iter()
        .flat_map(|(key, value)| entries(value).into_iter().map(move |entry| term(key, &entry)));
    let check = |entry: toml::Value| {
        let id = entry.as_str()?.trim();
        Some(format!("{EVERY_GOAL}{}", if text::same(id, AFFECTED) { AFFECTED } else { id }))
    };
    tasks.chain(goals(root).get("checks").into_iter().flat_map(entries).filter_map(check)).collect()
}

fn goals(root: &Path) -> toml::Table {
    config::section(root, "goals").unwrap_or_default()
}

/// Whether a project is complete only once each of its scope documents is answered.
pub fn covers_every_document(root: &Path) -> bool {
    goals(root).get("cover_every_document").and_then(|it| it.as_bool()) == Some(true)
}
