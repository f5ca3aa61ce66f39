//! What each harness accepts as a settings file. An install edits more than that, so as to lose
//! nothing of a user's.

use std::path::Path;

use jsonc_parser::{ParseOptions, parse_to_value};

use super::{json, toml};
use crate::base::text;
use crate::harness::Harness;

/// Why the harness will not load this file, and the fix.
pub fn flaw(harness: Harness, path: &Path, text: &str) -> Option<String> {
    let why = match path.extension()?.to_str()? {
        "json" => json_flaw(harness, text),
        "toml" => toml::value(text).err(),
        _ => None,
    }?;
    Some(format!("{} will not load {}: {why}. Mend that", harness.name(), path.display()))
}

fn json_flaw(harness: Harness, text: &str) -> Option<String> {
    let body = text::without_bom(text);
    if body != text && harness != Harness::Claude {
        return Some("it starts with a byte order mark".into());
    }
    let options = ParseOptions {
        allow_comments: harness == Harness::Gemini,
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
    if let Err(error) = parse_to_value(body, &options) {
        return Some(error.to_string());
    }
    let file = json::value(body).ok()?;
    let Some(top) = file.as_object() else { return Some("it holds no JSON object".into()) };
    let is_unknown =
        |key: &&String| harness == Harness::Codex && *key != "hooks" && *key != "description";
    top.keys().find(is_unknown).map(|key| format!("it has the key {}", text::name(key)))
}
