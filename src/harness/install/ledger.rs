//! Writing users' files safely, and remembering what they held before.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::time::Time;
use crate::base::{limits, private};
use crate::workspace::file;

/// Claude Code keeps its history in its configuration file.
const LARGEST_FILE: usize = 256 << 20;

pub struct Ledger {
    dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct LedgerEntry {
    /// `None` if there was no file.
    pub original: Option<String>,
    pub installed: String,
    /// What the install would have written into an empty file.
    pub offered: Option<String>,
    pub at: Time,
    /// How many folders above the file were made for it, or for one beside it.
    new_folders: usize,
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>, String> {
    if path.exists() && !path.is_file() {
        return Err("it is not a file".to_owned());
    }
    match File::open(path).and_then(|file| limits::read_text(file, LARGEST_FILE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some).map_err(|error| format!("it cannot be read: {error}")),
    }
}

impl Ledger {
    pub fn new(user_dir: &Path) -> Ledger {
        Ledger { dir: user_dir.join("installs") }
    }

    pub fn exists(&self) -> bool {
        self.dir.exists()
    }

    fn folder(&self, path: &Path) -> PathBuf {
        self.dir.join(&blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex()[..16])
    }

    pub fn entry(&self, path: &Path) -> Option<LedgerEntry> {
        serde_json::from_slice(&fs::read(self.folder(path).join("entry.json")).ok()?).ok()
    }

    /// The projects that have been installed into.
    pub fn projects(&self) -> Vec<PathBuf> {
        let folders = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let roots = folders.filter_map(|it| fs::read_to_string(it.path().join("project")).ok());
        roots.map(PathBuf::from).collect()
    }

    pub fn add_project(&self, root: &Path) -> io::Result<()> {
        private::replace(&self.folder(root).join("project"), root.to_string_lossy().as_bytes())
    }

    /// Makes the install at `heir` answer for what the one at `path` added to the same file.
    /// `without` takes that out of a text.
    pub fn hand_over(
        &self,
        path: &Path,
        heir: &Path,
        without: impl FnOnce(Option<String>) -> Option<String>,
    ) -> io::Result<()> {
        let (Some(leaving), Some(mut entry)) = (self.entry(path), self.entry(heir)) else {
            return Ok(());
        };
        entry.original = leaving.original.and(without(entry.original));
        // Folders further up may be on the other side of the link.
        entry.new_folders = entry.new_folders.max(leaving.new_folders.min(1));
        private::replace(&self.folder(heir).join("entry.json"), &serde_json::to_vec(&entry)?)
    }

    /// Where a harness keeps something of its own about a file. It outlasts an uninstall.
    pub fn beside(&self, path: &Path, name: &str) -> PathBuf {
        self.folder(path).join(name)
    }

    /// Backups are kept here and not beside the file, where they would end up in a commit.
    pub fn back_up(&self, path: &Path, text: &str) -> io::Result<PathBuf> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let backup = self.folder(path).join(format!("{name}.{}.bak", Time::now().0));
        private::create_once(&backup, text.as_bytes()).map(|()| backup)
    }

    pub fn install(
        &self,
        path: &Path,
        original: Option<String>,
        installed: &str,
        offered: String,
    ) -> io::Result<()> {
        let is_ours =
            |folder: &&Path| !folder.exists() || self.folder(folder).join("made").exists();
        let new_folders: Vec<_> = path.ancestors().skip(1).take_while(is_ours).collect();
        new_folders
            .iter()
            .try_for_each(|folder| private::replace(&self.folder(folder).join("made"), b""))?;
        if read(path).ok().flatten().as_deref() != Some(installed) {
            write(path, installed)?;
        }
        let entry = LedgerEntry {
            original,
            installed: installed.into(),
            offered: Some(offered),
            at: Time::now(),
            new_folders: new_folders.len(),
        };
        private::replace(&self.folder(path).join("entry.json"), &serde_json::to_vec(&entry)?)
    }

    /// With no `text` the file goes, and so do the folders made for it once they are empty.
    pub fn uninstall(&self, path: &Path, text: Option<&str>) -> io::Result<()> {
        match text {
            Some(text) => write(path, text)?,
            None => fs::remove_file(file::resolve(path))?,
        }
        for folder in
            path.ancestors().skip(1).take(self.entry(path).map_or(0, |entry| entry.new_folders))
        {
            if fs::remove_dir(folder).is_ok() {
                let _ = fs::remove_file(self.folder(folder).join("made"));
            }
        }
        self.forget(path)
    }

    pub fn forget(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(self.folder(path).join("entry.json"))
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }
}

/// Replaces the file that `path` leads to, whole or not at all, and keeps its permissions.
fn write(path: &Path, text: &str) -> io::Result<()> {
    let path = file::resolve(path);
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    private::check_writable(&path)?;
    fs::create_dir_all(folder)?;
    let old = fs::metadata(&path).ok();
    let mut draft = match old {
        Some(_) => private::draft(&path)?,
        None => tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?,
    };
    draft.write_all(text.as_bytes())?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root can do this, and only root needs to.
            let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
        }
    }
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|failed| failed.error)
}
