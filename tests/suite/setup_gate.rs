//! `setup --gate`: the gate's hooks, beside the user's own.

use serde_json::{Value, json};

use crate::setup::{ALL_HOSTS, everything, project, read};
use crate::support::{Repo, column};

fn parsed(repo: &Repo, path: &str) -> Value {
    serde_json::from_str(&read(repo, path)).unwrap()
}

/// Each hook's command under one event, whether or not the host groups them.
fn commands(repo: &Repo, path: &str, event: &str) -> Vec<String> {
    let entries = parsed(repo, path)["hooks"][event].as_array().cloned().unwrap_or_default();
    let alone = |entry: &Value| entry.get("hooks").cloned().unwrap_or(json!([entry]));
    entries.iter().flat_map(|entry| column(&alone(entry), &["command"])).collect()
}

#[test]
fn the_gate_comes_and_goes_alone_and_the_users_hooks_survive_every_step() {
    let (repo, home) = project();
    let three =
        json!([{"hooks": [{"command": "one"}, {"command": "two"}]}, {"hooks": [{"command": "three"}]}]);
    let flat = json!([{"command": "one"}, {"command": "two"}, {"command": "three"}]);
    let files = [
        (".codex/hooks.json", "Stop", &three),
        (".claude/settings.json", "Stop", &three),
        (".gemini/settings.json", "AfterAgent", &three),
        (".cursor/hooks.json", "stop", &flat),
    ];
    for (place, (path, event, hooks)) in [&repo, &home].into_iter().flat_map(|p| files.map(|file| (p, file)))
    {
        place.write(path, format!("{:#}\n", json!({"hooks": {event: hooks}})));
    }
    home.write(".openclaw/openclaw.json", "{\n  plugins: { load: { paths: ['mine'] } },\n} // Mine");
    let before = everything(&repo, &home);

    for (place, site) in [(&repo, &["setup"][..]), (&home, &["setup", "--user"])] {
        let run = |flags: &[&str]| repo.run(&[site, flags, &["--json"]].concat());
        let expect_gates = |count: usize| {
            for (path, event, _) in files {
                let found = commands(place, path, event);
                assert_eq!(found[..3], ["one", "two", "three"], "{path}");
                assert!(
                    found.len() == 3 + count && found[3..].iter().all(|c| c.contains("hook gate --host"))
                );
            }
        };
        run(&["--yes", ALL_HOSTS]).reply();
        let without_gate = everything(&repo, &home);
        let plan = run(&["--gate", "--dry-run"]).reply();
        assert_eq!((run(&["--gate", "--check"]).status, &everything(&repo, &home)), (1, &without_gate));

        let done = run(&["--gate", "--yes"]).reply();
        assert_eq!(column(&done["changes"], &["path"]), column(&plan["changes"], &["path"]));
        for flags in [&["--yes"][..], &["--gate", "--yes"], &["--check"], &["--gate", "--check"]] {
            let again = run(flags);
            assert_eq!((again.status, &again.reply()["changes"]), (0, &json!([])), "{flags:?}");
        }
        expect_gates(1);

        run(&["--remove", "--gate"]).reply();
        expect_gates(0);
        assert_eq!([run(&["--check"]).status, run(&["--check", "--gate"]).status], [0, 1]);
        assert!(everything(&repo, &home).keys().eq(without_gate.keys()));

        run(&["--gate", "--yes"]).reply();
        run(&["--remove"]).reply();
        assert_eq!(everything(&repo, &home), before);
    }
}

#[test]
fn a_file_comes_back_byte_for_byte_however_many_steps_it_took() {
    let (repo, _) = project();
    let own =
        "{\r\n\t\"hooks\": {\"Stop\": [{\"hooks\":[{\"command\":\"mine\"}]}], \"PreToolUse\": []}\r\n}\r\n";
    repo.write(".claude/settings.json", own);
    for steps in [["--gate", "--remove --gate"], ["", "--gate"]] {
        for flags in steps.into_iter().chain(["--remove"]) {
            let flags: Vec<_> = flags.split_whitespace().collect();
            repo.json(&[&["setup", "--yes", "--host=claude"], &flags[..]].concat());
        }
        assert_eq!(read(&repo, ".claude/settings.json"), own, "{steps:?}");
    }
}

