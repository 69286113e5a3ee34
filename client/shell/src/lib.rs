//! The coding agent behind `shell`, `acp` and the editors' bridge.
//!
//! It is a client of the kernel, which guards each call, runs each command and judges each delivery. It prints
//! nothing: a front end reads its [`Signal`]s. It all runs on one thread, inside a `LocalSet`.

pub mod acp;
mod bench;
mod chat;
mod commands;
mod compaction;
mod digest;
mod dispatch;
mod extensions;
mod fence;
mod fixing;
mod history;
mod http;
mod planning;
mod reviewing;
mod signal;
mod store;
mod team;
mod tool;
mod tools;
mod turn;
mod user;
mod worker;

pub use crate::chat::{Chat, Options};
pub use crate::commands::SlashCommand;
pub use crate::fence::Fence;
pub use crate::signal::*;
pub use crate::store::{Listing, Resume, conversations, forget};
pub use crate::user::Stopper;
