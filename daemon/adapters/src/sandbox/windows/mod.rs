//! Windows: no sandbox, but a job object that holds every process of a run.

mod job;
pub mod supervisor;

use std::path::PathBuf;

use proto::Isolation;
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

pub use self::job::Supervisor;

pub const KINDS: &[Isolation] = &[];

pub fn describe(_: Isolation) -> String {
    "Windows has no sandbox".into()
}

pub fn advise(_: Isolation) -> String {
    "run Agent Review in WSL 2".into()
}

/// The machine's memory.
#[allow(unsafe_code)]
pub fn memory_mib() -> Option<u64> {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the structure is ours, and states its own size.
    (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then_some(status.ullTotalPhys >> 20)
}

/// The file that is run under this name, which may lack its extension.
pub fn program_at(path: PathBuf) -> Option<PathBuf> {
    which::which(path).ok()
}

pub fn is_root() -> bool {
    false
}
