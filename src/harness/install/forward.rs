//! Getting variables to the server in the harnesses that strip its environment. Only names are
//! written: the harness looks the values up when it starts.

use std::env;

use serde_json::Value;

use super::{Site, json, ledger, toml};
use crate::harness::Harness;
use crate::integrations::linear;
use crate::workspace::config;

/// The variables of one server entry.
#[derive(Default)]
pub struct Variables {
    /// `scope`'s own settings. Each is offered once: if it has gone, the user has withdrawn it.
    own: &'static [&'static str],
    /// What the project's checks need.
    pub needed: Vec<String>,
}

impl Variables {
    pub fn of(site: &Site) -> Variables {
        let own: &[_] = match site.harness {
            // It passes on almost nothing, and the server must use the log that the hooks do.
            Harness::Codex => {
                &["SCOPE_DB", "SCOPE_MCP_DB", "SCOPE_PROJECT", linear::KEY, "LINEAR_API_URL"]
            }
            // It drops what looks like a secret.
            Harness::Gemini => &[linear::KEY],
            Harness::Claude | Harness::Dsh => return Variables::default(),
        };
        let needed = site.workspace.as_deref().map(config::needed_variables);
        Variables { own, needed: needed.unwrap_or_default() }
    }

    /// The names to add to an entry, given the one that the last install `offered`.
    pub fn to_add(&self, entry: &Value, offered: &Value) -> Vec<&str> {
        let own = self.own.iter().copied().filter(|name| !is_forwarded(offered, name));
        let names: indexmap::IndexSet<_> = own.chain(self.needed.iter().map(|it| &**it)).collect();
        names.into_iter().filter(|name| !is_forwarded(entry, name)).collect()
    }
}

/// How Gemini CLI is told to look a variable up. Without the empty default, an unset one would
/// have this text as its value.
pub fn reference(name: &str) -> String {
    format!("${{{name}:-}}")
}

fn is_forwarded(entry: &Value, name: &str) -> bool {
    let is_it = |item: &Value| item == name || item["name"] == name;
    !entry["env"][name].is_null() || json::items(&entry["env_vars"]).iter().any(is_it)
}

/// What the server will lack in a site's project, each with its fix.
pub fn problems(site: &Site) -> Vec<String> {
    // The project's entry takes the place of the user's.
    let sites = [site.clone(), site.in_project(None)];
    let found = sites.iter().find_map(|site| {
        let is_codex = site.harness == Harness::Codex;
        let path = site.folder().join(if is_codex { "config.toml" } else { "settings.json" });
        let text = ledger::read(&path).ok()??;
        let entry = if is_codex { toml::entry(&text) } else { json::entry(&text) }.ok()?;
        entry["command"].is_string().then_some((site, path, entry))
    });
    let Some((site, path, entry)) = found else { return Vec::new() };
    let (path, again, mut problems) = (path.display(), site.command("install"), Vec::new());

    let variables = Variables::of(site);
    let key =
        variables.own.iter().copied().filter(|name| *name == linear::KEY && linear::is_set_up());
    let wanted = variables.needed.iter().map(String::as_str).chain(key);
    let lacking: Vec<_> = wanted.filter(|name| !is_forwarded(&entry, name)).collect();
    if let Some(first) = lacking.first() {
        let by_hand = match site.harness {
            Harness::Codex => format!("\"{first}\" to its env_vars"),
            _ => format!("\"{first}\": \"{}\" to its env", reference(first)),
        };
        problems.push(format!(
            "{path} does not forward {} to scope's server. Run {again} in this project, or in an \
             entry that you wrote or edited add {by_hand}",
            crate::base::text::names(&lacking, 10)
        ));
    }
    // Gemini CLI expands the entry twice, the second time inside the value.
    let is_altered = |name: &&String| {
        entry["env"][name] == reference(name) && env::var(name).is_ok_and(|it| it.contains('$'))
    };
    problems.extend(variables.needed.iter().filter(is_altered).map(|name| {
        format!(
            "{name} has a $ in its value, which Gemini CLI expands on the way to scope's server. \
             Use a value without one, or run the checks with `scope task run`"
        )
    }));
    let posts = linear::is_set_up() && is_forwarded(&entry, linear::KEY);
    let unapproved = toml::undecided_tools(&entry);
    if site.harness == Harness::Codex && posts && !unapproved.is_empty() {
        problems.push(format!(
            "with a Linear key set, Codex asks before {}, and refuses when headless. Run {again}, \
             or set each tool's approval_mode in {path}",
            unapproved.join(" and ")
        ));
    }
    problems
}
