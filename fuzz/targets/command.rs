//! Input: a shell command, which the guard judges on an imaginary disk. Nothing is run.
#![no_main]

#[path = "../../daemon/guard/src/tests/disk.rs"]
mod disk;

use guard::{Facts, Presence, Setting, Work};
use proto::{Guarded, Permission, ToolUse};

fn judge(command: String) -> Guarded {
    guard::judge(&ToolUse::Shell { command, folder: None }, &disk::setting(), &disk::Disk::default())
}

libfuzzer_sys::fuzz_target!(|command: &str| {
    let Guarded { decision, reasons } = judge(command.into());
    assert_eq!(decision == Permission::Allow, reasons.is_empty());
    for reason in reasons {
        assert!(
            reason.chars().count() <= 500 && !reason.contains(|c: char| c.is_control() && c != '\t'),
            "{reason:?}"
        );
    }
    // The shell runs a first line before it reads the second, so nothing there can excuse it.
    assert_ne!(judge(format!("git reset --hard\n{command}")).decision, Permission::Allow);
});
