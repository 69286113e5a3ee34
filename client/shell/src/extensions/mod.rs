//! What the user and the repository add: skills, plugins, custom tools and tool servers.

mod agents;
mod consent;
mod custom;
mod dialect;
mod discovery;
mod document;
mod hooks;
mod plugin;
mod program;
mod servers;
mod skills;
mod source;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use futures_util::future::join_all;
use proto::text::{count, shorten};
use proto::{Guarded, Member, Result, ToolServer};
use serde_json::Value;

use self::hooks::Hook;
use self::servers::Server;
use self::skills::Skill;
use crate::bench::Bench;
use crate::commands::SlashCommand;
use crate::tool::Tool;

/// With the built-in ones, this stays within the 128 that some APIs take.
const OUTSIDE_TOOLS: usize = 96;
/// For the descriptions of all skills in the system prompt, which share it equally.
const CATALOG_CHARACTERS: usize = 16_000;
const SERVER_INSTRUCTION_CHARACTERS: usize = 2_000;

#[derive(Default)]
pub struct Extensions {
    /// The name of the file with the project's instructions, and its text.
    project: Option<(String, String)>,
    skills: Vec<Rc<Skill>>,
    plugins: Vec<(String, PathBuf)>,
    members: BTreeMap<String, Member>,
    hooks: Vec<Hook>,
    servers: Vec<Rc<Server>>,
    custom: Vec<Tool>,
    /// What was left out, and why.
    remarks: Vec<String>,
    /// How many tools there was no room for, when the user was last told.
    surplus: Cell<usize>,
}

/// When hooks run.
pub enum Moment<'a> {
    Start,
    Prompt(&'a str),
    BeforeTool {
        id: &'a str,
        tool: &'a str,
        arguments: &'a Value,
    },
    /// Only after a call that succeeded.
    AfterTool {
        id: &'a str,
        tool: &'a str,
        arguments: &'a Value,
        result: &'a str,
    },
    /// `again` after a hook has kept this turn from ending once.
    Stop {
        again: bool,
        reply: &'a str,
    },
}

impl Extensions {
    /// Reads files, and runs and asks nothing. What cannot be read is a notice. `servers` are an editor's.
    pub fn discover(bench: &Bench, servers: BTreeMap<String, ToolServer>) -> Self {
        discovery::discover(bench, servers)
    }

    /// Before each turn: asks for what the repository wants run, and starts what is not running yet.
    pub async fn start(&self, bench: &Bench) {
        for hooks in self.hooks.chunk_by(|one, other| Rc::ptr_eq(&one.source, &other.source)) {
            hooks[0].source.is_approved(bench).await;
        }
        join_all(self.servers.iter().map(|server| server.refresh(bench))).await;
        let outside = self.outside_tools();
        let surplus = outside.get(OUTSIDE_TOOLS..).unwrap_or_default();
        if self.surplus.replace(surplus.len()) < surplus.len() {
            let (left_out, first) = (count(surplus.len(), "tool"), &surplus[0].spec.name);
            bench
                .user
                .notice(format!("Left out: {left_out} from `{first}` on; {OUTSIDE_TOOLS} can be added."));
        }
    }

    pub async fn stop(&self) {
        join_all(self.servers.iter().map(|server| server.stop())).await;
    }

    /// For the system prompt: the project's instructions, and which skills there are.
    pub fn instructions(&self) -> String {
        let mut sections = Vec::new();
        sections.extend(self.project.iter().map(|(name, text)| format!("# The project's {name}\n\n{text}")));
        let skills = self.skills_for_model();
        if let Some(share) = CATALOG_CHARACTERS.checked_div(skills.len()) {
            let lines = skills
                .iter()
                .map(|skill| format!("\n- {}: {}", skill.name, shorten(&skill.description, share)));
            let lines: String = lines.collect();
            sections.push(format!("# Skills\n\nBefore a task that one fits, load it with `skill`.{lines}"));
        }
        for (name, text) in
            self.servers.iter().filter_map(|server| Some((&server.name, server.instructions()?)))
        {
            let text = shorten(text.trim(), SERVER_INSTRUCTION_CHARACTERS);
            sections.push(format!("# What the tool server `{name}` says of its tools\n\n{text}"));
        }
        proto::secrets::redact(&sections.join("\n\n")).into()
    }

