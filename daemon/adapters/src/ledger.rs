//! The ledger, in SQLite.

use std::path::Path;

use app::ports::{Arrival, Holding, Job, Ledger, Receipt, Signed, StoredReview, StoredTask, Write};
use domain::chain::{self, Sealed};
use domain::digest::canonical;
use parking_lot::Mutex;
use proto::{
    ChangedFile, Code, Digest, Event, Judgement, Memory, ObjectId, Problem, Result, ReviewId, Waiver,
};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Params, Row, Transaction};
use rusqlite_migration::Migrations;
use serde::de::DeserializeOwned;

use crate::{LEDGER_FILE, backup_failed, storage, storage_failed};

const PASSES_KEPT: u32 = 200;

pub struct SqliteLedger(Mutex<Connection>);

impl SqliteLedger {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as(path, migrations::LATEST, &migrations::all())
    }

    fn open_as(path: &Path, latest: usize, migrations: &Migrations) -> Result<Self> {
        let mut connection = Connection::open(path).map_err(problem)?;
        let version = inspect(&connection).map_err(problem)?;
        if version > latest {
            return Err(Problem::new(
                Code::LEDGER_TOO_NEW,
                format!("{} has format {version}, and this version reads up to {}", path.display(), latest),
                "upgrade Agent Review; the ledger was left untouched",
            ));
        }
        configure(&connection).map_err(problem)?;
        if (1..latest).contains(&version) {
            // One that is there already is from an attempt that failed, and may be incomplete.
            let backup = path.with_extension(format!("format-{version}.sqlite"));
            crate::remove(&backup).map_err(storage(&backup))?;
            copy(&connection, &backup).map_err(storage_failed)?;
        }
        migrations.to_latest(&mut connection).map_err(|error| match error {
            rusqlite_migration::Error::RusqliteError { err, .. } => problem(err),
            other => chain::damaged(other),
        })?;
        Ok(Self(Mutex::new(connection)))
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let connection = self.0.lock();
        let rows =
            connection.prepare_cached(sql).and_then(|mut query| query.query_map(params, read)?.collect());
        rows.map_err(problem)
    }

    fn texts(&self, sql: &str, params: impl Params) -> Result<Vec<String>> {
        self.rows(sql, params, |row| row.get(0))
    }

    fn parsed<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.texts(sql, params)?.iter().map(|text| chain::parse(text)).collect()
    }

    fn tasks(&self, sql: &str, params: impl Params) -> Result<Vec<StoredTask>> {
        let rows: Vec<(String, String)> = self.rows(sql, params, |row| row.try_into())?;
        let parse = |(repository, task): &(String, String)| {
            Ok(StoredTask { repository: chain::parse(repository)?, task: chain::parse(task)? })
        };
        rows.iter().map(parse).collect()
    }

    fn review_ids(&self, sql: &str, params: impl Params) -> Result<Vec<ReviewId>> {
        Ok(self.texts(sql, params)?.into_iter().map(ReviewId::new).collect())
    }
}

/// Reads the format's version without changing the file, even on closing it.
fn inspect(connection: &Connection) -> rusqlite::Result<usize> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // The daemon is the only user. With an exclusive lock WAL needs no shared memory, which is the part
    // that network file systems get wrong.
    connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// Into a new file that only the user can read.
fn copy(connection: &Connection, to: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let file = crate::files::create_new(to, 0o600)?;
    connection.execute("VACUUM INTO ?", [to.to_string_lossy()])?;
    Ok(file.sync_all()?)
}

fn configure(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    // So that `gc` gives space back without needing any. It can only be chosen for a new file.
    if connection.pragma_query_value(None, "page_count", |row| row.get::<_, u64>(0))? == 0 {
        connection.pragma_update(None, "auto_vacuum", "FULL")?;
    }
    connection.pragma_update(None, "journal_mode", "WAL")?;
    // Acknowledged means stored, even through a power cut.
    connection.pragma_update(None, "synchronous", "FULL")?;
    // On macOS a plain sync leaves the bytes in the drive's cache.
    connection.pragma_update(None, "fullfsync", true)?;
    connection.pragma_update(None, "foreign_keys", true)
}

