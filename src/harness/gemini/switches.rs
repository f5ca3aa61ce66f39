//! Gemini CLI's settings that shut `scope` out.

use serde_json::Value;

use super::{SETTINGS, SPEC};
use crate::harness::install::switches::{Layers, paths, read, shut_out, unloadable};
use crate::harness::install::{Role, SKILLS, Site, hooks, json};

pub fn obstacle(site: &Site, role: Role) -> Option<String> {
    let layers = Layers::read(paths(site, SETTINGS), read);
    match role {
        Role::Server => unloadable(site, SETTINGS)
            .or_else(|| unlisted_server(&layers))
            .or_else(|| disabled_server(site)),
        Role::Hooks => layers.hooks_off(&["hooksConfig.enabled"], false).or_else(|| hooks(&layers)),
        Role::Skill => skills(&layers),
        Role::Instructions => None,
    }
}

/// By the settings that Qwen Code has inherited.
pub fn unlisted_server(layers: &Layers) -> Option<String> {
    let is_scope = |name: &Value| name == "scope";
    // Every file's list has to have it, but an empty list restricts nothing.
    let lacks_scope = |list: &[Value]| !list.is_empty() && !list.iter().any(is_scope);
    let unlisted = layers.values("mcp.allowed").find(|(_, list)| lacks_scope(json::items(list)));
    unlisted
        .map(|(path, _)| shut_out(path, "Add it to mcp.allowed"))
        .or_else(|| layers.denial("mcp.excluded", is_scope))
        .or_else(|| layers.no_tools("mcpServers.scope.includeTools"))
}

fn disabled_server(site: &Site) -> Option<String> {
    let path = site.home.join("mcp-server-enablement.json");
    (read(&path)?["scope"]["enabled"] == false)
        .then(|| shut_out(&path, "Run `gemini mcp enable scope`"))
}

/// Gemini CLI lists a hook by its name, or by its command if it has none.
fn hooks(layers: &Layers) -> Option<String> {
    let own: Vec<_> = layers.0.iter().flat_map(|(_, file)| hooks::own(file, &SPEC)).collect();
    let is_own = |name: &Value| {
        own.iter().any(|hook| *name == hook.entry["name"] || *name == hook.entry["command"])
    };
    let path = layers.listing("hooksConfig.disabled", is_own)?.display();
    Some(format!("{path} switches scope's hooks off. Take them out of its hooksConfig.disabled"))
}

fn skills(layers: &Layers) -> Option<String> {
    if let Some(path) = layers.switched("skills.enabled", false) {
        return Some(format!("{} switches skills off. Remove its skills.enabled", path.display()));
    }
    let is_own = |name: &Value| SKILLS.iter().any(|(skill, _)| name == skill);
    let path = layers.listing("skills.disabled", is_own)?.display();
    Some(format!("{path} switches scope's skills off. Take them out of its skills.disabled"))
}
