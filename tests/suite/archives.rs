//! `export`, `verify`, `--rerun` and `import`, between two homes.

use std::fs;

use serde_json::json;

use crate::support::agent::Agent;
use crate::support::archive::{Members, commands, eventful};
use crate::support::commands::{config, planned, shell, with};
use crate::support::wire::rpc;
use crate::support::{CONFIG, Repo, aws_key, column, contents, finding, without_writing};

#[test]
fn a_review_verifies_reruns_and_reads_the_same_under_another_home() {
    let repo = Repo::empty();
    let review = eventful(&repo);
    let file = without_writing(&repo.root, || repo.export(&review.id, &[]));

    let stranger = Repo::stranger();
    let verified = stranger.json(&["verify", &file]);
    assert_eq!(
        [&verified["valid"], &verified["signer"], &verified["problems"]],
        [&json!(true), &json!(null), &json!([])]
    );
    assert_eq!(verified["report"], repo.json(&["report", &review.id]));
    assert_eq!(stranger.json(&["list", "--all"])["reviews"], json!([]));
    assert_eq!(contents(&stranger.state().join("objects")).len(), 1);
    assert_eq!(stranger.error(&["verify", &file, "--rerun"]), "NOT_A_REPOSITORY");

    let other = repo.colleague();
    without_writing(&other.root, || {
        let rerun = other.json(&["verify", &file, "--rerun"]);
        assert_eq!(rerun["valid"], true, "{}", rerun["problems"]);
        assert_eq!(
            column(&rerun["rerun"]["evidence"], &["commandId", "agreement", "now"]),
            ["one-test SAME FAIL, INTRODUCED", "unit SAME FAIL, INTRODUCED"]
        );
        assert_eq!(other.json(&["import", &file])["effect"], "ADDED");
    });
    assert_eq!(other.json(&["import", &file])["effect"], "UNCHANGED");
    assert_eq!(repo.json(&["import", &file])["effect"], "UNCHANGED");
    for format in ["json", "markdown"] {
        let [ours, theirs] =
            [&repo, &other].map(|repo| repo.run(&["report", &review.id, "--format", format]));
        assert_eq!((ours.text(), theirs.status), (theirs.text(), 0));
    }
    assert_eq!(fs::read(other.export(&review.id, &[])).unwrap(), fs::read(&file).unwrap());
}

#[test]
fn an_archive_is_deterministic_plain_and_free_of_this_machine() {
    let repo = Repo::init(&["--object-format=sha256"]);
    let review = eventful(&repo);
    let exported = repo.json(&["export", "--output", "../first.tar"]);
    assert_eq!(column(&exported["warnings"], &["code"]), ["SECRET_IN_ARCHIVE"]);
    assert!(exported["warnings"][0]["message"].as_str().unwrap().ends_with("in keys.py."));

    // Neither drift, nor the repository, nor the daemon's memory has a part in it.
    repo.write("app.py", "moved on\n");
    rpc(&repo, "events.list", json!({"reviewId": review.id, "drift": true}));
    repo.json(&["daemon", "restart"]);
    fs::remove_dir_all(repo.root.join(".git")).unwrap();
    let file = repo.export(&review.id, &[]);
    let bytes = fs::read(&file).unwrap();
    assert_eq!(bytes, fs::read(repo.beside("first.tar")).unwrap());
    assert_eq!(bytes, Members::read(&file).bytes());
    let text = String::from_utf8_lossy(&bytes);
    assert!(!text.contains(repo.beside("").to_str().unwrap().trim_end_matches('/')));
    assert!(text.contains("return post(key)") && !text.contains("never quoted"));

    let listing = repo.program("tar").args(["-tf", &file]).output().unwrap();
    assert!(listing.stdout.starts_with(b"manifest.json\nbundle.json\nevents.jsonl\nreport.json\nblobs/"));
    assert_eq!(Repo::stranger().json(&["verify", &file])["valid"], true);
    assert_eq!(Repo::empty().error(&["import", &file]), "BASE_MISSING");
}

#[test]
fn a_secret_outside_the_changed_files_is_named_too() {
    let repo = Repo::edited(&[with(shell("unit", "true"), "env", json!({"KEY": aws_key()}))]);
    repo.prepare(&["--requirement", &aws_key(), "--acceptance-criterion", &aws_key()]);
    let warnings = repo.json(&["export", "--output", "../review.tar"])["warnings"].take();
    let named = format!("in {CONFIG}, AC1, the requirement.");
    assert!(warnings[0]["message"].as_str().unwrap().ends_with(&named), "{warnings}");
}

