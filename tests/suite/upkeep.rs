//! `gc`, a full disk, and the daemon as a service.

use std::fs;

use serde_json::json;

use crate::support::commands::shell;
use crate::support::{CLIENT, Repo, column, eventually, without_writing};

/// Text that does not compress.
fn noise(seed: u64, lines: u64) -> String {
    (0..lines)
        .map(|line| {
            format!("{:x}\n", (seed + line).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(line as u32))
        })
        .collect()
}

#[test]
fn gc_frees_what_old_reviews_held_and_nothing_that_a_kept_one_needs() {
    for repacks in [false, true] {
        let repo = Repo::with(&[("deep/base.txt", "unchanged\n"), ("big", &noise(1, 40_000))]);
        repo.write("big", noise(1 << 20, 40_000));
        let old = repo.prepare(&[]);
        repo.remove("big");
        repo.git(&["commit", "--quiet", "--all", "--amend", "--message", "Without it"]);
        let collect = || repo.git(&["-c", "gc.reflogExpireUnreachable=now", "gc", "--quiet", "--prune=now"]);
        if repacks {
            collect();
        }
        repo.write("app.py", "first\n");
        let earlier = repo.prepare(&[]);
        earlier.cover();
        repo.write("app.py", "second\n");
        let kept = repo.prepare(&["--since", &earlier.id]);
        let report = kept.finalize();
        collect();

        assert_eq!(repo.json(&["gc"])["removed"], json!([]));
        let gc = ["gc", "--keep-days", "0", "--keep-latest", "1"];
        assert_eq!(repo.json(&[&gc[..], &["--dry-run"]].concat())["removed"], json!([earlier.id, old.id]));
        assert_eq!(old.status()["fileCount"], 1);
        let done = without_writing(&repo.root, || repo.json(&gc));
        assert!(done["freedBytes"].as_u64().unwrap() > 500_000, "{done}");
        assert_eq!(repo.error(&["status", &old.id]), "UNKNOWN_REVIEW");

        repo.json(&gc);
        fs::remove_dir_all(repo.root.join(".git")).unwrap();
        repo.json(&["daemon", "restart"]);
        assert_eq!(repo.json(&["report", &kept.id]), report);
        assert_eq!(kept.read("deep/base.txt", "base"), b"unchanged\n");
        assert!(kept.context("test").contains("- first"));
    }
}

#[test]
fn after_gc_the_same_base_is_pinned_anew_and_queued_work_is_spared() {
    let repo = Repo::edited(&[shell("slow", "sleep 600")]);
    let everything = ["gc", "--keep-days", "0", "--keep-latest", "0"];
    repo.prepare(&[]);
    assert_eq!(repo.json(&everything)["kept"], 0);
    assert_eq!(fs::read_dir(repo.state().join("objects")).unwrap().count(), 0);

    let working = repo.prepare(&[]);
    working.run("slow", &["--no-wait"]);
    assert_eq!(repo.json(&everything)["kept"], 1);
    fs::remove_dir_all(repo.root.join(".git")).unwrap();
    assert!(!working.read(crate::support::CONFIG, "base").is_empty());
}

/// The state lies on a small disk, in a mount namespace that lasts as long as the script.
#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_clear_error_and_loses_nothing() {
    let repo = Repo::edited(&[shell(
        "gated",
        "cd \"$AGENT_REVIEW_CACHE\"; touch hold; while [ -e hold ]; do sleep 0.02; done",
    )]);
    fs::create_dir(repo.state()).unwrap();
    repo.write("../noise", noise(1, 10_000));
    let script = r#"
        mount -t tmpfs -o size=4m small "$AGENT_REVIEW_HOME"
        trap '"$0" daemon stop >/dev/null' EXIT
        say() { echo "$1: $(shift; "$0" "$@" --json | grep -Eo -m1 '"(code|result|fileCount)": [^,]*')"; }
        "$0" prepare >/dev/null
        "$0" evidence run gated --no-wait >/dev/null
        until [ -e "$AGENT_REVIEW_HOME"/workspaces/*/cache/own/hold ]; do sleep 0.02; done
        cat /dev/zero >"$AGENT_REVIEW_HOME/filler" 2>/dev/null
        cp ../noise .
        say freeze prepare
        say write finalize --no-checks
        say read list
        rm "$AGENT_REVIEW_HOME"/workspaces/*/cache/own/hold
        say wait evidence show E1
        rm "$AGENT_REVIEW_HOME/filler"
        until "$0" evidence show E1 >/dev/null 2>&1; do sleep 0.1; done
        say later evidence show E1
        "$0" prepare >/dev/null
        say anew list
    "#;
    let unshare = ["60", "unshare", "--map-root-user", "--mount", "sh", "-c", script, CLIENT];
    let output = repo.program("timeout").args(unshare).output().unwrap();
    insta::assert_snapshot!(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()), @r#"
    freeze: "code": "STORAGE_FAILED"
    write: "code": "STORAGE_FAILED"
    read: "fileCount": 1
    wait: "code": "STORAGE_FAILED"
    later: "result": "PASS"
    anew: "fileCount": 2
    "#);
}

#[test]
#[cfg(target_os = "linux")]
fn the_installed_unit_starts_a_daemon_that_clients_find() {
    // With no `systemctl` in reach, no service manager of this machine is asked.
    let repo = Repo::empty().env("PATH", "/nowhere");
    assert_eq!(repo.error(&["daemon", "install"]), "SERVICE_FAILED");
    let file = repo.beside(".config/systemd/user/agent-review.service");
    assert_eq!(repo.json(&["daemon", "install", "--no-start"])["file"], file.to_str().unwrap());

    let unit = fs::read_to_string(&file).unwrap();
    let values = |key: &'static str| {
        unit.lines().filter_map(move |line| Some(line.strip_prefix(key)?.trim_matches('"')))
    };
    let mut service = std::process::Command::new(values("ExecStart=:").next().unwrap());
    service.env_clear().envs(values("Environment=").filter_map(|pair| pair.split_once('=')));
    let mut service = service.stderr(std::process::Stdio::null()).spawn().unwrap();
    eventually("it listens", || repo.json(&["daemon", "status"])["pid"] == service.id());
    assert_eq!(column(&repo.json(&["list", "--all"])["reviews"], &["reviewId"]), [""; 0]);
    repo.json(&["daemon", "stop"]);
    assert!(service.wait().unwrap().success());

    repo.json(&["daemon", "uninstall"]);
    assert!(!file.exists());
}
