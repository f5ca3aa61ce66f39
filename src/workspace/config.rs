//! The optional `scope.toml` at the top of a project.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::base::{limits, text};

pub const FILE: &str = "scope.toml";

/// One table of the file, with its keys in lower case. A mistake in another table does not
/// concern it.
pub fn section<T: DeserializeOwned + Default>(root: &Path, name: &str) -> Result<T, String> {
    let path = root.join(FILE);
    let wrong = |why: String| format!("{}: {}", path.display(), text::line(&why, 400));
    let content = match File::open(&path).and_then(|file| limits::read_text(file, limits::MANIFEST))
    {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
        content => content.map_err(|error| wrong(error.to_string()))?,
    };
    let mut tables: toml::Table =
        toml::from_str(text::without_bom(&content)).map_err(|error| wrong(error.to_string()))?;
    tables.retain(|key, _| key.eq_ignore_ascii_case(name));
    lower_keys(&mut tables).map_err(wrong)?;
    let table = tables.remove(name).map(T::deserialize).transpose();
    Ok(table.map_err(|error| wrong(format!("in [{name}], {error}")))?.unwrap_or_default())
}

/// Every key is a word of `scope`'s, never a name of the user's, so its letter case means nothing.
pub fn lower_keys(table: &mut toml::Table) -> Result<(), String> {
    for (key, mut value) in std::mem::take(table) {
        let values = match &mut value {
            toml::Value::Array(values) => values.as_mut_slice(),
            value => std::slice::from_mut(value),
        };
        values.iter_mut().filter_map(toml::Value::as_table_mut).try_for_each(lower_keys)?;
        let key = key.to_ascii_lowercase();
        if table.insert(key.clone(), value).is_some() {
            return Err(format!("`{key}` is written in two ways. Keep one spelling"));
        }
    }
    Ok(())
}

/// The environment variables that any check needs, sorted: `env` of `[checks]` and of each declared
/// task. What is wrong there is left out, and discovery reports it.
pub fn needed_variables(root: &Path) -> Vec<String> {
    let [checks, tasks] =
        ["checks", "tasks"].map(|name| section::<toml::Table>(root, name).unwrap_or_default());
    let declared = tasks.get("declare").and_then(toml::Value::as_array).into_iter().flatten();
    let lists = declared.filter_map(|task| task.get("env")).chain(checks.get("env"));
    let names = lists.filter_map(toml::Value::as_array).flatten().filter_map(toml::Value::as_str);
    let names: BTreeSet<_> = names.filter(|name| is_variable_name(name)).collect();
    names.into_iter().map(str::to_owned).collect()
}

/// Only such a name is safe to write into a harness's settings, which expand `$NAME`.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
