//! One harness's configuration, and what `scope` has in it.

use std::env;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::content::{self, Content, Past, Piece, Role, SKILLS, Skill};
use super::ledger::{self, Ledger};
use super::program::Program;
use crate::domain::refuse;
use crate::error::Result;
use crate::harness::{ALL, Harness, Offer, Spec};
use crate::workspace::{Finder, config, file};

/// `scope`'s tools, as far as approvals tell them apart.
pub struct ToolNames {
    /// All but those that run the project's programs.
    pub harmless: Vec<&'static str>,
    /// Those that may post to Linear.
    pub posting: Vec<&'static str>,
}

/// What is the same for every site that one command looks at.
pub struct Machine {
    finder: Finder,
    /// The user's home directory.
    pub home: PathBuf,
    pub ledger: Ledger,
    /// The project that the command runs in.
    pub root: Option<PathBuf>,
    /// The variables that its checks need.
    pub needed: Vec<String>,
    pub tools: ToolNames,
}

impl Machine {
    pub fn new(finder: &Finder, root: Option<PathBuf>, tools: ToolNames) -> Result<Machine> {
        let (Some(home), Some(user_dir)) = (finder.home.clone(), finder.user_dir()) else {
            refuse!(CannotInstall, "there is no home directory", hint = "Set HOME")
        };
        let needed = root.as_deref().map(config::needed_variables).unwrap_or_default();
        let (finder, ledger) = (finder.clone(), Ledger::new(&user_dir));
        Ok(Machine { finder, home, ledger, root, needed, tools })
    }

    /// The folder that a variable names, if it is set.
    pub fn moved(&self, variable: &str) -> Option<PathBuf> {
        let path = env::var_os(variable).filter(|path| !path.is_empty())?;
        Some(self.finder.expand(Path::new(&path)))
    }

    pub fn xdg_config(&self) -> PathBuf {
        self.moved("XDG_CONFIG_HOME").unwrap_or(self.home.join(".config"))
    }

    /// The user's site.
    pub fn site(&self, harness: &'static dyn Harness) -> Site<'_> {
        Site { machine: self, harness, home: harness.home(self), project: None, profile: None }
    }

    /// Every harness's site for the user, in this project, and in those that were installed into.
    pub(super) fn all_sites(&self) -> Vec<Site<'_>> {
        let roots: Vec<_> = self.ledger.projects().into_iter().chain(self.root.clone()).collect();
        let places = || [None].into_iter().chain(roots.iter().map(|root| Some(root.as_path())));
        ALL.iter().flat_map(|it| places().map(|root| self.site(*it).in_project(root))).collect()
    }
}

#[derive(Clone)]
pub struct Site<'a> {
    pub machine: &'a Machine,
    pub harness: &'static dyn Harness,
    /// The harness's own folder for this user.
    pub home: PathBuf,
    /// Set for a project's files.
    pub project: Option<PathBuf>,
    /// One of the harness's profiles, instead of all of them.
    pub profile: Option<String>,
}

