//! Installing into one file, or uninstalling from it.

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use similar::Algorithm;
use similar::udiff::unified_diff;

use super::content::{self, Content, Contents, Past, Role};
use super::program::Program;
use super::sharing::{self, Sharer};
use super::site::Site;
use super::{Direction, ledger};

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FileOutcome {
    Created,
    Updated,
    Removed,
    Unchanged,
    #[default]
    #[serde(rename = "left alone")]
    LeftAlone,
}

/// What happened, or would happen, to one file.
#[derive(Default, Serialize)]
pub struct ConfigChange {
    pub backup: Option<String>,
    pub outcome: FileOutcome,
    pub path: String,
    /// Why it was left alone.
    pub problem: Option<String>,
    #[serde(skip)]
    pub diff: String,
    /// What of the user's was kept, where that could surprise.
    #[serde(skip)]
    pub notes: Vec<String>,
    /// Why the harness will not load the file, though the install is in it.
    #[serde(skip)]
    pub flaw: Option<String>,
}

/// `others` are the sites that may share a file with this one.
pub fn site(
    site: &Site,
    others: &[Site],
    program: &Program,
    direction: Direction,
    with_skills: bool,
    dry_run: bool,
) -> Vec<ConfigChange> {
    // Asked first, since changing the hooks changes the answer.
    let earlier = site.unrecorded_install();
    let mut files = site.files(program);
    files.retain(|_, contents| with_skills || !content::has(contents, Role::Skill));
    let change = |(path, contents): (&PathBuf, &Vec<_>)| {
        let plan = FilePlan::new(site, others, path, contents, direction, earlier.as_ref());
        plan.and_then(|plan| plan.carry_out(dry_run)).unwrap_or_else(|problem| ConfigChange {
            path: path.display().to_string(),

            problem: Some(problem),
            ..ConfigChange::default()
        })
    };
    files.iter().map(change).collect()
}

/// The texts of one file, each `None` where there is no file.
pub struct FilePlan<'a> {
    site: &'a Site<'a>,
    path: &'a Path,
    contents: &'a Contents,
    direction: Direction,
    past: Past,
    sharers: Vec<Sharer>,
    /// Whether the file is as the last install left it.
    is_untouched: bool,
    before: Option<String>,
    /// Without `scope`'s entries.
    bare: Option<String>,
    after: Option<String>,
}

