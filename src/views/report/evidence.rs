//! The evidence for one piece of work, short enough for one screen of a pull request.

use indexmap::IndexSet;

use super::model::{Digest, Item, NAME, Part, Tone, count, joined};
use crate::base::text::{self, name};
use crate::domain::checks::TaskStanding;
use crate::domain::project::events::{Finding, Review};
use crate::domain::project::rows::Basis;
use crate::ops::project::status::GoalReport;
use crate::ops::report::evidence::WorkEvidence;
use crate::views::landing::APPROXIMATE;
use crate::views::parts;
use crate::workspace::git_diffs::FileStat;

const FILES_NAMED: usize = 8;

pub fn digest(it: &WorkEvidence) -> Digest {
    let title = match (&it.goals[..], &it.objective, &it.base) {
        ([goal], ..) => parts::label(&goal.card),
        (_, Some(objective), _) => text::line(objective, NAME),
        (.., Some(base)) => format!("The work since {}", name(base)),
        _ => "No evidence".to_owned(),
    };
    if let Some(why) = &it.damage {
        let item = Item::new(Tone::Bad, "log", "The log fails verification", why);
        return Digest {
            title,
            sections: vec![("Needs you", Part::of([item], 1), "")],
            anchor: None,
        };
    }
    let findings = |pick: fn(&Review) -> &Vec<Finding>| {
        let reviews = it.goals.iter().map(|goal| &goal.review).chain([&it.review]);
        IndexSet::<_>::from_iter(reviews.flat_map(pick).map(|it| it.text.as_str()))
    };
    let plain = |tone, label| move |text: &str| Item::new(tone, label, &text::line(text, 300), "");
    let overrides = it.goals.iter().flat_map(|it| &it.overridden).map(String::as_str);
    let explanations = it.goals.iter().filter_map(|it| it.explanation.as_deref());
    let concerns = (overrides.map(plain(Tone::Bad, "overridden")))
        .chain(findings(|it| &it.doubts).into_iter().map(plain(Tone::Bad, "doubt")))
        .chain(explanations.map(plain(Tone::Plain, "explanation")))
        .chain(findings(|it| &it.remarks).into_iter().map(plain(Tone::Warn, "remark")));
    let tests = findings(|it| &it.evidence).into_iter().map(plain(Tone::Good, "tests"));
    let decisions = it.decisions.iter().map(String::as_str).map(plain(Tone::Plain, "decided"));
    let sections = vec![
        ("Asked", Part::of(it.goals.iter().map(asked), 5), "No goal is recorded for this work."),
        ("Changed", Part::of([changed(it)].into_iter().chain(tests), 3), ""),
        ("Checks on this content", Part::of(checks(it), 6), "Its changes call for none."),
        ("Doubts and remarks", Part::of(concerns, 6), "None."),
        ("Decisions", Part::of(decisions, 3), "None."),
    ];
    Digest { title, sections, anchor: it.anchor.clone() }
}

fn asked(goal: &GoalReport) -> Item {
    let (tone, label) = match goal.basis {
        Some(Basis::Verified) => (Tone::Good, "verified"),
        Some(basis) => (Tone::Warn, basis.label()),
        None => (Tone::Busy, goal.status.label()),
    };
    let detail = [
        goal.card.description.as_deref().map(|it| text::line(it, NAME)),
        goal.completed_in.as_ref().map(|it| format!("completed in {}", it.name())),
        goal.accepted_by.as_ref().map(|who| format!("accepted by {who}")),
        (goal.landed == Some(true)).then(|| "landed".into()),
    ];
    Item::new(tone, label, &parts::label(&goal.card), &joined(detail.into_iter().flatten()))
}

fn changed(evidence: &WorkEvidence) -> Item {
    let Some(files) = &evidence.files else {
        return Item::new(Tone::Warn, "files", "It is not known which changed", "");
    };
    let sum = |of: fn(&FileStat) -> u64| files.iter().map(of).sum::<u64>();
    let paths = IndexSet::<_>::from_iter(files.iter().map(|it| &it.path));
    let size = format!(
        "{}, +{} -{}",
        count(paths.len(), "file"),
        sum(|it| it.added),
        sum(|it| it.removed)
    );
    let caveat = if evidence.is_approximate { APPROXIMATE } else { "" };
    Item::new(
        Tone::Plain,
        "files",
        &size,
        &joined([caveat.into(), text::names(paths, FILES_NAMED)]),
    )
}

/// The worst first, so that a cut hides only what is in order.
fn checks(evidence: &WorkEvidence) -> Vec<Item> {
    let content =
        match (evidence.commit.as_deref().map(|it| text::head(it, 12)), evidence.has_uncommitted) {
            (Some(commit), true) => format!("on {commit} with uncommitted changes"),
            (Some(commit), false) => format!("on {commit}"),
            (None, _) => String::new(),
        };
    let mut items = Vec::from_iter(evidence.checks.iter().map(|(task, standing, tests)| {
        let tests = tests.as_ref().map(|it| {
            format!("{} passed, {} failed, {} skipped", it.passed, it.failed, it.skipped)
        });
        let (tone, job) = match standing {
            TaskStanding::Passed(job) => (Tone::Good, Some(job)),
            TaskStanding::Failed(job, _) => (Tone::Bad, Some(job)),
            _ => (Tone::Warn, None),
        };
        let detail = [tests, job.map(|job| format!("job {job}")), Some(content.clone())];
        Item::new(tone, standing.label(), task, &joined(detail.into_iter().flatten()))
    }));
    if evidence.is_absent {
        items = vec![Item::new(
            Tone::Bad,
            "absent",
            "No checkout here has this work, so nothing shows how it fares",
            "",
        )];
    }
    items.extend(
        evidence.unusable.iter().map(|it| Item::new(Tone::Bad, "unknown", it, "It cannot be used")),
    );
    items.sort_by_key(|it| it.tone);
    items
}
