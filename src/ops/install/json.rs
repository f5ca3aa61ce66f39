//! Edits of JSON files that keep their comments, order and layout.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::Program;
use super::content::TAKEN;

fn parse(text: &str) -> Result<CstRootNode, String> {
    // What no harness would read must not be taken for a file that is in order.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text, &options).map_err(|error| format!("it is not valid JSON: {error}"))
}

pub fn value(text: &str) -> Result<Value, String> {
    Ok(parse(text)?.to_serde_value().unwrap_or_default())
}

fn edit(
    text: &str,
    change: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<String, String> {
    let root = parse(text)?;
    change(&root.object_value_or_create().ok_or("it is not a JSON object")?)?;
    Ok(root.to_string())
}

/// Like [`edit`], for a change that only takes away.
fn prune(text: &str, change: impl FnOnce(&CstObject) -> Option<()>) -> Result<String, String> {
    let root = parse(text)?;
    root.object_value().as_ref().and_then(change);
    Ok(root.to_string())
}

fn object(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    parent.object_value_or_create(key).ok_or_else(|| format!("its \"{key}\" is not an object"))
}

fn array(parent: &CstObject, key: &str) -> Result<CstArray, String> {
    parent.array_value_or_create(key).ok_or_else(|| format!("its \"{key}\" is not an array"))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        // Backwards, our keys come in the order that people write them: type before command.
        Value::Object(map) => CstInputValue::Object(
            map.iter().rev().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}

fn remove_if_empty(parent: &CstObject, key: &str) {
    if let Some(property) = parent
        .get(key)
        .filter(|it| it.to_serde_value().is_some_and(|it| it == json!({}) || it == json!([])))
    {
        property.remove();
    }
}

pub fn server_entry(program: &Program) -> Value {
    json!({"command": program.0, "args": ["serve"]})
}

pub fn server(text: &str) -> Result<Option<Program>, String> {
    let entry = &value(text)?["mcpServers"]["scope"];
    let program = entry["command"].as_str().map(|command| Program(command.into()));
    Ok(program.filter(|program| program.is_scope() || entry["args"] == json!(["serve"])))
}

/// The arguments and variables that the user has added to the entry stay.
pub fn add_server(text: &str, program: &Program) -> Result<String, String> {
    let known = server(text)?;
    edit(text, |top| {
        let servers = object(top, "mcpServers")?;
        match (servers.get("scope"), known) {
            (None, _) => _ = servers.append("scope", input(&server_entry(program))),
            (Some(_), Some(known)) if known.0 == program.0 => {}
            (Some(entry), Some(_)) => entry
                .object_value()
                .and_then(|entry| entry.get("command"))
                .ok_or(TAKEN)?
                .set_value(program.0.as_str().into()),
            (Some(_), None) => return Err(TAKEN.to_owned()),
        }
        Ok(())
    })
}

pub fn remove_server(text: &str) -> Result<String, String> {
    let known = server(text)?;
    prune(text, |top| {
        known.and(top.object_value("mcpServers")?.get("scope"))?.remove();
        remove_if_empty(top, "mcpServers");
        Some(())
    })
}

/// The hooks in an event's groups that `scope install` wrote, each with its group.
fn own_hooks(groups: &CstArray) -> Vec<(CstObject, CstNode, Program)> {
    let in_group = |group: CstObject| {
        let hooks = group.array_value("hooks").map(|hooks| hooks.elements()).unwrap_or_default();
        hooks.into_iter().filter_map(move |hook| {
            let program = Program::of_hook(hook.to_serde_value()?["command"].as_str()?)?;
            Some((group.clone(), hook, program))
        })
    };
    groups.elements().iter().filter_map(CstNode::as_object).flat_map(in_group).collect()
}

fn events(top: &CstObject) -> Vec<(String, CstArray)> {
    let events = top.object_value("hooks").map(|hooks| hooks.properties()).unwrap_or_default();
    events.iter().filter_map(|event| Some((event.decoded_name()?, event.array_value()?))).collect()
}

/// Returns whether there were any.
fn remove_own_hooks(groups: &CstArray) -> bool {
    let own = own_hooks(groups);
    for (group, hook, _) in &own {
        hook.clone().remove();
        if group.array_value("hooks").is_some_and(|hooks| hooks.elements().is_empty()) {
            group.clone().remove();
        }
    }
    !own.is_empty()
}

pub fn hook_programs(text: &str) -> Result<Vec<Program>, String> {
    let root = parse(text)?;
    let events = root.object_value().map(|top| events(&top)).unwrap_or_default();
    Ok(events
        .iter()
        .flat_map(|(_, groups)| own_hooks(groups))
        .map(|(_, _, program)| program)
        .collect())
}

pub fn add_hooks(text: &str, wanted: &[(&str, Value)]) -> Result<String, String> {
    edit(text, |top| {
        let hooks = object(top, "hooks")?;
        for (event, group) in wanted {
            let groups = array(&hooks, event)?;
            // In place where it can be, since Codex trusts hooks by their position.
            match &own_hooks(&groups)[..] {
                [(known, ..)] if known.to_serde_value().as_ref() == Some(group) => {}
                [(known, ..)]
                    if known
                        .array_value("hooks")
                        .is_some_and(|hooks| hooks.elements().len() == 1) =>
                {
                    known.clone().replace_with(input(group));
                }
                _ => {
                    remove_own_hooks(&groups);
                    groups.append(input(group));
                }
            }
        }
        Ok(())
    })
}

pub fn remove_hooks(text: &str) -> Result<String, String> {
    prune(text, |top| {
        for (event, _) in events(top).iter().filter(|(_, groups)| remove_own_hooks(groups)) {
            remove_if_empty(&top.object_value("hooks")?, event);
            remove_if_empty(top, "hooks");
        }
        Some(())
    })
}

fn is_rule(node: &CstNode, rule: &str) -> bool {
    node.to_serde_value().is_some_and(|value| value == rule)
}

pub fn add_approvals(text: &str, rules: &[String]) -> Result<String, String> {
    edit(text, |top| {
        let allowed = array(&object(top, "permissions")?, "allow")?;
        for rule in
            rules.iter().filter(|rule| !allowed.elements().iter().any(|known| is_rule(known, rule)))
        {
            allowed.ensure_multiline();
            allowed.append(rule.as_str().into());
        }
        Ok(())
    })
}

pub fn remove_approvals(text: &str, rules: &[String]) -> Result<String, String> {
    prune(text, |top| {
        let permissions = top.object_value("permissions")?;
        let allowed = permissions.array_value("allow")?.elements();
        for known in
            allowed.into_iter().filter(|known| rules.iter().any(|rule| is_rule(known, rule)))
        {
            known.remove();
            remove_if_empty(&permissions, "allow");
        }
        remove_if_empty(top, "permissions");
        Some(())
    })
}