impl<'a> FilePlan<'a> {
    /// Fails with the reason for leaving the file alone.
    pub fn new(
        site: &'a Site<'a>,
        others: &[Site],
        path: &'a Path,
        contents: &'a Contents,
        direction: Direction,
        earlier: Option<&Program>,
    ) -> Result<FilePlan<'a>, String> {
        let before = ledger::read(path)?;
        let past = site.past(path, before.as_deref(), earlier);
        let entry = site.machine.ledger.entry(path);
        let is_untouched = entry.as_ref().is_some_and(|it| Some(&it.installed) == before.as_ref());
        // With no record, only a file that is named for `scope` is known to have been made for it.
        let is_own =
            || path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("scope"));
        let was_created =
            entry.as_ref().map_or_else(is_own, |it| it.original.is_none()) && !path.is_symlink();
        let is_blank =
            |text: &str| ["", "{}", "[]"].contains(&&*text.split_whitespace().collect::<String>());
        let sharers = sharing::sharers(path, others);
        let is_shared = |content: &dyn Content| sharers.iter().any(|sharer| sharer.uses(content));
        let leaves_some = direction == Direction::Uninstall && !sharers.is_empty();
        let bare = match entry {
            // So it can be put back to the byte.
            Some(entry) if is_untouched && !leaves_some => Ok(entry.original),
            _ => contents
                .iter()
                .filter(|content| !(leaves_some && is_shared(content.as_ref())))
                .try_fold(before.clone(), |text, content| content.take_out(text, &past))
                .map(|rest| rest.filter(|rest| !(was_created && is_blank(rest)))),
        };
        let after = match direction {
            Direction::Install => {
                let shared = || sharers.iter().find_map(|it| it.clash(site, contents));
                if let Some(clash) = site.harness.clash(site, path).or_else(shared) {
                    return Err(clash);
                }
                Some(content::merge_all(contents, before.as_deref().unwrap_or_default(), &past)?)
            }
            Direction::Uninstall => bare.clone()?,
        };
        let bare = bare.unwrap_or_else(|_| before.clone());
        Ok(FilePlan {
            site,
            path,
            contents,
            direction,
            past,
            sharers,
            is_untouched,
            before,
            bare,
            after,
        })
    }

    fn carry_out(&self, dry_run: bool) -> Result<ConfigChange, String> {
        let backup = if dry_run { Ok(None) } else { self.write() };
        let backup = backup.map_err(|error| format!("it cannot be written: {error}"))?;
        let outcome = match (&self.before, &self.after) {
            (before, after) if before == after => FileOutcome::Unchanged,
            (None, _) => FileOutcome::Created,
            (_, None) => FileOutcome::Removed,
            _ => FileOutcome::Updated,
        };
        let path = self.path.display().to_string();
        let [before, after] =
            [&self.before, &self.after].map(|it| it.as_deref().unwrap_or_default());
        // No context lines: these files hold keys and tokens.
        let diff = unified_diff(Algorithm::Myers, before, after, 0, Some((&path, &path)));
        let backup = backup.map(|path| path.display().to_string());
        let flaw =
            self.site.flaw(self.path, after).filter(|_| self.direction == Direction::Install);
        Ok(ConfigChange {
            path,
            outcome,
            problem: None,
            backup,
            diff,
            flaw,
            notes: self.notes(after),
        })
    }

    /// Returns the backup, if one was needed.
    fn write(&self) -> io::Result<Option<PathBuf>> {
        let (ledger, path) = (&self.site.machine.ledger, self.path);
        let is_same = self.before == self.after;
        let replaced = self.before.as_deref().filter(|_| !is_same);
        let backup = replaced.filter(|_| !self.is_untouched).map(|text| ledger.back_up(path, text));
        let backup = backup.transpose()?;
        if let Some(text) = replaced.filter(|_| content::has(self.contents, Role::Hooks)) {
            self.site.harness.before_hooks_change(self.site, path, text)?;
        }
        match (self.direction, &self.site.project) {
            (Direction::Install, Some(root)) => ledger.add_project(root)?,
            (Direction::Install, None) => {}
            (Direction::Uninstall, _) => self.hand_over()?,
        }
        match (self.direction, &self.after) {
            (Direction::Install, Some(installed)) => {
                let offered = content::offer(self.contents);
                // A file that needed no change is recorded too: what it has is then the user's.
                if !(is_same && self.past.is_recorded && self.past.offered == offered) {
                    ledger.install(path, self.bare.clone(), installed, offered)?;
                }
            }
            _ if is_same => ledger.forget(path)?,
            _ => ledger.uninstall(path, self.after.as_deref())?,
        }
        Ok(backup)
    }

    /// An install that came later took this one's entries for the user's, and would leave them.
    fn hand_over(&self) -> io::Result<()> {
        let ledger = &self.site.machine.ledger;
        let without = |text: Option<String>| {
            let mut contents = self.contents.iter();
            contents
                .try_fold(text.clone(), |text, it| it.take_out(text, &self.past))
                .unwrap_or(text)
        };
        self.sharers.iter().try_for_each(|heir| ledger.hand_over(self.path, &heir.path, without))
    }

    fn notes(&self, after: &str) -> Vec<String> {
        let (path, offered, mut notes) =
            (self.path.display(), content::offer(self.contents), Vec::new());
        let before = self.before.as_deref().unwrap_or_default();
        if self.contents.iter().any(|it| it.is_hand_written(before, &self.past)) {
            notes.push(format!(
                "The server named scope in {path} is your own entry, and stays as it is."
            ));
        }
        if self.direction == Direction::Install
            && self.contents.iter().any(|it| it.is_edited(after, &offered))
        {
            notes.push(format!(
                "Your changes to scope's entries in {path} were kept. To drop them, uninstall and \
                 install again."
            ));
        }
        let user =
            self.sharers.iter().find(|sharer| self.contents.iter().any(|it| sharer.uses(&**it)));
        if let (Direction::Uninstall, Some(user)) = (self.direction, user) {
            let other = user.path.display();
            notes.push(format!("{path} is also {other}. What that install uses stays."));
        }
        notes
    }
}
