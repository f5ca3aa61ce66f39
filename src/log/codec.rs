//! Bytes. This is the only module that uses bincode.
//!
//! Event bodies are a self-describing value tree, so that a reader can skip fields it does not
//! know, and canonical, so that JSON restores the same bytes. Cache rows are disposable and use
//! bincode's faster positional encoding.

use bincode::config;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const TEXT: u8 = 4;
const LIST: u8 = 5;
const MAP: u8 = 6;

const MAX_DEPTH: usize = 32;
/// Keeps a damaged length from allocating without bound.
const MAX_ROW: usize = 1 << 30;

/// Why bytes and values could not be converted.
pub type Malformed = &'static str;
pub const UNKNOWN_TAG: Malformed = "a value has an unknown tag";

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    fn put(&mut self, value: impl bincode::Encode) {
        bincode::encode_into_std_write(value, &mut self.0, config::standard())
            .expect("integers and strings always encode into memory");
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    pub fn uint(&mut self, n: u64) {
        self.put(n);
    }

    pub fn int(&mut self, n: i64) {
        self.put(n);
    }

    pub fn text(&mut self, text: &str) {
        self.put(text);
    }

    pub fn int_value(&mut self, n: i64) {
        self.put((INT, n));
    }

    /// Begins a map. The caller writes its keys and values, in order.
    pub fn map(&mut self, entries: usize) {
        self.put((MAP, entries as u64));
    }

    pub fn value(&mut self, value: &Value, depth: usize) -> Result<(), Malformed> {
        if depth > MAX_DEPTH {
            return Err("values are nested too deeply");
        }
        match value {
            Value::Null => self.bytes(&[NULL]),
            Value::Bool(truth) => self.bytes(&[if *truth { TRUE } else { FALSE }]),
            Value::Number(n) => self.int_value(n.as_i64().ok_or("a number is not an integer")?),
            Value::String(text) => self.put((TEXT, text)),
            Value::Array(items) => {
                self.put((LIST, items.len() as u64));
                items.iter().try_for_each(|item| self.value(item, depth + 1))?;
            }
            // Any crate in the build can switch serde_json's maps to insertion order.
            Value::Object(map) if !map.keys().is_sorted() => {
                let mut sorted = map.clone();
                sorted.sort_keys();
                self.value(&sorted.into(), depth)?;
            }
            Value::Object(map) => {
                self.map(map.len());
                for (key, value) in map {
                    self.text(key);
                    self.value(value, depth + 1)?;
                }
            }
        }
        Ok(())
    }
}

