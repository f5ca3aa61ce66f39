//! Whether what is installed in a harness works.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use super::change::Plan;
use super::ledger::{self, Ledger};
use super::past::{self, Past};
use super::{
    Content, Direction, Program, Role, Site, all_sites, codex_trust, forward, hooks, json, level,
    level_meaning, site, switches, syntax,
};
use crate::base::time::{MINUTE, Time};
use crate::harness::Harness;
use crate::log::Notes;
use crate::ops::Context;
use crate::workspace::Finder;

#[derive(Serialize)]
pub struct Health {
    harness: &'static str,
    found: bool,
    home: String,
    profiles: Vec<String>,
    skill_roots: Vec<String>,
    /// The files that have something of `scope`'s in them.
    installed: Vec<String>,
    level: Option<char>,
    hook_last_fired_at: Option<String>,
    notes: Vec<String>,
    /// Whether an install would leave a file alone.
    #[serde(skip)]
    is_blocked: bool,
    #[serde(skip)]
    pub problems: Vec<String>,
}

/// Times at which something of a harness was seen to work. They are kept only for a user who has
/// run `scope install`.
fn signs(finder: &Finder) -> Option<Notes> {
    let dir = finder.user_dir().filter(|dir| Ledger::new(dir).exists())?;
    Some(Notes { dir: dir.join("signs") })
}

pub fn note_served(finder: &Finder, harness: &str) {
    let _ = signs(finder).map(|signs| signs.put(&format!("served/{harness}"), b""));
}

/// dsh's hooks can write only in the project, and in an empty project nothing is written.
pub fn note_fired(context: &Context, harness: Harness) {
    let key = format!("fired/{}", harness.name());
    if signs(&context.invocation.finder).is_none_or(|signs| signs.put(&key, b"").is_err()) {
        let _ = context.log.store.put_note(&key, b"");
    }
}

pub fn examine(context: &Context, harness: Harness) -> Option<Health> {
    let finder = &context.invocation.finder;
    let user = Site::of_user(finder, harness).ok()?.for_workspace(Some(&context.workspace.root));
    let project = user.in_project(Some(&context.workspace.root));
    let sites = [user.clone(), project.clone()]
        .into_iter()
        .filter(|site| !site.overlaps_user(finder))
        .chain(user.profiles().into_iter().map(|name| user.in_profile(Some(&name))));
    let roots = [user.folder(), project.folder()].into_iter();
    let shared = finder
        .home
        .iter()
        .chain([&context.workspace.root])
        .map(|top| top.join(".agents"))
        .filter(|_| harness != Harness::Claude);
    let sign = |what: &str| {
        signs(finder)
            .and_then(|signs| signs.get(&format!("{what}/{}", harness.name())))
            .map(|note| note.at)
    };
    let fired = sign("fired")
        .max(context.log.store.note(&format!("fired/{}", harness.name())).map(|note| note.at));
    let mut health = Health {
        harness: harness.name(),
        found: project.is_found(),
        home: user.home.display().to_string(),
        profiles: user.profiles(),
        skill_roots: roots
            .chain(shared)
            .map(|root| root.join("skills"))
            .filter(|root| root.is_dir())
            .map(|root| root.display().to_string())
            .collect(),
        installed: Vec::new(),
        level: None,
        hook_last_fired_at: fired.map(Time::exact),
        notes: (cfg!(windows) && harness == Harness::Dsh)
            .then(|| site::DSH_ON_WINDOWS.to_owned())
            .into_iter()
            .collect(),
        is_blocked: false,
        problems: Vec::new(),
    };
    let others = all_sites(finder, Some(&context.workspace.root));
    let mut roles: Vec<_> = sites.flat_map(|site| health.examine_site(&site, &others)).collect();
    if roles.iter().any(|(role, _)| *role == Role::Server) {
        health.problems.extend(forward::problems(&project));
    }
    if !health.installed.is_empty() {
        for obstacle in switches::obstacles(&project) {
            roles.retain(|(role, _)| *role != obstacle.role);
            add_once(&mut health.problems, obstacle.why);
        }
    }
    if let Some(duplicates) =
        user.covered().iter().find(|it| user.has_own_rows() && it.has_own_rows())
    {
        let name = duplicates.profile.as_deref().unwrap_or_default();
        health.problems.push(format!(
            "dsh's profile {name} has scope twice. Run `scope uninstall dsh --profile {name}`"
        ));
    }
    health.level = level(|role| roles.iter().any(|(found, _)| *found == role));
    // A call through the server shows that a session ran, and every session has a first prompt.
    let installed_at =
        roles.iter().filter(|(role, _)| *role == Role::Hooks).map(|(_, at)| *at).max();
    let can_tell = harness != Harness::Dsh || context.workspace.log.exists();
    if let (Some(installed_at), Some(served)) = (installed_at.filter(|_| can_tell), sign("served"))
        && served > installed_at.plus(if fired.is_some() { MINUTE } else { 0 })
        && fired.is_none_or(|fired| fired < installed_at)
    {
        health.problems.push(format!(
            "{} has used the server, but its hooks have never fired. {}",
            harness.name(),
            why_silent(harness)
        ));
    }
    Some(health)
}

