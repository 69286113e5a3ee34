//! The shell's built-in tools, as a model calls them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::model::Say;
use crate::support::shell::{Shell, Turn};
use crate::support::terminal::Terminal;
use crate::support::{Repo, aws_key, without_writing};

const CART: &str = "def total(items):\n    return sum(items)\n";

/// A tool, its arguments, and words of what the model has to be told.
type Step<'a> = (&'a str, Value, &'a str);

fn shell(repo: &Repo, steps: &[Step]) -> Shell {
    Shell::saying(
        repo,
        steps.iter().map(|(tool, arguments, _)| Say::call(tool, arguments)).collect::<Vec<_>>(),
    )
}

#[track_caller]
fn results(shell: &Shell, steps: &[Step]) -> Vec<String> {
    let requests = shell.model.requests_of("agent");
    assert!(requests.len() > steps.len(), "it ended after {:?}", shell.told());
    let last = |index: usize| requests[index].body["messages"].as_array().unwrap().last().unwrap().clone();
    let told: Vec<String> =
        (1..=steps.len()).map(|index| last(index)["content"].as_str().unwrap().into()).collect();
    let missed = steps.iter().zip(&told).filter(|((.., words), told)| !told.contains(words));
    let missed: String = missed.map(|(step, told)| format!("{step:?}\ngave {told:.2000}\n\n")).collect();
    assert!(missed.is_empty(), "{missed}");
    told
}

#[track_caller]
fn play(repo: &Repo, grants: &[&str], steps: &[Step]) -> (Vec<String>, Turn) {
    let shell = shell(repo, steps);
    let turn =
        shell.prompt("Go on.", &grants.iter().flat_map(|grant| ["--allow", grant]).collect::<Vec<_>>());
    (results(&shell, steps), turn)
}

fn read(path: &str) -> Step<'_> {
    ("read", json!({"path": path}), "1\t")
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"path": path, "old": old, "new": new})
}

fn text(repo: &Repo, path: &str) -> String {
    fs::read_to_string(repo.root.join(path)).unwrap()
}

fn mode(repo: &Repo, path: &str) -> u32 {
    fs::metadata(repo.root.join(path)).unwrap().permissions().mode() & 0o777
}

fn private_key() -> String {
    format!(
        "-----BEGIN RSA PRIVATE {0}-----\n{1}\n{1}\n-----END RSA PRIVATE {0}-----\n",
        "KEY",
        "Q7X2".repeat(16)
    )
}

#[test]
fn reading_is_paged_and_says_why_a_file_cannot_be_read() {
    let long: String = (1..=3000).map(|number| format!("line {number}\n")).collect();
    let repo = Repo::with(&[("long.txt", &long), ("src/empty", ""), (".gitignore", "out/\n")]);
    repo.write("out/wide.js", format!("{}needle;", "é".repeat(5000)));
    repo.write("out/key.txt", private_key());
    repo.write("out/logo.png", b"\x89PNG\0\0");
    fs::File::create(repo.root.join("out/huge.log")).unwrap().set_len(9 << 20).unwrap();
    assert!(repo.program("mkfifo").arg("out/pipe").status().unwrap().success());
    symlink("loop", repo.root.join("out/loop")).unwrap();
    let (told, turn) = play(
        &repo,
        &[],
        &[
            (
                "read",
                json!({"path": "long.txt"}),
                "1214\tline 1214\n[There is more: call again with `offset` 1215.]",
            ),
            (
                "read",
                json!({"path": "long.txt", "offset": 2999, "limit": 1}),
                "2999\tline 2999\n[There is more",
            ),
            ("read", json!({"path": "long.txt", "offset": 3001}), "no more than 3000 lines"),
            ("read", json!({"path": "src/empty"}), "The file is empty."),
            ("read", json!({"path": "out/wide.js"}), "é[… 3009 characters cut"),
            ("read", json!({"path": "out/key.txt", "offset": 3}), "3\t[REDACTED:private-key]"),
            ("read", json!({"path": "out/logo.png"}), "is not text"),
            ("read", json!({"path": "out/huge.log"}), "larger than 8 MiB"),
            ("read", json!({"path": "out/pipe"}), "is a pipe"),
            ("read", json!({"path": "out/loop"}), "a loop of links"),
            ("read", json!({"path": "src"}), "is a folder"),
            ("read", json!({"path": "gone.py"}), "there is no `gone.py`"),
            ("read", json!({"file": "long.txt"}), "missing field `path`"),
            ("search", json!({"pattern": "needle", "path": "out"}), "out/huge.log: not searched"),
            ("list", json!({}), ".gitignore  5 B\nlong.txt  28,893 B\nout/  (ignored)\nsrc/"),
            ("show_file", json!({"path": "long.txt", "line": 7}), "pointed to long.txt"),
        ],
    );
    assert!(told[13].ends_with(&format!("\nout/wide.js:1:…{}needle;", "é".repeat(50))), "{}", told[13]);
    assert_eq!(
        turn.events("OPEN"),
        [&json!({"type": "OPEN", "path": repo.root.join("long.txt"), "line": 7})]
    );
}

