//! What the ecosystems add to as they read their manifests.

use std::collections::{BTreeSet, HashMap};

use super::Task;
use super::files::Files;
use super::members::Package;
use super::scripts::hazards::Hazards;
use crate::domain::TaskId;

pub struct Discovery<'a> {
    pub files: Files<'a>,
    pub packages: Vec<Package>,
    pub tasks: Vec<Task>,
    pub hazards: Hazards,
    pub fan_outs: HashMap<TaskId, BTreeSet<String>>,
}
