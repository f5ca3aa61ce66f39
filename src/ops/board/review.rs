//! What a goal's work is reviewed by: its checks' results, and its diff.

use indexmap::IndexMap;

use crate::domain::Event;
use crate::domain::checks::events::TaskFinished;
use crate::ops::Context;
use crate::ops::landing::diff::{self, GoalDiff};
use crate::tasks::job_files::JobFiles;
use crate::tasks::results::Failure;
use crate::tasks::test_files;

const CHECKS: usize = 30;
/// The bytes from the end of an output.
const OUTPUT: usize = 12_000;
/// The lines of one file's diff, and of all of them.
const FILE_LINES: usize = 600;
const ALL_LINES: usize = 4_000;

pub struct CheckResult {
    pub receipt: TaskFinished,
    pub failures: Vec<Failure>,
    /// `None` if it is not kept on this machine.
    pub output: Option<String>,
}

/// Each task's last run among the events.
pub fn checks(context: &Context, events: &[Event]) -> Vec<CheckResult> {
    let receipts = events.iter().filter_map(|it| it.parse::<TaskFinished>().ok()?);
    let last = IndexMap::<_, _>::from_iter(receipts.map(|it| (it.task.clone(), it)));
    let files = JobFiles::of(&context.workspace);
    let end = |all: String| {
        all[crate::base::text::head(&all, all.len().saturating_sub(OUTPUT)).len()..].to_owned()
    };
    let result = |receipt: TaskFinished| CheckResult {
        failures: files.failures(receipt.job).unwrap_or_default(),
        output: files.output(receipt.job).map(end),
        receipt,
    };
    last.into_values().take(CHECKS).map(result).collect()
}

pub struct Changes {
    /// Those with changes to tests first.
    pub files: Vec<FileDiff>,
    pub is_approximate: bool,
}

pub struct FileDiff {
    pub path: String,
    pub added: u64,
    pub removed: u64,
    pub touches_tests: bool,
    pub lines: Vec<String>,
    pub is_cut: bool,
}

/// Or why they cannot be shown.
pub fn changes(context: &Context, goal: &str) -> Result<Changes, String> {
    let GoalDiff { diff, files, approximate } =
        diff::of_goal(context, goal).map_err(|it| it.to_string())?;
    let diff = format!("\n{diff}");
    // A file that becomes a link, or the reverse, has two sections under one heading.
    let sections = Vec::from_iter(diff.split("\ndiff --git ").skip(1));
    let is_same = |a: &&str, b: &&str| {
        a.lines().next() == b.lines().next() && a.contains("\ndeleted file mode")
    };
    let file = |(stat, sections): (crate::workspace::git_diffs::FileStat, &[&str])| {
        let is_heading = |line: &&str| !line.starts_with("@@") && !line.starts_with("Binary");
        let lines =
            Vec::from_iter(sections.iter().flat_map(|it| it.lines().skip_while(is_heading)));
        let mut changed = lines.iter().filter_map(|it| it.strip_prefix(['+', '-']));
        FileDiff {
            touches_tests: test_files::is_of_tests(&stat.path)
                || (test_files::is_relevant(&stat.path) && changed.any(test_files::is_test_line)),
            is_cut: lines.len() > FILE_LINES,
            lines: lines
                .iter()
                .take(FILE_LINES)
                .map(|it| crate::base::text::clip(it, 1_000).into())
                .collect(),
            path: stat.path,
            added: stat.added,
            removed: stat.removed,
        }
    };
    let mut files = Vec::from_iter(files.into_iter().zip(sections.chunk_by(is_same)).map(file));
    files.sort_by_key(|it| !it.touches_tests);
    let mut room = ALL_LINES;
    for file in &mut files {
        file.is_cut |= file.lines.len() > room;
        file.lines.truncate(room);
        room -= file.lines.len();
    }
    Ok(Changes { files, is_approximate: approximate })
}
