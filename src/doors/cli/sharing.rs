//! `scope push` and `scope pull`.

use clap::Subcommand;

use super::{Passed, Shell};
use crate::error::Result;
use crate::ops::sharing::push::{self, PushRequest};
use crate::ops::sharing::{automatic, pull, settings};

#[derive(Subcommand)]
pub enum Sharing {
    /// Put this clone's log on a git remote, for other clones to pull
    #[command(
        after_help = "Everyone who can read the repository can then read the log.\n\nExample:\n  scope push --dry-run"
    )]
    Push {
        /// A remote's name or address
        #[arg(default_value = settings::DEFAULT_REMOTE)]
        remote: String,

        /// Show what would go, and send nothing
        #[arg(long)]
        dry_run: bool,

        /// Replace this clone's ref, if it has a secret that `scope redact` removed or was altered
        #[arg(long)]
        withdraw: bool,

        /// If this log is a copy or was restored, go on under a ref of its own
        #[arg(long)]
        fork: bool,

        #[arg(long, hide = true)]
        from_hook: bool,
    },

    /// Adopt what other clones have pushed to a git remote
    #[command(
        after_help = "It exits 1 if it refuses a chain, and still takes the others.\n\nExample:\n  scope pull"
    )]
    Pull {
        /// A remote's name or address
        #[arg(default_value = settings::DEFAULT_REMOTE)]
        remote: String,
    },
}

impl Shell {
    pub fn share(&mut self, command: Sharing) -> Result<Passed> {
        let context = &self.invocation.open()?;
        match command {
            Sharing::Push { remote, dry_run, withdraw, fork, from_hook } => {
                let request = &PushRequest { remote: &remote, dry_run, withdraw, fork };
                match from_hook {
                    true => automatic::run(context, request),
                    false => self.show(&push::push(context, request)?)?,
                }
                Ok(true)
            }
            Sharing::Pull { remote } => {
                let pulled = pull::pull(context, &remote)?;
                self.show(&pulled).map(|()| pulled.clones.iter().all(|it| it.refused.is_none()))
            }
        }
    }
}
