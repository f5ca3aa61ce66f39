//! Whether what is installed in a harness works.

use std::path::Path;

use serde::Serialize;

use super::change::FilePlan;
use super::content::{self, Content, Contents, Role};
use super::program::Program;
use super::site::{Machine, Site};
use super::{Direction, Level, ledger, level};
use crate::base::time::{MINUTE, Time};
use crate::harness::{Harness, Offer};

#[derive(Default, Serialize)]
pub struct Health {
    pub harness: &'static str,
    pub found: bool,
    pub home: String,
    pub profiles: Vec<String>,
    pub skill_roots: Vec<String>,
    /// The files that have something of `scope`'s in them.
    pub installed: Vec<String>,
    pub level: Option<Level>,
    pub hook_last_fired_at: Option<String>,
    pub notes: Vec<String>,
    /// Whether it is a program, with a folder of its own.
    #[serde(skip)]
    pub has_home: bool,
    /// Whether an install would leave a file alone.
    #[serde(skip)]
    pub is_blocked: bool,
    #[serde(skip)]
    pub problems: Vec<String>,
}

/// When a harness last ran a hook, and last called the server.
pub struct HarnessSigns {
    pub fired: Option<Time>,
    pub served: Option<Time>,
    /// Whether the project has a log, beside which a confined hook can leave its sign.
    pub has_log: bool,
}

pub fn examine(machine: &Machine, harness: &'static dyn Harness, signs: HarnessSigns) -> Health {
    let (spec, name, user) = (harness.spec(), harness.name(), machine.site(harness));
    let project = user.in_project(machine.root.as_deref());
    let sites = [user.clone(), project.clone()].into_iter().filter(|site| !site.overlaps_user());
    let tops = [&machine.home].into_iter().chain(&machine.root);
    let shared = tops.map(|top| top.join(".agents/skills")).filter(|_| spec.reads_shared_skills);
    let roots = [user.skills(), project.skills()].into_iter().chain(shared);
    let roots = roots.filter(|root| root.is_dir());
    let mut health = Health {
        harness: name,
        found: project.is_found(),
        home: user.home.display().to_string(),
        has_home: spec.offer != Offer::InProject,
        profiles: user.profiles(),
        skill_roots: roots.map(|root| root.display().to_string()).collect(),
        hook_last_fired_at: signs.fired.map(Time::exact),
        notes: spec.caveat.into_iter().map(Into::into).collect(),
        ..Health::default()
    };
    let (sites, others) = (sites.chain(user.overlapping()), machine.all_sites());
    let mut roles: Vec<_> = sites.flat_map(|site| health.examine_site(&site, &others)).collect();
    if roles.iter().any(|(role, _)| *role == Role::Server) {
        health.problems.extend(harness.server_problems(&project));
    }
    if !health.installed.is_empty() {
        for (shut_out, why) in project.obstacles() {
            roles.retain(|(role, _)| *role != shut_out);
            add_once(&mut health.problems, why);
        }
    }
    if let Some(twice) = user.covered().iter().find(|it| user.is_mounted() && it.is_mounted()) {
        let (profile, fix) =
            (twice.profile.as_deref().unwrap_or_default(), twice.command("uninstall"));
        health.problems.push(format!("{name}'s profile {profile} has scope twice. Run {fix}"));
    }
    health.level = level(|role| roles.iter().any(|(found, _)| *found == role));
    // A call through the server shows that a session ran, and every session has a first prompt.
    let installed = roles.iter().filter(|(role, _)| *role == Role::Hooks).map(|(_, at)| *at).max();
    if let (Some(installed), Some(served)) = (installed, signs.served)
        && (signs.has_log || !spec.confines_hooks)
        && served > installed.plus(if signs.fired.is_some() { MINUTE } else { 0 })
        && signs.fired.is_none_or(|fired| fired < installed)
    {
        let fix = spec.why_silent;
        health
            .problems
            .push(format!("{name} has used the server, but its hooks have never fired. {fix}"));
    }
    health
}

fn add_once(list: &mut Vec<String>, item: String) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Health {
    /// Returns the roles that work, each with the time of its install.
    fn examine_site(&mut self, site: &Site, others: &[Site]) -> Vec<(Role, Time)> {
        let (ledger, earlier) = (&site.machine.ledger, site.unrecorded_install());
        let (mut working, mut broken) = (Vec::new(), Vec::new());
        for (path, contents) in &site.files(&Program::by_name()) {
            let is_blocked = self.examine_install(site, others, path, contents, earlier.as_ref());
            let (entry, text) = (ledger.entry(path), ledger::read(path).ok().flatten());
            let past = site.past(path, text.as_deref(), earlier.as_ref());
            for content in contents.iter().filter(|content| !content.roles().is_empty()) {
                let found = text.as_deref().map(|text| (text, content.programs(text, &past)));
                let found = found.filter(|it| !it.1.is_empty() || content.is_only(Role::Skill));
                let problem = match &found {
                    Some((text, programs)) => {
                        add_once(&mut self.installed, path.display().to_string());
                        gone_program(site, path, programs)
                            .or_else(|| site.flaw(path, text))
                            .or_else(|| lacking_hooks(site, path, &**content, text))
                    }
                    None => (entry.is_some() && !is_blocked).then(|| gone_entry(site, path)),
                };
                if found.is_some() && problem.is_none() {
                    let at = entry.as_ref().map(|it| it.at).unwrap_or_default();
                    working.extend(content.roles().iter().map(|role| (*role, at)));
                } else {
                    broken.extend_from_slice(content.roles());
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
        contents: &Contents,
        earlier: Option<&Program>,
    ) -> bool {
        let Err(why) = FilePlan::new(site, others, path, contents, Direction::Install, earlier)
        else {
            return false;
        };
        let again = site.command("install");
        let advice = format!("{}: {why}. Once that is mended, run {again}", path.display());
        let is_own_skill = content::has(contents, Role::Skill) && path.is_file();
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

fn gone_entry(site: &Site, path: &Path) -> String {
    let [install, uninstall] = ["install", "uninstall"].map(|verb| site.command(verb));
    format!("scope's entry has gone from {}. Run {install}, or {uninstall}", path.display())
}

/// Hooks that are not in the file, or that the harness skips.
fn lacking_hooks(site: &Site, path: &Path, content: &dyn Content, text: &str) -> Option<String> {
    let (events, again) = (content.missing_events(text).join(", "), site.command("install"));
    if !events.is_empty() {
        return Some(format!("{} lacks scope's hooks for {events}. Run {again}", path.display()));
    }
    content.is_only(Role::Hooks).then(|| site.harness.skipped_hooks(site, path, text))?
}
