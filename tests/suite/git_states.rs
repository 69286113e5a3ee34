//! What changed agrees with Git in every state that a repository can be in.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use crate::support::{CLIENT, Repo, column, finding, without_writing};

const TEN_LINES: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\n";

/// On branch `topic`: `committed` is committed, `staged` staged and `untracked` neither. `main` has moved on.
fn at_every_stage(repo: Repo) -> Repo {
    repo.write("base", "base");
    repo.commit();
    repo.git(&["branch", "topic"]);
    repo.write("on-main", "later");
    repo.commit();
    repo.git(&["switch", "--quiet", "topic"]);
    repo.write("committed", "committed");
    repo.commit();
    repo.write("staged", "staged");
    repo.git(&["add", "staged"]);
    repo.write("untracked", "untracked");
    repo
}

pub fn check_every_scope(repo: Repo) {
    let repo = at_every_stage(repo);
    let added = |flags: &[&str]| {
        without_writing(&repo.root, || column(&repo.prepare(flags).prepared["files"], &["path"]))
    };
    assert_eq!(added(&[]), ["staged", "untracked"]);
    assert_eq!(added(&["--scope", "staged"]), ["staged"]);
    assert_eq!(added(&["--scope", "branch"]), ["committed"]);
    assert_eq!(added(&["--base", "main", "--uncommitted"]), ["committed", "staged", "untracked"]);
    assert_eq!(added(&["--commit", "main"]), ["on-main"]);
    assert_eq!(added(&["--commit", "main~1"]), ["base"]);
    assert_eq!(repo.prepare(&[]).read("base", "candidate"), b"base");
}

#[test]
fn each_scope_takes_its_own_change() {
    check_every_scope(Repo::empty());
}

#[test]
fn sha256_repositories_are_like_any_other() {
    check_every_scope(Repo::init(&["--object-format=sha256"]));
}

#[test]
fn a_split_index_is_read_and_not_rewritten() {
    let repo = Repo::empty();
    repo.git(&["config", "core.splitIndex", "true"]);
    repo.git(&["config", "core.untrackedCache", "true"]);
    check_every_scope(repo);
}

#[test]
fn before_the_first_commit_the_base_is_empty() {
    let repo = Repo::empty();
    repo.write("staged", "a");
    repo.git(&["add", "staged"]);
    repo.write("untracked", "b");
    assert_eq!(repo.prepare(&["--scope", "staged"]).files(), ["ADDED staged"]);
    assert_eq!(repo.prepare(&[]).files(), ["ADDED staged", "ADDED untracked"]);
    assert_eq!(repo.error(&["prepare", "--scope", "commit"]), "UNKNOWN_REVISION");
}

#[test]
fn a_linked_worktree_of_a_bare_clone_has_its_own_change() {
    let bare = Repo::with(&[("a", "a")]).clone_to("bare:1.git", &["--bare"]);
    let [one, two] = ["one", "two"].map(|name| {
        bare.git(&["worktree", "add", "--quiet", "-b", name, &format!("../{name}")]);
        let worktree = bare.at(bare.beside(name));
        worktree.write(name, name);
        worktree
    });
    assert_eq!(one.prepare(&[]).files(), ["ADDED one"]);
    assert_eq!(two.prepare(&[]).files(), ["ADDED two"]);
    assert_eq!(column(&one.json(&["report"])["files"], &["path"]), ["one"]);
    assert_eq!(bare.error(&["prepare"]), "NOT_A_REPOSITORY");
}