#[test]
fn a_page_fits_a_small_model_whole() {
    let repo = Repo::with(&[("long.txt", &"a line of text\n".repeat(2000))]);
    let steps = [("read", json!({"path": "long.txt"}), "There is more")];
    let shell = shell(&repo, &steps);
    let mut model = shell.model.entry("openai", "m");
    model["contextTokens"] = 16_000.into();
    shell.configure(json!({"models": {"main": model}}));
    shell.prompt("Go on.", &[]);
    assert!(!results(&shell, &steps)[0].contains("left out"));
}

#[test]
fn searches_honour_ignore_files_and_page() {
    let repo = Repo::with(&[
        (".gitignore", "out/\n"),
        (".github/ci.yml", "run: total\n"),
        ("src/cart.py", CART),
        ("src/deep/pay.py", "\u{FEFF}import cart\r\nTOTAL = 1\r\n"),
    ]);
    repo.write("out/built.py", CART);
    (0..450).for_each(|number| repo.write(format!("many/{number:03}.txt"), "hay\n"));
    let (told, _) = play(
        &repo,
        &[],
        &[
            ("glob", json!({"pattern": "*.py"}), ""),
            ("glob", json!({"pattern": "src/*.{py,js}"}), ""),
            ("search", json!({"pattern": "total"}), ""),
            (
                "search",
                json!({"pattern": "^total = 1$", "ignoreCase": true, "context": 3, "glob": "*.py"}),
                "",
            ),
            ("search", json!({"pattern": "(items)", "literal": true, "filesOnly": true, "path": "out"}), ""),
            (
                "search",
                json!({"pattern": "hay"}),
                "many/199.txt:1:hay\n[There is more: call again with `offset` 201.]",
            ),
            ("glob", json!({"pattern": "*.txt", "offset": 450}), ""),
            ("search", json!({"pattern": "total("}), "unclosed group"),
            ("glob", json!({"pattern": "src/[a"}), "is not valid"),
            ("search", json!({"pattern": "repositoryformatversion"}), "Nothing matches."),
            ("search", json!({"pattern": ".", "offset": 1_000_000_000}), "`offset` is too large"),
        ],
    );
    assert_eq!(
        told[..5],
        [
            "src/cart.py\nsrc/deep/pay.py",
            "src/cart.py",
            ".github/ci.yml:1:run: total\nsrc/cart.py:1:def total(items):",
            "src/deep/pay.py-1-import cart\nsrc/deep/pay.py:2:TOTAL = 1",
            "out/built.py: 2",
        ]
    );
    assert_eq!(told[6], "many/449.txt");
}

