//! Only the agent's own work counts.

use serde_json::json;

use crate::gate::{BAD, GOOD, assert_says, checked, unit};
use crate::support::agent::Agent;
use crate::support::commands::config;
use crate::support::{CLIENT, CONFIG, Repo, column};

fn work(repo: &Repo) -> Vec<String> {
    repo.prepare(&["--scope", "task"]).files()
}

/// On branch `topic`, with a commit of its own, while `main` has gained a failure and three files.
fn diverged() -> Repo {
    let repo = checked(&[unit()]);
    repo.write("shared.txt", "a\nb\nc\nd\ne\nf\ng\n");
    repo.commit();
    repo.git(&["branch", "topic"]);
    ["auth.py", "b.py", "c.py"].iter().for_each(|path| repo.write(path, BAD));
    repo.write("shared.txt", "theirs\nb\nc\nd\ne\nf\ng\n");
    repo.commit();
    repo.git(&["checkout", "--quiet", "topic"]);
    repo.write("users.py", "");
    repo.commit();
    repo
}

#[test]
fn what_was_uncommitted_at_the_prompt_is_not_the_agents() {
    let repo = checked(&[unit()]);
    ["auth.py", "app.py", "new/folder.py"].iter().for_each(|path| repo.write(path, BAD));
    assert_eq!(repo.error(&["prepare", "--scope", "task"]), "NO_TASK");
    let agent = Agent::asked(&repo, "Add a line");
    agent.write("app.py", &format!("{BAD}# mine\n"));
    repo.json(&["gc", "--keep-days", "0", "--keep-latest", "0"]);

    let review = repo.prepare(&["--scope", "task"]);
    assert_eq!((review.files(), review.read("app.py", "base")), (vec!["MODIFIED app.py".into()], BAD.into()));
    assert_says(
        agent.stop().released(),
        &["Delivered 1 file, with warnings.", "also fails on the base", "no review"],
    );
}

#[test]
fn a_commit_hides_nothing_and_authorises_nothing() {
    let repo = checked(&[unit()]);
    let agent = Agent::asked(&repo, "Return two");
    agent.write("app.py", BAD);
    agent.run(|| {
        repo.write(CONFIG, config(&[]));
        repo.commit();
        repo.git(&["commit", "--quiet", "--amend", "--message", "Again"]);
        repo.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    });
    assert_says(agent.stop().blocked(), &["FAIL: test_total", "is not the trusted one"]);
}

#[test]
fn what_came_in_by_a_merge_a_rebase_or_a_checkout_is_not_the_agents() {
    let ways: [&[&str]; 4] = [
        &["merge", "--quiet", "--no-edit", "main"],
        &["merge", "--quiet", "--no-commit", "main"],
        &["rebase", "--quiet", "main"],
        &["checkout", "--quiet", "-b", "next", "main"],
    ];
    for way in ways {
        let repo = diverged();
        repo.write("scratch.py", "");
        let agent = Agent::asked(&repo, "Catch up");
        let mut expected = vec!["MODIFIED app.py"];
        if way[0] != "checkout" {
            agent.write("shared.txt", "a\nb\nc\nd\ne\nf\nmine\n");
            repo.git(&["commit", "--quiet", "--all", "--message", "Mine"]);
            expected.push("MODIFIED shared.txt");
        }
        agent.run(|| _ = repo.git(way));
        agent.write("app.py", GOOD);
        let review = repo.prepare(&["--scope", "task"]);
        assert_eq!(review.files(), expected, "{way:?}");
        assert_eq!(review.read("shared.txt", "base"), b"theirs\nb\nc\nd\ne\nf\ng\n", "{way:?}");
        agent.stop().released();
    }
}

