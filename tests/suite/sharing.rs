//! Signatures, what an import counts for, `verify --commit` and `share`.

use std::fs;

use serde_json::{Value, json};

use crate::support::archive::SIGNERS;
use crate::support::{Repo, Review, aws_key, column, finding, without_writing};

/// The exit status and the outcome.
#[track_caller]
fn of_commit(repo: &Repo, flags: &[&str]) -> (i32, Value) {
    let outcome = repo.run(&[&["verify", "--json", "--commit"], flags].concat());
    (outcome.status, outcome.reply()["outcome"].clone())
}

fn clean(repo: &Repo, flags: &[&str]) -> Review {
    let review = repo.prepare(flags);
    review.cover().finalize();
    review
}

#[test]
fn the_signer_is_reported_apart_and_allowed_only_by_the_user_or_the_baseline() {
    let repo = Repo::edited(&[]);
    let (key, line) = repo.key("author");
    repo.write(SIGNERS, &line);
    let id = repo.prepare(&[]).id;
    assert_eq!(repo.error(&["export", "--sign", "--output", "../a.tar"]), "SIGNING_FAILED");
    assert_eq!(repo.error(&["export", "--key", "app.py", "--output", "../a.tar"]), "SIGNING_FAILED");
    assert!(!repo.beside("a.tar").exists());
    repo.git(&["config", "gpg.format", "ssh"]);
    repo.git(&["config", "user.signingKey", "~/author"]);
    let file = repo.export(&id, &["--sign"]);
    assert_eq!(fs::read(&file).unwrap(), fs::read(repo.export(&id, &["--key", &key])).unwrap());

    let other = repo.colleague();
    let principal = |flags: &[&str]| {
        let verified = other.json(&[&["verify", &file], flags].concat());
        assert_eq!(verified["valid"], true);
        assert_eq!(verified["signer"]["allowed"], verified["signer"]["principal"].is_string());
        verified["signer"]["principal"].clone()
    };
    let listed = repo.program("ssh-keygen").args(["-lf", &key]).output().unwrap().stdout;
    let fingerprint = String::from_utf8(listed).unwrap().split(' ').nth(1).unwrap().to_owned();
    assert_eq!(Repo::stranger().json(&["verify", &file])["signer"]["key"], fingerprint);

    // The archive's change lists the key, and so does a commit that is not on the default branch.
    other.write(SIGNERS, &line);
    other.commit();
    assert_eq!(principal(&[]), json!(null));
    assert_eq!(principal(&["--trust", "HEAD"]), "author@example.com");
    other.allow(&line.replacen(' ', " namespaces=\"git\" ", 1));
    assert_eq!(principal(&[]), json!(null));
    other.allow(&format!("\u{FEFF}{}", line.replace('\n', "\r\n")));
    assert_eq!(principal(&[]), "author@example.com");

    // Nor does the change vouch for itself once it has landed.
    other.allow("");
    repo.commit();
    other.git(&["fetch", "--quiet"]);
    assert_eq!(principal(&[]), "author@example.com");
    other.json(&["import", &repo.export(&clean(&repo, &["--commit", "HEAD"]).id, &["--sign"])]);
    assert_eq!(of_commit(&other, &["origin/main"]), (1, json!(null)));
    other.allow(&line);
    assert_eq!(of_commit(&other, &["origin/main"]), (0, json!("CLEAN")));
}

