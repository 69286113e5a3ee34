//! States that need Git LFS or Git 2.45. `tests/outside git` provides them, and runs these.

use crate::git_states::check_every_scope;
use crate::support::{Repo, column, without_writing};

#[test]
#[ignore = "run by `tests/outside git`"]
fn reftable_repositories_are_like_any_other() {
    check_every_scope(Repo::init(&["--ref-format=reftable"]));
}

#[test]
#[ignore = "run by `tests/outside git`"]
fn a_revert_in_progress_is_noticed_in_a_reftable() {
    let repo = Repo::init(&["--ref-format=reftable"]);
    for text in ["first", "second"] {
        repo.write("a", text);
        repo.commit();
    }
    repo.git(&["revert", "--no-commit", "HEAD"]);
    assert_eq!(repo.prepare(&[]).warnings(), ["OPERATION_IN_PROGRESS"]);
}

#[test]
#[ignore = "run by `tests/outside git`"]
fn an_lfs_file_is_frozen_as_its_pointer_without_writing_to_the_lfs_store() {
    let repo = Repo::empty();
    repo.git(&["lfs", "install", "--local"]);
    repo.git(&["lfs", "track", "*.bin"]);
    repo.write("touched.bin", "same");
    repo.write("model.bin", "first");
    repo.commit();
    repo.write("touched.bin", "same");
    repo.write("model.bin", "second");

    let review = without_writing(&repo.root, || repo.prepare(&[]));
    assert_eq!(column(&review.prepared["files"], &["path", "kind"]), ["model.bin LFS_POINTER"]);
    assert_eq!(without_writing(&repo.root, || review.status())["drift"]["diverged"], false);
    repo.commit();
    assert_eq!(review.read("model.bin", "candidate"), repo.git_bytes(&["show", "HEAD:model.bin"]));
}
