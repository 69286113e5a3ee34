//! The WebSocket on which an editor's extension talks with the shell's agent, and hears of findings.
//!
//! Each socket has at most one conversation, which ends with it. `docs/editors.md` has the protocol.

mod conversation;
mod findings;
mod message;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use proto::limits::REQUEST_BYTES;
use proto::method::GetShell;
use proto::{Code, Problem, Result};
use rpc::Client;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};
use tokio::task::{JoinSet, LocalSet};

use self::message::{Notice, Order, Outbox, PROTOCOL, unreadable};

const SOCKETS: usize = 16;
/// How long an extension may leave a message unread, while more pile up behind it.
const PATIENCE: Duration = Duration::from_secs(60);

type Arrival = (WebSocket, OwnedSemaphorePermit);

/// Conversations are not `Send`, so the server hands each socket through the door to one thread.
pub struct Bridge {
    client: Client,
    root: PathBuf,
    arrivals: mpsc::UnboundedReceiver<Arrival>,
}

pub struct Door {
    arrivals: mpsc::UnboundedSender<Arrival>,
    places: Arc<Semaphore>,
}

impl Door {
    pub fn admit(&self, upgrade: WebSocketUpgrade) -> Result<Response> {
        let place = self.places.clone().try_acquire_owned().map_err(|_| {
            Problem::new(
                Code::CONVERSATION_BUSY,
                format!("the bridge has {SOCKETS} sockets open"),
                "close one",
            )
        })?;
        let arrivals = self.arrivals.clone();
        let upgrade = upgrade.max_message_size(REQUEST_BYTES).max_frame_size(REQUEST_BYTES);
        Ok(upgrade.on_upgrade(move |socket| async move { drop(arrivals.send((socket, place))) }))
    }
}

impl Bridge {
    /// For the client's worktree.
    pub async fn open(client: Client) -> Result<(Self, Door)> {
        let root = client.call(GetShell {}).await?.root;
        let (sender, arrivals) = mpsc::unbounded_channel();
        Ok((
            Self { client, root, arrivals },
            Door { arrivals: sender, places: Arc::new(Semaphore::new(SOCKETS)) },
        ))
    }

    /// After `stop`, it returns once every conversation has been stored and closed.
    pub async fn serve(mut self, stop: impl Future<Output = ()>) {
        let (stopping, stopped) = watch::channel(());
        let mut sockets = JoinSet::new();
        let served = async {
            let mut stop = std::pin::pin!(stop);
            loop {
                tokio::select! {
                    Some((socket, place)) = self.arrivals.recv() => {
                        let (client, root, stopped) = (self.client.clone(), self.root.clone(), stopped.clone());
                        sockets.spawn_local(async move {
                            attend(socket, &client, &root, stopped).await;
                            drop(place);
                        });
                    }
                    Some(_) = sockets.join_next() => {}
                    () = &mut stop => break,
                }
            }
            drop(stopping);
            while sockets.join_next().await.is_some() {}
        };
        LocalSet::new().run_until(served).await;
    }
}

async fn attend(mut socket: WebSocket, client: &Client, root: &Path, mut stopped: watch::Receiver<()>) {
    let (sender, notices) = mpsc::unbounded_channel();
    let (inbox, orders) = mpsc::channel(1);
    let outbox = Outbox(sender);
    outbox.send(Notice::Hello { protocol: PROTOCOL, version: env!("CARGO_PKG_VERSION"), root: root.into() });
    // Its end drops `inbox`, which ends the conversation.
    let wire = async {
        tokio::select! {
            () = carry(&mut socket, notices, inbox, &outbox) => {}
            () = findings::follow(client, root, &outbox) => {}
            _ = stopped.changed() => {}
        }
    };
    tokio::join!(wire, conversation::hold(client, orders, &outbox));
    // Only now, so that whoever sees the socket close can resume the conversation.
    let _ = tokio::time::timeout(Duration::from_secs(1), socket.send(Message::Close(None))).await;
}

async fn carry(
    socket: &mut WebSocket,
    mut notices: mpsc::UnboundedReceiver<Notice>,
    inbox: mpsc::Sender<Order>,
    outbox: &Outbox,
) {
    loop {
        tokio::select! {
            biased;
            Some(notice) = notices.recv() => if !deliver(socket, &notice).await {
                return;
            },
            message = socket.recv() => match message {
                Some(Ok(Message::Text(text))) => match Order::parse(&text) {
                    Ok(order) => drop(inbox.send(order).await),
                    Err(problem) => outbox.fail(problem),
                },
                Some(Ok(Message::Binary(_))) => outbox.fail(unreadable("it is binary")),
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                Some(Ok(Message::Close(_))) | None => return,
                Some(Err(error)) => {
                    deliver(socket, &Notice::Error { error: unreadable(error) }).await;
                    return;
                }
            },
        }
    }
}

/// Whether the socket is still of use.
async fn deliver(socket: &mut WebSocket, notice: &Notice) -> bool {
    // A path that is not UTF-8 has no JSON.
    let text = serde_json::to_string(notice)
        .or_else(|error| serde_json::to_string(&Notice::Error { error: Problem::internal(error) }));
    let Ok(text) = text else { return false };
    matches!(tokio::time::timeout(PATIENCE, socket.send(Message::text(text))).await, Ok(Ok(())))
}