fn problem(error: rusqlite::Error) -> Problem {
    use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType, Utf8Error};
    // SQLite keeps no checksums, so damage inside a value shows only when that is read.
    if let FromSqlConversionFailure(..)
    | IntegralValueOutOfRange(..)
    | InvalidColumnType(..)
    | Utf8Error(..) = error
    {
        return chain::damaged(error);
    }
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => chain::damaged(error),
        Some(ErrorCode::DatabaseBusy) => Problem::new(
            Code::STORAGE_FAILED,
            format!("another program has `{LEDGER_FILE}` in the state folder open"),
            "close it there; to query the ledger while the daemon runs, use a copy from `agent-review backup`",
        ),
        Some(ErrorCode::ConstraintViolation) => Problem::internal(error),
        _ => storage_failed(format!("the ledger: {error}")),
    }
}

/// `changed` is the review that this transaction adds events to.
fn apply(transaction: &Transaction, write: &Write, changed: Option<&str>) -> rusqlite::Result<()> {
    let run = |sql: &str, params: &[&dyn rusqlite::ToSql]| {
        transaction.prepare_cached(sql)?.execute(params).map(drop)
    };
    match write {
        Write::Review { id, repository, bundle, is_trial } => {
            let sql = "INSERT INTO reviews (id, worktree, repository, is_trial) VALUES (?, ?, ?, ?)";
            run(sql, &[&id.as_str(), &repository.root.to_string_lossy(), &canonical(repository), is_trial])?;
            run("INSERT INTO bundles (review_id, bundle) VALUES (?, ?)", &[&id.as_str(), bundle])
        }
        Write::Event { review, position, record } => run(
            "INSERT INTO events (review_id, position, record, hash) VALUES (?, ?, ?, ?)",
            &[&review.as_str(), position, &record.text, &record.hash.as_str()],
        ),
        Write::Import { review, arrival: Arrival { signed } } => {
            let (manifest, signature) = signed.as_ref().map(|one| (&one.manifest, &one.signature)).unzip();
            let sql = "INSERT INTO imports (review_id, manifest, signature) VALUES (?, ?, ?)";
            run(sql, &[&review.as_str(), &manifest, &signature])
        }
        Write::ForgetImport { review } => run(
            "DELETE FROM reviews WHERE id IN (SELECT review_id FROM imports WHERE review_id = ?)",
            &[&review.as_str()],
        ),
        Write::Receipt(Receipt { request_id, request, reply }) => run(
            "INSERT INTO receipts (request_id, request_digest, reply, review_id) VALUES (?, ?, ?, ?)",
            &[request_id, &request.as_str(), reply, &changed],
        ),
        Write::Enqueue(job) => run(
            "INSERT INTO queue (review_id, evidence_id, job) VALUES (?, ?, ?)",
            &[&job.review.as_str(), &job.evidence.as_str(), &canonical(job)],
        ),
        Write::Dequeue { review, evidence } => run(
            "DELETE FROM queue WHERE review_id = ? AND evidence_id = ?",
            &[&review.as_str(), &evidence.as_str()],
        ),
        Write::Pass { key, observed: Some(observed) } => {
            run("INSERT OR REPLACE INTO passes (key, observed) VALUES (?, ?)", &[&key.as_str(), observed])?;
            run("DELETE FROM passes WHERE rowid <= last_insert_rowid() - ?", &[&PASSES_KEPT])
        }
        Write::Pass { key, observed: None } => run("DELETE FROM passes WHERE key = ?", &[&key.as_str()]),
        Write::Trust { repository, config } => run(
            "INSERT OR IGNORE INTO trusted_configs (repository, digest) VALUES (?, ?)",
            &[&repository.to_string_lossy(), &config.as_str()],
        ),
        Write::RevokeTrust { repository } => {
            run("DELETE FROM trusted_configs WHERE repository = ?", &[&repository.to_string_lossy()])
        }
        Write::Dismissal { repository, fingerprint, judgement: Some(judgement) } => run(
            "INSERT OR REPLACE INTO dismissals (repository, fingerprint, judgement) VALUES (?, ?, ?)",
            &[&repository.to_string_lossy(), &fingerprint.as_str(), &canonical(judgement)],
        ),
        Write::Dismissal { repository, fingerprint, judgement: None } => run(
            "DELETE FROM dismissals WHERE repository = ? AND fingerprint = ?",
            &[&repository.to_string_lossy(), &fingerprint.as_str()],
        ),
        Write::Task(stored) => {
            let StoredTask { repository, task } = &**stored;
            let [root, common_dir] =
                [&repository.root, &repository.common_dir].map(|path| path.to_string_lossy());
            run(
                "INSERT OR REPLACE INTO tasks (conversation, worktree, common_dir, repository, task) VALUES (?, ?, ?, ?, ?)",
                &[&task.conversation, &root, &common_dir, &canonical(repository), &canonical(task)],
            )
        }
        Write::ForgetTasks { unused_days } => {
            run("DELETE FROM tasks WHERE used_at < unixepoch() - ? * 86400", &[unused_days])
        }
        Write::Waiver { repository, waiver } => run(
            "INSERT INTO waivers (repository, tree, waiver) VALUES (?, ?, ?)",
            &[&repository.to_string_lossy(), &waiver.tree.as_str(), &canonical(waiver)],
        ),
        Write::Memory { repository, entry } => run(
            "INSERT INTO memory (repository, id, entry) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET entry = excluded.entry",
            &[&repository.to_string_lossy(), &entry.id, &canonical(entry)],
        ),
    }
}

