//! Turning a panic into an error, where `scope` must carry on or explain itself.

use std::cell::Cell;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::sync::atomic::{AtomicI32, Ordering};

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static UNWINDING: Cell<bool> = const { Cell::new(false) };
}

/// The exit status after a panic that cannot be caught. A hook sets it to 0.
pub static LAST_RESORT: AtomicI32 = AtomicI32::new(3);

/// Runs `work`, and gives the message of a panic instead of printing it.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !CATCHING.get() {
                report(info);
            } else if UNWINDING.replace(true) {
                // On a damaged file redb can panic again in a destructor, which would abort.
                let _ = writeln!(
                    std::io::stderr(),
                    "scope: the log is damaged. `scope recover` saves what is intact"
                );
                std::process::exit(LAST_RESORT.load(Ordering::Relaxed));
            }
        }));
    });
    let outer = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(outer);
    UNWINDING.set(false);
    result.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().unwrap_or(&"a panic").to_string(),
    })
}
