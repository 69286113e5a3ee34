//! Random histories of edits and Git commands, after which every scope must agree with `git` itself.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Repo, without_writing};

/// Few, and nested in each other, so that files, folders and links keep changing places.
const PATHS: &[&str] = &["a", "a/b", "a/b/c", "d.txt", "e/f.txt", "e/é \"q\"\t", "g.log", "e/h.log"];

#[derive(Debug, Clone)]
pub enum Step {
    /// Twelve lines of a family, with some replaced. Members of a family are alike enough to be renames.
    Write(&'static str, u8, Vec<usize>, &'static str),
    Link(&'static str),
    Executable(&'static str),
    Remove(&'static str),
    Move(&'static str, &'static str),
    Rule(&'static str, &'static str),
    Git(&'static [&'static str], &'static str),
    Commit,
}

pub fn step() -> impl Strategy<Value = Step> {
    let path = || select(PATHS);
    let lines = prop::collection::vec(0..12_usize, 0..3);
    let rules =
        [(".gitignore", "*.log\n"), ("e/.gitignore", "!h.log\nf.txt\n"), (".gitattributes", "*.txt text\n")];
    let commands: &[&[&str]] =
        &[&["add"], &["add", "--force"], &["add", "--intent-to-add"], &["rm", "--cached", "-rf"]];
    prop_oneof![
        8 => (path(), 0..3_u8, lines, select(&["\n", "\n", "\r\n", "\0"][..])).prop_map(|(p, f, l, e)| Step::Write(p, f, l, e)),
        1 => path().prop_map(Step::Link),
        1 => path().prop_map(Step::Executable),
        2 => path().prop_map(Step::Remove),
        3 => (path(), path()).prop_map(|(from, to)| Step::Move(from, to)),
        1 => select(rules.to_vec()).prop_map(|(file, rule)| Step::Rule(file, rule)),
        4 => (select(commands), path()).prop_map(|(command, path)| Step::Git(command, path)),
        1 => Just(Step::Commit),
    ]
}

fn make_room(repo: &Repo, path: &str) {
    let target = repo.root.join(path);
    for folder in target
        .ancestors()
        .skip(1)
        .filter(|folder| folder.symlink_metadata().is_ok_and(|found| !found.is_dir()))
    {
        fs::remove_file(folder).unwrap();
    }
    let _ = fs::remove_file(&target).or_else(|_| fs::remove_dir_all(&target));
    fs::create_dir_all(target.parent().unwrap()).unwrap();
}

/// A step that makes no sense in the present state, such as moving what is not there, does nothing.
pub fn take(repo: &Repo, step: &Step) {
    match step {
        Step::Write(path, family, replaced, ending) => {
            make_room(repo, path);
            let line = |n| {
                if replaced.contains(&n) {
                    format!("new {n}{ending}")
                } else {
                    format!("{}{n}{ending}", family.to_string().repeat(20))
                }
            };
            repo.write(path, (0..12).map(line).collect::<String>());
        }
        Step::Link(path) => {
            make_room(repo, path);
            symlink("nowhere", repo.root.join(path)).unwrap();
        }
        Step::Executable(path) => {
            drop(fs::set_permissions(repo.root.join(path), fs::Permissions::from_mode(0o755)))
        }
        Step::Remove(path) => make_room(repo, path),
        Step::Move(from, to) => {
            make_room(repo, to);
            let _ = fs::rename(repo.root.join(from), repo.root.join(to));
        }
        Step::Rule(file, rule) => {
            make_room(repo, file);
            repo.write(file, rule);
        }
        Step::Git(command, path) => {
            drop(repo.program("git").args(*command).args(["--", path]).output().unwrap())
        }
        Step::Commit => repo.commit(),
    }
}

/// `STATUS path [oldPath]`, from porcelain that the product does not use.
fn changes_by_git(repo: &Repo, revisions: &[&str]) -> Vec<String> {
    let listing =
        String::from_utf8(repo.git_bytes(&[&["diff", "--name-status", "-z", "-M"], revisions].concat()))
            .unwrap();
    let mut fields = listing.split_terminator('\0');
    let mut changes = Vec::new();
    while let (Some(status), Some(path)) = (fields.next(), fields.next()) {
        changes.push(match &status[..1] {
            "A" => format!("ADDED {path}"),
            "M" => format!("MODIFIED {path}"),
            "D" => format!("DELETED {path}"),
            "T" => format!("TYPE_CHANGED {path}"),
            _ => format!("RENAMED {} {path}", fields.next().unwrap()),
        });
    }
    changes.sort();
    changes
}

fn sorted(mut list: Vec<String>) -> Vec<String> {
    list.sort();
    list
}

fn check(history: &[Step], edits: &[Step], later: &[Step]) {
    let repo = Repo::empty();
    history.iter().for_each(|step| take(&repo, step));
    repo.commit();
    edits.iter().for_each(|step| take(&repo, step));

    let (staged, on_disk) =
        without_writing(&repo.root, || (repo.prepare(&["--scope", "staged"]), repo.prepare(&[])));
    assert_eq!(sorted(staged.files()), changes_by_git(&repo, &["--cached"]));

    // What Git would store is what it does store.
    repo.commit();
    assert_eq!(sorted(on_disk.files()), changes_by_git(&repo, &["HEAD^", "HEAD"]));
    assert_eq!(repo.prepare(&["--scope", "commit"]).prepared["contentId"], on_disk.prepared["contentId"]);
    for file in
        on_disk.prepared["files"].as_array().unwrap().iter().filter(|file| file["status"] != "DELETED")
    {
        let path = file["path"].as_str().unwrap();
        assert_eq!(
            on_disk.read(path, "candidate"),
            repo.git_bytes(&["cat-file", "blob", &format!("HEAD:{path}")])
        );
        if file["kind"] == "TEXT" && file["status"] == "MODIFIED" {
            let counts = repo.git(&["diff", "--numstat", "HEAD^", "HEAD", "--", path]);
            assert!(
                counts.starts_with('-')
                    || counts.starts_with(&format!("{}\t{}\t", file["additions"], file["deletions"]))
            );
        }
    }

    let frozen = repo.git(&["rev-parse", "HEAD"]);
    later.iter().for_each(|step| take(&repo, step));
    let drift = on_disk.status()["drift"]["paths"].take();
    repo.commit();
    let moved =
        String::from_utf8(repo.git_bytes(&["diff", "--name-only", "-z", "--no-renames", &frozen, "HEAD"]))
            .unwrap();
    assert_eq!(drift, serde_json::Value::from_iter(moved.split_terminator('\0')));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 150, ..Config::with_cases(cases()) })]

    #[test]
    fn every_scope_and_drift_agree_with_git(
        history in prop::collection::vec(step(), 4..14),
        edits in prop::collection::vec(step(), 1..12),
        later in prop::collection::vec(step(), 0..4),
    ) {
        check(&history, &edits, &later);
    }
}

pub fn cases() -> u32 {
    std::env::var("PROPTEST_CASES").map_or(40, |cases| cases.parse().unwrap())
}
