//! Where a track stands, and the list of tracks.

use super::parts::{self, ITEM, list};
use super::reply::{REPLY_ROOM, ToolText, page};
use super::styled::{DIM, PLAIN, Show, Styled};
use crate::base::text::{self, block, name};
use crate::domain::CloneId;
use crate::domain::project::events::Review;
use crate::domain::project::rows::Track;
use crate::ops::project::status::{
    Extent, GOALS_SHOWN, GoalReport, StatusReport, TrackListing, TrackState,
};
use crate::workspace::not_adopted;

impl ToolText for StatusReport {
    fn tool_text(&self) -> String {
        let status = text(self);
        let most = if self.more.all_projects { 100 } else { 20 };
        let footer = footer(self, (REPLY_ROOM.saturating_sub(status.len()) / 300).min(most));
        status + &footer
    }
}

/// The claims, and what the user should know about where the log is.
pub fn footer(status: &StatusReport, most_claims: usize) -> String {
    let mut out: String =
        status.claims.iter().map(|it| super::claims::summary(it, most_claims)).collect();
    out.extend(
        status.more.unadopted.as_deref().map(|dir| format!("Note: {}.\n", not_adopted(dir))),
    );
    out.extend(status.more.importable.as_deref().map(super::import::hint));
    out
}

pub fn text(status: &StatusReport) -> String {
    let (more, track) = (&status.more, &status.more.track);
    let (goals, total) = (status.goals.iter().map(goal_line), more.counts.total);
    let counts = format!("Goals: {}.\n", parts::goal_counts(&more.counts));
    if let Extent::GoalsFrom(offset) = more.extent {
        return counts + &page(goals, offset, total, usize::MAX, REPLY_ROOM);
    }
    let (mut out, other_tracks) = (String::new(), parts::other_tracks(&status.other_open_tracks));
    if !more.is_only_track {
        out += &format!("Track: {} (#{})\n", name(track.name()), status.track_number);
    }
    if !track.has_work() {
        return out + "No project is recorded here yet. Begin with init_project.\n" + &other_tracks;
    }
    out += &match &track.objective {
        Some(objective) => {
            format!("{}:\n{}", parts::objective_heading(track), block(objective, 1_500))
        }
        None => "Objective: none recorded. Call init_project.\n".to_owned(),
    };
    out.extend(track.completion.as_ref().map(parts::completion));
    if let Some(goal) = &more.subject {
        let heading =
            if status.current_goal.is_some() { "Current goal" } else { "Next ready goal" };
        out += &format!("{heading}:\n{}", block(&parts::label(goal), 600));
    }
    out += &(parts::position(&more.position) + &counts + &page(goals, 0, 0, GOALS_SHOWN, 5_000));
    if total > GOALS_SHOWN || out.len() > 5_000 {
        out += &format!("[For all {total} goals, call status with offset: 0.]\n");
    }
    out += &list("Recent evidence", &more.evidence, 0);
    out += &parts::blockers(&more.blockers);
    // Superseded decisions count in the total, and are not listed.
    let decisions = if more.decisions.total > 8 { more.decisions.total } else { 0 };
    out += &list("Recent decisions", &more.decisions.items, decisions);
    out + &parts::coverage(&status.coverage) + &scope(track) + &other_tracks
}

fn goal_line(goal: &GoalReport) -> String {
    let aside = |text: Option<String>| text.map(|text| format!(" ({text})")).unwrap_or_default();
    let (status, checks) = match goal.basis {
        Some(basis) => {
            (format!("completed, {}{}", basis.label(), CloneId::mark(&goal.completed_in)), None)
        }
        None => (goal.status.label().to_owned(), parts::checks(&goal.card)),
    };
    let (label, why) = (parts::label(&goal.card), goal.wait.as_ref().map(|it| it.phrase("")));
    let doubts = Review { doubts: goal.review.doubts.clone(), ..Review::default() }
        .lines(goal.explanation.as_deref());
    let doubts =
        String::from_iter(doubts.iter().map(|line| format!("\n  {}", text::line(line, 300))));
    block(&format!("[{status}] {label}{}{}{doubts}", aside(why), aside(checks)), 2_000)
}

fn scope(track: &Track) -> String {
    let file = parts::scope_file(&track.scope_file);
    let Some(summary) = parts::scope_summary(&track.documents) else {
        let source = file.map(|file| format!("; read {file}")).unwrap_or_default();
        return format!("Scope: no base scope is recorded{source}.\n");
    };
    let file = file.map(|file| format!(" (scope file {file})")).unwrap_or_default();
    let newest = track.documents.iter().enumerate().skip(track.documents.len().saturating_sub(6));
    let index: String = newest.map(|it| block(&parts::heading(it), ITEM)).collect();
    format!("Scope: {summary}{file}. get_effective_scope has the text.\n{index}")
}

impl Show for TrackListing {
    fn show(&self) -> Styled {
        let width = self.tracks.iter().map(|it| name(&it.name).chars().count()).max().unwrap_or(0);
        let mut out = Styled::default();
        for track in &self.tracks {
            let line = format!(
                "{} #{:<3} {:width$}  {:9}  {}/{} goals  {}",
                if track.current { '*' } else { ' ' },
                track.number,
                name(&track.name),
                if track.closed {
                    "closed".into()
                } else {
                    format!("{:?}", track.state).to_lowercase()
                },
                track.completed_goals,
                track.goals,
                text::line(track.objective.as_deref().unwrap_or_default(), 80)
            );
            out.line(if track.state == TrackState::Open { PLAIN } else { DIM }, line.trim_end());
        }
        out
    }
}
