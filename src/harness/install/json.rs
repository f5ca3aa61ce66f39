//! Edits of JSON files that keep their comments, order and layout.

use std::path::Path;

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, parse_to_value};
use serde_json::Value;

use super::content::Past;
use crate::base::text::without_bom;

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
    Ok(parse(without_bom(text))?.to_serde_value().unwrap_or_default())
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn edit(
    text: &str,
    change: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<String, String> {
    let root = parse(text)?;
    change(&root.object_value_or_create().ok_or("it is not a JSON object")?)?;
    Ok(root.to_string())
}

fn comments(node: &CstNode) -> Vec<String> {
    match node.as_comment() {
        Some(comment) => vec![comment.raw_value()],
        None => node.children().iter().flat_map(comments).collect(),
    }
}

/// Where the node starts in the text.
fn offset(node: &CstNode) -> usize {
    let before: usize = node.previous_siblings().map(|it| it.to_string().len()).sum();
    before + node.parent().map_or(0, |parent| offset(&parent.into()))
}

/// Takes out the property or element that `find` gives. `scope` writes no comments, so those in it
/// and beside it are the user's, and stay.
pub fn cut(text: &str, find: impl FnOnce(&CstObject) -> Option<CstNode>) -> Result<String, String> {
    let root = parse(text)?;
    let Some(node) = root.object_value().as_ref().and_then(find) else {
        return Ok(text.to_owned());
    };
    let count = || root.children().iter().flat_map(comments).count();
    let (before, inside) = (count(), comments(&node));
    let (start, length) = (offset(&node), node.to_string().len());
    let comma = node.trailing_comma().map(CstNode::from);
    let comma = comma.or_else(|| node.previous_siblings().find(CstNode::is_comma));
    let comma = comma.as_ref().map(offset);
    let indent = node.indent_text().unwrap_or_default();
    node.remove();
    if count() == before {
        return Ok(root.to_string());
    }
    // The parser's own removal is tidier, but has taken comments along.
    let mut text = text.to_owned();
    if let Some(comma) = comma {
        text.replace_range(comma..=comma, " ");
    }
    let inside: String = inside.iter().map(|comment| format!("{comment}\n{indent}")).collect();
    text.replace_range(start..start + length, &inside);
    Ok(text)
}

/// Takes out the container at `keys`, and then those around it, where an install made them and
/// they hold nothing, not even a comment.
pub fn cut_if_spent(text: &str, keys: &[&str], past: &Past) -> Result<String, String> {
    let Some((key, above)) = keys.split_last() else { return Ok(text.to_owned()) };
    let original = value(&past.original).unwrap_or_default();
    if !keys.iter().fold(&original, |value, key| &value[key]).is_null() {
        return Ok(text.to_owned());
    }
    let text = cut(text, |top| {
        let parent = above.iter().try_fold(top.clone(), |parent, key| parent.object_value(key))?;
        let property = parent.get(key)?;
        let bare: String = property.value()?.to_string().split_whitespace().collect();
        ["{}", "[]"].contains(&bare.as_str()).then(|| property.into())
    })?;
    cut_if_spent(&text, above, past)
}

pub fn object(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    parent.object_value_or_create(key).ok_or_else(|| format!("its \"{key}\" is not an object"))
}

pub fn array(parent: &CstObject, key: &str) -> Result<CstArray, String> {
    parent.array_value_or_create(key).ok_or_else(|| format!("its \"{key}\" is not an array"))
}

pub fn input(value: &Value) -> CstInputValue {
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

/// Changes a property that is there, unless it has that value already.
pub fn set(parent: &CstObject, key: &str, value: &Value) {
    if let Some(property) = parent.get(key).filter(|it| it.to_serde_value().as_ref() != Some(value))
    {
        property.set_value(input(value));
    }
}

/// Why a strict reader will not load the file, if it is a JSON file.
pub fn flaw(path: &Path, text: &str, allow_comments: bool) -> Option<String> {
    path.extension().filter(|it| *it == "json")?;
    if without_bom(text) != text {
        return Some("it starts with a byte order mark".into());
    }
    let options = ParseOptions {
        allow_comments,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    if let Err(error) = parse_to_value(text, &options) {
        return Some(error.to_string());
    }
    (!value(text).ok()?.is_object()).then(|| "it holds no JSON object".into())
}
