//! Reading JSON that comes from outside, in bounded memory.
//!
//! A limit on bytes is not enough: parsed, the 8 bytes of `{"a":0},` take several hundred. So the
//! values are counted as they are built, and the costly ones, arrays and objects, separately.

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{limits, text};

/// The value of a text. An error that `is_data` names a limit, and any other is one of syntax.
pub fn parse(json: &str) -> serde_json::Result<Value> {
    Budget::default().parse(json)
}

/// For `deserialize_with`, where only some fields of a text are kept.
pub fn field<'de, D: Deserializer<'de>>(from: D) -> Result<Value, D::Error> {
    Budget::default().read(from)
}

pub fn optional_field<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    field(from).map(|value| Some(value).filter(|value| !value.is_null()))
}

/// What has been built so far, from one text or from several that are kept together.
#[derive(Default)]
pub struct Budget {
    values: usize,
    containers: usize,
    depth: usize,
    is_for_event: bool,
}

impl Budget {
    /// For the body of an exported event. It has room for all that 16 MiB of arguments can make an
    /// event hold. It refuses a repeated key: parsers keep the last, and a person may read the
    /// first.
    pub fn for_event() -> Budget {
        Budget { is_for_event: true, ..Budget::default() }
    }

    /// As [`parse`].
    pub fn parse(&mut self, json: &str) -> serde_json::Result<Value> {
        let json = text::mend_surrogates(text::without_bom(json));
        let mut from = serde_json::Deserializer::from_str(&json);
        let value = self.read(&mut from)?;
        from.end().map(|()| value)
    }

    pub fn read<'de, D: Deserializer<'de>>(&mut self, from: D) -> Result<Value, D::Error> {
        self.depth = 0;
        self.deserialize(from)
    }

    fn check<E: Error>(&self, count: usize, limit: usize, what: &str) -> Result<(), E> {
        let limit = if self.is_for_event { 5 * limit } else { limit };
        if count > limit {
            return Err(E::custom(format!("it is over the limit of {limit} {what}")));
        }
        Ok(())
    }

    fn enter<E: Error>(&mut self) -> Result<(), E> {
        self.containers += 1;
        self.depth += 1;
        if self.depth > limits::JSON_DEPTH {
            let limit = limits::JSON_DEPTH;
            return Err(E::custom(format!("it is over the limit of {limit} levels of nesting")));
        }
        self.check(self.containers, limits::JSON_CONTAINERS, "JSON arrays and objects")
    }
}

impl<'de> DeserializeSeed<'de> for &mut Budget {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        self.values += 1;
        self.check(self.values, limits::JSON_VALUES, "JSON values")?;
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Budget {
    type Value = Value;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, n: i64) -> Result<Value, E> {
        Ok(n.into())
    }

    fn visit_u64<E>(self, n: u64) -> Result<Value, E> {
        Ok(n.into())
    }

    fn visit_f64<E>(self, n: f64) -> Result<Value, E> {
        Ok(n.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        self.enter()?;
        let mut array = Vec::new();
        while let Some(item) = items.next_element_seed(&mut *self)? {
            array.push(item);
        }
        self.depth -= 1;
        Ok(Value::Array(array))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        self.enter()?;
        let mut object = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            if self.is_for_event && object.contains_key(&key) {
                return Err(A::Error::custom(format!("the key {} is repeated", text::name(&key))));
            }
            object.insert(key, entries.next_value_seed(&mut *self)?);
        }
        self.depth -= 1;
        Ok(object.into())
    }
}

/// Follows the brackets of a text as it streams past. It keeps nothing and checks nothing.
#[derive(Default)]
pub struct Nesting {
    pub depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    /// Returns whether the byte stands outside every string.
    pub fn step(&mut self, byte: u8) -> bool {
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return false;
        }
        match byte {
            b'"' => self.in_string = true,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        !self.in_string
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(item: &str, count: usize) -> String {
        format!("[{}]", vec![item; count].join(","))
    }

    #[test]
    fn it_reads_what_serde_json_reads() {
        let json =
            r#"{"a": [null, true, -1, 18446744073709551615, 1.5, "\u00e9"], "b": 1, "b": {}}"#;
        assert_eq!(parse(json).unwrap(), serde_json::from_str::<Value>(json).unwrap());
        assert!(parse("{} x").unwrap_err().is_syntax());
    }

    #[test]
    fn each_limit_is_exact_and_named() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        for (within, over, limit) in [
            (list("0", 999_999), list("0", 1_000_000), "1000000 JSON values"),
            (list("{}", 199_999), list("[]", 200_000), "200000 JSON arrays and objects"),
            (nested(126), nested(127), "126 levels"),
        ] {
            parse(&within).unwrap();
            let error = parse(&over).unwrap_err();
            assert!(error.is_data() && error.to_string().contains(limit), "{error}");
        }
    }
}
