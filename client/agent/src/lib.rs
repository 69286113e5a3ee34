//! Runs models: one agent loop, one gateway to APIs and coding hosts, and the jobs that are built on them.
//!
//! Keys never leave this process, except to their own server. A model acts only through the tools of its job,
//! which are RPC calls, so the daemon decides what stands. Nothing here prints.

mod api;
pub mod consult;
mod conversation;
mod endpoint;
pub mod eval;
mod fault;
pub mod fix;
pub mod gate;
mod gateway;
pub mod git;
mod hosts;
mod material;
mod meter;
pub mod replace;
pub mod requirement;
pub mod review;
mod roster;
mod session;
pub mod talk;
mod toolbox;
mod traces;
mod turns;

#[cfg(feature = "fuzzing")]
pub use crate::api::replay::replay;
#[cfg(feature = "fuzzing")]
pub use crate::hosts::read_as_each;
pub use crate::hosts::relay::pass_on;
pub use crate::roster::Roster;
pub use crate::session::{Progress, Session};
