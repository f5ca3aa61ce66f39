//! dsh's layers: one for all profiles, and one for each. A profile mounts the rows of both, so
//! `scope`'s may be in only one of them. The skills are shared by all.

use std::path::PathBuf;

use super::ledger::{self, Ledger};
use super::past::Past;
use super::{Content, Program, Role, Site, patch};
use crate::harness::Harness;

impl Site {
    /// The other layers that are mounted together with this one.
    fn overlapping(&self) -> Vec<Site> {
        match &self.profile {
            _ if self.harness != Harness::Dsh || self.project.is_some() => Vec::new(),
            Some(_) => vec![self.in_profile(None)],
            None => self.profiles().iter().map(|name| self.in_profile(Some(name))).collect(),
        }
    }

    fn rows_file(&self) -> Option<(PathBuf, String)> {
        let mut pieces = self.pieces(&Program::by_name()).into_iter();
        let path = pieces.find(|piece| matches!(piece.content, Content::PatchRows(..)))?.path;
        ledger::read(&path).ok()?.map(|text| (path, text))
    }

    pub fn has_own_rows(&self) -> bool {
        self.rows_file().is_some_and(|(path, text)| {
            patch::has_own_rows(&text, &Past::of(self, &path, Some(&text), None))
        })
    }

    /// Whether an install has been run for this site, even one that failed in part.
    pub(super) fn was_tried(&self) -> bool {
        let ledger = Ledger::new(&self.user_dir);
        let shares_skills = self.harness == Harness::Dsh && self.project.is_none();
        self.pieces(&Program::by_name()).iter().any(|piece| {
            !(shares_skills && piece.content.roles() == [Role::Skill])
                && ledger.entry(&piece.path).is_some()
        })
    }

    /// The installs in single profiles that this one, for all profiles, takes the place of.
    pub(super) fn covered(&self) -> Vec<Site> {
        let is_installed = |site: &Site| site.has_own_rows() || site.was_tried();
        let layers = self.overlapping().into_iter();
        layers.filter(|site| site.profile.is_some() && is_installed(site)).collect()
    }

    /// Whether a layer still uses the skills once those that are `leaving` have gone.
    pub(super) fn skills_stay(&self, leaving: &[Site]) -> bool {
        let all = self.in_profile(None);
        let stays = |site: &Site| {
            site.has_own_rows()
                && !leaving
                    .iter()
                    .any(|it| it.harness == site.harness && it.profile == site.profile)
        };
        self.profile.is_some() && (stays(&all) || all.overlapping().iter().any(stays))
    }

    /// Why rows cannot go in this layer, because of what another has.
    pub(super) fn clash(&self) -> Option<String> {
        self.overlapping().iter().find_map(|other| {
            let (path, text) = other.rows_file()?;
            let past = Past::of(other, &path, Some(&text), None);
            if patch::is_taken(&text, &past) {
                let path = path.display();
                return Some(format!("{path} has another server named scope. Rename or remove it"));
            }
            let name = other.profile.as_ref()?;
            let is_edited = other.pieces(&Program::by_name()).iter().any(|piece| {
                let text = ledger::read(&piece.path).ok().flatten().unwrap_or_default();
                piece
                    .content
                    .is_edited(&text, &Past::of(other, &piece.path, Some(&text), None).offered)
            });
            is_edited.then(|| {
                format!(
                    "your changes to scope's entries in the profile {name} would be lost. \
                     Run `scope uninstall dsh --profile {name}` first"
                )
            })
        })
    }
}
