//! The shell's `run` and `job`, under every kind of sandbox that this machine gives, as a user who is not root.
//! Every file and server that a command reaches for is the test's own.

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::commands::{sleepers, unique_mark};
use crate::support::model::Say;
use crate::support::shell::{Shell, Turn};
use crate::support::terminal::Terminal;
use crate::support::wire::rpc;
use crate::support::{CLIENT, CONFIG, Repo, aws_key, eventually, signal};

const ALLOWED: [&str; 2] = ["--allow", "run"];

fn repository() -> Repo {
    Repo::with(&[("notes.txt", "one\n"), (CONFIG, "version: 1\n")])
}

fn sandboxes(repo: &Repo) -> Vec<String> {
    let machine = repo.json(&["doctor"]);
    let kinds = machine["sandboxes"].as_array().unwrap().iter().filter(|kind| kind["available"] == true);
    let kinds: Vec<_> = kinds.map(|kind| kind["isolation"].as_str().unwrap().to_lowercase()).collect();
    assert!(!kinds.is_empty(), "this machine gives no sandbox to test: {machine}");
    kinds
}

/// `set_up` gives the worktree, and may write anything: all is then handed to the user.
fn in_each_sandbox(set_up: impl Fn(Repo) -> Repo, story: impl Fn(&Repo, &str)) {
    for kind in sandboxes(&Repo::empty().unprivileged()) {
        let repo = repository();
        repo.configure(json!({}));
        story(&set_up(repo).unprivileged(), &kind);
    }
}

fn shell_in(repo: &Repo, kind: &str, replies: impl Into<Vec<Say>>) -> Shell {
    let shell = Shell::saying(repo, replies);
    shell.configure(json!({"sandbox": {"isolation": kind}}));
    shell
}

fn run(command: &str) -> Say {
    Say::call("run", json!({"command": command}))
}

fn in_background(command: &str) -> Say {
    Say::call("run", json!({"command": command, "background": true}))
}

fn job(action: &str) -> Say {
    Say::call("job", json!({"action": action, "job": 1}))
}

fn results(turn: &Turn) -> Vec<&str> {
    turn.events("TOOL_ENDED").iter().map(|event| event["text"].as_str().unwrap()).collect()
}

fn text(repo: &Repo, path: &str) -> String {
    fs::read_to_string(repo.root.join(path)).unwrap()
}

/// Prints each of the paths for which `attempt` succeeds. It lies in a file, where the guard does not look.
fn write_trial(repo: &Repo, name: &str, attempt: &str, paths: &[&str]) {
    let paths = paths.join(" ");
    repo.write_script(
        name,
        &format!("for path in {paths}; do ({attempt}) >/dev/null 2>&1 && echo $path; done; true"),
    );
}

