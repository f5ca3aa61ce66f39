//! One file for each build tool.

mod cargo;
mod go;
mod just;
mod make;
mod node;
mod python;

use super::Profile;
use super::discovery::Discovery;

pub trait Ecosystem {
    fn profile(&self) -> &'static Profile;

    /// Adds the members and tasks that the manifests declare.
    fn read(&self, found: &mut Discovery);
}

pub const ALL: [&dyn Ecosystem; 6] =
    [&node::Node, &cargo::Cargo, &python::Python, &go::Go, &make::Make, &just::Just];
