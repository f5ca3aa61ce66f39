//! What needs the person, how the checks stand on the present content, and the gaps in coverage.

use std::collections::BTreeSet;

use super::model::{Concern, Item, Part, Tone};
use crate::base::text;
use crate::domain::CloneId;
use crate::domain::checks::{Judge, TaskStanding};
use crate::domain::project::rows::AFFECTED;
use crate::domain::project::{TrackView, completion};
use crate::domain::steering::inbox::{InboxItem, inbox};
use crate::ops::checks::CheckInputs;
use crate::ops::report::CheckoutFacts;

const NEEDS: usize = 150;
const CHECKS: usize = 200;

/// The inbox.
pub fn needs(view: &TrackView, checkout: &CheckoutFacts) -> Part<Concern> {
    let concern = |it: InboxItem| {
        let tone = if it.kind.is_urgent() { Tone::Bad } else { Tone::Warn };
        Item { text: it.text, ..Item::new(tone, it.kind.label(), "", &it.command) }
    };
    Part::of(inbox(view, &checkout.surroundings).items.into_iter().map(concern), NEEDS)
}

/// What keeps checks from being judged comes first.
pub fn of_checks(view: &TrackView, checkout: &CheckoutFacts) -> Part<Item> {
    Part::of(
        obstacles(checkout).chain(checkout.inputs.iter().flat_map(|it| checks(view, it))),
        CHECKS,
    )
}

/// The tasks that a plan may choose, that a goal names or that have failed, the worst first.
fn checks(view: &TrackView, inputs: &CheckInputs) -> Vec<Item> {
    let named: BTreeSet<_> =
        view.plan().0.keys().flat_map(|id| view.goal(id).checks.clone()).collect();
    let unknown = named.iter().filter(|id| *id != AFFECTED && inputs.catalog.task(id).is_none());
    let mut checks: Vec<_> = unknown
        .map(|id| Item::new(Tone::Warn, "unknown", id, "A goal names it, but it is not declared"))
        .collect();
    let judge = Judge::new(view.state, view.caller.by, inputs);
    let mut explanations = 0..CHECKS;
    for task in &inputs.catalog.tasks {
        let standing = judge.standing(&task.id);
        let on_content = |job| {
            format!(
                "On the present content, in job {job}{}",
                CloneId::mark(&judge.pulled_from(&standing))
            )
        };
        let (tone, detail) = match standing {
            TaskStanding::Failed(job, _) => (Tone::Bad, on_content(job)),
            _ if !task.automatic && !named.contains(&task.id) => continue,
            TaskStanding::Passed(job) => (Tone::Good, on_content(job)),
            TaskStanding::Stale(job) => {
                let why = explanations.next().and_then(|_| judge.why_stale(job));
                (Tone::Warn, why.unwrap_or_default())
            }
            TaskStanding::Running(job) => (Tone::Busy, format!("Job {job}")),
            TaskStanding::Missing => (Tone::Plain, String::new()),
        };
        checks.push(Item::new(tone, standing.label(), &task.id, &detail));
    }
    checks.sort_by_key(|check| check.tone);
    checks
}

/// What the checks have not seen, or what keeps them from being judged at all.
fn obstacles(checkout: &CheckoutFacts) -> impl Iterator<Item = Concern> {
    let concern = |text: &str, why: &str| Item::new(Tone::Warn, "checks", text, why);
    let diagnostics = checkout.inputs.iter().flat_map(|inputs| &inputs.catalog.diagnostics);
    let refusal = checkout.refusal.iter().map(move |why| concern("Checks cannot be judged", why));
    let absent = checkout.absent.iter().map(|it| {
        let text = format!("The work of goal {} is not in this content", text::name(&it.goal));
        Item::new(Tone::Warn, "absent", &text, &it.place(false))
    });
    absent.chain(refusal).chain(
        diagnostics.map(move |it| concern(&format!("{} cannot be used", it.file), &it.message)),
    )
}

pub fn gaps(view: &TrackView) -> Vec<Item> {
    let (coverage, mut gaps) = (view.coverage(), Vec::new());
    for document in completion::unanswered(view).iter().filter(|_| !coverage.0.is_empty()) {
        gaps.push(Item::new(
            Tone::Warn,
            "unanswered",
            &format!("Scope document {document}"),
            "No coverage item answers it",
        ));
    }
    let remarks = view
        .track
        .completion
        .iter()
        .flat_map(|it| &it.remarks)
        .filter(|it| it.code != "unanswered_document");
    gaps.extend(remarks.map(|it| Item::new(Tone::Warn, "remark", &it.text, "")));
    gaps
}
