//! What the hook before a tool call will read. A distant database then sends it all at once.
//!
//! Anything that is missing here is still read, at the price of more round trips.

use super::HookRun;
use crate::domain::PROJECTION;
use crate::domain::fleet::recent_edits::RecentEdits;
use crate::domain::fleet::{self, Claim, Editors};
use crate::domain::project::rows::{Binding, TakenOver, branch_key, session_key};
use crate::domain::steering::rows::{Agent, Mail, Stops};
use crate::domain::version::AdoptedClock;
use crate::ops::fleet::{messages, route};
use crate::workspace::file::Target;
use crate::workspace::{notes, presence};

impl HookRun<'_> {
    pub fn read_ahead(&self, targets: &[Target]) {
        let (context, by) = (self.context, &self.context.by);
        let (id, checkout) = (by.id().unwrap_or_default(), context.workspace.checkout());
        let session = by.session.as_deref().unwrap_or_default();
        let batches = route::batches(context, targets);
        let files = batches.iter().filter(|it| it.is_in_log_of(context)).flat_map(|it| &it.files);
        let mut rows = vec![
            PROJECTION.key_of::<Stops>(""),
            PROJECTION.key_of::<Mail>(""),
            PROJECTION.key_of::<AdoptedClock>(""),
            PROJECTION.key_of::<TakenOver>(&id),
            PROJECTION.key_of::<Agent>(&id),
            PROJECTION.key_of::<Editors>(&checkout),
            PROJECTION.key_of::<Binding>(&session_key(session)),
            PROJECTION.key_of::<Binding>(&branch_key(by)),
        ];
        rows.extend(fleet::claim_prefixes(files).iter().map(|it| PROJECTION.key_of::<Claim>(it)));
        let mut keys = presence::note_keys(by, self.harness.session_process().as_ref());
        keys.extend(messages::note_keys(&id));
        keys.push(notes::key::<RecentEdits>(&format!("{checkout}/{session}")));
        context.log.expect(rows, keys);
    }
}
