//! Reads policies, roles and guides from a commit's tree, and sees a candidate's edits to them.

use std::collections::{BTreeMap, BTreeSet};

use domain::policy::{self, Kind, Saved};
use domain::{builtin, gaps};
use proto::limits::{POLICIES, POLICY_BYTES};
use proto::{
    Bundle, CONFIG_FOLDER, Diagnostic, Digest, Level, Mode, ObjectId, RepoPath, Result, Side, Warning,
    WarningCode,
};

use crate::ports::{Entry, Objects};
use crate::snapshot::Snapshot;

/// Links in a row, which is also what ends a loop of them.
const LINKS_FOLLOWED: usize = 8;

#[derive(Default)]
pub(crate) struct PolicyFiles {
    pub files: Vec<Saved>,
    pub sources: BTreeMap<RepoPath, Digest>,
}

impl PolicyFiles {
    /// Guides are looked for in `folders` alone, so that the cost follows the change.
    pub fn read(objects: &dyn Objects, tree: &ObjectId, folders: &BTreeSet<RepoPath>) -> Result<Self> {
        let configured = objects.entries(tree, &CONFIG_FOLDER.into())?;
        let configured = configured.into_iter().filter(|entry| policy::kind(&entry.path) < Some(Kind::Guide));
        let entries = configured.chain(objects.entries_in(tree, folders, policy::is_guide_name)?);
        let ordered: BTreeMap<_, Entry> = entries
            .filter_map(|e| Some(((policy::kind(&e.path)?, e.path.parts().count(), e.path.clone()), e)))
            .collect();

        let mut read = Self::default();
        for entry in ordered.into_values() {
            let path = entry.path.clone();
            let content = if read.files.len() < POLICIES {
                read.follow(objects, tree, entry)
            } else {
                read.sources.insert(path.clone(), unread_digest(&entry));
                Err(format!("there are more than {POLICIES} policies and roles"))
            };
            read.files.push(Saved { path, content });
        }
        Ok(read)
    }

    fn follow(
        &mut self,
        objects: &dyn Objects,
        tree: &ObjectId,
        mut entry: Entry,
    ) -> Result<Vec<u8>, String> {
        for _ in 0..LINKS_FOLLOWED {
            let content = content(&entry, || objects.size(&entry.id), || objects.read(&entry.id));
            self.sources.insert(entry.path.clone(), digest(&entry, &content));
            if entry.mode != Mode::Symlink {
                return content;
            }
            let target = policy::link_target(&entry.path, &content?);
            let target = target.and_then(|target| objects.entry(tree, &target).ok()?);
            entry = target.ok_or("it is a link to no file of the repository")?;
        }
        Err("it is a link that leads only to links".into())
    }
}

fn content(
    entry: &Entry,
    size: impl FnOnce() -> Result<u64>,
    read: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>, String> {
    let missing = |_| "this clone does not hold its content, and reviewing never fetches".to_owned();
    if entry.mode == Mode::Submodule {
        return Err("it is a submodule".into());
    }
    if size().map_err(missing)? > POLICY_BYTES as u64 {
        return Err(proto::saved::too_large(POLICY_BYTES));
    }
    read().map_err(missing)
}

fn digest(entry: &Entry, content: &Result<Vec<u8>, String>) -> Digest {
    content.as_ref().map_or_else(|_| unread_digest(entry), |bytes| policy::digest(bytes))
}

fn unread_digest(entry: &Entry) -> Digest {
    policy::digest(entry.id.as_str().as_bytes())
}

/// What a reader must be told of the trusted policies, and of the candidate's edits to them.
pub(crate) fn remarks(bundle: &Bundle, snapshot: &Snapshot) -> Result<(Vec<Warning>, Vec<Diagnostic>)> {
    let trusted = &bundle.baseline.policies;
    let changed = bundle.files.iter().flat_map(|file| [&file.path, file.base_path()]);
    let edited: BTreeSet<&RepoPath> =
        changed.filter(|path| policy::kind(path).is_some() || trusted.sources.contains_key(path)).collect();

    let (mut pending, mut diagnostics) = (Vec::new(), Vec::new());
    for path in edited {
        let own = snapshot.entry(path, Side::Candidate)?.map(|entry| {
            let content = content(&entry, || snapshot.size(&entry), || snapshot.read(&entry));
            (entry, content)
        });
        if own.as_ref().map(|(entry, content)| digest(entry, content)).as_ref() != trusted.sources.get(path) {
            pending.push(path);
        }
        // A guide is written for other tools too, so our limits cannot make it an error.
        let is_ours = matches!(policy::kind(path), Some(Kind::Role | Kind::Policy));
        let own = own.filter(|(entry, _)| is_ours && entry.mode != Mode::Symlink);
        let fault = own.and_then(|(_, content)| content.map_or_else(Some, |b| policy::fault_in(path, &b)));
        diagnostics.extend(fault.map(|cause| Diagnostic {
            rule_id: builtin::CONFIG_INVALID.into(),
            level: Level::Error,
            path: path.clone(),
            line: None,
            message: format!("This file cannot be used: {cause}."),
            command_id: None,
            excerpt: None,
        }));
    }
    let lead =
        "Policies and roles apply once they are on the default branch. The candidate's edit was not used:";
    let pending = gaps::listing(WarningCode::PENDING_TRUSTED_BASELINE, lead, pending);
    Ok((policy::warnings(trusted).chain(pending).collect(), diagnostics))
}
