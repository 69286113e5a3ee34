//! Replies as text for a person. Each view returns a string with colours, which the output may strip.

mod code;
mod evidence;
mod page;
mod replies;
mod report;

pub use self::evidence::{commands, evidence, progress};
pub use self::replies::*;
pub use self::report::{next_steps, report};
