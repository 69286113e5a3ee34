//! Checks an archive's bundle: its shape, its digests, and each change against the bytes and the base tree.

use std::collections::HashSet;

use proto::limits::{ARCHIVE_PATH_BYTES, CHANGED_FILES, CONFIG_BYTES, CRITERIA, POLICIES, TEXT_BYTES};
use proto::method::FlawCode;
use proto::{Bundle, ChangedFile, FileStatus, FileVersion, Hunk, Mode, RepoConfig, RepoPath, Revision};
use serde_json::Value;

use super::objects::{ID_DIGITS, Objects, versions};
use super::{Flaws, is_hex, largest_number};
use crate::classify::{self, Content};
use crate::patterns::Patterns;
use crate::{config, digest, identity, roles};

/// Whether Git could have it in a working tree.
pub fn is_sound_path(path: &RepoPath) -> bool {
    (1..=ARCHIVE_PATH_BYTES).contains(&path.as_bytes().len())
        && path.normalized().as_ref() == Some(path)
        && !path.parts().any(|part| part.eq_ignore_ascii_case(b".git"))
}

/// What the rest of the daemon takes for granted in a bundle.
pub fn check_shape(bundle: &Bundle, raw: &Value, flaws: &mut Flaws) {
    let Bundle { base, files, since, .. } = bundle;
    let revisions = since.as_ref().map_or(&[][..], |since| &since.revisions);
    let commits = [&base.commit, &bundle.baseline.origin.commit, &bundle.provenance.candidate_commit];
    let mut ids = versions(bundle).map(|(_, id)| id).chain(commits.into_iter().flatten().cloned());
    let digits = base.tree.as_str().len();
    let mut base_paths = HashSet::new();
    let needs = [
        (is_hex(bundle.review_id.as_str(), &[16]), "its `reviewId` is not 16 hexadecimal digits"),
        (
            is_hex(base.tree.as_str(), &ID_DIGITS) && ids.all(|id| is_hex(id.as_str(), &[digits])),
            "it has a malformed Git id",
        ),
        (files.is_sorted_by(|a, b| a.path < b.path), "its files are repeated or out of order"),
        (revisions.is_sorted_by(|a, b| a.path < b.path), "its revised files are repeated or out of order"),
        (
            files.iter().filter(|file| file.base.is_some()).all(|file| base_paths.insert(file.base_path())),
            "two of its changes begin at one file",
        ),
        (largest_number(&raw["impact"]) <= TEXT_BYTES, "its impact names a line that no file can have"),
    ];
    for (_, fault) in needs.iter().filter(|(holds, _)| !holds) {
        flaws.add(FlawCode::MALFORMED, format!("the bundle is not sound: {fault}"));
    }
    for path in files.iter().flat_map(|file| [&file.path].into_iter().chain(&file.old_path)) {
        if !is_sound_path(path) {
            flaws.add(FlawCode::MALFORMED, format!("the bundle has the unsafe path `{path}`"));
        }
    }
    let sizes = [
        (files.len(), CHANGED_FILES, "changed files"),
        (bundle.request.criteria.len(), CRITERIA, "criteria"),
        (bundle.roles.len(), 2 * POLICIES, "roles"),
        // The stored form has every default filled in.
        (raw["baseline"]["config"].to_string().len(), 32 * CONFIG_BYTES, "bytes of configuration"),
    ];
    for (size, limit, what) in sizes.into_iter().filter(|(size, limit, _)| size > limit) {
        flaws.add(FlawCode::PAST_LIMIT, format!("the bundle has {size} {what}, and the limit is {limit}"));
    }
}

pub fn check_identity(bundle: &Bundle, raw: &Value, flaws: &mut Flaws) {
    let content_id = identity::content_id(&bundle.base.tree, &bundle.files);
    let snapshot_hash = identity::snapshot_hash(&content_id, &bundle.request, &bundle.baseline);
    let digests = [
        ("contentId", &bundle.content_id, content_id),
        ("snapshotHash", &bundle.snapshot_hash, snapshot_hash),
    ];
    for (name, stated, found) in digests.into_iter().filter(|(_, stated, found)| *stated != found) {
        flaws.add(
            FlawCode::SNAPSHOT_DIFFERS,
            format!("`{name}` comes to {found}, and the bundle says {stated}"),
        );
    }
    let baseline = &bundle.baseline;
    let has_its_config = match (&baseline.origin.digest, &baseline.fault) {
        (Some(stated), None) => *stated == config::digest_of(raw["baseline"]["config"].clone()),
        _ => baseline.config == RepoConfig::default(),
    };
    if !has_its_config {
        flaws.add(FlawCode::SNAPSHOT_DIFFERS, "the trusted configuration does not match its digest");
    }
    if ![false, true].into_iter().any(|has_panel| roles::all(baseline, has_panel) == bundle.roles) {
        flaws.add(FlawCode::SNAPSHOT_DIFFERS, "the roles are not those that the baseline calls for");
    }
}

