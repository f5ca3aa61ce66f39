//! The table of hooks, which most harnesses take in the same JSON: for each event a list of
//! groups, or of entries that are each their own group.

use jsonc_parser::cst::{CstNode, CstObject};
use serde_json::{Value, json};

use super::content::{Content, Past, Role};
use super::json;
use super::program::{self, Program};
use crate::domain::hook::HookEvent;
use crate::harness::Spec;

pub const TIMEOUT_SECONDS: u32 = 15;

/// A hook that `scope install` wrote, and where it is in the table.
pub struct OwnHook<'a> {
    pub event: &'a str,
    pub group_index: usize,
    pub index: usize,
    pub group: &'a Value,
    pub entry: &'a Value,
    pub program: Program,
}

/// Another harness's hooks are not among them, though a link or a copy may put them in the file.
pub fn own<'a>(file: &'a Value, harness: &Spec) -> Vec<OwnHook<'a>> {
    let flag = format!(" --harness {} ", harness.name);
    let mut hooks = Vec::new();
    for (event, groups) in file["hooks"].as_object().into_iter().flatten() {
        for (group_index, group) in json::items(groups).iter().enumerate() {
            for (index, entry) in entries(group).iter().enumerate() {
                let command = entry["command"].as_str().filter(|command| command.contains(&flag));
                if let Some(program) = command.and_then(Program::of_hook) {
                    hooks.push(OwnHook { event, group_index, index, group, entry, program });
                }
            }
        }
    }
    hooks
}

fn entries(group: &Value) -> &[Value] {
    group.get("hooks").map_or(std::slice::from_ref(group), json::items)
}

impl OwnHook<'_> {
    fn is_alone(&self) -> bool {
        entries(self.group).len() == 1
    }

    /// The group and the entry.
    fn nodes(&self, top: &CstObject) -> Option<(CstObject, CstObject)> {
        let groups = top.object_value("hooks")?.array_value(self.event)?.elements();
        let group = groups.get(self.group_index)?.as_object()?;
        let entry = match group.array_value("hooks") {
            Some(entries) => entries.elements().get(self.index)?.as_object()?,
            None => group.clone(),
        };
        Some((group, entry))
    }

    /// Changes what is still as the `last` install offered it, and so keeps the user's edits. It
    /// is done in place, since Codex trusts hooks by their position.
    fn update(&self, top: &CstObject, last: Option<&OwnHook>, wanted: &Value) -> Option<()> {
        let ((group, entry), new) = (self.nodes(top)?, entries(wanted).first()?);
        let was_offered = last.is_some_and(|last| last.program == self.program);
        if was_offered || !self.program.exists() {
            let program = Program::of_hook(new["command"].as_str()?)?;
            let command = self.program.replace_in(self.entry["command"].as_str()?, &program);
            json::set(&entry, "command", &command.into());
        }
        let last = last?;
        for key in new.as_object()?.keys().filter(|key| self.entry[key] == last.entry[key]) {
            match entry.get(key) {
                Some(_) => json::set(&entry, key, &new[key]),
                None => _ = entry.append(key, json::input(&new[key])),
            }
        }
        if self.is_alone() && self.group["matcher"] == last.group["matcher"] {
            json::set(&group, "matcher", &wanted["matcher"]);
        }
        Some(())
    }
}

