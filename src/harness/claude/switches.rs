//! Claude Code's settings that shut `scope` out.

use serde_json::Value;

use super::state_file;
use crate::harness::install::switches::{Layers, paths, read, shut_out};
use crate::harness::install::{Role, Site, json};

/// A file that it cannot load is skipped, and stops nothing else.
pub fn obstacle(site: &Site, role: Role) -> Option<String> {
    let local = site.project.as_ref().map(|_| site.folder().join("settings.local.json"));
    let layers = Layers::read(local.into_iter().chain(paths(site, "settings.json")), read);
    match role {
        Role::Server => server(site, &layers),
        Role::Hooks => layers.hooks_off(&["disableAllHooks"], true),
        Role::Skill | Role::Instructions => None,
    }
}

fn server(site: &Site, layers: &Layers) -> Option<String> {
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
        let (state, root) = (read(&state_file(site))?, site.project.as_ref()?.to_str()?);
        let project = &state["projects"][root.replace('\\', "/")];
        let lists_scope = |key| json::items(&project[key]).iter().any(|name| name == "scope");
        lists_scope("disabledMcpServers")
            .then(|| shut_out(&state_file(site), "Enable it with /mcp in Claude Code"))
    };
    // This list rejects only the project's entry, and the user's then serves.
    let rejected = || {
        let state = read(&state_file(site)).unwrap_or_default();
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
