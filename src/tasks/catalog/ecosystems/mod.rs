//! One file for each build tool, or for a simple one a row in `table.rs`.

mod cargo;
mod dotnet;
mod go;
mod just;
mod make;
mod mise;
mod node;
mod python;
mod recipes;
mod simple;
mod table;
mod taskfile;

use super::Profile;
use super::discovery::Discovery;

pub trait Ecosystem: Sync {
    fn profile(&self) -> &Profile;

    /// Adds the members and tasks of the project at `top`, if there is one. It is asked for the
    /// root, and then for each folder that holds one of its manifests and is still
    /// [`Discovery::unread`].
    fn read(&'static self, found: &mut Discovery, top: &str);
}

/// Where two test the same language in one folder, the first is used.
const LANGUAGES: [&dyn Ecosystem; 5] =
    [&node::Node, &cargo::Cargo, &python::Python, &go::Go, &dotnet::Dotnet];
/// These come after the languages, whose projects they may serve.
const RUNNERS: [&dyn Ecosystem; 4] = [&make::Make, &just::Just, &taskfile::Taskfile, &mise::Mise];

pub fn all() -> impl Iterator<Item = &'static dyn Ecosystem> {
    let simple = table::TOOLS.iter().map(|tool| tool as &dyn Ecosystem);
    LANGUAGES.into_iter().chain(simple).chain(RUNNERS)
}

pub fn profiles() -> impl Iterator<Item = &'static Profile> {
    all().map(Ecosystem::profile)
}
