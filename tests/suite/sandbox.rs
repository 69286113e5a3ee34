//! Each confinement, under every kind of sandbox that this machine gives, as a user who is not root.
//! Every file and server that a command reaches for is the test's own.

use std::fs;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use crate::support::commands::{config, planned, shell, sleepers, unique_mark, with};
use crate::support::{CONFIG, Repo, Review, column, without_writing};

/// Runs `story` once for each kind. `set_up` may write anything; it is then handed to the user.
fn in_each_sandbox(set_up: impl Fn(&Repo) -> Vec<Value>, story: impl Fn(&Repo, &Review, &str)) {
    let machine = Repo::empty().unprivileged().json(&["doctor"]);
    let kinds = machine["sandboxes"].as_array().unwrap().iter().filter(|kind| kind["available"] == true);
    let kinds: Vec<&str> = kinds.map(|kind| kind["isolation"].as_str().unwrap()).collect();
    assert!(!kinds.is_empty(), "this machine gives no sandbox to test: {machine}");
    for kind in kinds {
        let repo = Repo::with(&[("app.py", "frozen base\n"), (".gitignore", "node_modules\ndist\n.env\n")]);
        let commands = set_up(&repo);
        repo.write(CONFIG, config(&commands));
        repo.commit();
        repo.write("app.py", "frozen candidate\n");
        repo.configure(json!({"sandbox": {"isolation": kind.to_lowercase(), "memoryMib": 200, "processes": 40, "fileSizeMib": 1}}));
        let repo = repo.unprivileged();
        let review = repo.prepare(&["--trust", "HEAD"]);
        repo.write("app.py", "live\n");
        story(&repo, &review, kind);
    }
}

#[track_caller]
fn printed(review: &Review, command: &str) -> String {
    let evidence = review.run(command, &["--fresh"]);
    assert_eq!(evidence["result"], "PASS", "{evidence}");
    evidence["stdout"].as_str().unwrap().into()
}

/// Prints each of the paths for which `attempt` succeeds, with the path as `$1`.
fn trying(id: &str, attempt: &str, paths: &[String]) -> Value {
    let script = format!(
        "for path; do if sh -c '{attempt}' - \"$path\" >/dev/null 2>&1; then basename \"$path\"; fi; done"
    );
    let argv = [&["sh".into(), "-c".into(), script, "-".into()], paths].concat();
    json!({"id": id, "argv": argv})
}

fn beside(repo: &Repo, names: &[&str]) -> Vec<String> {
    names.iter().map(|name| repo.beside(name).display().to_string()).collect()
}

#[test]
fn a_command_sees_the_frozen_bytes_and_says_which_isolation_it_had() {
    in_each_sandbox(
        |repo| vec![shell("look", &format!("cat app.py; cat {}/app.py || echo denied", repo.root.display()))],
        |_, review, kind| {
            let at_own_path = if kind == "NAMESPACE" { "frozen candidate" } else { "denied" };
            assert_eq!(printed(review, "look"), format!("frozen candidate\n{at_own_path}\n"));
            assert_eq!(review.evidence("E1")["isolation"], kind);
            assert!(!review.finalize()["warnings"].to_string().contains("UNSANDBOXED"));
        },
    );
}

#[test]
fn of_the_home_only_toolchains_and_package_caches_can_be_read() {
    let allowed = [".rustup/toolchain", ".cargo/registry/crate", ".m2/repository/jar", "bin/tool"];
    let private = [
        "diary",
        ".ssh/key",
        ".cargo/credentials.toml",
        ".cargo/config.toml",
        ".npmrc",
        ".gradle/gradle.properties",
        ".local/share/keyring",
        "repo/.env",
        "repo/.git/config",
        "state/config.yaml",
        "state/daemon.log",
        "state/ledger.sqlite",
    ];
    in_each_sandbox(
        |repo| {
            allowed.iter().chain(&private[..8]).for_each(|name| repo.write(repo.beside(name), "token = 'x'"));
            repo.write(
                "../.m2/settings.xml",
                "<settings><servers>hunter2</servers><mirrors>kept</mirrors></settings>",
            );
            let through_home = "cat ~/.rustup/toolchain ~/.m2/settings.xml";
            vec![
                trying("read", "cat \"$1\"", &beside(repo, &[&allowed[..], &private].concat())),
                shell("home", through_home),
            ]
        },
        |repo, review, _| {
            assert!(private.iter().all(|name| repo.beside(name).exists()));
            assert_eq!(printed(review, "read"), "toolchain\ncrate\njar\ntool\n");
            assert_eq!(printed(review, "home"), "token = 'x'<settings><mirrors>kept</mirrors></settings>");
        },
    );
}

