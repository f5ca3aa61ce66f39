//! Tool arguments: their schemas, their limits, and taking what a model sent as it was meant.

use std::borrow::Cow;
use std::ops::Deref;

use heck::ToSnakeCase;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::base::json::Budget;
use crate::base::{limits, text};
use crate::domain::refuse;
use crate::error::Result;

pub type Text = Limited<{ limits::TEXT }>;
pub type LongText = Limited<{ limits::SCOPE_DOCUMENT }>;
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

/// For a command's argument.
impl<const MAX: usize> std::str::FromStr for Limited<MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text::without_bom(text).trim().is_empty() {
            return Err("it is blank".into());
        }
        Self::deserialize(Value::from(text)).map_err(|error| error.to_string())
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
/// The only key of arguments that were too large to normalise. No argument has such a name.
const OVER_LIMIT: &str = "over a limit";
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
    let mut reader = Normaliser { unknown, budget: Budget::default(), over_limit: None };
    let value = reader.value(value, schema);
    reader.over_limit.map_or(value, |limit| serde_json::json!({OVER_LIMIT: limit}))
}

struct Normaliser<'a> {
    unknown: &'a mut Vec<String>,
    /// For all the JSON that came inside strings.
    budget: Budget,
    over_limit: Option<String>,
}

impl Normaliser<'_> {
    fn json_in(&mut self, text: &str) -> Option<Value> {
        let parsed = self.budget.parse(text.trim());
        if let Some(limit) = parsed.as_ref().err().filter(|error| error.is_data()) {
            self.over_limit.get_or_insert_with(|| limit.to_string());
        }
        parsed.ok()
    }

    fn value(&mut self, value: Value, schema: &Value) -> Value {
        match (schema["type"].as_str().unwrap_or_default(), value) {
            ("object", open @ Value::Object(_)) if schema["additionalProperties"] == true => open,
            ("object", Value::Object(given)) => self.object(given, schema).into(),
            ("array", Value::Array(items)) => {
                let items = items.into_iter().filter(|item| !is_blank(item));
                items.map(|item| self.value(item, &schema["items"])).collect()
            }
            (wanted @ ("object" | "array"), Value::String(text)) => match self.json_in(&text) {
                Some(meant @ (Value::Array(_) | Value::Object(_))) => self.value(meant, schema),
                _ if wanted == "array" && schema["items"]["type"] == "string" => vec![text].into(),
                _ => text.into(),
            },
            ("array", one @ Value::Object(_)) => self.value(vec![one].into(), schema),
            ("boolean", Value::String(text)) => {
                self.json_in(&text.to_lowercase()).filter(Value::is_boolean).unwrap_or(text.into())
            }
            ("integer", Value::String(text)) => {
                match self.json_in(text.trim().trim_start_matches('#')) {
                    Some(number @ Value::Number(_)) => self.value(number, schema),
                    _ => text.into(),
                }
            }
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

    fn object(&mut self, given: Map<String, Value>, schema: &Value) -> Map<String, Value> {
        let mut object = Map::new();
        for (spelled, value) in given {
            let key = spelled.to_snake_case();
            let synonym = SYNONYMS
                .iter()
                .find(|(typed, _)| *typed == key && schema["properties"].get(&key).is_none());
            let key = synonym.map_or(key, |(_, meant)| meant.to_string());
            let Some(property) = schema["properties"].get(&key) else {
                let unknown = &mut *self.unknown;
                if key != ADDED_BY_HARNESS && unknown.len() < 20 && !unknown.contains(&spelled) {
                    unknown.push(spelled);
                }
                continue;
            };
            let keeps = |value: &Value| {
                !is_blank(value) || (CLEARABLE.contains(&key.as_str()) && value.is_string())
            };
            let value =
                Some(value).filter(keeps).map(|value| self.value(value, property)).filter(keeps);
            // Given both spellings, the documented one wins.
            if let Some(value) = value.filter(|_| spelled == key || !object.contains_key(&key)) {
                object.insert(key, value);
            }
        }
        object
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text::without_bom(text).trim().is_empty())
}

pub fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    if let Some(limit) = arguments[OVER_LIMIT].as_str() {
        refuse!(
            BadArgument,
            "bad arguments: cannot read the JSON that was sent in a string: {limit}"
        );
    }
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
            "." => refuse!(BadArgument, "bad arguments: {cause}"),
            path => refuse!(BadArgument, "bad argument `{path}`: {cause}"),
        }
    })
}