// One value that is no JSON would fail a whole query, so those over many reviews ask `json_valid` first.
impl Ledger for SqliteLedger {
    fn commit(&self, writes: &[Write]) -> Result<()> {
        let mut connection = self.0.lock();
        let transaction = connection.transaction().map_err(problem)?;
        let changed = writes.iter().find_map(|write| match write {
            Write::Event { review, .. } => Some(review.as_str()),
            _ => None,
        });
        writes.iter().try_for_each(|write| apply(&transaction, write, changed)).map_err(problem)?;
        transaction.commit().map_err(problem)
    }

    fn back_up(&self, folder: &Path) -> Result<usize> {
        // An empty folder gives way to one that is private.
        let room = std::fs::create_dir_all(folder).and_then(|()| std::fs::remove_dir(folder));
        room.and_then(|()| crate::files::create_folder(folder, 0o700))
            .map_err(|error| backup_failed(folder, error))?;
        let connection = self.0.lock();
        copy(&connection, &folder.join(LEDGER_FILE)).map_err(|error| backup_failed(folder, error))?;
        connection
            .query_row("SELECT count(*) FROM reviews WHERE NOT is_trial", [], |row| row.get(0))
            .map_err(problem)
    }

    fn inventory(&self) -> Result<Vec<Holding>> {
        // Imports are ranked apart, so that they push none of the user's own out.
        let sql = "SELECT id, iif(imported_at IS NULL, '', 'imports of ') || worktree, is_trial,
                          EXISTS (SELECT 1 FROM queue WHERE review_id = id),
                          coalesce(imported_at,
                              (SELECT iif(json_valid(record), record ->> 'at') FROM events
                               WHERE review_id = id ORDER BY position DESC LIMIT 1))
                   FROM reviews LEFT JOIN imports ON imports.review_id = id ORDER BY number DESC";
        self.rows(sql, [], |row| {
            let (id, worktree, is_trial, has_queued_work, used_at): (String, _, _, _, Option<_>) =
                row.try_into()?;
            Ok(Holding {
                id: ReviewId::new(id),
                worktree,
                is_trial,
                has_queued_work,
                used_at: used_at.unwrap_or_default(),
            })
        })
    }

    fn remove(&self, reviews: &[ReviewId]) -> Result<u64> {
        let connection = self.0.lock();
        let size = || {
            let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
            connection.query_row(sql, [], |row| row.get::<_, u64>(0)).map_err(problem)
        };
        let before = size()?;
        let sql = "DELETE FROM reviews WHERE id IN (SELECT value FROM json_each(?))";
        connection.execute(sql, [canonical(&reviews)]).map_err(problem)?;
        connection.pragma_update(None, "wal_checkpoint", "TRUNCATE").map_err(problem)?;
        Ok(before.saturating_sub(size()?))
    }

    fn review(&self, id: &ReviewId) -> Result<StoredReview> {
        let sql = "SELECT repository, bundle FROM reviews JOIN bundles ON review_id = id WHERE id = ?";
        let found: Option<(String, String)> = self.rows(sql, [id.as_str()], |row| row.try_into())?.pop();
        let (repository, bundle) = found.ok_or_else(|| domain::review::unknown(id.as_str()))?;
        let sql = "SELECT manifest, signature FROM imports WHERE review_id = ?";
        let import: Option<(Option<_>, Option<_>)> =
            self.rows(sql, [id.as_str()], |row| row.try_into())?.pop();
        Ok(StoredReview {
            arrival: import.map(|(manifest, signature)| Arrival {
                signed: manifest.zip(signature).map(|(manifest, signature)| Signed { manifest, signature }),
            }),
            repository: chain::parse(&repository)?,
            bundle,
            events: self.events_after(0, Some(id), u32::MAX)?,
        })
    }

