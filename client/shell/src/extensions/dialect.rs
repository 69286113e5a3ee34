//! Claude Code's names for our tools and their fields, in which plugins are written.

use serde_json::{Value, json};

use crate::bench::Bench;

/// Ours, and theirs. A hook is told the first that fits, and an agent that names theirs gets all that do.
const TOOLS: [(&str, &str); 22] = [
    ("read", "Read"),
    ("list", "LS"),
    ("list", "Glob"),
    ("glob", "Glob"),
    ("search", "Grep"),
    ("symbols", "LSP"),
    ("edit", "Edit"),
    ("patch", "Edit"),
    ("patch", "MultiEdit"),
    ("write", "Write"),
    ("run", "Bash"),
    ("git", "git"),
    ("git", "Bash"),
    ("job", "BashOutput"),
    ("job", "KillShell"),
    ("job", "Bash"),
    ("fetch", "WebFetch"),
    ("todos", "TodoWrite"),
    ("ask_user", "AskUserQuestion"),
    ("skill", "Skill"),
    ("delegate", "Agent"),
    ("present_plan", "ExitPlanMode"),
];

/// Their tool, our field, and theirs.
const FIELDS: [(&str, &str, &str); 7] = [
    ("Edit", "old", "old_string"),
    ("Edit", "new", "new_string"),
    ("Edit", "all", "replace_all"),
    ("Grep", "ignoreCase", "-i"),
    ("Bash", "background", "run_in_background"),
    ("Skill", "name", "skill"),
    ("Skill", "arguments", "args"),
];

pub fn their_name(ours: &str) -> &str {
    TOOLS.iter().find(|(name, _)| *name == ours).map_or(ours, |(_, theirs)| theirs)
}

/// The tools that do the job of one of theirs.
pub fn our_names(theirs: &str) -> impl Iterator<Item = &'static str> {
    TOOLS.into_iter().filter(move |(_, name)| name.eq_ignore_ascii_case(theirs)).map(|(ours, _)| ours)
}

pub fn all_our_names() -> impl Iterator<Item = &'static str> {
    TOOLS.into_iter().map(|(ours, _)| ours)
}

/// A hook's `tool_input`. There is one for each file, so that a patch cannot slip past a hook that guards a file.
pub fn inputs(bench: &Bench, tool: &str, arguments: &Value) -> Vec<Value> {
    let (theirs, mut input) = (their_name(tool), arguments.as_object().cloned().unwrap_or_default());
    for (_, ours, theirs) in FIELDS.into_iter().filter(|(tool, ..)| *tool == theirs) {
        if let Some(value) = input.shift_remove(ours) {
            input.insert(theirs.into(), value);
        }
    }
    if let ("run", Some(seconds)) = (tool, arguments["timeoutSeconds"].as_u64()) {
        input.insert("timeout".into(), seconds.saturating_mul(1000).into());
    }
    if let ("patch", Some(diff)) = (tool, arguments["diff"].as_str()) {
        input.insert("old_string".into(), side(diff, "-", "--- ").into());
        input.insert("new_string".into(), side(diff, "+", "+++ ").into());
    }
    if !["Read", "Edit", "Write"].contains(&theirs) {
        return vec![input.into()];
    }
    let with_file = |path: String| {
        let mut input = input.clone();
        input.insert("file_path".into(), path.into());
        input.into()
    };
    let inputs: Vec<_> = files(bench, tool, arguments).into_iter().map(with_file).collect();
    if inputs.is_empty() { vec![input.into()] } else { inputs }
}

/// A hook's `tool_response`.
pub fn response(tool: &str, input: &Value, result: &str) -> Value {
    match their_name(tool) {
        "Bash" => json!({"stdout": result, "stderr": "", "interrupted": false}),
        "Edit" | "Write" => json!({"filePath": input["file_path"], "success": true}),
        _ => json!({"content": [{"type": "text", "text": result}]}),
    }
}

/// As the tool itself resolves them.
fn files(bench: &Bench, tool: &str, arguments: &Value) -> Vec<String> {
    let tool = crate::tools::all().into_iter().find(|known| known.spec.name == tool);
    match tool.and_then(|tool| tool.parse(arguments.clone()).ok()).map(|call| call.usage(bench)) {
        Some(proto::ToolUse::Edit { paths } | proto::ToolUse::Read { paths }) => paths,
        _ => Vec::new(),
    }
}

fn side(diff: &str, sign: &str, header: &str) -> String {
    let lines =
        diff.lines().filter(|line| !line.starts_with(header)).filter_map(|line| line.strip_prefix(sign));
    lines.collect::<Vec<_>>().join("\n")
}
