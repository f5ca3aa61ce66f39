//! Tool arguments: their schemas, their limits, and taking what a model sent as it was meant.

use std::borrow::Cow;
use std::ops::Deref;

use heck::ToSnakeCase;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::error::{Result, refuse};
use crate::{limits, text};

pub type Text = Limited<{ limits::TEXT }>;
pub type Document = Limited<{ limits::SCOPE_DOCUMENT }>;
/// Also a single line, with no space around it.
pub type Id = Limited<{ limits::ID }>;

/// A string of at most `MAX` bytes.
#[derive(Clone, Debug)]
pub struct Limited<const MAX: usize>(String);

impl<const MAX: usize> Deref for Limited<MAX> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<const MAX: usize> From<Limited<MAX>> for String {
    fn from(text: Limited<MAX>) -> String {
        text.0
    }
}

impl<'de, const MAX: usize> Deserialize<'de> for Limited<MAX> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let given = String::deserialize(from)?;
        let text = text::without_bom(&given);
        let text = if MAX == limits::ID { text.trim() } else { text };
        if text.len() > MAX {
            let limit = limits::size(MAX);
            return Err(D::Error::custom(format!(
                "{} bytes are over the limit of {limit}",
                text.len()
            )));
        }
        if MAX == limits::ID && text.contains(text::is_active) {
            return Err(D::Error::custom("an id cannot hold line breaks or control characters"));
        }
        Ok(Limited(text.to_owned()))
    }
}

impl<const MAX: usize> JsonSchema for Limited<MAX> {
    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }
}

/// The arguments that every tool takes.
#[derive(Deserialize, JsonSchema)]
pub struct Common {
    pub session_id: Option<Id>,
    pub workspace: Option<Text>,
}

/// Gemini CLI adds this to every tool.
const ADDED_BY_HARNESS: &str = "wait_for_previous";
/// Names that models use for an argument, taken where the tool has none of that name.
const SYNONYMS: &[(&str, &str)] = &[("goal", "goal_id"), ("words", "query"), ("file_path", "file")];
/// A blank optional argument counts as left out, except these, which a blank clears.
const CLEARABLE: &[&str] = &[
    "description",
    "work_completed",
    "important_decisions",
    "validation_state",
    "unresolved_issues",
];

/// A plain schema that every harness passes on intact: no references, unions or formats.
pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut schema = SchemaGenerator::new(settings).subschema_for::<T>().to_value();
    simplify(&mut schema);
    if let Some(object) = schema.as_object_mut() {
        object.remove("description");
    }
    schema
}

fn simplify(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, _| {
        ["type", "properties", "required", "items", "enum", "description", "additionalProperties"]
            .contains(&&**key)
    });
    for (key, value) in schema {
        match (key.as_str(), &mut *value) {
            ("type", Value::Array(types)) => *value = types.swap_remove(0),
            ("enum", Value::Array(choices)) => choices.retain(|choice| !choice.is_null()),
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(simplify),
            ("items", items) => simplify(items),
            _ => {}
        }
    }
}

/// Brings `value` to the shape of `schema` wherever its meaning is plain, and lists the names that
/// the schema does not know. What is still wrong afterwards is left for [`parse`] to name.
pub fn normalise(value: Value, schema: &Value, unknown: &mut Vec<String>) -> Value {
    let as_json = |text: &str| serde_json::from_str::<Value>(text.trim()).ok();
    match (schema["type"].as_str().unwrap_or_default(), value) {
        ("object", open @ Value::Object(_)) if schema["additionalProperties"] == true => open,
        ("object", Value::Object(given)) => normalise_object(given, schema, unknown).into(),
        ("array", Value::Array(items)) => {
            let items = items.into_iter().filter(|item| !is_blank(item));
            items.map(|item| normalise(item, &schema["items"], unknown)).collect()
        }
        (wanted @ ("object" | "array"), Value::String(text)) => match as_json(&text) {
            Some(meant @ (Value::Array(_) | Value::Object(_))) => normalise(meant, schema, unknown),
            _ if wanted == "array" && schema["items"]["type"] == "string" => vec![text].into(),
            _ => text.into(),
        },
        ("array", one @ Value::Object(_)) => normalise(vec![one].into(), schema, unknown),
        ("boolean", Value::String(text)) => {
            as_json(&text.to_lowercase()).filter(Value::is_boolean).unwrap_or(text.into())
        }
        ("integer", Value::String(text)) => match as_json(text.trim().trim_start_matches('#')) {
            Some(number @ Value::Number(_)) => normalise(number, schema, unknown),
            _ => text.into(),
        },
        ("integer", Value::Number(n)) => match n.as_f64() {
            Some(float) if n.is_f64() && float.fract() == 0.0 && float.abs() < 1e15 => {
                (float as i64).into()
            }
            _ => n.into(),
        },
        ("string", Value::Number(n)) => n.to_string().into(),
        ("string", Value::String(text)) if schema["enum"].is_array() => {
            text.trim().to_lowercase().into()
        }
        ("string", Value::Array(lines)) if lines.iter().all(Value::is_string) => {
            lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n").into()
        }
        (_, value) => value,
    }
}

fn normalise_object(
    given: Map<String, Value>,
    schema: &Value,
    unknown: &mut Vec<String>,
) -> Map<String, Value> {
    let mut object = Map::new();
    for (spelled, value) in given {
        let key = spelled.to_snake_case();
        let synonym = SYNONYMS
            .iter()
            .find(|(typed, _)| *typed == key && schema["properties"].get(&key).is_none());
        let key = synonym.map_or(key, |(_, meant)| meant.to_string());
        let Some(property) = schema["properties"].get(&key) else {
            if key != ADDED_BY_HARNESS && unknown.len() < 20 && !unknown.contains(&spelled) {
                unknown.push(spelled);
            }
            continue;
        };
        let keeps = |value: &Value| {
            !is_blank(value) || (CLEARABLE.contains(&key.as_str()) && value.is_string())
        };
        let value = Some(value)
            .filter(keeps)
            .map(|value| normalise(value, property, unknown))
            .filter(keeps);
        // Given both spellings, the documented one wins.
        if let Some(value) = value.filter(|_| spelled == key || !object.contains_key(&key)) {
            object.insert(key, value);
        }
    }
    object
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text::without_bom(text).trim().is_empty())
}

pub fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).or_else(|error| {
        let cause = error
            .inner()
            .to_string()
            .replace("a sequence", "an array")
            .replace("u64", "a whole number");
        let cause = text::line(&cause, 400);
        let missing = cause
            .strip_prefix("missing field ")
            .map(|field| format!("{field} is required and cannot be blank"));
        let cause = missing.unwrap_or(cause);
        match error.path().to_string().as_str() {
            "." => refuse!("bad arguments: {cause}"),
            path => refuse!("bad argument `{path}`: {cause}"),
        }
    })
}
