//! Finding the project, its log and the checkout from a folder. Finding creates nothing.

mod adopt;
mod barred;
pub mod config;
pub mod file;
pub mod git;
pub mod git_diffs;
mod git_history;
pub mod git_merging;
pub mod git_refs;
pub mod notes;
pub mod presence;
mod remote;
pub mod shell;

use std::path::{Path, PathBuf};
use std::{env, fs};

pub use barred::{Barred, not_adopted};
pub use git::Git;

use crate::base::private;
use crate::domain::{CheckoutId, refuse};
use crate::error::Result;
use crate::log::{Address, LogError, REMOTE, is_address, random_id, sibling};

const LOG_FILE: &str = "log.redb";

/// The settings that are the same for every folder that this process looks at.
#[derive(Clone, Debug, Default)]
pub struct Finder {
    /// A log named by the user, and where it was named.
    db: Option<(PathBuf, &'static str)>,
    /// A database named in its place, or what is wrong with the address.
    pub remote: Option<Result<Address, String>>,
    pub home: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Workspace {
    /// The top folder of the project in this checkout.
    pub root: PathBuf,
    pub log: PathBuf,
    /// Why the log is that one.
    pub why: &'static str,
    pub git: Option<Git>,
    /// A `.scope` that was passed over because the user has not adopted it.
    pub ignored: Option<PathBuf>,
    /// The database that the user named for this project. `log` is then only where the client's own
    /// files go.
    pub named_remote: Option<Result<Address, String>>,
    /// The folder that keeps this checkout's id. There is none for a plain folder whose log is
    /// elsewhere.
    own_dir: Option<PathBuf>,
}

impl Finder {
    pub fn new(db_flag: Option<PathBuf>) -> Finder {
        let home = env::home_dir().map(|home| dunce::canonicalize(&home).unwrap_or(home));
        let from_env = ["SCOPE_DB", "SCOPE_MCP_DB"].into_iter().find_map(|name| {
            Some((env::var_os(name).filter(|value| !value.is_empty())?.into(), name))
        });
        let mut finder = Finder { db: None, remote: None, home };
        let db = db_flag.map(|path| (path, "--db")).or(from_env);
        match db
            .as_ref()
            .and_then(|(path, _): &(PathBuf, _)| path.to_str())
            .filter(|text| is_address(text))
        {
            Some(url) => {
                finder.remote =
                    Some(Address::parse(url, &env::var("SCOPE_PROJECT").unwrap_or_default()))
            }
            None => finder.db = db.map(|(path, source)| (finder.expand(&path), source)),
        }
        finder
    }

    pub fn with_home(self, home: &Path) -> Finder {
        Finder { home: Some(home.into()), ..self }
    }

    pub fn named_log(&self) -> Option<&Path> {
        self.db.as_ref().map(|(log, _)| log.as_path())
    }

    /// An absolute path, with a leading `~` taken as the home directory.
    pub fn expand(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => std::path::absolute(file::native(path)).unwrap_or_else(|_| path.to_owned()),
        }
    }

    /// The same, for a path that is relative to `folder`.
    pub fn expand_from(&self, folder: &Path, path: &Path) -> PathBuf {
        if path.starts_with("~") {
            self.expand(path)
        } else {
            self.expand(&self.expand(folder).join(file::native(path)))
        }
    }

    /// The project that a resolved folder is in, whether or not the folder exists yet.
    pub fn owner(&self, folder: &Path) -> Option<Workspace> {
        self.walk_up(folder, &mut None).map(|workspace| self.with_named_log(workspace))
    }

    /// Stands for all that is outside every project. Its files go by their whole paths.
    pub fn outside(&self) -> Option<Workspace> {
        let log =
            self.user_dir().map(|dir| dir.join(LOG_FILE)).or_else(|| Some(self.db.clone()?.0))?;
        let workspace = Workspace {
            root: PathBuf::new(),
            log,
            why: "the user's log",
            git: None,
            ignored: None,
            named_remote: None,
            own_dir: None,
        };
        Some(self.with_named_log(workspace))
    }

    /// Where `scope` keeps what belongs to the user and to no project. It depends on the home
    /// directory alone, because some harnesses pass their servers no other variable.
    pub fn user_dir(&self) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(".local").join("state").join("scope"))
    }

    pub fn find(&self, folder: &Path) -> Result<Workspace> {
        let folder = match dunce::canonicalize(self.expand(folder)) {
            Ok(folder) if folder.is_dir() => folder,
            Ok(_) => refuse!(NoWorkspace, "the workspace {} is not a folder", folder.display()),
            Err(cause) => {
                refuse!(NoWorkspace, "the workspace {} cannot be opened: {cause}", folder.display())
            }
        };
        let mut ignored = None;
        let found = self.walk_up(&folder, &mut ignored);
        let workspace =
            found.unwrap_or_else(|| Workspace::here(&folder, None, "there is no repository here"));
        Ok(self.with_named_log(Workspace {
            ignored,
            named_remote: self.remote.clone(),
            ..workspace
        }))
    }

    /// The home directory is a project only for someone who works in it directly. A repository of
    /// dotfiles must not swallow every folder below.
    fn ancestors<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        let at_home = self.home.as_deref() == Some(folder);
        let below_home = move |dir: &&Path| at_home || self.home.as_deref() != Some(dir);
        folder.ancestors().take_while(below_home).take(if at_home { 1 } else { usize::MAX })
    }

    fn walk_up(&self, folder: &Path, ignored: &mut Option<PathBuf>) -> Option<Workspace> {
        for dir in self.ancestors(folder) {
            let own = dir.join(".scope");
            if fs::symlink_metadata(&own).is_ok_and(|metadata| !metadata.is_file()) {
                let git = self.ancestors(dir).find_map(Git::at);
                if adopt::is_trusted(&own, git.as_ref()) {
                    return Some(Workspace::here(dir, git, "the nearest .scope folder"));
                }
                ignored.get_or_insert(own);
            }
            if let Some(git) = Git::at(dir) {
                let log = git.common.join("scope").join(LOG_FILE);
                let has_log = log.exists() || sibling(&log, REMOTE).exists();
                let above = || self.ancestors(dir).skip(1).find_map(Git::at);
                if !has_log && above().is_some_and(|above| above.has_submodule(dir)) {
                    continue;
                }
                return Some(Workspace {
                    root: dir.to_owned(),
                    log,
                    why: "the repository's log, shared by its worktrees",
                    own_dir: Some(git.dir.join("scope")),
                    git: Some(git),
                    ignored: None,
                    named_remote: None,
                });
            }
        }
        None
    }

    fn with_named_log(&self, mut workspace: Workspace) -> Workspace {
        if let Some((log, source)) = &self.db {
            workspace.own_dir.take_if(|dir| {
                workspace.git.is_none() && (!dir.exists() || workspace.ignored.is_some())
            });
            (workspace.log, workspace.why) = (log.clone(), source);
        }
        workspace
    }

    /// Gives `folder` a log of its own, or adopts the `.scope` that is there.
    pub fn claim_folder(&self, folder: &Path) -> Result<Workspace> {
        if let Some((log, source)) = &self.db {
            refuse!(
                BadArgument,
                "--here conflicts with {source}, which names {}",
                log.display(),
                hint = "Leave one out"
            );
        }
        let folder = dunce::canonicalize(folder).map_err(LogError::io("open", folder))?;
        let dir = folder.join(".scope");
        adopt::adopt(&dir).map_err(LogError::io("write", &dir))?;
        self.find(&folder)
    }
}

