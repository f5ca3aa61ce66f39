//! Tools for claims. They reply in JSON.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::listing::ClaimReport;
use super::route::target;
use super::{listing, route};
use crate::base::limits;
use crate::domain::fleet::rules::{Access, ConflictKind, DEFAULT_TTL_SECONDS};
use crate::domain::refuse;
use crate::error::Result;
use crate::integrations::linear;
use crate::ops::Context;
use crate::ops::arguments::{Id, Text};
use crate::ops::operation::{Effect, Group, Operation};
use crate::views::reply::json_reply;

#[derive(Deserialize, JsonSchema)]
pub struct Claim {
    issue_id: Id,
    /// Files or directories
    file_paths: Vec<Text>,
    ttl_seconds: Option<u32>,
}

impl Operation for Claim {
    type Reply = String;

    const NAME: &str = "claim";
    const ABOUT: &str = "Reserve files ahead of editing. Edits claim their own files, so use this for planned changes.";
    const EFFECT: Effect = Effect::Posts;
    const GROUP: Group = Group::Fleet;

    fn run(self, context: &Context) -> Result<String> {
        if !(1..=limits::PATHS).contains(&self.file_paths.len()) {
            refuse!(
                OverLimit,
                "file_paths has {} paths; give at least 1 and at most the limit of {}",
                self.file_paths.len(),
                limits::PATHS
            );
        }
        if self.ttl_seconds == Some(0) {
            refuse!(
                BadArgument,
                "ttl_seconds must be at least 1",
                hint = "To free a claim, call release"
            );
        }
        let access = Access::Claim {
            issue: &self.issue_id,
            ttl_seconds: self.ttl_seconds.unwrap_or(DEFAULT_TTL_SECONDS),
        };
        let targets =
            self.file_paths.iter().map(|path| target(context, path)).collect::<Result<Vec<_>>>()?;
        let (mut granted, mut conflicts, mut notes, mut taken) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for batch in route::batches(&context.invocation, &targets) {
            let decided = batch
                .decide_with_presence(
                    context,
                    &|presence| context.invocation.at_work(presence),
                    access,
                )
                .0?;
            if let Some(error) = decided.unrecorded {
                return Err(error);
            }
            let mut is_free = vec![true; batch.files.len()];
            for denial in &decided.ruling.denials {
                is_free[denial.index] = false;
                let holder = &denial.standing;
                let mut conflict = json!({
                    "file_path": *self.file_paths[batch.indexes[denial.index]],
                    "held_by": {"issue_id": denial.claim.issue, "session_id": holder.holder.id()},
                    "held_path": denial.claim.id.file.shown(),
                    "last_seen_at": holder.seen.last_seen.exact(),
                });
                if denial.reason == ConflictKind::Uncommitted {
                    conflict["note"] =
                        "Its idle holder left uncommitted changes. Claim again to take it.".into();
                }
                conflicts.push(conflict);
            }
            granted.extend(
                batch
                    .indexes
                    .iter()
                    .zip(is_free)
                    .filter(|(_, is_free)| *is_free)
                    .map(|(index, _)| *index),
            );
            notes.extend(
                Some(&decided.ruling.elsewhere[..])
                    .filter(|it| !it.is_empty())
                    .map(crate::views::guard::merge_warning)
                    .into_iter()
                    .chain(decided.misconfigured),
            );
            taken.extend(decided.ruling.taken);
        }
        if granted.is_empty() && conflicts.is_empty() {
            refuse!(
                NoWorkspace,
                "these paths are in no project, and there is no home directory to keep their claims in"
            );
        }
        if context.by.session.is_none() && context.by.harness.as_deref() != Some("cli") {
            notes.push("With no session_id this claim stops other claims but no edit, since the editor could be you.".into());
        }
        if self.file_paths.iter().any(|path| path.contains('*')) {
            notes.push("Globs are not expanded. Claim the directory instead.".into());
        }
        granted.sort();
        let claimed: Vec<_> = granted.iter().map(|index| &*self.file_paths[*index]).collect();
        let mut reply = json!({"claimed": claimed, "conflicts": conflicts});
        if !notes.is_empty() {
            reply["notes"] = json!(notes);
        }
        let taken: Vec<_> = taken.iter().map(|file| file.shown()).collect();
        if let Some(outcome) =
            linear::comment(&self.issue_id, context.by.id().as_deref(), "claimed", &taken)
        {
            reply["linear"] = outcome.into();
        }
        Ok(json_reply(reply, "check reports on any one path"))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Release {
    issue_id: Id,
    /// Other sessions' claims too
    all_sessions: Option<bool>,
}

impl Operation for Release {
    type Reply = String;

    const NAME: &str = "release";
    const ABOUT: &str = "Free your claims for an issue.";
    const EFFECT: Effect = Effect::Posts;
    const GROUP: Group = Group::Fleet;

    fn run(self, context: &Context) -> Result<String> {
        let (by, all_sessions) = (&context.by, self.all_sessions.unwrap_or(false));
        let mut freed = Vec::new();
        for log in listing::reach(context.invocation.at(context.workspace.clone()), all_sessions) {
            let released = listing::release(&log, "released", |claim, standing| {
                claim.issue == *self.issue_id && (all_sessions || standing.holder.works_with(by))
            });
            match released {
                // Trouble in a project that the caller never named is not this call's.
                Err(_) if log.workspace.log != context.workspace.log && all_sessions => {}
                released => freed.extend(released?),
            }
        }
        Ok(json!(listing::announce_release(&freed)).to_string())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Check {
    file_path: Text,
}

impl Operation for Check {
    type Reply = String;

    const NAME: &str = "check";
    const ABOUT: &str = "See who holds a file.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Fleet;

    fn run(self, context: &Context) -> Result<String> {
        let mut reply = json!({"file_path": *self.file_path, "claim": Value::Null});
        for batch in route::batches(&context.invocation, &[target(context, &self.file_path)?]) {
            let mut found = batch.context.claims(|view| {
                let claims = batch.files.iter().flat_map(|file| view.overlapping(file));
                let claims = claims
                    .map(|claim| (view.standing(&claim), claim))
                    .filter(|(it, _)| it.lapsed.is_none());
                claims
                    .map(|(standing, claim)| {
                        ClaimReport::new(&claim, &standing, view.is_here(&claim))
                    })
                    .collect::<Vec<_>>()
            })?;
            found.sort_by_key(|claim| !claim.explicit);
            let (here, elsewhere): (Vec<_>, Vec<_>) =
                found.into_iter().partition(|claim| claim.this_checkout);
            reply["claim"] = json!(here.first());
            if !elsewhere.is_empty() {
                reply["other_checkouts"] = json!(elsewhere);
            }
        }
        Ok(json_reply(reply, "`scope claims` has all"))
    }
}
