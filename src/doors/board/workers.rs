//! The threads that make pages. An allocator keeps for each thread as much as it has ever needed,
//! so in a pool the board's memory would grow with the number of tabs.

use std::io;
use std::sync::mpsc;

type Job = Box<dyn FnOnce() + Send>;

/// One thread, which does its jobs in turn.
#[derive(Clone)]
pub struct Worker(mpsc::Sender<Job>);

impl Worker {
    fn start() -> io::Result<Worker> {
        let (sender, jobs) = mpsc::channel::<Job>();
        std::thread::Builder::new().spawn(|| jobs.into_iter().for_each(|job| job()))?;
        Ok(Worker(sender))
    }

    /// Work that nobody waits for any more is dropped, as when a slider has moved on.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        let (sender, outcome) = tokio::sync::oneshot::channel();
        let job = move || {
            if !sender.is_closed() {
                _ = sender.send(work());
            }
        };
        self.0.send(Box::new(job)).map_err(|error| error.to_string())?;
        outcome.await.map_err(|error| error.to_string())
    }
}

/// So that nothing slow holds up the live pages.
pub struct Workers {
    pub live: Worker,
    /// For what may wait for git.
    pub review: Worker,
    /// For what folds the log in memory.
    pub past: Worker,
}

impl Workers {
    pub fn start() -> io::Result<Workers> {
        Ok(Workers { live: Worker::start()?, review: Worker::start()?, past: Worker::start()? })
    }
}
