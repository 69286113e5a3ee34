//! Reviews in a conversation: the agent's tools for them, and what `/review` does.

use agent::review::Plan;
use agent::talk::ToolSpec;
use agent::{Progress, Roster, Session};
use async_trait::async_trait;
use mcp::tools::{GetReviewContext, GetReviewReport, RunEvidence, Tool as KernelTool};
use proto::method::{Finalize, GetPrepared, Prepare};
use proto::text::shorten;
use proto::{CheckAnswer, EvidenceId, Fence, Problem, Report, Result, ReviewId, Scope, ToolUse};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::signal::{Event, ToolKind};
use crate::tool::{Call, Done, Tool};

/// Of a report, as the agent is told of it.
const FINDINGS_TOLD: usize = 20;
const REVIEWS_KEPT: usize = 10;

pub fn tools() -> Vec<Tool> {
    let description = "Have a change reviewed by isolated reviewers, who see nothing of this conversation, and get \
        the report. It takes minutes and tokens: call it when the user or the gate asks.";
    let look = "Look at a review's frozen code, which may differ from the files on disk: a file with path, matching \
        lines with search, or a definition or its callers with symbol.";
    vec![
        Tool::of::<Review>("review", ToolKind::Read, description),
        of_kernel::<GetReviewReport>(ToolKind::Read, "Read the report", GetReviewReport::DESCRIPTION),
        of_kernel::<GetReviewContext>(ToolKind::Read, "Read the reviewed code", look),
        of_kernel::<RunEvidence>(ToolKind::Execute, "Run evidence", RunEvidence::DESCRIPTION),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Review {
    /// `task` is your own work since the prompt. Default: what is uncommitted, or else the branch.
    scope: Option<Scope>,
}

#[async_trait(?Send)]
impl Call for Review {
    fn title(&self) -> String {
        self.scope.map_or("Review the change".into(), |scope| format!("Review scope {scope}"))
    }

    async fn run(self: Box<Self>, bench: &Bench, _: &str) -> Result<Done> {
        Ok(digest(&review(bench, self.scope).await?).into())
    }
}

/// An MCP tool, for which the review defaults to the latest. The agent takes no role: reading a role's
/// context would count as that role's coverage.
struct KernelCall<T> {
    title: &'static str,
    arguments: Value,
    tool: std::marker::PhantomData<T>,
}

fn of_kernel<T: KernelTool>(kind: ToolKind, title: &'static str, description: &'static str) -> Tool {
    let mut schema = mcp::flat_schema::<T>();
    schema.remove("required");
    schema["properties"]["reviewId"]["description"] = "Default: the latest.".into();
    schema["properties"].as_object_mut().map(|properties| properties.remove("role"));
    let spec = ToolSpec { name: T::NAME.into(), description: description.into(), schema };
    Tool::new(spec, kind, move |arguments| {
        Ok(Box::new(KernelCall::<T> {
            title,
            arguments: mcp::without_blanks(arguments),
            tool: Default::default(),
        }))
    })
}

#[async_trait(?Send)]
impl<T: KernelTool> Call for KernelCall<T> {
    fn title(&self) -> String {
        self.title.into()
    }

    /// Whatever it runs, it runs on a copy.
    fn usage(&self, bench: &Bench) -> ToolUse {
        let path =
            self.arguments["path"].as_str().map(|path| bench.root.join(path).to_string_lossy().into_owned());
        ToolUse::Read { paths: Vec::from_iter(path) }
    }

    async fn run(mut self: Box<Self>, bench: &Bench, _: &str) -> Result<Done> {
        let review_id = self.arguments["reviewId"].as_str().filter(|id| !id.is_empty()).map(String::from);
        self.arguments["reviewId"] = json!(bench.client().call(GetPrepared { review_id }).await?.review_id);
        self.arguments["role"] = Value::Null;
        let reply = proto::parse_arguments::<T>(&self.arguments)?.run(&bench.client()).await?;
        Ok(mcp::abridge(reply).to_string().into())
    }
}

/// The user's reviewers or, with none, the shell's own model.
pub async fn reviewers(bench: &Bench) -> Result<Session> {
    let own = [bench.voice.borrow().name().to_owned()];
    let roster = match Roster::load(&bench.client(), &[]).await? {
        Some(roster) => roster,
        None => Roster::load(&bench.client(), &own).await?.ok_or_else(Roster::missing)?,
    };
    let user = bench.user.clone();
    let listener = move |progress: Progress| {
        let text = match progress {
            Progress::Started { title, model } => format!("{title}: asking {model}"),
            Progress::Called { title, tool } => format!("{title}: {tool}"),
            Progress::Waiting { model, cause, .. } => format!("Waiting for {model}: {cause}"),
            Progress::Step(text) => text.into(),
            _ => return,
        };
        user.show(Event::Progress { text });
    };
    Ok(Session::new(bench.client(), roster, Default::default(), listener))
}

/// Shows the report too. One that was interrupted is taken up again.
pub async fn review(bench: &Bench, scope: Option<Scope>) -> Result<Report> {
    let (client, session) = (&bench.client(), reviewers(bench).await?);
    let conversation = Some(bench.conversation.clone()).filter(|_| scope == Some(Scope::Task));
    let request = Prepare { scope, conversation, branch_if_clean: true, resume: true, ..Prepare::default() };
    let prepared = client.call(request).await?;
    let review_id = Some(prepared.review_id.to_string());
    if !prepared.files.is_empty() {
        await_checks(bench, &prepared.review_id, &client.start_checks(review_id.clone()).await?.pending)
            .await?;
        let mut plan = Plan::make(&session, &prepared).await?;
        if !plan.is_within_budget(&session) {
            plan.keep_within_budget(&session);
            bench.user.notice("To keep the budget, only the riskiest files are reviewed.");
        }
        agent::review::run(&session, &prepared, plan, true).await?;
    }
    let report = client.call(Finalize { review_id, no_checks: true }).await?.report;
    let report = report.ok_or_else(|| Problem::internal("finalizing gave no report"))?;
    show(bench, &report);
    Ok(report)
}

pub fn show(bench: &Bench, report: &Report) {
    remember(bench, &report.review_id);
    bench.user.show(Event::Report { report: report.clone().into() });
}

/// For `/fix`. The worktree's latest review will not do, since each delivery makes a new one.
pub fn remember(bench: &Bench, review: &ReviewId) {
    let reviews = &mut bench.notes.borrow_mut().reviews;
    reviews.retain(|known| known != review);
    reviews.insert(0, review.clone());
    reviews.truncate(REVIEWS_KEPT);
}

pub async fn await_checks(bench: &Bench, review: &ReviewId, pending: &[EvidenceId]) -> Result<()> {
    for id in pending {
        let mut is_announced = false;
        let announce = |evidence: &proto::Evidence| {
            if !std::mem::replace(&mut is_announced, true) {
                bench
                    .user
                    .show(Event::Progress { text: format!("Checking {}", evidence.request.command_id) });
            }
        };
        bench.client().await_evidence(review, id, false, announce).await?;
    }
    Ok(())
}

/// Enough of a report to talk about it.
pub fn digest(report: &Report) -> String {
    let findings = report.findings.iter().take(FINDINGS_TOLD).map(|finding| {
        let claim = finding.claim();
        let (place, why) = (&claim.location, shorten(&claim.description, 400));
        format!("{} {} {} at {place}: {}. {why}", finding.key(), claim.severity, finding.status, claim.title)
    });
    let more = (report.findings.len() > FINDINGS_TOLD).then(|| "There are more findings.".into());
    let failed = report.checks.iter().filter(|check| check.answer == CheckAnswer::Failed);
    let failed = failed.map(|check| format!("Check {} fails.", check.command_id));
    let lines: Vec<String> =
        [report.conclusion.clone()].into_iter().chain(findings).chain(more).chain(failed).collect();
    Fence::data(&format!("review {}, {}", report.review_id, report.outcome)).around(&lines.join("\n"))
}
