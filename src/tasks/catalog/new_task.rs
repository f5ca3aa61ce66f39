//! A task that is to be written into `scope.toml`.

use std::path::Path;

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike, Value, value};

use super::scripts::words;
use super::settings::{self, CommandLine, Declared};
use super::{Purpose, Task};
use crate::base::text;

pub struct NewTask {
    pub name: String,
    /// A program and its arguments, or one line for the shell.
    pub command: Vec<String>,
    pub purpose: Option<Purpose>,
    pub workspace: Option<String>,
}

impl NewTask {
    /// The task as discovery will find it, or the rest of a sentence that says what is wrong.
    pub fn task(&self, root: &Path) -> Result<Task, &'static str> {
        let task = settings::declare(root, &self.declared())?;
        task.unrunnable.map_or(Ok(task), |_| Err("runs nothing, so it would always pass"))
    }

    fn declared(&self) -> Declared {
        let purpose = self.purpose.unwrap_or(match words::purpose(&self.name).0 {
            // Whoever declares a `check` by hand most often means the tests.
            purpose if purpose == Purpose::Other || self.name == "check" => Purpose::Test,
            purpose => purpose,
        });
        let command = match self.command.as_slice() {
            [line] => CommandLine::Shell(line.clone()),
            // In `CI=1 ./test`, the first word is no program.
            words @ [first, ..] if first.contains('=') => {
                CommandLine::Words([&["env".to_owned()], words].concat())
            }
            words => CommandLine::Words(words.into()),
        };
        let (name, workspace) = (self.name.clone(), self.workspace.clone());
        let (depends_on, env) = (Vec::new(), Vec::new());
        Declared {
            name,
            command,
            purpose,
            workspace,
            depends_on,
            timeout_seconds: None,
            env,
            report: Default::default(),
        }
    }

    /// The text of a `scope.toml` with this task added, and all else as its author left it.
    pub fn added_to(&self, before: &str) -> Option<String> {
        let Declared { name, command, purpose, workspace, .. } = self.declared();
        let mut table = Table::new();
        table["name"] = value(name);
        table["purpose"] = value(format!("{purpose:?}").to_lowercase());
        table["command"] = match command {
            CommandLine::Shell(line) => value(line),
            CommandLine::Words(words) => value(Array::from_iter(words)),
        };
        table.extend(workspace.map(|dir| ("workspace", value(dir))));

        let body = text::without_bom(before);
        let mut document: DocumentMut = body.parse().ok()?;
        let mut unwritten = Table::new();
        unwritten.set_implicit(true);
        let tasks = entry(document.as_table_mut(), "tasks", unwritten.into());
        let empty =
            if tasks.is_table() { ArrayOfTables::new().into() } else { value(Array::new()) };
        match entry(tasks.as_table_like_mut()?, "declare", empty) {
            Item::ArrayOfTables(tables) => tables.push(table),
            Item::Value(Value::Array(list)) => list.push(table.into_inline_table()),
            _ => return None,
        }
        let mut after = document.to_string();
        if body.contains("\r\n") {
            after = after.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        Some(before[..before.len() - body.len()].to_owned() + &after)
    }
}

/// What `table` has under `key` in any letter case, which is `empty` if it had nothing.
fn entry<'a>(table: &'a mut dyn TableLike, key: &str, empty: Item) -> &'a mut Item {
    let spelt = table.iter().map(|(it, _)| it).find(|it| it.eq_ignore_ascii_case(key));
    let spelt = spelt.unwrap_or(key).to_owned();
    table.entry(&spelt).or_insert(empty)
}