/// Reads what [`Writer`] wrote, and nothing else: each value has exactly one accepted encoding.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..length).ok_or("it ends early")
    }

    pub fn bytes<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        self.take(N)?.try_into().map_err(|_| "it ends early")
    }

    pub fn uint(&mut self) -> Result<u64, Malformed> {
        if let [small @ 0..=250, rest @ ..] = self.0 {
            self.0 = rest;
            return Ok((*small).into());
        }
        let (n, used): (u64, _) = bincode::decode_from_slice(self.0, config::standard())
            .map_err(|_| "an integer is malformed")?;
        let shortest = match n {
            0..=250 => 1,
            251..=0xffff => 3,
            0x1_0000..=0xffff_ffff => 5,
            _ => 9,
        };
        self.take(used)?;
        if used == shortest { Ok(n) } else { Err("an integer is not in its shortest form") }
    }

    pub fn int(&mut self) -> Result<i64, Malformed> {
        let zigzag = self.uint()?;
        Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// Bytes that follow their length.
    pub fn counted(&mut self) -> Result<&'a [u8], Malformed> {
        let length = usize::try_from(self.uint()?).map_err(|_| "it ends early")?;
        self.take(length)
    }

    pub fn text(&mut self) -> Result<&'a str, Malformed> {
        str::from_utf8(self.counted()?).map_err(|_| "text is not UTF-8")
    }

    pub fn value(&mut self, depth: usize) -> Result<Value, Malformed> {
        if depth > MAX_DEPTH {
            return Err("values are nested too deeply");
        }
        Ok(match self.bytes::<1>()?[0] {
            NULL => Value::Null,
            FALSE => false.into(),
            TRUE => true.into(),
            INT => self.int()?.into(),
            TEXT => self.text()?.into(),
            LIST => (0..self.uint()?).map(|_| self.value(depth + 1)).collect::<Result<_, _>>()?,
            MAP => {
                let mut map = Map::new();
                self.entries(|key, from| {
                    from.value(depth + 1).map(|it| _ = map.insert(key.to_owned(), it))
                })?;
                map.into()
            }
            _ => return Err(UNKNOWN_TAG),
        })
    }

    /// As [`Reader::value`], but in the memory of `old`, as far as that has the same shape.
    pub fn value_over(&mut self, old: &mut Value, depth: usize) -> Result<(), Malformed> {
        let mut from = Reader(self.0);
        let [tag] = from.bytes()?;
        let has_shape = match (tag, &mut *old) {
            _ if depth > MAX_DEPTH => false,
            (TEXT, Value::String(text)) => from.text().map(|new| new.clone_into(text)).is_ok(),
            (LIST, Value::Array(items)) => {
                from.uint()? == items.len() as u64
                    && items
                        .iter_mut()
                        .try_for_each(|it| from.value_over(it, depth + 1))
                        .map(|()| true)?
            }
            (MAP, Value::Object(map)) => {
                let mut is_same = from.uint()? == map.len() as u64;
                for (key, value) in map {
                    is_same = is_same && from.counted()? == key.as_bytes();
                    if is_same {
                        from.value_over(value, depth + 1)?;
                    }
                }
                is_same
            }
            _ => false,
        };
        if has_shape {
            *self = from;
        } else {
            *old = self.value(depth)?;
        }
        Ok(())
    }

    /// Reads a map without building it. `visit` must read each key's value.
    pub fn map(
        &mut self,
        visit: impl FnMut(&'a str, &mut Self) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        if self.bytes()? == [MAP] { self.entries(visit) } else { Err("it is not a map") }
    }

    fn entries(
        &mut self,
        mut visit: impl FnMut(&'a str, &mut Self) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let mut previous = None;
        for _ in 0..self.uint()? {
            let key = self.text()?;
            // Keys mostly differ in their first byte, for which this is quicker than `memcmp`.
            if previous.replace(key).is_some_and(|it: &str| it.bytes().ge(key.bytes())) {
                return Err("keys are out of order");
            }
            visit(key, self)?;
        }
        Ok(())
    }

    pub fn end(self) -> Result<(), Malformed> {
        if self.0.is_empty() { Ok(()) } else { Err("bytes follow its end") }
    }
}

pub fn encode_tree(value: &Value) -> Result<Vec<u8>, Malformed> {
    let mut writer = Writer(Vec::with_capacity(512));
    writer.value(value, 0)?;
    Ok(writer.0)
}

pub fn decode_tree(bytes: &[u8]) -> Result<Value, Malformed> {
    let mut reader = Reader(bytes);
    let value = reader.value(0)?;
    reader.end().map(|()| value)
}

/// Positional: `T` must not use serde's `skip_serializing_if`, `flatten`, `tag` or `untagged`.
pub fn encode_row<T: Serialize + ?Sized>(row: &T) -> Vec<u8> {
    bincode::serde::encode_to_vec(row, config::standard()).expect("rows are plain data")
}

pub fn decode_row<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let config = config::standard().with_limit::<MAX_ROW>();
    let (row, used) = bincode::serde::decode_from_slice(bytes, config).ok()?;
    (used == bytes.len()).then_some(row)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_tree_has_the_documented_bytes() {
        let value = json!({"b": [null, true, false], "a": -1, "c": "é", "d": 300});
        let bytes = encode_tree(&value).unwrap();
        assert_eq!(hex::encode(&bytes), "0604016103010162050300020101630402c3a9016403fb5802");
        assert_eq!(decode_tree(&bytes), Ok(value));
        for n in [i64::MIN, -126, 125, 126, 1 << 31, i64::MAX] {
            assert_eq!(decode_tree(&encode_tree(&json!(n)).unwrap()), Ok(json!(n)));
        }
    }

    #[test]
    fn what_a_value_is_read_over_leaves_no_trace() {
        let values = [
            json!({"a": "long text", "b": [{"c": 1}, "x"]}),
            json!({"a": "é", "b": [{"c": "one"}, null]}),
            json!({"a": "", "b": [{"d": 1}]}),
            json!({"a": 1, "c": []}),
            json!({"a": {}}),
            json!([true, "a"]),
            json!("a"),
        ];
        for (old, new) in values.iter().flat_map(|old| values.iter().map(move |new| (old, new))) {
            let bytes = encode_tree(new).unwrap();
            for end in 0..=bytes.len() {
                let (mut from, mut value) = (Reader(&bytes[..end]), old.clone());
                let read = from.value_over(&mut value, 0).and_then(|()| from.end());
                assert_eq!(read.map(|()| value), decode_tree(&bytes[..end]), "{new} over {old}");
            }
        }
    }

    #[test]
    fn only_the_canonical_encoding_is_read() {
        for (bytes, why) in [
            ("0000", "bytes follow its end"),
            ("03fb0100", "an integer is not in its shortest form"),
            ("0602016200016100", "keys are out of order"),
            ("0602016100016100", "keys are out of order"),
            ("05fdffffffffffffff7f", "it ends early"),
            ("04fdffffffffffffff7f", "it ends early"),
            ("0401ff", "text is not UTF-8"),
            (&"0501".repeat(100_000), "values are nested too deeply"),
        ] {
            assert_eq!(decode_tree(&hex::decode(bytes).unwrap()), Err(why));
        }
    }
}
