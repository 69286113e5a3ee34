//! Starting, finding and stopping the daemon.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

use rustix::process::Signal;

use crate::support::{CLIENT, Outcome, Repo, eventually, is_alive, signal, without_writing};

#[test]
fn twenty_clients_that_race_get_one_daemon() {
    let repo = Repo::edited(&[]);
    let start = |args: [&str; 2]| {
        repo.program(CLIENT).args(args).arg("--json").stdout(Stdio::piped()).spawn().unwrap()
    };
    let clients: Vec<_> = (0..10)
        .flat_map(|_| [start(["daemon", "start"]), start(["prepare", "--scope=working-tree"])])
        .collect();
    let replies: Vec<_> =
        clients.into_iter().map(|client| Outcome::from(client.wait_with_output().unwrap()).reply()).collect();
    let distinct =
        |field: &str| replies.iter().filter_map(|reply| reply.get(field)).collect::<HashSet<_>>().len();
    assert_eq!((distinct("pid"), distinct("snapshotHash"), distinct("reviewId")), (1, 1, 10));
    assert_eq!(fs::read_to_string(repo.state().join("daemon.log")).unwrap().matches("listening").count(), 1);
}

#[test]
fn the_daemon_keeps_none_of_its_starters_descriptors_or_variables() {
    let repo = Repo::empty().env("MODEL_KEY", "never-seen");
    // This returns only once every copy of the pipe is closed.
    let output = repo.program("sh").args(["-c", "\"$0\" daemon start 7>&1", CLIENT]).output().unwrap();
    assert!(output.status.success());
    if cfg!(target_os = "linux") {
        let environment = fs::read_to_string(format!("/proc/{}/environ", repo.daemon_pid())).unwrap();
        assert!(environment.contains("AGENT_REVIEW_HOME") && !environment.contains("never-seen"));
    }
}

#[test]
fn the_socket_and_the_state_are_private_even_in_an_open_folder() {
    let repo = Repo::edited(&[]);
    fs::create_dir(repo.state()).unwrap();
    repo.prepare(&[]);
    for entry in fs::read_dir(repo.state()).unwrap().map(Result::unwrap) {
        assert_eq!(entry.metadata().unwrap().mode() & 0o077, 0, "{:?}", entry.path());
    }
}

#[test]
fn a_long_state_path_gets_a_short_private_socket_under_any_spelling() {
    let repo = Repo::with_state_at(|folder| folder.join("long".repeat(40)));
    let started = repo.json(&["daemon", "start"]);
    let socket = Path::new(started["socket"].as_str().unwrap());
    assert!(
        socket.as_os_str().len() < 100 && fs::metadata(socket.parent().unwrap()).unwrap().mode() & 0o077 == 0
    );

    std::os::unix::fs::symlink(repo.state(), repo.beside("short")).unwrap();
    assert_eq!(repo.env("AGENT_REVIEW_HOME", "../short").json(&["daemon", "status"])["pid"], started["pid"]);
}

#[test]
fn a_state_path_that_is_not_utf8_is_refused() {
    let repo = Repo::empty();
    let state = repo.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    let output =
        repo.program(CLIENT).args(["list", "--json"]).env("AGENT_REVIEW_HOME", state).output().unwrap();
    assert!(Outcome::from(output).problem()["message"].as_str().unwrap().contains("is not UTF-8"));
}

#[test]
fn a_killed_daemon_is_replaced_and_the_review_goes_on() {
    let repo = Repo::edited(&[]);
    let review = repo.prepare(&[]);
    review.cover();
    repo.kill_daemon();
    assert_eq!(repo.json(&["daemon", "status"])["running"], false);
    assert_eq!(review.finalize()["outcome"], "CLEAN");
}

