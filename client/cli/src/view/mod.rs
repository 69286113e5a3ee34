//! Replies as text for a person. Each view returns a string with colours, which the output may strip.

mod archive;
mod code;
mod context;
mod doctor;
mod evidence;
mod gate;
mod models;
mod page;
mod replies;
mod report;
mod setup;
pub mod shell;
mod symbols;
mod team;

pub use self::archive::{commit_verification, exported, fetched, imported, pushed, verification};
pub use self::context::context;
pub use self::doctor::diagnosis;
pub use self::evidence::{commands, evidence, evidence_after_stream, output_piece, progress};
pub use self::gate::{brief, delivery, evolution, guarded, memories, waiver};
pub use self::models::{consultation, evaluation, fixing, model_progress, plan};
pub use self::replies::*;
pub use self::report::{checks, findings_and_outcome, next_steps, passed_hook, report};
pub use self::setup::{after_plan, installation};
pub use self::symbols::{impact, symbol};
pub use self::team::{dismissals, stats};
