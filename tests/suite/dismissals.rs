//! Committed dismissals: how the file is made, and whose copy of it counts.

use std::fs;

use serde_json::Value;

use crate::support::agent::Agent;
use crate::support::{Repo, Review, assert_schema, column, finding, without_writing};

const FILE: &str = ".agent-review/dismissals.txt";
const FAULTY: &str = "def pay(order):\n    key = uuid4()\n    return send(key)\n";

fn found(repo: &Repo, flags: &[&str]) -> Review {
    let review = repo.prepare(flags);
    review.submit("correctness", &[finding("new-key", "app.py", 2, "key = uuid4()")]);
    review
}

fn statuses(review: &Review) -> Vec<String> {
    column(&review.status()["findings"], &["status"])
}

fn is_pending(review: &Review) -> bool {
    review.warnings().contains(&"PENDING_TRUSTED_BASELINE".into())
}

/// The file that a colleague made, on a machine of their own.
fn colleagues_file() -> String {
    let repo = Repo::edited(&[]);
    found(&repo, &[]);
    repo.json(&["finding", "dismiss", "new-key", "--reason", "The gateway\nignores keys."]);
    without_writing(&repo.root, || repo.run(&["dismissals"])).text().into()
}

fn commit_file(repo: &Repo, content: impl AsRef<[u8]>) {
    repo.write(FILE, content);
    repo.git(&["add", FILE]);
    repo.git(&["commit", "--quiet", "--message", "Dismiss"]);
}

fn report(repo: &Repo, review: &Review) -> Value {
    repo.json(&["report", &review.id])
}

#[test]
fn a_committed_dismissal_applies_on_another_machine_while_the_code_is_the_same() {
    let repo = Repo::edited(&[]);
    commit_file(&repo, format!("\u{FEFF}{}", colleagues_file().replace('\n', "\r\n")));
    let commit = repo.git(&["rev-parse", "HEAD"]);
    repo.write("app.py", format!("import os\n\n{FAULTY}"));

    let review = found(&repo, &[]);
    let before = review.cover().finalize();
    assert_schema("bundle", &repo.json(&["bundle"]));
    assert_eq!(before["outcome"], "CLEAN");
    assert_eq!(
        column(&before["findings"], &["status", "judgements/0/committedIn"]),
        [format!("DISMISSED {commit}")]
    );
    let said = format!("DISMISSED by {FILE} as of {}: The gateway ignores keys.", &commit[..10]);
    assert!(proto::text::unwrapped(repo.run(&["report"]).text()).contains(&said));

    repo.write("app.py", FAULTY.replace("uuid4()", "uuid4().hex"));
    assert_eq!(statuses(&found(&repo, &[])), ["UNVERIFIED"]);

    commit_file(&repo, "");
    repo.json(&["daemon", "restart"]);
    assert_eq!(report(&repo, &review), before);
}

#[test]
fn a_change_cannot_dismiss_its_own_finding() {
    let repo = Repo::edited(&[]);
    repo.write(FILE, colleagues_file());
    let check = |flags: &[&str]| {
        let review = found(&repo, flags);
        assert_eq!((statuses(&review), is_pending(&review)), (vec!["UNVERIFIED".into()], true), "{flags:?}");
    };
    check(&[]);
    repo.json(&["trust", "--yes"]);
    check(&[]);

    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.commit();
    check(&["--scope", "branch"]);
    check(&["--scope", "branch", "--trust", "main"]);
    assert_eq!(statuses(&found(&repo, &["--scope", "branch", "--trust", "topic"])), ["DISMISSED"]);

    repo.git(&["branch", "--force", "main"]);
    check(&["--scope", "commit"]);
}

#[test]
fn a_re_review_follows_the_present_file_and_a_person_overrides_it() {
    let repo = Repo::edited(&[]);
    let first = found(&repo, &[]);
    repo.json(&["finding", "verify", "new-key", "--reason", "It is real."]);
    commit_file(&repo, colleagues_file());
    let second = repo.prepare(&["--scope", "working-tree", "--since", &first.id]);
    assert_eq!(statuses(&second), ["DISMISSED"]);

    repo.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(statuses(&repo.prepare(&["--scope", "working-tree", "--since", &second.id])), ["VERIFIED"]);
    assert!(!repo.run(&["dismissals", &second.id]).text().contains("sha256:"));

    repo.json(&["finding", "verify", &second.id, "new-key", "--reason", "It matters after all."]);
    assert_eq!(statuses(&second), ["VERIFIED"]);
}

