//! The shell's tools that read and search, and how far they reach.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::steps::{CART, edit, play, results, shell};
use crate::support::terminal::Terminal;
use crate::support::{Repo, aws_key, without_writing};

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
