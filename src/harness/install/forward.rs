//! Getting variables to the server in the harnesses that strip its environment. Only names are
//! written: the harness looks the values up when it starts.

use std::path::PathBuf;

use serde_json::Value;

use super::site::Site;
use super::{json, ledger};
use crate::base::text;
use crate::integrations::linear;

/// The variables of one server entry.
pub struct Variables {
    /// `scope`'s own settings. Each is offered once: if it has gone, the user has withdrawn it.
    own: &'static [&'static str],
    /// What the project's checks need.
    pub needed: Vec<String>,
}

impl Variables {
    pub fn of(site: &Site) -> Variables {
        let own = site.harness.spec().forwarded;
        Variables {
            own,
            needed: if own.is_empty() { Vec::new() } else { site.machine.needed.clone() },
        }
    }

    /// The names to add to an entry, given the one that the last install `offered`.
    pub fn to_add(&self, entry: &Value, offered: &Value) -> Vec<&str> {
        let own = self.own.iter().copied().filter(|name| !is_forwarded(offered, name));
        let names: indexmap::IndexSet<_> = own.chain(self.needed.iter().map(|it| &**it)).collect();
        names.into_iter().filter(|name| !is_forwarded(entry, name)).collect()
    }
}

/// How an entry in JSON looks a variable up. Without the empty default, an unset one would
/// have this text as its value.
pub fn reference(name: &str) -> String {
    format!("${{{name}:-}}")
}

pub fn is_forwarded(entry: &Value, name: &str) -> bool {
    let is_it = |item: &Value| item == name || item["name"] == name;
    !entry["env"][name].is_null() || json::items(&entry["env_vars"]).iter().any(is_it)
}

/// The server entry that a harness goes by in a project.
pub struct ActiveEntry<'a> {
    pub site: Site<'a>,
    pub path: PathBuf,
    pub entry: Value,
}

impl<'a> ActiveEntry<'a> {
    /// The project's entry takes the place of the user's. `read` finds it in the text of `file`.
    pub fn find(
        site: &Site<'a>,
        file: &str,
        read: impl Fn(&str) -> Result<Value, String>,
    ) -> Option<Self> {
        [site.clone(), site.in_project(None)].into_iter().find_map(|site| {
            let path = site.folder().join(file);
            let entry = read(&ledger::read(&path).ok()??).ok()?;
            entry["command"].is_string().then_some(ActiveEntry { site, path, entry })
        })
    }

    /// The variables that it should forward and does not. `by_hand` says what to add for one.
    pub fn lack(&self, by_hand: fn(&str) -> String) -> Option<String> {
        let Variables { own, needed } = Variables::of(&self.site);
        let key = own.iter().copied().filter(|name| *name == linear::KEY && linear::is_set_up());
        let wanted = needed.iter().map(String::as_str).chain(key);
        let lacking: Vec<_> = wanted.filter(|name| !is_forwarded(&self.entry, name)).collect();
        let (by_hand, again) = (by_hand(lacking.first()?), self.site.command("install"));
        Some(format!(
            "{} does not forward {} to scope's server. Run {again} in this project, or in an entry \
             that you wrote or edited add {by_hand}",
            self.path.display(),
            text::names(&lacking, 10)
        ))
    }
}