#[test]
fn a_hook_reviews_what_is_being_committed_and_leaves_no_trace_in_the_daemon() {
    let main = Repo::with(&[("sub/a", "a"), ("b", "b")]);
    main.git(&["worktree", "add", "--quiet", "../linked"]);
    let linked = main.at(main.beside("linked"));
    let review = format!("'{CLIENT}' prepare --scope staged --json");
    let hook = format!(
        "cd sub && {review} > ../../own.json && {review} --repository '{}' > ../../other.json",
        main.root.display()
    );
    main.write_script(".git/hooks/pre-commit", &hook);
    main.write("b", "staged in main");
    main.git(&["add", "b"]);
    linked.write("sub/a", "only in the temporary index");
    linked.git(&["commit", "--quiet", "--all", "--message", "Edit"]);

    let files = |name| {
        column(
            &serde_json::from_slice::<serde_json::Value>(&fs::read(main.beside(name)).unwrap()).unwrap()["files"],
            &["path"],
        )
    };
    assert_eq!(files("own.json"), ["sub/a"]);
    assert_eq!(files("other.json"), ["b"]);
    assert_eq!(main.prepare(&[]).files(), ["MODIFIED b"]);
}

#[test]
fn paths_are_from_the_root_even_in_a_subfolder() {
    let repo = Repo::with(&[("src/a", "a"), ("docs/b", "b")]);
    repo.write("src/a", "new");
    repo.write("docs/b", "new");
    assert_eq!(repo.at("src").prepare(&[]).files(), ["MODIFIED docs/b", "MODIFIED src/a"]);

    let filtered = repo.at("docs").prepare(&["--path", "./src/"]);
    assert_eq!(
        (filtered.files(), filtered.warnings()),
        (vec!["MODIFIED src/a".into()], vec!["CHANGES_FILTERED_OUT".into()])
    );
    assert_eq!(filtered.read("docs/b", "candidate"), b"b");
    assert_eq!(filtered.status()["drift"]["diverged"], false);
}

#[test]
fn a_submodule_pointer_is_a_change_that_nobody_read() {
    let repo = Repo::with(&[("a", "a")]);
    let library = repo.clone_to("library", &[]);
    repo.git(&["submodule", "add", "--quiet", library.root.to_str().unwrap(), "lib"]);
    repo.commit();
    let old = repo.at("lib").git(&["rev-parse", "HEAD"]);
    repo.at("lib").commit();
    repo.at("lib").write("a", "dirty");
    repo.git(&["config", "diff.submodule", "diff"]);
    repo.git(&["config", "diff.ignoreSubmodules", "all"]);

    let review = without_writing(&repo.root, || repo.prepare(&[]));
    assert_eq!(review.files(), ["MODIFIED lib"]);
    assert_eq!(review.warnings(), ["NESTED_CHANGES_NOT_FROZEN"]);
    let context = review.context("test");
    assert!(context.contains(&old) && context.contains(&repo.at("lib").git(&["rev-parse", "HEAD"])));
    let report = review.cover().finalize();
    assert_eq!(report["outcome"], "INCOMPLETE");
    assert!(report["blindSpots"].to_string().contains("lib (submodule, contents not read)"));

    repo.git(&["add", "lib"]);
    let staged = repo.json(&["review", "--scope", "staged"]);
    assert_eq!(column(&staged["files"], &["path", "kind"]), ["lib SUBMODULE"]);
    assert_eq!(staged["outcome"], "INCOMPLETE");
}

#[test]
fn nested_repositories_are_named_whether_or_not_they_have_a_commit() {
    let repo = Repo::with(&[("a", "a")]);
    for name in ["born", "unborn"] {
        repo.write(format!("{name}/file"), "x");
        repo.at(name).git(&["init", "--quiet"]);
    }
    repo.at("born").commit();
    let review = repo.prepare(&[]);
    assert_eq!(column(&review.prepared["files"], &["path", "kind"]), ["born SUBMODULE"]);
    assert!(review.prepared["warnings"][0]["message"].as_str().unwrap().contains("unborn"));
}

