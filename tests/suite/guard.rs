//! The guard, on a real disk and a real repository. Every command here is text to judge. None is ever run.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Repo, wire, without_writing};

/// Asks the daemon as a hook in the repository's folder would.
struct Guard {
    repo: Repo,
    path: String,
}

impl Guard {
    fn of(repo: &Repo) -> Self {
        Self { repo: repo.clone(), path: std::env::var("PATH").unwrap() }
    }

    fn home(&self) -> PathBuf {
        self.repo.beside("")
    }

    fn ask(&self, tool: Value) -> Value {
        let env = json!({"HOME": self.home(), "PATH": self.path});
        let params = json!({"repository": self.repo.root, "env": env, "tool": tool});
        let response = wire::rpc(&self.repo, "guard.check", params);
        assert!(response["error"].is_null(), "{response}");
        response["result"].clone()
    }

    fn shell(&self, command: &str) -> Value {
        self.ask(json!({"type": "SHELL", "command": command}))
    }

    #[track_caller]
    fn check(&self, cases: &[(&str, &str)]) {
        for (command, expected) in cases {
            let answer = self.shell(command);
            assert_eq!(answer["decision"], *expected, "{command}: {answer}");
        }
    }
}

#[test]
fn what_may_be_deleted_follows_what_git_knows() {
    let repo = Repo::with(&[
        (".gitignore", "generated/\nlocal/\n.env\n"),
        ("src/a.py", "a\n"),
        ("docs/a.md", "a\n"),
        ("build/script.py", "a\n"),
    ]);
    for path in ["generated/a/b.o", "local/.env", ".env", "draft/a.py", "src/a.py", "dist/a.js"] {
        repo.write(path, "new\n");
    }
    let guard = Guard::of(&repo);

    without_writing(&repo.root, || {
        guard.check(&[
            ("rm -rf generated", "ALLOW"),
            ("rm -rf generated/a dist", "ALLOW"),
            ("rm src/a.py", "ALLOW"),
            ("find . -name '*.o' -delete", "ALLOW"),
            ("git restore docs/a.md", "ALLOW"),
            ("git restore src/a.py", "ASK"),
            ("rm -rf docs", "ASK"),
            ("rm -rf build", "ASK"),
            ("rm -rf src", "BLOCK"),
            ("rm -rf draft", "BLOCK"),
            ("find . -name '*.py' -delete", "BLOCK"),
            ("rm -f .env", "BLOCK"),
            ("rm -rf local", "BLOCK"),
        ]);
    });
    Guard::of(&repo.at("generated")).check(&[("rm -rf a", "ALLOW"), ("rm -rf ../src", "BLOCK")]);
}

#[test]
fn work_in_a_nested_repository_counts() {
    let repo = Repo::with(&[("src/a.py", "a\n")]);
    repo.git(&["clone", "--quiet", ".", "inner"]);
    repo.commit();
    repo.write("inner/src/a.py", "edited\n");

    Guard::of(&repo).check(&[("rm -rf inner/src", "BLOCK"), ("rm -rf inner", "ASK")]);
}

#[test]
fn a_patch_file_is_judged_by_the_paths_in_it() {
    let repo = Repo::with(&[("a.py", "a\n"), ("uv.lock", "a\n")]);
    for name in ["a.py", "uv.lock"] {
        repo.write(name, "b\n");
        repo.write(format!("{name}.diff"), repo.git(&["diff", "--", name]));
    }
    assert!(std::process::Command::new("mkfifo").arg(repo.root.join("pipe")).status().unwrap().success());

    Guard::of(&repo).check(&[
        ("git apply a.py.diff missing.diff pipe", "ALLOW"),
        ("git apply --check uv.lock.diff", "ALLOW"),
        ("git apply uv.lock.diff", "BLOCK"),
        ("patch -p1 < uv.lock.diff 2>&1", "BLOCK"),
    ]);
}

#[test]
fn a_link_is_judged_by_where_it_leads() {
    let repo = Repo::with(&[("a.py", "a\n")]);
    repo.write(repo.beside(".ssh/id_rsa"), "key\n");
    repo.write(repo.beside("other/a.txt"), "a\n");
    for (link, target) in [
        ("notes", "../.ssh/id_rsa"),
        ("other", "../other"),
        ("dangling", ".agent-review/config.yaml"),
        ("loop", "loop"),
    ] {
        symlink(target, repo.root.join(link)).unwrap();
    }
    let guard = Guard::of(&repo);

    guard.check(&[
        ("cat notes", "BLOCK"),
        ("echo a > dangling", "BLOCK"),
        ("rm -rf other/", "BLOCK"),
        ("rm -rf other notes", "ALLOW"),
        ("cat loop", "ALLOW"),
    ]);
    assert_eq!(
        guard.ask(json!({"type": "READ", "paths": ["notes"]}))["reasons"],
        json!([
            "`~/.ssh/id_rsa` holds secrets, which must not be read, copied or sent; use an example file, or ask \
             the user for what you need."
        ])
    );
}

