//! The table of hooks, which every harness takes in the same JSON.

use jsonc_parser::cst::{CstNode, CstObject};
use serde_json::Value;

use super::past::Past;
use super::{Program, json};
use crate::harness::Harness;

/// A hook that `scope install` wrote, and where it is in the table.
pub struct Hook<'a> {
    pub event: &'a str,
    pub group_index: usize,
    pub index: usize,
    pub group: &'a Value,
    pub entry: &'a Value,
    pub program: Program,
}

/// Another harness's hooks are not among them, though a link or a copy may put them in the file.
pub fn own(file: &Value, harness: Harness) -> Vec<Hook<'_>> {
    let flag = format!(" --harness {} ", harness.name());
    let mut hooks = Vec::new();
    for (event, groups) in file["hooks"].as_object().into_iter().flatten() {
        for (group_index, group) in json::items(groups).iter().enumerate() {
            for (index, entry) in json::items(&group["hooks"]).iter().enumerate() {
                let command = entry["command"].as_str().filter(|command| command.contains(&flag));
                if let Some(program) = command.and_then(Program::of_hook) {
                    hooks.push(Hook { event, group_index, index, group, entry, program });
                }
            }
        }
    }
    hooks
}

impl Hook<'_> {
    fn is_alone(&self) -> bool {
        json::items(&self.group["hooks"]).len() == 1
    }

    /// The group and the entry.
    fn nodes(&self, top: &CstObject) -> Option<(CstObject, CstObject)> {
        let groups = top.object_value("hooks")?.array_value(self.event)?.elements();
        let group = groups.get(self.group_index)?.as_object()?;
        let entry = group.array_value("hooks")?.elements().get(self.index)?.as_object()?;
        Some((group, entry))
    }

    /// Changes what is still as the `last` install offered it, and so keeps the user's edits. It
    /// is done in place, since Codex trusts hooks by their position.
    fn update(&self, top: &CstObject, last: Option<&Hook>, wanted: &Value) -> Option<()> {
        let ((group, entry), new) = (self.nodes(top)?, &wanted["hooks"][0]);
        let was_offered = last.is_some_and(|last| last.program == self.program);
        if was_offered || !self.program.exists() {
            let program = Program::of_hook(new["command"].as_str()?)?;
            let command = self.program.replace_in(self.entry["command"].as_str()?, &program);
            json::set(&entry, "command", &command.into());
        }
        let last = last?;
        for key in
            ["command", "timeout"].into_iter().filter(|key| self.entry[key] == last.entry[key])
        {
            json::set(&entry, key, &new[key]);
        }
        if self.is_alone() && self.group["matcher"] == last.group["matcher"] {
            json::set(&group, "matcher", &wanted["matcher"]);
        }
        Some(())
    }
}

pub fn add(
    text: &str,
    harness: Harness,
    wanted: &[(&str, Value)],
    past: &Past,
) -> Result<String, String> {
    let (file, offered) = (json::value(text)?, json::value(&past.offered).unwrap_or_default());
    let (present, offered) = (own(&file, harness), own(&offered, harness));
    json::edit(text, |top| {
        let table = json::object(top, "hooks")?;
        for (event, group) in wanted {
            let groups = json::array(&table, event)?;
            let present: Vec<_> = present.iter().filter(|hook| hook.event == *event).collect();
            if present.is_empty() {
                groups.append(json::input(group));
            }
            for hook in present {
                hook.update(top, offered.iter().find(|last| last.event == *event), group);
            }
        }
        Ok(())
    })
}

pub fn remove(text: &str, harness: Harness, past: &Past) -> Result<String, String> {
    let (file, mut text) = (json::value(text)?, text.to_owned());
    // From the last, so that the others stay where they were found.
    for hook in own(&file, harness).iter().rev() {
        text = json::cut(&text, |top| {
            let (group, entry) = hook.nodes(top)?;
            Some(CstNode::from(if hook.is_alone() { group } else { entry }))
        })?;
        text = json::cut_if_spent(&text, &["hooks", hook.event], past)?;
    }
    Ok(text)
}

/// The wanted events for which the file has no hook of `scope`'s.
pub fn missing<'a>(file: &Value, harness: Harness, wanted: &[(&'a str, Value)]) -> Vec<&'a str> {
    let present = own(file, harness);
    let events = wanted.iter().map(|(event, _)| *event);
    events.filter(|event| present.iter().all(|hook| hook.event != *event)).collect()
}

pub fn are_edited(file: &Value, offered: &Value, harness: Harness) -> bool {
    let offered = own(offered, harness);
    own(file, harness).iter().any(|hook| {
        offered
            .iter()
            .filter(|it| it.event == hook.event)
            .any(|it| it.entry != hook.entry || it.group["matcher"] != hook.group["matcher"])
    })
}
