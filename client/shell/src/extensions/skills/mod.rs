//! Skills and commands: instructions in Markdown, which the model loads on demand or the user calls as `/name`.

mod template;
mod tool;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use proto::Result;
use proto::text::shorten;

pub use self::tool::tool;
use super::document::Document;
use super::source::{Source, file_name, safe_name};

const DESCRIPTION_CHARACTERS: usize = 1_536;
const UNSUPPORTED: [&str; 8] =
    ["allowed-tools", "disallowed-tools", "model", "effort", "context", "agent", "hooks", "paths"];

pub struct Skill {
    /// A plugin's is `PLUGIN:NAME`.
    pub name: String,
    pub description: String,
    pub hint: Option<String>,
    pub is_for_model: bool,
    pub is_for_user: bool,
    /// The fields of its front matter that have no effect here.
    pub ignored: Vec<&'static str>,
    pub source: Rc<Source>,
    /// That of its file.
    folder: PathBuf,
    /// Whether that is its own, as a command's is not.
    has_folder: bool,
    /// The names of its arguments, in order.
    parameters: Vec<String>,
    pub body: String,
}

impl Skill {
    /// `file` is a folder's `SKILL.md`, or a command's own.
    pub fn load(source: &Rc<Source>, file: &Path) -> Result<Self> {
        let document = Document::parse(&source.read(file)?);
        if document.body.is_empty() && !document.has("description") {
            return Err(source.fault(file, "it is empty"));
        }
        let folder = file.parent().unwrap_or(file);
        let has_folder = file_name(file).eq_ignore_ascii_case("SKILL.md");
        let name = match (has_folder, &source.plugin) {
            (true, Some(_)) => document.text("name").unwrap_or_else(|| file_name(folder)),
            (true, None) => file_name(folder),
            (false, _) => file_name(&file.with_extension("")),
        };
        let description = [Some(document.description()), document.text("when_to_use")];
        let description = description.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let skill = Self {
            name: qualified(source, &name),
            description: shorten(&description, DESCRIPTION_CHARACTERS).into(),
            hint: document.text("argument-hint"),
            is_for_model: document.flag("disable-model-invocation") != Some(true),
            is_for_user: document.flag("user-invocable") != Some(false),
            ignored: UNSUPPORTED.into_iter().filter(|field| document.has(field)).collect(),
            source: source.clone(),
            folder: folder.into(),
            has_folder,
            parameters: document.list("arguments").unwrap_or_default(),
            body: document.body,
        };
        for script in skill.scripts() {
            source.declare(format!("/{}", skill.name), script);
        }
        Ok(skill)
    }

    /// For a list that the user reads.
    pub fn summary(&self) -> String {
        shorten(&self.description, 200).into()
    }
}

/// One word in lower case, after its plugin's name if it has a plugin.
pub fn qualified(source: &Source, name: &str) -> String {
    let is_kept = |c: char| c.is_alphanumeric() || c == '_';
    let name: String = name.to_lowercase().chars().map(|c| if is_kept(c) { c } else { '-' }).collect();
    match &source.plugin {
        Some(plugin) => format!("{}:{name}", safe_name(&plugin.name).to_lowercase()),
        None => name,
    }
}
