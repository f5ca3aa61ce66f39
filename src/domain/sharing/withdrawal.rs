//! Knowing a secret again without keeping it, and learning it from a clone that has withdrawn it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::text;
use crate::log::Seq;

pub const SHORTEST_SECRET: usize = 4;
const MARK: &str = "[redacted-";

#[derive(Clone, Serialize, Deserialize)]
pub struct Fingerprint {
    length: usize,
    /// Of its bytes. It spares all but one place in 256 the hashing.
    sum: u8,
    #[serde(with = "hex")]
    salt: [u8; 16],
    digest: String,
    /// The last event when it was withdrawn.
    pub since: Seq,
    /// An event of this log that still holds it.
    pub held_in: Option<Seq>,
}

fn sum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, it| sum.wrapping_add(*it))
}

fn digest(salt: &[u8], secret: &[u8]) -> String {
    blake3::Hasher::new().update(salt).update(secret).finalize().to_hex().to_string()
}

impl Fingerprint {
    pub fn of(secret: &str, salt: [u8; 16], since: Seq) -> Fingerprint {
        let bytes = secret.as_bytes();
        Fingerprint {
            length: bytes.len(),
            sum: sum(bytes),
            salt,
            digest: digest(&salt, bytes),
            since,
            held_in: None,
        }
    }

    pub fn is_of(&self, secret: &str) -> bool {
        digest(&self.salt, secret.as_bytes()) == self.digest
    }

    pub fn find(&self, value: &Value) -> Option<String> {
        match value {
            Value::String(text) => self.find_in(text),
            Value::Array(items) => items.iter().find_map(|it| self.find(it)),
            Value::Object(map) => {
                map.iter().find_map(|(key, it)| self.find_in(key).or_else(|| self.find(it)))
            }
            _ => None,
        }
    }

    fn find_in(&self, text: &str) -> Option<String> {
        let bytes = text.as_bytes();
        let mut running = sum(bytes.get(..self.length.checked_sub(1)?)?);
        bytes.windows(self.length).enumerate().find_map(|(at, window)| {
            let whole = running.wrapping_add(window[self.length - 1]);
            running = whole.wrapping_sub(window[0]);
            let candidate = text.get(at..at + self.length).filter(|_| whole == self.sum)?;
            self.is_of(candidate).then(|| candidate.to_owned())
        })
    }
}

/// Visits the texts that two values have in the same place. Returns whether all else is equal.
fn pair_texts(a: &Value, b: &Value, visit: &mut dyn FnMut(&str, &str) -> bool) -> bool {
    let all = |pairs: &mut dyn Iterator<Item = (&Value, &Value)>,
               visit: &mut dyn FnMut(&str, &str) -> bool| {
        pairs.filter(|(a, b)| !pair_texts(a, b, visit)).count() == 0
    };
    match (a, b) {
        (Value::String(a), Value::String(b)) => visit(a, b),
        (Value::Array(a), Value::Array(b)) => {
            all(&mut a.iter().zip(b), visit) && a.len() == b.len()
        }
        (Value::Object(a), Value::Object(b)) => {
            let mut shared = a.iter().filter_map(|(key, it)| Some((it, b.get(key)?)));
            let is_in = |key: &String, other: &serde_json::Map<_, _>| {
                other.contains_key(key) || other.keys().chain([key]).any(|it| it.contains(MARK))
            };
            all(&mut shared, visit) && a.len() == b.len() && a.keys().all(|key| is_in(key, b))
        }
        _ => a == b,
    }
}

/// The text between a redaction's marks.
fn pieces(redacted: &str) -> impl Iterator<Item = &str> {
    let after_mark = |piece| str::split_once(piece, ']').map_or(piece, |it| it.1);
    redacted.split(MARK).enumerate().map(move |(at, it)| if at == 0 { it } else { after_mark(it) })
}

