//! Each host's protocol, fed to `hook gate`. `tests/outside hosts` has the real hosts speak it.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::commands::{config, planned, shell};
use crate::support::{CLIENT, CONFIG, Outcome, Repo};

/// A host's names, and the places of its replies as JSON pointers.
struct Protocol {
    host: &'static str,
    /// Start, prompt, before a tool, after it, and stop.
    events: [&'static str; 5],

    shell: &'static str,
    edit: fn(&str) -> (&'static str, Value),
    todo: fn(&str) -> (&'static str, Value),
    context: &'static str,
    /// Where the decision stands, if apart from the reason, and the reason.
    denial: (Option<&'static str>, &'static str),
    block: &'static str,
    /// Absent where it goes to standard error.
    notice: Option<&'static str>,
}

const CLAUDE: Protocol = Protocol {
    host: "claude",
    events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"],
    shell: "Bash",
    edit: |path| ("Edit", json!({"file_path": path})),
    todo: |text| ("TodoWrite", json!({"todos": [{"content": text, "status": "completed"}]})),
    context: "/hookSpecificOutput/additionalContext",
    denial: (Some("/hookSpecificOutput/permissionDecision"), "/hookSpecificOutput/permissionDecisionReason"),
    block: "/reason",
    notice: Some("/systemMessage"),
};
const CODEX: Protocol = Protocol {
    host: "codex",
    edit: |path| ("apply_patch", json!({"command": patch(path)})),
    todo: |text| ("update_plan", json!({"plan": [{"step": text, "status": "completed"}]})),
    ..CLAUDE
};
const GEMINI: Protocol = Protocol {
    host: "gemini",
    events: ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"],
    shell: "run_shell_command",
    edit: |path| ("replace", json!({"file_path": path})),
    todo: |text| ("write_todos", json!({"todos": [{"description": text, "status": "completed"}]})),
    denial: (Some("/decision"), "/reason"),
    ..CLAUDE
};
const OPENCODE: Protocol = Protocol {
    host: "opencode",
    shell: "bash",
    edit: |path| ("apply_patch", json!({"patchText": patch(path)})),
    todo: |text| ("todowrite", (CLAUDE.todo)(text).1),
    context: "/context",
    denial: (None, "/deny"),
    block: "/block",
    notice: Some("/notice"),
    ..CLAUDE
};
const KILO: Protocol =
    Protocol { host: "kilo", edit: |path| ("write", json!({"filePath": path})), ..OPENCODE };
const OPENCLAW: Protocol = Protocol {
    host: "openclaw",
    shell: "exec",
    edit: |path| ("edit", json!({"path": path})),
    todo: |text| ("progress_card", (CODEX.todo)(text).1),
    ..OPENCODE
};
const CURSOR: Protocol = Protocol {
    host: "cursor",
    events: ["sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "stop"],
    shell: "Shell",
    edit: |path| ("Write", json!({"file_path": path})),
    context: "/additional_context",
    denial: (Some("/permission"), "/agent_message"),
    block: "/followup_message",
    notice: None,
    ..CLAUDE
};
const VSCODE: Protocol = Protocol {
    host: "vscode",
    shell: "run_in_terminal",
    edit: |path| ("multi_replace_string_in_file", json!({"replacements": [{"filePath": path}]})),
    todo: |text| ("manage_todo_list", json!({"todoList": [{"id": 1, "title": text, "status": "completed"}]})),
    block: "/hookSpecificOutput/reason",
    ..CLAUDE
};
const ALL: [&Protocol; 8] = [&CODEX, &CLAUDE, &GEMINI, &OPENCODE, &KILO, &OPENCLAW, &CURSOR, &VSCODE];

const START: usize = 0;
const PROMPT: usize = 1;
const BEFORE: usize = 2;
const AFTER: usize = 3;
const STOP: usize = 4;

fn patch(path: &str) -> String {
    format!("*** Begin Patch\n*** Update File: other.py\n*** Move to: {path}\n@@\n+x\n*** End Patch")
}

fn project() -> Repo {
    let check = planned(shell("unit", "! grep bug app.py || { echo 'FAIL: the total is wrong'; exit 1; }"));
    Repo::with(&[("app.py", "total = 1\n"), (CONFIG, &config(&[check]))])
}

/// From outside the repository, so that only the event can name it.
#[track_caller]
fn feed(repo: &Repo, host: &str, input: impl AsRef<[u8]>) -> Outcome {
    let mut hook = repo.at("..").program(CLIENT);
    hook.args(["hook", "gate", "--host", host]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut hook = hook.stderr(Stdio::piped()).spawn().unwrap();
    // A hook that cannot start does not read.
    let _ = hook.stdin.take().unwrap().write_all(input.as_ref());
    let outcome = Outcome::from(hook.wait_with_output().unwrap());
    assert_eq!(outcome.status, 0, "{outcome}");
    outcome
}

struct Chat {
    repo: Repo,
    speaks: &'static Protocol,
    common: Value,
}

impl Chat {
    fn new(repo: &Repo, speaks: &'static Protocol, id: &str) -> Self {
        let common = match speaks.host {
            "cursor" => {
                json!({"conversation_id": id, "cwd": "", "workspace_roots": [repo.root], "cursor_version": "3"})
            }
            "vscode" => json!({"session_id": id, "cwd": repo.root, "timestamp": "2026-01-01T00:00:00Z"}),
            _ => json!({"session_id": id, "cwd": repo.root}),
        };
        Self { repo: repo.clone(), speaks, common }
    }

    fn begun(repo: &Repo, speaks: &'static Protocol) -> Self {
        let chat = Self::new(repo, speaks, "one");
        let prompt = "Mend the total.\n\nAcceptance criteria:\n- It adds up\n";
        assert_eq!(chat.send(PROMPT, json!({"prompt": prompt})), Value::Null);
        chat
    }

    fn input(&self, event: usize, fields: Value) -> String {
        let mut input = json!({"hook_event_name": self.speaks.events[event]});
        for more in [self.common.clone(), fields] {
            input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        }
        input.to_string()
    }

    /// Null for silence.
    #[track_caller]
    fn send(&self, event: usize, fields: Value) -> Value {
        let outcome = feed(&self.repo, self.speaks.host, self.input(event, fields));
        if outcome.stdout.is_empty() { Value::Null } else { outcome.reply() }
    }

    fn tool(&self, event: usize, (name, input): (&str, Value)) -> Value {
        self.send(event, json!({"tool_name": name, "tool_input": input}))
    }

    fn before_command(&self, command: &str) -> Value {
        match self.speaks.host {
            "cursor" => {
                self.send(BEFORE, json!({"hook_event_name": "beforeShellExecution", "command": command}))
            }
            _ => self.tool(BEFORE, (self.speaks.shell, json!({"command": command}))),
        }
    }

    #[track_caller]
    fn edit(&self, text: &str) {
        assert_eq!(self.tool(BEFORE, (self.speaks.edit)("app.py")), Value::Null);
        self.repo.write("app.py", text);
        assert_eq!(self.tool(AFTER, (self.speaks.edit)("app.py")), Value::Null);
    }

    #[track_caller]
    fn blocked(&self) -> String {
        let reply = self.send(STOP, json!({}));
        let holder = reply.pointer(self.speaks.block.trim_end_matches("/reason")).unwrap_or(&Value::Null);
        assert!(!self.speaks.block.ends_with("/reason") || holder["decision"] == "block", "{reply}");
        said(&reply, self.speaks.block)
    }

    /// What the user is told, in a reply that holds nothing else.
    #[track_caller]
    fn notice(&self, outcome: Outcome) -> String {
        let Some(place) = self.speaks.notice else {
            assert_eq!(outcome.text(), "");
            return outcome.stderr;
        };
        assert_eq!(outcome.reply().as_object().unwrap().len(), 1, "{outcome}");
        said(&outcome.reply(), place)
    }

    #[track_caller]
    fn let_through(&self) -> String {
        self.notice(feed(&self.repo, self.speaks.host, self.input(STOP, json!({}))))
    }

    #[track_caller]
    fn denial(&self, reply: Value) -> String {
        let (decision, reason) = self.speaks.denial;
        assert!(decision.is_none_or(|place| reply.pointer(place) == Some(&json!("deny"))), "{reply}");
        said(&reply, reason)
    }

    fn anchor(&self) -> String {
        said(&self.send(START, json!({"source": "compact"})), self.speaks.context)
    }
}

#[track_caller]
fn said(reply: &Value, place: &str) -> String {
    let text =
        reply.pointer(place).and_then(Value::as_str).unwrap_or_else(|| panic!("no {place} in {reply}"));
    assert!(text.starts_with("[Agent Review]") && text.matches("[Agent Review]").count() == 1, "{text}");
    text.into()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} in {text}");
}

#[test]
fn in_every_host_a_broken_check_blocks_and_its_repair_goes_through() {
    let repo = project();
    for speaks in ALL {
        repo.write("app.py", "total = 1\n");
        let chat = Chat::begun(&repo, speaks);
        assert_eq!(chat.send(START, json!({"source": "startup"})), Value::Null);
        assert_holds(&said(&chat.tool(AFTER, (speaks.todo)("Polish it")), speaks.context), &["Polish it"]);
        chat.edit("total = bug\n");
        assert_holds(&chat.anchor(), &["Mend the total.", "Criteria: It adds up", "app.py"]);
        assert_holds(&chat.blocked(), &["round 1 of 2", "the total is wrong"]);
        chat.edit("total = 2\n");
        assert_holds(&chat.let_through(), &["Delivered 1 file, with warnings.", "Polish it", "passed"]);
        assert_eq!(chat.send(STOP, json!({})), Value::Null);
    }
}

#[test]
fn a_verdict_that_comes_back_as_a_prompt_buys_no_further_round() {
    let repo = project();
    let chat = Chat::begun(&repo, &GEMINI);
    chat.edit("total = bug\n");
    for _ in 0..2 {
        chat.send(PROMPT, json!({"prompt": chat.blocked()}));
    }
    assert_holds(&chat.let_through(), &["Released unfixed"]);
    for speaks in ALL {
        let brief = Chat::new(&repo, speaks, "two").send(START, json!({"source": "startup"}));
        assert_holds(&said(&brief, speaks.context), &["Open questions", "the total is wrong"]);
    }
}

#[test]
fn the_guard_denies_asks_or_says_nothing_in_each_hosts_own_way() {
    let repo = project();
    for speaks in ALL {
        let chat = Chat::new(&repo, speaks, "one");
        assert_eq!(chat.before_command("git status"), Value::Null);
        assert_holds(&chat.denial(chat.tool(BEFORE, (speaks.edit)(CONFIG))), &[CONFIG]);
        assert_holds(&chat.denial(chat.before_command("echo x > Cargo.lock")), &["Cargo.lock"]);

        let asked = chat.before_command("agent-review waive verify-skipped --reason late");
        match (speaks.host, speaks.denial.0) {
            ("codex" | "gemini" | "opencode" | "kilo", _) => {
                assert_holds(&chat.denial(asked), &["ask them to do it"])
            }
            (_, Some(decision)) => assert_eq!(asked.pointer(decision), Some(&json!("ask")), "{asked}"),
            _ => assert_holds(&said(&asked, "/ask"), &["waive"]),
        }
    }
    let chat = Chat::new(&repo, &GEMINI, "one");
    chat.denial(chat.tool(BEFORE, ("read_many_files", json!({"include": ["app.py", ".env"]}))));
    let claude = Chat::new(&repo, &CLAUDE, "one");
    claude.denial(claude.tool(BEFORE, ("Grep", json!({"pattern": "KEY", "glob": ".env"}))));
    assert_eq!(claude.tool(BEFORE, ("Grep", json!({"pattern": "KEY", "glob": "**/*.py"}))), Value::Null);
    let in_folder = json!({"command": "echo x > config.yaml", "dir_path": ".agent-review"});
    chat.denial(chat.tool(BEFORE, (GEMINI.shell, in_folder)));
}

#[test]
fn a_failed_command_is_work_but_a_failed_edit_and_a_search_are_not() {
    let repo = project();
    let warns = |id: &str, event: &str, (name, input): (&str, Value)| {
        let chat = Chat::new(&repo, &CLAUDE, id);
        let created = json!({"tool_name": "TaskCreate", "tool_input": {"subject": "Polish it", "description": "…"},
                             "tool_response": {"task": {"id": "7"}}});
        chat.send(AFTER, created);
        chat.send(AFTER, json!({"hook_event_name": event, "tool_name": name, "tool_input": input}));
        let reply = chat.tool(AFTER, ("TaskUpdate", json!({"taskId": "7", "status": "completed"})));
        reply.to_string().contains("Polish it")
    };
    assert!(!warns("a", "PostToolUseFailure", ("Bash", json!({"command": "false"}))));
    assert!(!warns("b", "PostToolUse", ("mcp__database__migrate", json!({}))));
    assert!(warns("c", "PostToolUseFailure", (CLAUDE.edit)("app.py")));
    assert!(warns("d", "PostToolUse", ("WebSearch", json!({"query": "total"}))));
    assert!(warns("e", "PostToolUse", ("mcp__agent-review__prepare_review", json!({}))));
}

#[test]
fn a_sub_agent_works_for_its_parent_and_neither_begins_nor_delivers_a_task() {
    let repo = project();
    let parent = Chat::begun(&repo, &CODEX);
    parent.tool(AFTER, ("update_plan", json!({"plan": [{"step": "Parent's step", "status": "pending"}]})));
    let mut child = Chat::new(&repo, &CODEX, "one");
    child.common["agent_id"] = "child".into();
    child.send(PROMPT, json!({"prompt": "An errand"}));
    child.edit("total = bug\n");
    child.tool(AFTER, (CODEX.todo)("Child's step"));
    assert_eq!(child.send(STOP, json!({})), Value::Null);
    for kind in ["subagent", "workflow"] {
        assert_eq!(parent.send(STOP, json!({"background_tasks": [{"type": kind}]})), Value::Null);
    }
    parent.send(PROMPT, json!({"prompt": "A peer's errand is done", "source": "system"}));
    parent.send(PROMPT, json!({"prompt": "<task-notification>An errand is done</task-notification>"}));

    let anchor = parent.anchor();
    assert!(anchor.contains("Parent's step") && !anchor.contains("errand"), "{anchor}");
    assert_holds(&parent.blocked(), &["round 1 of 2"]);
}

#[test]
fn the_verifier_may_only_read_even_outside_a_repository() {
    let mut chat = Chat::new(&project().at(".."), &CODEX, "one");
    chat.repo = project();
    chat.common["agent_type"] = "agent-review-verify".into();
    for tool in ["apply_patch", "Bash", "spawn_agent", "mcp__agent_review__run_evidence", "mcp__other__write"]
    {
        assert_holds(&chat.denial(chat.tool(BEFORE, (tool, json!({})))), &["only read"]);
    }
    assert_eq!(chat.tool(BEFORE, ("mcp__agent_review__get_review_context", json!({}))), Value::Null);
}

#[test]
fn an_editor_that_also_runs_claude_codes_hooks_counts_a_stop_once() {
    let repo = project();
    for speaks in [&CURSOR, &VSCODE] {
        repo.write("app.py", "total = 1\n");
        let chat = Chat::begun(&repo, speaks);
        let as_claude = |event, fields| feed(&repo, "claude", chat.input(event, fields)).to_string();
        assert_eq!(as_claude(PROMPT, json!({"prompt": "Mend it"})), "[exit 0]");
        assert_eq!(as_claude(BEFORE, json!({"tool_name": "other"})), "[exit 0]");
        chat.edit("total = bug\n");
        assert_eq!(as_claude(STOP, json!({})), "[exit 0]");
        assert_eq!(chat.send(STOP, json!({"status": "aborted"})), Value::Null);
        assert_holds(&chat.blocked(), &["round 1 of 2"]);
    }
}

#[test]
fn huge_deep_and_mangled_events_are_still_guarded() {
    let repo = project();
    let (chat, huge) = (Chat::new(&repo, &CLAUDE, "one"), "é".repeat(3 << 20));
    let prompt = format!("{huge}\nAcceptance criteria\nbut no list");
    assert_eq!(chat.send(PROMPT, json!({"prompt": prompt})), Value::Null);
    chat.denial(chat.tool(BEFORE, ("Write", json!({"file_path": CONFIG, "content": huge}))));
    let asked = chat.before_command(&format!("echo {huge}"));
    assert_eq!(asked["hookSpecificOutput"]["permissionDecision"], "ask");
    let result = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": huge});
    assert_eq!(chat.send(AFTER, result), Value::Null);

    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let event = chat.input(BEFORE, json!({"tool_name": "mcp__db__put", "tool_input": "DEEP"}));
    assert_eq!(feed(&repo, "claude", event.replace("\"DEEP\"", &deep)).text(), "");
    let event = chat.input(
        BEFORE,
        json!({"tool_name": "Write", "tool_input": {"content": "HALF \\ud", "file_path": CONFIG}}),
    );
    chat.denial(feed(&repo, "claude", format!("\u{FEFF}{}", event.replace("HALF", "\\ud83d"))).reply());
}

#[test]
fn a_broken_gate_says_so_and_never_blocks_and_no_repository_is_no_fault() {
    let repo = project();
    let chats = ALL.map(|speaks| Chat::begun(&repo, speaks));
    for chat in &chats {
        let outside = Chat { repo: repo.clone(), ..Chat::new(&repo.at(".."), chat.speaks, "two") };
        for event in [START, PROMPT, BEFORE, AFTER, STOP] {
            assert_eq!(
                feed(&repo, chat.speaks.host, outside.input(event, json!({}))).to_string(),
                "[exit 0]"
            );
        }
        for input in ["", "{", "[]", r#"{"hook_event_name": "Stop"}"#] {
            assert_holds(
                &chat.notice(feed(&repo, chat.speaks.host, input)),
                &["INCOMPLETE", "INVALID_ARGUMENT"],
            );
        }
        chat.edit("total = bug\n");
    }
    repo.configure(json!({"unknown": 1}));
    for chat in chats.iter().chain(&chats) {
        assert_holds(&chat.let_through(), &["INCOMPLETE", "CONFIG_INVALID"]);
    }
    let homeless = Chat::new(&repo.env("AGENT_REVIEW_HOME", repo.root.join("app.py/state")), &CLAUDE, "one");
    assert_holds(&homeless.let_through(), &["INCOMPLETE"]);
}