    fn reviews_starting_with(&self, prefix: &str, limit: u32) -> Result<Vec<ReviewId>> {
        // `g` sorts after every hexadecimal digit.
        self.review_ids("SELECT id FROM reviews WHERE id >= ?1 AND id < ?1 || 'g' LIMIT ?2", (prefix, limit))
    }

    fn latest_reviews(&self, worktree: Option<&Path>, limit: u32) -> Result<Vec<ReviewId>> {
        match worktree {
            Some(worktree) => self.review_ids(
                "SELECT id FROM reviews WHERE worktree = ? AND NOT is_trial
                 AND id NOT IN (SELECT review_id FROM imports) ORDER BY number DESC LIMIT ?",
                (worktree.to_string_lossy(), limit),
            ),
            None => self.review_ids(
                "SELECT id FROM reviews WHERE NOT is_trial
                 AND id NOT IN (SELECT review_id FROM imports) ORDER BY number DESC LIMIT ?",
                [limit],
            ),
        }
    }

    fn reviews_of(&self, repository: Option<&Path>) -> Result<Vec<ReviewId>> {
        let sql =
            "SELECT id FROM reviews WHERE NOT is_trial AND (?1 IS NULL OR repository ->> 'commonDir' = ?1)
                   AND id NOT IN (SELECT review_id FROM imports) ORDER BY number";
        self.review_ids(sql, [repository.map(Path::to_string_lossy)])
    }

    fn events_after(&self, number: u64, review: Option<&ReviewId>, limit: u32) -> Result<Vec<Event>> {
        let number = i64::try_from(number).unwrap_or(i64::MAX);
        let rows: Vec<(u64, String, String)> = match review {
            Some(review) => self.rows(
                "SELECT number, record, hash FROM events WHERE review_id = ? AND number > ? ORDER BY position LIMIT ?",
                (review.as_str(), number, limit),
                |row| row.try_into(),
            ),
            None => self.rows(
                "SELECT number, record, hash FROM events WHERE number > ? ORDER BY number LIMIT ?",
                (number, limit),
                |row| row.try_into(),
            ),
        }?;
        rows.into_iter()
            .map(|(number, text, hash)| Sealed { text, hash: Digest::new(hash) }.into_event(number))
            .collect()
    }

    fn sealed_events(&self, review: &ReviewId) -> Result<Vec<Sealed>> {
        let sql = "SELECT record, hash FROM events WHERE review_id = ? ORDER BY position";
        self.rows(sql, [review.as_str()], |row| {
            Ok(Sealed { text: row.get(0)?, hash: Digest::new(row.get::<_, String>(1)?) })
        })
    }

    fn latest_imports(&self, repository: Option<&Path>, limit: u32) -> Result<Vec<ReviewId>> {
        let sql = "SELECT id FROM imports JOIN reviews ON review_id = id
                   WHERE ?1 IS NULL OR repository ->> 'commonDir' = ?1 ORDER BY number DESC LIMIT ?2";
        self.review_ids(sql, (repository.map(Path::to_string_lossy), limit))
    }

    fn imports_sharing(&self, repository: &Path, files: &[ChangedFile]) -> Result<Vec<ReviewId>> {
        let sql = "SELECT id FROM imports JOIN reviews ON review_id = id JOIN bundles USING (review_id)
                   WHERE signature IS NOT NULL AND repository ->> 'commonDir' = ? AND EXISTS (
                       SELECT 1 FROM json_each(iif(json_valid(bundle), bundle), '$.files')
                       WHERE (value ->> 'path', ifnull(value ->> '$.candidate.objectId', '')) IN (
                           SELECT value ->> 'path', ifnull(value ->> '$.candidate.objectId', '') FROM json_each(?)
                       )
                   ) ORDER BY number DESC";
        self.review_ids(sql, (repository.to_string_lossy(), canonical(&files)))
    }

    fn first_files(&self) -> Result<Vec<(ReviewId, Option<ChangedFile>)>> {
        let sql = "SELECT id, iif(json_valid(bundle), bundle -> '$.files[0]') FROM reviews JOIN bundles ON review_id = id
                   WHERE NOT is_trial ORDER BY number DESC";
        let rows: Vec<(String, Option<String>)> = self.rows(sql, [], |row| row.try_into())?;
        let parse = |file: Option<String>| chain::parse(&file?).ok();
        Ok(rows.into_iter().map(|(id, file)| (ReviewId::new(id), parse(file))).collect())
    }

