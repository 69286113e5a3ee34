//! What Git, a host and a build call: our hooks, and the link `ar`.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{CLIENT, Outcome, Repo, aws_key, contents, without_writing};

fn with_hooks(repo: &Repo) -> Value {
    repo.json(&["setup", "--yes", "--git-hook=pre-commit,pre-push"])
}

fn git(repo: &Repo, args: &[&str]) -> Outcome {
    repo.program("git").args(args).output().unwrap().into()
}

fn commit(repo: &Repo, path: &str, text: &str, flags: &[&str]) -> Outcome {
    repo.write(path, text);
    repo.git(&["add", path]);
    git(repo, &[&["commit", "--quiet", "--message=More"], flags].concat())
}

fn leak() -> String {
    format!("key = '{}'\n", aws_key())
}

#[test]
fn pre_commit_judges_what_is_staged_and_the_users_hook_still_runs() {
    let repo = Repo::with(&[("app.py", "")]).installed();
    repo.write_script(".git/hooks/pre-commit", "echo mine >&2\nexit 0");
    let before = contents(&repo.root.join(".git/hooks"));
    with_hooks(&repo);

    repo.write("unstaged.py", leak());
    let passed = commit(&repo, "a.py", "a = 1\n", &[]);
    assert!(
        passed.status == 0 && passed.stderr.contains("found no error") && passed.stderr.ends_with("mine\n"),
        "{passed}"
    );
    // With `--all`, Git stages into an index of its own.
    repo.write("app.py", leak());
    let stopped = git(&repo, &["commit", "--all", "--message=Leak"]);
    assert!(
        stopped.status == 1 && stopped.stderr.contains("app.py:1") && stopped.stderr.contains("--no-verify"),
        "{stopped}"
    );

    repo.json(&["setup", "--remove"]);
    assert_eq!(contents(&repo.root.join(".git/hooks")), before);
}

#[test]
fn pre_push_judges_each_pushed_branch_and_passes_gits_list_on() {
    let origin = Repo::with(&[("app.py", "")]).installed();
    let repo = origin.clone_to("clone", &[]);
    repo.write_script(".git/hooks/pre-push", "");
    repo.write(
        ".git/hooks/pre-push",
        "#!/usr/bin/env perl\nprint $ARGV[0], ' ', (split ' ', <STDIN>)[2], qq(\\n);\n",
    );
    let before = contents(&repo.root.join(".git/hooks"));
    with_hooks(&repo);
    for (branch, text) in [("bad", leak()), ("good", "a = 1\n".into())] {
        repo.git(&["switch", "--quiet", "--create", branch, "main"]);
        commit(&repo, "a.py", &text, &["--no-verify"]);
    }

    let stopped = git(&repo, &["push", "origin", "good", "bad"]);
    assert!(stopped.status == 1 && stopped.text().contains("a.py:1"), "{stopped}");
    let passed = git(&repo, &["push", "origin", "good"]);
    assert!(passed.status == 0 && passed.text().ends_with("origin refs/heads/good\n"), "{passed}");
    // What the remote already has is not judged again, nor is a deletion.
    repo.git(&["push", "--no-verify", "origin", "bad"]);
    repo.git(&["switch", "--quiet", "bad"]);
    commit(&repo, "b.py", "b = 1\n", &[]);
    repo.git(&["push", "origin", "bad", ":good"]);

    repo.json(&["setup", "--remove"]);
    assert_eq!(contents(&repo.root.join(".git/hooks")), before);
}

#[test]
fn pre_push_leaves_out_what_a_rebase_brought_and_says_when_nothing_is_left() {
    let origin = Repo::with(&[("app.py", "")]).installed();
    let repo = origin.clone_to("clone", &[]);
    with_hooks(&repo);
    repo.git(&["switch", "--quiet", "--create", "mine"]);
    assert!(git(&repo, &["push", "origin", "mine"]).text().contains("checked nothing"));
    commit(&repo, "a.py", "a = 1\n", &[]);
    repo.git(&["push", "origin", "mine"]);
    commit(&origin, "theirs.py", &leak(), &[]);
    repo.git(&["pull", "--quiet", "--rebase", "origin", "main"]);
    repo.git(&["push", "--force", "origin", "mine"]);
    assert_eq!(crate::support::column(&repo.json(&["report"])["files"], &["path"]), ["a.py"]);
}

#[test]
fn one_script_under_several_names_reviews_only_as_our_hooks() {
    let repo = Repo::with(&[("app.py", "")]).installed();
    repo.write_script("hook", "true");
    for name in ["pre-commit", "pre-push", "post-checkout"] {
        std::os::unix::fs::symlink("../../hook", repo.root.join(".git/hooks").join(name)).unwrap();
    }
    let before = contents(&repo.root);
    with_hooks(&repo);
    assert_eq!(repo.run(&["setup", "--check"]).status, 0);
    repo.json(&["setup", "--remove"]);
    assert_eq!(contents(&repo.root), before);

    with_hooks(&repo);
    assert_eq!(commit(&repo, "a.py", &leak(), &[]).status, 1);
    assert_eq!(git(&repo, &["checkout", "--quiet", "-b", "other"]).to_string(), "[exit 0]");
}

#[test]
fn a_hook_is_not_put_where_it_or_the_users_would_not_run() {
    let repo = Repo::with(&[("app.py", "")]).installed();
    let refusal = || repo.problem(&["setup", "--dry-run", "--git-hook=pre-commit"])["message"].to_string();
    repo.write_script(".git/hooks/pre-commit", "");
    repo.write(".git/hooks/pre-commit", "#!/usr/bin/env perl\nexit 1 if $0 =~ /pre-commit$/;\n");
    assert!(refusal().contains("its own name"));
    for off in ["", "/dev/null"] {
        repo.git(&["config", "core.hooksPath", off]);
        assert!(refusal().contains("switches hooks off"));
    }
}

