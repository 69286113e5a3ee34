//! The folders of one run, where the command sees each, and the variables that lead it there.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use app::ports::{Env, Execution};
use domain::dependencies::NODE_MODULES;
use domain::output::Disguise;
use proto::Isolation;

use super::borrowed::{self, Borrowed};
use super::files::{self, below};
use super::toolchain::{GRADLE_HOME, Toolchain};
use crate::sandbox::{Access, Grant};

/// In namespaces, for what has no place of its own on the machine.
const OWN_FOLDER: &str = "/run/agent-review";

const LIST_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };
const TEMPORARY: &[&str] = if cfg!(windows) { &["TMPDIR", "TEMP", "TMP"] } else { &["TMPDIR"] };

/// Without these, tools wait long for a network that they will not get.
const OFFLINE: [(&str, &str); 7] = [
    ("CARGO_NET_OFFLINE", "true"),
    ("GOPROXY", "off"),
    ("npm_config_offline", "true"),
    ("npm_config_update_notifier", "false"),
    ("PIP_NO_INDEX", "1"),
    ("RUSTUP_AUTO_INSTALL", "0"),
    ("UV_OFFLINE", "1"),
];

/// Where tools keep what they built, below the build cache.
const CACHED: [(&str, &str); 6] = [
    ("AGENT_REVIEW_CACHE", "own"),
    ("XDG_CACHE_HOME", "xdg"),
    ("CARGO_TARGET_DIR", "cargo"),
    ("GOCACHE", "go"),
    ("MYPY_CACHE_DIR", "mypy"),
    ("PYTHONPYCACHEPREFIX", "python"),
];

/// A folder on the machine, and the path at which the command sees it.
pub struct Place {
    pub real: PathBuf,
    pub seen: PathBuf,
}

pub struct Site {
    /// Holds all that is thrown away with the run, except the home.
    folder: PathBuf,
    pub remaps: bool,
    pub tree: Place,
    pub cache: Place,
    pub temporary: Place,
    home: Place,
}

impl Site {
    pub fn new(
        isolation: Isolation,
        worktree: &Path,
        toolchain: &Toolchain,
        scratch: &Path,
        copy: &Path,
        cache: &Path,
    ) -> io::Result<Self> {
        fs::create_dir_all(scratch)?;
        let folder = tempfile::tempdir_in(scratch)?.keep();
        let remaps = isolation == Isolation::Namespace;
        let place =
            |real: PathBuf, seen: PathBuf| Place { seen: if remaps { seen } else { real.clone() }, real };
        let own = |name: &str| Path::new(OWN_FOLDER).join(name);
        let site = Self {
            tree: place(copy.into(), worktree.into()),
            cache: place(cache.into(), own("cache")),
            temporary: place(folder.join("tmp"), "/tmp".into()),
            // New for each run, but always at one path: tools reach their packages through it, and
            // Cargo builds a package again whose path has changed.
            home: place(
                cache.with_file_name("home"),
                toolchain.home.clone().filter(|home| home != Path::new("/tmp")).unwrap_or(own("home")),
            ),
            folder,
            remaps,
        };
        // A daemon that was killed has left its run's.
        files::remove(&site.home.real)?;
        [&site.temporary.real, &site.home.real, &site.scaffold()].iter().try_for_each(fs::create_dir)?;
        site.furnish_home(toolchain)?;
        // The cache is the command's, and may by now hold a link of its making at any name.
        let _ = fs::create_dir(cache.join("own"));
        Ok(site)
    }

    pub fn scaffold(&self) -> PathBuf {
        self.folder.join("scaffold")
    }

    /// Gives the private home what tools expect to find in the real one.
    fn furnish_home(&self, toolchain: &Toolchain) -> io::Result<()> {
        let inside = |name: &Path| {
            let path = self.home.real.join(name);
            // Nothing is made through a link, which would lead into the real home.
            let is_free =
                !path.ancestors().take_while(|above| *above != self.home.real).any(Path::is_symlink)
                    && !path.exists();
            path.parent()
                .filter(|_| is_free)
                .map(|folder| fs::create_dir_all(folder).map(|()| path.clone()))
                .transpose()
        };
        for (name, text) in &toolchain.settings {
            inside(Path::new(name))?.map_or(Ok(()), |path| fs::write(path, text))?;
        }
        // With namespaces these are mounted instead.
        let Some(home) = toolchain.home.as_ref().filter(|_| !self.remaps) else { return Ok(()) };
        let mut granted: Vec<_> = toolchain
            .grants
            .iter()
            .filter_map(|grant| Some((grant.target.strip_prefix(home).ok()?, &grant.source)))
            .collect();
        granted.sort();
        granted
            .into_iter()
            .try_for_each(|(name, real)| inside(name)?.map_or(Ok(()), |path| files::link(real, &path)))
    }

    pub fn own_grants(&self) -> Vec<Grant> {
        let own = [&self.temporary, &self.home, &self.cache, &self.tree];
        let own = own.map(|place| Grant {
            source: place.real.clone(),
            target: place.seen.clone(),
            access: Access::Write,
        });
        own.into()
    }

