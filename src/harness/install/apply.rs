//! Installing into sites, or uninstalling from them.

use indexmap::IndexSet;
use serde::Serialize;

use super::change::{self, ConfigChange};
use super::content::{Piece, Role};
use super::forward::Variables;
use super::program::Program;
use super::site::{Machine, Site};
use super::{Direction, Level, level};

#[derive(Serialize)]
pub struct SiteChanges {
    pub files: Vec<ConfigChange>,
    pub harness: &'static str,
    /// Null if the server is not registered.
    pub level: Option<Level>,
    /// What the user should know, or has to do.
    pub steps: Vec<String>,
}

/// A file that cannot be changed is left alone and named, and the others still are.
pub fn apply(
    machine: &Machine,
    sites: &[Site],
    program: &Program,
    direction: Direction,
    dry_run: bool,
) -> Vec<SiteChanges> {
    let (is_install, mut known) = (direction == Direction::Install, machine.all_sites());
    let apply_to = |site: &Site| {
        let with_skills = is_install || !site.skills_stay(sites);
        let mut files = change::site(site, &known, program, direction, with_skills, dry_run);
        if !is_install {
            // In a dry run it still looks installed.
            known.retain(|it| (it.harness, &it.project) != (site.harness, &site.project));
        }
        let pieces = site.pieces(program);
        let obstacles = if is_install { site.obstacles() } else { Vec::new() };
        let is_free = |role| obstacles.iter().all(|(shut_out, _)| *shut_out != role);
        let level = level(|role| is_install && is_in_place(role, &pieces, &files) && is_free(role));
        // A profile keeps its own entries until those for all profiles are in place.
        for profile in site.covered().iter().filter(|_| !is_install || level.is_some()) {
            files.extend(change::site(profile, &[], program, Direction::Uninstall, false, dry_run));
        }
        let mut steps: Vec<_> = files.iter().flat_map(|file| file.notes.clone()).collect();
        let flaws = files.iter().filter_map(|file| file.flaw.as_ref());
        let troubles: IndexSet<_> = flaws.chain(obstacles.iter().map(|(_, why)| why)).collect();
        steps.extend(troubles.iter().map(|why| format!("{why}.")));
        if is_install {
            steps.extend(next_steps(site, program));
        } else if !with_skills {
            steps.push("The skills stay, since another install uses them.".to_owned());
        }
        SiteChanges { harness: site.harness.name(), level, files, steps }
    };
    sites.iter().map(apply_to).collect()
}

fn is_in_place(role: Role, pieces: &[Piece], files: &[ConfigChange]) -> bool {
    let mut needed = pieces.iter().filter(|it| it.content.roles().contains(&role)).peekable();
    let is_sound = |piece: &Piece| {
        let path = piece.path.display().to_string();
        // A skill of the user's own under this name still does the job.
        (role == Role::Skill && piece.path.is_file())
            || files.iter().any(|it| it.path == path && it.problem.is_none() && it.flaw.is_none())
    };
    needed.peek().is_some() && needed.all(is_sound)
}

fn next_steps(site: &Site, program: &Program) -> Vec<String> {
    let needed = Variables::of(site).needed;
    let forwarded = format!(
        "This project's checks need {}. The server gets them from the environment that you start \
         {} in.",
        needed.join(", "),
        site.harness.name()
    );
    let is_off_path = site.project.is_some() && !Program::by_name().exists();
    let mut steps = vec![(!needed.is_empty(), forwarded.as_str())];
    steps.extend(site.harness.steps(site, program));
    steps.push((is_off_path, "Put scope on PATH: the project's files call it by name."));
    steps.push((true, "Restart any running session."));
    steps.into_iter().filter(|(applies, _)| *applies).map(|(_, step)| step.to_owned()).collect()
}
