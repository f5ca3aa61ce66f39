//! What harnesses send to a hook and take from it. The usual form is Claude Code's, which the
//! others have copied.

pub mod payload;
mod reply;
mod tools;

use heck::ToKebabCase;
pub use payload::Payload;
pub use reply::HookReply;
pub use tools::{ToolCall, tool_call};

use super::{ALL, Harness};
use crate::domain::hook::HookEvent;

/// How much a payload looks like one harness's.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Unlike,
    /// It may be, if it is no other's.
    Fallback,
    /// By what it lacks, or shares with the one that it is guessed to be otherwise.
    Possible,
    /// By its values, which another's may have too.
    Likely,
    /// By a field or a name of its own.
    Marked,
}

/// The harness that a payload looks most like. Of two, the later is the one that copied the other.
///
/// A hook that was installed for the `named` one is run by it, or by one that borrows its hooks.
pub fn sender(payload: &Payload, named: Option<&'static dyn Harness>) -> &'static dyn Harness {
    let may_call = |it: &&dyn Harness| {
        named.is_none_or(|named| {
            it.spec().borrows_hooks_of.contains(&named.name())
                && it.likeness(payload) > named.likeness(payload)
        })
    };
    let likeliest = ALL.iter().copied().filter(may_call).max_by_key(|it| it.likeness(payload));
    likeliest.or(named).unwrap_or(ALL[0])
}

/// Takes `scope`'s own names and every harness's.
pub fn event_named(name: &str) -> Option<HookEvent> {
    let name = name.to_kebab_case();
    Some(match name.as_str() {
        "session-start" => HookEvent::SessionStart,
        "prompt-submit" => HookEvent::PromptSubmit,
        "pre-tool-use" => HookEvent::PreToolUse,
        "post-tool-use" => HookEvent::PostToolUse,
        "stop" => HookEvent::Stop,
        "pre-compact" => HookEvent::PreCompact,
        "session-end" => HookEvent::SessionEnd,
        "subagent-start" => HookEvent::SubagentStart,
        "subagent-stop" => HookEvent::SubagentStop,
        "post-tool-use-failure" | "post-compact" => HookEvent::Other,
        _ => {
            let mut events = ALL.iter().flat_map(|harness| harness.spec().events);
            events.find(|(known, _)| known.to_kebab_case() == name)?.1
        }
    })
}
