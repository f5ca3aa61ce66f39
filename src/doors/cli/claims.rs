//! `scope claims` and `scope release`.

use super::Shell;
use super::args::Release;
use super::output::DIM;
use crate::base::text::count;
use crate::domain::fleet::Claim;
use crate::error::Result;
use crate::ops::fleet::{listing, route};

impl Shell {
    pub fn claims(&mut self, all: bool) -> Result<()> {
        let listing = listing::list(&self.invocation.open()?, all)?;
        if self.json {
            return Ok(self.out.json(&listing)?);
        }
        for claim in &listing.claims {
            self.out.line(crate::views::claims::line(claim, listing.now))?;
        }
        for problem in &listing.unreadable {
            self.out.line(format!("Left out: {problem}"))?;
        }
        let totals = format!(
            "{}, {} so far.",
            count(listing.active_claims, "claim"),
            count(listing.denials, "denial")
        );
        Ok(self.out.styled_line(DIM, totals)?)
    }

    pub fn release(&mut self, options: Release) -> Result<()> {
        let here = self.invocation.open()?;
        let Release { files, file, session, issue } = &options;
        let matches = |claim: &Claim| {
            issue.as_ref().is_none_or(|issue| claim.issue == *issue)
                && session.as_ref().is_none_or(|id| claim.by.answers_to(id))
        };
        let targets = files
            .iter()
            .chain(file)
            .map(|path| route::target(&here, path))
            .collect::<Result<Vec<_>>>()?;
        let (mut freed, mut skipped) = (Vec::new(), Vec::new());
        if targets.is_empty() {
            // A session's claims may be in any log, and part of its id does not say which.
            let own = here.workspace.log.clone();
            for log in listing::reach(here, session.is_some()) {
                match listing::release(&log, "released", |claim, _| matches(claim)) {
                    Err(error) if log.workspace.log != own => skipped.push(error.to_string()),
                    released => freed.extend(released?),
                }
            }
        }
        for batch in route::batches(&self.invocation, &targets) {
            // With `across_checkouts = "deny"`, another checkout's claim is in the way too.
            let anywhere = route::policy(&batch.context.workspace)
                .is_ok_and(|policy| policy.denies_across_checkouts());
            let checkout = batch.context.workspace.checkout();
            freed.extend(listing::release(&batch.context, "released", |claim, _| {
                let overlaps = batch
                    .files
                    .iter()
                    .any(|file| file.covers(&claim.id.file) || claim.id.file.covers(file));
                overlaps && matches(claim) && (anywhere || claim.id.checkout == checkout)
            })?);
        }
        let released = listing::announce_release(&freed);
        let mut words = match freed.len() {
            0 => "No claim matches. `scope claims` lists them.".to_owned(),
            all => format!(
                "Released {}: {}",
                count(all, "claim"),
                crate::base::text::names(freed.iter().map(|it| it.id.file.shown()), 20)
            ),
        };
        words.extend(released.linear.as_ref().map(|outcome| format!("\nLinear: {outcome}")));
        words.extend(skipped.iter().map(|problem| format!("\nLeft out: {problem}")));
        self.report(&released, words)
    }
}
