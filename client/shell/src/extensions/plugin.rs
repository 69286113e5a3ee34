//! Reads a plugin in Claude Code's format.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use proto::Result;
use serde_json::Value;
use walkdir::WalkDir;

use super::discovery::Finder;
use super::skills::Skill;
use super::source::{Owner, Plugin, Source, entries, file_name, find, is_within, safe_name};
use super::{agents, hooks};
use crate::digest::short_digest;

const UNSUPPORTED_FIELDS: [&str; 9] = [
    "channels",
    "dependencies",
    "experimental",
    "lspServers",
    "monitors",
    "outputStyles",
    "themes",
    "userConfig",
    "workflows",
];
const UNSUPPORTED_FILES: [&str; 7] =
    [".lsp.json", "bin", "monitors", "output-styles", "settings.json", "themes", "workflows"];

struct Layout<'a> {
    source: Rc<Source>,
    folder: &'a Path,
    manifest_path: PathBuf,
    manifest: Value,
}

impl Finder<'_> {
    pub fn add_plugin(&mut self, folder: &Path, owner: Owner) -> Result<()> {
        let mut source = Source::new("", owner, &self.bench.root, Some(folder));
        let (manifest, manifest_path) = match find(folder, ".claude-plugin/plugin.json") {
            _ if !folder.is_dir() => return Err(source.fault(folder, "it is not a folder")),
            Some(path) => (source.read_json(&path)?, path),
            None if find(folder, ".claude-plugin/marketplace.json").is_some() => {
                return Err(
                    source.fault(folder, "it is a marketplace; name the folder of one of its plugins")
                );
            }
            None => (Value::Null, folder.into()),
        };
        let name = manifest["name"].as_str().filter(|name| !name.is_empty());
        let name = safe_name(&name.map_or_else(|| file_name(folder), Into::into));
        if let Some((_, first)) =
            self.found.plugins.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name))
        {
            let cause = format!("the plugin `{name}` was already read from {}", first.display());
            return if is_within(folder, first) { Ok(()) } else { Err(source.fault(folder, cause)) };
        }
        let data = self
            .bench
            .client()
            .home()
            .state()
            .join("plugin-data")
            .join(format!("{name}-{}", short_digest(folder)));
        source.title = format!("the plugin `{name}`");
        source.plugin = Some(Plugin { name: name.clone(), data });
        self.found.plugins.push((name, folder.into()));
        self.add_parts(&Layout { source: source.into(), folder, manifest, manifest_path });
        Ok(())
    }

    /// A part that cannot be read leaves the others in use.
    fn add_parts(&mut self, layout: &Layout) {
        let Layout { source, folder, manifest, .. } = layout;
        let fields = UNSUPPORTED_FIELDS.into_iter().filter(|field| manifest.get(field).is_some());
        let files = UNSUPPORTED_FILES.into_iter().filter(|file| find(folder, file).is_some());
        let mut ignored: BTreeSet<_> = fields.chain(files).map(|name| format!("`{name}`")).collect();

        let skills = self.keep(layout.paths("skills")).unwrap_or_default();
        let folders = skills.into_iter().chain(find(folder, "skills"));
        let mut files: BTreeSet<_> = folders.flat_map(|folder| skill_files(&folder)).collect();
        files.extend(find(folder, "SKILL.md"));
        files.extend(self.keep(layout.documents("commands")).unwrap_or_default());
        for file in files {
            self.keep(Skill::load(source, &file)).into_iter().for_each(|skill| self.add_skill(skill));
        }
        let models = self.bench.voice.borrow().choices();
        for file in self.keep(layout.documents("agents")).unwrap_or_default() {
            let member = self.keep(agents::load(source, &file, &models, &mut ignored));
            self.found.members.extend(member);
        }
        for (path, settings) in self.keep(layout.settings("hooks", "hooks/hooks.json")).unwrap_or_default() {
            let parsed = hooks::config::parse(source, &settings, &mut ignored);
            let hooks = self.keep(parsed.map_err(|problem| source.fault(&path, problem.message)));
            self.found.hooks.extend(hooks.into_iter().flatten());
        }
        for (path, settings) in self.keep(layout.settings("mcpServers", ".mcp.json")).unwrap_or_default() {
            self.add_servers(&path, &settings, |_| source.clone(), &mut ignored);
        }
        self.report_ignored(&source.title, ignored);
    }
}

impl Layout<'_> {
    /// The values of a field, which may have one or a list.
    fn values(&self, field: &str) -> &[Value] {
        match &self.manifest[field] {
            Value::Null => &[],
            Value::Array(values) => values,
            value => std::slice::from_ref(value),
        }
    }

    fn path(&self, field: &str, value: &Value) -> Result<PathBuf> {
        let path = value.as_str().map(|path| self.folder.join(path).components().collect::<PathBuf>());
        path.filter(|path| is_within(path, self.folder)).ok_or_else(|| {
            self.source
                .fault(&self.manifest_path, format!("in `{field}`, {value} is no path inside the plugin"))
        })
    }

    fn paths(&self, field: &str) -> Result<Vec<PathBuf>> {
        self.values(field).iter().map(|value| self.path(field, value)).collect()
    }

    /// The Markdown files that the field names, or else those in the folder of its name.
    fn documents(&self, field: &str) -> Result<Vec<PathBuf>> {
        let is_named = self.manifest.get(field).is_some();
        let places = if is_named { self.paths(field)? } else { Vec::from_iter(find(self.folder, field)) };
        let walk = |place| WalkDir::new(place).max_depth(4).sort_by_file_name().into_iter().flatten();
        let is_document =
            |name: String| name.ends_with(".md") && !name.starts_with('.') && name != "readme.md";
        let paths = places.iter().flat_map(walk).map(walkdir::DirEntry::into_path);
        Ok(paths.filter(|path| is_document(file_name(path).to_lowercase())).collect())
    }

    /// The usual file, the files that the field names, and what it holds itself.
    fn settings(&self, field: &str, usual: &str) -> Result<Vec<(PathBuf, Value)>> {
        let (inline, named): (Vec<_>, Vec<_>) =
            self.values(field).iter().partition(|value| value.is_object());
        let mut paths =
            named.into_iter().map(|value| self.path(field, value)).collect::<Result<BTreeSet<_>>>()?;
        paths.extend(find(self.folder, usual));
        let files = paths.into_iter().map(|path| self.source.read_json(&path).map(|value| (path, value)));
        files.chain(inline.into_iter().map(|value| Ok((self.manifest_path.clone(), value.clone())))).collect()
    }
}

/// That of `folder` itself, or else those of the folders in it.
fn skill_files(folder: &Path) -> Vec<PathBuf> {
    match find(folder, "SKILL.md") {
        Some(file) => vec![file],
        None => entries(folder).iter().filter_map(|folder| find(folder, "SKILL.md")).collect(),
    }
}
