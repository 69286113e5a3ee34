//! Changes to who may do what: checks that went, rights that came, and modes.

use std::collections::HashMap;

use proto::{ChangedFile, Mode};

use super::{brief_line, signs};
use crate::context::frozen::BothSides;

/// From the riskiest to the least risky.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shift {
    CheckRemoved,
    RightAdded,
    Mode,
    RightRemoved,
    CheckAdded,
}

pub fn of_mode(file: &ChangedFile) -> Option<(Shift, String)> {
    let (before, after) = (file.base.as_ref().map(|base| base.mode), file.candidate.as_ref()?.mode);
    let what = match (before, after) {
        (before, after) if before == Some(after) => return None,
        (_, Mode::Executable) => "is now executable",
        (_, Mode::Symlink) => "is now a symbolic link",
        (Some(Mode::Executable), _) => "is no longer executable",
        _ => return None,
    };
    Some((Shift::Mode, format!("{} {what}", file.path)))
}

pub fn of_lines(file: &ChangedFile, sides: &BothSides) -> Vec<(Shift, String)> {
    let mut shifts = Vec::new();
    for hunk in &file.hunks {
        let removed = (hunk.base_line..hunk.base_line + hunk.removed).map(|n| (n, sides.base.line(n)));
        let added =
            (hunk.candidate_line..hunk.candidate_line + hunk.added).map(|n| (n, sides.candidate.line(n)));
        // Hunk by hunk: a line that was only indented stays, but a check that moved to another function is gone.
        let mut balance: HashMap<&str, isize> = HashMap::new();
        for (step, (_, line)) in removed.clone().map(|l| (-1, l)).chain(added.clone().map(|l| (1, l))) {
            *balance.entry(line.trim()).or_default() += step;
        }
        for (number, line) in removed.filter(|(_, line)| balance[line.trim()] < 0) {
            let (shift, what) = match (signs::is_grant(line), signs::is_guard(line)) {
                (true, _) => (Shift::RightRemoved, "right or restriction removed"),
                (_, true) => (Shift::CheckRemoved, "check removed"),
                _ => continue,
            };
            shifts.push((shift, format!("{}:{number} (base) {what}: {}", file.path, brief_line(line))));
        }
        for (number, line) in added.filter(|(_, line)| balance[line.trim()] > 0) {
            let (shift, what) = match (signs::is_grant(line), signs::is_guard(line)) {
                (true, _) => (Shift::RightAdded, "right set"),
                (_, true) => (Shift::CheckAdded, "check added"),
                _ => continue,
            };
            shifts.push((shift, format!("{}:{number} {what}: {}", file.path, brief_line(line))));
        }
    }
    shifts
}
