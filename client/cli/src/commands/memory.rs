//! `memory` and `evolve`.

use std::path::PathBuf;

use proto::method::{AddMemory, CloseMemory, Evolve, ListMemory};
use proto::{MemoryKind, Result};
use rpc::Client;

use crate::arguments::MemoryCommand;
use crate::output::{Output, unwritable};
use crate::view;

pub async fn run(client: &Client, output: Output, command: Option<MemoryCommand>) -> Result<()> {
    match command.unwrap_or(MemoryCommand::List { all: false }) {
        MemoryCommand::List { all } => output.show(&client.call(ListMemory { all }).await?, view::memories),
        MemoryCommand::Add { text, principle } => {
            let kind = if principle { MemoryKind::Principle } else { MemoryKind::Question };
            output.show(&client.call(AddMemory { kind, text }).await?, |entry| {
                format!("Added {kind} {}.\n", entry.id)
            })
        }
        MemoryCommand::Close { id, reason } => {
            let closed = client.call(CloseMemory { id, reason }).await?;
            output.show(&closed, |entry| format!("Closed {} {}.\n", entry.kind, entry.id))
        }
    }
}

pub async fn evolve(client: &Client, output: Output, file: Option<PathBuf>) -> Result<()> {
    let evolution = client.call(Evolve {}).await?;
    let file = file.filter(|_| !evolution.patch.is_empty());
    if let Some(file) = &file {
        std::fs::write(file, &evolution.patch).map_err(|error| unwritable(file, error))?;
    }
    output.show(&evolution, |evolution| view::evolution(evolution, file.as_deref()))
}