    fn receipt(&self, request_id: &str) -> Result<Option<Receipt>> {
        let sql = "SELECT request_digest, reply FROM receipts WHERE request_id = ?";
        let found: Option<(String, String)> = self.rows(sql, [request_id], |row| row.try_into())?.pop();
        Ok(found.map(|(request, reply)| Receipt {
            request_id: request_id.into(),
            request: Digest::new(request),
            reply,
        }))
    }

    fn latest_event(&self) -> Result<u64> {
        Ok(self.rows("SELECT coalesce(max(number), 0) FROM events", [], |row| row.get(0))?.pop().unwrap_or(0))
    }

    fn jobs(&self) -> Result<Vec<Job>> {
        self.parsed("SELECT job FROM queue ORDER BY number", [])
    }

    fn pass(&self, key: &Digest) -> Result<Option<String>> {
        Ok(self.texts("SELECT observed FROM passes WHERE key = ?", [key.as_str()])?.pop())
    }

    fn trusted_configs(&self, repository: &Path) -> Result<Vec<Digest>> {
        let digests = self.texts(
            "SELECT digest FROM trusted_configs WHERE repository = ?",
            [repository.to_string_lossy()],
        )?;
        Ok(digests.into_iter().map(Digest::new).collect())
    }

    fn dismissal(&self, repository: &Path, fingerprint: &Digest) -> Result<Option<Judgement>> {
        let sql = "SELECT judgement FROM dismissals WHERE repository = ? AND fingerprint = ?";
        Ok(self.parsed(sql, (repository.to_string_lossy(), fingerprint.as_str()))?.pop())
    }

    fn tasks_of(&self, conversation: &str) -> Result<Vec<StoredTask>> {
        self.tasks(
            "SELECT repository, task FROM tasks WHERE conversation = ? ORDER BY number DESC",
            [conversation],
        )
    }

    fn tasks_in(&self, repository: Option<&Path>, limit: u32) -> Result<Vec<StoredTask>> {
        match repository {
            Some(repository) => self.tasks(
                "SELECT repository, task FROM tasks WHERE common_dir = ? ORDER BY number DESC LIMIT ?",
                (repository.to_string_lossy(), limit),
            ),
            None => self.tasks("SELECT repository, task FROM tasks ORDER BY number DESC LIMIT ?", [limit]),
        }
    }

    fn waivers(&self, repository: &Path, tree: Option<&ObjectId>) -> Result<Vec<Waiver>> {
        let sql = "SELECT waiver FROM waivers WHERE repository = ? AND tree = coalesce(?, tree) ORDER BY number DESC";
        self.parsed(sql, (repository.to_string_lossy(), tree.map(ObjectId::as_str)))
    }

    fn reviews_with_findings(&self, repository: &Path) -> Result<Vec<ReviewId>> {
        let sql = "SELECT id FROM reviews WHERE repository ->> 'commonDir' = ? AND EXISTS (
                       SELECT 1 FROM events WHERE review_id = id
                       AND iif(json_valid(record),
                           record ->> '$.act.type' = 'JUDGED' OR json_array_length(record, '$.act.findings') > 0)
                   ) ORDER BY number DESC";
        self.review_ids(sql, [repository.to_string_lossy()])
    }

    fn memory(&self, repository: &Path) -> Result<Vec<Memory>> {
        self.parsed(
            "SELECT entry FROM memory WHERE repository = ? ORDER BY number",
            [repository.to_string_lossy()],
        )
    }
}

#[cfg(test)]
mod tests {
    use rusqlite_migration::M;

    use super::*;

    #[test]
    fn a_ledger_is_copied_before_it_is_migrated() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(LEDGER_FILE);
        let steps = [M::up("CREATE TABLE old (kept); INSERT INTO old VALUES (7)"), M::up("DROP TABLE old")];
        for latest in [1, 2] {
            SqliteLedger::open_as(&path, latest, &Migrations::from_slice(&steps[..latest])).unwrap();
        }
        let backup = Connection::open(folder.path().join("ledger.format-1.sqlite")).unwrap();
        assert_eq!(backup.query_row("SELECT kept FROM old", [], |row| row.get(0)), Ok(7));
        assert_eq!(inspect(&backup), Ok(1));
    }
}
