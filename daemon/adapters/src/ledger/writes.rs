//! The SQL of each kind of write.

use app::ports::{Arrival, Receipt, StoredTask, Write};
use domain::digest::canonical;
use rusqlite::Transaction;

const PASSES_KEPT: u32 = 200;

/// `changed` is the review that this transaction adds events to.
pub fn apply(transaction: &Transaction, write: &Write, changed: Option<&str>) -> rusqlite::Result<()> {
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