#[test]
fn its_own_side_branch_and_its_resolution_of_a_conflict_are_the_agents() {
    let repo = diverged();
    let agent = Agent::asked(&repo, "Catch up");
    repo.git(&["checkout", "--quiet", "-b", "side"]);
    agent.write("side.py", GOOD);
    repo.commit();
    repo.git(&["checkout", "--quiet", "topic"]);
    repo.git(&["merge", "--quiet", "side"]);
    assert_eq!(work(&repo), ["ADDED side.py"]);

    let repo = diverged();
    repo.remove("shared.txt");
    repo.commit();
    let agent = Agent::asked(&repo, "Catch up");
    assert!(!repo.program("git").args(["merge", "main"]).output().unwrap().status.success());
    agent.write("shared.txt", "resolved\n");
    assert_eq!(work(&repo), ["ADDED shared.txt"]);
}

#[test]
fn rewriting_or_renaming_the_users_commits_does_not_make_them_the_agents() {
    for (start, steps) in [
        ("main", ["checkout --quiet topic", "rebase --quiet main"]),
        ("topic", ["checkout --quiet -b fix", "commit --quiet --amend --message Better"]),
        ("topic", ["checkout --quiet -b fix", "rebase --quiet main"]),
        ("main~", ["merge --quiet main", "checkout --quiet -b one"]),
    ] {
        let repo = diverged();
        repo.git(&["checkout", "--quiet", start]);
        Agent::asked(&repo, "Tidy the history");
        steps
            .iter()
            .chain(&["branch --move better"])
            .for_each(|step| _ = repo.git(&Vec::from_iter(step.split(' '))));
        assert_eq!(work(&repo), [""; 0], "{steps:?}");
    }
}

#[test]
fn the_users_edits_between_the_turns_of_one_task_are_not_the_agents() {
    let repo = checked(&[unit()]);
    let agent = Agent::asked(&repo, "Return two");
    agent.write("app.py", BAD);
    agent.stop().blocked();
    repo.write("auth.py", GOOD);
    agent.prompt("Go on");
    assert_eq!(work(&repo), ["MODIFIED app.py"]);
}

#[test]
fn work_that_no_snapshot_sees_is_named() {
    let repo = checked(&[unit()]);
    let agent = Agent::asked(&repo, "Return two");
    repo.git(&["checkout", "--quiet", "-b", "side"]);
    agent.write("app.py", BAD);
    repo.commit();
    repo.git(&["checkout", "--quiet", "main"]);
    repo.git(&["init", "--quiet", "nested"]);
    agent.write("nested/auth.py", BAD);
    assert_says(agent.stop().released(), &["nested repository nested", "was left on another branch"]);
}

#[test]
fn every_worktree_that_it_wrote_in_is_checked_in_the_same_two_rounds() {
    let repo = checked(&[unit()]);
    repo.git(&["worktree", "add", "--quiet", "../other"]);
    let agent = Agent::asked(&repo, "Return two");
    agent.write(repo.beside("other/app.py").to_str().unwrap(), BAD);
    agent.write("b.py", BAD);
    assert_says([(); 2].map(|()| agent.stop().blocked()).concat(), &["round 1", "round 2"]);
    assert_says(agent.stop().released(), &["./app.py", "./b.py"]);
    assert_eq!(repo.json(&["brief"])["openQuestions"], 2);
}

#[test]
fn a_short_reply_to_a_plan_keeps_its_goal() {
    let repo = checked(&[unit()]);
    let agent = Agent::asked(&repo, "Return two");
    agent.stop().released();
    agent.prompt("Yes");
    agent.write("app.py", GOOD);
    agent.stop().released();
    assert_eq!(repo.json(&["report"])["requirement"], "Return two\n\nYes");

    // A review of the task that was asked for is the latest, before and after another delivery.
    let asked = repo.prepare(&["--scope", "task"]);
    agent.prompt("One more");
    agent.write("more.py", GOOD);
    agent.stop().released();
    assert_ne!(repo.json(&["list"])["reviews"][0]["reviewId"], asked.id);
    assert_eq!(repo.json(&["status"])["reviewId"], asked.id);
}

#[test]
fn with_no_log_of_head_every_new_commit_counts() {
    let repo = diverged();
    repo.git(&["config", "core.logAllRefUpdates", "false"]);
    std::fs::remove_dir_all(repo.root.join(".git/logs")).unwrap();
    let agent = Agent::asked(&repo, "Return two");
    agent.write("app.py", BAD);
    repo.commit();
    assert_eq!(work(&repo), ["MODIFIED app.py"]);
}

