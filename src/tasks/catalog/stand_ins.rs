//! One way to run a folder's tests, where several tools offer one.

use std::collections::HashMap;
use std::path::Path;

use super::{Purpose, Task};

/// How many tests of one tool in a folder may stand in for another's. It keeps the work linear.
const RIVALS: usize = 16;

/// Keeps plans from choosing each local task whose work another does. `tasks` are in the order in
/// which they were found.
pub fn apply(tasks: &mut [Task], root: &Path) {
    let mut by_dir = HashMap::<_, Vec<_>>::new();
    for (at, task) in tasks.iter().enumerate().filter(|(_, task)| task.automatic) {
        by_dir.entry(task.workspace.clone()).or_default().push(at);
    }
    for here in by_dir.values() {
        let by_tool = here.chunk_by(|a, b| tasks[*a].source == tasks[*b].source);
        let is_test = |at: &&usize| tasks[**at].is_chosen_test();
        let tests = by_tool.flat_map(|its| its.iter().filter(is_test).take(RIVALS));
        let tests: Vec<_> = tests.copied().collect();
        // Runners come last in the list, and what they call gives way only to one that stays.
        for &at in here.iter().rev() {
            let is_better = |rival: &usize| {
                let (task, other) = (&tasks[at], &tasks[*rival]);
                other.automatic
                    && other.source != task.source
                    && gives_way(task, other, *rival < at, root)
            };
            if tasks[at].is_local && tests.iter().any(is_better) {
                (tasks[at].automatic, tasks[at].has_stand_in) = (false, true);
            }
        }
    }
}

/// Whether the test `other`, of the same folder, is the better way to do the work of `task`.
fn gives_way(task: &Task, other: &Task, is_earlier: bool, root: &Path) -> bool {
    let language = |task: &Task| task.ecosystem.sources.split(' ').next();
    if task.ecosystem.is_neutral() {
        return !task.can_start(root);
    }
    task.purpose == Purpose::Test
        && (other.runs.contains(&task.ecosystem)
            || (is_earlier && language(other) == language(task)))
}
