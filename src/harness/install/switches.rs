//! The harnesses' own settings that shut out the server, the hooks or the skills.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::site::SKILLS;
use super::{Role, Site, hooks, json, ledger, syntax, toml};
use crate::harness::Harness;

/// What stops one part of an install from working.
pub struct Obstacle {
    pub role: Role,
    /// With the fix.
    pub why: String,
}

/// A harness's files of settings, the weightiest first.
struct Layers(Vec<(PathBuf, Value)>);

/// Those for the user, and in the site's project.
pub fn obstacles(site: &Site) -> Vec<Obstacle> {
    let name = if site.harness == Harness::Codex { "config.toml" } else { "settings.json" };
    let is_local = site.harness == Harness::Claude && site.project.is_some();
    let local = is_local.then(|| site.folder().join("settings.local.json"));
    let paths: Vec<_> =
        local.into_iter().chain([site.folder().join(name), site.home.join(name)]).collect();
    let layers =
        Layers(paths.iter().filter_map(|path| Some((path.clone(), read(path)?))).collect());
    // Claude Code skips a file that it cannot load. The others then do not start.
    let fatal = || {
        paths.iter().find_map(|path| syntax::flaw(site.harness, path, &ledger::read(path).ok()??))
    };
    let (server, hooks, skills) = match site.harness {
        Harness::Claude => {
            (claude_server(site, &layers), layers.hooks_off(&["disableAllHooks"], true), None)
        }
        Harness::Codex => (
            fatal().or_else(|| codex_server(&layers)),
            layers.hooks_off(&["features.hooks", "features.codex_hooks"], false),
            None,
        ),
        Harness::Gemini => (
            fatal().or_else(|| gemini_server(site, &layers)),
            layers.hooks_off(&["hooksConfig.enabled"], false).or_else(|| gemini_hooks(&layers)),
            gemini_skills(&layers),
        ),
        Harness::Dsh => return Vec::new(),
    };
    let found = [(Role::Server, server), (Role::Hooks, hooks), (Role::Skill, skills)];
    found.into_iter().filter_map(|(role, why)| Some(Obstacle { role, why: why? })).collect()
}

fn read(path: &Path) -> Option<Value> {
    let text = ledger::read(path).ok()??;
    if path.ends_with("config.toml") { toml::value(&text) } else { json::value(&text) }.ok()
}

impl Layers {
    /// The files that set a dotted key, each with its value.
    fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a Path, &'a Value)> {
        let values = self.0.iter().map(move |(path, file)| {
            (path.as_path(), key.split('.').fold(file, |value, part| &value[part]))
        });
        values.filter(|(_, value)| !value.is_null())
    }

    /// The file that decides a switch, if it sets it to `off`.
    fn switched<'a>(&'a self, key: &'a str, off: bool) -> Option<&'a Path> {
        self.values(key).next().filter(|(_, value)| **value == off).map(|(path, _)| path)
    }

    /// The first file with such an item in a list.
    fn listing<'a>(&'a self, key: &'a str, is: impl Fn(&Value) -> bool) -> Option<&'a Path> {
        self.values(key).find(|(_, list)| json::items(list).iter().any(&is)).map(|(path, _)| path)
    }

    /// `keys` are the names of one switch.
    fn hooks_off(&self, keys: &[&str], off: bool) -> Option<String> {
        let key = keys.iter().find(|key| self.values(key).next().is_some())?;
        let path = self.switched(key, off)?.display();
        Some(format!("{path} switches hooks off. Remove its {key}"))
    }

    /// The server is shut out by an item of this list.
    fn denial(&self, key: &str, is_scope: impl Fn(&Value) -> bool) -> Option<String> {
        Some(shut_out(self.listing(key, is_scope)?, &format!("Take it out of {key}")))
    }

    /// The server is started, but this list lets none of its tools through.
    fn no_tools(&self, key: &str) -> Option<String> {
        let (path, list) = self.values(key).next()?;
        json::items(list).is_empty().then(|| shut_out(path, &format!("Remove its {key}")))
    }
}

