//! The one source of what the coordinator and the reviewers are told, in every host.

use std::path::{Path, PathBuf};

use proto::BUILT_IN_ROLES;
use serde_json::{Value, json};

use crate::part::{Content, Need, Part};
use crate::{HOSTS, NAME, Site};

/// Marks a file as ours to rewrite and remove.
pub const MARK: &str = "Written by `agent-review setup`. Delete this line to keep your own edits.";

pub const VERIFIER: &str = "agent-review-verify";
pub const VERIFIER_DESCRIPTION: &str = "A read-only second opinion on risky work, before you call it done. Tell it \
                                        the goal, what you claim and the files that you changed.";
pub const EVOLVE: &str = "agent-review-evolve";
pub const EVOLVE_DESCRIPTION: &str = "Propose changes to this repository's review policies and checks, as a patch \
                                      for the user to accept. Only when the user asks to evolve them.";

pub fn reviewers() -> impl Iterator<Item = Reviewer> {
    BUILT_IN_ROLES.into_iter().map(|role| Reviewer { role, name: format!("{NAME}-{role}") })
}

pub struct Reviewer {
    pub role: &'static str,
    /// Of the sub-agent, and of its server.
    pub name: String,
}

impl Reviewer {
    pub fn description(&self) -> String {
        format!("Read-only {} reviewer. Only for the {NAME} skill, which gives it a reviewId.", self.role)
    }

    pub fn instructions(&self, server: &str) -> String {
        text(include_str!("../texts/reviewer.md")).replace("{role}", self.role).replace("{server}", server)
    }

    pub fn arguments(&self) -> Value {
        json!(["mcp", "--role", self.role])
    }

    /// A Markdown definition, whose front matter has a host's own `fields` after the name and description.
    pub fn markdown(&self, file: &Path, server: &str, fields: Value) -> Part {
        let text = with_front_matter(&self.name, &self.description(), &fields, &self.instructions(server));
        Part::new(file.into(), Content::File(text))
    }
}

/// The coordinator's server, and one that is bound to each role, by name and arguments.
pub fn all_servers() -> impl Iterator<Item = (String, Value)> {
    let bound = reviewers().map(|reviewer| (reviewer.name.clone(), reviewer.arguments()));
    [(NAME.into(), json!(["mcp"]))].into_iter().chain(bound)
}

/// It is the same for every host, since several read one folder.
pub fn skill(skills: &Path) -> Part {
    let description = "Review a Git change with four isolated reviewers and real test runs. Use when the user asks to \
                       review this, or to review their changes, a branch, a commit or what is staged.";
    let names: Vec<String> = reviewers().map(|reviewer| format!("`{}`", reviewer.name)).collect();
    let notes = HOSTS.iter().filter_map(|host| Some(format!("   In {}, {}\n", host.title, host.delegation?)));
    let body = text(include_str!("../texts/skill.md"))
        .replace("{reviewers}", &names.join(", "))
        .replace("{host_notes}\n", &notes.collect::<String>());
    let text = with_front_matter(NAME, description, &Value::Null, &body);
    Part::new(skills.join(NAME).join("SKILL.md"), Content::File(text)).needed(Need::Shared)
}

/// In the folder that most hosts read.
pub fn common_skill(site: &Site) -> Part {
    skill(&site.root().unwrap_or(&site.home).join(".agents/skills"))
}

/// A host whose agents read only through a shell leaves the verifier our server alone.
pub fn verifier_instructions(has_reading_tools: bool) -> String {
    let reading = match has_reading_tools {
        true => "Read the files that you were told of, and search for their callers and tests.",
        false => {
            "Call `prepare_review` of the MCP server `agent-review`, with `repository` set to the project's folder. \
             Then\n   read with `get_review_context`: give its `reviewId`, and `path`, `search` or `symbol`."
        }
    };
    text(include_str!("../texts/verifier.md")).replace("{reading}", reading)
}

/// A Markdown definition. Its `fields` are what keeps it read-only.
pub fn verifier(agents: &Path, extension: &str, fields: Value) -> Part {
    let text = with_front_matter(VERIFIER, VERIFIER_DESCRIPTION, &fields, &verifier_instructions(true));
    Part::new(agents.join(format!("{VERIFIER}.{extension}")), Content::File(text))
}

pub fn evolve_instructions() -> String {
    text(include_str!("../texts/evolve.md"))
}

/// As a command or a skill, which have the same form.
pub fn evolve(file: PathBuf) -> Part {
    let text = with_front_matter(EVOLVE, EVOLVE_DESCRIPTION, &Value::Null, &evolve_instructions());
    Part::new(file, Content::File(text))
}

/// A build from a checkout with CRLF must write the same files as any other.
pub fn text(included: &str) -> String {
    included.replace("\r\n", "\n")
}

/// The servers that a reviewer's definition brings, by name, where they still stand on one line.
pub fn servers_in(definition: &str) -> Vec<(String, Value)> {
    let field = definition
        .lines()
        .find_map(|line| line.strip_prefix("mcpServers:").or(line.strip_prefix("mcp_servers:")));
    let tables = match field.and_then(|text| serde_json::from_str(text).ok()) {
        Some(Value::Array(tables)) => tables,
        table => Vec::from_iter(table),
    };
    tables.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect()
}

/// JSON is YAML too, and quotes whatever needs it.
pub fn with_front_matter(name: &str, description: &str, fields: &Value, body: &str) -> String {
    let fields: String =
        fields.as_object().into_iter().flatten().map(|(key, value)| format!("{key}: {value}\n")).collect();
    format!("---\n# {MARK}\nname: {name}\ndescription: {}\n{fields}---\n\n{body}", json!(description))
}
