//! What the hook writes back. To allow is to write nothing, so it never grants what a host would ask about.

use proto::{GATE_VOICE, Guarded, Permission};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Dialect, Event};
use crate::Host;

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    /// For the agent, which goes on as it would have.
    Context(String),
    Deny(String),
    Ask(String),
    /// For the agent, which may not finish yet.
    Block(String),
    /// For the user.
    Notice(String),
}

impl Answer {
    /// Absent if the call is allowed.
    pub fn of_guard(host: &Host, guarded: Guarded) -> Option<Self> {
        let reasons = guarded.reasons.join(" ");
        match guarded.decision {
            Permission::Allow => None,
            Permission::Block => Some(Self::Deny(reasons)),
            Permission::Ask if host.dialect.can_ask() => Some(Self::Ask(reasons)),
            Permission::Ask => Some(Self::Deny(left_to_the_user(&reasons))),
        }
    }

    pub fn to_trespass() -> Self {
        Self::Deny("The verifier may only read and search. Say what should be changed or run instead.".into())
    }

    /// The host's JSON. `Err` holds the words for a host that has no place for them.
    pub fn spelled(mut self, host: &Host, event: Option<&Event>) -> Result<Value, String> {
        let (Self::Context(text)
        | Self::Deny(text)
        | Self::Ask(text)
        | Self::Block(text)
        | Self::Notice(text)) = &mut self;
        if !text.starts_with(GATE_VOICE) {
            *text = format!("{GATE_VOICE} {text}");
        }
        let name = event.map_or("", |event| &event.name);
        let specific = |mut fields: Value| {
            fields["hookEventName"] = name.into();
            json!({"hookSpecificOutput": fields})
        };
        let permission = |decision: &str, text| {
            specific(json!({"permissionDecision": decision, "permissionDecisionReason": text}))
        };
        // Which of the two messages Cursor gives the model depends on its version.
        let cursors = |decision: &str, text: String| json!({"permission": decision, "user_message": text, "agent_message": text});
        Ok(match (host.dialect, self) {
            (Dialect::Plugin { .. }, answer) => json!(answer),

            (Dialect::Cursor, Self::Context(text)) if name == "beforeSubmitPrompt" => {
                json!({"continue": true, "additional_context": text})
            }
            (Dialect::Cursor, Self::Context(text)) => json!({"additional_context": text}),
            (Dialect::Cursor, Self::Deny(text)) => cursors("deny", text),
            (Dialect::Cursor, Self::Ask(text)) if name == "beforeShellExecution" => cursors("ask", text),
            (Dialect::Cursor, Self::Ask(text)) => cursors("deny", left_to_the_user(&text)),
            (Dialect::Cursor, Self::Block(text)) => json!({"followup_message": text}),
            (Dialect::Cursor, Self::Notice(text)) => return Err(text),

            (Dialect::Gemini, Self::Deny(text)) => json!({"decision": "deny", "reason": text}),
            (Dialect::VsCode, Self::Block(text)) => specific(json!({"decision": "block", "reason": text})),

            (_, Self::Context(text)) => specific(json!({"additionalContext": text})),
            (_, Self::Deny(text)) => permission("deny", text),
            (_, Self::Ask(text)) => permission("ask", text),
            (_, Self::Block(text)) => json!({"decision": "block", "reason": text}),
            (_, Self::Notice(text)) => json!({"systemMessage": text}),
        })
    }
}

fn left_to_the_user(reasons: &str) -> String {
    format!(
        "{reasons} This is for the user to decide: ask them to do it themselves, and take no other route."
    )
}
