//! The installer, on files as people keep them. `tests/outside hosts` tries the result in the real hosts.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{CONFIG, Repo, column, contents, without_writing};

pub const ALL_HOSTS: &str = "--host=codex,claude,gemini,opencode,kilo,openclaw,cursor,vscode";

const SERVERS: &str =
    "{\n    // Mine\n    \"mcpServers\": {\"db\": {\"command\": \"db\"}}, \"theme\": 1.0\n}";
const THREE_HOOKS: &str = r#"{"hooks":{"PreToolUse":[{"hooks":[{"command":"one"},{"command":"two"}]},{"hooks":[{"command":"three"}]}]}}"#;
const CODEX: &str =
    "\u{FEFF}# Mine\r\nmodel = 'm'\r\n\r\n[mcp_servers.db]\r\ncommand = \"db\" # local\r\n# The end";

/// A project and a home folder of its own, so that the state lies in neither.
pub fn project() -> (Repo, Repo) {
    let repo =
        Repo::with(&[("app.py", "def pay(): ...\n"), ("tests/test_app.py", "import pytest\n")]).installed();
    let home = repo.beside("home");
    fs::create_dir(&home).unwrap();
    let repo = repo.env("HOME", &home);
    (repo.clone(), repo.at(home))
}

pub fn everything(repo: &Repo, home: &Repo) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    contents(&repo.root).into_iter().chain(contents(&home.root)).collect()
}

pub fn read(repo: &Repo, path: &str) -> String {
    fs::read_to_string(repo.root.join(path)).unwrap()
}

