//! The ledger, in SQLite.

mod file;
mod writes;

use std::path::Path;

use app::ports::{Arrival, Holding, Job, Ledger, Receipt, Signed, StoredReview, StoredTask, Write};
use domain::chain::{self, Sealed};
use domain::digest::canonical;
use parking_lot::Mutex;
use proto::{ChangedFile, Digest, Event, Judgement, Memory, ObjectId, Result, ReviewId, Waiver};
use rusqlite::{Connection, Params, Row};
use serde::de::DeserializeOwned;

use self::file::problem;
use crate::{LEDGER_FILE, backup_failed};

pub struct SqliteLedger(Mutex<Connection>);

impl SqliteLedger {
    pub fn open(path: &Path) -> Result<Self> {
        file::open(path, migrations::LATEST, &migrations::all()).map(Mutex::new).map(Self)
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

// One value that is no JSON would fail a whole query, so those over many reviews ask `json_valid` first.
// `CROSS JOIN` makes SQLite begin with the few imports, where it would go through every review to spare a sort.
impl Ledger for SqliteLedger {
    fn commit(&self, writes: &[Write]) -> Result<()> {
        let mut connection = self.0.lock();
        let transaction = connection.transaction().map_err(problem)?;
        let changed = writes.iter().find_map(|write| match write {
            Write::Event { review, .. } => Some(review.as_str()),
            _ => None,
        });
        writes.iter().try_for_each(|write| writes::apply(&transaction, write, changed)).map_err(problem)?;
        transaction.commit().map_err(problem)
    }

    fn back_up(&self, folder: &Path) -> Result<usize> {
        // An empty folder gives way to one that is private.
        let room = std::fs::create_dir_all(folder).and_then(|()| std::fs::remove_dir(folder));
        room.and_then(|()| crate::files::create_folder(folder, 0o700))
            .map_err(|error| backup_failed(folder, error))?;
        let connection = self.0.lock();
        file::copy(&connection, &folder.join(LEDGER_FILE)).map_err(|error| backup_failed(folder, error))?;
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
            "SELECT id FROM reviews WHERE NOT is_trial AND (?1 IS NULL OR iif(json_valid(repository), repository ->> 'commonDir') = ?1)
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
                "SELECT number, record, hash FROM events WHERE number > ? AND json_valid(record) ORDER BY number LIMIT ?",
                (number, limit),
                |row| row.try_into(),
            ),
        }?;
        rows.into_iter()
            .map(|(number, text, hash)| Sealed { text, hash: Digest::new(hash) }.into_event(number))
            // A follower of all reviews could never get past a damaged event.
            .filter(|event| event.is_ok() || review.is_some())
            .collect()
    }

    fn sealed_events(&self, review: &ReviewId) -> Result<Vec<Sealed>> {
        let sql = "SELECT record, hash FROM events WHERE review_id = ? ORDER BY position";
        self.rows(sql, [review.as_str()], |row| {
            Ok(Sealed { text: row.get(0)?, hash: Digest::new(row.get::<_, String>(1)?) })
        })
    }

    fn latest_imports(&self, repository: Option<&Path>, limit: u32) -> Result<Vec<ReviewId>> {
        let sql = "SELECT id FROM imports CROSS JOIN reviews ON review_id = id
                   WHERE ?1 IS NULL OR iif(json_valid(repository), repository ->> 'commonDir') = ?1 ORDER BY number DESC LIMIT ?2";
        self.review_ids(sql, (repository.map(Path::to_string_lossy), limit))
    }

    fn imports_sharing(&self, repository: &Path, files: &[ChangedFile]) -> Result<Vec<ReviewId>> {
        let sql = "SELECT id FROM imports CROSS JOIN reviews ON review_id = id JOIN bundles USING (review_id)
                   WHERE signature IS NOT NULL AND iif(json_valid(repository), repository ->> 'commonDir') = ? AND EXISTS (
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
        let sql = "SELECT id FROM reviews WHERE iif(json_valid(repository), repository ->> 'commonDir') = ? AND EXISTS (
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