impl Site<'_> {
    pub fn in_project(&self, root: Option<&Path>) -> Self {
        Site { project: root.map(Path::to_owned), ..self.clone() }
    }

    /// The command, `install` or `uninstall`, for just this site.
    pub fn command(&self, verb: &str) -> String {
        let profile = self.profile.as_ref().map(|name| format!(" --profile {name}"));
        let flag = profile.or(self.project.as_ref().map(|_| " --project".into()));
        format!("`scope {verb} {}{}`", self.harness.name(), flag.unwrap_or_default())
    }

    pub fn is_found(&self) -> bool {
        let spec = self.harness.spec();
        let is_in_project = self.project.as_ref().is_some_and(|it| it.join(spec.folder).is_dir());
        // Other programs use the folders of one that is only ever in a project.
        let is_there = || self.home.is_dir() || is_in_project || which::which(spec.name).is_ok();
        (spec.offer != Offer::InProject && is_there()) || self.is_attached()
    }

    /// Whether an install has been run here, on this machine or a teammate's.
    fn is_attached(&self) -> bool {
        let is_there = |piece: &Piece| {
            let text = ledger::read(&piece.path).ok().flatten().unwrap_or_default();
            // A server's entry may be the user's own.
            !piece.content.is_only(Role::Server)
                && !piece.content.programs(&text, &Past::default()).is_empty()
        };
        self.was_tried() || self.pieces(&Program::by_name()).iter().any(is_there)
    }

    /// Whether an install or an uninstall that names no harness takes this site in.
    pub fn is_offered(&self) -> bool {
        match self.harness.spec().offer {
            Offer::WhenFound => self.is_found(),
            _ => self.is_attached(),
        }
    }

    /// Whether the project's files would be the user's own, as they are in the home folder.
    pub fn overlaps_user(&self) -> bool {
        self.project.as_ref().is_some_and(|root| {
            *root == self.machine.home || file::resolve(&self.folder()) == file::resolve(&self.home)
        })
    }

    /// The folder that is installed into.
    pub fn folder(&self) -> PathBuf {
        let Spec { folder, project_folder, .. } = self.harness.spec();
        self.project
            .as_ref()
            .map_or(self.home.clone(), |it| it.join(project_folder.unwrap_or(folder)))
    }

    pub(super) fn skills(&self) -> PathBuf {
        self.harness.skills_parent(self).join("skills")
    }

    pub fn pieces(&self, program: &Program) -> Vec<Piece> {
        let program = if self.project.is_some() { &Program::by_name() } else { program };
        let (mut pieces, skills) = (self.harness.pieces(self, program), self.skills());
        let skill = |(name, text)| Piece::new(skills.join(name).join("SKILL.md"), Skill(text));
        pieces.extend(SKILLS.map(skill));
        pieces
    }

    pub(super) fn files(&self, program: &Program) -> IndexMap<PathBuf, Vec<Box<dyn Content>>> {
        let mut files = IndexMap::<_, Vec<_>>::new();
        for piece in self.pieces(program) {
            files.entry(piece.path).or_default().push(piece.content);
        }
        files
    }

    pub(super) fn hooks(&self) -> Option<Piece> {
        self.pieces(&Program::by_name()).into_iter().find(|it| it.content.is_only(Role::Hooks))
    }

    /// The program of an install that the ledger does not know, such as a teammate's. Its hooks
    /// give it away, since only `scope install` writes them in that form.
    pub(super) fn unrecorded_install(&self) -> Option<Program> {
        // Where there are only skills, their own text has to do.
        let Some(hooks) = self.hooks() else { return Some(Program::by_name()) };
        if self.machine.ledger.entry(&hooks.path).is_some() {
            return None;
        }
        hooks.content.programs(&ledger::read(&hooks.path).ok()??, &Past::default()).pop()
    }

    /// `earlier` is the [`Site::unrecorded_install`].
    pub fn past(&self, path: &Path, text: Option<&str>, earlier: Option<&Program>) -> Past {
        let Some(text) = text else { return Past::default() };
        match (self.machine.ledger.entry(path), earlier) {
            (Some(entry), _) => Past {
                original: entry.original.unwrap_or_default(),
                offered: entry.offered.unwrap_or(entry.installed),
                is_recorded: true,
            },
            (None, Some(program)) => {
                let offered = self.files(program).get(path).map(|it| content::offer(it));
                Past { offered: offered.unwrap_or_default(), ..Past::default() }
            }
            (None, None) => Past { original: text.to_owned(), ..Past::default() },
        }
    }

    /// Why the harness will not load this file, and the fix.
    pub(super) fn flaw(&self, path: &Path, text: &str) -> Option<String> {
        let why = self.harness.syntax_flaw(path, text)?;
        Some(format!("{} will not load {}: {why}. Mend that", self.harness.name(), path.display()))
    }

    /// The parts that the harness's own settings shut out, each with why.
    pub(super) fn obstacles(&self) -> Vec<(Role, String)> {
        let roles = [Role::Server, Role::Hooks, Role::Skill].into_iter();
        roles.filter_map(|role| Some((role, self.harness.obstacle(self, role)?))).collect()
    }
}
