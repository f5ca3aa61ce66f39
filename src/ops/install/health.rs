//! Whether what is installed in a harness works.

use std::fmt;

use serde::Serialize;

use super::ledger::{self, Ledger};
use super::{Program, Role, Site, json, level, level_meaning, site, toml};
use crate::harness::Harness;
use crate::log::Notes;
use crate::ops::Context;
use crate::place::Finder;
use crate::time::{MINUTE, Time};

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
    notes: Vec<&'static str>,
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
    if signs(&context.door.finder).is_none_or(|signs| signs.put(&key, b"").is_err()) {
        let _ = context.log.store.put_note(&key, b"");
    }
}

pub fn examine(context: &Context, harness: Harness) -> Option<Health> {
    let finder = &context.door.finder;
    let user = Site::of_user(finder, harness).ok()?;
    let project = user.in_project(Some(&context.place.root));
    let sites = [user.clone(), project.clone()]
        .into_iter()
        .chain(user.profiles().into_iter().map(|name| user.in_profile(Some(&name))));
    let roots = [user.folder(), project.folder()].into_iter();
    let shared = finder
        .home
        .iter()
        .chain([&context.place.root])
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
            .then_some(site::DSH_ON_WINDOWS)
            .into_iter()
            .collect(),
        problems: Vec::new(),
    };
    let roles: Vec<_> = sites.flat_map(|site| health.examine_site(&site, &user)).collect();
    health.level = level(|role| roles.iter().any(|(found, _)| *found == role));
    // A call through the server shows that a session ran, and every session has a first prompt.
    let installed_at =
        roles.iter().filter(|(role, _)| *role == Role::Hooks).map(|(_, at)| *at).max();
    let can_tell = harness != Harness::Dsh || context.place.log.exists();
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

impl Health {
    /// Returns the roles that are filled, each with the time of its install.
    fn examine_site(&mut self, site: &Site, user: &Site) -> Vec<(Role, Time)> {
        let ledger = Ledger::new(&site.user_dir);
        let flag = site
            .profile
            .as_ref()
            .map(|name| format!(" --profile {name}"))
            .or(site.project.as_ref().map(|_| " --project".into()));
        let again = format!("`scope install {}{}`", self.harness, flag.unwrap_or_default());
        let mut roles = Vec::new();
        for piece in site
            .pieces(&Program::by_name())
            .iter()
            .filter(|piece| !piece.content.roles().is_empty())
        {
            let (path, entry) = (piece.path.display().to_string(), ledger.entry(&piece.path));
            let found = ledger::read(&piece.path).and_then(|text| {
                text.map_or(Ok(None), |text| {
                    Ok(piece.content.find(&text)?.map(|programs| (text, programs)))
                })
            });
            let problem = match found {
                Err(why) => Some(format!("{path}: {why}. Mend it, then run {again}"))
                    .filter(|_| entry.is_some()),
                Ok(None) => entry.map(|_| {
                    format!(
                        "scope's entry has gone from {path}. Run {again}, or `scope uninstall {}`",
                        self.harness
                    )
                }),
                Ok(Some((text, programs))) => {
                    roles.extend(
                        piece
                            .content
                            .roles()
                            .into_iter()
                            .map(|role| (role, entry.as_ref().map(|it| it.at).unwrap_or_default())),
                    );
                    if !self.installed.contains(&path) {
                        self.installed.push(path.clone());
                    }
                    match programs.iter().find(|program| !program.exists()) {
                        Some(_) if site.project.is_some() => Some(format!(
                            "{path} calls scope by name, but it is not on PATH. Put it there"
                        )),
                        Some(gone) => Some(format!(
                            "{path} starts {}, which has been moved or removed. Run {again}",
                            gone.0
                        )),
                        None if piece.content.roles() == [Role::Hooks] => {
                            disabled_hooks(user, &path, &text)
                        }
                        None => None,
                    }
                }
            };
            self.problems.extend(problem.filter(|problem| !self.problems.contains(problem)));
        }
        roles
    }
}

fn disabled_hooks(user: &Site, path: &str, text: &str) -> Option<String> {
    if user.harness == Harness::Codex {
        let config = ledger::read(&user.home.join("config.toml")).ok()?.unwrap_or_default();
        let problem = format!(
            "the hooks in {path} will never fire, since they are not trusted. {}",
            why_silent(Harness::Codex)
        );
        return Some(problem).filter(|_| !toml::trusts_hooks_in(&config, path));
    }
    let is_off = json::value(crate::text::without_bom(text)).ok()?["disableAllHooks"] == true;
    is_off.then(|| format!("the hooks in {path} will never fire. Remove its disableAllHooks"))
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.found {
            return writeln!(f, "{:10} not found (its home would be {})", self.harness, self.home);
        }
        let hint = if self.level.is_none() {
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
        let notes = self.notes.iter().map(|note| note.to_string()).collect();
        let details = [
            ("home", &vec![self.home.clone()]),
            ("profile", &self.profiles),
            ("skills", &self.skill_roots),
            ("installed", &self.installed),
            ("hook fired", &fired),
            ("note", &notes),
        ];
        details.iter().try_for_each(|(label, values)| {
            values.iter().try_for_each(|value| writeln!(f, "  {label:11}{value}"))
        })
    }
}
