//! One socket's conversation: orders in, and the shell's signals out.

use std::pin::pin;

use proto::{Code, Problem, Result};
use rpc::Client;
use shell::{Chat, Consent, EndReason, Options, Resume, Signal, Signals, TurnEnd};
use tokio::sync::{mpsc, oneshot};

use super::message::{Notice, Order, Outbox};

/// Returns once `orders` has closed, and the conversation with it.
pub async fn hold(client: &Client, orders: mpsc::Receiver<Order>, outbox: &Outbox) {
    let (sender, signals) = mpsc::unbounded_channel();
    let mut desk = Desk { client, outbox, orders, sender, signals, asked: 0, pending: None };
    let mut chat = None;
    while let Some(order) = desk.next_order().await {
        let done = match order {
            Order::Open { resume, model } => {
                let resume = resume.map_or(Resume::No, Resume::Id);
                desk.open(&mut chat, Options { resume, model, ..Options::default() }).await
            }
            Order::Prompt { text } => desk.prompt(&mut chat, &text).await,
            order => desk.serve(order).await,
        };
        done.unwrap_or_else(|problem| outbox.fail(problem));
    }
    if let Some(chat) = chat {
        chat.close().await;
    }
}

struct Desk<'a> {
    client: &'a Client,
    outbox: &'a Outbox,
    orders: mpsc::Receiver<Order>,
    sender: Signals,
    signals: mpsc::UnboundedReceiver<Signal>,
    /// The number of the latest approval or question. A conversation asks one thing at a time.
    asked: u64,
    pending: Option<Pending>,
}

enum Pending {
    Approval(oneshot::Sender<Consent>),
    Question(oneshot::Sender<String>),
}

impl Desk<'_> {
    /// Passes signals on while it waits. It may be dropped at any time.
    async fn next_order(&mut self) -> Option<Order> {
        loop {
            tokio::select! {
                biased;
                order = self.orders.recv() => return order,
                () = withdrawal(&mut self.pending) => drop(self.settle()),
                Some(signal) = self.signals.recv() => self.pass_on(signal),
            }
        }
    }

    async fn open(&mut self, slot: &mut Option<Chat>, options: Options) -> Result<()> {
        // First, since it may be the one to resume.
        if let Some(chat) = slot.take() {
            chat.close().await;
            self.drain();
        }
        let chat = slot.insert(Chat::open(self.client.clone(), options, self.sender.clone()).await?);
        self.outbox.send(Notice::Opened {
            conversation_id: chat.id().into(),
            model: chat.model(),
            planning: chat.is_planning(),
            commands: chat.commands(),
            history: chat.replay(),
        });
        self.drain();
        Ok(())
    }

    async fn prompt(&mut self, slot: &mut Option<Chat>, text: &str) -> Result<()> {
        if slot.is_none() {
            self.open(slot, Options::default()).await?;
        }
        if let Some(chat) = slot {
            self.outbox.send(Notice::Started { text: text.into() });
            let end = self.turn(chat, text).await;
            self.drain();
            self.outbox.send(Notice::Ended(end.unwrap_or_else(|problem| TurnEnd {
                reason: EndReason::Failed,
                cause: Some(format!("{}; {}", problem.message, problem.hint)),
                ..TurnEnd::default()
            })));
        }
        Ok(())
    }

    async fn turn(&mut self, chat: &mut Chat, text: &str) -> Result<TurnEnd> {
        let stopper = chat.stopper();
        let mut turn = pin!(chat.send(text));
        loop {
            // The turn comes first, so that it has begun before anything stops it.
            let order = tokio::select! {
                biased;
                end = &mut turn => return end,
                order = self.next_order() => order,
            };
            match order {
                Some(Order::Cancel) | None => break,
                Some(order) => self.serve(order).await.unwrap_or_else(|problem| self.outbox.fail(problem)),
            }
        }
        stopper.stop();
        turn.await
    }

    /// What can be done whether or not a turn is under way.
    async fn serve(&mut self, order: Order) -> Result<()> {
        match (order, &self.pending) {
            (Order::Approve { id, consent }, Some(Pending::Approval(_))) if id == self.asked => {
                if let Some(Pending::Approval(sender)) = self.settle() {
                    let _ = sender.send(consent);
                }
            }
            (Order::Answer { id, text }, Some(Pending::Question(_))) if id == self.asked => {
                if let (Some(Pending::Question(sender)), Some(text)) = (self.settle(), text) {
                    let _ = sender.send(text);
                }
            }
            (Order::Approve { id, .. } | Order::Answer { id, .. }, _) => {
                let hint = "reply once, with APPROVE to an APPROVAL and ANSWER to a QUESTION";
                return Err(Problem::new(
                    Code::INVALID_ARGUMENT,
                    format!("{id} waits for no such reply"),
                    hint,
                ));
            }
            (Order::List, _) => {
                self.outbox
                    .send(Notice::Conversations { conversations: shell::conversations(self.client).await? });
            }
            (Order::Cancel, _) => {}
            (Order::Open { .. } | Order::Prompt { .. }, _) => {
                let message = "the conversation is in the middle of a turn";
                return Err(Problem::new(Code::CONVERSATION_BUSY, message, "wait for it, or cancel it"));
            }
        }
        Ok(())
    }

    fn pass_on(&mut self, signal: Signal) {
        let id = self.asked + 1;
        let (notice, pending) = match signal {
            Signal::Event(event) => return self.outbox.send(Notice::Event { event }),
            Signal::Approve(approval, sender) => {
                (Notice::Approval { id, approval }, Pending::Approval(sender))
            }
            Signal::Ask(question, sender) => (Notice::Question { id, question }, Pending::Question(sender)),
        };
        self.settle();
        (self.asked, self.pending) = (id, Some(pending));
        self.outbox.send(notice);
    }

    fn settle(&mut self) -> Option<Pending> {
        self.pending.take().inspect(|_| self.outbox.send(Notice::Settled { id: self.asked }))
    }

    fn drain(&mut self) {
        while let Ok(signal) = self.signals.try_recv() {
            self.pass_on(signal);
        }
        self.settle();
    }
}

async fn withdrawal(pending: &mut Option<Pending>) {
    match pending {
        Some(Pending::Approval(sender)) => sender.closed().await,
        Some(Pending::Question(sender)) => sender.closed().await,
        None => std::future::pending().await,
    }
}