#[test]
fn no_tool_shows_what_read_refuses() {
    let repo =
        Repo::with(&[(".env", "WORD=plum\n"), (".env.example", "WORD=\n"), ("notes.txt", &private_key())]);
    repo.write(".env", "WORD=quince\n");
    repo.write("notes.txt", format!("id {}\n", aws_key()));
    repo.write("deploy/secrets.yaml", "WORD: quince\n");
    repo.write(".aws/tool.py", "def word():\n    return 'quince'\n");
    symlink(".env", repo.root.join("settings")).unwrap();
    let blob = repo.git(&["rev-parse", "HEAD:.env"]);
    let (told, _) = play(
        &repo,
        &[],
        &[
            ("search", json!({"pattern": "WORD"}), ""),
            ("glob", json!({"pattern": "{.env*,*.yaml}"}), ""),
            ("search", json!({"pattern": "WORD=q", "filesOnly": true}), "Nothing matches."),
            ("search", json!({"pattern": "AKIAQ"}), "Nothing matches."),
            ("search", json!({"pattern": "WORD", "path": "settings"}), "holds secrets"),
            ("read", json!({"path": "settings"}), "holds secrets"),
            ("symbols", json!({"name": "word"}), "definition"),
            ("git", json!({"action": "diff"}), "may hold secrets: .env."),
            ("git", json!({"action": "diff", "path": ".env"}), "may hold secrets: .env."),
            ("git", json!({"action": "show"}), "+WORD=\n"),
            ("git", json!({"action": "show", "revision": "HEAD:.env"}), "knows no commit"),
            ("git", json!({"action": "diff", "revision": blob, "path": ".env.example"}), "knows no commit"),
        ],
    );
    assert_eq!(told[..2], [".env.example:1:WORD=", ".env.example"]);
    assert!(told[7].contains("\n-[REDACTED:private-key]\n"), "{}", told[7]);
    for secret in ["plum", "quince", "Q7X2"] {
        assert!(!told.concat().contains(secret), "{told:#?}");
    }
}

#[test]
fn outside_the_worktree_reading_needs_approval_and_writing_is_refused() {
    let repo = Repo::with(&[("cart.py", CART)]);
    repo.write(repo.beside("elsewhere/notes.txt"), "outside\n");
    symlink(repo.beside("elsewhere"), repo.root.join("link")).unwrap();
    symlink(repo.beside("elsewhere/new.txt"), repo.root.join("dangling")).unwrap();
    symlink(".git/info", repo.root.join("info")).unwrap();
    play(
        &repo,
        &["edit"],
        &[
            ("read", json!({"path": "../elsewhere/notes.txt"}), "NOT_APPROVED"),
            ("read", json!({"path": "link/notes.txt"}), "NOT_APPROVED"),
            ("list", json!({"path": "link"}), "NOT_APPROVED"),
            ("glob", json!({"pattern": "*", "path": "link"}), "NOT_APPROVED"),
            ("search", json!({"pattern": "outside"}), "Nothing matches."),
        ],
    );
    let write = |path: &str, words| ("write", json!({"path": path, "content": "x\n"}), words);
    without_writing(&repo.beside("elsewhere"), || {
        play(
            &repo,
            &["edit", "read"],
            &[
                ("read", json!({"path": "link/notes.txt"}), "1\toutside"),
                ("edit", edit("link/notes.txt", "outside", "x"), "outside the worktree"),
                write("dangling", "outside the worktree"),
                write("new/../link/new.txt", "outside the worktree"),
                write("info/exclude", "Git's own files"),
                write("sub/.GIT/MERGE_MSG", "Git's own files"),
                write(".agent-review/config.yaml", "the guard refused"),
            ],
        )
    });
}