impl Workspace {
    /// A place that has no files, for a log kept in memory.
    #[cfg(any(test, feature = "fuzzing"))]
    pub fn imaginary(root: &str) -> Workspace {
        Workspace { own_dir: None, ..Workspace::here(Path::new(root), None, "a test") }
    }

    fn here(root: &Path, git: Option<Git>, why: &'static str) -> Workspace {
        let dir = root.join(".scope");
        let log = dir.join(LOG_FILE);
        Workspace {
            root: root.to_owned(),
            log,
            why,
            git,
            ignored: None,
            named_remote: None,
            own_dir: Some(dir),
        }
    }

    /// The ignored `.scope`, if the only log that this folder could have is inside it.
    pub fn barred(&self) -> Option<&Path> {
        self.ignored.as_deref().filter(|dir| self.log.starts_with(dir))
    }

    /// This place, with the database that was named for `other`.
    pub fn named_like(self, other: &Workspace) -> Workspace {
        Workspace { named_remote: other.named_remote.clone(), ..self }
    }

    /// The name that a clone of this repository would most likely choose too.
    pub fn default_project(&self) -> String {
        let origin = self
            .git
            .as_ref()
            .filter(|git| git.root == self.root)
            .and_then(|git| git.line(&["config", "remote.origin.url"]));
        let folder = self
            .git
            .as_ref()
            .filter(|git| git.root == self.root && git.common.ends_with(".git"))
            .and_then(|git| git.common.parent());
        let path = origin.unwrap_or_else(|| folder.unwrap_or(&self.root).display().to_string());
        let name =
            path.trim_end_matches(['/', '.']).rsplit(['/', '\\', ':']).next().unwrap_or_default();
        name.trim_end_matches(".git").to_owned()
    }

