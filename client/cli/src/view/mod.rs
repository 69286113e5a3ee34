//! Replies as text for a person. Each view returns a string with colours, which the output may strip.

mod archive;
mod code;
mod context;
mod doctor;
mod evidence;
mod gate;
mod memory;
mod models;
mod page;
mod replies;
mod report;
mod setup;
pub mod shell;
mod stats;
mod status;
mod symbols;
mod words;

pub use self::archive::{commit_verification, exported, fetched, imported, pushed, verification};
pub use self::context::context;
pub use self::doctor::diagnosis;
pub use self::evidence::{
    commands, evidence, evidence_after_stream, freezing, output_piece, progress, standing,
};
pub use self::gate::{delivery, guarded, waiver};
pub use self::memory::{brief, evolution, memories};
pub use self::models::{consultation, evaluation, fixing, model_progress, plan};
pub use self::replies::*;
pub use self::report::{
    checks, findings_and_outcome, import_note, imported_report, next_steps, passed_hook, report,
};
pub use self::setup::{after_plan, installation};
pub use self::stats::stats;
pub use self::status::{compared, drift, reviews, status, submitted};
pub use self::symbols::{impact, symbol};
