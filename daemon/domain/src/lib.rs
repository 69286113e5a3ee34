//! The rules: what identifies a snapshot, which findings stand, what is covered, how a review ends.
//!
//! Everything here decides from values. There is no clock, SQL, Git, file or task in this crate, so
//! another machine that is given the same bundle and events reaches the same report.

pub mod archive;
pub mod bite;
pub mod blame;
pub mod builtin;
pub mod carry;
pub mod chain;
pub mod classify;
pub mod config;
pub mod context;
pub mod cooling;
mod coverage;
pub mod dependencies;
pub mod digest;
pub mod dismissals;
pub mod drift;
mod duplicates;
pub mod evidence;
pub mod fix;
pub mod gaps;
pub mod gate;
pub mod identity;
pub mod impact;
pub mod invocation;
pub mod layout;
pub mod models;
pub mod observe;
pub mod output;
pub mod packs;
pub mod parse;
pub mod patterns;
pub mod policy;
pub mod proposal;
pub mod purpose;
pub mod report;
pub mod request;
pub mod review;
pub mod roles;
pub mod source;
pub mod stats;
pub mod submission;
mod test_code;
mod trouble;
pub mod unified;
mod weakening;

pub use proto::secrets;

#[cfg(test)]
mod testing;
