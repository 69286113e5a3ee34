//! Frozen means frozen, and reviewing writes nothing.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::support::{CONFIG, Repo, column, finding, without_writing};

#[test]
fn the_same_change_has_the_same_hash_in_any_clone() {
    let one = Repo::with(&[("a", "one\n"), (CONFIG, "version: 1\n")]);
    let two = one.clone_to("two", &[]);
    two.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
    let [first, second] = [&one, &two].map(|repo| {
        repo.write("a", "two\n");
        repo.prepare(&["--requirement", "Count"])
    });
    assert_eq!(first.hash, second.hash);
    assert_ne!(first.id, second.id);

    let other_request = one.prepare(&["--requirement", "Count", "--acceptance-criterion", "To two"]);
    assert_eq!(other_request.prepared["contentId"], first.prepared["contentId"]);
    assert_ne!(other_request.hash, first.hash);
    one.write("a", "three\n");
    assert_ne!(one.prepare(&["--requirement", "Count"]).prepared["contentId"], first.prepared["contentId"]);
}

fn check_survives_gc(repo: Repo) {
    repo.commit();
    let config = json!({"evidence": {"commands": [{"id": "show", "argv": ["cat", "packed", "dir/loose", "staged", "edited"]}]}});
    repo.write(CONFIG, config.to_string());
    repo.write("packed", "1");
    repo.commit();
    repo.git(&["gc", "--quiet"]);
    repo.write("dir/loose", "2");
    repo.write("edited", "before");
    repo.commit();
    repo.write("staged", "3");
    repo.git(&["add", "staged"]);
    repo.write("edited", "4");
    let review = repo.prepare(&[]);
    let context = review.pages("test");

    let base = repo.git(&["rev-parse", "HEAD^{tree}"]);
    repo.git(&["reset", "--quiet", "--hard", "HEAD~2"]);
    repo.remove(".git/ORIG_HEAD");
    repo.git(&["reflog", "expire", "--expire=now", "--all"]);
    repo.git(&["gc", "--quiet", "--prune=now"]);
    assert!(!repo.program("git").args(["cat-file", "-e", &base]).status().unwrap().success());
    repo.write("edited", "today's bytes");
    repo.json(&["daemon", "restart"]);

    assert_eq!(review.pages("test"), context);
    assert_eq!(review.read("edited", "base"), b"before");
    assert_eq!(review.run("show", &[])["stdout"], "1234");

    fs::remove_dir_all(repo.root.join(".git")).unwrap();
    assert_eq!(review.read("packed", "candidate"), b"1");
    assert!(column(&review.finalize()["warnings"], &["code"]).contains(&"DRIFT_UNKNOWN".into()));
}

#[test]
fn a_review_outlives_a_reset_a_gc_and_the_repository() {
    check_survives_gc(Repo::empty());
}

#[cfg(target_os = "linux")]
#[test]
fn it_does_so_where_objects_cannot_be_hard_linked() {
    let memory = tempfile::tempdir_in("/dev/shm").unwrap();
    let repo = Repo::with_state_at(|_| memory.path().join("state"));
    assert_ne!(fs::metadata(memory.path()).unwrap().dev(), fs::metadata(&repo.root).unwrap().dev());
    repo.git(&["init", "--quiet", "--initial-branch=main"]);
    check_survives_gc(repo);
}

#[test]
fn a_lost_object_is_an_error_and_never_todays_bytes() {
    let repo = Repo::edited(&[]);
    repo.prepare(&[]);
    fs::remove_dir_all(repo.state().join("objects")).unwrap();
    assert_eq!(repo.error(&["read", "app.py"]), "SNAPSHOT_OBJECT_GONE");
}

#[test]
fn a_whole_review_leaves_the_tree_and_git_untouched() {
    let repo = Repo::edited(&[
        json!({"id": "litter", "argv": ["sh", "-c", "rm app.py; touch new"], "onReview": true}),
    ]);
    let report = without_writing(&repo.root, || {
        repo.json(&["trust"]);
        repo.prepare(&[]).cover().finalize()
    });
    assert_eq!(report["outcome"], "CLEAN");
}

#[test]
fn drift_is_what_now_differs_from_the_candidate() {
    let repo = Repo::edited(&[]);
    let review = repo.prepare(&[]);
    review.submit("test", &[finding("key", "app.py", 2, "uuid4()")]);
    let frozen = review.read("app.py", "candidate");
    let none = json!({"diverged": false, "paths": [], "staleFindings": []});

    repo.git(&["checkout", "app.py"]);
    repo.write("new", "file");
    assert_eq!(
        review.status()["drift"],
        json!({"diverged": true, "paths": ["app.py", "new"], "staleFindings": ["key"]})
    );

    repo.remove("new");
    repo.write("app.py", frozen);
    assert_eq!(review.status()["drift"], none);
    repo.commit();
    assert_eq!(review.status()["drift"], none);

    repo.write("late", "edit");
    let report = review.finalize();
    assert_eq!(report["drift"]["paths"], json!(["late"]));
    repo.remove("late");
    assert_eq!(repo.json(&["report"]), report);
}