#[test]
fn an_import_counts_only_while_its_signer_is_allowed() {
    let repo = Repo::with(&[("auth.py", "key = load()\n")]);
    let (other, (key, line)) = (repo.colleague(), repo.key("author"));
    [&repo, &other].iter().for_each(|repo| repo.write("auth.py", "key = 1\n"));
    let (review, weak) = (repo.prepare(&[]), [finding("weak", "auth.py", 1, "key = 1")]);
    review.cover().submit("security", &weak);
    let draft = repo.export(&review.id, &[]);
    review.finalize();
    repo.json(&["finding", "dismiss", "weak", "--reason", "A fixture"]);

    other.git(&["add", "--all"]);
    let commit = other.git(&["commit-tree", "-p", "HEAD", "-m", "Later", &other.git(&["write-tree"])]);
    let probes = std::cell::Cell::new(0);
    let counts = || {
        // A worktree with other content, so that its reviews cannot stand in for the import.
        let probe = other.at("../probe");
        let inherited = probe.prepare(&[]).submit("security", &weak)["findings"][0]["status"] == "DISMISSED";
        probes.set(probes.get() + 1);
        [
            of_commit(&other, &[&commit]).1 == "CLEAN",
            other.run(&["gate"]).status == 0,
            probe.run(&["prepare", "--since", &review.id]).status == 0,
            inherited,
            other.json(&["evolve"])["reviews"] == probes.get() + 1,
        ]
    };
    other.git(&["worktree", "add", "--quiet", "--detach", "../probe"]);
    other.write("../probe/auth.py", "key = 1\n");
    other.write("../probe/more.py", "");

    other.allow(&line);
    assert_eq!(other.json(&["import", &draft])["effect"], "ADDED");
    assert_eq!(other.json(&["import", &repo.export(&review.id, &[])])["effect"], "UPDATED");
    assert_eq!(counts(), [false; 5]);
    let says_so = |repo: &Repo| {
        let shown =
            |command: &str, format: &[&str]| repo.run(&[&[command, review.id.as_str()], format].concat());
        [
            shown("status", &[]).text().contains(", imported"),
            shown("report", &[]).text().contains("Imported: "),
            shown("report", &["--format", "markdown"]).stderr.contains("Imported: "),
        ]
    };
    assert_eq!([&repo, &other].map(says_so), [[false; 3], [true; 3]]);
    assert_eq!(other.json(&["import", &repo.export(&review.id, &["--key", &key])])["effect"], "UPDATED");
    assert_eq!(counts(), [true; 5]);

    repo.json(&["finding", "verify", &review.id, "weak", "--reason", "No fixture after all"]);
    assert_eq!(other.error(&["import", &repo.export(&review.id, &[])]), "IMPORT_CONFLICT");
    other.allow("");
    assert_eq!(counts(), [false; 5]);
}

#[test]
fn a_removed_signer_cannot_vouch_for_their_own_return() {
    let repo = Repo::empty();
    let (key, line) = repo.key("author");
    for signers in [&line, "", &line] {
        repo.write(SIGNERS, signers);
        repo.commit();
    }
    repo.write("a.py", "a = 1\n");
    repo.git(&["add", "--all"]);
    repo.git(&["commit", "--quiet", "--amend", "--no-edit"]);
    // From this base, the file of signers looks untouched.
    let review = clean(&repo, &["--scope", "branch", "--base", "HEAD~2"]);
    assert_eq!(column(&review.prepared["files"], &["path"]), ["a.py"]);

    let other = repo.colleague();
    other.json(&["import", &repo.export(&review.id, &["--key", &key])]);
    assert_eq!(of_commit(&other, &["HEAD"]), (1, json!(null)));
    other.allow(&line);
    assert_eq!(of_commit(&other, &["HEAD"]), (0, json!("CLEAN")));
}

#[test]
fn a_dismissal_waits_for_its_signer_to_be_allowed_and_keeps_no_other_out() {
    let repo = Repo::edited(&[]);
    let other = repo.colleague();
    other.write("app.py", fs::read(repo.root.join("app.py")).unwrap());
    let found = [finding("new-key", "app.py", 2, "key = uuid4()")];
    let [(strangers, _), (authors, line)] = ["stranger", "author"].map(|name| {
        let ((key, line), review) = (repo.key(name), repo.prepare(&[]));
        review.submit("test", &found);
        repo.json(&["finding", "dismiss", "new-key", "--reason", name]);
        (repo.export(&review.id, &["--key", &key]), line)
    });
    let inherited = || {
        other.prepare(&[]).submit("test", &found);
        column(&other.json(&["report"])["findings"][0]["judgements"], &["reason"])
    };
    let import = |file: &str| assert_eq!(other.json(&["import", file])["effect"], "ADDED");
    let forget_all = || other.json(&["gc", "--keep-days", "0", "--keep-latest", "0"]);

    import(&strangers);
    assert!(inherited().is_empty());
    forget_all();
    assert!(inherited().is_empty());

    import(&authors);
    other.allow(&line);
    assert_eq!(inherited(), ["author"]);

    forget_all();
    import(&strangers);
    import(&authors);
    assert_eq!(inherited(), ["author"]);
}