#[test]
fn the_users_diff_settings_change_nothing_and_run_nothing() {
    let repo =
        Repo::with(&[("old", TEN_LINES), ("gone", "bye\n"), (".gitattributes", "* diff=spy\nnew -diff\n")]);
    repo.remove("old");
    repo.remove("gone");
    repo.write("new", TEN_LINES.replace("five", "5"));
    let plain = repo.prepare(&[]);

    let spy = repo.beside("spy");
    repo.write_script(&spy, &format!("touch '{}'", repo.beside("ran").display()));
    repo.write_script(".git/hooks/post-index-change", &format!("'{}'", spy.display()));
    for key in ["diff.external", "diff.spy.textconv", "diff.spy.command", "core.fsmonitor"] {
        repo.git(&["config", key, spy.to_str().unwrap()]);
    }
    for (key, value) in [
        ("hook.spy.event", "post-index-change"),
        ("hook.spy.command", spy.to_str().unwrap()),
        ("diff.renames", "false"),
        ("diff.noprefix", "true"),
        ("color.ui", "always"),
        ("status.showUntrackedFiles", "no"),
    ] {
        repo.git(&["config", key, value]);
    }
    let review = repo.prepare(&[]);
    assert_eq!(review.hash, plain.hash);
    assert_eq!(
        column(&review.prepared["files"], &["status", "path", "oldPath", "additions", "deletions"]),
        ["DELETED gone 0 1", "RENAMED new old 1 1"]
    );
    assert!(review.context("test").contains("    5 - five\n    5 + 5"));
    assert_eq!(review.read("old", "base"), TEN_LINES.as_bytes());
    assert_eq!(repo.error(&["read", "old"]), "PATH_OUTSIDE_SNAPSHOT");
    assert!(!repo.beside("ran").exists());
}

#[test]
fn any_file_name_can_be_listed_read_and_cited() {
    let repo = Repo::with(&[]);
    let mut names =
        vec!["tab\t", "new\nline", "\"quote\"", "back\\slash", "é", "-dash", ":(glob)*", " space ", "100%"];
    names.iter().for_each(|name| repo.write(name, format!("code {}", name.len())));
    repo.write(OsStr::from_bytes(b"caf\xe9"), "code 14");
    names.push("bytes://caf%E9");

    let review = repo.prepare(&[]);
    assert_eq!(review.files().len(), names.len());
    for (index, name) in names.into_iter().enumerate() {
        assert!(review.files().contains(&format!("ADDED {name}")), "{name}");
        assert_eq!(review.read(name, "candidate"), format!("code {}", name.len()).as_bytes());
        let accepted = review.submit("test", &[finding(&format!("f{index}"), name, 1, "code")]);
        assert_eq!(accepted["findings"][0]["location"]["path"], name);
    }
}

#[test]
fn modes_links_and_binaries_are_changes_of_their_own_kind() {
    let repo = Repo::with(&[("run", "#!/bin/sh\ntrue\n"), ("file", "text"), ("latin", "a\n")]);
    repo.write_script("run", "true");
    repo.remove("file");
    symlink("/etc/hostname", repo.root.join("file")).unwrap();
    repo.write("image", b"\x89PNG\0\xff");
    repo.write("latin", b"a\ncaf\xe9\n");

    let review = repo.prepare(&[]);
    assert_eq!(
        column(&review.prepared["files"], &["status", "path", "kind"]),
        [
            "TYPE_CHANGED file TEXT",
            "ADDED image BINARY",
            "MODIFIED latin LOSSY_TEXT",
            "MODIFIED run SAME_CONTENT"
        ]
    );
    assert_eq!(review.read("file", "candidate"), b"/etc/hostname");
    assert_eq!(review.read("image", "candidate"), b"\x89PNG\0\xff");
    let context = review.context("test");
    assert!(context.contains("decoded with replacements") && context.contains("    2 + caf\u{FFFD}"));
    assert!(context.contains("mode 100644 → 100755"));
}