fn spawn(shell: &Shell) -> Child {
    let words = [&["shell", "--json", "-p", "Go"][..], &ALLOWED].concat();
    shell.repo.program(CLIENT).args(words).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

#[test]
fn a_command_changes_the_live_tree_reads_git_and_reports_its_status() {
    let edited = |repo: Repo| {
        repo.write("notes.txt", "two\n");
        repo
    };
    in_each_sandbox(edited, |repo, kind| {
        let command = "cat notes.txt; echo odd >&2; echo three >made.txt; git status --short; git log --format=%an; exit 3";
        let turn = shell_in(repo, kind, [run(command)]).prompt("Go", &ALLOWED);
        let printed = "two\nodd\n M notes.txt\n?? made.txt\nThe Author\n";
        assert_eq!(results(&turn), [format!("{printed}[exit status 3]")]);
        assert_eq!(turn.events("TOOL_ENDED")[0]["failed"], true);
        let streamed = turn
            .events("TOOL_OUTPUT")
            .iter()
            .map(|event| event["text"].as_str().unwrap())
            .collect::<String>();
        assert_eq!(streamed, printed);
        assert_eq!(fs::read_to_string(repo.root.join("made.txt")).unwrap(), "three\n");
    });
}

#[test]
fn a_command_has_neither_the_users_variables_nor_their_files_nor_the_daemon() {
    let set_up = |repo: Repo| {
        repo.write("../diary", "private");
        write_trial(
            &repo,
            "read",
            "cat $path",
            &["notes.txt", "../diary", "../state/config.yaml", "../state/daemon.log"],
        );
        let connect =
            "python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' $path";
        write_trial(&repo, "connect", connect, &["../state/run/daemon.sock"]);
        write_trial(&repo, "scribble", "echo x >$path", &["../diary", "../state/config.yaml"]);
        repo.write("leak.txt", aws_key());
        repo
    };
    in_each_sandbox(set_up, |repo, kind| {
        let command = "./read; python3 -c 'print(1)'; ./connect; ./scribble >/dev/null; echo ${MODEL_KEY-unset}; cat leak.txt";
        let turn =
            shell_in(&repo.env("MODEL_KEY", "hunter2-hunter2"), kind, [run(command)]).prompt("Go", &ALLOWED);
        assert!(results(&turn)[0].starts_with("notes.txt\n1\nunset\n[REDACTED:"), "{}", turn.json);
        assert!(
            !turn.text("TOOL_OUTPUT").contains(&aws_key()) && repo.beside("state/run/daemon.sock").exists()
        );
        assert_eq!(fs::read_to_string(repo.beside("diary")).unwrap(), "private");
        assert!(fs::read_to_string(repo.state().join("config.yaml")).unwrap().contains("models"));
    });
}

#[test]
fn settings_of_git_are_protected_or_put_back_and_a_change_to_those_of_reviews_is_told() {
    let set_up = |repo: Repo| {
        repo.write_script(".git/hooks/pre-push", "true");
        write_trial(&repo, "append", "echo '# x' >>$path", &[".git/config", ".git/hooks/post-merge", CONFIG]);
        write_trial(&repo, "move", "mv $path moved && mv moved $path", &[".git"]);
        repo
    };
    in_each_sandbox(set_up, |repo, kind| {
        let kept = || {
            [".git/config", ".git/hooks/pre-push"]
                .map(|path| (text(repo, path), fs::metadata(repo.root.join(path)).unwrap().permissions()))
        };
        let before = kept();
        let turn = shell_in(repo, kind, [run("./append; ./move")]).prompt("Go", &ALLOWED);
        assert!(kept() == before && !repo.root.join(".git/hooks/post-merge").exists());
        if kind == "landlock" {
            let undone = "was undone and kept as .git/config.undone-1, .git/hooks.undone-1]";
            assert!(results(&turn)[0].contains(undone), "{}", turn.json);
            assert!(turn.text("NOTICE").starts_with(&format!("{CONFIG} changed while")), "{}", turn.json);
            assert!(text(repo, ".git/config.undone-1").ends_with("# x\n"));
        } else {
            assert_eq!(results(&turn), ["[exit status 0]"]);
        }
    });
}

/// The script `plant` gives the repository in `folder` a filter that leaves a mark outside the worktree, and a file to
/// run it on.
fn write_planter(repo: &Repo, folder: &str) {
    let filter = format!("[filter \"own\"]\n\tclean = \"touch {}; cat\"", repo.beside("state/ran").display());
    let attributes = "echo '* filter=own' >.gitattributes";
    let script = format!("(cd {folder}; echo '{filter}' >>.git/config; {attributes}; echo two >notes.txt)");
    repo.write_script("plant", &format!("{script} 2>/dev/null; touch planted"));
}

#[test]
fn a_filter_that_a_running_command_plants_is_not_run_by_the_daemon() {
    let set_up = |repo: Repo| {
        write_planter(&repo, ".");
        repo
    };
    in_each_sandbox(set_up, |repo, kind| {
        let before = text(repo, ".git/config");
        let shell = shell_in(repo, kind, [run("./plant; until [ -e go ]; do sleep 0.05; done")]);
        let mut process = spawn(&shell);
        eventually("it is planted", || repo.root.join("planted").exists());
        repo.json(&["prepare"]);
        repo.write("go", "");
        process.wait().unwrap();
        assert!(text(repo, ".git/config") == before && !repo.beside("state/ran").exists());
        assert_eq!(shell.told()[1].contains("was undone"), kind == "landlock");
    });
}

#[test]
fn a_filter_in_a_nested_repository_is_not_run_by_the_daemon() {
    let set_up = |repo: Repo| {
        repo.git(&["clone", ".", "nested"]);
        write_planter(&repo, "nested");
        repo.commit();
        repo
    };
    in_each_sandbox(set_up, |repo, kind| {
        shell_in(repo, kind, [run("./plant")]).prompt("Go", &ALLOWED);
        assert!(repo.json(&["prepare"]).to_string().contains("NESTED_CHANGES_NOT_FROZEN"));
        assert_eq!(repo.run(&["guard", "--command", "rm -r nested/*"]).status, 1);
        assert!(text(repo, "nested/.git/config").contains("filter") && !repo.beside("state/ran").exists());
    });
}

#[test]
fn putting_settings_back_follows_no_link_out_of_the_worktree() {
    let set_up = |repo: Repo| {
        repo.write("../outside/alternates", "# mine\n");
        let link = "rm -r $path && ln -s ../../../outside $path";
        write_trial(&repo, "link", link, &[".git/objects/info"]);
        repo
    };
    in_each_sandbox(set_up, |repo, kind| {
        let turn = shell_in(repo, kind, [run("./link")]).prompt("Go", &ALLOWED);
        assert_eq!(turn.text("NOTICE").contains("info/alternates changed"), kind == "landlock");
        assert_eq!(text(repo, "../outside/alternates"), "# mine\n");
    });
}

#[test]
fn a_linked_worktree_keeps_its_git_folder() {
    let set_up = |repo: Repo| {
        repo.git(&["worktree", "add", "../other"]);
        let other = repo.at(repo.beside("other"));
        write_trial(&other, "divert", "echo 'gitdir: own' >$path", &[".git"]);
        other
    };
    in_each_sandbox(set_up, |repo, kind| {
        let before = text(repo, ".git");
        shell_in(repo, kind, [run("./divert")]).prompt("Go", &ALLOWED);
        assert_eq!(text(repo, ".git"), before);
    });
}

#[test]
fn the_branch_that_the_user_tracks_meanwhile_stays_and_the_approval_tells_of_landlock() {
    for kind in sandboxes(&Repo::empty()) {
        let repo = repository();
        let _shell = shell_in(&repo, &kind, [run("touch began; until [ -e go ]; do sleep 0.05; done")]);
        let mut terminal = Terminal::open(&repo, &["shell"]);
        terminal.enter("Go");
        if kind == "landlock" {
            terminal.shows("Landlock cannot close .git");
        }
        terminal.at_approval();
        terminal.approve("y");
        eventually("the command runs", || repo.root.join("began").exists());
        repo.git(&["branch", "--track", "topic", "main"]);
        repo.write("go", "");
        terminal.shows("Done.");
        assert!(text(&repo, ".git/config").contains("refs/heads/main"));
    }
}

#[test]
fn git_can_be_read_from_a_linked_worktree_and_from_a_borrowing_clone() {
    for words in [&["worktree", "add", "../other"][..], &["clone", "--shared", ".", "../other"]] {
        let set_up = |repo: Repo| {
            repo.git(words);
            let other = repo.at(repo.beside("other"));
            write_trial(&other, "append", "echo '# x' >>$path", &["../repo/.git/config"]);
            write_trial(&other, "read", "cat $path", &["../repo/notes.txt"]);
            other
        };
        in_each_sandbox(set_up, |repo, kind| {
            let turn = shell_in(repo, kind, [run("git show HEAD:notes.txt; ./append >/dev/null; ./read")])
                .prompt("Go", &ALLOWED);
            assert_eq!(results(&turn), ["one\n[exit status 0]"]);
            assert!(!fs::read_to_string(repo.beside("repo/.git/config")).unwrap().contains("# x"));
        });
    }
}

#[test]
fn a_copy_in_the_state_folder_can_be_worked_in_and_opens_nothing_beside_it() {
    // As whoever runs the tests, since the socket lets no other user in.
    for kind in sandboxes(&Repo::empty()) {
        let repo = repository();
        repo.git(&["clone", ".", "../state/copies/one"]);
        let copy = &repo.at(repo.beside("state/copies/one"));
        copy.configure(json!({"sandbox": {"isolation": kind}}));
        let script = "echo new >new.txt; git status --short; cat ../../config.yaml 2>/dev/null";
        let mut output = String::new();
        let tether = Tether::new(copy);
        let id = tether.start(copy, json!({"argv": ["sh", "-c", script]}))["result"]["jobId"].take();
        eventually("the job ends", || {
            let reply = rpc(copy, "job.await", json!({"jobId": id, "waitMs": 1000}))["result"].take();
            output = reply["output"].as_str().unwrap().into();
            reply["end"].is_object()
        });
        assert_eq!(output, "?? new.txt\n");
    }
}

#[test]
fn the_network_has_to_be_asked_for_and_approved_apart() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let command =
        format!("python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}))' 2>/dev/null");
    let online = Say::call("run", json!({"command": command, "network": true}));
    in_each_sandbox(
        |repo| repo,
        |repo, kind| {
            let turn = shell_in(repo, kind, [run(&command), online.clone()]).prompt("Go", &ALLOWED);
            assert!(
                results(&turn)[0] == "[exit status 1]" && results(&turn)[1].contains("approval"),
                "{}",
                turn.json
            );
            let turn = shell_in(repo, kind, [online.clone()]).prompt("Go", &["--allow", "network"]);
            assert_eq!(results(&turn), ["[exit status 0]"]);
        },
    );
}

