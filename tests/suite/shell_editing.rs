//! The shell's tools that write files: `edit`, `write` and `patch`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::steps::{CART, Step, edit, play, results, shell, text};
use crate::support::terminal::Terminal;
use crate::support::{Repo, aws_key, without_writing};

fn read(path: &str) -> Step<'_> {
    ("read", json!({"path": path}), "1\t")
}

fn mode(repo: &Repo, path: &str) -> u32 {
    fs::metadata(repo.root.join(path)).unwrap().permissions().mode() & 0o777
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
