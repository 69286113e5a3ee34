//! One session: a task that owns a conversation, and takes the editor's orders in turn.

use std::pin::pin;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ContentBlock, LoadSessionResponse,
    NewSessionResponse, PromptResponse, SessionMode, SessionModeId, SessionModeState, SessionUpdate,
    SetSessionModeResponse, StopReason, UnstructuredCommandInput,
};
use agent_client_protocol::{Error, ErrorCode};
use proto::text::shorten;
use proto::{Code, Problem, Result};
use serde_json::json;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::JoinHandle;

use super::editor::Editor;
use super::{error, input, markdown, refuse, reply};
use crate::{Chat, EndReason, Event, Signal};

const WORK: &str = "work";
const PLAN: &str = "plan";

pub struct Session {
    orders: UnboundedSender<Order>,
    task: JoinHandle<()>,
}

pub enum Order {
    Prompt(Vec<ContentBlock>, Responder),
    Mode(SessionModeId, Responder),
    Cancel,
}

impl Session {
    /// Answers the request that opened it.
    pub fn start(
        chat: Chat,
        signals: UnboundedReceiver<Signal>,
        editor: Editor,
        is_new: bool,
        responder: Responder,
    ) -> Self {
        let (sender, orders) = mpsc::unbounded_channel();
        let mut task = Task { chat, signals, orders, editor };
        let task = tokio::task::spawn_local(async move {
            task.introduce(is_new, responder).await;
            task.run().await;
        });
        Self { orders: sender, task }
    }

    pub fn order(&self, order: Order) {
        let _ = self.orders.send(order);
    }

    /// Ends the turn under way.
    pub async fn close(self) {
        drop(self.orders);
        let _ = self.task.await;
    }
}

impl Order {
    pub fn refuse(self, problem: Problem) {
        if let Self::Prompt(_, responder) | Self::Mode(_, responder) = self {
            refuse(responder, problem);
        }
    }
}

struct Task {
    chat: Chat,
    signals: UnboundedReceiver<Signal>,
    orders: UnboundedReceiver<Order>,
    editor: Editor,
}

impl Task {
    async fn introduce(&mut self, is_new: bool, responder: Responder) {
        let modes = modes(self.chat.is_planning());
        if is_new {
            reply(responder, Ok(NewSessionResponse::new(self.chat.id().to_owned()).modes(modes)));
        } else {
            for event in self.chat.replay() {
                self.editor.show(event).await;
            }
            self.editor.end_turn();
            reply(responder, Ok(LoadSessionResponse::new().modes(modes)));
        }
        // After the reply, since an editor drops updates of a session that it does not know yet.
        self.list_commands();
    }

    async fn run(mut self) {
        loop {
            tokio::select! {
                biased;
                Some(signal) = self.signals.recv() => self.editor.take(signal).await,
                order = self.orders.recv() => match order {
                    Some(Order::Prompt(blocks, responder)) => {
                        let stop = self.turn(&blocks, &responder).await;
                        let _ = responder.respond_with_result(stop.map(|stop| json!(PromptResponse::new(stop))));
                    }
                    Some(Order::Mode(mode, responder)) => set_mode(&mode, responder, |on| self.chat.set_planning(on)),
                    Some(Order::Cancel) => {}
                    None => return self.chat.close().await,
                },
            }
        }
    }

    async fn turn(&mut self, blocks: &[ContentBlock], responder: &Responder) -> Result<StopReason, Error> {
        let line = input::prompt(blocks, self.chat.root()).map_err(error)?;
        let (stopper, cancellation) = (self.chat.stopper(), responder.cancellation());
        let (plan_switch, mut is_stopped) = (self.chat.plan_switch(), false);
        let end = {
            let mut turn = pin!(self.chat.send(&line));
            loop {
                // The turn comes first, so that it has begun before anything stops it.
                let stops = tokio::select! {
                    biased;
                    end = &mut turn => break end,
                    () = cancellation.cancelled(), if !is_stopped => true,
                    order = self.orders.recv(), if !is_stopped => match order {
                        Some(Order::Cancel) | None => true,
                        Some(Order::Mode(mode, responder)) => {
                            set_mode(&mode, responder, &plan_switch);
                            false
                        }
                        Some(Order::Prompt(_, responder)) => {
                            refuse(responder, busy());
                            false
                        }
                    },
                    Some(signal) = self.signals.recv() => {
                        self.editor.take(signal).await;
                        false
                    }
                };
                if stops {
                    stopper.stop();
                    is_stopped = true;
                }
            }
        };
        while let Ok(signal) = self.signals.try_recv() {
            self.editor.take(signal).await;
        }
        self.editor.end_turn();
        // The protocol wants a cancelled prompt answered so, however it ended.
        if is_stopped {
            return Ok(StopReason::Cancelled);
        }
        let end = end.map_err(error)?;
        let cause = end.cause.unwrap_or_default();
        match end.reason {
            EndReason::Done => Ok(StopReason::EndTurn),
            EndReason::Cancelled => Ok(StopReason::Cancelled),
            EndReason::Failed if end.ran_out_of_tokens => {
                self.editor.show(Event::Notice { text: format!("The turn did not finish: {cause}") }).await;
                self.editor.end_turn();
                Ok(StopReason::MaxTokens)
            }
            EndReason::Failed => {
                Err(Error::new(ErrorCode::INTERNAL_ERROR, format!("the turn did not finish: {cause}")))
            }
        }
    }

    fn list_commands(&self) {
        let commands = self.chat.commands().into_iter().map(|command| {
            let input =
                command.hint.map(UnstructuredCommandInput::new).map(AvailableCommandInput::Unstructured);
            AvailableCommand::new(command.name, markdown::label(&command.description)).input(input)
        });
        self.editor
            .update(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.collect())));
    }
}

fn set_mode(mode: &SessionModeId, responder: Responder, set_planning: impl FnOnce(bool)) {
    let mode = mode.to_string();
    if mode != WORK && mode != PLAN {
        let (message, hint) =
            (format!("there is no mode `{}`", shorten(&mode, 80)), format!("choose `{WORK}` or `{PLAN}`"));
        return refuse(responder, Problem::new(Code::INVALID_ARGUMENT, message, hint));
    }
    set_planning(mode == PLAN);
    reply(responder, Ok(SetSessionModeResponse::new()));
}

pub fn mode(planning: bool) -> &'static str {
    if planning { PLAN } else { WORK }
}

fn modes(planning: bool) -> SessionModeState {
    let all = vec![
        SessionMode::new(WORK, "Work").description("Edit files and run commands, with your approval"),
        SessionMode::new(PLAN, "Plan").description("Only read, until you accept a plan"),
    ];
    SessionModeState::new(mode(planning), all)
}

fn busy() -> Problem {
    Problem::new(
        Code::CONVERSATION_BUSY,
        "the session is in the middle of a turn",
        "wait for it, or cancel it",
    )
}
