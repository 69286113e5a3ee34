//! Sets the product up in coding hosts and Git, takes it out again, and examines what is there. It also
//! speaks the protocols of the hosts' hooks.
//!
//! A host's module only says which [`Part`]s it needs. [`Plan`] alone decides what that means for a user's
//! files, and nothing is written until the plan is applied. Nothing here calls the daemon or runs a
//! repository's code.

pub mod archiver;
mod backups;
mod dialogue;
mod disk;
mod examine;
mod gate;
mod git_hooks;
mod host;
mod isolation;
mod part;
mod plan;
mod selection;
mod settings;
mod site;
mod step;
mod texts;

pub use crate::examine::{Approval, GateHealth, HostHealth, ServerHealth, examine};
pub use crate::gate::{Answer, Event, Moment};
pub use crate::git_hooks::GitHook;
pub use crate::host::{HOSTS, Host};
pub use crate::isolation::deny_tool;
pub use crate::plan::Plan;
pub use crate::selection::{CONFIGURATION, Purpose, Selection};
pub use crate::site::Site;
pub use crate::step::{Action, Step};

/// The program, the coordinator's MCP server and the skill all have this name.
const NAME: &str = "agent-review";