#[test]
fn carried_findings_submodules_and_a_first_commit_travel() {
    let repo = Repo::empty();
    repo.write("a.py", "first = 1\nsecond = 2\nthird = 3\n");
    let first = repo.prepare(&[]);
    // The quote reaches past its line, into one that is then edited.
    first.cover().submit("test", &[finding("wide", "a.py", 2, "second = 2\nthird = 3")]);
    repo.write("a.py", "added = 0\nfirst = 1\nsecond = 2\nthird = 4\n");
    let second = repo.prepare(&["--since", &first.id]);
    let file = repo.export(&second.id, &[]);

    let other = Repo::empty();
    let verified = other.json(&["verify", &file, "--rerun"]);
    assert_eq!(column(&verified["report"]["findings"], &["findingId", "location/line"]), ["wide 3"]);
    other.json(&["import", &file]);
    assert_eq!(other.json(&["context", &second.id, "--role", "test"]), second.pages("test")[0]);

    repo.commit();
    repo.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},sub", "1".repeat(40))]);
    let file = repo.export(&repo.prepare(&["--scope", "staged"]).id, &[]);
    assert_eq!(column(&other.json(&["verify", &file])["report"]["files"], &["kind"]), ["SUBMODULE"]);
}

#[test]
fn a_rerun_obeys_the_verifiers_baseline_and_says_where_that_differs() {
    let repo = Repo::empty();
    let file = repo.export(&eventful(&repo).id, &[]);
    let other = repo.colleague();
    other.git(&["remote", "remove", "origin"]);
    let under = |commands: &[_]| {
        other.write(CONFIG, config(commands));
        other.commit();
        other.flaws(&["verify", &file, "--rerun"])
    };
    assert_eq!(
        under(&[planned(shell("unit", "true"))]),
        [
            r#"COMMAND_DIFFERS `argv` of command `unit` is ["sh","-c","pwd; grep -q order.id app.py"] in the archive, and ["sh","-c","true"] in your baseline"#,
            "NOT_RERUN E1 (one-test) was not rerun: the trusted configuration has no command `one-test`",
            "RESULT_DIFFERS E2 (unit) was recorded as FAIL, INTRODUCED, and here it is PASS, PASSES_ON_BOTH",
        ]
    );
    let [unit, one_test] = commands();
    assert_eq!(
        under(&[unit, with(one_test, "reproduction", json!("spec/*.py")), planned(shell("lint", "true"))]),
        [
            "NOT_RERUN E1 (one-test) was not rerun: command `one-test` allows no reproduction at `tests/key.py`"
        ]
    );
    assert_eq!(
        column(&other.json(&["verify", &file, "--rerun"])["warnings"], &["code"]),
        ["CHECKS_NOT_IN_ARCHIVE"]
    );
    assert_eq!(other.json(&["verify", &file, "--rerun", "--trust", "HEAD~2"])["valid"], true);
    assert_eq!(other.error(&["status"]), "UNKNOWN_REVIEW");

    other.configure(json!({"sandbox": {"isolation": "none"}}));
    assert_eq!(other.error(&["verify", &file, "--rerun"]), "SANDBOX_UNAVAILABLE");
}

#[test]
fn without_the_base_a_review_verifies_and_can_be_read_but_not_rerun() {
    let repo = Repo::edited(&[planned(shell("unit", "true"))]);
    let of_tree = repo.prepare(&[]);
    Agent::asked(&repo, "Add a note").write("note.py", "note = 1\n");
    let of_task = repo.prepare(&["--scope", "task"]);
    repo.json(&["finalize"]);
    let [tree_file, task_file] = [&of_tree, &of_task].map(|review| repo.export(&review.id, &[]));

    let unrelated = Repo::with(&[("other.txt", "")]);
    assert_eq!(unrelated.error(&["verify", &tree_file, "--rerun"]), "BASE_MISSING");
    let imported = unrelated.json(&["import", &tree_file]);
    assert_eq!(column(&imported["warnings"], &["code"]), ["BASE_NOT_IN_CLONE", "SIGNER_NOT_ALLOWED"]);
    unrelated.json(&["gc"]);
    assert!(unrelated.json(&["context", &of_tree.id, "--role", "test"]).to_string().contains("uuid4()"));
    assert_eq!(unrelated.json(&["status", &of_tree.id])["fileCount"], 1);

    let other = repo.colleague();
    assert_eq!(other.json(&["verify", &task_file])["valid"], true);
    let refusal = other.problem(&["verify", &task_file, "--rerun"]);
    assert!(refusal["message"].as_str().unwrap().contains("the files on disk at its prompt"), "{refusal}");
    other.write("app.py", fs::read(repo.root.join("app.py")).unwrap());
    other.commit();
    assert_eq!(
        column(&other.json(&["verify", &task_file, "--rerun"])["rerun"]["evidence"], &["agreement"]),
        ["SAME"]
    );
}

