//! The one path of every tool's call: plan mode, the guard, hooks, the user's approval, the tool, the gate.

use std::path::PathBuf;

use proto::method::{AfterTool, BeforeTool, Guard};
use proto::text::shorten;
use proto::{Code, Guarded, Permission, Problem, Result, ToolUse};
use serde_json::Value;

use crate::bench::Bench;
use crate::extensions::{Extensions, Moment};
use crate::signal::{Approval, Event, ToolCall, ToolKind};
use crate::tool::{Call, Done, Tool};

/// Of a result, in its event.
const SHOWN_CHARS: usize = 4_000;

/// Gives what the model is told.
pub async fn call(bench: &Bench, extensions: &Extensions, tool: &Tool, arguments: Value) -> Result<String> {
    let (name, parsed) = (&*tool.spec.name, tool.parse(arguments.clone()));
    let usage = match parsed.as_ref().map(|call| call.usage(bench)) {
        // To the gate, a tool that it does not know may have written.
        Ok(ToolUse::Other) if tool.kind.is_read_only() => ToolUse::Read { paths: Vec::new() },
        usage => usage.unwrap_or(ToolUse::Other),
    };
    let title = parsed.as_ref().map_or(name.into(), |call| call.title());
    let announced = Announced::new(bench, name, tool.kind, title, &usage);
    let dispatch = Dispatch { bench, extensions, shown: &announced.call, usage, arguments: &arguments };
    let done = async { dispatch.carry_out(parsed?).await }.await;
    announced.end(done)
}

/// A call that the user has been told of. They are told of its end too, even if its future is dropped.
struct Announced<'a> {
    bench: &'a Bench,
    call: ToolCall,
    ending: Option<Event>,
}

impl<'a> Announced<'a> {
    fn new(bench: &'a Bench, tool: &str, kind: ToolKind, title: String, usage: &ToolUse) -> Self {
        let paths = match usage {
            ToolUse::Edit { paths } | ToolUse::Read { paths } => paths.iter().map(PathBuf::from).collect(),
            _ => Vec::new(),
        };
        let id = uuid::Uuid::new_v4().simple().to_string();
        let call = ToolCall { id, agent: bench.agent.clone(), tool: tool.into(), kind, title, paths };
        bench.user.show(Event::ToolStarted { call: call.clone() });
        Self { bench, call, ending: None }
    }

    fn end(mut self, mut done: Result<Done>) -> Result<String> {
        // Before any cut, which could halve a secret so that it is not recognised.
        done.iter_mut().for_each(|done| done.text = self.bench.user.redacted(&done.text));
        let (failed, text, changes) = match &done {
            Ok(done) => (done.failed, &done.text, done.changes.clone()),
            Err(problem) => (true, &problem.message, Vec::new()),
        };
        let text = both_ends(text);
        self.ending = Some(Event::ToolEnded { id: self.call.id.clone(), failed, text, changes });
        done.map(|done| done.text)
    }
}

impl Drop for Announced<'_> {
    fn drop(&mut self) {
        self.bench.user.show(self.ending.take().unwrap_or_else(|| Event::interrupted(self.call.id.clone())));
    }
}

struct Dispatch<'a> {
    bench: &'a Bench,
    extensions: &'a Extensions,
    shown: &'a ToolCall,
    usage: ToolUse,
    arguments: &'a Value,
}

impl Dispatch<'_> {
    async fn carry_out(&self, mut call: Box<dyn Call>) -> Result<Done> {
        let Self { bench, extensions, shown, arguments, .. } = *self;
        if bench.is_planning() && !shown.kind.is_read_only() {
            return Err(crate::planning::refusal());
        }
        let (mut doubts, mut remarks) = (Vec::new(), Vec::new());
        heed("the guard", self.guard().await?, &mut doubts)?;
        let hooked =
            extensions.hook(bench, Moment::BeforeTool { id: &shown.id, tool: &shown.tool, arguments }).await;
        remarks.extend(heed("a hook", hooked, &mut doubts)?);

        // A sub-agent edits its own copy. The user sees that work when it is merged.
        let is_in_copy = bench.agent.is_some() && shown.kind == ToolKind::Edit;
        let request = call.request(bench).await?.filter(|_| !is_in_copy || !doubts.is_empty());
        if request.is_some() || !doubts.is_empty() {
            let crate::tool::Request { grant, detail, changes } = request.unwrap_or_default();
            bench
                .user
                .approve(Approval { call: shown.clone(), detail, changes, reasons: doubts, grant })
                .await?;
        }

        bench.coordinator().notes.borrow_mut().is_unchecked |= self.is_gated() && !shown.kind.is_read_only();
        let mut done = call.run(bench, &shown.id).await?;
        remarks.extend(self.tell_gate().await);
        if !done.failed {
            let after = Moment::AfterTool { id: &shown.id, tool: &shown.tool, arguments, result: &done.text };
            remarks.extend(extensions.hook(bench, after).await.reasons);
        }
        remarks.iter().for_each(|remark| done.text.extend(["\n\n", remark]));
        Ok(done)
    }

    /// A sub-agent's copy is no part of the gate's task. But a tool server works in the user's worktree, whoever calls it.
    fn is_gated(&self) -> bool {
        self.bench.agent.is_none() || self.shown.kind == ToolKind::Other
    }

    async fn guard(&self) -> Result<Guarded> {
        let (coordinator, tool) = (self.bench.coordinator(), self.usage.clone());
        match self.is_gated() {
            true => {
                coordinator
                    .client()
                    .call(BeforeTool { conversation: coordinator.conversation.clone(), tool })
                    .await
            }
            false => self.bench.client().call(Guard { tool }).await,
        }
    }

    /// The tool has run, so its result stands even if the gate cannot be told. Its news is for the coordinator alone.
    async fn tell_gate(&self) -> Option<String> {
        let Bench { conversation, agent: None, user, .. } = self.bench else { return None };
        let told = self
            .bench
            .client()
            .call(AfterTool { conversation: conversation.clone(), tool: self.usage.clone() })
            .await;
        let text = told.ok().map(|told| told.text).filter(|text| !text.is_empty())?;
        // The user hears of an empty claim once, at delivery.
        if !matches!(self.usage, ToolUse::Todos { .. }) {
            user.notice(&text);
        }
        Some(text)
    }
}

/// A command's exit status comes last.
fn both_ends(text: &str) -> String {
    match text.char_indices().nth_back(SHOWN_CHARS / 2) {
        Some((end, _)) => format!("{}{}", shorten(&text[..end], SHOWN_CHARS / 2), &text[end..]),
        None => text.into(),
    }
}

/// Gives what is only a remark.
fn heed(who: &str, Guarded { decision, reasons }: Guarded, doubts: &mut Vec<String>) -> Result<Vec<String>> {
    match decision {
        Permission::Allow => return Ok(reasons),
        Permission::Ask if reasons.is_empty() => doubts.push(format!("{who} wants this asked")),
        Permission::Ask => doubts.extend(reasons),
        Permission::Block => {
            let message = format!("{who} refused this: {}", reasons.join(" "));
            return Err(Problem::new(Code::NOT_APPROVED, message, "do not try another way to the same end"));
        }
    }
    Ok(Vec::new())
}