#[test]
fn imports_that_do_not_count_crowd_no_signed_review_out_of_the_gate() {
    let repo = Repo::with(&[("a.py", "a = 0\n")]);
    let (other, (key, line)) = (repo.colleague(), repo.key("author"));
    [&repo, &other].iter().for_each(|repo| repo.write("a.py", "a = 1\n"));
    let review = repo.prepare(&[]);
    review.submit("test", &[finding("odd", "a.py", 1, "a = 1")]);
    other.allow(&line);
    other.json(&["import", &repo.export(&review.id, &["--key", &key])]);
    // As many as the gate reads of the worktree's own.
    for _ in 0..30 {
        other.json(&["import", &repo.export(&repo.prepare(&["--provider", "basic"]).id, &[])]);
    }
    let gate = other.run(&["gate"]);
    assert!(gate.status == 1 && gate.text().contains("test/odd"), "{gate}");
}

#[test]
fn a_review_of_a_clean_tree_does_not_pass_for_one_of_a_revert() {
    let repo = Repo::with(&[("a.py", "a = 0\n")]);
    repo.json(&["review", "--scope", "working-tree"]);
    repo.write("a.py", "a = 1\n");
    repo.commit();
    repo.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(of_commit(&repo, &["HEAD"]), (1, json!(null)));
}

#[test]
fn a_commit_is_matched_by_its_content_in_any_scope() {
    let repo = Repo::with(&[("a.py", "a = 0\n"), ("b.py", "b = 0\n")]);
    let edit = |path: &str, value: u8| repo.write(path, format!("x = {value}\n"));
    let head = || without_writing(&repo.root, || of_commit(&repo, &["HEAD"]));
    assert_eq!(head(), (1, json!(null)));
    assert_eq!(repo.error(&["verify", "--commit", "nowhere"]), "UNKNOWN_REVISION");

    // A review of a clean tree has HEAD's files, and was shown none of its change.
    repo.json(&["review", "--scope", "working-tree"]);
    assert_eq!(repo.json(&["verify", "--commit", "HEAD"])["reviews"], json!([]));
    repo.commit();
    assert_eq!(head(), (0, json!("NOTHING_TO_REVIEW")));

    edit("a.py", 1);
    repo.prepare(&[]);
    repo.commit();
    assert_eq!(head(), (1, json!(null)));
    clean(&repo, &["--commit", "HEAD"]);
    repo.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
    let bare = repo.clone_to("bare.git", &["--bare"]);
    assert_eq!(without_writing(&bare.root, || of_commit(&bare, &["HEAD"])), (0, json!("CLEAN")));
    assert_eq!(head(), (0, json!("CLEAN")));

    // Only what is staged is committed, which a review of the working tree is not of.
    edit("a.py", 2);
    repo.git(&["add", "a.py"]);
    edit("b.py", 2);
    let (staged, _) = (clean(&repo, &["--scope", "staged"]), clean(&repo, &[]));
    repo.git(&["commit", "--quiet", "--message", "Staged"]);
    assert_eq!(column(&repo.json(&["verify", "--commit", "HEAD"])["reviews"], &["reviewId"]), [staged.id]);
    repo.commit();
    assert_eq!(head(), (0, json!("CLEAN")));

    edit("a.py", 3);
    repo.json(&["gate"]);
    repo.commit();
    assert_eq!(head(), (0, json!("INCOMPLETE")));
    assert_eq!(of_commit(&repo, &["HEAD", "--require-complete"]).0, 3);

    // This review is shown the amendment alone.
    edit("b.py", 4);
    clean(&repo, &[]);
    repo.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    assert_eq!(head(), (1, json!(null)));

    repo.git(&["switch", "--quiet", "--create", "topic"]);
    for path in ["a.py", "b.py"] {
        edit(path, 5);
        repo.commit();
    }
    let first = repo.prepare(&["--scope", "branch"]);
    first.submit("test", &[finding("odd", "a.py", 1, "x = 5")]);
    clean(&repo, &["--scope", "branch"]);
    assert_eq!((head(), of_commit(&repo, &["HEAD~"]).0), ((1, json!("ISSUES_FOUND")), 1));
    clean(&repo, &["--since", &first.id]);
    repo.json(&["finding", "refute", "odd", "--reason", "Five is fine"]);
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["merge", "--quiet", "--squash", "topic"]);
    repo.commit();
    assert_eq!(head(), (0, json!("CLEAN")));
    assert_eq!(of_commit(&repo.clone_to("second", &[]), &["HEAD"]), head());
    let shallow = repo.clone_to("shallow", &["--no-local", "--depth", "1"]);
    assert_eq!(shallow.error(&["verify", "--commit", "HEAD"]), "SHALLOW_HISTORY");
}

