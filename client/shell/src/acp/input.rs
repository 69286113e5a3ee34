//! What an editor sends, in the shell's terms.

use std::collections::BTreeMap;
use std::path::Path;

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, McpServer};
use proto::{Code, Problem, Result, ToolServer};
use url::Url;

use super::markdown;

/// A resource is named where it stands, and embedded text follows the prompt. The agent reads a linked file
/// with its own tool, so the guard sees that.
pub fn prompt(blocks: &[ContentBlock], root: &Path) -> Result<String> {
    let (mut line, mut attached) = (String::new(), String::new());
    for block in blocks {
        let piece = match block {
            ContentBlock::Text(content) => content.text.clone(),
            ContentBlock::ResourceLink(link) => name(&link.uri, root),
            ContentBlock::Resource(embedded) => match &embedded.resource {
                EmbeddedResourceResource::TextResourceContents(resource) => {
                    let (name, fence) = (name(&resource.uri, root), markdown::fence(&resource.text));
                    attached +=
                        &format!("\n\n{name}, as the editor has it:\n{fence}\n{}\n{fence}", resource.text);
                    name
                }
                _ => return Err(not_text()),
            },
            _ => return Err(not_text()),
        };
        if line.ends_with(|c: char| !c.is_whitespace()) && piece.starts_with(|c: char| !c.is_whitespace()) {
            line.push(' ');
        }
        line += &piece;
    }
    Ok(line + &attached)
}

/// A file's path from the root, with the lines of a selection. Any other address stays as it is.
fn name(uri: &str, root: &Path) -> String {
    let Ok(url) = Url::parse(uri) else { return uri.into() };
    let Some(path) = url.to_file_path().ok().filter(|_| url.scheme() == "file") else { return uri.into() };
    let inside = path.strip_prefix(root).ok().filter(|inside| !inside.as_os_str().is_empty());
    let lines = url.fragment().map(|lines| format!("#{lines}")).unwrap_or_default();
    format!("`{}{lines}`", inside.unwrap_or(&path).display())
}

fn not_text() -> Problem {
    Problem::new(Code::INVALID_ARGUMENT, "a prompt cannot hold images, sound or binary files", "send text")
}

pub fn tool_servers(servers: Vec<McpServer>) -> Result<BTreeMap<String, ToolServer>> {
    let convert = |server| match server {
        McpServer::Stdio(server) => {
            let command = Some(server.command.to_string_lossy().into_owned());
            let env = server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            Ok((server.name, ToolServer { command, args: server.args, env, ..ToolServer::default() }))
        }
        McpServer::Http(server) => {
            let headers = server.headers.into_iter().map(|header| (header.name, header.value)).collect();
            Ok((server.name, ToolServer { url: Some(server.url), headers, ..ToolServer::default() }))
        }
        _ => Err(Problem::new(
            Code::INVALID_ARGUMENT,
            "one of the editor's MCP servers uses neither stdio nor streamable HTTP",
            "turn that server off for this agent",
        )),
    };
    servers.into_iter().map(convert).collect()
}
