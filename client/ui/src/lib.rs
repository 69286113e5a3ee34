//! Reviews in a browser: the dashboard's loopback server, and the report as one HTML file. The server can also
//! carry the editors' bridge.
//!
//! Both show the same scripts and styles, which are embedded here. Nothing is loaded until one of them is
//! asked for, since hooks wait for this program to start. It decides nothing about a review.

mod access;
mod api;
mod assets;
mod bridge;
mod diff;
mod document;
mod highlight;
mod server;

pub use crate::document::html_report;
pub use crate::highlight::{HIGHLIGHTED_BYTES, SYNTAXES, syntax};
pub use crate::server::Dashboard;