#[test]
fn an_edit_needs_a_reading_an_approval_and_one_place() {
    let repo =
        Repo::with(&[("cart.py", CART), ("keys.py", &format!("ID = '{}'\n", aws_key())), ("fixed", "a\n")]);
    fs::set_permissions(repo.root.join("fixed"), fs::Permissions::from_mode(0o444)).unwrap();
    without_writing(&repo.root, || {
        play(&repo, &[], &[read("cart.py"), ("edit", edit("cart.py", "sum", "max"), "NOT_APPROVED")]);
        play(
            &repo,
            &["edit"],
            &[
                ("edit", edit("cart.py", "sum", "max"), "FILE_CHANGED"),
                ("write", json!({"path": "cart.py", "content": ""}), "FILE_CHANGED"),
                read("cart.py"),
                ("edit", edit("cart.py", "items", "rows"), "several times"),
                ("edit", edit("cart.py", "\treturn", "x"), "copy it exactly"),
                ("edit", edit("cart.py", "sum", "sum"), "would change nothing"),
                ("edit", edit("gone.py", "a", "b"), "no such file"),
                ("read", json!({"path": "keys.py"}), "[REDACTED:aws-access-key]"),
                (
                    "write",
                    json!({"path": "keys.py", "content": "KEY = '[REDACTED:aws-access-key]'\n"}),
                    "redaction mark",
                ),
                ("edit", edit("keys.py", "ID = '[REDACTED:aws-access-key]'", ""), "redaction mark"),
                read("fixed"),
                ("edit", edit("fixed", "a", "b"), "read-only"),
            ],
        );
    });
    let (_, turn) = play(
        &repo,
        &["edit"],
        &[
            read("cart.py"),
            (
                "edit",
                json!({"path": "cart.py", "old": "items", "new": "rows", "all": true}),
                "Changed cart.py",
            ),
            ("edit", edit("./cart.py", "sum", "max"), "Changed cart.py"),
        ],
    );
    assert_eq!(text(&repo, "cart.py"), "def total(rows):\n    return max(rows)\n");
    let change =
        json!({"path": repo.root.join("cart.py"), "old": CART, "new": CART.replace("items", "rows")});
    assert_eq!(turn.events("TOOL_ENDED")[1]["changes"], json!([change]));
}

#[test]
fn an_edit_of_every_place_cannot_fill_the_memory() {
    let repo = Repo::with(&[("dots.txt", &"....\n".repeat(100_000))]);
    let all = json!({"path": "dots.txt", "old": ".", "new": "x".repeat(1_000), "all": true});
    play(&repo, &["edit"], &[read("dots.txt"), ("edit", all, "would grow too large")]);
}

#[test]
fn the_question_about_an_outside_folder_says_how_far_it_reaches() {
    let repo = Repo::with(&[("cart.py", CART)]);
    repo.write(repo.beside("elsewhere/notes.txt"), "outside\n");
    let steps = [("list", json!({"path": "../elsewhere"}), "notes.txt")];
    let (shell, mut terminal) = (shell(&repo, &steps), Terminal::open(&repo, &["shell"]));
    terminal.enter("Go on.").shows("and all that is below it").at_approval();
    terminal.approve("y").shows("Done.");
    results(&shell, &steps);
}

#[test]
fn a_file_that_changes_before_or_during_the_question_is_not_overwritten() {
    let repo = Repo::with(&[("cart.py", CART)]);
    let steps = [
        read("cart.py"),
        ("edit", edit("cart.py", "sum", "max"), "changed while the edit waited"),
        ("edit", edit("cart.py", "sum", "max"), "has changed since it was read"),
        ("write", json!({"path": "new.py", "content": "theirs\n"}), "changed while the edit waited"),
        ("ask_user", json!({"question": "Which name?", "options": ["a", "b"]}), "The user answered: basket"),
    ];
    let (shell, mine) = (shell(&repo, &steps), format!("{CART}# mine\n"));
    let mut terminal = Terminal::open(&repo, &["shell"]);
    terminal.enter("Go on.").at_approval();
    repo.write("cart.py", &mine);
    terminal.approve("y").shows("Write new.py").at_approval();
    repo.write("new.py", "mine\n");
    terminal.approve("y").shows("Answer:").press("basket\r").shows("Done.");
    results(&shell, &steps);
    assert_eq!([text(&repo, "cart.py"), text(&repo, "new.py")], [&*mine, "mine\n"]);
}

