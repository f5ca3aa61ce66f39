//! Logs like those of a busy repository: one finished feature after another, and then the present
//! one with its goals and live claims.

use std::path::{Path, PathBuf};

use scope::unstable::{RawEvent, append};
use serde_json::{Value, json};

const BATCH: usize = 5_000;
const GOALS_IN_A_FEATURE: usize = 20;
/// The sessions that hold the live claims.
const HOLDERS: usize = 10;

#[derive(Clone, Copy)]
pub struct Shape {
    pub events: usize,
    pub goals: usize,
    pub claims: usize,
}

struct Writer<'a> {
    project: &'a Path,
    log: Option<PathBuf>,
    checkout: String,
    batch: Vec<RawEvent>,
    written: usize,
    session: String,
    track: u64,
    decisions: usize,
}

fn words(seed: usize, count: usize) -> String {
    const WORDS: [&str; 12] = [
        "parse", "the", "request", "before", "retrying", "so", "timeouts", "keep", "their",
        "cause", "in", "errors",
    ];
    (0..count).map(|n| WORDS[(seed * 7 + n * n) % WORDS.len()]).collect::<Vec<_>>().join(" ")
}

fn digest(seed: usize) -> String {
    blake3::hash(&seed.to_le_bytes()).to_hex()[..32].to_owned()
}

fn file(path: String) -> Value {
    json!({"path": path, "any_case": false})
}

impl Writer<'_> {
    fn count(&self) -> usize {
        self.written + self.batch.len()
    }

    fn put(&mut self, kind: &'static str, data: Value) {
        let is_of_project =
            ["files_", "claims_", "task_"].iter().any(|start| kind.starts_with(start));
        self.batch.push((
            self.session.clone(),
            if is_of_project { 0 } else { self.track },
            kind,
            data,
        ));
        if self.batch.len() == BATCH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        append(self.project, self.log.clone(), &self.batch).unwrap();
        self.written += std::mem::take(&mut self.batch).len();
    }

    fn begin_feature(&mut self, goals: usize) {
        (self.track, self.decisions) = (self.track + 1, 0);
        self.put("track_started", json!({"name": "default"}));
        self.put(
            "objective_set",
            json!({"objective": words(self.count(), 20), "scope_file": "SCOPE.md"}),
        );
        self.put("scope_recorded", json!({"text": words(self.count(), 1_000)}));
        let goal = |n: usize| {
            let needs: Vec<_> =
                n.is_multiple_of(3).then(|| format!("g{}", n - 1)).into_iter().collect();
            json!({"id": format!("g{n}"), "title": words(n, 8), "description": words(n, 30), "depends_on": needs})
        };
        self.put("goals_set", json!({"goals": (1..=goals).map(goal).collect::<Vec<_>>()}));
    }

    fn decide(&mut self) {
        self.decisions += 1;
        self.put(
            "decision_recorded",
            json!({"number": self.decisions, "text": words(self.count(), 25)}),
        );
    }

    /// A session's work on one goal: `WORK` events.
    fn work(&mut self, goal: usize) {
        self.session = format!("{}-4dd0", digest(self.count()));
        let goal = format!("g{goal}");
        self.put("goal_started", json!({"goal": goal}));
        let mut claims = Vec::new();
        for _turn in 0..4 {
            for _ in 0..5 {
                let file =
                    file(format!("src/module_{}/part_{}.rs", self.count() % 97, self.count() % 41));
                self.put("files_claimed", json!({"files": [file], "issue": "ENG-123", "explicit": false, "ttl_seconds": 14_400}));
                claims.push(json!({"file": file, "checkout": self.checkout, "explicit": false}));
            }
            self.decide();
            let (job, content) = (self.count() + 1, digest(self.count()));
            self.put("task_started", json!({"task": "cargo:test", "manifest_digest": digest(0), "platform": "linux-x86_64", "parts": {".": digest(job)}, "content": content}));
            self.put("task_finished", json!({"job": job, "task": "cargo:test", "outcome": "succeeded", "exit_code": 0, "duration_ms": 5_400, "content": content, "content_after": content}));
            self.put("checkpoint_saved", json!({"goal": goal, "trigger": "call", "next_action": words(job, 20), "dead_ends": [], "derived": {}}));
            self.put("checkpoint_saved", json!({"goal": goal, "trigger": "stop", "dead_ends": [], "derived": {"important_decisions": words(job, 25)}}));
        }
        self.put("goal_completed", json!({"goal": goal, "validation": words(self.count(), 15)}));
        self.put("claims_ended", json!({"claims": claims, "reason": "goal ended"}));
    }
}

const WORK: usize = 43;

/// Writes to `log`, or else to the project's own, which must be empty.
pub fn generate(project: &Path, log: Option<PathBuf>, shape: Shape) {
    let mut out = Writer {
        project,
        log,
        checkout: String::new(),
        batch: Vec::new(),
        written: 0,
        session: "planner".into(),
        track: 1,
        decisions: 0,
    };
    out.put("project_completed", json!({"overridden": []}));
    out.flush();
    out.checkout = scope::unstable::checkout(project, out.log.clone()).unwrap();
    let history = shape.events.saturating_sub(shape.claims);
    while out.count() + GOALS_IN_A_FEATURE * WORK + 400 < history {
        out.begin_feature(GOALS_IN_A_FEATURE);
        (1..=GOALS_IN_A_FEATURE).for_each(|goal| out.work(goal));
        out.put("project_completed", json!({"overridden": []}));
    }
    out.begin_feature(shape.goals);
    for goal in 1..=(history.saturating_sub(out.count()) / WORK).min(shape.goals / 10) {
        out.work(goal);
    }
    while out.count() < history {
        out.decide();
    }
    for n in 0..shape.claims {
        out.session = format!("holder-{}", n % HOLDERS);
        let files = [file(format!("src/live_{}/part_{n}.rs", n % 23))];
        out.put(
            "files_claimed",
            json!({"files": files, "issue": "ENG-124", "explicit": false, "ttl_seconds": 14_400}),
        );
    }
    out.flush();
}
