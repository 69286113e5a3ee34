//! The ledger is append-only, hash-chained, and never replaced behind the user's back.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use crate::support::commands::shell;
use crate::support::wire::rpc;
use crate::support::{Repo, column, finding};

/// A stopped daemon's ledger, which holds one review with one finding.
fn at_rest() -> (Repo, std::path::PathBuf) {
    let repo = Repo::edited(&[]);
    let review = repo.prepare(&[]);
    review.submit("test", &[finding("f", "app.py", 2, "uuid4")]);
    review.finalize();
    repo.json(&["daemon", "stop"]);
    let path = repo.state().join("ledger.sqlite");
    (repo, path)
}

#[test]
fn a_ledger_from_a_newer_version_is_refused_untouched() {
    let (repo, path) = at_rest();
    Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = fs::read(&path).unwrap();
    assert_eq!(repo.error(&["list"]), "LEDGER_TOO_NEW");
    assert!(fs::read(&path).unwrap() == before);
}

#[test]
fn a_damaged_ledger_is_reported_and_kept() {
    let repo = Repo::empty();
    let garbage = "not a database ".repeat(500);
    repo.write(repo.state().join("ledger.sqlite"), &garbage);
    assert_eq!(repo.error(&["list"]), "LEDGER_DAMAGED");
    assert_eq!(fs::read_to_string(repo.state().join("ledger.sqlite")).unwrap(), garbage);
}

#[test]
fn history_cannot_be_rewritten_unnoticed() {
    for (trigger, forgery) in [
        ("events_are_never_updated", "UPDATE events SET record = replace(record, 'HIGH', 'INFO')"),
        ("events_are_never_deleted", "DELETE FROM events WHERE position = 2"),
        ("bundles_are_never_updated", "UPDATE bundles SET bundle = replace(bundle, 'app.py', 'other.py')"),
    ] {
        let (repo, path) = at_rest();
        let ledger = Connection::open(path).unwrap();
        assert!(ledger.execute_batch(forgery).unwrap_err().to_string().contains("append-only"));
        ledger.execute_batch(&format!("DROP TRIGGER {trigger}; {forgery}")).unwrap();
        drop(ledger);
        assert_eq!(repo.error(&["report"]), "LEDGER_DAMAGED", "{forgery}");
        assert_eq!(repo.run(&["review"]).status, 0, "a damaged review blocks no new one");
    }
}

#[test]
fn a_damaged_review_blocks_nothing_that_looks_through_many_and_can_be_collected() {
    for damage in [
        "DROP TRIGGER events_are_never_updated; UPDATE events SET record = '{' || CAST(x'ff' AS TEXT)",
        "DROP TRIGGER bundles_are_never_updated; UPDATE bundles SET bundle = '{'",
        "UPDATE reviews SET repository = '{'",
    ] {
        let (repo, path) = at_rest();
        Connection::open(path).unwrap().execute_batch(damage).unwrap();
        assert_eq!(repo.error(&["report"]), "LEDGER_DAMAGED", "{damage}");
        let sound = repo.prepare(&[]);
        assert_eq!(column(&repo.json(&["list"])["reviews"], &["reviewId"]), [&*sound.id]);
        repo.json(&["evolve"]);
        let events = rpc(&repo, "events.list", json!({"after": 0}));
        assert_eq!(
            events["result"]["events"].as_array().unwrap().last().unwrap()["record"]["reviewId"],
            *sound.id
        );
        assert!(repo.json(&["gate"]).to_string().contains("Findings may be missing"), "{damage}");
        repo.commit();
        let verified = repo.json(&["verify", "--commit", "HEAD"]);
        assert_eq!(verified["problems"][0]["code"], "CHAIN_BROKEN", "{damage}");
        assert_eq!(repo.error(&["gc"]), "LEDGER_DAMAGED", "nobody knows which objects it needs");
        assert_eq!(repo.json(&["gc", "--keep-days", "0", "--keep-latest", "1"])["kept"], 1);
    }
}

#[test]
fn queued_work_does_not_keep_a_damaged_review() {
    let repo = Repo::edited(&[shell("slow", "sleep 600")]);
    let review = repo.prepare(&[]);
    let queued = rpc(&repo, "evidence.run", json!({"reviewId": review.id, "commandId": "slow"}));
    assert_eq!(queued["result"]["evidenceId"], "E1", "{queued}");
    repo.kill_daemon();
    let damage = "DROP TRIGGER bundles_are_never_updated; UPDATE bundles SET bundle = '{'";
    Connection::open(repo.state().join("ledger.sqlite")).unwrap().execute_batch(damage).unwrap();
    assert_eq!(repo.json(&["gc", "--keep-days", "0", "--keep-latest", "0"])["kept"], 0);
}

#[test]
fn a_ledger_that_another_program_has_open_is_named_as_the_cause() {
    let (repo, path) = at_rest();
    let other = Connection::open(path).unwrap();
    other.execute_batch("SELECT count(*) FROM reviews").unwrap();
    assert!(repo.problem(&["list"])["message"].as_str().unwrap().starts_with("another program has"));
    drop(other);
    repo.json(&["list"]);
}

#[test]
fn a_backup_is_a_state_folder_that_needs_neither_the_original_nor_the_repository() {
    let repo = Repo::edited(&[]);
    let review = repo.prepare(&[]);
    review.submit("test", &[finding("f", "app.py", 2, "uuid4")]);
    let report = review.finalize();
    let restored = Repo::empty();
    let folder = restored.state().to_str().unwrap();
    assert_eq!(repo.json(&["backup", folder])["reviews"], 1);
    assert_eq!(repo.error(&["backup", folder]), "BACKUP_FAILED");

    let id = review.id.clone();
    drop((review, repo));
    assert_eq!(restored.json(&["report", &id]), report);
    assert!(restored.run(&["read", &id, "app.py", "--side", "base"]).text().contains("order.id"));
}

#[test]
fn an_empty_folder_takes_a_backup_and_becomes_private() {
    let repo = Repo::edited(&[]);
    repo.prepare(&[]);
    let folder = repo.beside("backup");
    std::fs::create_dir(&folder).unwrap();
    assert_eq!(repo.json(&["backup", folder.to_str().unwrap()])["reviews"], 1);
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&folder.metadata().unwrap()) & 0o777, 0o700);
}

/// SQLite's `-shm` file is the part of WAL that is unsafe on a network file system.
#[test]
fn the_open_ledger_uses_no_shared_memory() {
    let repo = Repo::edited(&[]);
    for _new_and_reopened in 0..2 {
        repo.prepare(&[]);
        let exists = |name: &str| repo.state().join(name).exists();
        assert!(exists("ledger.sqlite-wal") && !exists("ledger.sqlite-shm"));
        repo.json(&["daemon", "stop"]);
    }
}
