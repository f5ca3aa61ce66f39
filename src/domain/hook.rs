//! What a hook's event shows about a session, and what the session is owed.

use super::Actor;
use super::fleet::presence::{Presence, Process, Turn};
use crate::base::time::Time;

/// Releases that share a log tell repeated hooks by these names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HookEvent {
    SessionStart,
    PromptSubmit,
    PreToolUse,
    PostToolUse,
    Stop,
    PreCompact,
    SessionEnd,
    SubagentStart,
    SubagentStop,
    /// One at which `scope` has nothing to do.
    Other,
}

/// How a harness treats its hooks.
pub struct HookHabits {
    pub identification: Identification,
    /// If not, its SessionStart may come after a turn began, and the brief goes with a prompt.
    pub awaits_start: bool,
    pub takes_context_before_tool: bool,
    /// Whether what a hook tells the model comes back as a prompt.
    pub echoes_context: bool,
    /// Whether a subagent is a session of its own, with prompts of its own.
    pub has_subagent_sessions: bool,
    /// Whether a shell command may run in a folder that the hook is not told.
    pub hides_workdir: bool,
    /// Whether each tool's result also fires the prompt hook, with an empty prompt.
    pub prompts_after_tools: bool,
    /// Whether the model may not be told what a hook says at a prompt.
    pub may_drop_prompt_context: bool,
    /// Whether it announces a compaction but not its end, so that the next hook owes the brief.
    pub ends_compaction_silently: bool,
    pub can_be_sent_back: bool,
}

impl HookHabits {
    pub const USUAL: HookHabits = HookHabits {
        identification: Identification::Hook,
        awaits_start: true,
        takes_context_before_tool: true,
        echoes_context: false,
        has_subagent_sessions: false,
        hides_workdir: false,
        prompts_after_tools: false,
        may_drop_prompt_context: false,
        ends_compaction_silently: false,
        can_be_sent_back: true,
    };
}

/// Who tells the server the caller of a tool.
#[derive(Clone, Copy, PartialEq)]
pub enum Identification {
    /// The hook adds the arguments.
    Hook,
    /// The call's `_meta` says enough, unless the model has made up an id.
    Meta,
    /// The server is told of the session that it starts under, and of no later one.
    Launch,
    /// The model has to pass the arguments.
    Model,
}

impl Identification {
    /// Whether the server would mistake a call by `by` that has these arguments.
    pub fn falls_short(self, by: &Actor, id: Option<&str>, workspace: Option<&str>) -> bool {
        let is_own = id.is_some() && (id == by.id().as_deref() || id == by.session.as_deref());
        match self {
            Identification::Hook => false,
            Identification::Meta | Identification::Launch => id.is_some() && !is_own,
            Identification::Model => !is_own || workspace.is_none(),
        }
    }
}

/// Where an event leaves the caller's turn, if it shows that. `source` is a SessionStart's.
pub fn turn_after(
    event: HookEvent,
    source: Option<&str>,
    by: &Actor,
    habits: &HookHabits,
) -> Option<Turn> {
    use HookEvent::*;
    match event {
        // Compaction can come in the middle of a turn.
        SessionStart if source == Some("compact") || !habits.awaits_start => None,
        SubagentStop if by.agent.is_none() && !habits.has_subagent_sessions => None,
        PreCompact | PostToolUse | Other => None,
        PromptSubmit | PreToolUse | SubagentStart => Some(Turn::Working),
        SessionStart | Stop => Some(Turn::Over),
        SessionEnd | SubagentStop => Some(Turn::Ended),
    }
}

/// What one hook shows about its session.
#[derive(Default)]
pub struct SignOfLife {
    pub turn: Option<Turn>,
    pub call_timeout: i64,
    /// Set when the harness says that nothing of the session's goes on running.
    pub quiet_at: Option<Time>,
    pub process: Option<Process>,
    pub host: Option<Process>,
}

impl SignOfLife {
    pub fn update(&self, presence: &mut Presence, is_dead: impl Fn(&Process) -> bool) {
        presence.call_timeout = if self.turn.is_some() { self.call_timeout } else { 0 };
        if self.quiet_at.is_some() && std::mem::take(&mut presence.has_subagents) {
            presence.subagents_ended = self.quiet_at;
        }
        presence.turn = self.turn.unwrap_or(presence.turn);
        presence.process = self.process.clone();
        // This hook shows that the session has outlived a dead server after all.
        presence.host = presence.host.take().filter(|host| !is_dead(host)).or(self.host.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::HookEvent::*;
    use super::*;

    fn actor(id: &str) -> Actor {
        let mut actor = Actor::default();
        actor.set_id(id);
        actor
    }

    #[test]
    fn a_start_ends_no_turn_that_may_be_under_way() {
        let start = |source, habits| turn_after(SessionStart, source, &actor("s"), &habits);
        assert_eq!(start(Some("resume"), HookHabits::USUAL), Some(Turn::Over));
        assert_eq!(start(Some("compact"), HookHabits::USUAL), None);
        assert_eq!(start(None, HookHabits { awaits_start: false, ..HookHabits::USUAL }), None);
    }

    #[test]
    fn a_subagent_that_stops_does_not_end_its_parent() {
        let stop = |id, habits| turn_after(SubagentStop, None, &actor(id), &habits);
        assert_eq!(stop("s", HookHabits::USUAL), None);
        assert_eq!(stop("s#1", HookHabits::USUAL), Some(Turn::Ended));
        let separate = HookHabits { has_subagent_sessions: true, ..HookHabits::USUAL };
        assert_eq!(stop("s", separate), Some(Turn::Ended));
    }

    #[test]
    fn subagents_end_once_at_the_first_quiet_stop() {
        let mut presence = Presence { has_subagents: true, ..Presence::default() };
        for quiet_at in [None, Some(Time(5)), Some(Time(9))] {
            SignOfLife { quiet_at, ..SignOfLife::default() }.update(&mut presence, |_| false);
        }
        assert_eq!(presence.subagents_ended, Some(Time(5)));
    }

    #[test]
    fn a_call_falls_short_when_the_server_would_mistake_its_caller() {
        let (by, ids) = (actor("s#1"), [None, Some("s"), Some("s#1"), Some("made-up")]);
        let short = |how: Identification, folder| ids.map(|id| how.falls_short(&by, id, folder));
        assert_eq!(short(Identification::Meta, None), [false, false, false, true]);
        assert_eq!(short(Identification::Model, Some("/p")), [true, false, false, true]);
        assert_eq!(short(Identification::Model, None), [true; 4]);
    }
}
