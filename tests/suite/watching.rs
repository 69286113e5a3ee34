//! Watched worktrees: the same answers as a scan, and drift as it happens.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::git_agreement::{cases, step, take};
use crate::support::wire::{Mcp, rpc};
use crate::support::{CLIENT, Repo, Review, column, eventually, finding, without_writing};

fn warmed(repo: &Repo) {
    eventually("a prepare is warm", || repo.prepare(&[]).prepared["warm"] == true);
}

/// All that was frozen, but for the review's own id.
fn bundle(repo: &Repo, review: &Review) -> Value {
    let mut bundle = repo.json(&["bundle", &review.id]);
    bundle["reviewId"].take();
    bundle
}

/// The same worktree, through a daemon that watches nothing.
fn scanning(repo: &Repo) -> Repo {
    let other = Repo::empty().at(&repo.root);
    other.configure(json!({"daemon": {"watch": false}}));
    other
}

#[test]
#[cfg(target_os = "linux")]
fn a_warm_prepare_always_equals_a_cold_one() {
    let steps = |count| prop::collection::vec(step(), count);
    let config = Config {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Config::with_cases(cases() / 2)
    };
    let tally = std::cell::Cell::new([0, 0]);
    let story = |(history, rounds): (Vec<_>, Vec<Vec<_>>)| {
        let repo = Repo::empty();
        history.iter().for_each(|step| take(&repo, step));
        repo.commit();
        let cold = scanning(&repo);
        let mut earlier = (repo.prepare(&[]), cold.prepare(&[]));
        for (round, edits) in rounds.iter().enumerate() {
            warmed(&repo);
            edits.iter().for_each(|step| take(&repo, step));
            // Asking for the drift first leaves the tracker with hashes whose content it has not stored.
            let drifts = || assert_eq!(earlier.0.status()["drift"], earlier.1.status()["drift"]);
            if round % 2 == 0 {
                drifts();
            }
            let now = without_writing(&repo.root, || (repo.prepare(&[]), cold.prepare(&[])));
            assert_eq!(bundle(&repo, &now.0), bundle(&cold, &now.1));
            drifts();
            let mut counts = tally.get();
            counts[usize::from(now.0.prepared["warm"] == true)] += 1;
            tally.set(counts);
            earlier = now;
        }
        Ok(())
    };
    TestRunner::new(config).run(&(steps(4..14), prop::collection::vec(steps(1..5), 2..6)), story).unwrap();
    let [scanned, warm] = tally.get();
    assert!(warm > scanned, "only {warm} of {} were warm, which shows little", warm + scanned);
}

#[test]
#[cfg(target_os = "linux")]
fn rules_from_outside_the_worktree_and_editors_that_replace_files_are_noticed() {
    let repo = Repo::with(&[("app.py", "0\n"), (".gitignore", "build/\n")]);
    repo.write("notes", "untracked");
    repo.write("build/forced", "1");
    let files = |change: &dyn Fn()| {
        warmed(&repo);
        change();
        repo.prepare(&[]).files()
    };
    assert_eq!(files(&|| repo.write(".git/info/exclude", "notes")), [""; 0]);
    assert_eq!(files(&|| repo.write(".git/info/exclude", "")), ["ADDED notes"]);
    assert_eq!(files(&|| repo.write("../.config/git/ignore", "notes")), [""; 0]);
    assert_eq!(files(&|| drop(repo.git(&["add", "--force", "build/forced"]))), ["ADDED build/forced"]);
    assert_eq!(files(&|| repo.remove("build/forced")), [""; 0]);

    warmed(&repo);
    for save in ["1\n", "2\n", "3\n"] {
        repo.write("app.py~", save);
        std::fs::rename(repo.root.join("app.py~"), repo.root.join("app.py")).unwrap();
        let review = repo.prepare(&[]);
        assert_eq!(
            (review.read("app.py", "candidate"), &review.prepared["warm"]),
            (save.into(), &json!(true))
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_setting_of_gits_makes_a_warm_prepare_miss_a_change() {
    let repo = Repo::with(&[("app.py", "0\n")]);
    repo.write("notes", "untracked");
    repo.git(&["config", "core.ignoreStat", "true"]);
    // Git expands this to a folder of its own, from which the path climbs to the root.
    let rules = format!("%(prefix)/{}{}", "../".repeat(20), repo.beside("rules").display());
    repo.git(&["config", "core.excludesFile", &rules]);
    warmed(&repo);
    repo.write("app.py", "1\n");
    assert_eq!(repo.prepare(&[]).files(), ["MODIFIED app.py", "ADDED notes"]);
    warmed(&repo);
    repo.write("../rules", "notes");
    assert_eq!(repo.prepare(&[]).files(), ["MODIFIED app.py"]);

    repo.git(&["config", "attr.tree", "HEAD"]);
    eventually("the worktree is left unwatched", || {
        assert_eq!(repo.prepare(&[]).prepared["warm"], false);
        std::fs::read_to_string(repo.state().join("daemon.log")).unwrap().contains("attributes from a commit")
    });
}

#[test]
#[cfg(target_os = "linux")]
fn ignored_folders_take_no_watches() {
    let repo = Repo::with(&[("src/deep/app.py", ""), (".gitignore", "build/\n")]);
    (0..50).for_each(|number| repo.write(format!("build/{number}/object"), ""));
    warmed(&repo);
    let descriptors = std::fs::read_dir(format!("/proc/{}/fdinfo", repo.daemon_pid())).unwrap().flatten();
    let about: String = descriptors.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
    assert_eq!(about.matches("inotify wd:").count(), 4, "the root, two folders, and the watcher's own");
}

#[test]
fn a_file_that_is_being_written_never_gives_a_bundle_at_odds_with_itself() {
    let repo = Repo::with(&[("log", "")]);
    let is_done = AtomicBool::new(false);
    let frozen: Vec<Review> = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut log = std::fs::File::options().append(true).open(repo.root.join("log")).unwrap();
            for _ in (0..500_000).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                log.write_all(b"line\n").unwrap();
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
        });
        let attempts: Vec<_> = (0..25).map(|_| repo.run(&["prepare", "--json"])).collect();
        is_done.store(true, Ordering::Relaxed);
        attempts
            .iter()
            .filter(|outcome| outcome.status == 0)
            .map(|outcome| Review::new(repo.clone(), outcome.reply()))
            .collect()
    });
    let changed: Vec<&Review> = frozen.iter().filter(|review| !review.files().is_empty()).collect();
    assert!(!changed.is_empty());
    for review in changed {
        let (bytes, file) = (review.read("log", "candidate"), bundle(&repo, review)["files"][0].take());
        repo.write("../copy", &bytes);
        assert_eq!(file["candidate"]["objectId"], repo.git(&["hash-object", "../copy"]));
        assert_eq!(file["candidate"]["size"], bytes.len());
        assert!(file["hunks"][0]["added"] == bytes.len().div_ceil(5));
    }
}