fn why_silent(harness: Harness) -> &'static str {
    match harness {
        Harness::Claude | Harness::Gemini => "Trust the folder, and restart the session",
        Harness::Codex => "Trust them with /hooks in Codex",
        Harness::Dsh => {
            "They need a build with the hooks bridge, a sandbox such as bubblewrap, and dsh launched in the project"
        }
    }
}

fn add_once(list: &mut Vec<String>, item: String) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Health {
    /// Returns the roles that work, each with the time of its install.
    fn examine_site(&mut self, site: &Site, others: &[Site]) -> Vec<(Role, Time)> {
        let (ledger, earlier) = (Ledger::new(&site.user_dir), past::unrecorded_install(site));
        let (mut working, mut broken) = (Vec::new(), Vec::new());
        for (path, contents) in &site.files(&Program::by_name()) {
            let is_blocked = self.examine_install(site, others, path, contents, earlier.as_ref());
            let (entry, text) = (ledger.entry(path), ledger::read(path).ok().flatten());
            let past = Past::of(site, path, text.as_deref(), earlier.as_ref());
            for content in contents.iter().filter(|content| !content.roles().is_empty()) {
                let found =
                    text.as_deref().and_then(|text| Some((text, content.find(text, &past).ok()??)));
                let problem = match &found {
                    Some((text, programs)) => {
                        add_once(&mut self.installed, path.display().to_string());
                        gone_program(site, path, programs)
                            .or_else(|| syntax::flaw(site.harness, path, text))
                            .or_else(|| lacking_hooks(site, path, content, text))
                    }
                    None => (entry.is_some() && !is_blocked).then(|| {
                        format!(
                            "scope's entry has gone from {}. Run {}, or {}",
                            path.display(),
                            site.command("install"),
                            site.command("uninstall")
                        )
                    }),
                };
                if found.is_some() && problem.is_none() {
                    let at = entry.as_ref().map(|it| it.at).unwrap_or_default();
                    working.extend(content.roles().into_iter().map(|role| (role, at)));
                } else {
                    broken.extend(content.roles());
                }
                problem.into_iter().for_each(|problem| add_once(&mut self.problems, problem));
            }
        }
        working.retain(|(role, _)| !broken.contains(role));
        working
    }

    /// Returns whether an install would leave the file alone. That is a problem only where the
    /// user wants `scope`, and never for a skill, since the user's own does the job.
    fn examine_install(
        &mut self,
        site: &Site,
        others: &[Site],
        path: &Path,
        contents: &[Content],
        earlier: Option<&Program>,
    ) -> bool {
        let Err(why) = Plan::new(site, others, path, contents, Direction::Install, earlier) else {
            return false;
        };
        let advice = format!(
            "{}: {why}. Once that is mended, run {}",
            path.display(),
            site.command("install")
        );
        let is_own_skill = matches!(contents, [Content::Skill(_)]) && path.is_file();
        if site.was_tried() && !is_own_skill {
            add_once(&mut self.problems, advice);
        } else if site.project.is_none() && site.profile.is_none() {
            add_once(&mut self.notes, advice);
        } else {
            return true;
        }
        self.is_blocked |= !is_own_skill;
        true
    }
}

fn gone_program(site: &Site, path: &Path, programs: &[Program]) -> Option<String> {
    let (gone, path) = (programs.iter().find(|program| !program.exists())?, path.display());
    Some(if gone.is_path() {
        let again = site.command("install");
        format!("{path} starts {}, which has been moved or removed. Run {again}", gone.0)
    } else {
        format!("{path} calls scope by name, but it is not on PATH. Put it there")
    })
}

/// Hooks that are not in the file, or that Codex skips.
fn lacking_hooks(site: &Site, path: &Path, content: &Content, text: &str) -> Option<String> {
    let Content::Hooks(harness, wanted) = content else { return None };
    let (missing, name) =
        (hooks::missing(&json::value(text).ok()?, *harness, wanted), path.display());
    if !missing.is_empty() {
        let (events, again) = (missing.join(", "), site.command("install"));
        return Some(format!("{name} lacks scope's hooks for {events}. Run {again}"));
    }
    let skipped =
        (site.harness == Harness::Codex).then(|| codex_trust::skipped(site, path, text))?;
    (!skipped.is_empty()).then(|| {
        format!(
            "the hooks in {name} for {} will never fire, since they are disabled or not trusted as they now are. {}",
            skipped.join(", "),
            why_silent(Harness::Codex)
        )
    })
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.found {
            return writeln!(f, "{:10} not found (its home would be {})", self.harness, self.home);
        }
        let hint = if self.level.is_none() && !self.is_blocked && self.problems.is_empty() {
            format!("; `scope install {}` attaches it", self.harness)
        } else {
            String::new()
        };
        writeln!(f, "{:10} {}{hint}", self.harness, level_meaning(self.level))?;
        let fired = self
            .hook_last_fired_at
            .as_deref()
            .or(self.level.map(|_| "never"))
            .into_iter()
            .map(str::to_owned)
            .collect();
        let details = [
            ("home", &vec![self.home.clone()]),
            ("profile", &self.profiles),
            ("skills", &self.skill_roots),
            ("installed", &self.installed),
            ("hook fired", &fired),
            ("note", &self.notes),
        ];
        details.iter().try_for_each(|(label, values)| {
            values.iter().try_for_each(|value| writeln!(f, "  {label:11}{value}"))
        })
    }
}