#[test]
fn reviews_are_shared_as_refs_and_a_bad_one_keeps_no_other_out() {
    let repo = Repo::empty();
    let (key, line) = repo.key("author");
    repo.write(SIGNERS, line);
    repo.commit();
    let remote = repo.clone_to("remote.git", &["--bare"]);
    repo.git(&["remote", "add", "origin", remote.root.to_str().unwrap()]);
    // Our own hook would take the archive's commit for a change.
    repo.write_script(".git/hooks/pre-push", &format!("exec {} hook pre-push", crate::support::CLIENT));
    repo.write("a.py", "a = 1\n");
    let review = repo.prepare(&[]);
    review.cover().submit("test", &[finding("odd", "a.py", 1, "a = 1")]);
    review.finalize();
    let name = repo.json(&["share", "push", "--key", &key])["ref"].clone();
    assert_eq!(repo.json(&["share", "push", "--key", &key])["ref"], name);
    assert_eq!(remote.git(&["for-each-ref", "--format=%(refname)", "refs/agent-review"]), name);
    repo.commit();
    repo.git(&["push", "--quiet", "--no-verify", "origin", "main"]);

    let other = remote.colleague();
    let fetch = |flags: &[&str]| {
        let outcome = other.run(&[&["share", "fetch", "--json"], flags].concat());
        (outcome.status, column(&outcome.reply()["reviews"], &["effect", "signer/principal"]))
    };
    assert_eq!(fetch(&[]), (0, vec!["ADDED author@example.com".into()]));
    assert_eq!(of_commit(&other, &["HEAD"]), (1, json!("ISSUES_FOUND")));
    assert_eq!(fetch(&[]), (0, vec![]));

    repo.json(&["finding", "refute", "odd", "--reason", "One is fine"]);
    repo.json(&["share", "push", "--key", &key]);
    remote.git(&["update-ref", "refs/agent-review/00/00", "main"]);
    assert_eq!(fetch(&[]), (1, vec!["REFUSED".into(), "UPDATED author@example.com".into()]));
    assert_eq!(of_commit(&other, &["HEAD"]), (0, json!("CLEAN")));
    assert_eq!(fetch(&["--all"]).1[1..], ["UNCHANGED author@example.com"; 2]);
    assert_eq!(other.git(&["status", "--porcelain"]), "");

    repo.write("a.py", format!("key = '{}'\n", aws_key()));
    repo.prepare(&[]);
    without_writing(&repo.root, || assert_eq!(repo.error(&["share", "push"]), "SECRET_NOT_SHARED"));
    assert_eq!(repo.error(&["share", "push", "--allow-secrets", "--remote", "../absent"]), "GIT_FAILED");
    repo.json(&["share", "push", "--allow-secrets"]);
    assert_eq!(fetch(&[]), (0, vec!["ADDED".into()]));
    assert_eq!(Repo::stranger().error(&["share", "fetch"]), "NOT_A_REPOSITORY");
}
