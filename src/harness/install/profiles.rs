//! A harness with profiles has a layer for all of them, and one for each. A profile mounts both,
//! so `scope`'s entries may be in only one. The skills are shared by all.

use super::Direction;
use super::content::Role;
use super::program::Program;
use super::site::Site;
use crate::base::text;
use crate::domain::refuse;
use crate::error::Result;
use crate::harness::ALL;

impl Site<'_> {
    pub(super) fn in_profile(&self, profile: Option<&str>) -> Self {
        Site { profile: profile.map(Into::into), ..self.clone() }
    }

    pub(super) fn profiles(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.home.join("profiles")).into_iter().flatten().flatten();
        let folders = entries.filter(|it| {
            self.harness.spec().has_profiles
                && it.path().is_dir()
                && it.file_name() != "node_modules"
        });
        let mut names: Vec<_> =
            folders.filter_map(|it| it.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    pub(super) fn is_mounted(&self) -> bool {
        self.harness.is_mounted(self)
    }

    /// The layers to change, for a user who names these profiles.
    pub fn layers_for(self, names: &[String], direction: Direction) -> Result<Vec<Self>> {
        let (harness, profiles) = (self.harness.name(), self.profiles());
        if let Some(unknown) = names.iter().find(|name| !profiles.contains(name)) {
            let (unknown, known) = (text::name(unknown), text::names(&profiles, 20));
            let home = self.home.display();
            refuse!(CannotInstall, "{harness} has no profile {unknown}. In {home} it has: {known}");
        }
        let named: Vec<_> = names.iter().map(|name| self.in_profile(Some(name))).collect();
        match direction {
            Direction::Install if self.is_mounted() => Ok(vec![self]),
            Direction::Uninstall if self.is_mounted() && !named.iter().all(Site::is_mounted) => {
                refuse!(
                    CannotInstall,
                    "scope is installed for all of {harness}'s profiles",
                    hint = "Run `scope uninstall {harness}`, and then install with --profile in \
                            those that keep it"
                )
            }
            _ => Ok(named),
        }
    }

    /// The other layers that are mounted together with this one.
    pub fn overlapping(&self) -> Vec<Self> {
        match &self.profile {
            _ if self.project.is_some() => Vec::new(),
            Some(_) => vec![self.in_profile(None)],
            None => self.profiles().iter().map(|name| self.in_profile(Some(name))).collect(),
        }
    }

    /// Whether an install has been run for this site, even one that failed in part.
    pub(super) fn was_tried(&self) -> bool {
        let shares_skills = (self.harness.spec().has_profiles && self.project.is_none())
            || self.skill_sharers().next().is_some();
        self.pieces(&Program::by_name()).iter().any(|piece| {
            !(shares_skills && piece.content.is_only(Role::Skill))
                && self.machine.ledger.entry(&piece.path).is_some()
        })
    }

    /// The installs in single profiles that this one, for all profiles, takes the place of.
    pub(super) fn covered(&self) -> Vec<Self> {
        let layers = self.overlapping().into_iter();
        layers.filter(|it| it.profile.is_some() && (it.is_mounted() || it.was_tried())).collect()
    }

    /// The other harnesses' sites that have their skills in the same folder.
    fn skill_sharers(&self) -> impl Iterator<Item = Site<'_>> {
        let others = ALL.iter().copied().filter(|other| *other != self.harness);
        let sites = others.map(|it| self.machine.site(it).in_project(self.project.as_deref()));
        sites.filter(|other| other.skills() == self.skills())
    }

    /// Whether a layer or a harness still uses the skills once those that are `leaving` have gone.
    pub(super) fn skills_stay(&self, leaving: &[Site]) -> bool {
        let all = self.in_profile(None);
        let stays = |site: &Site| {
            let is_it = |it: &Site| it.harness == site.harness && it.profile == site.profile;
            site.is_mounted() && !leaving.iter().any(is_it)
        };
        let is_user =
            |it: Site| it.was_tried() && leaving.iter().all(|site| site.harness != it.harness);
        (self.profile.is_some() && (stays(&all) || all.overlapping().iter().any(stays)))
            || self.skill_sharers().any(is_user)
    }
}
