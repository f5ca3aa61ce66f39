//! Answering a hook. A fault lets the work go on, and is made visible.

mod ahead;
mod duplicates;
pub mod keep_going;
mod pre_tool;
mod turn;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use keep_going::Unfinished;
use serde_json::Value;

use super::fleet::edits::{Denied, Notice};
use super::fleet::messages::{self, News};
use super::fleet::recent_edits::Reminder;
use super::{Context, Invocation, faults, harness_signs, stores};
use crate::base::{deadline, panics};
use crate::domain::hook::HookEvent;
use crate::domain::project::rows::{FIRST_TRACK, Track};
use crate::domain::project::tracks;
use crate::domain::steering::stops::Halt;
use crate::harness::Harness;
use crate::harness::hook::Payload;
use crate::log::Seq;
use crate::ops::project::brief::Brief;
use crate::workspace::Workspace;

/// The longest that one wait for a lock may take.
const PATIENCE: Duration = Duration::from_secs(4);
/// For all of a hook's waits together. Hooks are installed with a timeout of 15 seconds.
const TIME_ALLOWED: Duration = Duration::from_secs(10);
/// Codex ends this hook after three seconds.
const TIME_ALLOWED_AT_SESSION_END: Duration = Duration::from_secs(2);

pub struct HookRequest {
    pub harness: &'static dyn Harness,
    /// Whether the hook may have been installed for another harness.
    pub is_borrowed: bool,
    /// Or why the hook's input makes no sense, which is a fault only where hooks are on.
    pub event: Result<HookEvent, String>,
    pub payload: Payload,
    /// The install that the hook belongs to.
    pub origin: Option<String>,
    pub began: Instant,
}

/// The views that cannot wait for the answer.
pub struct Wording {
    /// A notice that is postponed is kept in words.
    pub notice: fn(&Notice) -> String,
    /// The scope documents for which the brief has room, whole.
    pub scope_in_brief: fn(&HookAnswer) -> Vec<Seq>,
}

#[derive(Default)]
pub struct HookAnswer {
    pub context: Vec<ForModel>,
    /// For the user, where the model cannot be told yet.
    pub postponed: Option<Notice>,
    pub denial: Option<HookDenial>,
    /// Set if the agent may not end its turn.
    pub unfinished: Option<Unfinished>,
    /// Whether a denied command's paths may have been read from the wrong folder.
    pub is_workdir_unknown: bool,
    /// Replaces the tool call's input.
    pub input: Option<Value>,
    pub fault: Option<String>,
    /// The user is warned only once a session.
    pub is_first_fault: bool,
}

pub enum ForModel {
    Brief(Box<Brief>),
    News(Box<News>),
    Reminder(Reminder),
    Notice(Notice),
    Identity(CallerArguments),
}

pub enum HookDenial {
    Claimed(Box<Denied>, Option<News>),
    Stopped(Halt, Option<News>),
    /// The command would delete the log in this folder.
    LosesLog(PathBuf),
    Unidentified(CallerArguments),
}

/// What tells the server who calls a tool.
pub struct CallerArguments {
    pub session_id: String,
    pub workspace: String,
}

/// A hook that knows its project and its caller.
struct HookRun<'a> {
    context: &'a Context,
    harness: &'static dyn Harness,
    payload: &'a Payload,
    origin: Option<&'a str>,
    /// Whether the model is told things before a tool call, and not after it.
    speaks_before_tool: bool,
    wording: &'a Wording,
    answer: &'a mut HookAnswer,
}

pub fn internal_error<T>(panic: String) -> Result<T, String> {
    Err(format!("internal error: {panic}"))
}

pub fn run(mut invocation: Invocation, request: &HookRequest, wording: &Wording) -> HookAnswer {
    let is_last = request.event == Ok(HookEvent::SessionEnd);
    deadline::set(request.began + if is_last { TIME_ALLOWED_AT_SESSION_END } else { TIME_ALLOWED });
    (invocation.is_hook, invocation.patience) = (true, PATIENCE);
    // Kept outside the code that may fail, so that a fault can be recorded.
    let (mut workspace, mut answer) = (None, HookAnswer::default());
    let outcome = panics::catch(|| match open(&mut invocation, &mut workspace, request)? {
        Some((context, event)) => handle(&context, event, request, wording, &mut answer),
        None => Ok(()),
    });
    if let Err(fault) = outcome.unwrap_or_else(internal_error) {
        let session = invocation.by.session.as_deref();
        let record = || faults::record(&invocation.finder, workspace.as_ref(), session, &fault);
        answer.is_first_fault = panics::catch(record) != Ok(false);
        answer.fault = Some(fault);
    }
    answer
}

