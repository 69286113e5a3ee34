//! The packages that a manifest or a lock file gained, lost or changed.

mod formats;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use proto::text::{shorten, some_of};
use proto::{ChangedFile, FileKind, FileVersion, Result};

use super::frozen::{Text, Texts};
use crate::secrets;

/// For each name, its versions or ranges, with their origin where that is not the usual registry.
type Packages = BTreeMap<String, BTreeSet<String>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Step {
    Added,
    Changed,
    Removed,
}

pub struct PackageChange {
    pub step: Step,
    name: String,
    versions: String,
}

impl fmt::Display for PackageChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = format!("{} {} {}", self.step, self.name, self.versions);
        f.write_str(&shorten(secrets::redact(&whole).trim_end(), 300))
    }
}

/// Absent where the file is no list of packages, or a side of it cannot be read as one.
pub fn changes(file: &ChangedFile, texts: &Texts) -> Result<Option<Vec<PackageChange>>> {
    let Some(format) = formats::of(&file.path).filter(|_| file.kind != FileKind::SameContent) else {
        return Ok(None);
    };
    let sides = texts.sides(file)?;
    let listed = |version: &Option<FileVersion>, text: &Text| match (version, text.source.text()) {
        (Some(version), "") if version.size > 0 => None,
        (_, "") => Some(Packages::new()),
        (_, text) => format.read(text),
    };
    let both = listed(&file.base, &sides.base).zip(listed(&file.candidate, &sides.candidate));
    Ok(both.map(|(before, after)| compare(&before, &after)))
}

fn compare(before: &Packages, after: &Packages) -> Vec<PackageChange> {
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let changes = names.into_iter().filter_map(|name| {
        let (step, versions) = match (before.get(name), after.get(name)) {
            (None, Some(new)) => (Step::Added, some_of(new)),
            (Some(old), None) => (Step::Removed, some_of(old)),
            (Some(old), Some(new)) if old != new => {
                (Step::Changed, format!("{} → {}", some_of(old), some_of(new)))
            }
            _ => return None,
        };
        Some(PackageChange { step, name: name.clone(), versions })
    });
    changes.collect()
}
