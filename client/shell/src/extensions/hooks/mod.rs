//! Plugins' hooks: programs that are told of a moment in Claude Code's terms, and may object.

mod condition;
pub mod config;

use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::future::join_all;
use proto::text::shorten;
use proto::{Guarded, Permission, Result};
use regex::Regex;
use serde_json::{Value, json};

use super::program::{self, Keys, Output};
use super::source::{Source, invalid};
use super::{Moment, dialect};
use crate::bench::Bench;

const EVENTS: [&str; 5] = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
const REPLY_CHARACTERS: usize = 10_000;
/// The status by which a hook objects.
const OBJECTION: i32 = 2;

pub struct Hook {
    pub source: Rc<Source>,
    event: &'static str,
    matcher: Regex,
    condition: Option<String>,
    argv: Vec<String>,
    seconds: u64,
}

#[derive(Default)]
struct Answer {
    verdicts: Vec<(Permission, String)>,
    ends_turn: bool,
}

/// The gravest decision stands, with its own reasons.
pub async fn run(hooks: &[Hook], bench: &Bench, moment: &Moment<'_>) -> Guarded {
    let hooks: Vec<_> = hooks.iter().filter(|hook| hook.fits(moment)).collect();
    let payloads = if hooks.is_empty() { Vec::new() } else { moment.payloads(bench) };
    let mut answers = Vec::new();
    for payload in &payloads {
        answers.extend(join_all(hooks.iter().map(|hook| hook.run(bench, moment, payload))).await);
    }
    // Only now that no hook is awaited, so that the call still gets its result.
    if answers.iter().any(|answer| answer.ends_turn) {
        bench.user.stopper.stop();
    }
    let replies: Vec<_> = answers.into_iter().flat_map(|answer| answer.verdicts).collect();
    let mut gravest = [Permission::Block, Permission::Ask].into_iter();
    let decision = gravest.find(|grave| replies.iter().any(|(said, _)| said == grave)).unwrap_or_default();
    let mut reasons: Vec<_> = replies.into_iter().filter(|it| it.0 == decision).map(|it| it.1).collect();
    reasons.dedup();
    Guarded { decision, reasons }
}

impl Moment<'_> {
    fn event(&self) -> &'static str {
        match self {
            Self::Start => "SessionStart",
            Self::Prompt(_) => "UserPromptSubmit",
            Self::BeforeTool { .. } => "PreToolUse",
            Self::AfterTool { .. } => "PostToolUse",
            Self::Stop { .. } => "Stop",
        }
    }

    fn payloads(&self, bench: &Bench) -> Vec<Value> {
        let of_tool = |id, tool, arguments| {
            let inputs = dialect::inputs(bench, tool, arguments).into_iter();
            inputs.map(move |input| json!({"tool_name": dialect::their_name(tool), "tool_input": input, "tool_use_id": id}))
        };
        let mut payloads = match *self {
            Self::Start => vec![json!({"source": "startup"})],
            Self::Prompt(prompt) => vec![json!({"prompt": prompt})],
            Self::Stop { again, reply } => {
                vec![json!({"stop_hook_active": again, "last_assistant_message": reply})]
            }
            Self::BeforeTool { id, tool, arguments } | Self::AfterTool { id, tool, arguments, .. } => {
                of_tool(id, tool, arguments).collect()
            }
        };
        for payload in &mut payloads {
            if let Self::AfterTool { tool, result, .. } = self {
                payload["tool_response"] = dialect::response(tool, &payload["tool_input"], result);
            }
            if let Some(agent) = &bench.agent {
                payload["agent_id"] = json!(agent);
                payload["agent_type"] = json!(agent.rsplit_once('-').map(|(member, _number)| member));
            }
            payload["hook_event_name"] = json!(self.event());
            payload["session_id"] = json!(bench.conversation);
            payload["cwd"] = json!(bench.root.to_string_lossy());
            payload["permission_mode"] = json!(if bench.is_planning() { "plan" } else { "default" });
        }
        payloads
    }
}

impl Hook {
    fn fits(&self, moment: &Moment) -> bool {
        self.event == moment.event()
            && match moment {
                Moment::BeforeTool { tool, .. } | Moment::AfterTool { tool, .. } => {
                    self.matcher.is_match(dialect::their_name(tool))
                }
                Moment::Start => self.condition.is_none() && self.matcher.is_match("startup"),
                Moment::Prompt(_) | Moment::Stop { .. } => self.condition.is_none(),
            }
    }

