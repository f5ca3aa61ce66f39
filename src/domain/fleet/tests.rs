//! The rules of claims and presence, as histories.

use super::events::File;
use super::presence::{self, LONG_SILENCE, Liveness, Presence, Process, SILENCE, Signs, Turn};
use super::recent_edits::{RecentEdits, unclaimed};
use super::release::{ClaimFilter, Selection, release};
use super::rules::{self, Access, DEFAULT_TTL_SECONDS, Sweep};
use super::*;
use crate::base::time::{HOUR, MINUTE, Time};
use crate::domain::history::{History, agent};
use crate::domain::{Actor, SessionId, State};

const EDIT: Access = Access::Edit("E-1");
const CLAIM: Access = Access::Claim { issue: "I-1", ttl_seconds: DEFAULT_TTL_SECONDS };
const DISCARD: Access = Access::Sweep(Sweep::Discard { tracked: true, untracked: false });

/// Pids that say how their processes are.
const DEAD: u32 = 0;
const WAITING: u32 = 1;
const BUSY: u32 = 2;

/// The world outside the log, as a test has noted it.
struct Staged<'a>(&'a State<'a>);

impl Staged<'_> {
    fn noted<T: serde::de::DeserializeOwned>(&self, key: &str) -> Option<(T, Time)> {
        self.0.note(key).map(|note| (serde_json::from_slice(&note.bytes).unwrap(), note.at))
    }
}

impl Signs for Staged<'_> {
    fn reported(&self, id: &str) -> Option<(Presence, Time)> {
        self.noted(id)
    }

    fn is_running(&self, process: &Process) -> Option<bool> {
        Some(process.pid != DEAD)
    }

    fn runs_command(&self, process: &Process, _: i64) -> bool {
        process.pid == BUSY
    }

    fn cleared(&self, _: &Process) -> Option<(SessionId, Time)> {
        self.noted("cleared")
    }
}

fn watch(state: &State, actor: &Actor, active: Time) -> presence::Sighting {
    presence::sight(&Staged(state), actor, active, state.now())
}

fn file(path: &str) -> File {
    File { path: path.into(), any_case: false }
}

/// `session`, `session#subagent` or `session@checkout`.
fn actor(who: &str) -> Actor {
    let (id, checkout) = who.split_once('@').unwrap_or((who, "main"));
    agent(id, checkout)
}

fn presence(turn: Turn, pid: Option<u32>) -> Presence {
    let process = pid.map(|pid| Process { pid, started: 0, space: "".into(), boot: "".into() });
    Presence { turn, process, ..Presence::default() }
}

struct Fleet {
    history: History,
    policy: Policy,
    changes: FileChanges,
}

impl Fleet {
    fn new() -> Fleet {
        Fleet { history: History::new(), policy: Policy::default(), changes: FileChanges::new() }
    }

    fn turn(&self, id: &str, turn: Turn) {
        self.history.note(id, &presence(turn, None));
    }

    fn uncommitted(&mut self, path: &str, at: i64) {
        let change = FileChange { file: file(path), is_tracked: true, at: Time(at) };
        self.changes.insert(path.into(), change);
    }

    /// Records what the rule decides, and gives it in words.
    fn when(&self, who: &str, rule: impl Fn(&ClaimsView) -> Vec<FleetEvent>) -> String {
        let by = actor(who);
        let edits = |state: &State, _: &str, session: &SessionId| -> RecentEdits {
            Staged(state).noted(&format!("edits/{session}")).unwrap_or_default().0
        };
        let events = self.history.when(|state| {
            let mut view = ClaimsView::new(state, &by, watch);
            (view.policy, view.changes) = (self.policy, Some(&self.changes));
            view.unclaimed = unclaimed(&view, edits, false);
            rule(&view)
        });
        events.iter().for_each(|it| _ = self.history.given(&by, WHOLE_PROJECT, it.clone()));
        events.iter().flat_map(|event| event.describe(320)).collect::<Vec<_>>().join("; ")
    }

    fn ask(&self, who: &str, access: Access, paths: &str) -> String {
        self.turn(&actor(who).id().unwrap(), Turn::Working);
        let files: Vec<_> = paths.split(' ').map(file).collect();
        self.when(who, |view| rules::rule(view, &files, access).events)
    }

