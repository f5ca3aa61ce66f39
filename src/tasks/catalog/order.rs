//! The order of a catalog's tasks.

use std::collections::{HashMap, HashSet};

use super::Task;
use crate::base::graph;
use crate::domain::TaskId;

/// Puts prerequisites first, and drops each edge that closes a cycle. Returns whose they were.
pub fn sort(sorted: &mut Vec<Task>) -> Vec<TaskId> {
    let mut tasks = std::mem::take(sorted);
    tasks.sort_by(|a, b| (a.purpose, &a.workspace, &a.id).cmp(&(b.purpose, &b.workspace, &b.id)));
    let mut index = HashMap::new();
    tasks.retain(|task| {
        let next = index.len();
        *index.entry(task.id.clone()).or_insert(next) == next
    });
    let mut needs = Vec::new();
    for task in &mut tasks {
        task.depends_on.sort();
        task.depends_on.dedup();
        task.depends_on.retain(|id| index.contains_key(id));
        needs.push(Vec::from_iter(task.depends_on.iter().map(|id| index[id])));
    }
    let walk = graph::depth_first(0..tasks.len(), |at| needs[at].iter().copied());
    let closing: HashSet<_> = walk.closing.iter().collect();
    for at in walk.order {
        tasks[at].depends_on.retain(|id| !closing.contains(&(at, index[id])));
        sorted.push(tasks[at].clone());
    }
    walk.closing.iter().map(|(at, _)| tasks[*at].id.clone()).collect()
}
