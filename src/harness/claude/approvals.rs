//! The rules under `permissions.allow` that let `scope`'s tools run unasked.

use serde_json::{Value, json};

use crate::harness::install::{Content, Past, Role, json};

pub struct Approvals(pub Vec<String>);

fn allowed(text: &str) -> Vec<Value> {
    json::items(&json::value(text).unwrap_or_default()["permissions"]["allow"]).to_vec()
}

impl Content for Approvals {
    fn roles(&self) -> &'static [Role] {
        &[]
    }

    /// A rule is offered once: if it has gone since, the user has withdrawn it.
    fn merge(&self, text: &str, past: &Past) -> Result<String, String> {
        let known = [allowed(text), allowed(&past.offered)].concat();
        json::edit(text, |top| {
            for rule in self.0.iter().filter(|rule| !known.contains(&json!(rule))) {
                let rules = json::array(&json::object(top, "permissions")?, "allow")?;
                rules.ensure_multiline();
                rules.append(rule.as_str().into());
            }
            Ok(())
        })
    }

    fn remove(&self, text: &str, past: &Past) -> Result<String, String> {
        let (theirs, mut text) = (allowed(&past.original), text.to_owned());
        for rule in allowed(&past.offered).iter().filter(|rule| !theirs.contains(rule)) {
            text = json::cut(&text, |top| {
                let rules = top.object_value("permissions")?.array_value("allow")?.elements();
                rules.into_iter().find(|known| known.to_serde_value().as_ref() == Some(rule))
            })?;
        }
        json::cut_if_spent(&text, &["permissions", "allow"], past)
    }

    fn is_edited(&self, text: &str, offered: &str) -> bool {
        let present = allowed(text);
        allowed(offered).iter().any(|rule| !present.contains(rule))
    }
}