fn shut_out(path: &Path, fix: &str) -> String {
    format!("{} shuts scope's server out. {fix}", path.display())
}

fn claude_server(site: &Site, layers: &Layers) -> Option<String> {
    const WHOLE_SERVER: [&str; 4] = ["mcp__scope", "mcp__scope__*", "mcp__*", "*"];
    let is_scope = |item: &Value| item["serverName"] == "scope";
    let unlisted = || {
        let (path, _) = layers.values("allowedMcpServers").next()?;
        // An entry that gives a command may match as well.
        let may_match = |item: &Value| is_scope(item) || item["serverCommand"].is_array();
        let is_listed = layers.listing("allowedMcpServers", may_match).is_some();
        (!is_listed).then(|| shut_out(path, "Add it to allowedMcpServers"))
    };
    let disabled = || {
        let (state, root) = (read(&site.claude_servers)?, site.project.as_ref()?.to_str()?);
        let project = &state["projects"][root.replace('\\', "/")];
        let lists_scope = |key| json::items(&project[key]).iter().any(|name| name == "scope");
        lists_scope("disabledMcpServers")
            .then(|| shut_out(&site.claude_servers, "Enable it with /mcp in Claude Code"))
    };
    // This list rejects only the project's entry, and the user's then serves.
    let rejected = || {
        let state = read(&site.claude_servers).unwrap_or_default();
        let why = layers.denial("disabledMcpjsonServers", |name| name == "scope");
        why.filter(|_| state["mcpServers"]["scope"].is_null())
    };
    layers
        .denial("permissions.deny", |rule| WHOLE_SERVER.iter().any(|whole| rule == whole))
        .or_else(|| layers.denial("deniedMcpServers", is_scope))
        .or_else(unlisted)
        .or_else(disabled)
        .or_else(rejected)
}

fn codex_server(layers: &Layers) -> Option<String> {
    let key = "mcp_servers.scope.enabled";
    let disabled = layers.switched(key, false);
    let disabled = disabled.map(|path| shut_out(path, &format!("Remove its {key}")));
    disabled.or_else(|| layers.no_tools("mcp_servers.scope.enabled_tools"))
}

fn gemini_server(site: &Site, layers: &Layers) -> Option<String> {
    let is_scope = |name: &Value| name == "scope";
    // Every file's list has to have it, but an empty list restricts nothing.
    let lacks_scope = |list: &[Value]| !list.is_empty() && !list.iter().any(is_scope);
    let unlisted = layers.values("mcp.allowed").find(|(_, list)| lacks_scope(json::items(list)));
    let disabled = || {
        let path = site.home.join("mcp-server-enablement.json");
        (read(&path)?["scope"]["enabled"] == false)
            .then(|| shut_out(&path, "Run `gemini mcp enable scope`"))
    };
    unlisted
        .map(|(path, _)| shut_out(path, "Add it to mcp.allowed"))
        .or_else(|| layers.denial("mcp.excluded", is_scope))
        .or_else(|| layers.no_tools("mcpServers.scope.includeTools"))
        .or_else(disabled)
}

/// Gemini CLI lists a hook by its name, or by its command if it has none.
fn gemini_hooks(layers: &Layers) -> Option<String> {
    let own: Vec<_> =
        layers.0.iter().flat_map(|(_, file)| hooks::own(file, Harness::Gemini)).collect();
    let is_own = |name: &Value| {
        own.iter().any(|hook| *name == hook.entry["name"] || *name == hook.entry["command"])
    };
    let path = layers.listing("hooksConfig.disabled", is_own)?.display();
    Some(format!("{path} switches scope's hooks off. Take them out of its hooksConfig.disabled"))
}

fn gemini_skills(layers: &Layers) -> Option<String> {
    if let Some(path) = layers.switched("skills.enabled", false) {
        return Some(format!("{} switches skills off. Remove its skills.enabled", path.display()));
    }
    let is_own = |name: &Value| SKILLS.iter().any(|(skill, _)| name == skill);
    let path = layers.listing("skills.disabled", is_own)?.display();
    Some(format!("{path} switches scope's skills off. Take them out of its skills.disabled"))
}
