//! The agent loop: reason, call tools, observe, until the job has its answer or a limit is reached.

use std::time::Instant;

use proto::{Code, Problem, Seat, Usage, Work, WorkResult};

use crate::conversation::{Conversation, Message, Reply, ToolResult};
use crate::endpoint::Endpoint;
use crate::fault::{FaultKind, Stop};
use crate::gateway;
use crate::roster::Chain;
use crate::session::{Progress, Session};
use crate::toolbox::{self, Stage, Toolbox};
use crate::traces::{self, OpenSpan};

/// Unusable answers of one model that go back for repair.
const REPAIRS: usize = 3;
/// The calls of one reply that are carried out.
const CALLS: usize = 32;
/// A model that is still looking around is told to answer with this many turns left.
const LAST_TURNS: usize = 4;

pub struct Task {
    pub seat: Seat,
    pub subject: String,
    pub chain: Chain,
    pub system: &'static str,
    pub prompt: String,
}

pub struct Ended {
    pub work: Work,
    /// The last reply's text.
    pub text: String,
    /// It failed, and might not with less input.
    pub was_too_much: bool,
    /// It was the request that was too much, and not the reply.
    pub was_too_large: bool,
}

pub async fn converse(session: &Session, task: Task, toolbox: &mut impl Toolbox) -> Ended {
    let Task { seat, subject, chain, system, prompt } = task;
    let mut conversation = Conversation {
        system: system.trim().into(),
        tools: toolbox.tools(),
        messages: vec![Message::User(session.redacted(&prompt))],
    };
    carry_on(session, seat, subject, chain, &mut conversation, toolbox).await
}

/// However it ends, `conversation` has all that was said, and a result for each call.
pub async fn carry_on(
    session: &Session,
    seat: Seat,
    subject: String,
    chain: Chain,
    conversation: &mut Conversation,
    toolbox: &mut impl Toolbox,
) -> Ended {
    let started = Instant::now();
    let work = Work {
        seat,
        subject,
        models: Vec::new(),
        result: WorkResult::Done,
        cause: None,
        reply: None,
        usage: Usage::default(),
        duration_ms: 0,
        switches: Vec::new(),
    };
    let span = OpenSpan::of_agent(&work, &chain[0]);
    let mut turns = Turns { session, chain, conversation, work, misses: Vec::new() };
    let ending = tokio::select! {
        biased;
        () = session.cancellation() => Err(Stop::Cancelled),
        stop = session.meter.time_is_up() => Err(stop),
        ending = span.around(turns.run(toolbox)) => ending,
    };

    let Turns { mut work, chain, conversation, .. } = turns;
    conversation.close_calls();
    toolbox.keep(conversation);
    work.duration_ms = started.elapsed().as_millis() as u64;
    work.models.extend(work.models.is_empty().then(|| chain[0].speaker()));
    // What goes wrong after the answer takes nothing from it.
    let (text, stop) = match ending {
        Ok(text) => (text, None),
        Err(stop) => (String::new(), Some(stop).filter(|_| toolbox.stage() == Stage::Unanswered)),
    };
    let was_too_large = matches!(stop, Some(Stop::TooLarge(_)));
    let was_too_much = was_too_large || matches!(stop, Some(Stop::TooLong(_)));
    (work.result, work.cause) = match stop {
        None => (WorkResult::Done, None),
        Some(Stop::Failed(cause) | Stop::TooLarge(cause) | Stop::TooLong(cause)) => {
            (WorkResult::Failed, Some(cause))
        }
        Some(Stop::OverBudget(cause)) => (WorkResult::OverBudget, Some(cause)),
        Some(Stop::Cancelled) => (WorkResult::Cancelled, Some("it was cancelled".into())),
    };
    work.reply.take_if(|_| work.result == WorkResult::Done);
    span.end_agent(&work);
    traces::hand_in(&session.client).await;
    Ended { work, text, was_too_much, was_too_large }
}

struct Turns<'a> {
    session: &'a Session,
    chain: Chain,
    conversation: &'a mut Conversation,
    work: Work,
    /// The author of each unusable answer.
    misses: Vec<String>,
}

