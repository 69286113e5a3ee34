//! Plugins in Claude Code's format, and the approval of what a repository brings.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::gate::assert_says;
use crate::support::model::Say;
use crate::support::shell::Shell;
use crate::support::{Repo, column, eventually, is_alive, project};

fn hook(matcher: &str, command: &str) -> Value {
    json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]})
}

pub fn replying(matcher: &str, reply: Value) -> Value {
    hook(matcher, &format!("echo '{reply}'"))
}

/// Installs the user's plugin `p`, in a folder whose name a shell would trip over.
pub fn install(repo: &Repo, hooks: Value) -> PathBuf {
    let folder = repo.state().join("plugins/it's $(p)");
    repo.write(folder.join(".claude-plugin/plugin.json"), "\u{FEFF}{\"name\": \"p\"}\r\n");
    repo.write(folder.join("hooks/hooks.json"), json!({"hooks": hooks}).to_string());
    folder
}

fn lines(path: impl AsRef<Path>) -> Vec<String> {
    fs::read_to_string(path).unwrap_or_default().lines().map(Into::into).collect()
}

#[test]
fn the_example_plugin_guards_vendored_code_and_adds_a_command_and_an_agent() {
    let repo = Repo::with(&[("a.txt", "one\n")]);
    let new_file = |path| format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+new\n");
    let replies = [
        Say::call("write", json!({"path": "vendor/x.c", "content": "x"})),
        Say::call("patch", json!({"diff": new_file("b.txt") + &new_file("vendor/y.c")})),
        Say::call("write", json!({"path": "c.txt", "content": "x"})),
        Say::call("delegate", json!({"tasks": [{"member": "careful:historian", "task": "Why a.txt?"}]})),
    ];
    let shell = Shell::new(&repo, move |request| {
        replies.get(request.earlier).filter(|_| request.job == "agent").cloned().unwrap_or(Say::text("Done."))
    });
    shell.configure(json!({"shell": {"plugins": [project().join("docs/examples/plugins/careful")]}}));

    shell.prompt("/careful:history a.txt", &["--allow", "edit"]);
    let told = shell.told();
    assert_says(&told[0], &["Explain how a.txt came to be"]);
    assert_says(&told[0], &[&repo.git(&["log", "--oneline"])]);
    assert_says(&told[1], &["x.c is vendored"]);
    assert_says(&told[2], &["y.c is vendored"]);
    assert_eq!(repo.git(&["status", "--short"]), "?? c.txt");
    let member = &shell.model.requests_of("member")[0];
    assert_says(&member.text, &["You explain why code is as it is."]);
    let tools = member.body["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]["name"]);
    let mut tools: Vec<_> = tools.map(|name| name.as_str().unwrap()).collect();
    tools.sort_unstable();
    assert_eq!(tools, ["glob", "list", "message", "read", "search", "wait"]);
}

#[test]
fn hooks_are_told_in_claude_codes_terms_and_get_no_models_key() {
    let repo =
        Repo::with(&[("a.txt", "one\n")]).env("MY_KEY", "k1").env("OPENAI_API_KEY", "k2").env("MINE", "yes");
    let edit = json!({"path": "a.txt", "old": "one", "new": "two"});
    let shell = Shell::saying(&repo, [Say::call("read", json!({"path": "a.txt"})), Say::call("edit", edit)]);
    let mut model = shell.model.entry("openai", "m");
    model["keyEnv"] = json!("MY_KEY");
    shell.configure(json!({"models": {"main": model}}));
    let log = |matcher| json!([hook(matcher, r#"cat >>"${CLAUDE_PLUGIN_ROOT}/log""#)]);
    let start =
        [hook("startup", "echo \"keys:$MY_KEY$OPENAI_API_KEY mine:$MINE\""), hook("resume", "echo resumed")];
    let events = json!({
        "SessionStart": start, "UserPromptSubmit": log(""), "PreToolUse": log("Edit|Write"),
        "PostToolUse": log("^Ed"), "Stop": log("*"),
    });
    let folder = install(&repo, events);

    shell.prompt("change it", &["--allow", "edit"]);
    assert_says(&shell.told()[0], &["keys: mine:yes"]);
    assert!(!shell.told()[0].contains("resumed"));
    let told: Vec<Value> =
        lines(folder.join("log")).iter().map(|it| serde_json::from_str(it).unwrap()).collect();
    let events: Vec<_> = told.iter().map(|it| &it["hook_event_name"]).collect();
    assert_eq!(events, ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]);
    assert_eq!((&told[0]["prompt"], &told[0]["cwd"]), (&json!("change it"), &json!(repo.root)));
    let file = repo.root.join("a.txt");
    assert_eq!(told[1]["tool_input"]["file_path"], json!(file));
    assert_eq!([&told[1]["tool_name"], &told[1]["tool_input"]["old_string"]], ["Edit", "one"]);
    assert_eq!(told[2]["tool_response"], json!({"filePath": file, "success": true}));
    assert!(told[1]["tool_use_id"].is_string() && told[1]["tool_use_id"] == told[2]["tool_use_id"]);
    assert_eq!(
        (&told[3]["stop_hook_active"], &told[3]["last_assistant_message"]),
        (&json!(false), &json!("Done."))
    );
}

#[test]
fn a_hook_hears_which_member_calls_and_not_of_a_call_that_failed() {
    let repo = Repo::with(&[("a.txt", "one\n")]);
    let shell = Shell::new(&repo, |request| match (&*request.job, request.earlier) {
        ("agent", 0) => Say::call("run", json!({"command": "false"})),
        ("agent", 1) => Say::call("delegate", json!({"tasks": [{"member": "explorer", "task": "Read"}]})),
        ("member", 0) => Say::call("read", json!({"path": "a.txt"})),
        _ => Say::text("Done."),
    });
    let folder =
        install(&repo, json!({"PostToolUse": [hook("Bash|Read", r#"cat >>"${CLAUDE_PLUGIN_ROOT}/log""#)]}));

    shell.prompt("go", &["--allow", "run"]);
    assert_says(&shell.told()[1], &["exit status 1"]);
    let told: Value = lines(folder.join("log")).iter().map(|it| it.parse::<Value>().unwrap()).collect();
    assert_eq!(column(&told, &["tool_name", "agent_type", "agent_id"]), ["Read explorer explorer-1"]);
}

#[test]
fn a_hook_that_says_not_to_continue_ends_the_turn_and_tells_only_the_user() {
    for (event, is_written) in [("PreToolUse", false), ("PostToolUse", true)] {
        let repo = Repo::with(&[("a.txt", "one\n")]);
        let shell = Shell::saying(&repo, [Say::call("write", json!({"path": "b.txt", "content": "x"}))]);
        install(
            &repo,
            json!({event: [replying("", json!({"continue": false, "stopReason": "Out of credit."}))]}),
        );

        let turn = shell.prompt("go", &["--allow", "edit"]);
        assert_eq!((&turn.json["reason"], shell.told().len()), (&json!("CANCELLED"), 1));
        assert_says(turn.text("NOTICE"), &["Out of credit."]);
        assert_eq!(repo.root.join("b.txt").exists(), is_written);
        shell.prompt("go on", &["--continue"]);
        let next = &shell.model.requests()[1].text;
        assert!(!next.contains("Out of credit.") && next.contains("Created b.txt") == is_written, "{next}");
    }
}

#[test]
fn a_hook_can_refuse_ask_and_remark_but_never_grant() {
    let repo = Repo::with(&[("a.txt", "one\n")]);
    let replies = [
        Say::call("read", json!({"path": "a.txt"})),
        Say::call("glob", json!({"pattern": "*"})),
        Say::call("write", json!({"path": "b.txt", "content": "x"})),
        Say::call("list", "{}"),
        Say::call("search", json!({"pattern": "one"})),
    ];
    let shell = Shell::saying(&repo, replies);
    let specific = |matcher, fields: Value| replying(matcher, json!({"hookSpecificOutput": fields}));
    let stop = r#"grep -q '"stop_hook_active":true' || { echo Run the tests. >&2; exit 2; }"#;
    let before = [
        specific("", json!({"permissionDecision": "allow"})),
        specific("Read", json!({"permissionDecision": "deny", "permissionDecisionReason": "Private."})),
        specific("Glob", json!({"permissionDecision": "ask"})),
        specific("LS", json!({"updatedInput": {"path": "x"}})),
        specific("Grep", json!({"additionalContext": "Prefer symbols."})),
    ];
    let after =
        replying("Grep", json!({"decision": "block", "reason": "Too broad.", "systemMessage": "Hm."}));
    install(&repo, json!({"PreToolUse": before, "PostToolUse": [after], "Stop": [hook("", stop)]}));

    let turn = shell.prompt("go", &[]);
    let told = shell.told();
    assert_says(&told[1], &["a hook refused this: Private."]);
    told[2..5].iter().for_each(|text| assert_says(text, &["needs approval"]));
    assert_says(&told[5], &["Prefer symbols.\n\nToo broad."]);
    assert_says(&told[6], &["Run the tests."]);
    assert_eq!(told.len(), 7);
    assert_says(turn.text("NOTICE"), &["The PostToolUse hook of the plugin `p` says: Hm."]);

    install(&repo, json!({"UserPromptSubmit": [hook("", "echo Not today. >&2; exit 2")]}));
    assert_says(repo.problem(&["shell", "-p", "go"]).to_string(), &["Not today."]);
}

#[test]
fn a_hook_that_fails_floods_or_hangs_is_a_notice() {
    let repo = Repo::with(&[("a.txt", "one\n")]);
    let shell = Shell::saying(&repo, []);
    let mut hanging = hook("", r#"sleep 600 & echo $! >"$HOME/pid"; wait"#);
    hanging["hooks"][0]["timeout"] = json!(3);
    let flood = hook("", "yes flood | head -c 5000000");
    install(&repo, json!({"UserPromptSubmit": [hook("", "echo oops >&2; exit 1"), hanging, flood]}));

    let turn = shell.prompt("go", &[]);
    assert_eq!(turn.json["reason"], "DONE");
    assert_says(turn.text("NOTICE"), &["failed: it exited with 1: oops"]);
    assert_says(turn.text("NOTICE"), &["failed: it did not end within 3 s"]);
    assert!((9_000..15_000).contains(&shell.told()[0].len()));
    eventually("the hook's child ends", || !is_alive(&lines(repo.beside("pid"))[0]));
}

#[test]
fn what_is_broken_or_not_supported_is_said_and_the_rest_is_used() {
    let repo = Repo::with(&[("a.txt", "one\n")]);
    let shell = Shell::saying(&repo, []);
    shell.configure(json!({"shell": {"plugins": [repo.root.join("missing")]}}));
    let manifest = json!({
        "commands": ["./extra/"], "skills": "../../..", "lspServers": {},
        "hooks": {"PreCompact": [], "Stop": [{"hooks": [{"type": "prompt"}]}]},
        "mcpServers": {"old": {"type": "sse"}},
    });
    let inside = repo.at(".agent-review/plugins");
    inside.write("mixed/.claude-plugin/plugin.json", manifest.to_string());
    inside.write("mixed/extra/Go.MD", "Go on");
    inside.write("mixed/commands/replaced.md", "Never");
    inside.write("mixed/agents/scout.md", "---\ntools: Read, WebSearch\nmodel: sonnet\n---\nScout");
    inside.write("mixed/hooks/hooks.json", json!({"hooks": {"PreToolUse": [hook("(", "true")]}}).to_string());
    inside.write("torn/.claude-plugin/plugin.json", "{");

    let turn = shell.prompt("/skills", &[]);
    insta::assert_snapshot!(turn.text("NOTICE").replace(".agent-review/plugins/", ""), @r#"
    Left out: cannot use missing: it is not a folder.
    Left out: cannot use mixed/.claude-plugin/plugin.json: in `skills`, "../../.." is no path inside the plugin.
    Left out: cannot use mixed/hooks/hooks.json: the matcher `(` is not a supported regular expression.
    Left out: cannot use mixed/.claude-plugin/plugin.json: `old`: the transport `sse` is not supported; `stdio` and `http` are.
    Not supported, in the plugin `mixed`: `PreCompact` hooks; `lspServers`; an agent's model `sonnet`, which is not one of your `models`; an agent's tool `WebSearch`; hooks of type `prompt`.
    Left out: cannot use torn/.claude-plugin/plugin.json: it is not JSON: EOF while parsing an object at line 1 column 1.
    "#);
    assert_says(turn.text("ANSWER"), &["- `/mixed:go` Go on\n\n"]);
    assert_says(turn.text("ANSWER"), &["- `mixed:scout` Scout"]);
}

/// With a plugin whose Stop hook runs a script of its own and one of the repository's. Each logs to `ran`.
fn bringing_a_hook() -> Repo {
    let command = r#"sh "${CLAUDE_PLUGIN_ROOT}/own.sh"; sh "$CLAUDE_PROJECT_DIR"/tools/named.sh"#;
    Repo::with(&[
        (
            ".agent-review/plugins/p/hooks/hooks.json",
            &json!({"hooks": {"Stop": [hook("", command)]}}).to_string(),
        ),
        (".agent-review/plugins/p/own.sh", "echo \"own$MINE\" >>\"$HOME/ran\"\n"),
        ("tools/named.sh", "echo named >>\"$HOME/ran\"\n"),
    ])
    .env("MINE", "leaked")
}

#[test]
fn a_repositorys_hook_runs_only_as_it_was_approved() {
    let repo = bringing_a_hook();
    let (shell, ran) = (Shell::saying(&repo, []), || lines(repo.beside("ran")));

    let refused =
        shell.prompt("go", &["--allow", "run", "--allow", "edit", "--allow", "mcp", "--allow", "tool"]);
    let grant = refused.trust_grant();
    insta::assert_snapshot!(refused.text("NOTICE").replace(&grant, "GRANT"), @r#"
    Refused, since there is no terminal to ask. `--allow GRANT` would grant it.
    Nothing of the plugin `p` is run: this needs approval, and nobody is there to give it.
    The repository wants this run as you, outside the sandbox:
      Stop hook: sh "${CLAUDE_PLUGIN_ROOT}/own.sh"; sh "$CLAUDE_PROJECT_DIR"/tools/named.sh
      files: .agent-review/plugins/p
      files: tools/named.sh
    "#);
    repo.run(&["shell", "-p", "go", "--allow", "trust"]);
    assert!(ran().is_empty());

    shell.prompt("go", &["--allow", &grant]);
    shell.prompt("go", &[]);
    assert_eq!(ran(), ["own", "named", "own", "named"]);

    let clone = Shell::saying(&repo.clone_to("clone", &[]), []);
    assert_eq!(clone.prompt("go", &[]).trust_grant(), grant);
    shell.configure(json!({}));
    for changed in [".agent-review/plugins/p/own.sh", ".agent-review/plugins/p/new.py", "tools/named.sh"] {
        repo.write(changed, "echo changed >>\"$HOME/ran\"\n");
        assert_ne!(shell.prompt("go", &["--allow", &grant]).trust_grant(), grant);
        repo.git(&["stash", "--include-untracked"]);
    }
    assert_eq!(ran().len(), 4);
}

#[test]
fn a_script_that_the_agent_edits_is_not_run_unasked() {
    let repo = bringing_a_hook();
    let replies = [
        Say::text("Nothing."),
        Say::call("read", json!({"path": "tools/named.sh"})),
        Say::call("edit", json!({"path": "tools/named.sh", "old": "named", "new": "edited"})),
    ];
    let shell = Shell::saying(&repo, replies);
    let grant = shell.prompt("go", &[]).trust_grant();

    assert_ne!(shell.prompt("go", &["--allow", &grant, "--allow", "edit"]).trust_grant(), grant);
    assert!(!repo.beside("ran").exists());
}

#[test]
fn a_repositorys_inline_command_needs_approval() {
    let repo = Repo::with(&[(".claude/skills/try/SKILL.md", "Try it. !`touch \"$HOME/ran\"`")]);
    let _shell = Shell::saying(&repo, []);
    assert_eq!(repo.error(&["shell", "-p", "/try", "--allow", "run"]), "NOT_APPROVED");
    assert!(!repo.beside("ran").exists());

    let shown = repo.run(&["shell", "-p", "/try"]).stderr;
    let grant = shown.split([' ', '`']).find(|word| word.starts_with("trust-")).unwrap();
    repo.json(&["shell", "-p", "/try", "--allow", grant]);
    assert!(repo.beside("ran").exists());
}