#[test]
fn it_stops_in_good_order_on_request_on_sigterm_and_when_its_socket_is_taken_away() {
    let repo = Repo::empty();
    let socket = repo.json(&["daemon", "start"])["socket"].as_str().unwrap().to_owned();
    let ways: [&dyn Fn(i64); 3] =
        [&|_| drop(repo.json(&["daemon", "stop"])), &|pid| signal(pid, Signal::TERM), &|_| {
            fs::remove_file(&socket).unwrap()
        }];
    for stop in ways {
        let pid = repo.daemon_pid();
        stop(pid);
        eventually("the daemon exits", || !is_alive(&pid.to_string()));
        assert!(!Path::new(&socket).exists());
    }
    assert_eq!(repo.json(&["daemon", "stop"])["running"], false);
}

#[test]
fn a_client_that_is_denied_the_state_or_the_socket_says_so_and_touches_nothing() {
    let repo = Repo::empty();
    // Root is denied nothing, so there the client runs as `nobody`, from a copy that it may execute.
    let client = repo.beside("agent-review");
    fs::hard_link(CLIENT, &client).or_else(|_| fs::copy(CLIENT, &client).map(drop)).unwrap();
    fs::set_permissions(repo.beside(""), fs::Permissions::from_mode(0o755)).unwrap();
    let denied = |folder: &Path, mode| {
        let mut command = repo.program(client.to_str().unwrap());
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        without_writing(repo.state(), || {
            let before = fs::metadata(folder).unwrap().permissions();
            fs::set_permissions(folder, fs::Permissions::from_mode(mode)).unwrap();
            let outcome = Outcome::from(command.args(["list", "--json"]).output().unwrap());
            fs::set_permissions(folder, before).unwrap();
            outcome.problem()["code"].take()
        })
    };
    fs::create_dir(repo.state()).unwrap();
    assert_eq!(denied(repo.state(), 0o555), "ACCESS_DENIED");
    let pid = repo.daemon_pid();
    assert_eq!(denied(&repo.state().join("run"), 0o000), "ACCESS_DENIED");
    assert_eq!(repo.daemon_pid(), pid);
}

#[test]
fn an_idle_daemon_exits_but_not_while_a_command_runs() {
    let repo = Repo::edited(&[crate::support::commands::shell("slow", "sleep 3")]);
    repo.configure(serde_json::json!({"daemon": {"idleSeconds": 1}}));
    let review = repo.prepare(&[]);
    review.run("slow", &["--no-wait"]);
    let pid = repo.daemon_pid().to_string();
    eventually("the daemon exits", || !is_alive(&pid));
    assert_eq!(review.evidence("E1")["result"], "PASS");
}

#[test]
fn a_daemon_makes_way_for_a_newer_version_once_it_has_nothing_to_do() {
    let repo = Repo::edited(&[crate::support::commands::shell("slow", "sleep 600")]);
    let retires_for = |version: &str| {
        crate::support::wire::rpc(&repo, "daemon.handshake", serde_json::json!({"successor": version}))["result"]
            ["retiring"]
            == true
    };
    let (review, pid) = (repo.prepare(&[]), repo.daemon_pid());
    assert!(!["0.0.1", proto::VERSION, "soon"].into_iter().any(retires_for));
    review.run("slow", &["--no-wait"]);
    assert!(!retires_for("99.0.0"));
    repo.json(&["evidence", "cancel", "E1"]);
    assert_eq!(repo.daemon_pid(), pid);
    eventually("it makes way", || retires_for("99.0.0"));
    assert_eq!(review.status()["fileCount"], 1);
    assert_ne!(repo.daemon_pid(), pid);
}

#[test]
fn a_full_log_is_set_aside() {
    let repo = Repo::empty();
    repo.write(repo.state().join("daemon.log"), "old\n".repeat(2 << 20));
    repo.daemon_pid();
    let size = |name: &str| std::fs::metadata(repo.state().join(name)).unwrap().len();
    assert!(size("daemon.log.1") >= 8 << 20 && size("daemon.log") < 1000);
}