#[test]
fn line_ending_conversion_gives_the_lines_that_git_reports() {
    let crlf = TEN_LINES.replace('\n', "\r\n");
    let repo = Repo::with(&[("kept-crlf", &crlf), ("converted", TEN_LINES)]);
    repo.git(&["config", "core.autocrlf", "true"]);
    repo.git(&["config", "core.safecrlf", "false"]);
    repo.write("kept-crlf", crlf.replace("two", "2"));
    repo.git(&["add", "kept-crlf"]);
    repo.write("kept-crlf", crlf.replace("two", "2").replace("nine", "9"));
    repo.write("converted", crlf.replace("six", "6"));

    let counts = |flags: &[&str]| {
        without_writing(&repo.root, || column(&repo.prepare(flags).prepared["files"], &["path", "additions"]))
    };
    assert_eq!(counts(&["--scope", "staged"]), ["kept-crlf 1"]);
    assert_eq!(counts(&[]), ["converted 1", "kept-crlf 2"]);
    let context = repo.prepare(&[]).context("test");
    assert!(["    2 + 2", "    6 + 6", "    9 + 9"].iter().all(|line| context.contains(line)), "{context}");
    assert_eq!(repo.prepare(&[]).read("converted", "candidate"), TEN_LINES.replace("six", "6").as_bytes());
}

#[test]
fn a_clean_filter_and_ignore_rules_decide_what_is_stored() {
    let repo = Repo::with(&[
        (".gitattributes", "*.up filter=upper\n"),
        (".gitignore", "*.log\n"),
        ("sub/.gitignore", "!keep.log\n"),
    ]);
    repo.git(&["config", "filter.upper.clean", "tr a-z A-Z"]);
    for name in ["a.up", "drop.log", "sub/keep.log", "intended"] {
        repo.write(name, name);
    }
    repo.git(&["add", "--intent-to-add", "intended"]);
    let review = repo.prepare(&[]);
    assert_eq!(review.files(), ["ADDED a.up", "ADDED intended", "ADDED sub/keep.log"]);
    assert_eq!(review.read("a.up", "candidate"), b"A.UP");
    assert!(repo.prepare(&["--scope", "staged"]).files().is_empty());
}

#[test]
fn what_hides_edits_from_git_is_warned_of() {
    let repo = Repo::with(&[("local", "a"), (".gitignore", "")]);
    repo.git(&["update-index", "--assume-unchanged", "local"]);
    repo.write("local", "edited");
    repo.write(".gitignore", "backdoor.py\n");
    assert_eq!(repo.prepare(&[]).warnings(), ["EDITS_HIDDEN_FROM_GIT", "GIT_RULES_CHANGED"]);
}

#[test]
fn a_folder_that_git_may_not_read_is_warned_of() {
    let repo = Repo::with(&[("closed/a", "a")]);
    repo.write("closed/a", "edited");
    let repo = repo.unprivileged();
    let allow =
        |mode| fs::set_permissions(repo.root.join("closed"), fs::Permissions::from_mode(mode)).unwrap();
    for (mode, hidden) in [(0o644, "closed/a"), (0o000, "closed")] {
        assert_eq!(repo.prepare(&[]).files(), ["MODIFIED closed/a"]);
        allow(mode);
        let reviews = [(); 3].map(|()| repo.prepare(&[]));
        allow(0o755);
        for review in reviews {
            assert_eq!(
                column(&review.prepared["warnings"], &["code", "message"]),
                [format!("EDITS_HIDDEN_FROM_GIT Git has no permission to look into {hidden}.")]
            );
        }
    }
}

