//! The Git objects in an archive. Each is named by its content, so the trees along a path prove what the
//! base has there, with no repository.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use bstr::ByteSlice;
use proto::limits::ARCHIVE_EXPANDED_BYTES;
use proto::method::FlawCode;
use proto::{AcceptedClaim, Bundle, Location, Mode, ObjectId, RepoPath, Result, Side};
use sha1::Sha1;
use sha2::{Digest as _, Sha256};

use super::quotes::Stated;
use super::{Flaws, Member, is_hex};

/// The digits of an id, in SHA-1 and in SHA-256.
pub(super) const ID_DIGITS: [usize; 2] = [40, 64];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Blob,
    Tree,
}

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Self::Blob => "blob",
            Self::Tree => "tree",
        }
    }

    fn member(self, id: &ObjectId) -> String {
        format!("{}s/{id}", self.word())
    }

    pub fn of_member(name: &str) -> Option<(Self, ObjectId)> {
        let (word, id) = name.split_once("s/").filter(|(_, id)| is_hex(id, &ID_DIGITS))?;
        Some(([Self::Blob, Self::Tree].into_iter().find(|kind| kind.word() == word)?, ObjectId::new(id)))
    }

    fn names(self, id: &ObjectId, bytes: &[u8]) -> bool {
        let header = format!("{} {}\0", self.word(), bytes.len());
        let digits = match id.as_str().len() {
            40 => hex::encode(Sha1::new().chain_update(header).chain_update(bytes).finalize()),
            _ => hex::encode(Sha256::new().chain_update(header).chain_update(bytes).finalize()),
        };
        digits == id.as_str()
    }
}

/// A file, link or submodule.
pub(super) type Leaf = (Mode, ObjectId);
/// By name. A folder has no mode.
type Tree = HashMap<Vec<u8>, (Option<Mode>, ObjectId)>;

/// Reads `mode SP name NUL id`, again and again.
fn parse_tree(mut bytes: &[u8], id: &ObjectId) -> Option<Tree> {
    let mut tree = Tree::new();
    while !bytes.is_empty() {
        let (head, rest) = bytes.split_once_str("\0")?;
        let (mode, name) = head.split_once_str(" ")?;
        let (child, rest) = rest.split_at_checked(id.as_str().len() / 2)?;
        // Old trees have other permissions, which Git reads as these.
        let mode = match u32::from_str_radix(mode.to_str().ok()?, 8).ok()? {
            mode if mode >> 12 == 0o04 => None,
            mode if mode >> 12 == 0o12 => Some(Mode::Symlink),
            mode if mode >> 12 == 0o16 => Some(Mode::Submodule),
            mode if mode & 0o100 != 0 => Some(Mode::Executable),
            _ => Some(Mode::File),
        };
        tree.insert(name.into(), (mode, ObjectId::new(hex::encode(child))));
        bytes = rest;
    }
    Some(tree)
}

/// What stands at `path`. `step` looks a name up in a tree.
fn descend<E>(
    root: &ObjectId,
    path: &RepoPath,
    mut step: impl FnMut(&ObjectId, &[u8]) -> Result<Option<(Option<Mode>, ObjectId)>, E>,
) -> Result<Option<Leaf>, E> {
    let mut here = (None, root.clone());
    for name in path.parts() {
        match here.0.is_none().then(|| step(&here.1, name)).transpose()?.flatten() {
            Some(child) => here = child,
            None => return Ok(None),
        }
    }
    Ok(here.0.map(|mode| (mode, here.1)))
}

/// The file that a finding names. As in a snapshot, a renamed file answers on the base to both of its names.
fn resolve<E>(
    bundle: &Bundle,
    location: &Location,
    in_base: impl FnOnce(&RepoPath) -> Result<Option<Leaf>, E>,
) -> Result<Option<Leaf>, E> {
    let is_renamed_away = || bundle.files.iter().any(|file| file.old_path.as_ref() == Some(&location.path));
    let version = match (bundle.file(&location.path), location.side) {
        (Some(file), Side::Candidate) => &file.candidate,
        (Some(file), Side::Base) => &file.base,
        (None, Side::Candidate) if is_renamed_away() => return Ok(None),
        (None, _) => return in_base(&location.path),
    };
    Ok(version.as_ref().map(|version| (version.mode, version.object_id.clone())))
}

/// Both sides of each change, and the earlier candidates that a re-review compares with.
pub(super) fn versions(bundle: &Bundle) -> impl Iterator<Item = Leaf> {
    let changed = bundle.files.iter().flat_map(|file| file.base.iter().chain(&file.candidate));
    let earlier = bundle.since.iter().flat_map(|since| &since.revisions).map(|revision| &revision.earlier);
    changed.chain(earlier).map(|version| (version.mode, version.object_id.clone()))
}

