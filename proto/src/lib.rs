//! The wire contract: every type that crosses the socket or rests in the ledger, the error codes, and
//! the one table of RPC methods.
//!
//! This crate does no I/O and decides nothing. Whatever it serializes is a promise: fields may be
//! added, never removed or given another meaning.

mod bundle;
mod command;
mod config;
mod context;
mod dismissal;
mod event;
mod evidence;
mod fence;
mod finding;
mod gate;
mod ids;
mod impact;
pub mod limits;
pub mod method;
mod models;
pub mod nesting;
mod path;
mod policy;
mod problem;
mod report;
pub mod saved;
pub mod schema;
pub mod secrets;
mod shell;
mod since;
pub mod text;
mod warning;
mod work;

pub use bundle::*;
pub use command::*;
pub use config::*;
pub use context::*;
pub use dismissal::*;
pub use event::*;
pub use evidence::*;
pub use fence::*;
pub use finding::*;
pub use gate::*;
pub use ids::*;
pub use impact::*;
pub use models::*;
pub use path::*;
pub use policy::*;
pub use problem::*;
pub use report::*;
pub use shell::*;
pub use since::*;
pub use warning::*;
pub use work::*;

/// The version of the product.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Rises only when a client of the previous number could not work with this daemon.
pub const PROTOCOL_VERSION: u32 = 1;

/// The roles of every review, in the order in which reports list them.
pub const BUILT_IN_ROLES: [&str; 4] = ["correctness", "security", "architecture", "test"];

/// The roles that a panel adds to a review.
pub const PANEL_ROLES: [&str; 2] = ["panel-omissions", "panel-attack"];

/// The tools that an MCP server lists when it is bound to a role.
pub const REVIEWER_TOOLS: [&str; 4] =
    ["get_review_context", "submit_findings", "run_evidence", "get_review_status"];

/// An MCP request beside the tools. Its reply is the server's `socket`, and the `pid` of the daemon there, if any.
pub const DAEMON_REQUEST: &str = "agent-review/daemon";

/// The `schemaVersion` of bundles and reports.
pub const SCHEMA_VERSION: &str = "1.0";