#[test]
fn a_hook_that_other_repositories_share_is_announced_and_goes_only_by_name() {
    let repo = Repo::with(&[("app.py", "")]).installed();
    repo.git(&["config", "core.hooksPath", "../shared"]);
    assert!(with_hooks(&repo)["advice"].to_string().contains("Every repository"));
    repo.json(&["setup", "--remove"]);
    assert!(repo.beside("shared/pre-commit").exists());
    repo.json(&["setup", "--remove", "--git-hook=pre-commit"]);
    assert!(!repo.beside("shared/pre-commit").exists());
}

#[test]
fn huskys_folder_is_used_before_it_is_installed_and_below_its_preamble() {
    let preamble = "#!/usr/bin/env sh\n. \"$(dirname -- \"$0\")/_/husky.sh\"\n";
    let repo = Repo::with(&[(".husky/pre-commit", preamble)]).installed();
    assert!(with_hooks(&repo)["advice"].to_string().contains("Install Husky"));
    let script = fs::read_to_string(repo.root.join(".husky/pre-commit")).unwrap();
    assert!(script.strip_prefix(preamble).unwrap().contains("hook pre-commit"));
}

#[test]
fn only_setup_edits_a_tracked_hooks_folder_and_it_names_the_file() {
    let repo = Repo::with(&[("app.py", "")]).installed();
    repo.write_script("hooks/pre-commit", "true");
    repo.commit();
    repo.git(&["config", "core.hooksPath", "./hooks/"]);
    without_writing(&repo.root, || repo.json(&["review"]));
    let changes = crate::support::column(&with_hooks(&repo.at("hooks"))["changes"], &["action", "path"]);
    assert_eq!(changes[1..], ["edit hooks/pre-commit", "create hooks/pre-push"]);
    assert_eq!(commit(&repo, "a.py", &leak(), &[]).status, 1);
}

#[test]
fn a_hook_that_cannot_run_lets_the_commit_through_and_says_so() {
    let repo = Repo::with(&[("app.py", "")]).installed();
    with_hooks(&repo);
    let missing = commit(&repo.env("PATH", repo.beside("tools")), "a.py", &leak(), &[]);
    assert!(missing.status == 0 && missing.stderr.contains("nothing was reviewed"), "{missing}");
    repo.configure(json!({"unknown": 1}));
    let broken = commit(&repo, "b.py", &leak(), &[]);
    assert!(broken.status == 0 && broken.stderr.contains("CONFIG_INVALID"), "{broken}");
}

#[test]
fn the_pre_tool_hook_keeps_each_agent_to_its_own_tools_and_never_exits_with_2() {
    let repo = Repo::empty();
    let answer = |input: String| {
        let mut hook = repo.program(CLIENT);
        let hook =
            hook.args(["hook", "pre-tool", "--host", "codex"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut hook = hook.stderr(Stdio::piped()).spawn().unwrap();
        hook.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let outcome = Outcome::from(hook.wait_with_output().unwrap());
        assert_eq!(outcome.status, 0);
        outcome.text().contains(r#""permissionDecision":"deny""#)
    };
    let call = |agent: Value, tool: &str| json!({"agent_type": agent, "tool_name": tool}).to_string();
    assert!(answer(call("agent-review-test".into(), "apply_patch")));
    assert!(answer(call("agent-review-test".into(), "mcp__other__write")));
    assert!(answer(call("agent-review-test".into(), "mcp__agent_review__submit_findings")));
    assert!(!answer(call("agent-review-test".into(), "mcp__agent_review_test__submit_findings")));
    assert!(answer(call(Value::Null, "mcp__agent_review_test__submit_findings")));
    assert!(!answer(call(Value::Null, "apply_patch")) && !answer("{".into()));
    assert_eq!(repo.run(&["hook", "pre-tool", "--host", "newer"]).status, 1);
}

#[test]
fn with_the_link_first_on_path_a_static_library_still_builds() {
    let repo = Repo::with(&[
        ("one.c", "int one(void) { return 1; }"),
        ("main.c", "int one(void); int main(void) { return !one(); }"),
    ]);
    repo.at("..").json(&["setup", "--yes", "--link-ar"]);
    let (folder, link) = (repo.beside(".local/bin"), repo.beside(".local/bin/ar"));
    let repo = repo.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    let shell = |script: &str| Outcome::from(repo.program("sh").args(["-ec", script]).output().unwrap());

    let built = shell(
        "command -v ar; cc -c one.c; ar rcs libone.a one.o; ar t libone.a; cc main.c libone.a; ./a.out",
    );
    assert_eq!(built.to_string(), format!("{}\none.o\n[exit 0]", link.display()));
    assert!(!shell("ar --version").text().contains("agent-review"));
    assert_eq!(
        shell("ar t missing.a").status,
        shell(&format!("PATH={} ar t missing.a", std::env::var("PATH").unwrap())).status
    );
    assert_eq!(shell("ar --json review").reply()["scope"], "working-tree");
    assert!(shell(&format!("PATH={} ar t libone.a", folder.display())).stderr.contains("ARCHIVER_NOT_FOUND"));

    repo.json(&["setup", "--remove", "--link-ar"]);
    assert!(fs::symlink_metadata(&link).is_err());
    repo.write_script(&link, "true");
    assert_eq!(repo.error(&["setup", "--yes", "--link-ar"]), "FILE_LEFT_ALONE");
}