#[test]
fn files_keep_their_encoding_line_ends_and_permissions() {
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let repo = Repo::with(&[
        ("a.cs", "\u{FEFF}one\r\ntwo\r\n"),
        ("b.cs", "\u{FEFF}one\r\n"),
        ("c.cs", "\u{FEFF}one\r\ntwo"),
    ]);
    repo.write("wide.ps1", wide("\u{FEFF}één\r\n"));
    repo.write("old.c", b"/* caf\xe9 \x81 */\nint a;\n");
    repo.write_script("go.sh", "true");
    symlink("go.sh", repo.root.join("alias")).unwrap();
    play(
        &repo,
        &["edit"],
        &[
            ("read", json!({"path": "a.cs"}), "1\tone\n2\ttwo"),
            ("edit", edit("a.cs", "one\ntwo", "1\n2\n3"), "Changed"),
            read("b.cs"),
            ("write", json!({"path": "b.cs", "content": "1\n2\n"}), "Changed"),
            read("c.cs"),
            ("patch", json!({"diff": "--- c.cs\n+++ c.cs\n@@\n-one\n+1\n two\n+3\n"}), "Changed"),
            ("read", json!({"path": "wide.ps1"}), "1\téén"),
            ("edit", edit("wide.ps1", "één", "twee\n🙂"), "Changed"),
            ("read", json!({"path": "old.c"}), "café"),
            ("edit", edit("old.c", "int a", "int π"), "it is not UTF-8"),
            ("edit", edit("old.c", "int a", "int b"), "Changed"),
            read("alias"),
            ("edit", edit("alias", "true", "false"), "Changed go.sh"),
            (
                "write",
                json!({"path": "new/deep/file.txt", "content": "x\n"}),
                "Created new/deep/file.txt, with 1 line.",
            ),
        ],
    );
    let marked = ["a.cs", "b.cs", "c.cs"].map(|path| text(&repo, path));
    assert_eq!(marked, ["\u{FEFF}1\r\n2\r\n3\r\n", "\u{FEFF}1\r\n2\r\n", "\u{FEFF}1\r\ntwo\r\n3"]);
    assert_eq!(fs::read(repo.root.join("wide.ps1")).unwrap(), wide("\u{FEFF}twee\r\n🙂\r\n"));
    assert_eq!(fs::read(repo.root.join("old.c")).unwrap(), b"/* caf\xe9 \x81 */\nint b;\n");
    assert!(repo.root.join("alias").is_symlink());
    assert_eq!([mode(&repo, "go.sh"), mode(&repo, "new/deep/file.txt")], [0o755, mode(&repo, "old.c")]);
}

#[test]
fn a_diff_that_git_made_gives_the_same_files() {
    let long: String = (1..=30).map(|number| format!("-- row {number}\n")).collect();
    let repo = Repo::with(&[
        ("a/rows.sql", &long),
        ("é b.txt", "no end"),
        ("gone.txt", "bye\n"),
        ("same.txt", "kept\n"),
    ]);
    repo.write_script("go.sh", "one\ntwo\nthree\nfour");
    repo.commit();
    let wanted = repo.clone_to("wanted", &[]);
    wanted.write("a/rows.sql", long.replace("-- row 2\n", "++ two\n").replace("-- row 30\n", "end"));
    wanted.write("é b.txt", "an end\n");
    wanted.write("pkg/__init__.py", "");
    wanted.write("pkg/cart.py", CART);
    wanted.write_script("bin/go.sh", "one\ntwo\nthree\nfive");
    wanted.write("moved.txt", "kept\n");
    ["go.sh", "gone.txt", "same.txt"].iter().for_each(|path| wanted.remove(path));
    wanted.commit();
    let diff = String::from_utf8(wanted.git_bytes(&["diff", "HEAD^"])).unwrap();
    let mut steps = Vec::from(["a/rows.sql", "é b.txt", "gone.txt", "same.txt", "go.sh"].map(read));
    steps.push(("patch", json!({"diff": diff}), "Deleted gone.txt."));
    play(&repo, &["edit"], &steps);
    repo.commit();
    assert_eq!(repo.git(&["ls-tree", "-r", "HEAD"]), wanted.git(&["ls-tree", "-r", "HEAD"]));
}

