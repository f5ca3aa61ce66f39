//! The report files of one run: those that were asked for, those that a build tool writes anyway,
//! and those that the task declares.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use super::{Console, TestResults, json, junit, requests};
use crate::base::private;
use crate::tasks::catalog::Task;

const REPORTER: &str = "reporter.cjs";
const BUILD_TOOLS: [(&str, &str); 4] = [
    ("pom.xml", "target/surefire-reports"),
    ("pom.xml", "target/failsafe-reports"),
    ("build.gradle", "build/test-results"),
    ("build.gradle.kts", "build/test-results"),
];

pub struct Capture<'a> {
    task: &'a Task,
    root: &'a Path,
    /// Outside the checkout. It is the same for each run of the task, so that no tool's cache is
    /// missed, and a daemon that outlives the run still finds the reporter.
    folder: PathBuf,
    /// The folders in which build tools leave reports.
    built: Vec<PathBuf>,
    /// By the clock of the file system. An older report is left from another run.
    began: SystemTime,
    /// How many reports have been moved out of the next runner's way.
    collected: std::cell::Cell<usize>,
}

impl<'a> Capture<'a> {
    /// `inputs` are the files that the task can depend on.
    pub fn new<'f>(
        task: &'a Task,
        root: &'a Path,
        folder: PathBuf,
        inputs: impl Iterator<Item = &'f str>,
    ) -> io::Result<Capture<'a>> {
        private::create_dir(&folder)?;
        private::replace(&folder.join(REPORTER), include_bytes!("reporter.cjs"))?;
        let built = inputs.flat_map(|file| {
            let dirs = BUILD_TOOLS.iter().filter_map(move |(manifest, reports)| {
                let dir = file.strip_suffix(manifest)?;
                (dir.is_empty() || dir.ends_with('/')).then(|| root.join(dir).join(reports))
            });
            dirs.filter(|dir| dir.starts_with(root.join(&task.workspace)))
        });
        let began = folder.join(REPORTER).metadata()?.modified()?;
        let collected = Default::default();
        let capture = Capture { task, root, built: built.collect(), began, folder, collected };
        capture.clear();
        Ok(capture)
    }

    pub fn arguments(&self) -> Vec<String> {
        requests::by_arguments(self.task, self.root, &self.folder)
    }

    pub fn request(&self, command: &mut Command) {
        requests::by_environment(command, self.task, self.root, &self.folder);
    }

    /// To be called while the task runs, since it may start one runner several times.
    pub fn collect(&self) {
        // rspec opens its report first and pytest last, and either writes on after a move.
        for name in ["pytest.xml", "rspec.json"].into_iter().filter(|_| cfg!(unix)) {
            let next = self.folder.join(format!("{:06}-{name}", self.collected.get()));
            if fs::rename(self.folder.join(name), next).is_ok() {
                self.collected.set(self.collected.get() + 1);
            }
        }
    }

    pub fn finish(self, mut console: Console) -> TestResults {
        // The command itself may say which runner was begun.
        console.feed(
            format!("\n{}\n", self.task.command.join(" ").trim_start_matches("sh -c ")).as_bytes(),
        );
        let is_new = |file: &PathBuf| {
            file.metadata().and_then(|it| it.modified()).is_ok_and(|at| at >= self.began)
        };
        let results = if self.task.reports.is_empty() {
            let still_hold = console.reports_still_hold;
            let built = self.built.iter().flat_map(|dir| files(dir, &["TEST-*.xml"]));
            let built = built.filter(|file| still_hold || is_new(file));
            // A test that runs pytest passes the request on, and that inner run reports first.
            let (pytest, others): (Vec<_>, Vec<_>) = self
                .asked_for()
                .into_iter()
                .partition(|it| it.to_string_lossy().ends_with("pytest.xml"));
            let inner = pytest.len().saturating_sub(console.pytest_runs.max(1));
            let reports = pytest.into_iter().skip(inner).chain(others).chain(built);
            console.finish(|results| self.read(reports, results))
        } else {
            let declared = files(&self.root.join(&self.task.workspace), &self.task.reports);
            let mut results = TestResults::default();
            self.read(declared.into_iter().filter(is_new), &mut results);
            results
        };
        self.clear();
        results
    }

    /// Returns whether any could be read.
    fn read(&self, reports: impl Iterator<Item = PathBuf>, results: &mut TestResults) -> bool {
        let read = |path| {
            Ok::<_, io::Error>(read_report(BufReader::new(File::open(path)?), self.root, results))
        };
        reports.map(read).filter(|it| matches!(it, Ok(true))).count() > 0
    }

    fn asked_for(&self) -> Vec<PathBuf> {
        files(&self.folder, &["*.xml", "*.json"])
    }

    fn clear(&self) {
        self.asked_for().iter().for_each(|report| _ = fs::remove_file(report));
    }
}

/// Adds a report in any of the formats. Returns whether it was one.
pub fn read_report(mut report: impl BufRead, root: &Path, results: &mut TestResults) -> bool {
    let start = report.fill_buf().unwrap_or_default();
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    let (first, blank) = (text.first().copied(), start.len() - text.len());
    report.consume(blank);
    match first {
        Some(b'<') => junit::read(report, results),
        Some(b'{') => json::read(report, root, results),
        _ => {
            let mut tap = super::tap::Tap::default();
            let lines = report.split(b'\n').map_while(Result::ok);
            lines.for_each(|line| tap.line(String::from_utf8_lossy(&line).trim_end()));
            tap.finish(results)
        }
    }
}

/// The files under `dir` that match, in the order of their names.
fn files(dir: &Path, globs: &[impl AsRef<str>]) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for glob in globs.iter().map(|glob| glob.as_ref().trim_start_matches("./")) {
        let Ok(matcher) = globset::Glob::new(glob).map(|it| it.compile_matcher()) else { continue };
        // The walk starts as deep as the glob allows, and so passes no large tree by accident.
        let fixed = glob.split('/').take_while(|part| !part.contains(['*', '?', '[', '{']));
        let start = fixed.fold(dir.to_owned(), |path, part| path.join(part));
        let entries = ignore::WalkBuilder::new(start).standard_filters(false).build().flatten();
        let is_wanted = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default();
            let is_match = |it| matcher.is_match(it) || matcher.is_match(name);
            path.strip_prefix(dir).is_ok_and(is_match) && path.is_file()
        };
        found.extend(entries.map(|entry| entry.into_path()).filter(is_wanted));
    }
    found.sort();
    found.dedup();
    found
}
