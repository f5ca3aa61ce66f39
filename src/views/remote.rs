//! Where the log is, and where it has moved.

use super::styled::{Show, Styled};
use crate::base::text::count;
use crate::ops::remote::{Moved, RemoteStatus};

impl Show for Moved {
    fn show(&self) -> Styled {
        let Moved { remote, events, .. } = self;
        let (copied, all) = (count(self.copied, "event"), count(*events, "event"));
        let mut out = match self.connected {
            true => format!("Connected to {remote}. Moved {copied} there; it has {events}."),
            false => {
                format!(
                    "Disconnected from {remote}, which keeps its copy. The local log has {all}."
                )
            }
        };
        if let Some(path) = &self.archived {
            out += &format!("\nThe local log is kept as {}.", path.display());
        }
        out.into()
    }
}

impl Show for RemoteStatus {
    fn show(&self) -> Styled {
        let RemoteStatus { log, head, .. } = self;
        let (events, millis) = (count(self.events, "event"), self.read_in.as_millis());
        Styled::from(match self.connected {
            true => format!("Connected to {log}: {events}, head {head}, read in {millis} ms."),
            false => format!("Not connected. The log is {log}."),
        })
    }
}