#[test]
fn no_write_reaches_the_machine_or_the_next_run() {
    let targets = [
        "outside/new",
        "outside/old",
        ".cargo/registry/old",
        ".rustup/old",
        "repo/app.py",
        "repo/node_modules/dep/old",
    ];
    let vandal = "ls -A . src ~/scribble $TMPDIR/scribble 2>/dev/null; cat app.py src/kept node_modules/dep/old; \
                  echo x | tee app.py new ~/scribble $TMPDIR/scribble node_modules/dep/old >/dev/null; \
                  mkdir -p locked/in; chmod 0 locked; rm -r src; ln -s \"$0\" src";
    in_each_sandbox(
        |repo| {
            targets[1..].iter().for_each(|name| repo.write(repo.beside(name), "old\n"));
            repo.write("src/kept", "kept\n");
            repo.write("../outside/kept", "not the copy's\n");
            let vandal = json!({"id": "vandal", "argv": ["sh", "-c", vandal, repo.beside("outside")]});
            vec![trying("write", "echo x >\"$1\"", &beside(repo, &targets)), vandal]
        },
        |repo, review, _| {
            let story = || {
                printed(review, "write");
                let clean = ".:\n.agent-review\n.gitignore\napp.py\nnode_modules\nsrc\n\nsrc:\nkept\nfrozen candidate\nkept\nold\n";
                assert_eq!([printed(review, "vandal"), printed(review, "vandal")], [clean; 2]);
            };
            let folders = ["outside", ".cargo", ".rustup", "repo"].map(|name| repo.beside(name));
            let guarded = folders.iter().fold(Box::new(story) as Box<dyn FnOnce()>, |inner, folder| {
                Box::new(move || without_writing(folder, inner))
            });
            guarded();
        },
    );
}

#[test]
fn dependencies_are_borrowed_and_build_output_never_is() {
    in_each_sandbox(
        |repo| {
            repo.write("packages/lib/index.js", "frozen sibling\n");
            repo.write("packages/lib/dist/index.js", "live build\n");
            repo.write("packages/app/package.json", "{}");
            repo.write("packages/app/node_modules/dep/index.js", "installed\n");
            std::os::unix::fs::symlink("../../lib", repo.root.join("packages/app/node_modules/lib")).unwrap();
            vec![shell(
                "load",
                "cd packages/app/node_modules; cat dep/index.js lib/index.js; ! cat lib/dist/index.js",
            )]
        },
        |repo, review, _| {
            repo.write("packages/lib/index.js", "live sibling\n");
            assert_eq!(printed(review, "load"), "installed\nfrozen sibling\n");
            assert_eq!(review.evidence("E1")["borrowed"], json!(["packages/app/node_modules"]));
            assert!(
                column(&review.finalize()["blindSpots"], &["code"])
                    .contains(&"DEPENDENCIES_NOT_FROZEN".into())
            );
        },
    );
}

#[test]
fn a_denied_read_of_the_live_sources_is_an_error_and_no_failure() {
    in_each_sandbox(
        |repo| vec![shell("import", &format!("cat {}/app.py", repo.root.display()))],
        |_, review, kind| {
            assert_eq!(
                review.run("import", &[])["result"],
                if kind == "NAMESPACE" { "PASS" } else { "ERROR" }
            )
        },
    );
}