pub fn check_contents(bundle: &Bundle, objects: &Objects, flaws: &mut Flaws) {
    let generated = Patterns::validated(&bundle.baseline.config.generated);
    let vacated: HashSet<&RepoPath> = bundle.files.iter().filter_map(|file| file.old_path.as_ref()).collect();
    let changes = bundle.files.iter().map(|file| {
        let contents = check_bytes(file, objects, &generated);
        (&file.path, check_place(bundle, file, objects, vacated.contains(&file.path)).and(contents))
    });
    let revisions = bundle.since.iter().flat_map(|since| &since.revisions);
    let revisions = revisions.map(|revision| (&revision.path, check_revision(bundle, revision, objects)));
    for (path, checked) in changes.chain(revisions) {
        if let Err(fault) = checked {
            flaws.add(FlawCode::FILE_DIFFERS, format!("`{path}`: {fault}"));
        }
    }
}

fn require(holds: bool, fault: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| fault.into())
}

/// `contentId` covers the base by its tree alone, so a false base side could otherwise hide a part of the change.
fn check_place(
    bundle: &Bundle,
    file: &ChangedFile,
    objects: &Objects,
    is_vacated: bool,
) -> Result<(), String> {
    let stated = file.base.as_ref().map(|version| (version.mode, version.object_id.clone()));
    let (before, in_the_way) =
        (objects.in_base(bundle, file.base_path())?, objects.in_base(bundle, &file.path)?);
    require(before == stated, "its base side is not what the base tree has")?;
    require(
        file.old_path.is_none() || in_the_way.is_none() || is_vacated,
        "it is renamed onto another file",
    )?;
    let fits = match (file.status, &file.base, &file.candidate, &file.old_path) {
        (FileStatus::Added, None, Some(_), None) | (FileStatus::Deleted, Some(_), None, None) => true,
        (FileStatus::Modified | FileStatus::TypeChanged, Some(old), Some(new), None) => old != new,
        (FileStatus::Renamed, Some(_), Some(_), Some(old)) => *old != file.path,
        _ => false,
    };
    require(fits, "its status does not fit its sides")
}

fn check_bytes(file: &ChangedFile, objects: &Objects, generated: &Patterns) -> Result<(), String> {
    let [base, candidate] =
        [&file.base, &file.candidate].map(|side| side.as_ref().map(|one| content(one, objects)).transpose());
    let (base, candidate) = (base?, candidate?);
    let kind = classify::kind(&file.path, base, candidate, generated);
    require(kind == file.kind, "its kind is not that of its bytes")?;
    let are_its_hunks = match (candidate, candidate.and_then(text)) {
        (Some(_), None) => file.hunks.is_empty(),
        (_, after) => {
            is_edit(base.and_then(text).unwrap_or_default(), &file.hunks, after.unwrap_or_default())
        }
    };
    require(are_its_hunks, "its changed lines do not turn the base into the candidate")
}

fn check_revision(bundle: &Bundle, revision: &Revision, objects: &Objects) -> Result<(), String> {
    let earlier = content(&revision.earlier, objects)?;
    let now = bundle.file(&revision.path).and_then(|file| file.candidate.as_ref());
    let now = content(now.ok_or("it is revised, and no changed file")?, objects)?;
    require(is_edit(earlier.bytes, &revision.hunks, now.bytes), "its revised lines do not give the candidate")
}

fn content<'a>(version: &'a FileVersion, objects: &'a Objects) -> Result<Content<'a>, String> {
    let bytes = objects.bytes(version.mode, &version.object_id)?;
    let is_same = (digest::of_bytes(bytes), bytes.len() as u64) == (version.digest.clone(), version.size);
    require(is_same, "its digest or size is not that of its bytes")?;
    Ok(Content { mode: version.mode, bytes })
}

fn text(content: Content<'_>) -> Option<&[u8]> {
    (content.mode != Mode::Submodule && classify::has_lines(content.bytes)).then_some(content.bytes)
}

/// Whether the lines outside `hunks` are the same on both sides. Any such diff will do, so that an archive
/// does not depend on the heuristics of one version of Git.
fn is_edit(before: &[u8], hunks: &[Hunk], after: &[u8]) -> bool {
    let [before, after] =
        [before, after].map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    let ends = hunks.iter().try_fold((0, 0), |(old, new), hunk| {
        let (from, to) = (hunk.base_line.checked_sub(1)?, hunk.candidate_line.checked_sub(1)?);
        let is_sound = before.get(old..from)? == after.get(new..to)? && (hunk.removed, hunk.added) != (0, 0);
        Some((from.checked_add(hunk.removed)?, to.checked_add(hunk.added)?)).filter(|_| is_sound)
    });
    ends.and_then(|(old, new)| Some(before.get(old..)? == after.get(new..)?)).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_have_to_hold_every_changed_line() {
        let holds = |hunks: &[[usize; 4]]| {
            let hunk = |&[base_line, removed, candidate_line, added]: &[usize; 4]| Hunk {
                base_line,
                removed,
                candidate_line,
                added,
            };
            is_edit(b"a\nb\nc\n", &hunks.iter().map(hunk).collect::<Vec<_>>(), b"a\nB\nc\nd")
        };
        assert!(holds(&[[2, 1, 2, 1], [4, 0, 4, 1]]) && holds(&[[1, 3, 1, 4]]));
        assert!(!holds(&[]) && !holds(&[[2, 1, 2, 1]]) && !holds(&[[4, 0, 4, 1], [2, 1, 2, 1]]));
        assert!(!holds(&[[4, 0, 4, 1]]), "an edit before the first hunk");
        assert!(!holds(&[[0, 3, 0, 4]]) && !holds(&[[1, usize::MAX, 1, 4]]) && !holds(&[[1, 4, 1, 5]]));
    }
}