/// What the marks in `redacted` stand for. `None` if it was not made from `whole`.
fn removed<'a>(whole: &'a str, redacted: &str) -> Option<Vec<&'a str>> {
    let mut pieces = pieces(redacted).peekable();
    let (mut rest, mut removed) = (whole.strip_prefix(pieces.next()?)?, Vec::new());
    while let Some(piece) = pieces.next() {
        let end = match pieces.peek() {
            Some(_) => {
                rest.match_indices(piece).map(|it| it.0).find(|at| *at >= SHORTEST_SECRET)?
            }
            None => rest.strip_suffix(piece)?.len(),
        };
        removed.push(&rest[..end]);
        rest = &rest[end + piece.len()..];
    }
    rest.is_empty().then_some(removed)
}

/// The secrets that one copy of an event has, and a redacted copy lacks.
pub fn secrets(whole: &Value, redacted: &Value) -> Vec<String> {
    let mut found = std::collections::BTreeSet::new();
    pair_texts(whole, redacted, &mut |whole, redacted| {
        // What a summary has cut short is only the start of a secret, and may be any word.
        let is_secret = |it: &&str| {
            it.len() >= SHORTEST_SECRET && !it.contains(MARK) && !it.ends_with(text::CUT)
        };
        found.extend(
            removed(whole, redacted).into_iter().flatten().filter(is_secret).map(String::from),
        );
        true
    });
    found.into_iter().collect()
}

/// Whether two copies of an event differ only by redactions. `None` if each has lost text that the
/// other still has, so that neither can vouch for the other.
pub fn is_same_but_for_redactions(a: &Value, b: &Value) -> Option<bool> {
    let mut is_certain = true;
    let is_possible = pair_texts(a, b, &mut |a, b| {
        let is_same = a == b || removed(a, b).or(removed(b, a)).is_some();
        is_certain &= is_same;
        is_same || may_have_one_source(a, b)
    });
    (is_certain || !is_possible).then_some(is_possible)
}

/// Only what comes before the first marks of two redacted texts, and after the last, has to agree.
fn may_have_one_source(a: &str, b: &str) -> bool {
    match [a, b].map(|text| Vec::from_iter(pieces(text))).each_ref().map(Vec::as_slice) {
        [[a_start, .., a_end], [b_start, .., b_end]] => {
            (a_start.starts_with(b_start) || b_start.starts_with(a_start))
                && (a_end.ends_with(b_end) || b_end.ends_with(a_end))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_fingerprint_finds_its_secret_and_nothing_else() {
        let print = Fingerprint::of("sk-été-123", [7; 16], 0);
        assert_eq!(print.find(&json!({"a": [1, "use sk-été-123 now"]})).unwrap(), "sk-été-123");
        assert_eq!(print.find(&json!({"sk-été-123": 1})).unwrap(), "sk-été-123");
        assert_eq!(print.find(&json!(["sk-été-132", "sk-été-12", "", "éééééééééééé"])), None);
    }

    #[test]
    fn a_redacted_copy_shows_what_was_withdrawn() {
        let whole = json!({"text": "use sk-123456 or pw-abcd, not sk-12…", "n": 1});
        let redacted =
            json!({"text": "use [redacted-4] or [redacted-9], not [redacted-4]", "n": 1});
        assert_eq!(secrets(&whole, &redacted), ["pw-abcd", "sk-123456"]);
        assert!(secrets(&redacted, &whole).is_empty());
        assert_eq!(is_same_but_for_redactions(&whole, &redacted), Some(true));
        let altered =
            json!({"text": "drop [redacted-4] or [redacted-9], not [redacted-4]", "n": 1});
        assert!(secrets(&whole, &altered).is_empty());
        assert_eq!(is_same_but_for_redactions(&whole, &altered), Some(false));
        assert_eq!(is_same_but_for_redactions(&json!({"a": 1}), &json!({"b": 1})), Some(false));
    }

    #[test]
    fn a_mark_in_both_copies_excuses_no_other_difference() {
        let compare = |a: &str, b: &str| is_same_but_for_redactions(&a.into(), &b.into());
        assert_eq!(compare("use [redacted-4] now", "use [redacted-71] now"), Some(true));
        assert_eq!(compare("use [redacted-4] now", "drop [redacted-4] now"), Some(false));
        assert_eq!(compare("use [redacted-4] now", "use [redacted-4] never"), Some(false));
        assert_eq!(compare("[redacted-4] or pw-abcd", "sk-123456 or [redacted-9]"), None);
    }
}