#[test]
fn a_patch_is_applied_whole_or_not_at_all() {
    let repo = Repo::with(&[("cart.py", CART), ("other.py", "x = 1\ny = 2\n")]);
    symlink("other.py", repo.root.join("alias")).unwrap();
    let patch = |rest: &str, words| {
        let good = "--- a/cart.py\n+++ b/cart.py\n@@\n-def total(items):\n+def sum_up(items):\n";
        ("patch", json!({"diff": format!("{good}{rest}")}), words)
    };
    let new = |path: &str| format!("--- /dev/null\n+++ b/{path}\n@@\n+x\n");
    without_writing(&repo.root, || {
        play(
            &repo,
            &["edit"],
            &[
                read("cart.py"),
                patch("--- a/other.py\n+++ /dev/null\n", "FILE_CHANGED"),
                read("other.py"),
                patch(
                    "--- a/other.py\n+++ b/other.py\n@@\n x = 1\n-y = 3\n",
                    "hunk 1 does not fit at its line `y = 3`",
                ),
                patch("--- a/other.py\n+++ /dev/null\n@@\n-x = 1\n", "more lines than the hunks remove"),
                patch("--- a/alias\n+++ /dev/null\n", "through a link"),
                patch(&new("other.py"), "exists already"),
                patch(&new("../out.py"), "outside the worktree"),
                patch("old mode 100644\n", "do that with `run`"),
                patch("stray\n+lost\n", "line 6 of the diff"),
                // Only the disk knows that the second cannot be, and by then `cart.py` has been replaced.
                patch(&(new("twice/inner.py") + &new("twice")), "every file is as it was"),
            ],
        )
    });
}

#[test]
fn symbols_follow_the_files_on_disk_and_leave_no_review() {
    let repo = Repo::with(&[("cart.py", CART), ("other.py", "def total():\n    pass\n")]);
    let pay = "from cart import total\n\ndef pay(items):\n    return total(items)\n";
    let (told, _) = play(
        &repo,
        &[],
        &[
            (
                "symbols",
                json!({"name": "total", "path": "cart.py"}),
                "1 definition:\ncart.py:1: function total\n",
            ),
            ("symbols", json!({"name": "pay"}), "UNKNOWN_SYMBOL"),
        ],
    );
    assert!(told[0].contains("return sum(items)"));
    repo.write("pay.py", pay);
    play(
        &repo,
        &[],
        &[(
            "symbols",
            json!({"name": "total", "callers": true}),
            "1 caller of 2 definitions:\npay.py:4: in pay, of total in cart.py: return total(items)",
        )],
    );
    assert_eq!(repo.error(&["status"]), "UNKNOWN_REVIEW");
    assert_eq!(repo.json(&["daemon", "stop"])["running"], false);
    let ledger = rusqlite::Connection::open(repo.state().join("ledger.sqlite")).unwrap();
    assert_eq!(ledger.query_row("SELECT count(*) FROM reviews", [], |row| row.get(0)), Ok(0));
}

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

#[test]
fn todos_reach_the_user_and_the_gate_and_the_memory_needs_approval() {
    let repo = Repo::with(&[("cart.py", CART)]);
    let todos = |status: &str| json!({"todos": [{"text": "Add tax", "status": status}]});
    let add = json!({"action": "add", "text": "Prices are in cents.", "principle": true});
    let (_, turn) = play(
        &repo,
        &[],
        &[
            ("todos", todos("in_progress"), "1 of 1 open"),
            ("todos", todos("COMPLETED"), "marked complete with no edit or command"),
            ("todos", json!({"todos": [{"text": " ", "status": "pending"}]}), "1 to 200 characters"),
            ("memory", add.clone(), "NOT_APPROVED"),
            ("memory", json!({"action": "list"}), "The memory is empty."),
            ("ask_user", json!({"question": "Which rate?"}), "No answer came."),
        ],
    );
    let statuses: Vec<_> =
        turn.events("TODOS").iter().map(|event| event["todos"][0]["status"].clone()).collect();
    assert_eq!(statuses, ["IN_PROGRESS", "COMPLETED"]);
    // The user hears of the empty claim once, at delivery.
    assert!(!turn.text("NOTICE").contains("marked complete"));
    assert!(turn.events("DELIVERY")[0]["delivery"]["summary"].to_string().contains("marked complete"));
    let close = json!({"action": "close", "id": "m1", "text": "No longer."});
    play(&repo, &["tool:memory"], &[("memory", add, "Added principle M1.")]);
    play(
        &repo,
        &[],
        &[
            ("memory", close.clone(), "NOT_APPROVED"),
            ("memory", json!({"action": "list"}), "M1 (principle): Prices are in cents."),
        ],
    );
    play(
        &repo,
        &["tool:memory"],
        &[("memory", close.clone(), "Closed principle M1."), ("memory", close, "UNKNOWN_MEMORY")],
    );
}