/// Exactly the objects that verifying will read. `read` gives an object's bytes.
pub fn gather(
    bundle: &Bundle,
    claims: &[Stated],
    mut read: impl FnMut(&ObjectId) -> Result<Vec<u8>>,
) -> Result<Vec<Member>> {
    let mut trees: HashMap<ObjectId, (Vec<u8>, Tree)> = HashMap::new();
    let mut in_base = |path: &RepoPath| {
        descend(&bundle.base.tree, path, |id, name| {
            if !trees.contains_key(id) {
                let bytes = read(id)?;
                let tree = parse_tree(&bytes, id).unwrap_or_default();
                trees.insert(id.clone(), (bytes, tree));
            }
            Ok::<_, proto::Problem>(trees[id].1.get(name).cloned())
        })
    };
    let mut leaves: Vec<Leaf> = versions(bundle).collect();
    for file in &bundle.files {
        in_base(file.base_path())?;
        in_base(&file.path)?;
    }
    for stated in claims {
        let AcceptedClaim { claim, .. } = stated.accepted;
        leaves.extend(
            resolve(bundle, &claim.location, &mut in_base)?.filter(|_| claim.location.line.is_some()),
        );
    }
    let blobs: HashSet<ObjectId> =
        leaves.into_iter().filter(|(mode, _)| *mode != Mode::Submodule).map(|(_, id)| id).collect();
    let trees = trees.into_iter().map(|(id, (bytes, _))| Ok(Member::new(Kind::Tree.member(&id), bytes)));
    blobs.iter().map(|id| Ok(Member::new(Kind::Blob.member(id), read(id)?))).chain(trees).collect()
}

/// Those of an archive that are what their names say.
#[derive(Default)]
pub(super) struct Objects<'a> {
    blobs: BTreeMap<ObjectId, &'a [u8]>,
    trees: BTreeMap<ObjectId, Tree>,
    used: RefCell<HashSet<ObjectId>>,
}

/// Each error names the member that is lacking.
impl<'a> Objects<'a> {
    pub fn check(members: &'a [Member], flaws: &mut Flaws) -> Self {
        let mut objects = Self::default();
        for Member { name, bytes } in members {
            match Kind::of_member(name) {
                Some((kind, id)) if !kind.names(&id, bytes) => {
                    flaws.add(FlawCode::FILE_DIFFERS, format!("`{name}` does not hold the bytes of that id"));
                }
                Some((Kind::Blob, id)) => drop(objects.blobs.insert(id, bytes)),
                Some((Kind::Tree, id)) => match parse_tree(bytes, &id) {
                    Some(tree) => drop(objects.trees.insert(id, tree)),
                    None => flaws.add(FlawCode::MALFORMED, format!("`{name}` is not a Git tree")),
                },
                None => {}
            }
        }
        objects
    }

    /// A blob's bytes, or the digits of a submodule's commit.
    pub fn bytes<'b>(&'b self, mode: Mode, id: &'b ObjectId) -> Result<&'b [u8], String> {
        if mode == Mode::Submodule {
            return Ok(id.as_str().as_bytes());
        }
        self.used.borrow_mut().insert(id.clone());
        self.blobs.get(id).copied().ok_or_else(|| lacks(Kind::Blob, id))
    }

    pub fn in_base(&self, bundle: &Bundle, path: &RepoPath) -> Result<Option<Leaf>, String> {
        descend(&bundle.base.tree, path, |id, name| {
            self.used.borrow_mut().insert(id.clone());
            Ok(self.trees.get(id).ok_or_else(|| lacks(Kind::Tree, id))?.get(name).cloned())
        })
    }

    pub fn at(&self, bundle: &Bundle, location: &Location) -> Result<Option<Leaf>, String> {
        resolve(bundle, location, |path| self.in_base(bundle, path))
    }

    /// One blob may be named any number of times, and is read for each. A finding's lines are then compared
    /// with every run of as many lines in its file.
    pub fn check_expansion(&self, bundle: &Bundle, claims: &[Stated], flaws: &mut Flaws) -> Option<()> {
        let blob = |(_, id): Leaf| self.blobs.get(&id).copied();
        let changes = versions(bundle).filter_map(blob).map(|bytes| bytes.len() as u64);
        let quotes = claims.iter().filter_map(|stated| {
            let at = &stated.accepted.claim.location;
            let (lines, bytes) = (at.lines()?, blob(self.at(bundle, at).ok()??)?);
            let (span, file_lines) = (lines.end() - lines.start(), bytes.find_iter("\n").count());
            Some(bytes.len() as u64 + span as u64 * file_lines.saturating_sub(span) as u64)
        });
        changes.chain(quotes).try_fold(ARCHIVE_EXPANDED_BYTES, u64::checked_sub).map(drop).or_else(|| {
            let limit = ARCHIVE_EXPANDED_BYTES >> 20;
            let message = format!("checking its changes and findings would read more than {limit} MiB");
            flaws.stop(FlawCode::PAST_LIMIT, message)
        })
    }

    /// An archive carries nothing that nobody would look at.
    pub fn check_all_used(&self, flaws: &mut Flaws) {
        let blobs = self.blobs.keys().map(|id| (Kind::Blob, id));
        for (kind, id) in blobs.chain(self.trees.keys().map(|id| (Kind::Tree, id))) {
            if !self.used.borrow().contains(id) {
                let message = format!("`{}` belongs to no change and no finding", kind.member(id));
                flaws.add(FlawCode::MEMBERS_DIFFER, message);
            }
        }
    }
}

fn lacks(kind: Kind, id: &ObjectId) -> String {
    format!("the archive has no sound `{}`", kind.member(id))
}