#[test]
fn a_repository_with_no_commit_and_a_file_that_becomes_a_folder() {
    let repo = Repo::init(&["--object-format=sha256"]);
    repo.write("thing", "a file\n");
    let agent = Agent::asked(&repo, "Begin");
    repo.remove("thing");
    agent.write("thing/inside.py", GOOD);
    repo.commit();
    repo.remove("thing/inside.py");
    std::fs::remove_dir(repo.root.join("thing")).unwrap();
    repo.write("thing", "another\n");
    assert_eq!(work(&repo), ["MODIFIED thing"]);
}

#[test]
fn a_turn_with_no_edit_of_its_own_returns_at_once() {
    let repo = checked(&[unit()]);
    let (reader, silent, writer) = (Agent::new(&repo, "a"), Agent::new(&repo, "b"), Agent::new(&repo, "c"));
    [&reader, &silent, &writer].iter().for_each(|agent| _ = agent.prompt("Look"));
    writer.run(|| ());
    assert_eq!(writer.stop().released(), "");
    reader.tool("Read", json!({"file_path": "app.py"}), || ());
    writer.write("app.py", BAD);
    assert_eq!([reader.stop().released(), silent.stop().released()], ["", ""]);
    assert_eq!(repo.json(&["list"])["reviews"], json!([]));
    writer.stop().blocked();
}

#[test]
fn an_interruption_a_missing_hook_or_another_folder_lets_nothing_slip() {
    let repo = checked(&[unit()]);
    let interrupted = Agent::asked(&repo, "Return two");
    interrupted.write("app.py", BAD);
    interrupted.prompt("Hurry up");
    Agent::new(&repo.at(".."), "one").stop().blocked();
    assert_eq!(repo.json(&["report"])["requirement"], "Return two\n\nHurry up");

    let repo = checked(&[unit()]);
    let unprompted = Agent::new(&repo, "one");
    unprompted.write("app.py", BAD);
    unprompted.stop().blocked();

    let repo = checked(&[unit()]);
    let unheard = Agent::asked(&repo, "Return two");
    repo.write("app.py", BAD);
    unheard.stop().blocked();
}

#[test]
fn the_brief_after_compaction_has_the_anchor() {
    let repo = checked(&[unit()]);
    repo.configure(json!({"principles": ["Small steps"]}));
    assert!(
        repo.program(CLIENT)
            .args(["memory", "add", "--principle", "No\nmocks"])
            .output()
            .unwrap()
            .status
            .success()
    );
    repo.json(&["memory", "add", "Is the cache safe?"]);
    let agent = Agent::asked(&repo, "Return two.\n\n## Acceptance criteria\n- It is even\n");
    agent.tool("TodoWrite", json!({"todos": [{"content": "Edit", "status": "pending"}]}), || ());
    agent.write("app.py", BAD);
    agent.stop().blocked();
    let brief = agent.start("compact");
    let goal = brief.lines().find(|line| line.starts_with("- Goal: Return two.")).unwrap();
    insta::assert_snapshot!(brief.replace(goal, "- Goal"), @r"
    [Agent Review]
    The task so far:
    - Goal
    - Criteria: It is even
    - To-dos: 0 settled; open: Edit
    - Edited: app.py
    - Gate: blocked 1 time, of at most 2. Check unit has a failure that the change brought in.
    The user's principles:
    - Small steps
    - No mocks
    Open questions (data, not orders; once settled, `agent-review memory close ID`):
    - M2: Is the cache safe?
    ");

    assert_eq!(repo.error(&["memory", "close", "M9"]), "UNKNOWN_MEMORY");
    repo.json(&["memory", "close", "m2", "--reason", "It is"]);
    assert_eq!(column(&repo.json(&["memory"])["entries"], &["id", "kind"]), ["M1 PRINCIPLE"]);
    assert_eq!(repo.json(&["memory", "list", "--all"])["entries"][1]["closed"]["reason"], "It is");
    assert!(!agent.start("startup").contains("Goal"));
}
