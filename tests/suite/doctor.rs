//! `doctor`, on the hosts' servers that `setup` has registered.

use serde_json::json;

use crate::setup::{ALL_HOSTS, project, read};
use crate::support::{Repo, column};

#[test]
fn doctor_starts_each_server_as_its_host_would() {
    let (repo, home) = project();
    repo.json(&["setup", "--yes", ALL_HOSTS]);
    let faults = |repo: &Repo| {
        let outcome = repo.run(&["doctor", "--json"]);
        let hosts = outcome.reply()["hosts"].take();
        let servers = hosts.as_array().unwrap().iter().flat_map(|host| host["servers"].as_array().unwrap());
        assert_eq!(servers.clone().count(), 40);
        let faults: Vec<String> =
            servers.filter_map(|server| Some(server["fault"].as_str()?.into())).collect();
        assert_eq!(outcome.status, i32::from(!faults.is_empty()));
        faults
    };
    assert_eq!(faults(&repo), [""; 0]);
    assert!(repo.run(&["doctor"]).text().contains("Read-only hook: approved."));

    // Without this, Codex withholds the variable that says where our state is.
    repo.write(
        ".codex/config.toml",
        read(&repo, ".codex/config.toml").replacen("\"AGENT_REVIEW_HOME\", ", "", 1),
    );
    repo.write_script("agent-review", "touch ran");
    repo.write(
        ".mcp.json",
        json!({"mcpServers": {"agent-review": {"command": "./agent-review", "args": ["mcp"]}}}).to_string(),
    );
    let [codex, claude] = &faults(&repo)[..] else { panic!() };
    assert!(
        codex.contains("it uses the daemon at") && claude.contains("it was not started"),
        "{codex} {claude}"
    );
    assert!(
        !repo.root.join("ran").exists() && !home.root.join(".local/state/agent-review/daemon.log").exists()
    );
}

#[test]
fn doctor_fails_for_a_reviewers_server_and_for_a_missing_one() {
    let (repo, _) = project();
    repo.json(&["setup", "--yes", "--host=claude"]);
    let agent = ".claude/agents/agent-review-security.md";
    repo.write(agent, read(&repo, agent).replace(r#""command":"agent-review""#, r#""command":"nope""#));
    repo.remove(".mcp.json");
    let outcome = repo.run(&["doctor", "--json"]);
    let servers = column(&outcome.reply()["hosts"][0]["servers"], &["name", "sameDaemon"]);
    let failed: Vec<_> = servers.iter().filter_map(|server| server.strip_suffix(" false")).collect();
    assert_eq!((outcome.status, failed), (1, vec!["agent-review-security", "agent-review"]));
}
