//! The ledger as a file: opening, migrating and copying it, and what its errors mean.

use std::path::Path;

use domain::chain;
use proto::{Code, Problem, Result};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};
use rusqlite_migration::Migrations;

use crate::{LEDGER_FILE, storage, storage_failed};

/// Brings it to the `latest` format, after copying it.
pub fn open(path: &Path, latest: usize, migrations: &Migrations) -> Result<Connection> {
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
    Ok(connection)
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
pub fn copy(connection: &Connection, to: &Path) -> Result<(), Box<dyn std::error::Error>> {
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

pub fn problem(error: rusqlite::Error) -> Problem {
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
            open(&path, latest, &Migrations::from_slice(&steps[..latest])).unwrap();
        }
        let backup = Connection::open(folder.path().join("ledger.format-1.sqlite")).unwrap();
        assert_eq!(backup.query_row("SELECT kept FROM old", [], |row| row.get(0)), Ok(7));
        assert_eq!(inspect(&backup), Ok(1));
    }
}