#[test]
fn every_host_gets_hooks_with_time_to_check_a_verifier_and_evolve() {
    let (repo, _) = project();
    let changes = repo.json(&["setup", "--yes", "--gate", ALL_HOSTS])["changes"].take();
    let written = column(&changes, &["subject", "path"]);
    for host in ALL_HOSTS["--host=".len()..].split(',') {
        for name in ["agent-review-verify", "agent-review-evolve"] {
            assert!(
                written.iter().any(|line| line.starts_with(host) && line.contains(name)),
                "{host} {name}"
            );
        }
    }
    for (path, stop, timeout) in [
        (".codex/hooks.json", "/hooks/Stop/0/hooks/0", 600),
        (".claude/settings.json", "/hooks/Stop/0/hooks/0", 600),
        (".gemini/settings.json", "/hooks/AfterAgent/0/hooks/0", 600_000),
        (".cursor/hooks.json", "/hooks/stop/0", 600),
        (".github/hooks/agent-review.json", "/hooks/Stop/0", 600),
    ] {
        assert_eq!(parsed(&repo, path).pointer(stop).unwrap()["timeout"], timeout, "{path}");
    }
    assert!(read(&repo, ".kilo/plugins/agent-review-gate.js").contains(r#""host":"kilo""#));
}

#[test]
fn a_plain_setup_repairs_a_gate_and_doctor_says_how_it_stands() {
    let (repo, _) = project();
    let gates = || column(&repo.json(&["doctor"])["hosts"], &["host", "gate/state", "gate/approval/state"]);
    repo.json(&["setup", "--yes", "--host=gemini"]);
    repo.json(&["setup", "--yes", "--gate", "--host=codex,claude"]);
    // There is no Codex here to ask.
    assert_eq!(gates(), ["codex INSTALLED UNKNOWN", "claude INSTALLED", "gemini NOT_INSTALLED"]);

    let whole = parsed(&repo, ".claude/settings.json");
    repo.write(".claude/settings.json", read(&repo, ".claude/settings.json").replace("600", "60"));
    repo.remove(".codex/hooks.json");
    assert_eq!(gates(), ["codex DRIFTED", "claude DRIFTED", "gemini NOT_INSTALLED"]);
    repo.json(&["setup", "--yes"]);
    assert_eq!(gates(), ["codex INSTALLED UNKNOWN", "claude INSTALLED", "gemini NOT_INSTALLED"]);
    assert_eq!(parsed(&repo, ".claude/settings.json"), whole);
}

#[test]
fn setup_and_doctor_name_a_setting_that_keeps_the_gate_from_running() {
    let (repo, home) = project();
    home.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    repo.write(".gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#);
    let reasons = [
        "`disableAllHooks` is true in ~/.claude/settings.json, so the gate does not run",
        "`hooksConfig.enabled` is false in .gemini/settings.json, so the gate does not run",
    ];
    let advice = repo.json(&["setup", "--yes", "--gate", "--host=claude,gemini"])["advice"].to_string();
    assert!(reasons.iter().all(|reason| advice.contains(reason)), "{advice}");
    let gates = |field| column(&repo.json(&["doctor"])["hosts"], &["host", field]);
    assert_eq!(
        gates("gate/approval/reason"),
        [format!("claude {}", reasons[0]), format!("gemini {}", reasons[1])]
    );

    repo.write(".claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    assert_eq!(gates("gate/approval/state"), ["claude", "gemini NOT_APPROVED"]);
}

#[test]
fn cursors_hooks_keep_their_version_for_as_long_as_the_user_has_one() {
    let (repo, _) = project();
    repo.json(&["setup", "--yes", "--gate", "--host=cursor"]);
    let mut hooks = parsed(&repo, ".cursor/hooks.json");
    hooks["hooks"]["afterFileEdit"] = json!([{"command": "mine"}]);
    repo.write(".cursor/hooks.json", hooks.to_string());
    repo.json(&["setup", "--remove", "--gate"]);
    let left = json!({"hooks": {"afterFileEdit": [{"command": "mine"}]}, "version": 1});
    assert_eq!(parsed(&repo, ".cursor/hooks.json"), left);
}

#[test]
fn openclaws_gate_goes_with_the_last_project_that_has_one() {
    let (first, home) = project();
    let (second, plain) = (first.clone_to("second", &[]), first.clone_to("plain", &[]));
    for repo in [&first, &second] {
        repo.json(&["setup", "--yes", "--gate", "--host=openclaw"]);
    }
    plain.json(&["setup", "--yes", "--host=openclaw"]);
    let has_gate = || read(&home, ".openclaw/openclaw.json").contains("agent-review-gate");
    first.json(&["setup", "--remove", "--gate"]);
    assert!(has_gate() && second.run(&["setup", "--check", "--gate"]).status == 0);
    second.json(&["setup", "--remove"]);
    assert!(!has_gate() && !home.root.join(".openclaw/agent-review-gate").exists());
    assert_eq!([&first, &plain].map(|repo| repo.run(&["setup", "--check"]).status), [0, 0]);
}
