//! A plugin's agent, as a member of the team.

use std::collections::BTreeSet;
use std::path::Path;

use proto::{Member, Result};

use super::document::Document;
use super::source::{Source, file_name};
use super::{dialect, program, skills};

const UNSUPPORTED: [&str; 7] =
    ["permissionMode", "maxTurns", "skills", "mcpServers", "hooks", "memory", "effort"];
const WRITING: [&str; 4] = ["edit", "write", "patch", "run"];

/// `models` are the user's. What has no effect here is added to `ignored`.
pub fn load(
    source: &Source,
    file: &Path,
    models: &[String],
    ignored: &mut BTreeSet<String>,
) -> Result<(String, Member)> {
    let document = Document::parse(&source.read(file)?);
    let fields = UNSUPPORTED.iter().filter(|field| document.has(field));
    ignored.extend(fields.map(|field| format!("`{field}` of an agent")));
    let mut model = document.text("model").filter(|model| model != "inherit");
    if let Some(model) = model.take_if(|model| !models.contains(model)) {
        ignored.insert(format!("an agent's model `{model}`, which is not one of your `models`"));
    }
    let mut translate = |field| {
        let names = document.list(field).filter(|names| names != &["*"])?;
        Some(names.iter().flat_map(|name| translate(name, ignored)).collect::<BTreeSet<_>>())
    };
    let tools = match (translate("tools"), translate("disallowedTools")) {
        (allowed, None) => allowed,
        (allowed, Some(denied)) => {
            Some(&allowed.unwrap_or_else(|| dialect::all_our_names().map(Into::into).collect()) - &denied)
        }
    };
    let name = document.text("name").unwrap_or_else(|| file_name(&file.with_extension("")));
    let member = Member {
        description: document.description(),
        prompt: program::place(&document.body, source.places()),
        model,
        writes: tools.as_ref().is_none_or(|tools| WRITING.iter().any(|name| tools.contains(*name))),
        tools: tools.map(Vec::from_iter),
        ..Member::default()
    };
    Ok((skills::qualified(source, &name), member))
}

fn translate(theirs: &str, ignored: &mut BTreeSet<String>) -> Vec<String> {
    if theirs.starts_with("mcp__") && theirs.matches("__").count() > 1 && !theirs.ends_with('*') {
        return vec![theirs.into()];
    }
    let (name, pattern) = theirs.split_once('(').unwrap_or((theirs, ""));
    let ours: Vec<_> = dialect::our_names(name).map(Into::into).collect();
    if ours.is_empty() {
        ignored.insert(format!("an agent's tool `{name}`"));
    } else if !pattern.is_empty() {
        ignored.insert(format!("the pattern in an agent's `{theirs}`"));
    }
    ours
}
