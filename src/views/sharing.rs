//! What was pushed and pulled.

use super::styled::{BAD, BOLD, PLAIN, Show, Styled};
use crate::base::text::{count, line, name};
use crate::ops::sharing::pull::Pulled;
use crate::ops::sharing::push::Pushed;

impl Show for Pushed {
    fn show(&self) -> Styled {
        let Pushed { remote, target, .. } = self;
        let (mut out, events) = (Styled::default(), count(self.events, "event"));
        out.line(
            PLAIN,
            match (self.events, self.dry_run) {
                (0, _) => format!("{remote} already has all that is shared."),
                (_, true) => format!("Would push {events} to {target} on {remote}:"),
                (_, false) => format!("Pushed {events} to {target} on {remote}."),
            },
        );
        if self.dry_run && self.events > 0 {
            self.kinds
                .iter()
                .for_each(|(kind, n)| _ = out.line(PLAIN, format!("{n:8} {}", name(kind))));
            out.line(
                PLAIN,
                format!(
                    "`scope replay --full --since {}` shows them. Claims stay here.",
                    self.after + 1
                ),
            );
        }
        if self.first {
            out.line(BOLD, "Everyone who can read the repository can read the log: its scope, goals, decisions, messages and evidence.");
        }
        if self.withdrawn && !self.dry_run {
            out.line(PLAIN, "The ref no longer has the redacted text, and other clones are told when they pull. The host may keep the old commits, so rotate the secret.");
        } else if self.forked && !self.dry_run {
            out.line(PLAIN, "This log now has a ref of its own. `scope pull` brings in what the other copy pushed.");
        }
        out
    }
}

impl Show for Pulled {
    fn show(&self) -> Styled {
        let (mut out, remote) = (Styled::default(), &self.remote);
        for chain in &self.clones {
            if chain.adopted > 0 {
                out.line(
                    PLAIN,
                    format!("Adopted {} from {}.", count(chain.adopted, "event"), chain.log.name()),
                );
            }
            if let Some(why) = &chain.refused {
                out.line(
                    BAD,
                    format!("Refused the chain {} on {remote}: {}.", chain.log, line(why, 600)),
                );
            }
        }
        if self.clones.is_empty() {
            out.line(PLAIN, format!("No other clone has pushed to {remote}."));
        } else if out.0.is_empty() {
            out.line(PLAIN, format!("Nothing is new on {remote}."));
        }
        if self.clashes > 0 {
            out.line(
                BOLD,
                "Some of it clashes with other changes. `scope inbox` says what stands.",
            );
        }
        if self.secrets_held > 0 {
            let secrets = count(self.secrets_held, "secret");
            out.line(BAD, format!("Another clone has withdrawn {secrets} that this log still holds. Run `scope redact --withdrawn`."));
        }
        out
    }
}