#[test]
fn the_network_is_out_of_reach_unless_the_trusted_command_asks_for_it() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let call =
        format!("print IO::Socket::INET->new('{}') ? 'reached' : 'refused'", server.local_addr().unwrap());
    let serve = "$s = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 1) or die $!; IO::Socket::INET->new('127.0.0.1:' . $s->sockport) or die $!";
    let perl = |id, code: &str| json!({"id": id, "argv": ["perl", "-MIO::Socket::INET", "-e", code]});
    in_each_sandbox(
        |_| {
            vec![
                perl("closed", &call),
                with(perl("open", &call), "network", json!(true)),
                perl("serve", serve),
            ]
        },
        |_, review, kind| {
            assert_eq!([printed(review, "closed"), printed(review, "open")], ["refused", "reached"]);
            assert_eq!(column(&review.evidence("E2")["warnings"], &["code"]), ["SHARED_OUTSIDE_STATE"]);
            assert_eq!(
                review.run("serve", &[])["result"],
                if kind == "NAMESPACE" { "PASS" } else { "ERROR" }
            );
        },
    );
}

#[test]
fn neither_the_daemons_socket_nor_any_other_can_be_reached() {
    let connect = "perl -MIO::Socket::UNIX -e \"IO::Socket::UNIX->new(shift) or exit 1\" \"$1\"";
    let servers = std::cell::RefCell::new(Vec::new());
    in_each_sandbox(
        |repo| {
            repo.write("../bin/tool", "");
            servers.borrow_mut().push(UnixListener::bind(repo.beside("agent.sock")).unwrap());
            let attempt = trying("connect", connect, &beside(repo, &["state/run/daemon.sock", "agent.sock"]));
            vec![with(attempt, "mounts", json!([repo.state()]))]
        },
        |repo, review, _| {
            assert_eq!(printed(review, "connect"), "");
            for socket in beside(repo, &["state/run/daemon.sock", "agent.sock"]) {
                assert!(
                    repo.program("sh").args(["-c", connect, "-", &socket]).status().unwrap().success(),
                    "it works outside"
                );
            }
        },
    );
}

#[test]
fn a_mount_can_be_read_and_not_written() {
    in_each_sandbox(
        |repo| {
            repo.write("../fixtures/data", "data\n");
            let script =
                format!("cd {}; cat data; ! touch new 2>/dev/null", repo.beside("fixtures").display());
            vec![with(shell("use", &script), "mounts", json!(["~/fixtures"]))]
        },
        |_, review, _| assert_eq!(printed(review, "use"), "data\n"),
    );
}

#[test]
#[cfg(target_os = "linux")]
fn an_unruly_command_costs_only_its_own_result() {
    let mark = unique_mark();
    let brief = |command| with(command, "timeoutSeconds", json!(1));
    in_each_sandbox(
        |_| {
            vec![
                brief(shell("flood", "yes")),
                brief(shell("deaf", &format!("trap '' TERM; setsid sleep 600.{mark} & sleep 601.{mark}"))),
                shell("fork-away", &format!("(setsid sleep 600.{mark} &)")),
                shell("crowd", &format!("for n in $(seq 50); do sleep 600.{mark} & done; wait")),
                json!({"id": "glutton", "argv": ["perl", "-e", "$x = 'x' x 1e6; push @all, \"$x$_\" for 1..300; sleep 600"]}),
                json!({"id": "hoarder", "argv": ["dd", "if=/dev/zero", "of=big", "bs=1M", "count=2"]}),
                shell("healthy", "true"),
            ]
        },
        |repo, review, _| {
            let daemon = repo.daemon_pid();
            for (command, expected) in [
                ("flood", "TIMEOUT it ran for longer than 1 s"),
                ("deaf", "TIMEOUT it ran for longer than 1 s"),
                ("fork-away", "PASS"),
                ("crowd", "ERROR it had more than 40 processes and threads, the limit `sandbox.processes`"),
                ("glutton", "ERROR it used more than 200 MiB of memory, the limit `sandbox.memoryMib`"),
                ("hoarder", "ERROR it wrote a file past `sandbox.fileSizeMib`"),
                ("healthy", "PASS"),
            ] {
                assert_eq!(column(&json!([review.run(command, &[])]), &["result", "cause"]), [expected]);
                assert_eq!(sleepers(&mark), 0, "{command}");
            }
            assert_eq!(repo.daemon_pid(), daemon);
            let mut left = fs::read_dir(repo.state().join("scratch")).unwrap().flatten();
            assert!(!left.any(|folder| folder.path().join("tmp").exists()));
        },
    );
}