impl Turns<'_> {
    async fn run<T: Toolbox>(&mut self, toolbox: &mut T) -> Result<String, Stop> {
        let session = self.session;
        session.tell(Progress::Started { title: &self.work.title(), model: &self.chain[0].name });
        for turns_left in (0..T::TURNS).rev() {
            traces::hand_in_if_tracing(&session.client).await;
            toolbox.prepare(self.conversation).await;
            let (author, mut reply) =
                gateway::complete(session, &self.chain, self.conversation, toolbox, &mut self.work).await?;
            self.conversation.replace_unusable_ids(&mut reply);
            self.conversation.messages.push(Message::Assistant(reply.clone()));
            if reply.calls.is_empty() && (toolbox.ending().is_none() || toolbox.stage() != Stage::Unanswered)
            {
                return Ok(reply.text);
            }
            toolbox.keep(self.conversation);
            let miss = match reply.calls.is_empty() {
                true => self.read_text(&author, &reply, toolbox).await,
                false => self.carry_out(&author, &reply, toolbox, turns_left).await,
            };
            if toolbox.stage() == Stage::Closed
                || (reply.calls.is_empty() && toolbox.stage() == Stage::Answered)
            {
                return Ok(reply.text);
            }
            if let Some(why) = miss {
                self.miss(&author, &reply, &why).await?;
            }
        }
        Err(Stop::Failed(format!("{} gave no answer in {} turns", self.work.model_names(), T::TURNS)))
    }

    /// These two add what the model is told, and give why the reply was of no use, if it was not.
    async fn read_text(
        &mut self,
        author: &Endpoint,
        reply: &Reply,
        toolbox: &mut impl Toolbox,
    ) -> Option<String> {
        let (tool, key) = toolbox.ending().map(|ending| (ending.tool, ending.key)).unwrap_or_default();
        let Some(answer) = toolbox::only_object(&reply.text, key) else {
            toolbox.notice_unreadable(&reply.text);
            let nudge = format!(
                "That was no answer. Call `{tool}`, or reply with its arguments as one JSON object and nothing else."
            );
            self.conversation.messages.push(Message::User(nudge));
            return Some(format!("it did not call {tool}"));
        };
        let result = match toolbox.hear(reply) {
            Ok(()) => {
                traces::call_tool(toolbox, author, tool, self.session.arguments_without_keys(&answer)).await
            }
            Err(refusal) => Err(refusal),
        };
        let miss = result.as_ref().err().map(|problem| problem.message.clone());
        self.conversation.messages.push(Message::User(toolbox::shown(self.session, result)));
        miss
    }

    async fn carry_out(
        &mut self,
        author: &Endpoint,
        reply: &Reply,
        toolbox: &mut impl Toolbox,
        turns_left: usize,
    ) -> Option<String> {
        let (last_tool, mut miss) = (toolbox.ending().map(|ending| ending.tool), None);
        let heard = toolbox.hear(reply);
        for (index, call) in reply.calls.iter().enumerate() {
            self.session.tell(Progress::Called { title: &self.work.title(), tool: &call.name });
            let refuse = |message: String, hint| Err(Problem::new(Code::INVALID_ARGUMENT, message, hint));
            let result = match call.parsed() {
                _ if index >= CALLS => {
                    refuse(format!("a reply may make {CALLS} calls"), "make this one in your next")
                }
                _ if heard.is_err() => heard.clone().map(|()| ().into()),
                Ok(arguments) => {
                    traces::call_tool(
                        toolbox,
                        author,
                        &call.name,
                        self.session.arguments_without_keys(&arguments.into()),
                    )
                    .await
                }
                Err(error) => {
                    toolbox.notice_unreadable(&call.arguments);
                    refuse(format!("the arguments are not a JSON object: {error}"), "call it again, whole")
                }
            };
            // A file that is not there is something learnt. A tool that is not there is not.
            let is_lookup = Some(call.name.as_str()) != last_tool
                && self.conversation.tools.iter().any(|tool| tool.name == call.name);
            miss =
                result.as_ref().err().filter(|_| !is_lookup).map(|problem| problem.message.clone()).or(miss);
            let mut text = toolbox::shown(self.session, result);
            if let Some(tool) =
                last_tool.filter(|_| turns_left <= LAST_TURNS && index + 1 == reply.calls.len())
            {
                text += &format!("\nYou have {turns_left} replies left. Call `{tool}` now.");
            }
            self.conversation.add_result(ToolResult { id: call.id.clone(), text });
            toolbox.keep(self.conversation);
        }
        miss
    }

    /// A model that keeps missing has failed like any other, and the next one takes over.
    async fn miss(&mut self, author: &Endpoint, reply: &Reply, why: &str) -> Result<(), Stop> {
        self.work.reply = Some(self.session.redacted(&reply.transcript()));
        self.misses.push(author.name.clone());
        if self.misses.iter().filter(|name| **name == author.name).count() <= REPAIRS {
            return Ok(());
        }
        let cause = format!("it gave no usable answer in {} tries ({why})", REPAIRS + 1);
        if self.chain.last().is_some_and(|last| last.name == author.name) {
            return Err(Stop::Failed(format!("{}: {cause}", author.name)));
        }
        gateway::report(self.session, author, author.id(), FaultKind::Lasting.because(cause), false).await
    }
}
