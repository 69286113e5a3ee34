//! Who brought an extension. That decides which files it may read, and whether its programs need approval.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use proto::{Code, Problem, Result, saved};
use serde_json::Value;
use tokio::sync::Mutex;

const FILE_BYTES: usize = 1 << 20;
/// For a tool: the shortest limit among the models' APIs.
pub const NAME_CHARACTERS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The user's `config.yaml`.
    Configuration,
    /// The editor's settings, whose values are final.
    Editor,
    /// What the user installed, and someone else may have written.
    Installed,
    Repository,
}

pub struct Source {
    /// As in ``the plugin `tidy` ``.
    pub title: String,
    pub owner: Owner,
    /// The user's worktree, even for a sub-agent in a copy: a copy's scripts were never approved.
    pub root: PathBuf,
    /// A plugin's or a skill's own.
    pub folder: Option<PathBuf>,
    pub plugin: Option<Plugin>,
    /// All that it may run or reach, for the user to approve.
    pub(super) acts: RefCell<Vec<Act>>,
    /// What was last refused, so that it is not asked again.
    pub(super) refused: Mutex<Option<String>>,
}

pub struct Plugin {
    pub name: String,
    /// Where it may keep files.
    pub data: PathBuf,
}

pub struct Act {
    /// As in `PreToolUse hook`.
    pub label: String,
    pub line: String,
}

impl Source {
    pub fn new(title: impl Into<String>, owner: Owner, root: &Path, folder: Option<&Path>) -> Self {
        Self {
            title: title.into(),
            owner,
            root: root.into(),
            folder: folder.map(Into::into),
            plugin: None,
            acts: RefCell::default(),
            refused: Mutex::default(),
        }
    }

    pub fn declare(&self, label: impl Into<String>, line: impl Into<String>) {
        self.acts.borrow_mut().push(Act { label: label.into(), line: line.into() });
    }

    /// The variables by which Claude Code's formats name folders.
    pub fn places(&self) -> Vec<(&'static str, &Path)> {
        let mut places = vec![("CLAUDE_PROJECT_DIR", self.root.as_path())];
        if let (Some(plugin), Some(folder)) = (&self.plugin, &self.folder) {
            places.extend([("CLAUDE_PLUGIN_ROOT", folder.as_path()), ("CLAUDE_PLUGIN_DATA", &plugin.data)]);
        }
        places
    }

    /// With LF line ends, and no byte order mark.
    pub fn read(&self, path: &Path) -> Result<String> {
        let unreadable = |cause: &dyn ToString| self.fault(path, cause.to_string());
        let real = dunce::canonicalize(path).map_err(|error| unreadable(&error))?;
        // A link in a stranger's repository must not send one of the user's files to a model.
        if self.owner == Owner::Repository && !is_within(&real, &self.root) {
            return Err(unreadable(&"it leads out of the repository"));
        }
        // Nor one that the user keeps in it, such as `.env`.
        let ending = |path: &Path| path.extension().map(OsStr::to_ascii_lowercase);
        if self.owner == Owner::Repository && ending(&real) != ending(path) {
            return Err(unreadable(&"it leads to another kind of file"));
        }
        if !real.is_file() {
            return Err(unreadable(&"it is not a file"));
        }
        let text = File::open(real).and_then(|file| saved::read(file, FILE_BYTES));
        Ok(saved::with_line_feeds(&text.map_err(|error| unreadable(&error))?))
    }

    pub fn read_json(&self, path: &Path) -> Result<Value> {
        match self.read(path)?.as_str() {
            blank if blank.trim().is_empty() => Ok(Value::Object(Default::default())),
            text => match saved::json(text) {
                Ok(object @ Value::Object(_)) => Ok(object),
                Ok(_) => Err(self.fault(path, "it is not a JSON object")),
                Err(cause) => Err(self.fault(path, cause)),
            },
        }
    }

    pub fn fault(&self, path: &Path, cause: impl AsRef<str>) -> Problem {
        let shown = path.strip_prefix(&self.root).unwrap_or(path).display();
        invalid(format!("cannot use {shown}: {}", cause.as_ref()))
    }
}

pub fn invalid(message: impl Into<String>) -> Problem {
    Problem::new(Code::EXTENSION_INVALID, message, "correct it, and start the shell again")
}

/// Wherever links lead.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    let real = |path| dunce::canonicalize(path).ok();
    real(path).zip(real(folder)).is_some_and(|(path, folder)| path.starts_with(folder))
}

/// In order of name. A folder that is missing has none.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

/// What is at `path` below `folder`, in any letter case.
pub fn find(folder: &Path, path: &str) -> Option<PathBuf> {
    path.split('/').try_fold(folder.to_owned(), |folder, part| {
        let exact = Some(folder.join(part)).filter(|path| path.symlink_metadata().is_ok());
        exact.or_else(|| entries(&folder).into_iter().find(|path| file_name(path).eq_ignore_ascii_case(part)))
    })
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Of the characters that every model's API takes in a tool's name.
pub fn safe_name(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}
