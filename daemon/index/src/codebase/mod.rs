//! The source files of one review, read only as far as its questions need.

mod loading;
mod shelf;

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Index;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use app::ports::{Entry, Objects, Subject};
use domain::gaps::listing;
use domain::source::Source;
use proto::limits::{INDEXED_FILE_BYTES, SEARCHED_BYTES};
use proto::text::count;
use proto::{ChangedFile, ObjectId, RepoPath, Result, Warning, WarningCode};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::shelf::{File, Shelf};
use crate::languages::Rules;
use crate::outline::Outline;
use crate::store::Store;
use crate::vocabulary::Vocabulary;
use crate::word::Word;

/// The base's files have the first numbers, and the candidate's versions of changed files the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(usize);

pub struct Codebase<'a> {
    pub subject: &'a Subject<'a>,
    store: &'a Store,
    objects: Box<dyn Objects>,
    base: Arc<Shelf>,
    changed: Shelf,
    /// The base's files that the change replaced or deleted.
    superseded: FxHashSet<FileId>,
    families: RefCell<FxHashMap<*const Rules, Rc<[FileId]>>>,
    outlines: RefCell<FxHashMap<FileId, Arc<Outline>>>,
    /// Stored outlines count too, so that an answer does not depend on earlier reviews.
    outlined_bytes: Cell<u64>,
    scanned_bytes: AtomicU64,
    unscanned: RefCell<BTreeSet<FileId>>,
    unparsed: RefCell<BTreeSet<FileId>>,
    left_out: RefCell<BTreeSet<String>>,
}

impl<'a> Codebase<'a> {
    pub fn new(subject: &'a Subject<'a>, store: &'a Store, base: Arc<Shelf>) -> Result<Self> {
        let candidates = subject.files.iter().filter_map(|file| {
            let version = file.candidate.as_ref()?;
            Some(Entry { path: file.path.clone(), mode: version.mode, id: version.object_id.clone() })
        });
        let superseded = subject.files.iter().filter_map(|file| base.find(file.base_path()).map(FileId));
        Ok(Self {
            subject,
            store,
            objects: (subject.objects)()?,
            changed: Shelf::new(candidates),
            superseded: superseded.collect(),
            base,
            families: Default::default(),
            outlines: Default::default(),
            outlined_bytes: Default::default(),
            scanned_bytes: Default::default(),
            unscanned: Default::default(),
            unparsed: Default::default(),
            left_out: Default::default(),
        })
    }

    pub fn in_base(&self, path: &RepoPath) -> Option<FileId> {
        self.base.find(path).map(FileId)
    }

    pub fn in_candidate(&self, path: &RepoPath) -> Option<FileId> {
        let changed = self.changed.find(path).map(|index| self.changed_id(index));
        changed.or_else(|| self.in_base(path).filter(|id| self.is_live(*id)))
    }

    /// Whether the candidate has it.
    pub fn is_live(&self, id: FileId) -> bool {
        !self.superseded.contains(&id)
    }

    /// Whether it is either side of a changed file.
    pub fn is_touched(&self, id: FileId) -> bool {
        id.0 >= self.base.files.len() || !self.is_live(id)
    }