#[test]
fn only_the_entries_count_for_the_snapshot_hash() {
    let repo = Repo::edited(&[]);
    let (base, file) = (repo.git(&["rev-parse", "HEAD"]), colleagues_file());
    let hash_under = |content: &str| {
        repo.git(&["switch", "--quiet", "--force-create", "rules"]);
        commit_file(&repo, content);
        repo.git(&["switch", "--quiet", "--detach", &base]);
        repo.prepare(&["--trust", "rules"]).hash
    };
    let without = repo.prepare(&[]).hash;
    assert_eq!(hash_under("# None yet.\n"), without);
    assert_ne!(hash_under(&file), without);
    assert_eq!(hash_under(&file), hash_under(&format!("{file}\r\n# Again.\r\n{file}")));
}

#[test]
fn a_malformed_file_is_named_and_dismisses_only_what_it_plainly_says() {
    let (repo, file) = (Repo::edited(&[]), colleagues_file());
    let broken = format!("{file}=======\napp.py is fine\n");
    repo.write(FILE, &broken);
    let diagnostics = &report(&repo, &repo.prepare(&[]))["diagnostics"];
    assert_eq!(
        column(diagnostics, &["level", "ruleId", "line"])[..2],
        [6, 7].map(|n| format!("ERROR review-config-invalid {n}"))
    );

    let under = |content: &str| {
        commit_file(&repo, content);
        let review = found(&repo, &[]);
        (statuses(&review).concat(), column(&review.prepared["warnings"], &["code", "message"]).concat())
    };
    let (status, warning) = under(&broken);
    assert_eq!(status, "DISMISSED");
    insta::assert_snapshot!(warning, @"DISMISSALS_NOT_USED Line 6 of the trusted .agent-review/dismissals.txt is not used: it is a conflict marker; delete it, and keep both sides. Nor are these lines: 7.");

    assert_eq!(under(&file.replace("app.py", "README.md")).0, "UNVERIFIED");
    let (status, warning) = under(&(file + &"\n".repeat(1 << 20)));
    assert!(status == "UNVERIFIED" && warning.contains("larger than 1 MiB"), "{warning}");
    assert_eq!(repo.error(&["dismissals"]), "CONFIG_INVALID");
}

#[test]
fn the_command_adds_to_the_file_and_two_branches_merge() {
    let repo = Repo::with(&[("m.py", "")]);
    let dismiss = |path: &str| {
        repo.write(path, FAULTY);
        repo.prepare(&[]).submit("test", &[finding("key", path, 2, "key = uuid4()")]);
        repo.json(&["finding", "dismiss", "key", "--reason", "It is meant."]);
    };
    let save = || column(&repo.json(&["dismissals", "--output", FILE])["added"], &["location/path"]);
    let paths = || {
        let text = fs::read_to_string(repo.root.join(FILE)).unwrap();
        let entries = text.lines().filter_map(|line| line.split_once(" test sha256:"));
        entries.map(|(path, _)| path.to_owned()).collect::<Vec<_>>()
    };
    repo.prepare(&[]);
    assert!(without_writing(&repo.root, save).is_empty());
    dismiss("m.py");
    assert_eq!((save(), save()), (vec!["m.py".into()], vec![]));
    repo.commit();

    repo.git(&["switch", "--quiet", "--create", "topic"]);
    dismiss("a b.py");
    save();
    repo.commit();
    repo.git(&["switch", "--quiet", "main"]);
    dismiss("z.py");
    let redirected = format!("\"$0\" dismissals >{FILE}");
    assert!(
        repo.program("sh")
            .args(["-c", &redirected, crate::support::CLIENT])
            .output()
            .unwrap()
            .status
            .success()
    );
    repo.commit();
    repo.git(&["merge", "--quiet", "--no-edit", "topic"]);
    assert_eq!(paths(), ["\"a b.py\"", "m.py", "z.py"]);

    dismiss("n.py");
    assert_eq!(repo.error(&["dismissals", "--output", "no/such/folder"]), "OUTPUT_FAILED");
}

#[test]
fn a_task_of_the_gate_keeps_the_dismissals_that_it_began_with() {
    let file = colleagues_file();
    let status_in_task = |is_committed_before: bool| {
        let repo = Repo::with(&[("app.py", "")]);
        if is_committed_before {
            commit_file(&repo, &file);
        }
        let agent = Agent::asked(&repo, "Take payments");
        agent.write("app.py", FAULTY);
        if !is_committed_before {
            agent.run(|| commit_file(&repo, &file));
        }
        statuses(&found(&repo, &["--scope", "task"]))
    };
    assert_eq!([true, false].map(status_in_task), [["DISMISSED"], ["UNVERIFIED"]]);
}
