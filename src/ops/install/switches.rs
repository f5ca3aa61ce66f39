//! The harnesses' own settings that switch hooks off.

use std::path::PathBuf;

use serde_json::Value;

use super::{Site, hooks, json, ledger, toml};
use crate::harness::Harness;

/// What keeps hooks from firing for the user, or in the site's project, and the fix.
pub fn hooks_off(site: &Site) -> Option<String> {
    let (name, keys, off): (_, &[_], _) = match site.harness {
        Harness::Claude => ("settings.json", &["disableAllHooks"], true),
        Harness::Codex => ("config.toml", &["features.hooks", "features.codex_hooks"], false),
        Harness::Gemini => ("settings.json", &["hooksConfig.enabled"], false),
        Harness::Dsh => return None,
    };
    let is_local = site.harness == Harness::Claude && site.project.is_some();
    let local = is_local.then(|| site.folder().join("settings.local.json"));
    // The first file that has a setting decides it.
    let paths = local.into_iter().chain([site.folder().join(name), site.home.join(name)]);
    let files: Vec<_> = paths.filter_map(read).collect();
    let switch = files.iter().find_map(|(path, file)| {
        keys.iter().find_map(|key| {
            Some((path, key, key.split('.').fold(file, |value, part| &value[part]).as_bool()?))
        })
    });
    if let Some((path, key, _)) = switch.filter(|(.., value)| *value == off) {
        return Some(format!("{} switches hooks off. Remove its {key}", path.display()));
    }
    // Gemini CLI lists a hook by its name, or by its command if it has none.
    let own: Vec<_> = files.iter().flat_map(|(_, file)| hooks::own(file)).collect();
    let (path, _) = files.iter().find(|(_, file)| {
        json::items(&file["hooksConfig"]["disabled"]).iter().any(|name| {
            own.iter().any(|hook| *name == hook.entry["name"] || *name == hook.entry["command"])
        })
    })?;
    Some(format!(
        "{} switches scope's hooks off. Take them out of its hooksConfig.disabled",
        path.display()
    ))
}

fn read(path: PathBuf) -> Option<(PathBuf, Value)> {
    let text = ledger::read(&path).ok()??;
    let value = if path.ends_with("config.toml") { toml::value(&text) } else { json::value(&text) };
    Some((path, value.ok()?))
}