    /// False for a plain folder before its first write, which reading must not turn into a project.
    pub fn is_project(&self) -> bool {
        self.git.is_some() || self.log.parent().is_some_and(Path::exists)
    }

    pub fn is_outside(&self) -> bool {
        self.root.as_os_str().is_empty()
    }

    pub fn branch(&self) -> Option<String> {
        self.git.as_ref()?.branch()
    }

    /// The names that the branch had before, newest first.
    pub fn former_branches(&self) -> Vec<String> {
        self.git.as_ref().map(Git::former_branches).unwrap_or_default()
    }

    /// The checkout's id. Until [`Workspace::create_checkout_id`] has stored a random one, which
    /// survives a move, it is derived from the path.
    pub fn checkout(&self) -> CheckoutId {
        let stored =
            self.own_dir.as_ref().and_then(|dir| fs::read_to_string(dir.join("checkout")).ok());
        match stored.as_deref().map(str::trim) {
            Some(id) if id.len() == 16 && hex::decode(id).is_ok() => id.into(),
            _ => blake3::hash(self.root.as_os_str().as_encoded_bytes()).to_hex()[..16].into(),
        }
    }

    /// Creates the small files that go with a log, on the first write from this checkout. They
    /// are conveniences: the log works without them.
    pub fn create_checkout_id(&self) {
        let Some(dir) = self.own_dir.as_ref().filter(|dir| !dir.join("checkout").exists()) else {
            return;
        };
        if dir.ends_with(".scope") {
            let _ = adopt::adopt(dir);
        }
        let _ =
            private::create_once(&dir.join("checkout"), hex::encode(&random_id()[..8]).as_bytes());
    }

    /// Whether the user has switched the hooks off for this project.
    pub fn hooks_are_off(&self) -> bool {
        self.barred().is_none() && self.beside_log("off").exists()
    }

    pub fn switch_hooks(&self, on: bool) -> Result<(), LogError> {
        if on != self.hooks_are_off() {
            return Ok(());
        } else if let Some(dir) = self.barred() {
            return Err(LogError::Other(not_adopted(dir)));
        }
        self.create_checkout_id();
        let marker = self.beside_log("off");
        let switched = if on { fs::remove_file(&marker) } else { private::replace(&marker, b"") };
        switched.map_err(LogError::io("write", &marker))
    }

    /// A file that goes with the log, such as `log.redb.off`.
    pub fn beside_log(&self, extension: &str) -> PathBuf {
        sibling(&self.log, extension)
    }
}

/// What git calls the user, also outside a repository.
pub fn user_name(workspace: &Workspace) -> Option<String> {
    Git::outside(&workspace.root).line(&["config", "user.name"])
}
