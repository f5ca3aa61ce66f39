//! Which files are content: the tracked ones, and the untracked ones that are not ignored.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::workspace::git::{FileKind, MAX_NESTING};
use crate::workspace::{Git, Workspace};

/// Says whether an untracked file is only the product of a tool.
pub type IsByProduct = fn(&Workspace, &str) -> bool;

#[derive(Default)]
pub struct Listing {
    /// Sorted, and from the top of the project. A tracked file that was deleted may be among them.
    pub names: Vec<OsString>,
    /// Those of them that are symbolic links.
    pub links: Vec<String>,
    /// The files that git may have left out of this checkout, each with the id of its content.
    pub sparse: BTreeMap<String, String>,
    /// Why some files are not listed, if any is not.
    pub fault: Option<String>,
}

impl Listing {
    pub fn take(workspace: &Workspace, is_by_product: IsByProduct) -> Listing {
        let mut listing = Listing::default();
        match &workspace.git {
            Some(git) => listing.add_from_git(workspace, git, "", 0, is_by_product),
            None => listing.add_from_disk(workspace, "", is_by_product),
        }
        listing.names.sort();
        listing.names.dedup();
        listing
    }

    /// The files in a folder that is not the project's, named by the way there.
    pub fn outside(workspace: &Workspace, dir: &str, is_by_product: IsByProduct) -> Listing {
        let mut listing = Listing::default();
        listing.add_from_disk(workspace, dir, is_by_product);
        listing
    }

    /// The names that start with `prefix`.
    pub fn starting(&self, prefix: String) -> impl Iterator<Item = &str> {
        let first = self.names.partition_point(|it| it.as_encoded_bytes() < prefix.as_bytes());
        let names = self.names[first..].iter().filter_map(|name| name.to_str());
        names.take_while(move |name| name.starts_with(&prefix))
    }

    fn add_from_git(
        &mut self,
        workspace: &Workspace,
        git: &Git,
        prefix: &str,
        depth: usize,
        is_by_product: IsByProduct,
    ) {
        let files = match git.files(&workspace.root.join(prefix)) {
            Ok(files) => files,
            Err(why) => return self.fault = Some(why),
        };
        for mut file in files {
            file.name.splice(..0, prefix.bytes());
            let name = String::from_utf8_lossy(&file.name);
            if !file.is_tracked && is_by_product(workspace, &name) {
                continue;
            } else if file.kind == FileKind::Repository {
                let folder = format!("{}/", name.trim_end_matches('/'));
                if let Some(inner) = git.inner(&workspace.root.join(&folder))
                    && depth < MAX_NESTING
                {
                    self.add_from_git(workspace, &inner, &folder, depth + 1, is_by_product);
                }
                continue;
            } else if file.kind == FileKind::Link {
                self.links.push(name.to_string());
            }
            if let Some(object) = file.unwatched.filter(|_| file.is_skipped && depth == 0) {
                self.sparse.insert(name.to_string(), object);
            }
            self.names.push(os_string(file.name));
        }
    }

    fn add_from_disk(&mut self, workspace: &Workspace, dir: &str, is_by_product: IsByProduct) {
        let (within, top) = (workspace.clone(), workspace.root.join(dir));
        let mut walker = ignore::WalkBuilder::new(&top);
        walker.standard_filters(false).git_ignore(true).require_git(false);
        walker.filter_entry(move |entry| {
            let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
            !is_by_product(&within, &(within.name_of(entry.path()) + slash))
        });
        for entry in walker.build() {
            match entry {
                Err(error) => self.fault = Some(error.to_string()),
                Ok(entry) if entry.file_type().is_none_or(|kind| kind.is_dir()) => {}
                Ok(entry) => {
                    let path = entry.path();
                    self.links.extend(entry.path_is_symlink().then(|| workspace.name_of(path)));
                    let name: PathBuf = match cfg!(windows) {
                        true => workspace.name_of(path).into(),
                        false => path.strip_prefix(&workspace.root).unwrap_or(Path::new("")).into(),
                    };
                    self.names.push(name.into());
                }
            }
        }
    }
}

fn os_string(name: Vec<u8>) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(name);
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&name).into_owned().into();
}
