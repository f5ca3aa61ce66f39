use std::cell::{Cell, RefCell};

use indexmap::IndexSet;

use super::events::Outcome::{self, *};
use super::events::{TaskFinished, TaskStarted};
use super::gate::{Gate, GateRequest, GateVerdict, ReasonCode};
use super::job::Job;
use super::{CheckEvent, Judge, TaskFacts, TaskInfo, TaskStanding, completion};
use crate::domain::history::{History, agent};
use crate::domain::{Actor, Code, JobId, TaskId};

/// A checkout of one file, whose `test` needs its `build`.
pub struct Checkout {
    pub history: History,
    pub by: Actor,
    pub file: RefCell<String>,
    pub running: Cell<Option<JobId>>,
    build: [TaskId; 1],
}

impl TaskFacts for Checkout {
    fn task(&self, id: &str) -> Option<TaskInfo<'_>> {
        let depends_on = if id == "test" { &self.build[..] } else { &[] };
        let task = TaskInfo { depends_on, is_runnable: true, is_automatic: true };
        ["build", "test", "lint"].contains(&id).then_some(task)
    }

    fn content(&self, id: &str) -> Option<String> {
        self.task(id).map(|_| format!("{id} on {}", self.file.borrow()))
    }

    fn binding(&self, id: &str) -> Option<TaskStarted> {
        Some(TaskStarted {
            task: id.into(),
            manifest_digest: String::new(),
            platform: String::new(),
            parts: [(".".into(), self.file.borrow().clone())].into(),
            content: self.content(id)?,
            goal: Some("g1".into()),
            commit: None,
            uncommitted: None,
        })
    }

    fn changed_since(&self, _: &str, _: Option<&str>) -> Option<Vec<String>> {
        Some(vec!["lib.rs".into()])
    }

    fn is_running(&self, job: JobId) -> bool {
        self.running.get() == Some(job)
    }
}

impl Checkout {
    pub fn new() -> Checkout {
        let (history, by, build) = (History::new(), agent("a", "here"), ["build".into()]);
        Checkout { history, by, file: RefCell::new("1".into()), running: Cell::new(None), build }
    }

    pub fn edit(&self, content: &str) -> &Self {
        self.file.replace(content.into());
        self
    }

    pub fn start(&self, task: &str) -> Job {
        self.history.given(&self.by, 0, CheckEvent::from(self.binding(task).unwrap()));
        self.history.when(|state| Job::latest(state, &self.by, task).unwrap())
    }

    pub fn finish(&self, job: &Job, outcome: Outcome) -> &Self {
        let content_after = self.content(&job.started.task);
        let receipt = TaskFinished { content_after, ..Job::receipt(job.id, &job.started, outcome) };
        self.history.given(&self.by, 0, CheckEvent::from(receipt));
        self
    }

    pub fn run(&self, task: &str, outcome: Outcome) -> &Self {
        self.finish(&self.start(task), outcome)
    }

    pub fn judge<T>(&self, rule: impl Fn(&Judge) -> T) -> T {
        self.history.when(|state| rule(&Judge::new(state, &self.by, self)))
    }

    fn standing(&self, task: &str) -> &'static str {
        self.judge(|judge| judge.standing(task).label())
    }

    fn gate(&self, planned: &[&str]) -> Gate {
        let planned = planned.iter().map(|id| TaskId::from(*id)).collect();
        let request = GateRequest { planned, ..GateRequest::default() };
        self.judge(|judge| Gate::decide(judge, &request, Vec::new()))
    }
}

#[test]
fn a_pass_holds_for_its_content_alone_and_returns_with_it() {
    let checkout = Checkout::new();
    assert_eq!(checkout.standing("lint"), "not run");
    assert_eq!(checkout.run("lint", Succeeded).standing("lint"), "passed");
    let gate = checkout.edit("2").gate(&["lint"]);
    assert_eq!(
        (gate.verdict, &*gate.stale_because["lint"]),
        (GateVerdict::Stale, "lib.rs changed")
    );
    assert_eq!(checkout.edit("1").gate(&["lint"]).verdict, GateVerdict::Passed);
}

#[test]
fn a_run_that_changes_its_inputs_proves_no_pass_but_keeps_its_failure() {
    for (outcome, standing) in [(Succeeded, "stale"), (Failed, "failed")] {
        let checkout = Checkout::new();
        let job = checkout.start("lint");
        assert_eq!(checkout.edit("2").finish(&job, outcome).standing("lint"), standing);
        assert_eq!(checkout.edit("1").standing("lint"), standing);
    }
}

#[test]
fn a_job_whose_runner_died_is_aborted() {
    let checkout = Checkout::new();
    let job = checkout.start("lint").id;
    checkout.running.set(Some(job));
    assert_eq!(checkout.gate(&["lint"]).reason_codes, IndexSet::from([ReasonCode::TaskRunning]));
    checkout.running.set(None);
    assert_eq!(checkout.judge(|judge| judge.standing("lint")), TaskStanding::Failed(job, Aborted));
}

#[test]
fn a_late_success_does_not_hide_a_newer_failure() {
    let checkout = Checkout::new();
    let job = checkout.start("lint");
    let kept = Some(Job::receipt(job.id, &job.started, Succeeded));
    let left = || checkout.history.when(|state| job.left_over(state, kept.clone()).outcome);
    assert_eq!(left(), Succeeded);
    checkout.run("lint", Failed);
    assert_eq!(left(), Aborted);
}

#[test]
fn prerequisites_come_first_and_run_again_after_a_failure() {
    let checkout = Checkout::new();
    let admit = || checkout.judge(|judge| judge.admit("test").map_err(|refusal| refusal.code));
    assert_eq!(admit(), Ok(vec!["build".into()]));
    checkout.run("build", Failed);
    assert_eq!(admit(), Err(Code::PrerequisiteFailed));
    checkout.run("build", Succeeded);
    assert_eq!(admit(), Ok(Vec::new()));
    assert_eq!(checkout.gate(&["build", "test"]).next_task_ids, ["test"]);
    let gate = checkout.run("test", Failed).gate(&["build", "test"]);
    assert_eq!(gate.verdict, GateVerdict::Failed);
    assert_eq!(gate.next_task_ids, ["build", "test"]);
}

#[test]
fn an_empty_plan_does_not_pass() {
    assert_eq!(Checkout::new().gate(&[]).verdict, GateVerdict::Pending);
}

#[test]
fn a_completion_needs_its_checks_or_else_no_failure() {
    let checkout = Checkout::new();
    let objections = |required: &[&str]| {
        let required = required.iter().map(|id| TaskId::from(*id)).collect();
        checkout.judge(|judge| {
            completion::findings(judge, &required, None, &Default::default()).objections
        })
    };
    assert_eq!(objections(&["lint", "gone"]), ["lint: not run", "gone is not a declared task"]);
    checkout.run("lint", Failed);
    assert_eq!(objections(&[]), ["lint failed on the current content"]);
    checkout.run("lint", Succeeded);
    assert!(objections(&["lint"]).is_empty());
}
