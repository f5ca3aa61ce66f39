//! Reading a harness's own settings, which may shut out the server, the hooks or the skills.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::site::Site;
use super::{json, ledger};

/// A harness's files of settings, the weightiest first.
pub struct Layers(pub Vec<(PathBuf, Value)>);

/// The file of this name in the site's project, and the user's.
pub fn paths(site: &Site, name: &str) -> [PathBuf; 2] {
    [site.folder().join(name), site.home.join(name)]
}

/// For a harness that does not start if it cannot load one of these files.
pub fn unloadable(site: &Site, name: &str) -> Option<String> {
    paths(site, name).iter().find_map(|path| site.flaw(path, &ledger::read(path).ok()??))
}

pub fn read(path: &Path) -> Option<Value> {
    json::value(&ledger::read(path).ok()??).ok()
}

impl Layers {
    pub fn read(
        paths: impl IntoIterator<Item = PathBuf>,
        read: fn(&Path) -> Option<Value>,
    ) -> Self {
        Layers(paths.into_iter().filter_map(|path| read(&path).map(|it| (path, it))).collect())
    }

    /// The files that set a dotted key, each with its value.
    pub fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a Path, &'a Value)> {
        let values = self.0.iter().map(move |(path, file)| {
            (path.as_path(), key.split('.').fold(file, |value, part| &value[part]))
        });
        values.filter(|(_, value)| !value.is_null())
    }

    /// The file that decides a switch, if it sets it to `off`.
    pub fn switched<'a>(&'a self, key: &'a str, off: bool) -> Option<&'a Path> {
        self.values(key).next().filter(|(_, value)| **value == off).map(|(path, _)| path)
    }

    /// The first file with such an item in a list.
    pub fn listing<'a>(&'a self, key: &'a str, is: impl Fn(&Value) -> bool) -> Option<&'a Path> {
        self.values(key).find(|(_, list)| json::items(list).iter().any(&is)).map(|(path, _)| path)
    }

    /// `keys` are the names of one switch.
    pub fn hooks_off(&self, keys: &[&str], off: bool) -> Option<String> {
        let key = keys.iter().find(|key| self.values(key).next().is_some())?;
        let path = self.switched(key, off)?.display();
        Some(format!("{path} switches hooks off. Remove its {key}"))
    }

    /// The server is shut out by an item of this list.
    pub fn denial(&self, key: &str, is_scope: impl Fn(&Value) -> bool) -> Option<String> {
        Some(shut_out(self.listing(key, is_scope)?, &format!("Take it out of {key}")))
    }

    /// The server is started, but this list lets none of its tools through.
    pub fn no_tools(&self, key: &str) -> Option<String> {
        let (path, list) = self.values(key).next()?;
        json::items(list).is_empty().then(|| shut_out(path, &format!("Remove its {key}")))
    }
}

pub fn shut_out(path: &Path, fix: &str) -> String {
    format!("{} shuts scope's server out. {fix}", path.display())
}