#[test]
fn a_finding_is_stale_only_when_its_own_lines_change() {
    let repo = Repo::edited(&[]);
    let review = repo.prepare(&[]);
    review.submit("test", &[finding("key", "app.py", 2, "uuid4()"), finding("send", "app.py", 3, "send")]);
    let drift = || {
        let drift = review.status()["drift"].take();
        let moved =
            drift.get("movedFindings").map(|moved| column(moved, &["finding/findingId", "path", "line"]));
        (drift["staleFindings"].clone(), moved.unwrap_or_default().join(", "))
    };
    repo.write("app.py", "def pay(order):\r\n    key = uuid4()\r\n    return send(key)\r\n# note\r\n");
    assert_eq!(drift(), (json!([]), String::new()));
    repo.write("app.py", "import os\n\ndef pay(order):\n    key = order.id\n    return send(key)\n");
    assert_eq!(drift(), (json!(["key"]), "send app.py 5".into()));
    std::fs::rename(repo.root.join("app.py"), repo.root.join("pay.py")).unwrap();
    assert_eq!(drift(), (json!(["key"]), "send pay.py 5".into()));
}

#[test]
fn watch_streams_drift_as_numbered_events_and_leaves_the_report_alone() {
    let repo = Repo::edited(&[]);
    let review = repo.prepare(&[]);
    let report = review.finalize();
    let mut watcher = repo.program(CLIENT).args(["watch", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watcher.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["paths"].take();
    assert_eq!(next(), json!([]));
    repo.write("late", "");
    assert_eq!(next(), json!(["late"]));
    repo.remove("late");
    assert_eq!(next(), json!([]));
    watcher.kill().unwrap();
    watcher.wait().unwrap();

    let events = rpc(&repo, "events.list", json!({"after": 2}))["result"]["events"].take();
    assert_eq!(
        column(&events, &["number", "record/act/type", "record/act/drift/paths"]),
        [r#"3 DRIFTED ["late"]"#, "4 DRIFTED []"]
    );
    assert_eq!(repo.json(&["report"]), report);
}

#[test]
fn every_mcp_reply_on_a_stale_review_says_so() {
    let repo = Repo::edited(&[]);
    let (review, mut mcp) = (repo.prepare(&[]), Mcp::start(&repo, &[]));
    let arguments =
        json!({"reviewId": review.id, "role": "test", "snapshotHash": review.hash, "findings": []});
    assert!(mcp.call("get_review_context", arguments.clone())["stale"].is_null());
    repo.write("app.py", "edited");
    for tool in
        ["get_review_context", "submit_findings", "get_review_status", "finalize_review", "get_review_report"]
    {
        assert!(mcp.call(tool, arguments.clone())["stale"].as_str().unwrap().contains("app.py"), "{tool}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_edit_is_seen_under_each_name_of_a_hard_linked_file() {
    let repo = Repo::with(&[("one", "old\n")]);
    std::fs::hard_link(repo.root.join("one"), repo.root.join("two")).unwrap();
    repo.commit();
    warmed(&repo);
    std::fs::write(repo.root.join("one"), "edited\n").unwrap();
    assert_eq!(repo.prepare(&[]).files(), ["MODIFIED one", "MODIFIED two"]);
}

/// The limit is lowered in a user namespace that lasts as long as the script.
#[test]
#[cfg(target_os = "linux")]
fn past_the_watch_limit_the_tree_is_scanned_and_the_limit_is_named() {
    let repo = Repo::edited(&[]);
    (0..20).for_each(|number| repo.write(format!("src/{number}/kept"), ""));
    let script = r#"
        echo 5 >/proc/sys/user/max_inotify_watches || exit
        trap '"$0" daemon stop >/dev/null' EXIT
        until "$0" prepare --json | grep -q WATCHER_UNAVAILABLE; do sleep 0.05; done
        touch src/19/late
        "$0" prepare --json
    "#;
    let unshare = ["60", "unshare", "--map-root-user", "sh", "-c", script, CLIENT];
    let outcome = crate::support::Outcome::from(repo.program("timeout").args(unshare).output().unwrap());
    assert_eq!(outcome.status, 0, "{outcome}");
    let prepared = outcome.reply();
    assert!(column(&prepared["files"], &["path"]).contains(&"src/19/late".into()), "{prepared}");
    let warnings = column(&prepared["warnings"], &["message"]).concat();
    assert!(warnings.contains("watch limit, `fs.inotify.max_user_watches`"), "{warnings}");
}
