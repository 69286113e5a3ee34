//! Systems other than Linux. They cannot adopt orphans or count a process tree's memory, so a process
//! that leaves its group survives, and only the size of files is limited.

use std::io;

use proto::{Isolation, ResourceLimits};

use super::Plan;

pub const KINDS: &[Isolation] = if cfg!(target_os = "macos") { &[Isolation::Seatbelt] } else { &[] };

pub fn describe(_: Isolation) -> String {
    "files and network are confined; there is no private loopback, and paths cannot be remapped".into()
}

pub fn advise(_: Isolation) -> String {
    "sandboxes do not nest on macOS: run `agent-review daemon restart` from a plain terminal".into()
}

pub fn memory_mib() -> Option<u64> {
    None
}

pub fn prepare_supervisor(_: &Plan) -> io::Result<()> {
    Ok(())
}

/// Seatbelt was entered on the way here.
pub fn confine(_: &Plan) -> io::Result<()> {
    Ok(())
}

pub fn excess(_: &ResourceLimits) -> Option<String> {
    None
}

pub fn end_descendants() {}
