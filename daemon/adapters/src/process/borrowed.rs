//! Installed dependencies, which no snapshot holds and which therefore come from the working tree.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use app::ports::Execution;
use bstr::ByteSlice;
use domain::dependencies::{NODE_MODULES, VIRTUAL_ENVIRONMENTS};
use proto::RepoPath;
use walkdir::{DirEntry, WalkDir};

use super::copy::{Content, Contents};
use super::files::{self, below, matching};

/// Tools write these as they run. They say nothing of what is installed, and may hold live sources' output.
const CACHES: [&str; 4] = ["__pycache__", ".cache", ".vite", ".vite-temp"];
/// A launcher or path file is small. Anything larger is a program, and is cloned as it is.
const REWRITTEN_BYTES: u64 = 64 * 1024;

/// In a virtual environment.
pub const PYTHON_PROGRAMS: &str = if cfg!(windows) { "Scripts" } else { "bin" };
const PYTHON_PACKAGES: &str =
    if cfg!(windows) { "Lib/site-packages/*" } else { "lib/python*/site-packages/*" };

/// For each path in the repository, where it really lies.
pub struct Borrowed(pub BTreeMap<RepoPath, PathBuf>);

impl Borrowed {
    pub fn find(execution: &Execution) -> Self {
        let (root, layout) = (&execution.repository.root, execution.layout);
        let named: Vec<RepoPath> = execution.borrow.iter().filter_map(RepoPath::normalized).collect();
        let mut found: BTreeMap<RepoPath, PathBuf> = BTreeMap::new();
        let mut places: Vec<&RepoPath> = layout.tree.dependency_folders.iter().chain(&named).collect();
        places.sort();
        for path in places {
            let live = below(root, path);
            let Some(real) = live.exists().then(|| dunce::canonicalize(&live).ok()).flatten() else {
                continue;
            };
            let is_environment = real.join("pyvenv.cfg").is_file();
            let is_meant =
                named.contains(path) || is_environment || !VIRTUAL_ENVIRONMENTS.contains(&&*path.file_name());
            // A link may be the candidate's own, and lead anywhere.
            let is_in_place =
                real == live || (!real.starts_with(root) && (is_environment || real.ends_with(NODE_MODULES)));
            if is_meant
                && is_in_place
                && layout.may_borrow(path)
                && !found.keys().any(|above| path.is_within(above))
            {
                found.insert(path.clone(), real);
            }
        }
        Self(found)
    }

    /// The virtual environment nearest to `cwd`.
    pub fn environment(&self, cwd: &RepoPath) -> Option<(&RepoPath, &PathBuf)> {
        let mut places =
            cwd.ancestors().flat_map(|folder| VIRTUAL_ENVIRONMENTS.map(|name| folder.join(name)));
        places.find_map(|path| self.0.get_key_value(&path))
    }

    pub fn node_package(&self, folder: &RepoPath, name: &str) -> Option<String> {
        let name = RepoPath::from(name).normalized()?;
        let mut places = folder.ancestors().filter_map(|folder| self.0.get(&folder.join(NODE_MODULES)));
        let package = places.find_map(|modules| {
            Some(below(modules, &name)).filter(|package| package.symlink_metadata().is_ok())
        })?;
        let manifest = fs::read(package.join("package.json")).unwrap_or_default();
        Some(
            serde_json::from_slice::<serde_json::Value>(&manifest).unwrap_or_default()["version"]
                .as_str()
                .unwrap_or_default()
                .into(),
        )
    }

    /// Where paths can be remapped: places to mount them on.
    pub fn mount_points(&self) -> Contents {
        let point = |real: &PathBuf| {
            if real.is_dir() {
                Content::Folder
            } else {
                Content::Bytes { bytes: Vec::new(), is_executable: false }
            }
        };
        self.0.iter().map(|(path, real)| (path.clone(), point(real))).collect()
    }

    /// Elsewhere: clones, in which whatever pointed into the `live` tree points into the `copy`.
    pub fn clones(&self, live: &Path, copy: &Path) -> Contents {
        let clone = |(path, real): (&RepoPath, &PathBuf)| {
            let entries = installed_files(real).filter_map(|entry| {
                let inner = files::repo_path(entry.path().strip_prefix(real).ok()?);
                Some((path.join(inner), clone_of(&entry, live, copy)?))
            });
            entries.collect::<Vec<_>>()
        };
        self.0.iter().flat_map(clone).collect()
    }
}

pub fn installed_files(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let is_cache = |entry: &DirEntry| CACHES.iter().any(|name| entry.file_name() == *name);
    WalkDir::new(folder).into_iter().filter_entry(move |entry| !is_cache(entry)).flatten()
}

fn clone_of(entry: &DirEntry, live: &Path, copy: &Path) -> Option<Content> {
    let (path, file) = (entry.path(), entry.metadata().ok()?);
    if file.is_dir() {
        return Some(Content::Folder);
    }
    if file.is_symlink() {
        let target = fs::read_link(path).ok()?;
        return Some(Content::Link(
            target.strip_prefix(live).map_or(target.clone(), |inner| copy.join(inner)),
        ));
    }
    let is_launcher =
        path.parent().is_some_and(|folder| folder.ends_with(PYTHON_PROGRAMS) || folder.ends_with(".bin"));
    if (is_launcher || is_editable_install(path)) && file.is_file() && file.len() <= REWRITTEN_BYTES {
        let (bytes, live) = (fs::read(path).ok()?, live.as_os_str().as_encoded_bytes());
        if !bytes.contains(&0) && bytes.contains_str(live) {
            let is_executable = files::mode(&file) & 0o100 != 0;
            return Some(Content::Bytes {
                bytes: bytes.replace(live, copy.as_os_str().as_encoded_bytes()),
                is_executable,
            });
        }
    }
    file.is_file().then(|| Content::Cloned(path.into(), (&file).into()))
}

fn is_editable_install(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".pth")
        || name.ends_with(".egg-link")
        || name.starts_with("__editable__")
        || name.starts_with("_editable_impl")
}

/// By name, from the folders that installers leave in an environment.
pub fn python_packages(environment: &Path) -> BTreeMap<String, String> {
    let records = matching(environment, PYTHON_PACKAGES);
    let versions = records
        .iter()
        .filter_map(|record| record.file_name()?.to_str()?.strip_suffix(".dist-info")?.rsplit_once('-'));
    versions.map(|(name, version)| (name.into(), version.into())).collect()
}

/// The folders of the `live` tree that an environment outside it imports from, named from its root.
pub fn editable_sources(environment: &Path, live: &Path) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    for file in matching(environment, PYTHON_PACKAGES).iter().filter(|file| is_editable_install(file)) {
        let text = fs::read_to_string(file).unwrap_or_default();
        // A path file names the folder to search; a finder names each package in it.
        let is_finder = file.extension().is_some_and(|extension| extension == "py");
        let named =
            text.split(['\n', '\'', '"']).filter_map(|word| Path::new(word.trim()).strip_prefix(live).ok());
        sources.extend(
            named.filter_map(|path| if is_finder { path.parent() } else { Some(path) }).map(Path::to_owned),
        );
    }
    sources
}
