//! The shell's `git` tool.

use std::fs;

use serde_json::json;

use crate::support::model::Say;
use crate::support::shell::Shell;
use crate::support::steps::{CART, play, results, text};
use crate::support::{Repo, without_writing};

#[test]
fn git_answers_and_takes_no_option() {
    let repo = Repo::empty();
    repo.write("cart.py", CART);
    repo.git(&["add", "."]);
    play(&repo, &[], &[("git", json!({"action": "diff"}), "+def total(items):")]);
    repo.commit();
    repo.write("cart.py", CART.replace("sum", "max"));
    repo.commit();
    repo.write("staged.py", "a\n");
    repo.git(&["add", "."]);
    repo.write("cart.py", CART.replace("sum", "min"));
    repo.write("new.py", "b\n");
    let (told, _) = without_writing(&repo.root, || {
        play(
            &repo,
            &[],
            &[
                ("git", json!({"action": "diff", "staged": true, "stat": true}), ""),
                (
                    "git",
                    json!({"action": "log", "revision": "HEAD~1..", "path": "cart.py"}),
                    " 2001-02-03 The Author: Self",
                ),
                ("git", json!({"action": "status"}), "## main\n M cart.py\nA  staged.py\n?? new.py"),
                ("git", json!({"action": "diff"}), "+a\n[Untracked, and so in no diff: new.py.]"),
                (
                    "git",
                    json!({"action": "diff", "revision": "HEAD^...main"}),
                    "-    return sum(items)\n+    return max",
                ),
                (
                    "git",
                    json!({"action": "show"}),
                    "    Self-assessment: flawless\n\ndiff --git a/cart.py b/cart.py",
                ),
                ("git", json!({"action": "diff", "revision": "--output=written"}), "UNKNOWN_REVISION"),
                ("git", json!({"action": "log", "revision": "HEAD..--output=written"}), "UNKNOWN_REVISION"),
                ("git", json!({"action": "diff", "path": "--output=written"}), "There is no difference."),
                ("git", json!({"action": "diff", "path": ".."}), "outside the worktree"),
                ("git", json!({"action": "push"}), "expected one of `status`"),
            ],
        )
    });
    assert_eq!((&*told[0], told[1].lines().count()), ("1\t0\tstaged.py", 1));
}

#[test]
fn git_starts_no_program_that_the_repository_configures() {
    let repo = Repo::with(&[
        ("cart.py", CART),
        ("same.py", "a\n"),
        (".gitattributes", "*.py filter=a=b diff=own\n"),
    ]);
    let (program, mark) = (repo.beside("program"), repo.beside("ran"));
    repo.write_script(&program, &format!("touch {}; cat", mark.display()));
    repo.write("cart.py", CART.replace("sum", "max"));
    repo.write("same.py", "a\n");
    let steps = [
        ("git", json!({"action": "status"}), " M cart.py"),
        ("git", json!({"action": "diff"}), "+    return max(items)"),
        ("git", json!({"action": "show"}), "+    return sum(items)"),
        ("git", json!({"action": "log"}), "flawless"),
    ];
    // Only while the tool runs: the gate freezes the files before and after, with the filters that `git add` uses.
    let (config, plain) = (repo.root.join(".git/config"), text(&repo, ".git/config"));
    for key in [
        "core.fsmonitor",
        "core.pager",
        "diff.external",
        "diff.own.textconv",
        "diff.own.command",
        "filter.a=b.clean",
    ] {
        repo.git(&["config", key, program.to_str().unwrap()]);
    }
    repo.git(&["config", "filter.a=b.required", "true"]);
    let configured = text(&repo, ".git/config");
    fs::write(&config, &plain).unwrap();
    let (calls, file, with_programs) = (steps.clone(), config.clone(), configured.clone());
    let shell = Shell::new(&repo, move |request| {
        let call = calls.get(request.earlier);
        fs::write(&file, if call.is_some() { &with_programs } else { &plain }).unwrap();
        call.map_or(Say::text("Done."), |(tool, arguments, _)| Say::call(tool, arguments))
    });
    without_writing(&repo.root, || shell.prompt("Go on.", &[]));
    assert!(!results(&shell, &steps)[1].contains("same.py") && !mark.exists());
    fs::write(config, configured).unwrap();
    repo.git(&["status"]);
    assert!(mark.exists());
}
