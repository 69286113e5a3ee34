//! Parameters and replies about the daemon itself and its events.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Event, Problem};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Discover {}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Handshake {
    /// The version of the daemon that this client could start. If it is newer and this daemon has
    /// nothing to do, this one makes way.
    pub successor: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Stop {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DaemonInfo {
    pub protocol_version: u32,
    pub version: String,
    /// The names of the methods that it answers.
    pub capabilities: Vec<String>,
    pub pid: u32,
    pub socket: PathBuf,
    /// It is exiting in favour of the `successor`.
    #[serde(default)]
    pub retiring: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BackUp {
    /// Absolute, and not there yet.
    pub folder: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BackedUp {
    /// A state folder of its own.
    pub folder: PathBuf,
    pub reviews: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Collect {
    /// Keep reviews with an event in this many days. Default: 30.
    pub keep_days: Option<u32>,
    /// Keep this many of each worktree's latest reviews, however old. Default: 10.
    pub keep_latest: Option<u32>,
    /// Only count.
    pub dry_run: bool,
}

impl Collect {
    pub const KEEP_DAYS: u32 = 30;
    pub const KEEP_LATEST: u32 = 10;
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Collected {
    pub removed: Vec<crate::ReviewId>,
    pub kept: usize,
    /// Of the ledger and the frozen objects. Absent in a dry run.
    pub freed_bytes: Option<u64>,
}

/// The one line that a daemon started by a client writes back to it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Startup {
    Listening,
    /// Another daemon holds the lock.
    Taken,
    Failed(Problem),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ListEvents {
    /// Only events with a greater number.
    pub after: u64,
    /// Only this review's events.
    pub review_id: Option<String>,
    /// How long to wait for the first one.
    pub wait_ms: u64,
    /// With `reviewId`: meanwhile, add an event whenever its drift changes.
    pub drift: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Subscribe {
    /// Only events with a greater number.
    pub after: u64,
    /// Only this review's events.
    pub review_id: Option<String>,
    /// With `reviewId`: also watch its worktree, and add an event whenever its drift changes.
    pub drift: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Events {
    /// Oldest first. Ask again after the last one for more.
    pub events: Vec<Event>,
    /// The number of the newest event of any review, from which to follow without reading the past.
    #[serde(default)]
    pub latest: u64,
}
