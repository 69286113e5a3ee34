//! A changed file in a line or two: its heading, and what stands in for lines that are not served.

use proto::text::{count, visible};
use proto::{ChangedFile, FileKind, FileSummary, Result};

use super::frozen::Texts;
use super::packages::{self, Step};
use super::paging::{self, Row};

pub fn rows(file: &ChangedFile, texts: &Texts) -> Result<Vec<Row>> {
    let mut text = sizes(file);
    if file.kind == FileKind::LockFile {
        text += &match packages::changes(file, texts)? {
            None => " Its packages could not be compared.".into(),
            Some(changes) if changes.is_empty() => {
                " No package's name or version differs, but checksums or sources may.".into()
            }
            Some(changes) => {
                let counts = [Step::Added, Step::Changed, Step::Removed].map(|step| {
                    format!("{} {step}", changes.iter().filter(|change| change.step == step).count())
                });
                format!(" Packages: {}.", counts.join(", "))
            }
        };
    }
    Ok(paging::rows("", &text).into_iter().map(Row::Needed).collect())
}

/// `RENAMED a.py → b.py (+1 -1, mode 100644 → 100755)`.
pub fn heading(file: &ChangedFile) -> String {
    let FileSummary { status, path, old_path, kind, additions, deletions } = file.summary();
    let mut notes = Vec::new();
    if !file.hunks.is_empty() {
        notes.push(format!("+{additions} -{deletions}"));
    }
    if kind != FileKind::Text {
        notes.push(kind.description().into());
    }
    match (file.base.as_ref().map(|base| base.mode), file.candidate.as_ref().map(|now| now.mode)) {
        (Some(before), Some(after)) if before != after => notes.push(format!("mode {before} → {after}")),
        (_, Some(proto::Mode::Symlink)) => notes.push("symbolic link".into()),
        (None, Some(proto::Mode::Executable)) => notes.push("executable".into()),
        _ => {}
    }
    let from = old_path.map(|old| format!("{old} → ")).unwrap_or_default();
    let notes = if notes.is_empty() { "empty".into() } else { notes.join(", ") };
    visible(&format!("{status} {from}{path} ({notes})")).into_owned()
}

fn sizes(file: &ChangedFile) -> String {
    let describe = |side: &Option<proto::FileVersion>| match side {
        None => "absent".into(),
        Some(version) if version.mode == proto::Mode::Submodule => format!("commit {}", version.object_id),
        Some(version) => count(version.size as usize, "byte"),
    };
    format!("{}. Base: {}. Candidate: {}.", heading(file), describe(&file.base), describe(&file.candidate))
}
