//! The `skill` tool.

use std::rc::Rc;

use agent::talk::ToolSpec;
use async_trait::async_trait;
use proto::text::{nearest, some_of};
use proto::{Code, Problem, Result, ToolUse};
use schemars::JsonSchema;
use serde::Deserialize;
use walkdir::WalkDir;

use super::Skill;
use crate::bench::Bench;
use crate::extensions::source::{file_name, is_within};
use crate::signal::ToolKind;
use crate::tool::{Call, Done, Tool};

const LISTED_FILES: usize = 50;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The skill's.
    name: String,
    /// One of its other files, from its folder, to read instead.
    file: Option<String>,
    /// What to apply it to, if it takes arguments.
    arguments: Option<String>,
}

struct Load {
    skill: Rc<Skill>,
    file: Option<String>,
    arguments: String,
}

pub fn tool(skills: Vec<Rc<Skill>>) -> Tool {
    let description =
        "Loads a skill's instructions, or one of its other files. Load a skill before a task that it fits.";
    let spec = ToolSpec {
        name: "skill".into(),
        description: description.into(),
        schema: mcp::flat_schema::<Arguments>(),
    };
    Tool::new(spec, ToolKind::Read, move |arguments| {
        let Arguments { name, file, arguments } = proto::parse_arguments(&arguments)?;
        let skill =
            skills.iter().find(|skill| skill.name == name.to_lowercase()).cloned().ok_or_else(|| {
                let names = skills.iter().map(|skill| skill.name.as_str());
                let choices = nearest(&name, names.clone()).map_or_else(|| some_of(names), Into::into);
                Problem::new(
                    Code::INVALID_ARGUMENT,
                    format!("there is no skill `{name}`"),
                    format!("try {choices}"),
                )
            })?;
        let file = file.filter(|file| !file.is_empty());
        Ok(Box::new(Load { skill, file, arguments: arguments.unwrap_or_default() }))
    })
}

#[async_trait(?Send)]
impl Call for Load {
    fn title(&self) -> String {
        let file = self.file.as_ref().map(|file| format!(": {file}")).unwrap_or_default();
        format!("Skill {}{file}", self.skill.name)
    }

    fn usage(&self, _bench: &Bench) -> ToolUse {
        let paths = self.file.iter().map(|file| self.skill.folder.join(file).to_string_lossy().into());
        ToolUse::Read { paths: paths.collect() }
    }

    async fn run(self: Box<Self>, bench: &Bench, _id: &str) -> Result<Done> {
        let skill = &self.skill;
        let Some(file) = &self.file else {
            return Ok((skill.quote(bench, &self.arguments) + &skill.other_files()).into());
        };
        let (path, hint) = (skill.folder.join(file), "load the skill itself, which lists its files");
        // A plugin's skills may share files.
        if !is_within(&path, skill.source.folder.as_ref().unwrap_or(&skill.folder)) {
            let message = format!("the skill `{}` has no file `{file}`", skill.name);
            return Err(Problem::new(Code::INVALID_ARGUMENT, message, hint));
        }
        skill.source.read(&path).map(Done::from).map_err(|problem| Problem { hint: hint.into(), ..problem })
    }
}

impl Skill {
    /// A paragraph to follow its text, if it has any.
    pub(super) fn other_files(&self) -> String {
        let is_entry = |path: &std::path::Path| file_name(path).eq_ignore_ascii_case("SKILL.md");
        let walk = WalkDir::new(&self.folder).min_depth(1).max_depth(4).sort_by_file_name().into_iter();
        let files = walk.filter_entry(|entry| !file_name(entry.path()).starts_with('.')).flatten();
        let files = files.filter(|entry| !entry.file_type().is_dir() && !is_entry(entry.path()));
        let names =
            files.filter_map(|it| Some(it.path().strip_prefix(&self.folder).ok()?.display().to_string()));
        let names: Vec<_> = names.take(if self.has_folder { LISTED_FILES } else { 0 }).collect();
        if names.is_empty() {
            return String::new();
        }
        let (name, folder) = (&self.name, self.folder.display());
        format!(
            "\n\nThe skill `{name}` has these files in {folder}, which `skill` reads: {}",
            names.join(", ")
        )
    }
}
