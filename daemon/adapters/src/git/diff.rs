//! Asks Git what changed between a base and a candidate.

use std::collections::BTreeSet;

use app::ports::{Candidate, Change, Entry, Frozen, Objects};
use bstr::ByteSlice;
use domain::gaps::listing;
use domain::request::selects;
use proto::limits::{CHANGED_FILES, FILE_BYTES};
use proto::text::some_of;
use proto::{Base, Code, Mode, ObjectId, Problem, RepoPath, Result, Warning, WarningCode};

use super::command::{fields, object_missing};
use super::disk::Keep;
use super::live::Live;
use super::objects::FrozenObjects;
use super::{locate, warm};

/// Plumbing with every choice spelled out, so that no setting of the user's changes the answer.
const RAW: [&str; 6] =
    ["--raw", "-z", "--no-abbrev", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"];
const FIND_RENAMES: [&str; 2] = ["--find-renames", "-l1000"];

pub fn freeze(live: &Live, base: &Base, candidate: &Candidate, filters: &[RepoPath]) -> Result<Frozen> {
    // A filter cuts renames at its edge, which only a diff of everything can place.
    let session = live.session.as_ref().filter(|_| *candidate == Candidate::Disk && filters.is_empty());
    let watched = session.and_then(|session| session.changes(live, base, Keep::Content));
    let (is_warm, watcher_trouble) = (watched.is_some(), session.and_then(|session| session.trouble()));
    let (changes, mut warnings) = match watched {
        Some(changes) => {
            (warm::pair_renames(live, changes)?, operation_in_progress(live).into_iter().collect())
        }
        None => ask_git(live, base, candidate, filters)?,
    };
    check_file_count(changes.len())?;
    warnings.extend(pin(live, base, &changes)?);
    if let Some(session) = session.filter(|_| !is_warm) {
        session.warm_up(live, base);
    }
    Ok(Frozen { changes, warnings, is_warm, watcher_trouble })
}

fn ask_git(
    live: &Live,
    base: &Base,
    candidate: &Candidate,
    filters: &[RepoPath],
) -> Result<(Vec<Change>, Vec<Warning>)> {
    let tree = base.tree.as_str();
    let mut warnings = Vec::new();
    let mut left_out = BTreeSet::new();
    let raw = match candidate {
        Candidate::Commit(commit) => live
            .run(&[&["diff-tree", "-r"], &RAW[..], &FIND_RENAMES, &[tree, commit.as_str(), "--"]].concat())?,
        Candidate::Index | Candidate::Disk => {
            warnings.extend(operation_in_progress(live));
            if *candidate == Candidate::Disk {
                let dirt = live.stage_disk(filters, Keep::Content)?;
                warnings.extend(live.disk_warnings(&dirt, filters)?);
                left_out.extend(dirt.left_out);
            } else {
                live.copy_index(&locate::staging_index(&live.repository, &live.env))?;
            }
            diff_index(live, tree, &FIND_RENAMES)?
        }
    };
    let changes = parse(&raw, filters, &mut left_out)?;
    warnings.extend(listing(WarningCode::CHANGES_FILTERED_OUT, "The path filters left out", left_out));
    Ok((changes, warnings))
}

fn pin(live: &Live, base: &Base, changes: &[Change]) -> Result<Option<Warning>> {
    let objects = FrozenObjects::open(&live.store)?;
    let sides = changes.iter().flat_map(|change| change.base.iter().chain(&change.candidate));
    let blobs: Vec<&Entry> = sides.filter(|entry| entry.mode != Mode::Submodule).collect();
    for blob in &blobs {
        check_file_size(
            &blob.path,
            objects.size(&blob.id).map_err(|_| object_missing(&format!("`{}`", blob.path)))?,
        )?;
    }
    if changes.is_empty() { Ok(None) } else { live.store.pin(&base.tree, blobs.iter().map(|blob| &blob.id)) }
}

/// How the private index differs from a tree, with renames paired.
pub fn index_against(live: &Live, tree: &str) -> Result<Vec<Change>> {
    parse(&diff_index(live, tree, &FIND_RENAMES)?, &[], &mut BTreeSet::new())
}

fn diff_index(live: &Live, tree: &str, renames: &[&str]) -> Result<Vec<u8>> {
    live.run(
        &[&["diff-index", "--cached", "--ita-invisible-in-index"], &RAW[..], renames, &[tree, "--"]].concat(),
    )
}

pub fn survey(live: &Live, base: &Base, filters: &[RepoPath]) -> Result<Vec<Change>> {
    let Some(session) = &live.session else { return scan(live, base, filters) };
    let Some(mut changes) = session.changes(live, base, Keep::HashOnly) else {
        return scan(live, base, filters).inspect(|_| session.warm_up(live, base));
    };
    changes.retain(|change| {
        change.path().is_some_and(|path| selects(filters, path, change.candidate.is_none()))
    });
    Ok(changes)
}

pub fn scan(live: &Live, base: &Base, filters: &[RepoPath]) -> Result<Vec<Change>> {
    live.stage_disk(filters, Keep::HashOnly)?;
    let raw = diff_index(live, base.tree.as_str(), &["--no-renames"])?;
    parse(&raw, filters, &mut BTreeSet::new())
}

/// Reads `:mode mode id id status NUL path NUL [new path NUL]`. Of a rename across the edge of the
/// filters, only the half inside them is kept.
fn parse(raw: &[u8], filters: &[RepoPath], left_out: &mut BTreeSet<RepoPath>) -> Result<Vec<Change>> {
    let malformed = || Problem::internal("unexpected output from Git's diff");
    let (mut changes, mut unmerged) = (Vec::new(), Vec::new());
    let mut fields = fields(raw);
    while let Some(header) = fields.next() {
        let words: Vec<&str> =
            header.to_str().map_err(|_| malformed())?.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else { return Err(malformed()) };
        let mut next_path = || fields.next().map(RepoPath::from_bytes).ok_or_else(malformed);
        let old_path = next_path()?;
        let new_path = if status.starts_with('R') { next_path()? } else { old_path.clone() };
        if status == "U" {
            unmerged.extend(Some(old_path).filter(|path| selects(filters, path, false)));
            continue;
        }
        let mut side = |path: RepoPath, mode: &str, id: &str, is_deletion| {
            let entry = Entry { mode: mode.parse().ok()?, id: ObjectId::new(id), path };
            if selects(filters, &entry.path, is_deletion) {
                return Some(entry);
            }
            left_out.insert(entry.path);
            None
        };
        let base = side(old_path, old_mode, old_id, status.starts_with(['D', 'R']));
        let candidate = side(new_path, new_mode, new_id, false);
        if base.is_some() || candidate.is_some() {
            changes.push(Change { base, candidate });
        }
    }
    if unmerged.is_empty() {
        return Ok(changes);
    }
    let message = format!("the index holds unresolved conflicts in {}", some_of(unmerged));
    Err(Problem::new(
        Code::UNMERGED_INDEX,
        message,
        "resolve and `git add` them, or use scope `working-tree`",
    ))
}

fn operation_in_progress(live: &Live) -> Option<Warning> {
    let marks = [
        ("MERGE_HEAD", "merge"),
        ("rebase-merge", "rebase"),
        ("rebase-apply", "rebase"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
    ];
    let exists = |name: &str| live.repository.git_dir.join(name).exists();
    // The last two are refs, which a reftable does not keep as files.
    let is_in_reftable = |mark: &str| {
        matches!(mark, "CHERRY_PICK_HEAD" | "REVERT_HEAD")
            && exists("reftable")
            && live.ask(&["rev-parse", "--quiet", "--verify", mark]).is_ok_and(|found| found.is_some())
    };
    let (_, operation) = marks.into_iter().find(|(mark, _)| exists(mark) || is_in_reftable(mark))?;
    let message = format!("A {operation} is in progress, so the change includes what it brought in.");
    Some(Warning::new(WarningCode::OPERATION_IN_PROGRESS, message))
}

pub fn check_file_count(count: usize) -> Result<()> {
    if count > CHANGED_FILES {
        Err(too_large(format!("the change has {count} files, and the limit is {CHANGED_FILES}")))
    } else {
        Ok(())
    }
}

pub fn check_file_size(path: &RepoPath, size: u64) -> Result<()> {
    if size > FILE_BYTES {
        Err(too_large(format!("`{path}` is larger than {} MiB", FILE_BYTES >> 20)))
    } else {
        Ok(())
    }
}

fn too_large(message: String) -> Problem {
    Problem::new(
        Code::CHANGE_TOO_LARGE,
        message,
        "have Git ignore what is not source, or review a part with `--path`",
    )
}
