//! The two digests that name a change. They are the same in any clone, at any time.
//!
//! Their preimages are a published format (`docs/snapshots.md`), so they are spelled out here rather
//! than borrowed from wire types that may gain fields.

use std::collections::BTreeMap;

use proto::{Baseline, ChangedFile, Digest, FileVersion, ObjectId, RepoPath, Request};
use serde_json::{Value, json};

use crate::digest;

pub fn content_id(base_tree: &ObjectId, files: &[ChangedFile]) -> Digest {
    // A rename is a deletion and an addition: whether Git pairs them depends on its heuristics.
    let mut changes: BTreeMap<&RepoPath, Option<&FileVersion>> =
        files.iter().filter_map(|file| Some((file.old_path.as_ref()?, None))).collect();
    changes.extend(files.iter().map(|file| (&file.path, file.candidate.as_ref())));

    let changes: Vec<Value> = changes
        .into_iter()
        .map(|(path, now)| json!({"path": path, "mode": now.map(|v| v.mode), "digest": now.map(|v| &v.digest)}))
        .collect();
    digest::of(&json!({"format": "agent-review/content/1", "baseTree": base_tree, "changes": changes}))
}

pub fn snapshot_hash(content_id: &Digest, request: &Request, baseline: &Baseline) -> Digest {
    let criteria: Vec<&str> = request.criteria.iter().map(|criterion| criterion.text.as_str()).collect();
    let mut preimage = json!({
        "format": "agent-review/snapshot/1",
        "contentId": content_id,
        "scope": request.scope,
        "paths": request.paths,
        "requirement": request.requirement,
        "criteria": criteria,
        "config": baseline.origin.digest,
    });
    // Absent rather than empty, so that hashes made before there were policies still hold.
    if !baseline.policies.sources.is_empty() {
        preimage["policies"] = json!(baseline.policies.sources);
    }
    if let entries @ [_, ..] = crate::dismissals::entries(baseline) {
        preimage["dismissals"] = json!(digest::of(&entries));
    }
    digest::of(&preimage)
}

#[cfg(test)]
mod tests {
    use proto::{Criterion, FileStatus, Scope};

    use super::*;
    use crate::testing::{bundle, changed};

    fn empty_tree() -> ObjectId {
        ObjectId::new("4b825dc642cb6eb9a060e54bf8d69288fbee4904")
    }

    /// The expected values come from `sha256sum` over the preimages in `docs/snapshots.md`.
    #[test]
    fn the_published_test_vectors_hold() {
        let content = content_id(&empty_tree(), &[changed("a.txt", None, Some("hello\n"))]);
        assert_eq!(
            content.as_str(),
            "sha256:8d6bb3910042501cfac8f23210c3f2c91aa72c325e6cd668f2f234131d5b26cb"
        );

        let request = Request {
            scope: Scope::WorkingTree,
            paths: vec![],
            requirement: Some("Greet the café".into()),
            criteria: vec![Criterion { id: "AC1".into(), text: "It says hello".into() }],
        };
        assert_eq!(
            snapshot_hash(&content, &request, &bundle().baseline).as_str(),
            "sha256:322b906731b18e12cddcd797cee9652f8f8fca8fdca786714465eb70bb837fb2"
        );
    }

    #[test]
    fn a_rename_is_a_deletion_and_an_addition() {
        let apart = [changed("a", None, Some("x")), changed("z", Some("x"), None)];
        let mut renamed = changed("a", Some("x"), Some("x"));
        (renamed.status, renamed.old_path) = (FileStatus::Renamed, Some("z".into()));
        assert_eq!(content_id(&empty_tree(), &apart), content_id(&empty_tree(), &[renamed]));
    }
}