#[test]
fn an_import_can_only_be_read_and_is_nobodys_latest() {
    let repo = Repo::empty();
    let review = eventful(&repo);
    let (file, id) = (repo.export(&review.id, &[]), review.id.as_str());
    let other = repo.colleague();
    other.write("app.py", "own work\n");
    let own = other.prepare(&[]);
    other.json(&["import", &file]);
    assert_eq!(other.json(&["status"])["reviewId"], own.id);
    assert_eq!(
        column(&other.json(&["list"])["reviews"], &["reviewId", "imported"]),
        [own.id.clone(), format!("{id} true")]
    );

    other.write("../empty.json", r#"{"findings": []}"#);
    for refused in [
        &["evidence", "run", id, "unit"][..],
        &["check", id],
        &["finalize", id],
        &["finding", "dismiss", id, "new-key", "--reason", "Mine now"],
        &["submit", id, "--role", "test", "--snapshot-hash", &review.hash, "--file", "../empty.json"],
        &["prepare", "--since", id],
    ] {
        assert_eq!(other.error(refused), "REVIEW_IMPORTED", "{refused:?}");
    }
    let fix =
        json!({"reviewId": id, "finding": "new-key", "edits": [{"path": "app.py", "content": "pass\n"}]});
    assert!(rpc(&other, "fix.propose", fix).to_string().contains("REVIEW_IMPORTED"));
    assert_eq!(other.json(&["evidence", "list", id])["commands"], json!([]));

    // Imports are ranked apart from the worktree's own, and need neither the archive nor the clone.
    assert_eq!(other.json(&["gc", "--keep-days", "0", "--keep-latest", "1"])["kept"], 2);
    fs::remove_dir_all(other.root.join(".git")).unwrap();
    assert_eq!(fs::read(other.export(id, &[])).unwrap(), fs::read(&file).unwrap());
    assert_eq!(other.run(&["read", id, "lib/notes.txt"]).text(), "never quoted\n");
    assert_eq!(other.json(&["gc", "--keep-days", "0", "--keep-latest", "0"])["kept"], 0);
}

#[test]
fn what_is_no_archive_or_past_a_limit_is_refused_without_being_unpacked() {
    let repo = Repo::edited(&[]);
    let sound = Members::read(repo.export(&repo.prepare(&[]).id, &[]));
    assert_eq!(repo.error(&["verify", "absent.tar"]), "INPUT_UNREADABLE");
    assert_eq!(repo.error(&["verify", "."]), "INPUT_UNREADABLE");
    assert_eq!(repo.error(&["export", "--output", "absent/review.tar"]), "OUTPUT_FAILED");
    assert_eq!(repo.error(&["export", "--output", "-"]), "INVALID_ARGUMENT");
    assert!(repo.flaws(&["verify", "app.py"])[0].starts_with("MALFORMED"));

    let file = repo.beside("sparse.tar");
    fs::File::create(&file).unwrap().set_len(2 << 30).unwrap();
    assert_eq!(repo.flaws(&["import", file.to_str().unwrap()]), ["PAST_LIMIT it is larger than 1024 MiB"]);
    let with = |name: &str, bytes: Vec<u8>| {
        let mut members = sound.clone();
        members.0.push((name.into(), bytes));
        repo.flaws(&["import", &members.write(repo.beside("bad.tar"))])
    };
    assert_eq!(with("manifest.sig", vec![0; 65 << 10]), ["PAST_LIMIT `manifest.sig` is larger than 64 KiB"]);
    let flaws = with("../escaped", b"out".into());
    assert!(flaws.contains(&"MEMBERS_DIFFER `../escaped` is not in the manifest".into()), "{flaws:?}");
    assert!(!contents(&repo.beside("")).keys().any(|path| path.ends_with("escaped")));
}