/// Under `hooks`: a group for each event.
pub struct HookTable {
    harness: &'static Spec,
    groups: Vec<(&'static str, Value)>,
    has_version: bool,
}

/// A file of `version` 1, whose hooks have no groups and see every tool.
pub struct FlatForm {
    pub timeout_key: &'static str,
    /// For a command that only Windows runs, so that a project's file suits every system.
    pub windows_key: Option<&'static str>,
}

impl HookTable {
    /// `hook` gives the command and the timeout for an event, by the harness's name for it.
    pub fn new(harness: &'static Spec, hook: impl Fn(&str) -> (String, u32)) -> HookTable {
        let tools = harness.hooked_tools;
        let group = |&(name, event)| {
            let (command, timeout) = hook(name);
            let mut entry = json!({"type": "command", "command": command, "timeout": timeout});
            if harness.may_use_git_bash && program::is_powershell(&command) {
                entry["shell"] = "powershell".into();
            }
            let mut group = json!({"hooks": [entry]});
            match event {
                HookEvent::PreToolUse | HookEvent::PostToolUse => {
                    group["matcher"] = format!("^({tools})$").into()
                }
                _ => {}
            }
            (name, group)
        };
        HookTable {
            harness,
            groups: harness.events.iter().map(group).collect(),
            has_version: false,
        }
    }

    /// Each command names its event, since the payload may not.
    pub fn flat(harness: &'static Spec, program: &Program, form: FlatForm) -> HookTable {
        let entry = |&(name, _): &(&'static str, _)| {
            let command = |on_windows| program.hook_on(on_windows, harness, Some(name));
            let mut entry = json!({"type": "command", "command": command(cfg!(windows)), form.timeout_key: TIMEOUT_SECONDS});
            if let Some(key) = form.windows_key.filter(|_| !program.is_path()) {
                (entry["command"], entry[key]) = (command(false).into(), command(true).into());
            }
            (name, entry)
        };
        HookTable { harness, groups: harness.events.iter().map(entry).collect(), has_version: true }
    }
}

impl Content for HookTable {
    fn roles(&self) -> &'static [Role] {
        &[Role::Hooks]
    }

    fn merge(&self, text: &str, past: &Past) -> Result<String, String> {
        let (file, offered) = (json::value(text)?, json::value(&past.offered).unwrap_or_default());
        let (present, offered) = (own(&file, self.harness), own(&offered, self.harness));
        json::edit(text, |top| {
            if self.has_version && top.get("version").is_none() {
                top.append("version", json::input(&1.into()));
            }
            let table = json::object(top, "hooks")?;
            for (event, group) in &self.groups {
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

    fn remove(&self, text: &str, past: &Past) -> Result<String, String> {
        let (file, mut text) = (json::value(text)?, text.to_owned());
        // From the last, so that the others stay where they were found.
        for hook in own(&file, self.harness).iter().rev() {
            text = json::cut(&text, |top| {
                let (group, entry) = hook.nodes(top)?;
                Some(CstNode::from(if hook.is_alone() { group } else { entry }))
            })?;
            text = json::cut_if_spent(&text, &["hooks", hook.event], past)?;
        }
        // Another's hooks need the version too.
        let has_only_version = json::value(&text)? == json!({"version": 1});
        let was_added = json::value(&past.original).unwrap_or_default()["version"].is_null();
        if self.has_version && has_only_version && was_added {
            text = json::cut(&text, |top| top.get("version").map(Into::into))?;
        }
        Ok(text)
    }

    fn programs(&self, text: &str, _: &Past) -> Vec<Program> {
        let file = json::value(text).unwrap_or_default();
        own(&file, self.harness).into_iter().map(|hook| hook.program).collect()
    }

    fn is_edited(&self, text: &str, offered: &str) -> bool {
        let [file, offered] = [text, offered].map(|it| json::value(it).unwrap_or_default());
        let offered = own(&offered, self.harness);
        own(&file, self.harness).iter().any(|hook| {
            let mut same = offered.iter().filter(|it| it.event == hook.event);
            same.any(|it| it.entry != hook.entry || it.group["matcher"] != hook.group["matcher"])
        })
    }

    fn missing_events(&self, text: &str) -> Vec<&'static str> {
        let file = json::value(text).unwrap_or_default();
        let (present, events) = (own(&file, self.harness), self.groups.iter().map(|it| it.0));
        events.filter(|event| present.iter().all(|hook| hook.event != *event)).collect()
    }

    /// Each harness has hooks of its own.
    fn kind(&self) -> &'static str {
        self.harness.name
    }
}