#[test]
fn each_side_has_a_warm_cache_and_a_changed_file_is_always_newer_than_it() {
    let build = "cd $AGENT_REVIEW_CACHE; if [ ! -e out ] || [ $OLDPWD/app.py -nt out ]; then echo built; cp -p $OLDPWD/app.py out; fi; cat out";
    in_each_sandbox(
        |_| vec![shell("build", build)],
        |repo, review, _| {
            assert_eq!(
                [printed(review, "build"), printed(review, "build")],
                ["built\nfrozen candidate\n", "frozen candidate\n"]
            );
            assert_eq!(review.run("build", &["--side", "base"])["stdout"], "built\nfrozen base\n");
            assert_eq!(printed(&repo.prepare(&[]), "build"), "built\nlive\n");
            assert_eq!(printed(review, "build"), "built\nfrozen candidate\n");
        },
    );
}

#[test]
fn a_report_that_is_a_link_is_not_followed_out_of_the_sandbox() {
    in_each_sandbox(
        |repo| {
            repo.write("../diary", "diary:1: private");
            let link = json!({"id": "lint", "argv": ["ln", "-s", repo.beside("diary"), "{report}"], "parser": "regex", "pattern": "(?<path>.*):1: (?<message>.*)"});
            vec![link]
        },
        |_, review, _| {
            assert_eq!(
                review.run("lint", &["--side", "both"])["cause"],
                "parser `regex` cannot read its output: it wrote no report"
            )
        },
    );
}

#[test]
fn with_no_sandbox_a_command_runs_only_by_name_or_by_the_users_leave() {
    let reproduce = json!({"id": "one", "argv": ["sh", "{reproduction}"], "reproduction": "*.sh"});
    let repo = Repo::edited(&[planned(shell("unit", "true")), reproduce]);
    repo.configure(json!({"sandbox": {"isolation": "none"}}));
    assert_eq!(column(&json!([repo.json(&["doctor"])]), &["isolation", "runsPlannedChecks"]), ["NONE false"]);
    let withheld = repo.run(&["review", "--json"]);
    assert_eq!(
        (withheld.status, column(&withheld.reply()["checks"], &["answer"])),
        (3, vec!["NOT_RUN".into()])
    );

    let named = repo.prepare(&[]).run("unit", &[]);
    let unsandboxed = "MECHANICAL_CHECKS_EXECUTE_UNSANDBOXED_CANDIDATE_CODE";
    assert_eq!(
        column(&json!([named]), &["result", "isolation", "warnings/0/code"]),
        [format!("PASS NONE {unsandboxed}")]
    );

    repo.configure(json!({"sandbox": {"isolation": "none", "allowUnsandboxed": true}}));
    let allowed = repo.json(&["review"]);
    assert_eq!(
        [column(&allowed["checks"], &["answer"]), column(&allowed["warnings"], &["code"])],
        [["PASSED"], [unsandboxed]]
    );
    assert_eq!(
        repo.error(&["evidence", "run", "one", "--reproduction", "app.py", "--as", "new.sh"]),
        "SANDBOX_UNAVAILABLE"
    );
}

#[test]
fn a_sandbox_that_was_named_and_cannot_be_had_is_never_replaced_by_a_weaker_one() {
    let repo = Repo::edited(&[shell("unit", "true")]);
    repo.configure(
        json!({"sandbox": {"isolation": if cfg!(target_os = "linux") { "seatbelt" } else { "landlock" }}}),
    );
    repo.prepare(&[]);
    assert_eq!(repo.error(&["evidence", "run", "unit"]), "SANDBOX_UNAVAILABLE");
}

#[test]
fn doctor_tries_each_command_on_head_and_leaves_the_latest_review_alone() {
    let repo = Repo::edited(&[
        shell("head", "! grep uuid4 app.py"),
        shell("broken", "no-such-tool"),
        with(shell("online", "true"), "network", json!(true)),
    ]);
    let review = repo.prepare(&[]);
    let tried = repo.run(&["doctor", "--run", "--json"]);
    assert_eq!(column(&tried.reply()["evidence"], &["commandId", "result"]), ["head PASS", "broken ERROR"]);
    assert_eq!(
        (tried.status, column(&tried.reply()["notTried"], &["commandId"])),
        (1, vec!["online".into()])
    );
    assert_eq!(repo.json(&["status"])["reviewId"], review.id);
}
