//! Asking git which goals have landed. The answers are kept until a branch moves, and for good once
//! a goal has landed.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::commits;
use super::search::Search;
use super::target::{LandSettings, Target};
use crate::base::time::DAY;
use crate::domain::State;
use crate::domain::landing::rows::Done;
use crate::domain::landing::{Landing, Seen, queue};
use crate::error::Result;
use crate::ops::{Context, Tx};
use crate::workspace::Git;
use crate::workspace::notes::Note;

/// One for the project: the target's name, and what was last seen of each outstanding work.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct LastSurvey(Option<String>, BTreeMap<String, Seen>);

impl Note for LastSurvey {
    const KIND: &str = "survey";
}

/// From here on, the context's rules and views know what has landed.
pub fn take(context: &Context) {
    take_with(context, None);
}

/// For an operation that needs to know only if goals wait for their dependencies to land.
pub fn take_if_required(context: &Context) {
    if is_required(context) {
        take(context);
    }
}

pub fn is_required(context: &Context) -> bool {
    context.workspace.git.is_some()
        && LandSettings::read(&context.workspace).is_ok_and(|it| it.required)
}

/// `completing` is a goal that is about to be recorded.
pub fn take_with(context: &Context, completing: Option<Done>) {
    let Some(git) = &context.workspace.git else { return };
    // A log that cannot be read is reported by the operation itself.
    let mut goals = context.log.view(Done::outstanding).unwrap_or_default();
    goals.extend(completing);
    let is_required = is_required(context);
    if goals.is_empty() && !is_required {
        return;
    }
    let target = Target::find(&context.workspace).ok().flatten();
    let into = target.as_ref().map(|it| it.name.clone());
    let (last, _) =
        context.notes().get::<LastSurvey>("").filter(|(it, _)| it.0 == into).unwrap_or_default();
    let (tips, branches) = match target {
        Some(target) => (target.tips(), target.branches),
        None => (Vec::new(), git.branches()),
    };
    let mut landing = Landing { into, is_required, seen: BTreeMap::new() };
    let all_branches = branches.digest();
    for done in &goals {
        let mut seen = last.1.get(&done.work.id()).cloned();
        let position = |seen: &Seen| match seen.branch.as_ref().or(done.by.branch.as_ref()) {
            Some(branch) if seen.is_committed => branches.tip(branch).map(String::from),
            Some(_) => Some(all_branches.clone()),
            None => checkout_of(context, done)?.head(),
        };
        // The rest of what is partly committed may be a scratch file, which goes with no commit.
        let is_outdated = |it: &Seen| match position(it) {
            _ if it.is_landed => false,
            _ if !it.is_committed && !it.commits.is_empty() => true,
            now if now == it.branch_at => false,
            now => !it.is_committed || now.is_some_and(|tip| !git.includes_all(&tip, &it.commits)),
        };
        if seen.as_ref().is_none_or(is_outdated) {
            seen =
                Some(commits::of(git, done, &branches, tips.first().map(String::as_str), || {
                    checkout_of(context, done)
                }));
        }
        landing
            .seen
            .extend(seen.map(|it| (done.work.id(), Seen { branch_at: position(&it), ..it })));
    }
    // Only commits that touch a goal's files can have brought it in.
    let mut touched = HashMap::new();
    for seen in
        landing.seen.values_mut().filter(|it| !it.target_at.is_empty() && it.target_at != tips)
    {
        let touched = touched
            .entry(seen.target_at.clone())
            .or_insert_with(|| git.touched(&tips, &seen.target_at));
        if touched.as_ref().is_some_and(|all| {
            !seen.files.is_empty() && !seen.files.iter().any(|it| all.contains(it))
        }) {
            seen.target_at = tips.clone();
        }
    }
    let is_open =
        |it: &&Done| landing.of(&it.work).is_some_and(|it| !it.is_landed && it.target_at != tips);
    let searches =
        Vec::from_iter(tips.iter().map(|tip| Search::new(git, tip, &branches, &landing, &goals)));
    let look = |done: &Done| (done.work.id(), searches.iter().any(|it| it.finds(done)));
    for (id, is_landed) in Vec::from_iter(goals.iter().filter(is_open).map(look)) {
        landing
            .seen
            .entry(id)
            .and_modify(|it| (it.is_landed, it.target_at) = (is_landed, tips.clone()));
    }
    if landing.seen != last.1 {
        // Without the note, git is only asked again.
        let _ = context.notes().put("", &LastSurvey(landing.into.clone(), landing.seen.clone()));
    }
    context.landing.replace(Rc::new(landing));
}

fn checkout_of(context: &Context, done: &Done) -> Option<Git> {
    context.checkout_of(&done.by)?.git
}

/// A landing that was only found is not recorded at once, or a lone agent's history would be strewn
/// with them.
fn is_old(state: &State, done: &Done) -> bool {
    done.at.age(state.now()) >= DAY
}

/// Whether a survey might find something to record.
pub fn is_due(state: &State) -> bool {
    Done::outstanding(state).iter().any(|it| is_old(state, it))
}

/// Puts in the log the landings that the survey found, before git forgets what showed them.
pub fn record_findings(tx: &mut Tx, even_if_new: bool) -> Result<()> {
    let landing = tx.view().caller.landing.clone();
    for done in Done::outstanding(tx.update) {
        if (even_if_new || is_old(tx.update, &done)) && landing.has_landed(&done) == Some(true) {
            tx.emit_landed(done.track, queue::found(&landing, &done))?;
        }
    }
    Ok(())
}
