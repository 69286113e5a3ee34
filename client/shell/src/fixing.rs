//! `/fix`: a patch that was tested and confirmed is offered, and takes the way of any edit of the agent's.

use std::cell::RefCell;

use agent::fix::Fixing;
use agent::talk::ToolSpec;
use async_trait::async_trait;
use proto::{Code, Problem, Result, Status, ToolUse};
use serde_json::json;

use crate::bench::Bench;
use crate::chat::Chat;
use crate::signal::{EndReason, Event, ToolKind};
use crate::tool::{Call, Done, Request, Tool};
use crate::{dispatch, planning, reviewing, turn};

pub async fn fix(chat: &mut Chat, finding: &str) -> Result<()> {
    if finding.is_empty() {
        return Err(Problem::new(Code::INVALID_ARGUMENT, "`/fix` needs a finding", "`/findings` lists them"));
    }
    if chat.is_planning() {
        return Err(Problem { hint: "end plan mode with `/plan`".into(), ..planning::refusal() });
    }
    let bench = chat.worker.bench.clone();
    let mut fixing = find(&bench, finding).await?;
    reviewing::remember(&bench, &fixing.review_id);
    if fixing.status != Status::Fixed {
        fixing.run(&reviewing::reviewers(&bench).await?).await?;
    }
    let key = fixing.finding.to_string();
    let Some(patch) = fixing.patch.clone() else {
        let obstacles = fixing.rounds.last().into_iter().flat_map(|round| &round.obstacles);
        let causes: Vec<&str> = fixing.failure.iter().chain(obstacles).map(String::as_str).collect();
        let cause = format!("no fix of {key} was confirmed: {}", causes.join("; "));
        let session = chat.worker.session();
        chat.worker.tell(&session, &format!("The user tried `/fix`, and {cause}"));
        (chat.end.reason, chat.end.cause) = (EndReason::Failed, Some(cause));
        return Ok(());
    };
    if !fixing.files().iter().all(|file| file.starts_with(&bench.root)) {
        let message = format!("{key} is a finding in another worktree");
        return Err(Problem::new(Code::NOT_PERMITTED, message, "start the shell there"));
    }

    let apply = Apply(fixing);
    let session = turn::open(chat, &apply.title()).await?;
    let applied =
        dispatch::call(&bench, &chat.worker.extensions, &apply.tool(), json!({"diff": patch})).await;
    let text =
        applied.unwrap_or_else(|problem| format!("The fix of {key} was not applied: {}.", problem.message));
    chat.worker.tell(&session, &text);
    chat.end.text = text.clone();
    bench.user.show(Event::Answer { text });
    // It was tested on the reviewed files, and others may have changed since.
    if !turn::passes_gate(chat, &session).await {
        turn::finish(chat, &session).await;
    }
    Ok(())
}

/// In the reviews that the user was shown, and then in the latest.
async fn find(bench: &Bench, finding: &str) -> Result<Fixing> {
    let shown = bench.notes.borrow().reviews.clone();
    for review in shown {
        match Fixing::find(&bench.client(), Some(review.to_string()), finding).await {
            Err(problem) if [Code::UNKNOWN_FINDING, Code::UNKNOWN_REVIEW].contains(&problem.code) => {}
            found => return found,
        }
    }
    Fixing::find(&bench.client(), None, finding).await
}

struct Apply(Fixing);

impl Apply {
    /// For one call. It has the name by which hooks know a diff.
    fn tool(self) -> Tool {
        let spec = ToolSpec { name: "patch".into(), description: "".into(), schema: Default::default() };
        let unused = RefCell::new(Some(self));
        Tool::new(spec, ToolKind::Edit, move |_| {
            Ok(Box::new(unused.take().ok_or_else(|| Problem::internal("a fix is offered once"))?))
        })
    }
}

#[async_trait(?Send)]
impl Call for Apply {
    fn title(&self) -> String {
        format!("Apply the confirmed fix of {}", self.0.finding)
    }

    fn usage(&self, _: &Bench) -> ToolUse {
        ToolUse::Edit { paths: self.0.files().iter().map(|file| file.to_string_lossy().into()).collect() }
    }

    async fn request(&mut self, _: &Bench) -> Result<Option<Request>> {
        let detail = self.0.patch.clone().unwrap_or_default();
        Ok(Some(Request { grant: Some("edit".into()), detail, changes: Vec::new() }))
    }

    async fn run(mut self: Box<Self>, bench: &Bench, _: &str) -> Result<Done> {
        self.0.apply(&bench.client()).await?;
        if !self.0.applied {
            let message = "its files have changed since the review";
            return Err(Problem::new(Code::FILE_CHANGED, message, "`/review` again"));
        }
        Ok(format!("The confirmed fix of {} was applied.", self.0.finding).into())
    }
}
