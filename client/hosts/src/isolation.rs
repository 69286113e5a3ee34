//! Keeps each reviewer to its own server in Codex, where every agent sees every server.

use serde_json::{Value, json};

use crate::NAME;
use crate::texts::{Reviewer, reviewers};

/// The reply of the hook to one tool call: nothing, unless it would break a reviewer's isolation.
pub fn deny_tool(call: &Value) -> Option<Value> {
    let tool = call["tool_name"].as_str().unwrap_or_default().replace('-', "_");
    let owns_tool =
        |reviewer: &Reviewer| tool.starts_with(&format!("mcp__{}__", reviewer.name.replace('-', "_")));
    let reason = match reviewers().find(|reviewer| call["agent_type"] == reviewer.name) {
        Some(caller) if owns_tool(&caller) => return None,
        Some(caller) => format!("A reviewer may only use the tools of its own server, {}.", caller.name),
        None if forks_into_reviewer(&call["tool_input"]) => {
            "A reviewer starts with none of your conversation: set `fork_turns` to \"none\", or `fork_context` to false.".into()
        }
        None => format!("This tool is for the sub-agent {} alone. Yours are those of {NAME}.", reviewers().find(owns_tool)?.name),
    };
    Some(json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }}))
}

/// Of the two forms of `spawn_agent`, the one with a `task_name` forks by default.
fn forks_into_reviewer(input: &Value) -> bool {
    let forks =
        input["fork_context"] == true || (input["task_name"].is_string() && input["fork_turns"] != "none");
    forks && reviewers().any(|reviewer| input["agent_type"] == reviewer.name)
}
