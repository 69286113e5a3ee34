//! The ledger's schema, as numbered SQL files. A released file never changes: add the next one.

use rusqlite_migration::{M, Migrations};

const FILES: &[&str] = &[
    include_str!("../sql/001_ledger.sql"),
    include_str!("../sql/002_gate.sql"),
    include_str!("../sql/003_imports.sql"),
];

/// The `user_version` of a ledger that has had every migration.
pub const LATEST: usize = FILES.len();

pub fn all() -> Migrations<'static> {
    FILES.iter().map(|sql| M::up(sql)).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn every_file_is_listed_in_order_and_applies() {
        let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/sql")).unwrap();
        let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        let on_disk: Vec<_> = paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
        assert_eq!(on_disk, FILES);
        all().validate().unwrap();
    }
}