    fn skills_for_model(&self) -> Vec<Rc<Skill>> {
        self.skills.iter().filter(|skill| skill.is_for_model).cloned().collect()
    }

    pub fn tools(&self) -> Vec<Tool> {
        let skill = Some(self.skills_for_model()).filter(|skills| !skills.is_empty()).map(skills::tool);
        skill.into_iter().chain(self.outside_tools().into_iter().take(OUTSIDE_TOOLS)).collect()
    }

    fn outside_tools(&self) -> Vec<Tool> {
        let mut taken = BTreeSet::new();
        self.custom
            .iter()
            .cloned()
            .chain(self.servers.iter().flat_map(|server| server.tools(&mut taken)))
            .collect()
    }

    /// The plugins' agents.
    pub fn members(&self) -> BTreeMap<String, Member> {
        self.members.clone()
    }

    /// The plugins' commands, and the skills.
    pub fn commands(&self) -> Vec<SlashCommand> {
        let command = |skill: &Rc<Skill>| SlashCommand {
            name: skill.name.clone(),
            description: skill.summary(),
            hint: skill.hint.clone(),
        };
        self.skills.iter().filter(|skill| skill.is_for_user).map(command).collect()
    }

    /// The prompt that one of those stands for.
    pub async fn expand(&self, bench: &Bench, name: &str, arguments: &str) -> Result<String> {
        let skill = self.skills.iter().find(|skill| skill.is_for_user && skill.name == name);
        skill
            .ok_or_else(|| source::invalid(format!("there is no skill `{name}`")))?
            .expand(bench, arguments)
            .await
    }

    /// The answer to `/skills`, in Markdown.
    pub fn listing(&self) -> String {
        let skill = |skill: &Rc<Skill>| {
            let ignored = Some(skill.ignored.join(", ")).filter(|fields| !fields.is_empty());
            let ignored = ignored.map(|fields| format!(" (not supported: {fields})")).unwrap_or_default();
            format!(
                "`{}{}` {}{ignored}",
                if skill.is_for_user { "/" } else { "" },
                skill.name,
                skill.summary()
            )
        };
        let server = |server: &Rc<Server>| {
            let state = server.tool_count().map_or("not running".into(), |tools| count(tools, "tool"));
            format!("`{}` {state}", server.name)
        };
        let described = |name: &str, text: &str| format!("`{name}` {}", shorten(text, 200));
        let sections: [(&str, Vec<String>); 7] = [
            ("Instructions", self.project.iter().map(|(name, _)| name.clone()).collect()),
            ("Skills and commands", self.skills.iter().map(skill).collect()),
            (
                "Plugins",
                self.plugins.iter().map(|(name, path)| format!("`{name}` in `{}`", path.display())).collect(),
            ),
            (
                "Agents",
                self.members.iter().map(|(name, member)| described(name, &member.description)).collect(),
            ),
            (
                "Custom tools",
                self.custom.iter().map(|it| described(&it.spec.name, &it.spec.description)).collect(),
            ),
            ("Tool servers, which start with a prompt", self.servers.iter().map(server).collect()),
            ("Remarks", self.remarks.clone()),
        ];
        let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
        let sections: Vec<_> =
            sections.map(|(title, lines)| format!("## {title}\n\n- {}\n", lines.join("\n- "))).collect();
        if sections.is_empty() {
            return "There are no skills, plugins or tool servers. A skill is `.agents/skills/NAME/SKILL.md`.".into();
        }
        sections.join("\n")
    }

    /// With `ALLOW`, the reasons are context for the model. A hook can refuse or ask, and never grant.
    pub async fn hook(&self, bench: &Bench, moment: Moment<'_>) -> Guarded {
        hooks::run(&self.hooks, bench, &moment).await
    }
}

/// Headers of the user's own configuration, with their variables written out.
pub async fn resolve_headers(
    bench: &Bench,
    headers: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>> {
    let source = source::Source::new("your configuration", source::Owner::Configuration, &bench.root, None);
    let server = ToolServer { headers: headers.clone(), ..ToolServer::default() };
    Ok(servers::config::resolve(&source, &program::Keys::load(bench).await?, &server)?.0.headers)
}
