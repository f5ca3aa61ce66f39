//! Installing into one file, or uninstalling from it.

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::content::{self, Content};
use super::ledger::{self, Ledger};
use super::past::{self, Past};
use super::sharing::{self, Sharer};
use super::{Direction, Program, Site, codex_trust, syntax};
use crate::harness::Harness;

/// What happened, or would happen, to one file.
#[derive(Default, Serialize)]
pub struct Change {
    pub path: String,
    /// `created`, `updated`, `removed`, `unchanged` or `left alone`.
    pub outcome: &'static str,
    pub problem: Option<String>,
    pub backup: Option<String>,
    #[serde(skip)]
    pub diff: String,
    /// What of the user's was kept, where that could surprise.
    #[serde(skip)]
    pub notes: Vec<String>,
    /// Why the harness will not load the file, though the install is in it.
    #[serde(skip)]
    pub flaw: Option<String>,
}

impl Change {
    pub fn is_sound(&self) -> bool {
        self.problem.is_none() && self.flaw.is_none()
    }
}

/// `others` are the sites that may share a file with this one.
pub fn site(
    site: &Site,
    others: &[Site],
    program: &Program,
    direction: Direction,
    with_skills: bool,
    dry_run: bool,
) -> Vec<Change> {
    // Asked first, since changing the hooks changes the answer.
    let earlier = past::unrecorded_install(site);
    let mut files = site.files(program);
    files.retain(|_, contents| with_skills || !matches!(contents[..], [Content::Skill(_)]));
    let change = |(path, contents): (&PathBuf, &Vec<Content>)| {
        let plan = Plan::new(site, others, path, contents, direction, earlier.as_ref());
        plan.and_then(|plan| plan.carry_out(dry_run)).unwrap_or_else(|problem| Change {
            path: path.display().to_string(),
            outcome: "left alone",
            problem: Some(problem),
            ..Change::default()
        })
    };
    files.iter().map(change).collect()
}

/// The texts of one file, each `None` where there is no file.
pub struct Plan<'a> {
    site: &'a Site,
    path: &'a Path,
    contents: &'a [Content],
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

impl<'a> Plan<'a> {
    /// Fails with the reason for leaving the file alone.
    pub fn new(
        site: &'a Site,
        others: &[Site],
        path: &'a Path,
        contents: &'a [Content],
        direction: Direction,
        earlier: Option<&Program>,
    ) -> Result<Plan<'a>, String> {
        let before = ledger::read(path)?;
        let past = Past::of(site, path, before.as_deref(), earlier);
        let entry = Ledger::new(&site.user_dir).entry(path);
        let is_untouched = entry.as_ref().is_some_and(|it| Some(&it.installed) == before.as_ref());
        let was_created =
            entry.as_ref().is_some_and(|it| it.original.is_none()) && !path.is_symlink();
        let is_blank =
            |text: &str| ["", "{}", "[]"].contains(&&*text.split_whitespace().collect::<String>());
        let sharers = sharing::sharers(path, others);
        let is_shared = |content: &Content| sharers.iter().any(|sharer| sharer.uses(content));
        let leaves_some = direction == Direction::Uninstall && !sharers.is_empty();
        let bare = match entry {
            // So it can be put back to the byte.
            Some(entry) if is_untouched && !leaves_some => Ok(entry.original),
            _ => contents
                .iter()
                .filter(|content| !(leaves_some && is_shared(content)))
                .try_fold(before.clone(), |text, content| content.remove(text, &past))
                .map(|rest| rest.filter(|rest| !(was_created && is_blank(rest)))),
        };
        let after = match direction {
            Direction::Install => {
                if let ([Content::PatchRows(..)], Some(clash)) = (contents, site.clash()) {
                    return Err(clash);
                }
                if let Some(clash) = sharers.iter().find_map(|it| it.clash(site.harness, contents))
                {
                    return Err(clash);
                }
                Some(content::merge_all(contents, before.as_deref().unwrap_or_default(), &past)?)
            }
            Direction::Uninstall => bare.clone()?,
        };
        let bare = bare.unwrap_or_else(|_| before.clone());
        Ok(Plan {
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

    fn carry_out(&self, dry_run: bool) -> Result<Change, String> {
        let backup = if dry_run { Ok(None) } else { self.write() };
        let backup = backup.map_err(|error| format!("it cannot be written: {error}"))?;
        let outcome = match (&self.before, &self.after) {
            (before, after) if before == after => "unchanged",
            (None, _) => "created",
            (_, None) => "removed",
            _ => "updated",
        };
        let path = self.path.display().to_string();
        let [before, after] =
            [&self.before, &self.after].map(|it| it.as_deref().unwrap_or_default());
        // No context lines: these files hold keys and tokens.
        let diff = similar::TextDiff::from_lines(before, after)
            .unified_diff()
            .context_radius(0)
            .header(&path, &path)
            .to_string();
        let backup = backup.map(|path| path.display().to_string());
        let flaw = syntax::flaw(self.site.harness, self.path, after);
        let flaw = flaw.filter(|_| self.direction == Direction::Install);
        Ok(Change { path, outcome, problem: None, backup, diff, flaw, notes: self.notes(after) })
    }

    /// Returns the backup, if one was needed.
    fn write(&self) -> io::Result<Option<PathBuf>> {
        let (ledger, path) = (Ledger::new(&self.site.user_dir), self.path);
        let is_same = self.before == self.after;
        let replaced = self.before.as_deref().filter(|_| !is_same);
        let backup = replaced.filter(|_| !self.is_untouched).map(|text| ledger.back_up(path, text));
        let backup = backup.transpose()?;
        if let (Some(text), Harness::Codex, [Content::Hooks(..)]) =
            (replaced, self.site.harness, self.contents)
        {
            codex_trust::remember(self.site, path, text)?;
        }
        match (self.direction, &self.site.project) {
            (Direction::Install, Some(root)) => ledger.add_project(root)?,
            (Direction::Install, None) => {}
            (Direction::Uninstall, _) => self.hand_over(&ledger)?,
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
    fn hand_over(&self, ledger: &Ledger) -> io::Result<()> {
        let without = |text: Option<String>| {
            let remove = |text, content: &Content| content.remove(text, &self.past);
            self.contents.iter().try_fold(text.clone(), remove).unwrap_or(text)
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
                "Your changes to scope's entries in {path} were kept. To drop them, uninstall and install again."
            ));
        }
        let user =
            self.sharers.iter().find(|sharer| self.contents.iter().any(|it| sharer.uses(it)));
        if let (Direction::Uninstall, Some(user)) = (self.direction, user) {
            let other = user.path.display();
            notes.push(format!("{path} is also {other}. What that install uses stays."));
        }
        notes
    }
}