/// A loopback server's host and port, and the paths that it was asked for. `answer` gives what follows `HTTP/1.1 `.
fn site(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, asked) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<String>>>::default());
    let served = (listener.local_addr().unwrap().to_string(), asked.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            asked.lock().unwrap().push(path.into());
            let _ = stream.write_all(&[b"HTTP/1.1 ", &answer(path)[..]].concat());
        }
    });
    served
}

#[test]
fn a_page_comes_as_text_and_only_from_an_approved_host() {
    const PAGE: &[u8] =
        b"<meta charset=latin1><title>Caf\xe9</title><script>if (a<b) hide('<p>')</script><nav>Menu</nav>\
        <h2>Use</h2><p>Call  <code>pay</code> &amp;\n see <a href=/more>more</a>.<ul><li><p>One<li>Two</ul>\
        <pre><code>if a:\n    <b>b()</b>\n</code></pre><table><tr><td>x<td>y</table>";
    let (other, asked_other) = site(|_| b"200 OK\r\n\r\nother".into());
    let away = format!("302 Found\r\nlocation: http://{other}/\r\n\r\n");
    let (host, _) = site(move |path| {
        let of = |kind: &str, body: &[u8]| {
            [format!("200 OK\r\ncontent-type: {kind}\r\n\r\n").as_bytes(), body].concat()
        };
        match path {
            "/page" => of("text/html", PAGE),
            "/deep" => of("text/html", format!("{}bottom", "<div>".repeat(50_000)).as_bytes()),
            "/data" => of("application/json", format!("[{}\"last\"]", "1,".repeat(10_000)).as_bytes()),
            "/logo" => of("image/png", b"\x89PNG"),
            "/huge" => of("text/plain", &vec![b'a'; 5 << 20]),
            "/moved" => b"301 Moved\r\nlocation: /page\r\n\r\n".into(),
            "/loop" => b"302 Found\r\nlocation: /loop\r\n\r\n".into(),
            "/away" => away.clone().into(),
            _ => b"404 Not Found\r\n\r\nNo such page".into(),
        }
    });
    let fetch = |path: &str, words| ("fetch", json!({"url": format!("http://{host}{path}")}), words);
    let (told, _) = play(
        &Repo::with(&[("cart.py", CART)]),
        &[&format!("fetch:{host}")],
        &[
            fetch("/moved", "200 OK from"),
            fetch("/deep", "\nbottom"),
            fetch("/data", "call again with `offset` 8."),
            ("fetch", json!({"url": format!("http://{host}/data"), "offset": 8}), "\"last\"]"),
            fetch("/logo", "and not text"),
            fetch("/huge", "larger than 4 MiB"),
            fetch("/loop", "more than 5 times"),
            fetch("/away", "which was not followed"),
            fetch("/none", "404 Not Found"),
            ("fetch", json!({"url": format!("http://{other}/")}), "NOT_APPROVED"),
            ("fetch", json!({"url": format!("http://{host}@{other}/")}), "name or password"),
            ("fetch", json!({"url": "file:///cart.py"}), "has to begin with"),
        ],
    );
    let expected = format!(
        "Café\n## Use\nCall `pay` & see [more](http://{host}/more).\n- One\n- Two\n```\nif a:\n    b()\n```\n| x | y"
    );
    assert_eq!(told[0].split_once('\n').unwrap().1, expected);
    assert!(asked_other.lock().unwrap().is_empty());
}
