//! Many agents at once, and a daemon that is killed at any moment.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use crate::support::commands::{planned, shell, with};
use crate::support::wire::{connect, request};
use crate::support::{CLIENT, ROLES, Repo, column, eventually, finding};

#[test]
fn thirty_two_agents_review_four_repositories_at_once_without_crossing() {
    let origin = Repo::edited(&[planned(shell("which", "cat app.py"))]);
    let repos = [0, 1, 2, 3].map(|number| origin.clone_to(&format!("clone-{number}"), &[]));
    repos
        .iter()
        .enumerate()
        .for_each(|(number, repo)| repo.write("app.py", format!("repository {number}\n")));
    thread::scope(|scope| {
        for agent in 0..32 {
            let (repo, own_line) = (&repos[agent % 4], format!("repository {}", agent % 4));
            scope.spawn(move || {
                let (review, id) = (repo.prepare(&[]), format!("agent-{agent}"));
                assert!(review.context("test").contains(&own_line));
                review.cover().submit(ROLES[agent % 4], &[finding(&id, "app.py", 1, &own_line)]);
                let report = review.finalize();
                assert_eq!(column(&report["findings"], &["findingId"]), [id]);
                assert_eq!(
                    column(&report["evidence"], &["result", "stdout"]),
                    [format!("PASS {own_line}\n")]
                );
                assert_eq!(report["coverage"]["complete"], true);
            });
        }
    });
}

#[test]
fn nobody_waits_behind_a_long_freeze_a_running_command_or_a_subscriber_that_never_reads() {
    let repo = Repo::edited(&[shell("slow", "sleep 600")]);
    let review = repo.prepare(&[]);
    review.run("slow", &["--no-wait"]);
    let (mut deaf, _) = tungstenite::client("ws://localhost/rpc", connect(&repo)).unwrap();
    deaf.send(request("events.subscribe", json!({})).into()).unwrap();

    let [entered, go] = ["entered", "go"].map(|name| repo.beside(name));
    let filter =
        format!("touch {}; until [ -e {} ]; do sleep 0.02; done; cat", entered.display(), go.display());
    repo.git(&["config", "filter.slow.clean", &filter]);
    repo.write(".git/info/attributes", "*.slow filter=slow");
    repo.write("a.slow", "text");
    let mut freeze = repo.program(CLIENT).arg("prepare").stdout(Stdio::null()).spawn().unwrap();
    eventually("the freeze is under way", || entered.exists());

    // Far more than a socket's buffer holds.
    for round in 0..4 {
        let mut long = finding("", "app.py", 2, "uuid4");
        long["description"] = "word ".repeat(1500).into();
        let findings =
            (0..40).map(|number| with(long.clone(), "findingId", format!("f{round}-{number}").into()));
        review.submit("test", &findings.collect::<Vec<_>>());
    }
    assert!(review.context("test").contains("uuid4"));
    assert_eq!(repo.prepare(&["--scope", "commit"]).files().len(), 2);
    assert_eq!(repo.prepare(&["--path", "app.py"]).files(), ["MODIFIED app.py"]);
    assert!(freeze.try_wait().unwrap().is_none());
    repo.write(go, "");
    assert!(freeze.wait().unwrap().success());
}

/// `KILLS=200` gives the long form.
#[test]
fn whenever_the_daemon_is_killed_every_acknowledged_write_is_there() {
    let kills = std::env::var("KILLS").map_or(12, |kills| kills.parse().unwrap());
    let pauses = prop::collection::vec(0..120_u64, kills)
        .new_tree(&mut TestRunner::deterministic())
        .unwrap()
        .current();
    let repo = Repo::edited(&[shell("brief", "sleep 0.02")]);
    let (has_promised, is_over) = (AtomicBool::new(false), AtomicBool::new(false));

    // Each call may fail, if the daemon is killed under it often enough. One that succeeds is a promise.
    let write = || {
        let mut promised = Vec::new();
        while !is_over.load(Ordering::Relaxed) {
            let prepared = repo.run(&["prepare", "--json"]);
            if prepared.status == 0 {
                let review = crate::support::Review::new(repo.clone(), prepared.reply());
                let submit = |id: &&str| {
                    review.try_submit("test", json!({"findings": [finding(id, "app.py", 2, "uuid4")]})).status
                        == 0
                };
                let findings: Vec<&str> = ["a", "b", "c"].into_iter().filter(submit).collect();
                let is_queued =
                    repo.run(&["evidence", "run", &review.id, "brief", "--fresh", "--no-wait"]).status == 0;
                promised.push((review, findings, is_queued));
                has_promised.store(true, Ordering::Relaxed);
            }
        }
        promised
    };
    let promised: Vec<_> = thread::scope(|scope| {
        let writers = [scope.spawn(write), scope.spawn(write)];
        let killer = scope.spawn(|| {
            // On a busy machine, no later call may get through between two kills.
            eventually("a write is acknowledged", || has_promised.load(Ordering::Relaxed));
            for pause in pauses {
                repo.daemon_pid();
                thread::sleep(Duration::from_millis(pause));
                repo.kill_daemon();
            }
        });
        let killed = killer.join();
        is_over.store(true, Ordering::Relaxed);
        killed.unwrap();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });

    for (review, findings, is_queued) in promised {
        let stored = column(&review.status()["findings"], &["findingId"]);
        assert!(
            findings.iter().all(|id| stored.iter().filter(|other| other == id).count() == 1),
            "{findings:?} in {stored:?}"
        );
        assert!(review.read("app.py", "candidate").starts_with(b"def pay"));
        if is_queued {
            assert!(matches!(review.evidence("E1")["result"].as_str(), Some("PASS" | "INTERRUPTED")));
            assert_eq!(
                review.status()["evidence"].as_array().unwrap().len(),
                1,
                "a repeated request ran twice"
            );
        }
    }
}
