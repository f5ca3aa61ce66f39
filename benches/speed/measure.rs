//! Timing whole processes, and printing the results as a Markdown table.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

/// SCOPE_BENCH_BINARY names another to run in its place.
pub const SCOPE: &str = env!("CARGO_BIN_EXE_scope");

/// A folder to run programs in, with a home of its own and no other environment.
#[derive(Clone)]
pub struct Place {
    pub dir: PathBuf,
    pub home: PathBuf,
}

impl Place {
    pub fn repository(home: &Path, name: &str) -> Place {
        let place = Place { dir: home.join(name), home: home.into() };
        std::fs::create_dir_all(&place.dir).unwrap();
        place.run(&["git", "init", "-q"], "");
        place.commit();
        place
    }

    pub fn commit(&self) {
        self.run(&["git", "add", "-A"], "");
        self.run(
            &[
                "git",
                "-c",
                "user.name=b",
                "-c",
                "user.email=b@example.invalid",
                "-c",
                "gc.auto=0",
                "commit",
                "-qm",
                "x",
                "--allow-empty",
            ],
            "",
        );
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let other = std::env::var("SCOPE_BENCH_BINARY").unwrap_or(SCOPE.into());
        let words = Vec::from_iter(words.iter().map(|it| if *it == SCOPE { &other } else { *it }));
        // Found beforehand, so that no program pays for a search of PATH.
        let mut command = Command::new(which::which(words[0]).unwrap());
        command.args(&words[1..]).current_dir(&self.dir).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.home);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The milliseconds from start to exit, and stdout. Anything on stderr counts as a failure,
    /// since a hook that fails exits 0, and quickly.
    pub fn run(&self, words: &[&str], input: &str) -> (f64, String) {
        let mut command = self.command(words);
        let began = Instant::now();
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let took = began.elapsed().as_secs_f64() * 1e3;
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{words:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        (took, String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// The milliseconds and peak megabytes of a shell command, in which `$0` is `scope`.
    pub fn weigh(&self, script: &str, input: &str) -> (f64, f64) {
        let report = self.home.join("peak");
        let (took, _) = self.run(
            &[
                "time",
                "-f",
                "%M",
                "-o",
                report.to_str().unwrap(),
                "sh",
                "-c",
                &format!("exec \"$0\" {script}"),
                SCOPE,
            ],
            input,
        );
        (took, std::fs::read_to_string(report).unwrap().trim().parse::<f64>().unwrap() / 1024.0)
    }

    /// The milliseconds that a program takes under strace, which adds `delay_ms` to each sync, and how
    /// often it syncs.
    pub fn traced(&self, words: &[&str], input: &str, delay_ms: u32) -> (f64, usize) {
        let trace = self.home.join("trace");
        let delay = format!("inject=fsync,fdatasync:delay_exit={}", delay_ms * 1_000);
        let strace = [
            "strace",
            "--seccomp-bpf",
            "-fo",
            trace.to_str().unwrap(),
            "-e",
            "trace=fsync,fdatasync",
            "-e",
            &delay,
        ];
        let (took, _) = self.run(&[&strace, words].concat(), input);
        (took, std::fs::read_to_string(trace).unwrap().matches("sync(").count())
    }
}

pub fn timed(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1e3
}

pub fn has(program: &str) -> bool {
    which::which(program).is_ok()
}

pub fn percentile(samples: &mut [f64], percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() - 1) * percent / 100]
}

/// Returns its time in milliseconds. It is given the number of the round.
pub type Trial<'a> = Box<dyn Fn(usize) -> f64 + 'a>;

/// The median of each trial. They take turns, so that a slow minute slows them all.
pub fn medians(rounds: usize, trials: &[Trial]) -> Vec<f64> {
    let mut samples = vec![Vec::new(); trials.len()];
    for round in 0..=rounds {
        for (trial, samples) in trials.iter().zip(&mut samples) {
            let took = trial(round);
            // The first round only warms the caches.
            samples.extend((round > 0).then_some(took));
        }
    }
    samples.iter_mut().map(|samples| percentile(samples, 50)).collect()
}

pub fn table(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// A ratio that should be at most `target`, in bold if it is not.
pub fn at_most(ratio: f64, target: f64) -> String {
    if ratio <= target {
        format!("{ratio:.2}")
    } else {
        format!("**{ratio:.2}** (target {target})")
    }
}

pub fn at_least(ratio: f64, target: f64) -> String {
    if ratio >= target {
        format!("{ratio:.2}")
    } else {
        format!("**{ratio:.2}** (target {target})")
    }
}
