//! What `scope init`, `scope on` and `scope off` did.

use super::styled::{Show, Styled};
use crate::ops::setup::{HooksSwitched, LogCreated};

impl Show for LogCreated {
    fn show(&self) -> Styled {
        let log = &self.log_path;
        let mut out = match self {
            _ if self.in_database => format!("The log is in {log}."),
            _ if self.created => format!("Created {log}."),
            _ if self.adopted => format!("Adopted {log}. Agents will now be shown what it holds."),
            _ => format!("The log is already there: {log}."),
        };
        if let Some(former) = &self.former {
            out += &format!("\nThis folder no longer uses {}.", former.display());
        }
        out.into()
    }
}

impl Show for HooksSwitched {
    fn show(&self) -> Styled {
        let state = if self.hooks_on { "on" } else { "off" };
        format!("The hooks are {state} for {}.", self.root.display()).into()
    }
}
