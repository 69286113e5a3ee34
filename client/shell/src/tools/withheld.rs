//! Which of many files the guard would not let an agent read. Only the daemon knows its rules.

use std::collections::HashSet;
use std::path::PathBuf;

use proto::method::Guard;
use proto::{Permission, Result, ToolUse};

use crate::bench::Bench;

/// Well below what the guard checks in one call.
const PATHS_PER_CALL: usize = 256;

/// The guard gives one answer for a whole call, so a group that it objects to is halved.
pub async fn among(bench: &Bench, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
    let (mut withheld, mut groups) = (HashSet::new(), paths.chunks(PATHS_PER_CALL).collect::<Vec<_>>());
    while let Some(group) = groups.pop() {
        let paths = group.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        if bench.client().call(Guard { tool: ToolUse::Read { paths } }).await?.decision == Permission::Allow {
            continue;
        }
        match group {
            [only] => drop(withheld.insert(only.clone())),
            _ => groups.extend(group.chunks(group.len().div_ceil(2))),
        }
    }
    Ok(withheld)
}
