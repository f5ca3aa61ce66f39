//! The parts of a report that are about sessions.

use super::model::{Item, Session, Tone, joined, minute};
use crate::domain::fleet::presence::Liveness;
use crate::ops::fleet::listing::ClaimReport;
use crate::ops::report::timeline::{Activity, Collision};

pub fn session(Activity { by, first, last, completed, events }: Activity) -> Session {
    Session { name: by.name(), first, last, completed, events }
}

pub fn collision(Collision { by, at, denial }: Collision) -> Item {
    let detail = joined([
        format!("{} was kept off the work of {}", by.name(), denial.holder.name()),
        if denial.reason == "held" { String::new() } else { denial.reason },
        minute(at),
    ]);
    Item::new(Tone::Good, "prevented", denial.claim.file.shown(), &detail)
}

pub fn claim(claim: &ClaimReport) -> Item {
    let detail = joined([
        claim.holder_name.clone(),
        if claim.explicit { format!("claimed for {}", claim.issue_id) } else { "editing".into() },
    ]);
    let tone = if claim.holder == Liveness::Working { Tone::Busy } else { Tone::Plain };
    Item::new(tone, claim.holder.label(), &claim.file_path, &detail)
}