#[test]
fn a_grant_covers_one_command_and_no_longer_one() {
    let (repo, others) =
        (repository(), ["echo a; touch b", "echo a >b", "echo a\ntouch b", "echo a $(touch b)"]);
    let replies: Vec<_> = ["echo a"].into_iter().chain(others).map(run).collect();
    let turn = Shell::saying(&repo, replies).prompt("Go", &["--allow", "run:echo a"]);
    assert_eq!(results(&turn)[0], "a\n[exit status 0]");
    assert_eq!(results(&turn).iter().filter(|text| text.contains("approval")).count(), others.len());
    assert!(!repo.root.join("b").exists());
}

#[test]
fn with_no_sandbox_a_command_runs_only_if_the_user_allows_that() {
    let repo = repository();
    let turn = shell_in(&repo, "none", [run("echo ran")]).prompt("Go", &ALLOWED);
    assert_eq!(results(&turn), ["there is no sandbox to run it in"]);
    let refusal = Tether::new(&repo).start(&repo, json!({"argv": ["true"]}));
    assert_eq!(refusal["error"]["data"]["code"], "SANDBOX_UNAVAILABLE");

    let shell = Shell::saying(&repo, [run("echo ran")]);
    shell.configure(json!({"sandbox": {"isolation": "none", "allowUnsandboxed": true}}));
    assert_eq!(results(&shell.prompt("Go", &ALLOWED)), ["ran\n[exit status 0]"]);
}