    fn release(&self, who: &str, selection: Selection) -> String {
        self.when(who, |view| release(view, selection).0)
    }
}

#[test]
fn an_edit_takes_all_its_files_or_none_and_a_claim_takes_those_that_are_free() {
    let fleet = Fleet::new();
    assert_eq!(fleet.ask("a", EDIT, "f"), "began editing f");
    assert_eq!(fleet.ask("b", EDIT, "f g"), "was denied f of session a (held)");
    assert_eq!(fleet.ask("b", EDIT, "f g"), "", "a denial is recorded once");
    assert_eq!(fleet.ask("b", CLAIM, "f g"), "claimed g for I-1");
}

#[test]
fn a_folder_and_what_is_in_it_keep_each_other_out() {
    let fleet = Fleet::new();
    fleet.ask("a", CLAIM, "src/ docs/x");
    assert_eq!(fleet.ask("b", EDIT, "src/deep/f"), "was denied src/ of session a (held)");
    assert_eq!(fleet.ask("b", CLAIM, "docs/"), "was denied docs/x of session a (held)");
    assert_eq!(fleet.ask("b", EDIT, "src2/f"), "began editing src2/f");
}

#[test]
fn a_subagent_shares_with_its_parent_but_not_with_a_sibling() {
    let fleet = Fleet::new();
    fleet.ask("a#1", EDIT, "f");
    assert_eq!(fleet.ask("a", EDIT, "f"), "");
    assert_eq!(fleet.ask("a#2", EDIT, "f"), "was denied f of session a#1 (held)");
    fleet.turn("a#1", Turn::Ended);
    assert_eq!(fleet.ask("b", EDIT, "f"), "was denied f of session a (held)");
}

#[test]
fn another_checkout_is_in_the_way_only_by_policy() {
    let mut fleet = Fleet::new();
    fleet.ask("a", EDIT, "f g");
    assert_eq!(fleet.ask("b@other", EDIT, "f"), "began editing f");
    fleet.policy.across_checkouts = claims_view::OnConflict::Deny;
    assert_eq!(fleet.ask("b@other", EDIT, "g"), "was denied g of session a (held)");
}

#[test]
fn an_idle_holder_gives_way_after_one_warning_for_each_change() {
    let mut fleet = Fleet::new();
    fleet.ask("a", EDIT, "f");
    fleet.turn("a", Turn::Over);
    for at in [1, 2] {
        fleet.uncommitted("f", at);
        assert_eq!(fleet.ask("b", EDIT, "f"), "was denied f of session a (uncommitted changes)");
    }
    assert_eq!(fleet.ask("b", EDIT, "f"), "freed f (holder idle); began editing f");
}

#[test]
fn a_claim_lasts_for_its_ttl_and_editing_renews_it_now_and_then() {
    let fleet = Fleet::new();
    fleet.ask("a", CLAIM, "f");
    let edit_after = |millis, who| {
        fleet.history.wait(millis);
        fleet.ask(who, EDIT, "f")
    };
    let edits = [MINUTE, 3 * HOUR, MINUTE].map(|millis| edit_after(millis, "a"));
    assert_eq!(edits, ["", "renewed the claim on f", ""]);
    assert_eq!(edit_after(4 * HOUR - MINUTE - 1, "b"), "was denied f of session a (held)");
    assert_eq!(edit_after(1, "b"), "freed f (expired); began editing f");
}

#[test]
fn a_newcomer_clears_away_what_dead_sessions_left() {
    let fleet = Fleet::new();
    fleet.ask("a", CLAIM, "f");
    fleet.history.note("a", &presence(Turn::Working, Some(DEAD)));
    assert_eq!(fleet.ask("b", EDIT, "g"), "freed f (holder gone); began editing g");
}