#[test]
fn the_untracked_cache_does_not_hide_a_folder_that_git_may_not_read() {
    let repo = Repo::with(&[("a", "a")]);
    repo.write("a", "edited");
    repo.write("closed/new", "new");
    repo.git(&["config", "core.untrackedCache", "true"]);
    repo.git(&["config", "status.showUntrackedFiles", "all"]);
    let repo = repo.unprivileged();
    let closed = fs::File::open(repo.root.join("closed")).unwrap();
    // Git trusts its cache only for folders that are older than the index.
    let long_ago = SystemTime::now() - Duration::from_secs(3600);
    for folder in [&closed, &fs::File::open(&repo.root).unwrap()] {
        folder.set_modified(long_ago).unwrap();
    }
    closed.set_permissions(fs::Permissions::from_mode(0o000)).unwrap();
    repo.git(&["status"]);
    assert_eq!(repo.program("git").arg("status").output().unwrap().stderr, b"", "the cache is not in use");
    let warnings = repo.prepare(&[]).warnings();
    closed.set_permissions(fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(warnings, ["EDITS_HIDDEN_FROM_GIT"]);
}

#[test]
fn a_commit_may_be_named_by_its_message_and_have_a_malformed_author() {
    let repo = Repo::with(&[("a", "a")]);
    assert_eq!(repo.prepare(&["--commit", ":/flawless"]).files(), ["ADDED a"]);

    let tree = repo.git(&["rev-parse", "HEAD^{tree}"]);
    repo.write(
        "../commit",
        format!("tree {tree}\nauthor none 1 +0000\ncommitter none 1 +0000\n\nImported\n"),
    );
    let commit = repo.git(&["hash-object", "-t", "commit", "--literally", "-w", "../commit"]);
    repo.git(&["update-ref", "HEAD", &commit]);
    repo.write("a", "edited");
    assert_eq!(repo.prepare(&[]).files(), ["MODIFIED a"]);
}

#[test]
fn a_change_may_lie_in_more_packs_than_the_shell_allows_open_files() {
    const PACKS: usize = 64;
    let repo = Repo::with(&[]);
    let commit = |number| {
        let from = if number == 0 { "from refs/heads/main^0\n" } else { "" };
        format!(
            "commit refs/heads/main\ncommitter A <a@example.com> 1 +0000\ndata 0\n{from}\
             M 644 inline {number}\ndata 2\n{number:02}\ncheckpoint\n"
        )
    };
    repo.write("../stream", (0..PACKS).map(commit).collect::<String>());
    let script = format!(
        "git -c fastimport.unpackLimit=0 fast-import --quiet <../stream && ulimit -Sn {PACKS} && \"$0\" daemon start"
    );
    assert!(repo.program("sh").args(["-c", &script, CLIENT]).output().unwrap().status.success());
    assert_eq!(repo.prepare(&["--base", &format!("HEAD~{PACKS}")]).files().len(), PACKS);
}

#[test]
fn paths_outside_a_sparse_checkout_are_not_deletions() {
    let repo = Repo::with(&[("in/a", "a"), ("out/b", "b")]);
    repo.git(&["sparse-checkout", "set", "--cone", "--sparse-index", "in"]);
    repo.write("in/a", "edited");
    let review = without_writing(&repo.root, || repo.prepare(&[]));
    assert_eq!((review.files(), review.warnings()), (vec!["MODIFIED in/a".into()], vec![]));
    assert_eq!(review.read("out/b", "candidate"), b"b");
}

#[test]
fn a_shallow_boundary_is_an_error_and_never_a_guessed_base() {
    let origin = at_every_stage(Repo::empty());
    let both = origin.clone_to("both", &["--depth=1", "--no-single-branch"]);
    assert_eq!(both.error(&["prepare", "--base", "origin/main"]), "SHALLOW_HISTORY");
    assert_eq!(both.error(&["prepare", "--scope", "commit"]), "SHALLOW_HISTORY");

    origin.git(&["symbolic-ref", "HEAD", "refs/heads/main"]);
    let alone = origin.clone_to("alone", &["--depth=1", "--branch=topic"]);
    let problem = without_writing(&alone.root, || alone.problem(&["review"]));
    assert!(
        problem["code"] == "SHALLOW_HISTORY" && problem["hint"].as_str().unwrap().contains("--unshallow")
    );
    alone.write("base", "edited");
    assert_eq!(alone.prepare(&[]).files(), ["MODIFIED base"]);
}

#[test]
fn a_partial_clone_is_never_fetched_into() {
    let origin = Repo::with(&[("a", "old")]);
    origin.write("a", "new");
    origin.write("old", TEN_LINES);
    origin.commit();
    // To pair a rename, Git itself wants the old file.
    origin.remove("old");
    origin.write("renamed", TEN_LINES.replace("five", "5"));
    origin.commit();
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    let partial = origin.clone_to("partial", &["--filter=blob:none"]);
    partial.git(&["config", "protocol.file.allow", "always"]);
    assert_eq!(
        without_writing(&partial.root, || partial.error(&["prepare", "--scope", "commit"])),
        "OBJECT_MISSING"
    );
    partial.write("a", "newer");
    assert_eq!(partial.prepare(&[]).files(), ["MODIFIED a"]);
}

#[test]
fn a_merge_in_progress_is_reviewed_as_it_stands_on_disk() {
    let repo = Repo::with(&[("a", "base\n")]);
    repo.git(&["branch", "other"]);
    for (branch, text) in [("other", "theirs\n"), ("main", "ours\n")] {
        repo.git(&["switch", "--quiet", branch]);
        repo.write("a", text);
        repo.commit();
    }
    assert!(!repo.program("git").args(["merge", "other"]).output().unwrap().status.success());

    let report = without_writing(&repo.root, || repo.json(&["review"]));
    assert_eq!(column(&report["diagnostics"], &["ruleId", "path", "line"]), ["conflict-marker a 1"]);
    assert_eq!(column(&report["warnings"], &["code"]), ["OPERATION_IN_PROGRESS"]);
    assert_eq!(repo.error(&["prepare", "--scope", "staged"]), "UNMERGED_INDEX");
}

#[test]
fn the_default_branch_is_origins_then_a_usual_name_then_the_only_one() {
    let repo = Repo::with(&[("a", "a")]);
    repo.git(&["branch", "--move", "trunk"]);
    assert!(repo.prepare(&["--scope", "branch"]).files().is_empty());

    let clone = repo.clone_to("clone", &[]);
    clone.git(&["switch", "--quiet", "--create", "main"]);
    clone.write("b", "b");
    clone.commit();
    assert_eq!(clone.prepare(&["--scope", "branch"]).files(), ["ADDED b"]);

    repo.git(&["branch", "second"]);
    assert_eq!(repo.error(&["prepare", "--scope", "branch"]), "NO_DEFAULT_BRANCH");
}

#[test]
fn a_commit_in_progress_and_a_review_do_not_meet() {
    let repo = Repo::edited(&[]);
    repo.write(".git/index.lock", "held by the user's git");
    assert_eq!(without_writing(&repo.root, || repo.prepare(&[]).files()), ["MODIFIED app.py"]);
}

#[test]
fn commits_made_while_reviews_are_frozen_meet_no_lock() {
    let repo = Repo::edited(&[]);
    std::thread::scope(|scope| {
        let reviewing = scope.spawn(|| {
            for scope in ["working-tree", "staged"].repeat(5) {
                let files = repo.prepare(&["--scope", scope]).files();
                assert_eq!(files.contains(&"MODIFIED app.py".into()), scope == "working-tree", "{files:?}");
            }
        });
        for number in (0..).take_while(|_| !reviewing.is_finished()) {
            repo.write("count", format!("{number}\n"));
            repo.git(&["add", "count"]);
            repo.git(&["-c", "gc.auto=0", "commit", "--quiet", "--message", "Count"]);
        }
    });
}

#[test]
fn source_too_large_to_serve_is_named_and_prevents_clean() {
    let repo = Repo::edited(&[]);
    repo.write("huge.py", "a = 1\n".repeat(proto::limits::TEXT_BYTES as usize / 6 + 1));
    let report = repo.prepare(&[]).cover().finalize();
    assert_eq!(report["outcome"], "INCOMPLETE");
    let gaps = column(&report["blindSpots"], &["code", "message"]);
    assert!(
        gaps.iter().any(|gap| gap.starts_with("FILES_NOT_SERVED") && gap.contains("huge.py")),
        "{gaps:?}"
    );
}