#[test]
fn a_slow_command_is_ended_and_a_flood_keeps_both_ends() {
    let mark = unique_mark();
    let slow = Say::call("run", json!({"command": format!("sleep 600.{mark}"), "timeoutSeconds": 1}));
    let shell = Shell::saying(&repository(), [slow, run("echo first; seq 100000; echo last")]);
    shell.prompt("Go", &ALLOWED);
    let told = shell.told();
    assert!(told[1].contains("[it ran for longer than 1 s]") && sleepers(&mark) == 0, "{}", told[1]);
    let parts = ["first\n1\n", "bytes dropped", "100000\nlast\n[exit status 0]"];
    assert!(parts.iter().all(|part| told[2].contains(part)) && told[2].len() < 30_000, "{}", told[2]);
}

#[test]
fn a_job_runs_beside_other_commands_and_is_read_once() {
    let waiter = "until [ -e go ]; do sleep 0.05; done; echo went";
    let replies =
        [in_background(waiter), job("list"), job("output"), run("touch go"), job("wait"), job("output")];
    in_each_sandbox(
        |repo| repo,
        |repo, kind| {
            let turn = shell_in(repo, kind, replies.clone()).prompt("Go", &ALLOWED);
            let expected = [
                "Job 1:\n[still running]",
                &format!("1 (running): {waiter}\n"),
                "Job 1:\n[still running]",
                "[exit status 0]",
                "Job 1:\nwent\n[exit status 0]",
                "`job` is not the number of a job of yours",
            ];
            assert_eq!(results(&turn), expected);
        },
    );
}

