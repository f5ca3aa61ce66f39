//! Who holds what. The tools reply in JSON.

use serde_json::{Value, json};

use super::guard;
use super::reply::{ToolText, json_reply};
use super::styled::{DIM, PLAIN, Show, Styled};
use crate::base::text::{self, count};
use crate::base::time::Time;
use crate::domain::fleet::rules::{Conflict, ConflictKind};
use crate::ops::fleet::listing::{ClaimReport, Listing};
use crate::ops::fleet::release::Released;
use crate::ops::fleet::tools::{ClaimCaveat, ClaimOutcome, FileClaims};

fn line(claim: &ClaimReport, now: Time) -> String {
    let ClaimReport { file_path, issue_id, .. } = claim;
    let place = match (&claim.project, &claim.branch) {
        (Some(project), _) if !project.is_empty() => format!(" in {project}"),
        (None, Some(branch)) if !claim.this_checkout => format!(" (worktree on {branch})"),
        _ => String::new(),
    };
    let session = &claim.holder_name;
    let kind = if claim.explicit { "claimed for" } else { "edited under" };
    let seen = format!("{}, last seen {}", claim.holder.label(), claim.last_seen.ago(now));
    text::line(&format!("{file_path}{place}: {session}, {kind} {issue_id}; {seen}"), 1_000)
}

/// For `status`: at most `most` claims, or nothing if there are none.
pub fn summary(listing: &Listing, most: usize) -> String {
    let shown = listing.claims.iter().take(most);
    let lines: String = shown.map(|claim| text::block(&line(claim, listing.now), 300)).collect();
    match listing.claims.len() {
        0 => lines,
        all if all > most => format!("Claims ({most} of {all}; `scope claims` has all):\n{lines}"),
        all => format!("Claims ({all}):\n{lines}"),
    }
}

impl Show for Listing {
    fn show(&self) -> Styled {
        let mut out = Styled::default();
        for claim in &self.claims {
            out.line(PLAIN, line(claim, self.now));
        }
        for problem in &self.unreadable {
            out.line(PLAIN, format!("Left out: {problem}"));
        }
        let (claims, denials) = (count(self.active_claims, "claim"), count(self.denials, "denial"));
        out.line(DIM, format!("{claims}, {denials} so far."));
        out
    }
}

impl Show for Released {
    fn show(&self) -> Styled {
        let files = text::names(self.claims.iter().map(|claim| claim.id.file.shown()), 20);
        let mut out = match self.released {
            0 => "No claim matches. `scope claims` lists them.".to_owned(),
            all => format!("Released {}: {files}", count(all, "claim")),
        };
        out.extend(self.linear.as_ref().map(|outcome| format!("\nLinear: {outcome}")));
        out.extend(self.left_out.iter().map(|problem| format!("\nLeft out: {problem}")));
        out.into()
    }
}

impl ToolText for Released {
    fn tool_text(&self) -> String {
        json!(self).to_string()
    }
}

impl ToolText for FileClaims {
    fn tool_text(&self) -> String {
        json_reply(json!(self), "`scope claims` has all")
    }
}

impl ToolText for ClaimOutcome {
    fn tool_text(&self) -> String {
        let mut reply = json!(self);
        reply["conflicts"] = self.conflicts.iter().map(conflict).collect();
        if !self.caveats.is_empty() {
            reply["notes"] = self.caveats.iter().map(caveat).collect();
        }
        json_reply(reply, "check reports on any one path")
    }
}

fn conflict((path, Conflict { claim, standing, reason, .. }): &(String, Conflict)) -> Value {
    let mut conflict = json!({
        "file_path": path,
        "held_by": {"issue_id": claim.issue, "session_id": standing.holder.id()},
        "held_path": claim.id.file.shown(),
        "last_seen_at": standing.seen.last_seen.exact(),
    });
    if *reason == ConflictKind::Uncommitted {
        conflict["note"] =
            "Its idle holder left uncommitted changes. Claim again to take it.".into();
    }
    conflict
}

fn caveat(caveat: &ClaimCaveat) -> String {
    match caveat {
        ClaimCaveat::Elsewhere(conflicts) => guard::merge_warning(conflicts),
        ClaimCaveat::Misconfigured(why) => why.clone(),
        ClaimCaveat::StopsNoEdit => {
            "With no session_id this claim stops other claims but no edit, \
                                     since the editor could be you."
                .into()
        }
        ClaimCaveat::Glob => "Globs are not expanded. Claim the directory instead.".into(),
    }
}
