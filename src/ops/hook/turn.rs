//! What each event does.

use serde_json::json;

use super::{CallerArguments, ForModel, HookRun, keep_going};
use crate::base::time::Time;
use crate::domain::fleet::presence::Presence;
use crate::domain::hook::{HookEvent, Identification, SignOfLife, turn_after};
use crate::error::Result;
use crate::ops::fleet::{messages, project_index, recent_edits};
use crate::ops::project::{brief, traces};
use crate::ops::{signs_of_life, turns};
use crate::workspace::notes::empty_note;
use crate::workspace::presence;

empty_note!(Briefed = "briefed");

impl HookRun<'_> {
    pub fn handle(&mut self, event: HookEvent) -> Result<(), String> {
        let HookRun { context, harness, payload, .. } = *self;
        // An agent that waits for work in the background is woken by that.
        let is_waiting = payload.background_tasks.as_ref().is_some_and(|it| *it != json!([]));
        let mut fault = Ok(());
        if event == HookEvent::Stop && !is_waiting {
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
        let (outcome, reported) =
            signs_of_life::around(&context.log, &context.by, update, || match event {
                HookEvent::PreToolUse => self.before_tool(&update),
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
        let context = self.context;
        match event {
            HookEvent::SessionStart if self.harness.spec().habits.awaits_start => {
                if self.payload.source.as_deref() == Some("clear") {
                    presence::report_cleared(context.notes(), &context.by, sign.process.clone());
                }
                self.tell_news();
                self.brief()?;
            }
            HookEvent::PromptSubmit => self.prompt()?,
            HookEvent::PostToolUse => self.tell_news(),
            HookEvent::Stop => {
                self.payload
                    .last_words
                    .iter()
                    .filter_map(|it| it.as_str())
                    .for_each(|words| traces::note_last_words(context, words));
                turns::save_position(context, "stop")?
            }
            HookEvent::PreCompact => turns::save_position(context, "pre-compact")?,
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
        }
        // Some harnesses give the reason for sending an agent back as a prompt.
        if !prompt.contains("[scope]") {
            keep_going::begin_anew(context);
        }
        // A compaction can drop it without notice, so it is repeated.
        let id = context.by.id().filter(|_| habits.identification == Identification::Model);
        let identity = id.map(|session_id| {
            let workspace = context.invocation.folder.to_string_lossy().into_owned();
            ForModel::Identity(CallerArguments { session_id, workspace })
        });
        let id = context.by.id().unwrap_or_default();
        let is_briefed = || context.notes().get::<Briefed>(&id).is_some();
        self.tell_news();
        if !is_briefed() && (context.by.agent.is_none() || habits.has_subagent_sessions) {
            self.brief()?;
        } else {
            self.answer.context.extend(recent_edits::reminder(context)?.map(ForModel::Reminder));
        }
        self.answer.context.extend(identity.filter(|_| is_briefed()));
        Ok(())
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
