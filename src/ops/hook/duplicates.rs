//! `scope` can be installed per user, in the project and as a plugin, all at once. The harness
//! then runs each copy of a hook, side by side, and only one of them should speak.

use std::io::{self, Read, Seek, Write};

use crate::base::private;
use crate::base::time::{SECOND, Time};
use crate::ops::Context;

/// Longer than a hook can wait for the log.
const SAME_MOMENT: i64 = 10 * SECOND;

/// Whether a hook from another origin has just answered this same event.
pub fn is_answered(context: &Context, event: &str, origin: &str) -> bool {
    let event =
        blake3::hash(format!("{:?} {event}", context.by.id()).as_bytes()).to_hex().to_string();
    let claim = || -> io::Result<bool> {
        let mut file = private::writable().open(context.workspace.beside_log("answered"))?;
        // The holder only reads and writes a few bytes. If it is stuck, a double brief is the
        // lesser harm.
        let pause = |_| std::thread::sleep(std::time::Duration::from_millis(2));
        (0..200).find(|_| file.try_lock().map_err(pause).is_ok()).ok_or(io::ErrorKind::TimedOut)?;
        let mut json = String::new();
        file.read_to_string(&mut json)?;
        let mut answers: Vec<(Time, String, String)> =
            serde_json::from_str(&json).unwrap_or_default();
        answers.retain(|(at, ..)| at.age(Time::now()) < SAME_MOMENT);
        if answers.iter().any(|(_, known, by)| *known == event && by != origin) {
            return Ok(true);
        }
        answers.push((Time::now(), event.clone(), origin.to_owned()));
        file.set_len(0).and_then(|()| file.rewind())?;
        file.write_all(&serde_json::to_vec(&answers)?).map(|()| false)
    };
    claim().unwrap_or(false)
}
