//! Keeps the listings of recent sides, since reading one costs as much as the repository is large.

use std::collections::VecDeque;
use std::sync::Arc;

use domain::digest;
use domain::layout::{Layout, Tree};
use parking_lot::Mutex;
use proto::{Bundle, RepoPath, Result, Side};

use crate::snapshot::Snapshot;

const KEPT: usize = 6;

#[derive(Default)]
pub(crate) struct Trees(Mutex<VecDeque<Arc<Tree>>>);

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
        let kept = self.0.lock().iter().find(|tree| tree.key == key).cloned();
        let tree = match kept {
            Some(tree) => tree,
            None => {
                let entries = snapshot.entries(&RepoPath::default(), side)?.into_iter();
                Arc::new(Tree::new(key, entries.map(|entry| (entry.path, (entry.mode, entry.id))).collect()))
            }
        };
        let mut all = self.0.lock();
        all.retain(|other| other.key != tree.key);
        all.truncate(KEPT - 1);
        all.push_front(tree.clone());
        Ok(tree)
    }
}
