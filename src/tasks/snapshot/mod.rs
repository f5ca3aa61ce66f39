//! The content of a checkout, hashed part by part.

mod hashes;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::env::consts::{ARCH, OS};

use super::catalog::{Catalog, PlanGoal, Task, is_by_product};
use super::listing::Listing;
use crate::domain::checks::events::TaskStarted;
use crate::log::codec::Writer;
use crate::workspace::Workspace;

/// A file's name from the top of the project, and the hash of its content and kind.
pub type HashedFile = (String, [u8; 32]);

#[derive(Default)]
pub struct Snapshot {
    pub parts: HashMap<String, HashedPart>,
}

#[derive(Default)]
pub struct HashedPart {
    pub digest: String,
    /// In the order of their names.
    pub files: Vec<HashedFile>,
}

impl Snapshot {
    /// Fails, naming the file, if one cannot be read: what is not seen cannot be vouched for.
    pub fn take(workspace: &Workspace, catalog: &Catalog) -> Result<Snapshot, String> {
        let own = catalog.listing.is_none().then(|| Listing::take(workspace, is_by_product));
        let outside = catalog.outside().into_iter();
        let outside: Vec<_> =
            outside.map(|it| Listing::outside(workspace, it, is_by_product)).collect();
        let mut names = Vec::new();
        for listing in catalog.listing.iter().chain(&own).chain(&outside) {
            listing.fault.clone().map_or(Ok(()), Err)?;
            names.extend(&listing.names);
        }
        names.sort();
        names.dedup();
        let mut grouped = BTreeMap::<&str, Vec<HashedFile>>::new();
        let parts_of =
            |name: &str| Some(Vec::from_iter(catalog.parts(name))).filter(|it| !it.is_empty());
        for (file, parts) in hashes::of(workspace, &names, &hashes::load(workspace), &parts_of)? {
            parts.into_iter().for_each(|part| grouped.entry(part).or_default().push(file.clone()));
        }
        let parts = grouped.into_iter().map(|(part, files)| {
            (part.to_owned(), HashedPart { digest: digest_of_files(&files), files })
        });
        Ok(Snapshot { parts: parts.collect() })
    }

    /// The names and digests of those of the parts that hold any file.
    fn digests<'a>(&'a self, parts: Vec<&'a str>) -> Vec<(&'a str, &'a str)> {
        let digest = |name| Some((name, self.parts.get(name)?.digest.as_str()));
        parts.into_iter().filter_map(digest).collect()
    }

    /// The digest that a receipt of `task` needs in order to count for this content.
    pub fn content(&self, catalog: &Catalog, task: &Task) -> String {
        digest(|out| {
            [&*task.id, &task.manifest_digest, &platform()].iter().for_each(|text| out.text(text));
            write_pairs(out, &self.digests(catalog.inputs(task)));
        })
    }

    /// A digest that changes when the purpose of a plan or the content of any of its `tasks` does.
    /// It reads each part once, however many of them depend on it.
    pub fn plan_digest(&self, catalog: &Catalog, tasks: &[&Task], goal: PlanGoal) -> String {
        let definitions: Vec<_> = tasks.iter().map(|it| (&*it.id, &*it.manifest_digest)).collect();
        let content = digest(|out| {
            write_pairs(out, &definitions);
            out.text(&platform());
            write_pairs(out, &self.digests(catalog.inputs_of_any(tasks.iter().copied())));
        });
        digest(|out| {
            out.uint(goal as u64);
            out.text(&content);
        })
    }

    /// What a run of `task` on this content would be bound to.
    pub fn bind(&self, catalog: &Catalog, task: &Task) -> TaskStarted {
        let parts = self.digests(catalog.inputs(task)).into_iter();
        TaskStarted {
            task: task.id.clone(),
            manifest_digest: task.manifest_digest.clone(),
            platform: platform(),
            parts: parts.map(|(name, digest)| (name.into(), digest.into())).collect(),
            content: self.content(catalog, task),
            goal: None,
            commit: None,
            uncommitted: None,
        }
    }
}

fn platform() -> String {
    format!("{OS}-{ARCH}")
}

/// 128 bits of BLAKE3, in hexadecimal. Receipts store these, so the bytes that `write` gives are
/// part of the log's format.
fn digest(write: impl FnOnce(&mut Writer)) -> String {
    let mut bytes = Writer::default();
    write(&mut bytes);
    blake3::hash(&bytes.0).to_hex()[..32].to_owned()
}

fn digest_of_files(files: &[HashedFile]) -> String {
    digest(|out| {
        out.uint(files.len() as u64);
        for (name, hash) in files {
            out.text(name);
            out.bytes(hash);
        }
    })
}

fn write_pairs(out: &mut Writer, pairs: &[(&str, &str)]) {
    out.uint(pairs.len() as u64);
    pairs.iter().flat_map(|(name, value)| [name, value]).for_each(|text| out.text(text));
}

/// The names of the files that were added, removed or changed.
pub fn difference<'a>(then: &'a [HashedFile], now: &'a [HashedFile]) -> BTreeSet<&'a str> {
    let (then, now): (BTreeSet<_>, BTreeSet<_>) = (then.iter().collect(), now.iter().collect());
    then.symmetric_difference(&now).map(|(name, _)| name.as_str()).collect()
}
