//! Tools for claims.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::listing::ClaimReport;
use super::release::{self, Released};
use super::route;
use crate::base::limits;
use crate::domain::fleet::rules::{Access, Conflict, DEFAULT_TTL_SECONDS};
use crate::domain::refuse;
use crate::error::Result;
use crate::integrations::linear::{self, Comment};
use crate::ops::arguments::{Id, Text};
use crate::ops::operation::{Effect, Group, Operation};
use crate::ops::{Context, signs_of_life};

#[derive(Deserialize, JsonSchema)]
pub struct ClaimFiles {
    issue_id: Id,
    /// Files or directories
    file_paths: Vec<Text>,
    ttl_seconds: Option<u32>,
}

#[derive(Default, Serialize)]
pub struct ClaimOutcome {
    /// As the caller spelled them.
    pub claimed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linear: Option<Comment>,
    /// Each with the path that the caller gave.
    #[serde(skip)]
    pub conflicts: Vec<(String, Conflict)>,
    #[serde(skip)]
    pub caveats: Vec<ClaimCaveat>,
}

pub enum ClaimCaveat {
    Elsewhere(Vec<Conflict>),
    Misconfigured(String),
    /// The caller gave no session id.
    StopsNoEdit,
    Glob,
}

impl Operation for ClaimFiles {
    type Reply = ClaimOutcome;

    const NAME: &str = "claim";
    const ABOUT: &str = "Reserve files ahead of editing. Edits claim their own files, so use this \
                         for planned changes.";
    const EFFECT: Effect = Effect::Posts;
    const GROUP: Group = Group::Fleet;

    fn run(self, context: &Context) -> Result<ClaimOutcome> {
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
        let given = |index: usize| self.file_paths[index].to_string();
        let (mut reply, mut granted, mut taken) = (ClaimOutcome::default(), Vec::new(), Vec::new());
        let invocation = &context.invocation;
        for batch in route::batches(context, &route::targets(context, &self.file_paths)?) {
            let decide = || batch.decide(access);
            let decided = match batch.is_in_log_of(context) {
                true => decide()?,
                false => signs_of_life::around_call(&batch.context.log, invocation, decide)?,
            };
            decided.unrecorded.map_or(Ok(()), Err)?;
            let mut free: Vec<_> = batch.indexes.iter().copied().map(Some).collect();
            for denial in decided.ruling.denials {
                free[denial.index] = None;
                reply.conflicts.push((given(batch.indexes[denial.index]), denial));
            }
            granted.extend(free.into_iter().flatten());
            if !decided.ruling.elsewhere.is_empty() {
                reply.caveats.push(ClaimCaveat::Elsewhere(decided.ruling.elsewhere));
            }
            reply.caveats.extend(decided.misconfigured.map(ClaimCaveat::Misconfigured));
            taken.extend(decided.ruling.taken);
        }
        if granted.is_empty() && reply.conflicts.is_empty() {
            refuse!(
                NoWorkspace,
                "these paths are in no project, and there is no home directory to keep their \
                 claims in"
            );
        }
        if context.by.is_unidentified() {
            reply.caveats.push(ClaimCaveat::StopsNoEdit);
        }
        if self.file_paths.iter().any(|path| path.contains('*')) {
            reply.caveats.push(ClaimCaveat::Glob);
        }
        granted.sort();
        reply.claimed = granted.into_iter().map(given).collect();
        let taken: Vec<_> = taken.iter().map(|file| file.shown()).collect();
        reply.linear =
            linear::comment(&self.issue_id, context.by.id().as_deref(), "claimed", &taken);
        Ok(reply)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ReleaseIssue {
    issue_id: Id,
    /// Other sessions' claims too
    all_sessions: Option<bool>,
}

impl Operation for ReleaseIssue {
    type Reply = Released;

    const NAME: &str = "release";
    const ABOUT: &str = "Free your claims for an issue.";
    const EFFECT: Effect = Effect::Posts;
    const GROUP: Group = Group::Fleet;

    fn run(self, context: &Context) -> Result<Released> {
        release::for_issue(context, &self.issue_id, self.all_sessions.unwrap_or(false))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CheckFile {
    file_path: Text,
}

#[derive(Serialize)]
pub struct FileClaims {
    file_path: String,
    /// In the file's own checkout. An explicit claim comes before an automatic one.
    claim: Option<ClaimReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_checkouts: Vec<ClaimReport>,
}

impl Operation for CheckFile {
    type Reply = FileClaims;

    const NAME: &str = "check";
    const ABOUT: &str = "See who holds a file.";
    const EFFECT: Effect = Effect::Reads;
    const GROUP: Group = Group::Fleet;

    fn run(self, context: &Context) -> Result<FileClaims> {
        let mut found = Vec::new();
        let target = route::target(context, &self.file_path)?;
        for batch in route::batches(context, &[target]) {
            found = batch.context.claims(|view| {
                let live = batch.files.iter().flat_map(|file| view.live_on(file));
                live.map(|(it, standing)| ClaimReport::new(&it, &standing, view.is_here(&it)))
                    .collect()
            })?;
        }
        found.sort_by_key(|claim| !claim.explicit);
        let claim = found.iter().find(|claim| claim.this_checkout).cloned();
        found.retain(|claim| !claim.this_checkout);
        Ok(FileClaims { file_path: self.file_path.to_string(), claim, other_checkouts: found })
    }
}
