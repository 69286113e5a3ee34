//! Provider `native`: an index of definitions, references and imports, made with tree-sitter.
//!
//! A file's [`vocabulary`] says whether it is worth parsing, and its [`outline`] what it holds. Both depend on
//! its bytes alone, and are stored by blob. [`resolve`] joins outlines across files, and [`graph`] asks it the
//! questions of a review. Nothing here decides what is a fault: that is for `domain`.

mod codebase;
mod graph;
mod languages;
mod outline;
mod resolve;
mod store;
mod vocabulary;
mod word;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use app::ports::{Analyser, CodeIndex, Subject};
use hashlink::LruCache;
use parking_lot::Mutex;
use proto::{Impact, ObjectId, Problem, RepoPath, Result, Sightings};

use crate::codebase::{Codebase, Shelf};
use crate::graph::Graph;
use crate::languages::Language;
use crate::store::Store;

const KEPT_TREES: usize = 3;
const KEPT_FOR: Duration = Duration::from_secs(10 * 60);
/// Resolution recurses through expressions, imports and supertypes, each to a bounded depth.
const STACK_BYTES: usize = 64 << 20;

pub struct NativeIndex {
    store: Store,
    /// Recent base trees with their vocabularies, and when each was last used.
    shelves: Mutex<LruCache<ObjectId, (Arc<Shelf>, Instant)>>,
}

impl NativeIndex {
    /// Everything in `folder` is the index's own.
    pub fn new(folder: PathBuf) -> Self {
        Self { store: Store::new(folder), shelves: Mutex::new(LruCache::new(KEPT_TREES)) }
    }

    fn with_graph<T: Send>(&self, subject: &Subject, ask: impl FnOnce(Graph) -> T + Send) -> Result<T> {
        let work = || {
            let code = Codebase::new(subject, &self.store, self.shelf(subject)?)?;
            Ok(ask(Graph::new(&code)))
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            thread.map_err(Problem::internal)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn shelf(&self, subject: &Subject) -> Result<Arc<Shelf>> {
        let tree = subject.base_tree;
        if let Some((shelf, used)) = self.shelves.lock().get_mut(tree) {
            *used = Instant::now();
            return Ok(shelf.clone());
        }
        let shelf = Arc::new(Shelf::new((subject.objects)()?.entries(tree, &RepoPath::default())?));
        self.shelves.lock().insert(tree.clone(), (shelf.clone(), Instant::now()));
        Ok(shelf)
    }
}

impl Analyser for NativeIndex {
    fn impact(&self, subject: &Subject) -> Result<Impact> {
        let blind_spots = graph::foreign_files(subject.files).into_iter().collect();
        // A change with no source in it need not list the tree.
        if subject
            .files
            .iter()
            .all(|file| Language::of(&file.path).or(Language::of(file.base_path())).is_none())
        {
            return Ok(Impact { blind_spots, ..Impact::default() });
        }
        self.with_graph(subject, |graph| graph.impact(blind_spots))
    }

    fn clear(&self) -> Result<u64> {
        self.shelves.lock().clear();
        Ok(self.store.clear())
    }
}

impl CodeIndex for NativeIndex {
    fn look_up(&self, subject: &Subject, name: &str, within: &RepoPath, callers: bool) -> Result<Sightings> {
        self.with_graph(subject, |graph| graph.look_up(name, within, callers))
    }

    fn release_idle(&self) {
        self.shelves.lock().retain(|_, (_, used)| used.elapsed() < KEPT_FOR);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_queries_of_every_language_fit_its_grammar() {
        for language in &languages::ALL {
            assert_eq!(outline::Outline::of(language, "").unwrap().fault, None, "{}", language.name);
        }
    }
}
