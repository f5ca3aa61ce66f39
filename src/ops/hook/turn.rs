//! What each event does.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{CallerArguments, ForModel, HookRun, keep_going};
use crate::base::time::Time;
use crate::domain::fleet::presence::Presence;
use crate::domain::hook::{HookEvent, Identification, SignOfLife, turn_after};
use crate::error::Result;
use crate::ops::fleet::{messages, project_index, recent_edits};
use crate::ops::project::{brief, traces};
use crate::ops::{signs_of_life, turns};
use crate::workspace::notes::{Note, empty_note};
use crate::workspace::presence;

empty_note!(Briefed = "briefed");
// For a session that may have taken over another's process, and with it the server.
empty_note!(Successor = "successor");

/// Whether a compaction has taken the brief away, and it has not been given again.
#[derive(Serialize, Deserialize)]
struct BriefOwed(bool);

impl Note for BriefOwed {
    const KIND: &str = "brief-owed";
}

impl HookRun<'_> {
    pub fn identification(&self) -> Identification {
        let session = self.context.by.session.as_deref().unwrap_or_default();
        match self.harness.spec().habits.identification {
            Identification::Launch if self.context.notes().get::<Successor>(session).is_some() => {
                Identification::Model
            }
            how => how,
        }
    }
    pub fn handle(&mut self, event: HookEvent) -> Result<(), String> {
        let HookRun { context, harness, payload, .. } = *self;
        // An agent that waits for work in the background is woken by that.
        let is_waiting = payload.background_tasks.as_ref().is_some_and(|it| *it != json!([]));
        let mut fault = Ok(());
        if event == HookEvent::Stop && !is_waiting && harness.spec().habits.can_be_sent_back {
            fault =
                keep_going::at_stop(context, self.origin).map(|left| self.answer.unfinished = left);
        }
        // For one that is sent back, the turn goes on.
        let sign_of =
            if self.answer.unfinished.is_some() { HookEvent::PromptSubmit } else { event };
        let is_quiet = event == HookEvent::Stop && payload.background_tasks == Some(json!([]));
        let sign = SignOfLife {
            turn: turn_after(
                sign_of,
                payload.source.as_deref(),
                &context.by,
                &harness.spec().habits,
            ),
            call_timeout: payload.call_timeout(),
            quiet_at: is_quiet.then(Time::now),
            process: harness.session_process(),
            host: harness.host_process(),
        };
        let update = |it: &mut Presence| {
            sign.update(it, |it| presence::is_dead(&context.log, it));
            it.has_hooks = true;
        };
        if event == HookEvent::PreToolUse && context.remote.is_some() {
            self.read_ahead(&self.edited_targets());
        }
        let (outcome, reported) =
            signs_of_life::around(&context.log, &context.by, update, || match event {
                HookEvent::PreToolUse => {
                    let outcome = self.before_tool(&update);
                    context.log.store.read_twice(false);
                    outcome
                }
                _ => self.at_boundary(event, &sign).map_err(|error| error.to_string()),
            });
        // The session's claims in other projects go by its presence there.
        if !matches!(event, HookEvent::PreToolUse | HookEvent::PostToolUse | HookEvent::PreCompact)
        {
            for other in project_index::of_caller(context) {
                let end =
                    || (event == HookEvent::SessionEnd).then(|| turns::release_session(&other));
                let _ = signs_of_life::around(&other.log, &other.by, update, end);
            }
        }
        outcome.and(fault.and(reported).map_err(|error| error.to_string()))
    }

    fn at_boundary(&mut self, event: HookEvent, sign: &SignOfLife) -> Result<()> {
        let (context, habits) = (self.context, &self.harness.spec().habits);
        let id = context.by.id().unwrap_or_default();
        match event {
            HookEvent::SessionStart if habits.awaits_start => {
                let source = self.payload.source.as_deref();
                if source == Some("clear") {
                    presence::report_cleared(context.notes(), &context.by, sign.process.clone());
                }
                if habits.identification == Identification::Launch
                    && matches!(source, Some("clear" | "resume"))
                {
                    context.notes().put(&id, &Successor)?;
                }
                self.tell_news();
                self.brief()?;
                self.tell_identity();
            }
            HookEvent::PromptSubmit => self.prompt()?,
            HookEvent::PostToolUse => {
                self.tell_news();
                if self.take_owed_brief() {
                    self.brief()?;
                    self.tell_identity();
                }
            }
            HookEvent::Stop => {
                self.payload
                    .last_words
                    .iter()
                    .filter_map(|it| it.as_str())
                    .for_each(|words| traces::note_last_words(context, words));
                turns::end_turn(context)?
            }
            HookEvent::PreCompact => {
                turns::save_position(context, "pre-compact")?;
                if habits.ends_compaction_silently {
                    context.notes().put(&id, &BriefOwed(true))?;
                }
            }
            HookEvent::SessionEnd => turns::end_session(context)?,
            _ => {}
        }
        Ok(())
    }

    fn prompt(&mut self) -> Result<()> {
        let (context, habits) = (self.context, &self.harness.spec().habits);
        let prompt = self.payload.prompt.as_ref().and_then(|it| it.as_str()).unwrap_or_default();
        if habits.echoes_context && prompt.trim_start().starts_with("[scope]") {
            return Ok(());
        } else if habits.prompts_after_tools && prompt.is_empty() {
            self.tell_news();
            return Ok(());
        }
        // Some harnesses give the reason for sending an agent back as a prompt.
        if !prompt.contains("[scope]") {
            keep_going::begin_anew(context);
        }
        self.tell_news();
        let is_due =
            !self.is_briefed() || (!habits.may_drop_prompt_context && self.take_owed_brief());
        if is_due && (context.by.agent.is_none() || habits.has_subagent_sessions) {
            self.brief()?;
        } else {
            self.answer.context.extend(recent_edits::reminder(context)?.map(ForModel::Reminder));
        }
        // A compaction can drop it without notice, so it is repeated.
        self.tell_identity();
        Ok(())
    }

    fn is_briefed(&self) -> bool {
        self.context.notes().get::<Briefed>(&self.context.by.id().unwrap_or_default()).is_some()
    }

    fn take_owed_brief(&self) -> bool {
        let (notes, id) = (self.context.notes(), self.context.by.id().unwrap_or_default());
        self.harness.spec().habits.ends_compaction_silently
            && matches!(notes.get(&id), Some((BriefOwed(true), _)))
            && notes.put(&id, &BriefOwed(false)).is_ok()
    }

    /// A project with nothing recorded gets no brief, and is spared this too.
    fn tell_identity(&mut self) {
        let is_needed = self.identification() == Identification::Model && self.is_briefed();
        if let Some(session_id) = self.context.by.id().filter(|_| is_needed) {
            let workspace = self.context.invocation.folder.to_string_lossy().into_owned();
            self.answer.context.push(ForModel::Identity(CallerArguments { session_id, workspace }));
        }
    }

    fn tell_news(&mut self) {
        let news = messages::waiting(&self.context.log, &self.context.by);
        self.answer.context.extend(news.map(Box::new).map(ForModel::News));
    }

    fn brief(&mut self) -> Result<()> {
        if let Some(brief) = brief::brief(self.context)? {
            let _ = messages::begin_mail(self.context);
            // Where this cannot be noted the brief is repeated, which beats losing it.
            let _ = self.context.notes().put(&self.context.by.id().unwrap_or_default(), &Briefed);
            self.answer.context.push(ForModel::Brief(brief.into()));
        }
        Ok(())
    }
}