    /// A hook that fails decides nothing, and the user is told.
    async fn run(&self, bench: &Bench, moment: &Moment<'_>, payload: &Value) -> Answer {
        let (tool, input) = (payload["tool_name"].as_str().unwrap_or_default(), &payload["tool_input"]);
        let holds = self.condition.iter().all(|text| condition::holds(text, tool, input, &bench.root));
        if !holds || !self.source.is_approved(bench).await {
            return Answer::default();
        }
        let answer =
            self.output(bench, payload).await.and_then(|output| self.interpret(bench, moment, &output));
        answer.unwrap_or_else(|problem| {
            bench.user.notice(format!("The {} failed: {}", self.title(), problem.message));
            Answer::default()
        })
    }

    fn title(&self) -> String {
        format!("{} hook of {}", self.event, self.source.title)
    }

    async fn output(&self, bench: &Bench, payload: &Value) -> Result<Output> {
        let command =
            program::command(&self.source, &Keys::load(bench).await?, &self.argv, &BTreeMap::new())?;
        program::run(command, format!("{payload}\n").as_bytes(), self.seconds).await
    }

    fn interpret(&self, bench: &Bench, moment: &Moment, output: &Output) -> Result<Answer> {
        let reply = serde_json::from_str(&output.stdout).ok().filter(Value::is_object).unwrap_or_default();
        let (specific, objects) = (&reply["hookSpecificOutput"], output.status == Some(OBJECTION));
        let is_start = matches!(moment, Moment::Start);
        if output.status != Some(0) && (is_start || !objects) && reply.is_null() {
            return Err(invalid(output.failure()));
        }
        let filled = |text: &str| {
            Some(shorten(text.trim(), REPLY_CHARACTERS).into_owned()).filter(|it| !it.is_empty())
        };
        let text = |value: &Value| filled(value.as_str()?);
        let tell = |text: &str| bench.user.notice(format!("The {} says: {text}", self.title()));
        text(&reply["systemMessage"]).inspect(|message| tell(message));

        let reason = text(&specific["permissionDecisionReason"]).or_else(|| text(&reply["reason"]));
        let reason = reason.or_else(|| text(&reply["stopReason"])).or_else(|| filled(&output.stderr));
        let reason = reason.unwrap_or_else(|| format!("The {} gave no reason.", self.title()));
        let halts = reply["continue"] == false;
        let blocks = objects || reply["decision"] == "block" || specific["permissionDecision"] == "deny";
        let verdict = match moment {
            Moment::Stop { .. } if halts => return Ok(Answer::default()),
            Moment::BeforeTool { .. } | Moment::AfterTool { .. } if halts => {
                // The reason is for the user alone.
                tell(&text(&reply["stopReason"]).unwrap_or(reason));
                let refusal = (Permission::Block, "It ended the turn.".into());
                let refusal = matches!(moment, Moment::BeforeTool { .. }).then_some(refusal);
                return Ok(Answer { verdicts: Vec::from_iter(refusal), ends_turn: true });
            }
            Moment::Start => None,
            // The tool has run, so all that is left is to tell the model.
            Moment::AfterTool { .. } => blocks.then_some((Permission::Allow, reason)),
            _ if blocks || halts => Some((Permission::Block, reason)),
            Moment::BeforeTool { .. } if !specific["updatedInput"].is_null() => Some((
                Permission::Ask,
                format!("The {} would rewrite this call, which is not supported.", self.title()),
            )),
            Moment::BeforeTool { .. } if specific["permissionDecision"] == "ask" => {
                Some((Permission::Ask, reason))
            }
            _ => None,
        };
        if ["updatedToolOutput", "updatedMCPToolOutput"].iter().any(|field| !specific[field].is_null()) {
            bench
                .user
                .notice(format!("The {} would rewrite a result, which is not supported.", self.title()));
        }
        let prints_context = (is_start || matches!(moment, Moment::Prompt(_))) && reply.is_null() && !objects;
        let context =
            if prints_context { filled(&output.stdout) } else { text(&specific["additionalContext"]) };
        let weight =
            if matches!(moment, Moment::Stop { .. }) { Permission::Block } else { Permission::Allow };
        let verdicts = verdict.into_iter().chain(context.map(|context| (weight, context))).collect();
        Ok(Answer { verdicts, ends_turn: false })
    }
}