#[test]
fn a_first_setup_finds_the_hosts_and_languages_and_grants_no_trust() {
    let (repo, home) = project();
    home.write(".gemini/settings.json", "{}");
    repo.write("conftest.py", "open('ran', 'w')");
    assert_eq!(
        repo.run(&["setup", "--check"]).to_string(),
        "Nothing is set up. Run `agent-review setup`.\n[exit 1]"
    );
    assert_eq!(without_writing(&repo.root, || repo.error(&["setup"])), "CONFIRMATION_NEEDED");

    insta::assert_snapshot!(without_writing(&repo.root.join(".git"), || repo.at("tests").run(&["setup", "--yes"])), @r#"
    Hosts      Gemini CLI
    Languages  Python
    Checks     python.pytest

    Configuration
      create  .agent-review/config.yaml

    Gemini CLI
      create  .gemini/settings.json
      create  .agents/skills/agent-review/SKILL.md
      create  .gemini/agents/agent-review-correctness.md
      create  .gemini/agents/agent-review-security.md
      create  .gemini/agents/agent-review-architecture.md
      create  .gemini/agents/agent-review-test.md

    Changed 7 files.

    Warnings
      - Reviews do not obey .agent-review/config.yaml until it is on the default
        branch (origin's, if you have one). To use it meanwhile, run `agent-review
        trust`. [PENDING_TRUSTED_BASELINE]

    Next
      - After `agent-review trust`, `agent-review doctor --run` tries the checks.
      - Gemini CLI: Trust this folder, and accept its four new agents when Gemini
        asks.
      - Restart your agent, and say "review this".
    [exit 0]
    "#);
    assert!(!repo.root.join("ran").exists());
    let review = repo.json(&["prepare"]);
    assert_eq!(review["commands"], json!([]));
    assert!(column(&review["warnings"], &["code"]).contains(&"PENDING_TRUSTED_BASELINE".into()));

    repo.json(&["trust"]);
    assert_eq!(column(&repo.json(&["prepare"])["commands"], &["id"]), ["python.pytest", "python.reproduce"]);
    let again = repo.run(&["setup"]);
    assert!(again.status == 0 && again.text().contains("Gemini CLI: Trust this folder"), "{again}");
    assert_eq!(repo.json(&["setup"])["warnings"], json!([]));
}

#[test]
fn setup_and_removal_leave_lived_in_files_byte_for_byte() {
    let (repo, home) = project();
    for place in [&repo, &home] {
        place.write(".codex/config.toml", CODEX);
        place.write(".codex/hooks.json", THREE_HOOKS);
        place.write(".claude/settings.json", r#"{ "permissions": { "allow": ["Bash(ls)"], "deny": [] } }"#);
        place.write(".claude/agents/mine.md", "Mine");
        place.write(".gemini/settings.json", SERVERS);
        place.write(".cursor/mcp.json", "");
        fs::create_dir(place.root.join(".agents")).unwrap();
    }
    repo.write(".mcp.json", SERVERS.replace('\n', "\r\n"));
    repo.write("opencode.jsonc", "{\n\t\"mcp\": {},\n\t\"permission\": \"ask\", // Mine\n}\n");
    repo.write("kilo.json", "{}\n");
    home.write(".claude.json", SERVERS);
    home.write(
        ".openclaw/openclaw.json",
        "{ mcp: { servers: {} }, plugins: { load: { paths: ['mine'] } } } // Mine",
    );
    fs::set_permissions(home.root.join(".claude.json"), fs::Permissions::from_mode(0o640)).unwrap();
    let before = everything(&repo, &home);

    for site in [&["setup"][..], &["setup", "--user"]] {
        let run = |flags: &[&str]| repo.run(&[site, flags, &["--json"]].concat());
        let plan = run(&["--dry-run", ALL_HOSTS]).reply();
        assert_eq!(everything(&repo, &home), before);
        let done = run(&["--yes", ALL_HOSTS]).reply();
        assert_eq!(
            column(&done["changes"], &["action", "path"]),
            column(&plan["changes"], &["action", "path"])
        );
        for (change, planned) in
            done["changes"].as_array().unwrap().iter().zip(plan["changes"].as_array().unwrap())
        {
            assert!(planned["diff"].as_str().unwrap().contains("\n+"), "{planned}");
            assert_eq!(change["backup"].is_string(), change["action"] == "edit", "{change}");
        }

        let set_up = everything(&repo, &home);
        assert_eq!(run(&["--yes"]).reply()["changes"], json!([]));
        assert_eq!((run(&["--check"]).status, everything(&repo, &home)), (0, set_up));
        run(&["--remove"]).reply();
        assert_eq!((run(&["--check"]).status, &everything(&repo, &home)), (1, &before));
    }
}

#[test]
fn a_projects_files_hold_no_path_of_this_machine() {
    let (repo, _) = project();
    repo.json(&["setup", "--yes", "--gate", ALL_HOSTS, "--git-hook=pre-commit,pre-push"]);
    let paths = [repo.beside(""), crate::support::project().into()].map(|path| path.display().to_string());
    for (file, (_, bytes)) in contents(&repo.root) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!paths.iter().any(|path| text.contains(path.trim_end_matches('/'))), "{}", file.display());
    }
}

#[test]
fn removal_keeps_what_the_user_has_added_since_and_what_another_host_needs() {
    let (repo, _) = project();
    repo.write(".codex/hooks.json", THREE_HOOKS);
    repo.json(&["setup", "--yes", "--host=codex,gemini"]);
    let edit = |path: &str, key: &str| {
        let mut settings: Value = serde_json::from_str(&read(&repo, path)).unwrap();
        settings[key] = true.into();
        repo.write(path, format!("{settings:#}"));
    };
    edit(".codex/hooks.json", "later");
    edit(".gemini/settings.json", "later");
    assert_eq!(read(&repo, ".codex/hooks.json").matches("\"command\":").count(), 4);

    repo.json(&["setup", "--remove", "--host=codex"]);
    let mut expected: Value = serde_json::from_str(THREE_HOOKS).unwrap();
    expected["later"] = true.into();
    assert_eq!(serde_json::from_str::<Value>(&read(&repo, ".codex/hooks.json")).unwrap(), expected);
    assert_eq!(repo.run(&["setup", "--check"]).status, 0);

    repo.write(CONFIG, read(&repo, CONFIG) + "language: German\n");
    repo.json(&["setup", "--remove"]);
    let left = repo.git(&["status", "--short", "--untracked-files"]);
    assert_eq!(left, format!("?? {CONFIG}\n?? .codex/hooks.json\n?? .gemini/settings.json"));
    assert_eq!(
        serde_json::from_str::<Value>(&read(&repo, ".gemini/settings.json")).unwrap(),
        json!({"later": true})
    );
}

#[test]
fn drift_is_reported_and_repaired_but_a_file_that_the_user_took_over_is_not() {
    let (repo, _) = project();
    repo.json(&["setup", "--yes", "--host=claude"]);
    let (agent, skill) = (".claude/agents/agent-review-test.md", ".claude/skills/agent-review/SKILL.md");
    repo.write(skill, format!("\u{FEFF}{}\n", read(&repo, skill)).replace('\n', "\r\n"));
    assert_eq!(repo.run(&["setup", "--check"]).status, 0);

    repo.write(agent, read(&repo, agent) + "Be brief.\n");
    repo.remove(".mcp.json");
    insta::assert_snapshot!(without_writing(&repo.root, || repo.run(&["setup", "--check"])), @r#"
    Hosts      Claude Code

    Claude Code
      create  .mcp.json
      edit    .claude/agents/agent-review-test.md

    `agent-review setup` would change 2 files.
    [exit 1]
    "#);
    repo.json(&["setup", "--yes"]);
    assert_eq!(repo.run(&["setup", "--check"]).status, 0);

    repo.write(agent, "My own");
    assert_eq!(repo.json(&["setup", "--yes"])["warnings"][0]["code"], "FILE_TAKEN_OVER");
    assert_eq!(repo.run(&["setup", "--check"]).status, 0);
    repo.json(&["setup", "--remove"]);
    assert_eq!(read(&repo, agent), "My own");
}

#[test]
fn a_file_that_does_not_parse_is_left_alone_and_the_rest_is_done() {
    let (repo, _) = project();
    let broken = "{\n  \"mcpServers\": {,\n}";
    repo.write(".mcp.json", broken);
    repo.write(".gemini/settings.json", b"\xFF\xFE{\0}\0");
    let outcome = repo.run(&["setup", "--yes", "--json", "--host=claude,gemini,codex"]);
    let problem = outcome.problem();
    assert!(problem["message"].as_str().unwrap().contains("line 2 column 18"), "{problem}");
    assert!(
        problem["hint"].as_str().unwrap().contains(r#"{"mcpServers":{"agent-review":{"command""#),
        "{problem}"
    );
    let reply: Value = serde_json::from_slice(&outcome.stdout).unwrap();
    assert!(reply["problems"][1]["message"].as_str().unwrap().contains("line 1 is not UTF-8"), "{reply}");
    assert_eq!(read(&repo, ".mcp.json"), broken);
    assert_eq!(repo.run(&["setup", "--check", "--host=codex"]).status, 0);
}

#[test]
fn a_link_into_the_users_dotfiles_stays_a_link() {
    let (repo, home) = project();
    home.write("dotfiles/claude.json", SERVERS);
    let (link, target) = (home.root.join(".claude.json"), home.root.join("dotfiles/claude.json"));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("dotfiles/claude.json", &link).unwrap();
    let before = contents(&home.root);

    let done = repo.json(&["setup", "--yes", "--user", "--host=claude"]);
    assert_eq!(column(&done["changes"], &["path", "target"])[0], "~/.claude.json ~/dotfiles/claude.json");
    assert_eq!(fs::read_to_string(done["changes"][0]["backup"].as_str().unwrap()).unwrap(), SERVERS);
    assert!(link.is_symlink() && read(&home, "dotfiles/claude.json").contains("agent-review"));
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
    repo.json(&["setup", "--remove", "--user"]);
    assert_eq!(contents(&home.root), before);
}

#[test]
fn a_link_that_a_repository_brings_does_not_lead_setup_out_of_it() {
    let (repo, home) = project();
    home.write(".claude/settings.json", "{}");
    symlink(home.root.join(".claude"), repo.root.join(".claude")).unwrap();
    let problem = without_writing(&home.root, || repo.problem(&["setup", "--yes", "--host=claude"]));
    assert!(problem["message"].as_str().unwrap().contains("out of the project"), "{problem}");
}

#[test]
fn openclaws_settings_go_with_the_last_project_that_uses_them() {
    let (first, home) = project();
    let second = first.clone_to("second", &[]);
    for repo in [&first, &second] {
        repo.json(&["setup", "--yes", "--host=openclaw"]);
    }
    first.json(&["setup", "--remove"]);
    assert_eq!([&first, &second].map(|repo| repo.run(&["setup", "--check"]).status), [1, 0]);
    fs::rename(&second.root, first.beside("moved")).unwrap();
    first.at("../moved").json(&["setup", "--remove", "--host=openclaw"]);
    assert_eq!(contents(&home.root).len(), 1);
}

#[test]
fn what_the_user_set_by_hand_survives_a_removal_here_and_in_a_clone() {
    let (repo, _) = project();
    let server = json!({"command": "agent-review", "args": ["mcp"], "env": {"A": "b"}});
    repo.write(".mcp.json", json!({"mcpServers": {"agent-review": server}}).to_string());
    repo.write(
        ".claude/settings.json",
        r#"{"includeGitInstructions": false, "permissions": {"allow": ["mcp__agent-review"]}}"#,
    );
    let before = contents(&repo.root);
    repo.json(&["setup", "--yes", "--host=claude"]);
    repo.json(&["setup", "--remove"]);
    assert_eq!(contents(&repo.root), before);

    repo.json(&["setup", "--yes", "--host=claude"]);
    repo.commit();
    let clone = repo.clone_to("clone", &[]);
    clone.json(&["setup", "--remove"]);
    let left: Value = serde_json::from_str(&read(&clone, ".claude/settings.json")).unwrap();
    assert_eq!(left, json!({"includeGitInstructions": false}));
}

#[test]
fn setup_says_so_when_reviewers_will_see_commit_messages() {
    let (repo, _) = project();
    repo.write(".claude/settings.json", r#"{"includeGitInstructions": true}"#);
    let advice = repo.json(&["setup", "--yes", "--host=claude"])["advice"].to_string();
    assert!(advice.contains("Until then, reviewers see"), "{advice}");
}

#[test]
fn the_configuration_goes_only_with_the_rest_and_only_as_it_was_written() {
    let (repo, _) = project();
    repo.json(&["setup", "--yes"]);
    assert_eq!(repo.json(&["setup", "--remove", "--host=cursor"])["changes"], json!([]));
    repo.write("go.mod", "");
    assert_eq!(column(&repo.json(&["setup", "--remove"])["changes"], &["path"]), [CONFIG]);

    repo.json(&["setup", "--yes"]);
    repo.write(CONFIG, "packs: [generic]");
    assert_eq!(repo.run(&["setup", "--check"]).status, 0);
}

#[test]
fn a_home_folder_is_no_project_and_its_new_settings_are_private() {
    let (_, home) = project();
    home.git(&["init", "--quiet"]);
    assert_eq!(home.error(&["setup", "--yes", "--host=claude"]), "SETUP_FAILED");
    home.json(&["setup", "--yes", "--host=claude", "--user"]);
    assert_eq!(fs::metadata(home.root.join(".claude.json")).unwrap().permissions().mode() & 0o777, 0o600);
}
