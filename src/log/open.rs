//! The three places in which a log can be kept.

use std::path::Path;
use std::time::Duration;

use super::{Author, KeptOpen, LocalStore, Log, Memory, MemoryStore, Projection, random_id};

/// How long a transaction waits for other processes.
const PATIENCE: Duration = Duration::from_secs(30);

impl<A: Author> Log<A> {
    /// The log in a file. Until the first append creates that, it reads as empty. A few small
    /// files, such as the locks, are kept beside it and named after it.
    pub fn open(path: impl AsRef<Path>, projection: &'static Projection<A>) -> Self {
        Log::new(LocalStore::new(path.as_ref(), PATIENCE), projection)
    }

    /// As [`Log::open`], for a program that writes often: the file stays open from one write to the
    /// next, and each costs one sync. It is given up within milliseconds when another process wants it,
    /// and after half a second without a write.
    ///
    /// A process that is suspended meanwhile keeps the others waiting. If it is killed, nothing that
    /// was acknowledged is lost, but the next writer has to read the whole file.
    pub fn keep_open(path: impl AsRef<Path>, projection: &'static Projection<A>) -> Self {
        Log::new(KeptOpen::new(LocalStore::new(path.as_ref(), PATIENCE)), projection)
    }

    /// An empty log that lasts as long as this value.
    pub fn in_memory(projection: &'static Projection<A>) -> Self {
        let store = MemoryStore::default();
        *store.memory_mut() = Memory { id: random_id(), ..Memory::default() };
        Log::new(store, projection)
    }

    /// The log called `name` in the PostgreSQL database at `url`, which is read as libpq would.
    /// It connects when first used. The client keeps the last head that it saw in the folder
    /// `memory`, so that it notices a history that has been rewritten.
    #[cfg(feature = "postgres")]
    pub fn connect(
        url: &str,
        name: &str,
        memory: impl AsRef<Path>,
        projection: &'static Projection<A>,
    ) -> super::Result<Self> {
        let address = super::Address::parse(url, name).map_err(super::LogError::Other)?;
        let beside = memory.as_ref().join("log");
        Ok(Log::new(super::PostgresStore::new(address, &beside, PATIENCE, false), projection))
    }
}
