//! Where extensions are looked for. Of two with one name, the user's stands, so that a repository cannot take
//! over a name that the user trusts.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use proto::text::{grouped, shorten};
use proto::{Result, ToolServer};
use serde_json::Value;

use super::servers::{Server, config};
use super::skills::Skill;
use super::source::{Owner, Source, entries, file_name, find, invalid};
use super::{Extensions, custom};
use crate::bench::Bench;

const INSTRUCTION_CHARACTERS: usize = 32_000;
/// The skills and the server that `setup` installs for other hosts. The shell has their tools built in.
const OUR_OWN: [&str; 3] = ["agent-review", "agent-review-verify", "agent-review-evolve"];

pub struct Finder<'a> {
    pub bench: &'a Bench,
    pub found: Extensions,
    /// That of the user's `config.yaml`.
    configuration: PathBuf,
}

pub fn discover(bench: &Bench, editors: BTreeMap<String, ToolServer>) -> Extensions {
    let configuration = bench.client().home().user_config().with_file_name("");
    let mut finder = Finder { bench, found: Extensions::default(), configuration };
    finder.add_instructions();
    for (name, tool) in &bench.config.tools {
        let tool = finder.keep(custom::tool(name, tool));
        finder.found.custom.extend(tool);
    }
    for (owner, servers) in
        [(Owner::Configuration, bench.config.mcp_servers.clone()), (Owner::Editor, editors)]
    {
        let source = Rc::new(Source::new("your settings", owner, &bench.root, None));
        servers.into_iter().for_each(|(name, server)| finder.add_server(Server::new(&source, &name, server)));
    }
    finder.add_skills();
    finder.add_plugins();
    finder.add_repository_servers();
    finder.found
}

impl Finder<'_> {
    /// A failure becomes a notice.
    pub fn keep<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|problem| self.report(format!("Left out: {}.", problem.message))).ok()
    }

    fn report(&mut self, text: String) {
        let text = shorten(&text, 2_000).into_owned();
        self.bench.user.notice(&text);
        self.found.remarks.push(text);
    }

    pub fn report_ignored(&mut self, title: &str, ignored: BTreeSet<String>) {
        if !ignored.is_empty() {
            self.report(format!("Not supported, in {title}: {}.", Vec::from_iter(ignored).join("; ")));
        }
    }

    fn repository(&self, title: String) -> Source {
        Source::new(title, Owner::Repository, &self.bench.root, None)
    }

    fn add_instructions(&mut self) {
        let (source, root) = (self.repository(String::new()), &self.bench.root);
        for path in ["AGENTS.md", "CLAUDE.md"].into_iter().filter_map(|name| find(root, name)) {
            let Some(text) = self.keep(source.read(&path)).filter(|text| !text.trim().is_empty()) else {
                continue;
            };
            let (name, kept) = (file_name(&path), shorten(text.trim(), INSTRUCTION_CHARACTERS));
            if kept != text.trim() {
                let limit = grouped(INSTRUCTION_CHARACTERS as u64);
                self.report(format!("Only the first {limit} characters of {name} are used."));
            }
            self.found.project = Some((name, kept.into()));
            return;
        }
    }

    fn add_skills(&mut self) {
        let (root, home) = (&self.bench.root, env::home_dir());
        let claude = env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let below_home = |name: &str| Some(home.as_ref()?.join(name));
        let users =
            [Some(self.configuration.clone()), below_home(".agents"), claude.or(below_home(".claude"))];
        let users = users.into_iter().flatten().map(|folder| (Owner::Installed, folder));
        let brought =
            [".agent-review", ".agents", ".claude"].map(|name| (Owner::Repository, root.join(name)));
        for (owner, folder) in users.chain(brought) {
            for folder in find(&folder, "skills").iter().flat_map(|skills| entries(skills)) {
                let name = file_name(&folder);
                let Some(file) = find(&folder, "SKILL.md").filter(|_| !OUR_OWN.contains(&&*name)) else {
                    continue;
                };
                let source = Rc::new(Source::new(format!("the skill `{name}`"), owner, root, Some(&folder)));
                self.keep(Skill::load(&source, &file)).into_iter().for_each(|skill| self.add_skill(skill));
            }
        }
    }

    pub fn add_skill(&mut self, skill: Skill) {
        match self.found.skills.iter().find(|known| known.name == skill.name) {
            None => self.found.skills.push(skill.into()),
            // People keep a copy for each host.
            Some(known) if known.body == skill.body => {}
            Some(_) => self.found.remarks.push(format!("A second skill `{}` is left out.", skill.name)),
        }
    }

    fn add_plugins(&mut self) {
        let named = self.bench.config.plugins.iter().map(|path| home::resolve(path, &self.configuration));
        let within = |folder: &Path| {
            let all = find(folder, "plugins").into_iter().flat_map(|plugins| entries(&plugins));
            all.filter(|path| path.is_dir() && !file_name(path).starts_with('.'))
        };
        let users = named.chain(within(&self.configuration)).map(|folder| (folder, Owner::Installed));
        let brought =
            within(&self.bench.root.join(".agent-review")).map(|folder| (folder, Owner::Repository));
        for (folder, owner) in users.chain(brought).collect::<Vec<_>>() {
            let added = self.add_plugin(&folder, owner);
            self.keep(added);
        }
    }

    /// Each is approved by itself.
    fn add_repository_servers(&mut self) {
        let root = &self.bench.root;
        let Some(path) = find(root, ".mcp.json") else { return };
        let Some(file) = self.keep(self.repository(String::new()).read_json(&path)) else { return };
        let source = |name: &str| {
            Rc::new(Source::new(format!("the server `{name}` of .mcp.json"), Owner::Repository, root, None))
        };
        let mut ignored = BTreeSet::new();
        self.add_servers(&path, &file, source, &mut ignored);
        self.report_ignored(".mcp.json", ignored);
    }

    pub fn add_servers(
        &mut self,
        path: &Path,
        file: &Value,
        source: impl Fn(&str) -> Rc<Source>,
        ignored: &mut BTreeSet<String>,
    ) {
        for (name, entry) in
            config::entries(file).into_iter().filter(|(name, _)| !OUR_OWN.contains(&name.as_str()))
        {
            let source = source(&shorten(&proto::text::visible(name), 60));
            let parsed = config::parse(entry, ignored);
            let parsed =
                parsed.map_err(|problem| source.fault(path, format!("`{name}`: {}", problem.message)));
            if let Some(Some(server)) = self.keep(parsed) {
                self.add_server(Server::new(&source, name, server));
            }
        }
    }

    fn add_server(&mut self, server: Server) {
        if self.found.servers.iter().any(|known| known.name == server.name) {
            self.keep::<()>(Err(invalid(format!("a second tool server named `{}`", server.name))));
        } else {
            self.found.servers.push(server.into());
        }
    }
}
