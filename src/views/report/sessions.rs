//! The parts of a report that are about sessions.

use super::model::{Item, NAME, Session, Tone, joined, minute};
use crate::base::text;
use crate::domain::Actor;
use crate::domain::fleet::presence::Liveness;
use crate::ops::fleet::listing::ClaimReport;
use crate::ops::report::timeline::{Activity, Collision};

pub fn session(Activity { by, first, last, completed, events }: Activity) -> Session {
    let detail = joined([&by.harness, &by.branch].into_iter().flatten().cloned());
    Session { name: name(&by), detail: text::line(&detail, NAME), first, last, completed, events }
}

pub fn collision(Collision { by, at, denial }: Collision) -> Item {
    let detail = joined([
        format!("{} was kept off the work of {}", name(&by), name(&denial.holder)),
        if denial.reason == "held" { String::new() } else { denial.reason },
        minute(at),
    ]);
    Item::new(Tone::Good, "prevented", denial.claim.file.shown(), &detail)
}

pub fn claim(claim: &ClaimReport) -> Item {
    let detail = joined([
        claim.session_id.as_deref().map_or("no session".into(), short),
        if claim.explicit { format!("claimed for {}", claim.issue_id) } else { "editing".into() },
        claim.branch.clone().unwrap_or_default(),
    ]);
    let tone = if claim.holder == Liveness::Working { Tone::Busy } else { Tone::Plain };
    Item::new(tone, claim.holder.label(), &claim.file_path, &detail)
}

pub fn name(by: &Actor) -> String {
    by.id().as_deref().map_or("no session".to_owned(), short)
}

/// Some harnesses' ids begin with the time, so a long one goes by its end.
fn short(id: &str) -> String {
    let end = |part: &str| {
        let length = part.chars().count();
        part.chars().skip(if length > 24 { length - 8 } else { 0 }).collect::<String>()
    };
    text::line(&id.splitn(2, '#').map(end).collect::<Vec<_>>().join("#"), NAME)
}
