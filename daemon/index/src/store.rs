//! Keeps vocabularies and outlines by blob, so that branches, worktrees and repositories share them.
//!
//! All of it can be made again. A fault here therefore costs time, and never fails a review.

use std::fs;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension};

use crate::languages;
use crate::word::Word;

/// Rises whenever the same text and queries would give another vocabulary or outline.
const FORMAT: u64 = 2;
const SCHEMA: &str = "
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 1048576;
    CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL);
";

pub struct Store {
    folder: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, connection: Mutex::default() }
    }

    /// What is stored under each key.
    pub fn load(&self, keys: &[String]) -> Vec<Option<Vec<u8>>> {
        let loaded = self.with_connection(|connection| {
            let mut select = connection.prepare_cached("SELECT value FROM entries WHERE key = ?")?;
            keys.iter().map(|key| select.query_row([key], |row| row.get(0)).optional()).collect()
        });
        loaded.unwrap_or_else(|| vec![None; keys.len()])
    }

    pub fn save(&self, entries: &[(String, Vec<u8>)]) {
        self.with_connection(|connection| {
            let transaction = connection.transaction()?;
            for (key, value) in entries {
                transaction
                    .prepare_cached("INSERT OR REPLACE INTO entries VALUES (?, ?)")?
                    .execute((key, value))?;
            }
            transaction.commit()
        });
    }

    /// Says how many bytes that freed.
    pub fn clear(&self) -> u64 {
        let mut connection = self.connection.lock();
        // Closing removes the write-ahead log, so that is counted first.
        let size = files(&self.folder).flat_map(|file| file.metadata()).map(|file| file.len()).sum();
        *connection = None;
        remove_files(&self.folder, |_| true);
        size
    }

    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Option<T> {
        let mut kept = self.connection.lock();
        let done = kept.take().map_or_else(|| self.open(), Ok).and_then(|it| work(kept.insert(it)));
        done.inspect_err(|error| {
            tracing::warn!(%error, "starting the code index afresh");
            *kept = None;
            remove_files(&self.folder, |_| true);
        })
        .ok()
    }

    /// The file is named after all that its entries depend on, and those of other releases are removed.
    fn open(&self) -> rusqlite::Result<Connection> {
        let texts = languages::ALL.iter().flat_map(|language| language.queries).chain([&proto::VERSION]);
        let name =
            format!("{:016x}.sqlite", texts.fold(Word(FORMAT), |all, text| all.then(Word::of(text))).0);
        remove_files(&self.folder, |other| !other.starts_with(&name));
        let connection = Connection::open(self.folder.join(name))?;
        connection.execute_batch(SCHEMA)?;
        Ok(connection)
    }
}

fn files(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn remove_files(folder: &Path, is_unwanted: impl Fn(&str) -> bool) {
    for file in files(folder).filter(|file| is_unwanted(&file.file_name().to_string_lossy())) {
        if let Err(error) = fs::remove_file(file.path()) {
            tracing::warn!(%error, "cannot remove a file of the code index");
        }
    }
}