#[test]
fn a_discard_spares_uncommitted_edits_even_after_their_goal_has_ended() {
    let mut fleet = Fleet::new();
    fleet.ask("a", EDIT, "f");
    let now = fleet.history.when(|state| state.now());
    fleet.history.note("edits/a", &RecentEdits::default().with(&[file("f")], now));
    assert_eq!(fleet.ask("b", DISCARD, ""), "", "nothing would be lost");
    fleet.uncommitted("f", 1);
    assert_eq!(fleet.ask("b", DISCARD, ""), "was denied f of session a (would discard)");
    assert_eq!(fleet.when("a", |view| rules::end_goal(view, view.by)), "freed f (goal ended)");
    assert_eq!(fleet.ask("c", DISCARD, ""), "was denied f of session a (would discard)");
}

#[test]
fn a_goal_brings_the_files_of_its_holder_in_this_checkout() {
    let fleet = Fleet::new();
    fleet.ask("a", EDIT, "f");
    fleet.ask("a@other", EDIT, "g");
    let take = |view: &ClaimsView| {
        rules::hand_over(view, &actor("a"), "g1").into_iter().map(Into::into).collect()
    };
    assert_eq!(fleet.when("a#1", take), "");
    assert_eq!(fleet.when("b", take), "took over f from session a");
}

#[test]
fn a_release_picks_only_what_it_selects() {
    let check = |selection, expected: &str| {
        let fleet = Fleet::new();
        fleet.ask("a", CLAIM, "a1");
        fleet.ask("a", EDIT, "a2");
        fleet.ask("b", CLAIM, "dir/b");
        fleet.ask("c@other", EDIT, "dir/c");
        assert_eq!(fleet.release("a", selection), format!("freed {expected}"));
    };
    let (dir, own, a) = ([file("dir/")], [file("a1"), file("a2")], actor("a"));
    let any = ClaimFilter::default();
    check(Selection::Issue { issue: "I-1", all_sessions: false }, "a1 (released)");
    check(Selection::Issue { issue: "I-1", all_sessions: true }, "a1, dir/b (released)");
    check(Selection::Matching(ClaimFilter { session: Some("c"), ..any }), "dir/c (released)");
    check(Selection::Matching(ClaimFilter { issue: Some("E-1"), ..any }), "a2, dir/c (released)");
    check(Selection::On(&dir, any), "dir/b (released)");
    check(Selection::OwnSession, "a1, a2 (session ended)");
    check(Selection::EditsOf(&a), "a2 (goal ended)");
    check(Selection::JustTaken(&own), "a2 (released)");
}

#[test]
fn liveness_goes_by_the_turn_the_process_and_the_silence() {
    let check = |reported: Presence, silence, expected| {
        let history = History::new();
        history.note("a", &reported).wait(silence);
        let seen = history.when(|state| watch(state, &actor("a"), Time::default()));
        assert_eq!(seen.liveness, expected, "{reported:?} after {silence}");
    };
    let working = |pid| presence(Turn::Working, pid);
    check(working(None), SILENCE - 1, Liveness::Working);
    check(working(None), SILENCE, Liveness::Away);
    check(Presence { call_timeout: HOUR, ..working(None) }, HOUR, Liveness::Working);
    check(Presence { call_timeout: HOUR, ..working(None) }, HOUR + SILENCE, Liveness::Away);
    check(working(Some(WAITING)), LONG_SILENCE - 1, Liveness::Working);
    check(working(Some(WAITING)), LONG_SILENCE, Liveness::Idle);
    check(working(Some(BUSY)), LONG_SILENCE, Liveness::Working);
    check(working(Some(DEAD)), 0, Liveness::Gone);
    check(Presence { host: working(Some(DEAD)).process, ..working(None) }, 0, Liveness::Gone);
    check(presence(Turn::Over, Some(WAITING)), 0, Liveness::Idle);
    check(presence(Turn::Over, None), 0, Liveness::Away);
    check(presence(Turn::Ended, Some(WAITING)), 0, Liveness::Gone);
}

#[test]
fn clearing_ends_the_earlier_sessions_of_a_process_with_their_subagents() {
    let (history, working) = (History::new(), presence(Turn::Working, Some(WAITING)));
    history.note("old", &working).note("new", &working).note("cleared", &"new");
    let seen = |who| history.when(|state| watch(state, &actor(who), state.now()).liveness);
    assert_eq!(
        ["old", "old#1", "new"].map(seen),
        [Liveness::Gone, Liveness::Gone, Liveness::Working]
    );
}
