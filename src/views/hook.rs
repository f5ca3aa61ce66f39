//! What a hook says to the model and to the user.

use serde_json::json;

use super::{guard, parts};
use crate::base::{limits, text};
use crate::harness::hook::HookReply;
use crate::log::Seq;
use crate::ops::hook::keep_going::Unfinished;
use crate::ops::hook::{CallerArguments, ForModel, HookAnswer, HookDenial, Wording};

pub const WORDING: Wording = Wording { notice: guard::notice, scope_in_brief };

const OTHER_WORKDIR: &str = " Relative paths were read from the session's folder; if you meant \
    another workdir, use cd or full paths.";

/// The brief takes the room that the other things said leave it.
fn room_for_brief(answer: &HookAnswer) -> usize {
    let others = answer.context.iter().filter(|it| !matches!(it, ForModel::Brief(_)));
    let taken: usize = others.map(|it| for_model(it, 0).len().min(guard::NEWS) + 1).sum();
    limits::BRIEF.saturating_sub(taken)
}

fn scope_in_brief(answer: &HookAnswer) -> Vec<Seq> {
    let shown = |said: &ForModel| match said {
        ForModel::Brief(brief) => super::brief::whole_documents(brief, room_for_brief(answer)),
        _ => Vec::new(),
    };
    answer.context.iter().flat_map(shown).collect()
}

pub fn reply(answer: HookAnswer) -> HookReply {
    let room = room_for_brief(&answer);
    let context = answer.context.iter().map(|it| for_model(it, room));
    let context = Vec::from_iter(context.filter(|it| !it.is_empty()));
    let caveat = if answer.is_workdir_unknown { OTHER_WORKDIR } else { "" };
    let fault = answer.fault.filter(|_| answer.is_first_fault).map(|fault| {
        let fault = text::line(&fault, 600);
        format!("A scope hook failed and let the work go on: {fault}. See `scope doctor`.")
    });
    HookReply {
        context: (!context.is_empty()).then(|| context.join("\n")),
        warning: fault.or(answer.postponed.as_ref().map(guard::notice)),
        denial: answer.denial.map(|it| denial(it) + caveat),
        objection: answer.unfinished.as_ref().map(unfinished),
        input: answer.input,
    }
}

fn unfinished(Unfinished { goal, position, traces }: &Unfinished) -> String {
    let about = [Some(parts::label(goal)), parts::checks(goal)].into_iter().flatten();
    let action = position
        .written
        .as_ref()
        .map(|_| parts::action_heading(position) + &text::block(&position.next_action, 1_500));
    format!(
        "[scope] Your goal is not complete. Lines that start with \"| \" are recorded data.\n{}{}{}\
         Carry on. verification_gate says which checks are left, and complete_goal ends it. If you \
         need a person, call record_blocker with its goal_id.",
        String::from_iter(about.map(|it| text::block(&it, 600))),
        action.unwrap_or_default(),
        super::brief::traces(traces)
    )
}

fn for_model(said: &ForModel, room: usize) -> String {
    match said {
        ForModel::Brief(brief) => super::brief::text(brief, room),
        ForModel::News(news) => guard::news(news),
        ForModel::Reminder(reminder) => guard::reminder(reminder),
        ForModel::Notice(notice) => guard::notice(notice),
        ForModel::Identity(CallerArguments { session_id, workspace }) => format!(
            "[scope] Pass {} to scope's tools. If you have lost your place, call status.",
            json!({"session_id": session_id, "workspace": text::clip(workspace, 1_000)})
        ),
    }
}

fn denial(denial: HookDenial) -> String {
    match denial {
        HookDenial::Claimed(denied, news) => {
            news.map(|news| guard::news(&news) + "\n").unwrap_or_default() + &guard::denial(&denied)
        }
        HookDenial::Stopped(halt, news) => {
            format!(
                "[scope] Denied: {}.{}",
                halt.text(),
                news.map(|it| format!("\n{}", guard::news(&it))).unwrap_or_default()
            )
        }
        HookDenial::LosesLog(folder) => format!(
            "[scope] Denied: this would delete a project's log, with its goals and history. It is \
             in:\n{}Leave that folder out, as with `git clean -fdx -e .scope`. If it is meant to \
             go, ask the user, who can keep a copy with `scope export`.",
            text::block(&folder.to_string_lossy(), 600)
        ),
        HookDenial::Unidentified(CallerArguments { session_id, workspace }) => format!(
            "[scope] Nothing is wrong: call it again with these arguments added, and on every \
             scope call: {}",
            json!({"session_id": session_id, "workspace": workspace})
        ),
    }
}
