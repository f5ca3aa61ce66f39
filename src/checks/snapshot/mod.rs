//! The content of a checkout, hashed part by part.

mod files;
mod hashes;

use std::collections::{BTreeMap, BTreeSet};
use std::env::consts::{ARCH, OS};

use super::catalog::{Catalog, Task};
use super::events::TaskStarted;
use crate::place::Place;

/// A file's name from the top of the project, and the hash of its content and kind.
pub type Entry = (String, [u8; 32]);

#[derive(Default)]
pub struct Snapshot {
    pub parts: BTreeMap<String, Part>,
}

#[derive(Default)]
pub struct Part {
    pub digest: String,
    /// In the order of their names.
    pub files: Vec<Entry>,
}

impl Snapshot {
    /// Fails, naming the file, if one cannot be read: what is not seen cannot be vouched for.
    pub fn take(place: &Place, catalog: &Catalog) -> Result<Snapshot, String> {
        let (names, known) = std::thread::scope(|threads| {
            let known = threads.spawn(|| hashes::load(place));
            (files::list(place), known.join().unwrap_or_default())
        });
        let mut names = names?;
        names.retain(|name| catalog.part(&name.to_string_lossy()).is_some());
        let mut grouped = BTreeMap::<&str, Vec<Entry>>::new();
        for entry in hashes::of(place, names, &known)? {
            grouped.entry(catalog.part(&entry.0).unwrap_or(".")).or_default().push(entry);
        }
        let parts = grouped
            .into_iter()
            .map(|(part, files)| (part.to_owned(), Part { digest: digest(&files), files }));
        Ok(Snapshot { parts: parts.collect() })
    }

    /// What a run of `task` on this content would be bound to.
    pub fn bind(&self, catalog: &Catalog, task: &Task) -> TaskStarted {
        let present =
            catalog.inputs(task).into_iter().filter_map(|part| self.parts.get_key_value(part));
        let parts: BTreeMap<_, _> =
            present.map(|(name, part)| (name.clone(), part.digest.clone())).collect();
        let platform = format!("{OS}-{ARCH}");
        let content = digest(&(&task.id, &task.manifest_digest, &platform, &parts));
        TaskStarted {
            task: task.id.clone(),
            manifest_digest: task.manifest_digest.clone(),
            platform,
            parts,
            content,
            goal: None,
        }
    }
}

/// 128 bits of BLAKE3, in hexadecimal.
pub fn digest(value: &impl serde::Serialize) -> String {
    blake3::hash(&crate::log::codec::encode_row(value)).to_hex()[..32].to_owned()
}

/// The names of the files that were added, removed or changed.
pub fn difference<'a>(then: &'a [Entry], now: &'a [Entry]) -> BTreeSet<&'a str> {
    let (then, now): (BTreeSet<_>, BTreeSet<_>) = (then.iter().collect(), now.iter().collect());
    then.symmetric_difference(&now).map(|(name, _)| name.as_str()).collect()
}

pub use files::is_by_product;
