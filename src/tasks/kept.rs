//! Lists that are too long for the chain. An event holds the digest, and the list lies with the
//! files of jobs, as JSON.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::job_files::{JobFiles, digest_of};
use crate::base::private;
use crate::log::Secret;

pub struct Kept {
    /// 128 bits of BLAKE3 over the file.
    pub digest: String,
    json: Vec<u8>,
}

impl Kept {
    pub fn of(list: &impl Serialize) -> Kept {
        let json = serde_json::to_vec(list).unwrap_or_default();
        Kept { digest: digest(&json), json }
    }
}

fn digest(json: &[u8]) -> String {
    blake3::hash(json).to_hex()[..32].to_owned()
}

impl JobFiles {
    fn kept_file(&self, digest: &str) -> Option<PathBuf> {
        hex::decode(digest).ok().map(|_| self.dir.join(format!("{digest}.kept")))
    }

    /// Without the list, a review goes by the receipt's counts and by the last commit.
    pub fn keep(&self, list: &Kept) {
        let Some(path) = self.kept_file(&list.digest) else { return };
        let known = File::options().write(true).open(&path);
        let is_sound = fs::read(&path).is_ok_and(|json| json == list.json);
        if !is_sound || known.and_then(|it| it.set_modified(SystemTime::now())).is_err() {
            let _ =
                private::create_dir(&self.dir).and_then(|()| private::replace(&path, &list.json));
        }
    }

    /// `None` if it is not here, or has been altered other than by a redaction.
    pub fn kept<T: DeserializeOwned>(&self, wanted: &str) -> Option<T> {
        let path = self.kept_file(wanted)?;
        let json = fs::read(&path).ok().filter(|json| digest(json) == wanted);
        serde_json::from_slice(&json.or_else(|| fs::read(path.with_extension("redacted")).ok())?)
            .ok()
    }

    /// Takes the secret out of every list, and with it the hashes that could confirm a guess.
    pub fn redact_kept(&self, secret: &Secret) -> io::Result<()> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        for path in entries.map(|entry| entry.path()).filter(|path| digest_of(path).is_some()) {
            let list = serde_json::from_slice(&fs::read(&path)?).unwrap_or(Value::Null);
            let (clean, to) = (without(secret, list.clone()), path.with_extension("redacted"));
            if clean != list {
                private::replace(&to, clean.to_string().as_bytes())?;
            }
            if list.is_null() || (clean != list && to != path) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

fn without(secret: &Secret, value: Value) -> Value {
    let clean = |text: String| secret.remove_from(&text).unwrap_or(text);
    let entry = |(key, value): (String, Value)| match (key.as_str(), value) {
        ("hash", Value::String(hash)) if hash.len() == 16 => (key, "redacted".into()),
        ("assertions", Value::Array(_)) => (key, Value::Array(Vec::new())),
        (_, value) => (clean(key), without(secret, value)),
    };
    match value {
        Value::String(text) => clean(text).into(),
        Value::Array(items) => items.into_iter().map(|it| without(secret, it)).collect(),
        Value::Object(map) => Value::Object(map.into_iter().map(entry).collect()),
        other => other,
    }
}