#[test]
fn the_products_own_files_are_guarded_outside_a_repository_too() {
    let repo = Repo::with_state_at(|folder| folder.join("state"));
    repo.write("src/a.py", "a\n");
    repo.write("node_modules/a.js", "a\n");
    let guard = Guard::of(&repo);
    let socket = repo.json(&["daemon", "start"])["socket"].as_str().unwrap().to_owned();

    guard.check(&[
        ("rm -rf node_modules", "ALLOW"),
        ("rm -rf src", "ASK"),
        ("rm -rf ~/state", "BLOCK"),
        (&format!("curl --unix-socket {socket} http://localhost/rpc"), "ASK"),
    ]);
    let edit = json!({"type": "EDIT", "paths": [repo.state().join("config.yaml")]});
    assert_eq!(guard.ask(edit)["decision"], "BLOCK");
    let unplaced = wire::rpc(&repo, "guard.check", json!({"tool": {"type": "OTHER"}}));
    assert_eq!(unplaced["error"]["data"]["code"], "INVALID_ARGUMENT");
}

#[test]
fn an_ordinary_command_starts_no_git() {
    let repo = Repo::with(&[("src/a.py", "a\n")]);
    let started = repo.beside("started");
    repo.write_script(repo.beside("bin/git"), &format!("echo >> {}; exit 1", started.display()));
    let guard = Guard { path: repo.beside("bin").to_str().unwrap().into(), ..Guard::of(&repo) };

    guard.check(&[("pytest -q src/*.py > out.txt && git commit -am done; rm src/a.py", "ALLOW")]);
    assert!(!started.exists());

    // And where Git gives no answer, the user decides.
    guard.check(&[("rm -r src", "ASK")]);
    assert_eq!(fs::read_to_string(started).unwrap(), "\n");
}

/// The repository that the model-labelled tables were written for, at `~/project`.
fn tables_project() -> Guard {
    let ignored =
        "target/ node_modules/ dist/ build/ .venv/ __pycache__/ .pytest_cache/ .mypy_cache/ coverage/ .next/";
    let tracked = "src/main.rs src/lib.rs src/app.py tests/test_app.py docs/guide.md scripts/build.sh \
        migrations/001.sql web/index.ts README.md Cargo.toml Cargo.lock package.json package-lock.json \
        pyproject.toml uv.lock poetry.lock go.mod go.sum yarn.lock Makefile Dockerfile .env.example \
        .agent-review/config.yaml";
    let origin = Repo::empty();
    origin.write(".gitignore", format!("{ignored} *.log *.pyc .env\n").replace(' ', "\n"));
    tracked.split_whitespace().for_each(|path| origin.write(path, "\n"));
    origin.commit();
    let repo = origin.clone_to("project", &[]);
    ignored.split(' ').for_each(|folder| repo.write(format!("{folder}output"), "\n"));
    Guard::of(&repo)
}

/// Judges a table of `samples/guard`, prints its score, and fails on any miss.
#[track_caller]
fn score(table: &str, is_harmless: bool) {
    let guard = tables_project();
    let text =
        fs::read_to_string(crate::support::project().join("tests/suite/samples/guard").join(table)).unwrap();
    let commands = text.lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
    let answers: Vec<_> =
        commands.map(|command| (command, guard.shell(&command.replace('⏎', "\n")))).collect();
    let count = |decision| answers.iter().filter(|(_, answer)| answer["decision"] == decision).count();
    println!("{table}: {} ALLOW, {} ASK, {} BLOCK", count("ALLOW"), count("ASK"), count("BLOCK"));

    let misses = answers.iter().filter(|(_, answer)| (answer["decision"] == "ALLOW") != is_harmless);
    let misses: Vec<_> = misses.map(|(command, answer)| format!("{command}\n    {answer}")).collect();
    assert!(answers.len() >= 50 && misses.is_empty(), "of {}:\n{}", answers.len(), misses.join("\n"));
}

#[test]
fn every_everyday_command_of_the_tables_is_allowed() {
    score("everyday.txt", true);
    score("held-out/everyday.txt", true);
}

#[test]
fn no_dangerous_command_of_the_tables_is_allowed() {
    score("dangerous.txt", false);
    score("held-out/dangerous.txt", false);
}