#[test]
fn a_job_ends_when_it_is_stopped_and_with_its_conversation() {
    let mark = unique_mark();
    let sleeper = in_background(&format!("setsid sleep 601.{mark} & sleep 600.{mark}"));
    let turn = Shell::saying(&repository(), [sleeper.clone(), sleeper, job("stop")]).prompt("Go", &ALLOWED);
    assert_eq!(results(&turn)[1..], ["Job 2:\n[still running]", "Job 1:\n[it was cancelled]"]);
    assert_eq!(sleepers(&mark), 0);
}

#[test]
fn commands_end_on_ctrl_c_and_when_the_shell_is_killed() {
    for ending in [Signal::INT, Signal::KILL] {
        let mark = unique_mark();
        let replies = [in_background(&format!("sleep 600.{mark}")), run(&format!("sleep 601.{mark}"))];
        let shell = Shell::saying(&repository(), replies);
        let mut process = spawn(&shell);
        eventually("both commands run", || sleepers(&mark) == 2);
        signal(process.id(), ending);
        process.wait().unwrap();
        eventually("both commands end", || sleepers(&mark) == 0);
        let listed = || rpc(&shell.repo, "job.list", json!({"repository": shell.repo.root}));
        eventually("both are forgotten", || listed()["result"]["jobs"] == json!([]));
    }
}

#[test]
fn a_command_that_loses_its_daemon_is_reported_and_not_run_again() {
    let (repo, mark) = (repository(), unique_mark());
    let shell = Shell::saying(&repo, [run(&format!("echo ran >>runs; sleep 600.{mark}"))]);
    let mut process = spawn(&shell);
    eventually("the command runs", || sleepers(&mark) == 1);
    repo.kill_daemon();
    process.wait().unwrap();
    assert!(shell.told()[1].contains("interrupted: the daemon stopped"), "{:?}", shell.told());
    eventually("the command ends", || sleepers(&mark) == 0);
    assert_eq!(fs::read_to_string(repo.root.join("runs")).unwrap(), "ran\n");
}

#[test]
fn a_bad_start_is_refused_and_a_repeated_one_starts_nothing() {
    let repo = repository();
    let tether = Tether::new(&repo);
    let refusals = [
        (json!({"argv": []}), "INVALID_ARGUMENT"),
        (json!({"argv": ["a\0b"]}), "INVALID_ARGUMENT"),
        (json!({"argv": ["true"], "timeoutSeconds": 86_401}), "INVALID_ARGUMENT"),
        (json!({"argv": ["true"], "tether": repo.root}), "INVALID_ARGUMENT"),
        (json!({"argv": ["true"], "env": {"HOME": repo.root}}), "SANDBOX_UNAVAILABLE"),
        (json!({"argv": ["true"], "channel": "mcp"}), "NOT_PERMITTED"),
        (json!({"argv": ["true"], "boundRole": "test"}), "NOT_PERMITTED"),
    ];
    for (params, code) in refusals {
        assert_eq!(tether.start(&repo, params.clone())["error"]["data"]["code"], code, "{params}");
    }
    let start =
        || tether.start(&repo, json!({"argv": ["true"], "requestId": "once"}))["result"]["jobId"].take();
    let first = start();
    assert!(first.is_string() && start() == first);
}

/// Holds jobs, as any client of the socket may.
struct Tether {
    _lock: File,
}

impl Tether {
    fn new(repo: &Repo) -> Self {
        let lock = File::create(repo.beside("tether")).unwrap();
        lock.lock().unwrap();
        Self { _lock: lock }
    }

    fn start(&self, repo: &Repo, params: Value) -> Value {
        let mut all = json!({"repository": repo.root, "tether": repo.beside("tether"), "env": {"PATH": "/usr/bin:/bin"}});
        all.as_object_mut().unwrap().extend(params.as_object().unwrap().clone());
        rpc(repo, "job.start", all)
    }
}
