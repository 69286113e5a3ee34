//! Keeps the listings of recent sides, since reading one costs as much as the repository is large.

use std::sync::Arc;

use domain::digest;
use domain::layout::{Layout, Tree};
use hashlink::LruCache;
use parking_lot::Mutex;
use proto::{Bundle, Digest, RepoPath, Result, Side};

use crate::snapshot::Snapshot;

const KEPT: usize = 6;

pub(crate) struct Trees(Mutex<LruCache<Digest, Arc<Tree>>>);

impl Default for Trees {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(KEPT)))
    }
}

impl Trees {
    pub fn layout(&self, bundle: &Bundle, snapshot: &Snapshot, side: Side) -> Result<Layout> {
        let changed = bundle.files.iter().flat_map(|file| [file.path.clone(), file.base_path().clone()]);
        Ok(Layout {
            tree: self.tree(bundle, snapshot, side)?,
            overlay: Default::default(),
            changed: changed.collect(),
        })
    }

    pub fn tree(&self, bundle: &Bundle, snapshot: &Snapshot, side: Side) -> Result<Arc<Tree>> {
        let key = if side == Side::Base { digest::of(&bundle.base.tree) } else { bundle.content_id.clone() };
        if let Some(tree) = self.0.lock().get(&key) {
            return Ok(tree.clone());
        }
        let entries = snapshot.entries(&RepoPath::default(), side)?.into_iter();
        let files = entries.map(|entry| (entry.path, (entry.mode, entry.id))).collect();
        let tree = Arc::new(Tree::new(key.clone(), files));
        self.0.lock().insert(key, tree.clone());
        Ok(tree)
    }
}
