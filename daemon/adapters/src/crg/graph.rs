//! CRG's queries and their replies, with its absolute paths turned back into the repository's.

use std::path::Path;

use proto::limits::CALLERS;
use proto::{RepoPath, Result, SymbolKind, TOP_LEVEL};
use serde::Deserialize;
use serde_json::json;

use super::failed;
use super::program::Program;
use super::server::Server;
use crate::files;

pub struct Graph<'a> {
    server: Server<'a>,
    /// Rows past the limit of a query.
    pub omitted: usize,
    /// Queries whose target CRG did not find, or found several times.
    pub unanswered: usize,
}

/// A definition or a file, and how a query came to it.
pub struct Node {
    pub path: RepoPath,
    /// Qualified with dots.
    pub name: String,
    /// Absent for a file.
    pub kind: Option<SymbolKind>,
    pub span: [usize; 2],
    /// What names it in a query.
    pub target: String,
    pub call: Option<(RepoPath, usize)>,
    pub is_guess: bool,
    pub is_indirect: bool,
}

#[derive(Deserialize)]
struct Reply {
    status: String,
    error: Option<String>,
    #[serde(default)]
    results: Vec<Row>,
    #[serde(default)]
    results_omitted: usize,
}

#[derive(Deserialize)]
struct Row {
    kind: String,
    name: String,
    parent_name: Option<String>,
    qualified_name: String,
    /// Absent for a callee outside the repository.
    file_path: Option<String>,
    line_start: Option<usize>,
    line_end: Option<usize>,
    call_site: Option<CallSite>,
    target_resolution: Option<String>,
    inferred_by: Option<String>,
    #[serde(default)]
    indirect: bool,
}

#[derive(Deserialize)]
struct CallSite {
    line: usize,
    file: Option<String>,
}

impl<'a> Graph<'a> {
    pub fn open(program: &'a Program) -> Result<Self> {
        Ok(Self { server: Server::start(program)?, omitted: 0, unanswered: 0 })
    }

    pub fn query(&mut self, pattern: &str, target: &str) -> Result<Vec<Node>> {
        let arguments = json!({"pattern": pattern, "target": target, "max_results": CALLERS});
        let reply: Reply =
            serde_json::from_value(self.server.call("query_graph_tool", arguments)?).map_err(|error| {
                failed(format!("its answer cannot be read: {}", self.quote(&error.to_string())))
            })?;
        match reply.status.as_str() {
            "ok" => self.omitted += reply.results_omitted,
            "not_found" | "ambiguous" => self.unanswered += 1,
            // MCP calls this a success.
            other => return Err(failed(self.quote(reply.error.as_deref().unwrap_or(other)))),
        }
        let root = self.server.program.site.tree();
        Ok(reply.results.into_iter().filter_map(|row| node(row, &root)).collect())
    }

    fn quote(&self, words: &str) -> String {
        self.server.program.quote(words)
    }
}

fn node(row: Row, root: &Path) -> Option<Node> {
    let inside = |file: &str| files::repo_path(Path::new(file).strip_prefix(root).ok()?).normalized();
    let file = row.file_path?;
    let path = inside(&file)?;
    let kind = match row.kind.as_str() {
        "File" => None,
        "Function" => Some(SymbolKind::Function),
        "Test" => Some(SymbolKind::Test),
        "Class" | "Type" => Some(SymbolKind::Type),
        _ => Some(SymbolKind::Variable),
    };
    let name = match (kind, row.parent_name) {
        (None, _) => TOP_LEVEL.into(),
        (_, Some(parent)) => format!("{parent}.{}", row.name),
        (_, None) => row.name,
    };
    // CRG cuts a qualified name at 256 characters, which a long path can use up.
    let own_name = row.qualified_name.strip_prefix(&file).and_then(|rest| rest.strip_prefix("::"));
    let own_name = own_name.filter(|own| own.len() >= name.len()).unwrap_or(&name);
    let first = row.line_start.unwrap_or(1).max(1);
    Some(Node {
        target: format!("{path}::{own_name}"),
        call: row.call_site.and_then(|site| Some((inside(site.file.as_ref().unwrap_or(&file))?, site.line))),
        is_guess: row.target_resolution.as_deref() == Some("unresolved") || row.inferred_by.is_some(),
        is_indirect: row.indirect,
        span: [first, row.line_end.unwrap_or(first).max(first)],
        path,
        name,
        kind,
    })
}
