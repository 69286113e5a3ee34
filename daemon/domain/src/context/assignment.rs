//! The part of a change that one role has to read: all of it or, in a re-review, what was not carried.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::LazyLock;

use proto::{
    Bundle, CarriedRole, ChangedFile, ChangedSymbol, Impact, Link, RepoPath, Role, Since, Symbol,
    SymbolChange, SymbolKind,
};

use super::diff;
use super::frozen::{Text, Texts};

static NO_IMPACT: LazyLock<Impact> = LazyLock::new(Impact::default);

pub struct Assignment<'a> {
    pub bundle: &'a Bundle,
    /// Empty with provider `basic`.
    pub impact: &'a Impact,
    pub earlier: Option<(&'a Since, &'a CarriedRole)>,
    /// In the order in which they are served.
    pub files: Vec<Due<'a>>,
    pub texts: Texts<'a>,
    positions: HashMap<&'a RepoPath, usize>,
    /// Under their paths on both sides.
    carried: HashSet<&'a RepoPath>,
}

pub struct Due<'a> {
    pub whole: &'a ChangedFile,
    /// For a revision, it has the earlier candidate in the place of the base.
    pub served: Cow<'a, ChangedFile>,
    pub is_revision: bool,
    pub is_focus: bool,
}

impl<'a> Assignment<'a> {
    pub fn new(
        bundle: &'a Bundle,
        role: &Role,
        is_focus: impl Fn(&ChangedFile) -> bool,
        texts: Texts<'a>,
    ) -> Self {
        let impact = bundle.impact.as_ref().unwrap_or(&NO_IMPACT);
        let earlier = bundle.since.as_ref().and_then(|since| Some((since, since.role(role)?)));
        let (carried, due): (Vec<_>, Vec<_>) = (bundle.files.iter()).partition(|file| {
            earlier.is_some_and(|(_, own)| own.unchanged.binary_search(&file.path).is_ok())
        });
        let due = due.into_iter().map(|whole: &ChangedFile| {
            let revised = earlier.filter(|(_, own)| own.revised.binary_search(&whole.path).is_ok());
            let revision = revised.and_then(|(since, _)| since.revision(&whole.path));
            let served = revision.map_or(Cow::Borrowed(whole), |revision| {
                let (base, hunks) = (Some(revision.earlier.clone()), revision.hunks.clone());
                Cow::Owned(ChangedFile { base, hunks, ..whole.clone() })
            });
            Due { whole, served, is_revision: revision.is_some(), is_focus: is_focus(whole) }
        });
        let ranked = impact.symbols.iter().enumerate().rev();
        let risk: HashMap<_, _> = ranked.map(|(rank, changed)| (&changed.symbol.id.path, rank)).collect();
        let mut files: Vec<Due> = due.collect();
        files.sort_by_cached_key(|Due { whole, is_focus, .. }| {
            (Reverse((whole.kind.is_served(), *is_focus)), risk.get(&whole.path).map_or(usize::MAX, |r| *r))
        });
        let positions = files.iter().zip(0..).map(|(due, index)| (&due.whole.path, index)).collect();
        let carried = carried.into_iter().flat_map(|file| [&file.path, file.base_path()]).collect();
        Self { bundle, impact, earlier, files, texts, positions, carried }
    }

    /// Those whose lines are served.
    pub fn diffs(&self) -> impl Iterator<Item = &Due<'a>> {
        self.files.iter().filter(|due| due.whole.kind.is_served())
    }

    pub fn diff_of(&self, path: &RepoPath) -> Option<&ChangedFile> {
        let due = &self.files[*self.positions.get(path)?];
        due.whole.kind.is_served().then_some(&due.served)
    }

    pub fn is_carried(&self, path: &RepoPath) -> bool {
        self.carried.contains(path) && !self.positions.contains_key(path)
    }

    pub fn symbols(&self) -> impl Iterator<Item = &'a ChangedSymbol> {
        self.impact.symbols.iter().filter(|changed| !self.is_carried(&changed.symbol.id.path))
    }

    /// The changed symbols of a kind that stand in the candidate, and whose changes are served.
    pub fn edited(&self, kind: SymbolKind) -> impl Iterator<Item = &'a Symbol> {
        let present = self.symbols().filter(|changed| changed.change != SymbolChange::Removed);
        present.map(|changed| &changed.symbol).filter(move |symbol| {
            let file = self.diff_of(&symbol.id.path).filter(|_| symbol.kind == kind);
            file.is_some_and(|file| diff::shows_any(file, symbol.line, symbol.end_line))
        })
    }

    /// Those whose near end is not carried.
    pub fn links(&self, links: &'a [Link]) -> impl Iterator<Item = &'a Link> {
        links.iter().filter(|link| !self.is_carried(&link.symbol.path))
    }

    pub fn candidate(&self, path: &RepoPath) -> Rc<Text> {
        self.texts.surrounding(path, self.bundle.file(path).and_then(|file| file.candidate.as_ref()))
    }
}