    pub fn grants(&self, borrowed: &Borrowed) -> Vec<Grant> {
        let layers = borrowed.0.iter().filter(|_| self.remaps);
        let layers = layers.map(|(path, real)| Grant {
            source: real.clone(),
            target: below(&self.tree.seen, path),
            access: Access::Layered,
        });
        self.own_grants().into_iter().chain(layers).collect()
    }

    /// Those that any command gets. `given` are its caller's, which locate toolchains.
    pub fn usual_variables(&self, given: &Env, live: &Path, has_network: bool) -> Env {
        let in_copy =
            |path: PathBuf| path.strip_prefix(live).map_or(path.clone(), |inner| self.tree.seen.join(inner));
        let mut env: Env = given
            .iter()
            .map(|(name, value)| (name.clone(), joined(std::env::split_paths(value).map(in_copy).collect())))
            .chain(crate::system_variables())
            .collect();
        env.extend(OFFLINE.iter().filter(|_| !has_network).map(|&(name, value)| (name.into(), value.into())));
        env.extend(CACHED.map(|(name, folder)| (name.into(), text(&self.cache.seen.join(folder)))));
        env.insert("HOME".into(), text(&self.home.seen));
        env.extend(TEMPORARY.iter().map(|&name| (name.into(), text(&self.temporary.seen))));
        env.insert("GRADLE_USER_HOME".into(), text(&self.home.seen.join(GRADLE_HOME)));
        env.entry("COREPACK_HOME".into()).or_insert(text(&self.home.seen.join(".cache/node/corepack")));
        if !self.remaps {
            // The copy has no `.git`, and Git must not find some repository above it.
            env.extend(self.tree.seen.parent().map(|above| ("GIT_CEILING_DIRECTORIES".into(), text(above))));
            // Java looks neither at `HOME` nor at `TMPDIR`.
            let (home, temporary) = (self.home.seen.display(), self.temporary.seen.display());
            env.insert(
                "JAVA_TOOL_OPTIONS".into(),
                format!("-Duser.home=\"{home}\" -Djava.io.tmpdir=\"{temporary}\" -XX:-UsePerfData"),
            );
        }
        env.insert("MAVEN_OPTS".into(), format!("-Duser.home={}", self.home.seen.display()));
        env
    }

    /// `environment` is a virtual environment outside the repository, if the command would use one.
    pub fn variables(&self, execution: &Execution, borrowed: &Borrowed, environment: Option<&Path>) -> Env {
        let (command, live) = (execution.command, &execution.repository.root);
        let mut env = self.usual_variables(&execution.job.env, live, execution.has_network);
        env.extend(command.env.clone().into_iter().chain(execution.job.passed.clone()));

        let mut put_first = |name: &str, mut paths: Vec<PathBuf>| {
            if !paths.is_empty() {
                paths.extend(env.get(name).into_iter().flat_map(std::env::split_paths));
                env.insert(name.into(), joined(paths));
            }
        };
        if command.project_tools {
            let cwd = command.folder();
            let modules = cwd
                .ancestors()
                .map(|folder| folder.join(NODE_MODULES))
                .filter(|modules| borrowed.0.contains_key(modules));
            let programs = borrowed
                .environment(&cwd)
                .map(|(path, _)| path.join(borrowed::PYTHON_PROGRAMS))
                .into_iter()
                .chain(modules.map(|modules| modules.join(".bin")));
            put_first("PATH", programs.map(|path| below(&self.tree.seen, &path)).collect());
        }
        if let Some(environment) = environment.filter(|_| !self.remaps) {
            put_first(
                "PYTHONPATH",
                borrowed::editable_sources(environment, live)
                    .iter()
                    .map(|inner| self.tree.seen.join(inner))
                    .collect(),
            );
        }
        env
    }

    pub fn disguise(&self, execution: &Execution, toolchain: &Toolchain) -> Disguise {
        let own =
            [(&self.tree, ""), (&self.cache, "$CACHE"), (&self.home, "~"), (&self.temporary, "$TMPDIR")];
        let own = own
            .into_iter()
            .filter(|(place, _)| place.seen != Path::new("/tmp"))
            .map(|(place, name)| (&place.seen, name));
        let folders = own
            .chain([(&execution.repository.root, "$WORKTREE")])
            .chain(toolchain.home.iter().map(|home| (home, "~")));
        Disguise {
            known: execution.job.passed.values().cloned().collect(),
            folders: folders.map(|(folder, name)| (folder.to_string_lossy().into(), name)).collect(),
        }
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn joined(paths: Vec<PathBuf>) -> String {
    paths.iter().map(|path| text(path)).collect::<Vec<_>>().join(LIST_SEPARATOR)
}

impl Drop for Site {
    fn drop(&mut self) {
        for folder in [&self.folder, &self.home.real] {
            if let Err(error) = files::remove(folder) {
                tracing::warn!(%error, "cannot remove a run's temporary folder");
            }
        }
    }
}
