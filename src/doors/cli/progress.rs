//! A progress bar on a terminal's stderr, for a command that turns out to take a while.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const FIRST_AFTER: Duration = Duration::from_millis(400);
const REDRAWN_AFTER: Duration = Duration::from_millis(100);
const WIDTH: usize = 30;

struct Bar {
    due: Instant,
    /// How many characters of it are on the screen.
    drawn: usize,
    /// Whether the command's own output goes to a terminal too.
    shares_screen: bool,
}

static BAR: Mutex<Option<Bar>> = Mutex::new(None);

fn bar() -> MutexGuard<'static, Option<Bar>> {
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn begin() {
    if io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb") {
        let shares_screen = io::stdout().is_terminal();
        *bar() = Some(Bar { due: Instant::now() + FIRST_AFTER, drawn: 0, shares_screen });
        crate::base::progress::watch(draw);
    }
}

/// Output that has begun shows the progress by itself.
pub fn before_output() {
    bar().take_if(|it| it.shares_screen).iter_mut().for_each(|it| it.show(""));
}

pub fn end() {
    bar().take().iter_mut().for_each(|it| it.show(""));
}

fn draw(unit: &'static str, done: u64, total: u64) {
    match bar().as_mut() {
        // git may be about to ask for a password.
        Some(bar) if done >= total => bar.show(""),
        Some(bar) if Instant::now() >= bar.due => {
            bar.due = Instant::now() + REDRAWN_AFTER;
            bar.show(&line(unit, done, total));
        }
        _ => {}
    }
}

fn line(unit: &str, done: u64, total: u64) -> String {
    let filled = "#".repeat((WIDTH as f64 * done as f64 / total as f64) as usize);
    format!("[{filled:WIDTH$}] {done} of {total} {unit}")
}

impl Bar {
    fn show(&mut self, line: &str) {
        if self.drawn + line.len() > 0 {
            let _ = write!(io::stderr(), "\r{line:width$}\r", width = self.drawn);
        }
        self.drawn = line.len();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_bar_fills_in_proportion() {
        assert_eq!(super::line("events", 1, 3), "[##########                    ] 1 of 3 events");
    }
}