/// Works out the project and the caller. `None` if the hook has nothing to do.
fn open(
    invocation: &mut Invocation,
    found: &mut Option<Workspace>,
    request: &HookRequest,
) -> Result<Option<(Context, HookEvent)>, String> {
    let HookRequest { harness, payload, .. } = request;
    invocation.by = payload.actor(*harness);
    let cwd = payload.folder().map(Path::new);
    invocation.folder = invocation.finder.expand(cwd.unwrap_or(&invocation.folder));
    // The agent may have removed the folder that it was in.
    let folder = invocation.folder.ancestors().find(|it| it.is_dir()).unwrap_or(&invocation.folder);
    let workspace = invocation.finder.find(folder).map_err(|error| error.to_string());
    *found = workspace.clone().ok();
    if found.as_ref().is_some_and(Workspace::hooks_are_off) || request.event == Ok(HookEvent::Other)
    {
        return Ok(None);
    }
    let (event, mut context) = (request.event.clone()?, invocation.at(workspace?));
    if let Some(own) = harness.launch_folder().and_then(|it| project_of(&context, &it)) {
        if own.workspace.hooks_are_off() {
            return Ok(None);
        }
        context = own;
    }
    // Codex strips its server's environment, so only a hook can tell it of the database.
    if context.workspace.is_project() {
        stores::pin(&context.workspace, context.remote.as_ref());
    }
    if let Some(subagent) = harness.as_subagent(&invocation.by, context.notes()) {
        invocation.by = subagent;
        context = invocation.at(context.workspace);
    }
    Ok(Some((context, event)))
}

/// The project of a session that was started in `launched`, if the session has wandered out
/// of it and there is work recorded there.
fn project_of(here: &Context, launched: &Path) -> Option<Context> {
    let find = |folder: &Path| here.invocation.finder.find(folder).ok();
    let own = (launched != here.workspace.root).then(|| find(launched))??;
    if own.log == here.workspace.log {
        return None;
    }
    // The session may have moved to a worktree of its project first.
    let above = here.workspace.root.ancestors().filter_map(find).find(|it| it.log == own.log);
    let own = here.invocation.at(above.unwrap_or(own));
    let has_work = own.log.view(|state| {
        state.find::<Track>(FIRST_TRACK).is_some() || tracks::last(state) > FIRST_TRACK
    });
    has_work.ok()?.then_some(own)
}

fn handle(
    context: &Context,
    event: HookEvent,
    request: &HookRequest,
    wording: &Wording,
    answer: &mut HookAnswer,
) -> Result<(), String> {
    let (harness, payload, origin) = (request.harness, &request.payload, request.origin.as_deref());
    // Borrowed hooks have none for after a call.
    let speaks_before_tool = harness.spec().habits.takes_context_before_tool
        || (request.is_borrowed && !harness.spec().borrows_hooks_of.is_empty());
    let outcome =
        HookRun { context, harness, payload, origin, speaks_before_tool, wording, answer }
            .handle(event);
    let is_boundary =
        matches!(event, HookEvent::SessionStart | HookEvent::PromptSubmit | HookEvent::Stop);
    if is_boundary && context.by.session.is_some() {
        harness_signs::note_fired(context, harness.name());
    }
    if let Some(origin) = request.origin.as_ref().filter(|_| event != HookEvent::PreToolUse)
        && !answer.context.is_empty()
        && duplicates::is_answered(context, &format!("{event:?} {:?}", payload.source), origin)
    {
        answer.context.clear();
    }
    if event == HookEvent::PromptSubmit && harness.spec().habits.may_drop_prompt_context {
        // What was said does not count as read, and comes again around a tool call.
        return outcome.and(deadline::check());
    }
    let news = match &mut answer.denial {
        Some(HookDenial::Claimed(_, news) | HookDenial::Stopped(_, news)) => news.as_mut(),
        Some(_) => None,
        None => answer
            .context
            .iter_mut()
            .find_map(|it| if let ForModel::News(news) = it { Some(&mut **news) } else { None }),
    };
    news.into_iter().for_each(|news| news.mark_delivered(context));
    messages::note_read(context, 0, (wording.scope_in_brief)(answer));
    outcome.and(deadline::check())
}