    pub fn change_of(&self, id: FileId) -> Option<&'a ChangedFile> {
        let files = self.subject.files;
        files.get(files.binary_search_by(|file| file.path.cmp(&self[id].path)).ok()?)
    }

    /// The base's version of a changed file.
    pub fn earlier(&self, id: FileId) -> Option<FileId> {
        self.in_base(self.change_of(id)?.base_path()).filter(|earlier| *earlier != id)
    }

    /// The candidate's version of a file of either side.
    pub fn later(&self, id: FileId) -> Option<FileId> {
        if self.is_live(id) {
            return Some(id);
        }
        let path = &self[id].path;
        let moved = || self.subject.files.iter().find(|file| file.old_path.as_ref() == Some(path));
        self.in_candidate(path).or_else(|| self.in_candidate(&moved()?.path))
    }

    fn changed_id(&self, index: usize) -> FileId {
        FileId(self.base.files.len() + index)
    }

    /// Of both sides.
    pub fn with_stem(&self, stem: Word) -> impl Iterator<Item = FileId> {
        let changed = self.changed.with_stem(stem).iter().map(|index| self.changed_id(*index));
        changed.chain(self.base.with_stem(stem).iter().copied().map(FileId))
    }

    /// Of both sides.
    pub fn below(&self, folder: &RepoPath) -> impl Iterator<Item = FileId> + use<'_, 'a> {
        self.changed
            .below(folder)
            .map(|index| self.changed_id(index))
            .chain(self.base.below(folder).map(FileId))
    }

    pub fn rules(&self, id: FileId) -> &'static Rules {
        self[id].language.map_or(&crate::languages::NO_RULES, |language| language.rules)
    }

    /// The files of both sides that can call `from` or be called by it, and whose vocabulary passes.
    pub fn find(&self, from: FileId, passes: impl Fn(FileId, &Vocabulary) -> bool) -> Vec<FileId> {
        self.passing(&self.family(from), passes)
    }

    /// The same, for those in its own folder.
    pub fn find_beside(&self, from: FileId, passes: impl Fn(FileId, &Vocabulary) -> bool) -> Vec<FileId> {
        let depth = self[from].path.parts().count();
        let is_beside = |id: &FileId| self[*id].path.parts().count() == depth && self.is_kin(*id, from);
        let beside: Vec<FileId> = self.below(&self[from].folder()).filter(is_beside).collect();
        self.scan(beside.iter().copied());
        self.passing(&beside, passes)
    }

    fn passing(&self, files: &[FileId], passes: impl Fn(FileId, &Vocabulary) -> bool) -> Vec<FileId> {
        files
            .iter()
            .copied()
            .filter(|id| self.vocabulary(*id).is_some_and(|names| passes(*id, names)))
            .collect()
    }

    pub fn vocabulary(&self, id: FileId) -> Option<&Vocabulary> {
        self[id].scan.get()?.vocabulary.as_ref()
    }

    pub fn is_kin(&self, a: FileId, b: FileId) -> bool {
        std::ptr::eq(self.rules(a), self.rules(b))
    }

    fn family(&self, from: FileId) -> Rc<[FileId]> {
        let mut families = self.families.borrow_mut();
        let family = families.entry(self.rules(from)).or_insert_with(|| {
            let mut family: Vec<FileId> =
                self.below(&RepoPath::default()).filter(|id| self.is_kin(*id, from)).collect();
            let mut unscanned: Vec<FileId> =
                family.iter().copied().filter(|id| self[*id].scan.get().is_none()).collect();
            // Where a review cannot read them all, those in the folders of the change come first.
            let near: FxHashSet<RepoPath> =
                self.subject.files.iter().flat_map(|file| file.path.ancestors()).collect();
            let shared = |id: FileId| {
                self[id]
                    .path
                    .ancestors()
                    .find(|it| near.contains(it))
                    .map(|it| it.parts().count() + usize::from(!it.as_bytes().is_empty()))
            };
            unscanned.sort_by_cached_key(|id| Reverse(shared(*id)));
            self.scan(unscanned.into_iter());
            for id in family.extract_if(.., |id| self.vocabulary(*id).is_none()) {
                let gaps = if self[id].scan.get().is_some() { &self.unparsed } else { &self.unscanned };
                gaps.borrow_mut().insert(id);
            }
            family.into()
        });
        family.clone()
    }

    /// Whether some file that might hold any name has not been looked at.
    pub fn has_unscanned(&self) -> bool {
        !self.unscanned.borrow().is_empty()
    }

    /// How many folders two files share.
    pub fn nearness(&self, a: FileId, b: FileId) -> usize {
        self[a].path.parts().zip(self[b].path.parts()).take_while(|(a, b)| a == b).count()
    }

    fn is_loaded(&self, id: FileId) -> bool {
        self.outlines.borrow().contains_key(&id)
    }

    /// 0 for one that is too large to be parsed.
    pub fn size(&self, id: FileId) -> u64 {
        self.scan(std::iter::once(id));
        let size = self[id].scan.get().map(|scan| scan.size);
        let size = size.or_else(|| self.objects.size(&self[id].blob).ok());
        size.filter(|size| *size <= INDEXED_FILE_BYTES).unwrap_or(0)
    }

    /// Outlines those of `files` that fit `allowance` bytes, in their order, and keeps only them.
    /// One that is outlined already costs nothing. Gives the others.
    pub fn take_in(&self, files: &mut Vec<FileId>, allowance: &mut u64) -> Vec<FileId> {
        self.scan(files.iter().copied());
        let is_too_much = |id: &mut FileId| {
            let cost = if self.is_loaded(*id) { 0 } else { self.size(*id) };
            allowance.checked_sub(cost).map(|rest| *allowance = rest).is_none()
        };
        let left = files.extract_if(.., is_too_much).collect();
        self.load(files);
        left
    }

    /// For a file that an import or a name leads to. Past a limit that real code stays far below, it is unreadable.
    pub fn outline(&self, id: FileId) -> Arc<Outline> {
        if !self.is_loaded(id) {
            self.outlined_bytes.update(|before| before + self.size(id));
            if self.outlined_bytes.get() > SEARCHED_BYTES {
                self.unparsed.borrow_mut().insert(id);
                return Arc::new(Outline::unreadable());
            }
            self.load(&[id]);
        }
        self.outlines.borrow()[&id].clone()
    }

    pub fn text(&self, id: FileId) -> Source {
        self.text_of(&self[id].blob)
    }

    /// Empty where it is too large, or cannot be read.
    pub fn text_of(&self, blob: &ObjectId) -> Source {
        let fits = self.objects.size(blob).is_ok_and(|size| size <= INDEXED_FILE_BYTES);
        Source::new(&fits.then(|| self.objects.read(blob).ok()).flatten().unwrap_or_default())
    }

    /// Remembers a file that matters to the answer, if its outline is not whole.
    pub fn rely_on(&self, id: FileId) {
        if self.outline(id).fault.is_some() {
            self.unparsed.borrow_mut().insert(id);
        }
    }

    /// Remembers what a limit kept out of the answer, if it kept any.
    pub fn leave_out(&self, number: usize, words: impl FnOnce(usize) -> String) {
        self.left_out.borrow_mut().extend((number > 0).then(|| words(number)));
    }

    pub fn blind_spots(&self) -> Vec<Warning> {
        let outlines = self.outlines.borrow();
        let unparsed = self.unparsed.borrow();
        let place =
            |id: &FileId| match outlines.get(id).and_then(|outline| outline.fault).filter(|line| *line > 0) {
                Some(line) => format!("{}:{line}", self[*id].path),
                None => format!("{} (not read)", self[*id].path),
            };
        // The changed files have the last numbers, and matter most.
        let unparsed = unparsed.iter().rev().filter(|id| self.is_live(**id)).map(place);
        let unscanned = self.unscanned.borrow();
        let top = |id: &FileId| {
            self[*id].path.ancestors().filter(|it| it.parts().count() <= 2).find(|it| *it != self[*id].path)
        };
        let folders: BTreeSet<RepoPath> = unscanned.iter().filter_map(top).collect();
        let lead = format!(
            "Callers may be missing from {} not indexed yet, which the next review goes on with, in",
            count(unscanned.len(), "file")
        );
        [
            listing(
                WarningCode::FILES_NOT_PARSED,
                "Symbols and callers may be missing where the parser gave up:",
                unparsed,
            ),
            listing(WarningCode::INDEX_INCOMPLETE, &lead, folders.iter().map(|folder| format!("{folder}/"))),
            listing(
                WarningCode::INDEX_INCOMPLETE,
                "At its limits, the index left out",
                self.left_out.borrow().iter(),
            ),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

impl Index<FileId> for Codebase<'_> {
    type Output = File;

    fn index(&self, id: FileId) -> &File {
        self.base.files.get(id.0).unwrap_or_else(|| &self.changed.files[id.0 - self.base.files.len()])
    }
}
