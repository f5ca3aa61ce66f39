//! Who holds what.

use crate::base::text;
use crate::base::time::Time;
use crate::ops::fleet::listing::{ClaimReport, Listing};

pub fn line(claim: &ClaimReport, now: Time) -> String {
    let ClaimReport { file_path, issue_id, .. } = claim;
    let place = match (&claim.project, &claim.branch) {
        (Some(project), _) if !project.is_empty() => format!(" in {project}"),
        (None, Some(branch)) if !claim.this_checkout => format!(" (worktree on {branch})"),
        _ => String::new(),
    };
    let session =
        claim.session_id.as_ref().map_or("no session".into(), |id| format!("session {id}"));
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
