//! What a command may read of this machine: the system, toolchains and package caches, and never the
//! credentials that lie beside them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use app::ports::Env;
use dunce::canonicalize;
use regex::Regex;
use walkdir::WalkDir;

use super::files::{self, matching};
use crate::sandbox::{self, Access, Grant};

const SYSTEM: [&str; 18] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/opt",
    "/sys",
    "/snap",
    "/nix/store",
    "/gnu/store",
    "/System",
    "/Library",
    "/Applications/Xcode.app",
    "/private/var/db/timezone",
    "/private/var/select",
];

/// Gradle does not start unless it can write in its own folder, so that is always this one in the
/// private home.
pub const GRADLE_HOME: &str = ".gradle";

/// For each tool: the variable that moves its folder, that folder below the home, and what may be read
/// in it. Package caches get a throwaway layer, since their tools lock and unpack as they read.
const TOOLS: [(&str, &str, &[&str], Access); 21] = [
    ("RUSTUP_HOME", ".rustup", &[""], Access::Read),
    ("CARGO_HOME", ".cargo", &["bin"], Access::Read),
    ("CARGO_HOME", ".cargo", &["registry", "git"], Access::Layered),
    ("PYENV_ROOT", ".pyenv", &[""], Access::Read),
    ("RBENV_ROOT", ".rbenv", &[""], Access::Read),
    ("ASDF_DATA_DIR", ".asdf", &[""], Access::Read),
    ("MISE_DATA_DIR", ".local/share/mise", &[""], Access::Read),
    ("VOLTA_HOME", ".volta", &[""], Access::Read),
    ("COREPACK_HOME", ".cache/node/corepack", &[""], Access::Layered),
    ("GOPATH", "go", &["bin", "pkg/mod"], Access::Read),
    ("GOMODCACHE", "go/pkg/mod", &[""], Access::Read),
    ("GRADLE_USER_HOME", GRADLE_HOME, &["caches", "wrapper", "jdks"], Access::Layered),
    ("", ".m2", &["repository", "wrapper"], Access::Layered),
    ("", ".sdkman", &["candidates"], Access::Read),
    ("", ".local", &["lib"], Access::Read),
    ("", ".local/share", &["pnpm", "uv/python"], Access::Read),
    ("", ".tool-versions", &[""], Access::Read),
    ("JAVA_HOME", "", &[""], Access::Read),
    ("GOROOT", "", &[""], Access::Read),
    ("VIRTUAL_ENV", "", &[""], Access::Read),
    ("CONDA_PREFIX", "", &[""], Access::Read),
];

/// One of these beside a `bin` folder marks the whole of their parent as an installation. Any other
/// `bin` may belong to a project, with its `.env`.
const INSTALLATION_MARKS: [&str; 9] = [
    "pyvenv.cfg",
    "conda-meta",
    "include/node",
    "lib/node_modules",
    "lib/rustlib",
    "pkg/tool",
    "lib/jvm.cfg",
    "bin/m2.conf",
    "INSTALL_RECEIPT.json",
];

/// In an installation, or in a tool's folder that the system's folders cover.
const CREDENTIALS: [&str; 7] =
    ["credentials", "credentials.toml", "etc/npmrc", "pip.conf", ".condarc", "gradle.properties", ".npmrc"];

/// What changes when a tool or a package is installed, below any folder that is granted.
const LANDMARKS: [&str; 10] = [
    "settings.toml",
    "toolchains/*/lib/rustlib/components",
    "version",
    "versions/*/lib/python*/site-packages",
    "installs/*",
    "python*/site-packages",
    "lib/python*/site-packages",
    "lib/python*/dist-packages",
    "local/lib/python*/dist-packages",
    "lib/node_modules",
];

#[derive(Default)]
pub struct Toolchain {
    pub grants: Vec<Grant>,
    pub hidden: Vec<PathBuf>,
    /// The caller's, without links. Never granted whole.
    pub home: Option<PathBuf>,
    /// Files for the private home.
    pub settings: Vec<(&'static str, String)>,
    /// The folders of programs that were granted one by one.
    programs: BTreeSet<PathBuf>,
    /// The worktree. What a command may have of it is frozen or borrowed, and never granted.
    worktree: PathBuf,
}

impl Toolchain {
    pub fn system() -> Self {
        let mut found = Self { hidden: PRIVATE_TO_ROOT.clone(), ..Self::default() };
        SYSTEM.iter().for_each(|folder| found.grant(Path::new(folder), Access::Read));
        found
    }

    /// As the caller's variables lead to it.
    pub fn find(env: &Env, worktree: &Path) -> Self {
        let profile = crate::system_variables().find(|(name, _)| name == "USERPROFILE").map(|(_, home)| home);
        let home = env.get("HOME").or(profile.as_ref()).map(PathBuf::from).filter(|home| home.is_absolute());
        let real_home =
            home.as_ref().and_then(|home| canonicalize(home).ok()).filter(|home| home.parent().is_some());
        let mut found = Self { home: real_home.clone(), worktree: worktree.into(), ..Self::system() };
        found.hidden.extend(real_home.clone());
        for (variable, usual, parts, access) in TOOLS {
            let moved = env.get(variable).and_then(|value| std::env::split_paths(value).next());
            let Some(folder) =
                moved.or_else(|| Some(real_home.as_ref().filter(|_| !usual.is_empty())?.join(usual)))
            else {
                continue;
            };
            parts.iter().for_each(|part| found.grant(&folder.join(part), access));
            found.hide_credentials(&folder);
            if variable == "CARGO_HOME" && access == Access::Read {
                found.add_cargo_settings(&folder);
            }
            if usual == GRADLE_HOME {
                parts.iter().for_each(|part| found.link_from_home(usual, &folder.join(part)));
            }
        }
        env.get("PATH")
            .into_iter()
            .flat_map(std::env::split_paths)
            .for_each(|folder| found.add_programs(&folder));
        found.settings.extend(real_home.and_then(|home| maven_settings(&home)));
        found
    }

    /// Nothing happens for what is absent, and for the home or anything above it.
    pub fn grant(&mut self, path: &Path, access: Access) {
        let Some(source) = canonicalize(path).ok().filter(|_| path.is_absolute()) else { return };
        let is_too_wide = source.parent().is_none()
            || self.home.as_ref().is_some_and(|home| {
                home.starts_with(&source) && !SYSTEM.iter().any(|s| source == Path::new(s))
            });
        let is_live = self.worktree.is_absolute()
            && source.starts_with(&self.worktree)
            && self.home.as_ref() != Some(&self.worktree);
        if is_too_wide || is_live {
            return;
        }
        let link = (source != path).then(|| Grant {
            source: source.clone(),
            target: path.components().collect(),
            access: Access::Link,
        });
        for grant in link.into_iter().chain([Grant { target: source.clone(), source, access }]) {
            if !self.grants.contains(&grant) {
                self.grants.push(grant);
            }
        }
    }

    /// Paths of a configuration: absolute, or from `~/`.
    pub fn allow(&mut self, paths: &[String], access: Access) {
        let home = self.home.clone().unwrap_or_default();
        for path in paths {
            self.grant(&path.strip_prefix("~/").map_or(path.into(), |inner| home.join(inner)), access);
        }
    }

    /// The resolver's settings are often a link that leads out of `/etc`.
    pub fn allow_network(&mut self, has_network: bool) {
        if has_network {
            self.grant(Path::new("/etc/resolv.conf"), Access::Read);
        }
    }

    /// Shows `path` in that `folder` of the private home too. The link itself grants nothing.
    fn link_from_home(&mut self, folder: &str, path: &Path) {
        let (Some(home), Some(name), Ok(source)) = (&self.home, path.file_name(), canonicalize(path)) else {
            return;
        };
        let link = Grant { source, target: home.join(folder).join(name), access: Access::Link };
        if self.grants.iter().all(|grant| grant.target != link.target) {
            self.grants.push(link);
        }
    }

    /// A folder of programs, the installation that it belongs to, and those that its links lead into.
    pub fn add_programs(&mut self, folder: &Path) {
        let Some(real) = canonicalize(folder)
            .ok()
            .filter(|real| folder.is_absolute() && !real.starts_with(&self.worktree))
        else {
            return;
        };
        self.grant(folder, Access::Read);
        let is_system =
            ["/usr/bin", "/usr/sbin", "/bin", "/sbin"].iter().any(|system| real == Path::new(system));
        if self.home.as_ref().is_some_and(|home| home.starts_with(&real))
            || !self.programs.insert(real.clone())
            || is_system
        {
            return;
        }
        if let Some(prefix) = folder.parent().filter(|_| folder.ends_with("bin")) {
            self.add_installation(prefix);
        }
        let links = fs::read_dir(&real)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        for program in
            links.filter_map(|link| canonicalize(link.path()).ok()).filter(|program| program.is_file())
        {
            self.add_program(&program);
        }
    }

    /// One program, and what it needs of the folders around it.
    pub fn add_program(&mut self, program: &Path) {
        let modules = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        match program.parent() {
            _ if !program.is_file() => {}
            _ if modules.is_some() => {
                modules.into_iter().for_each(|modules| self.grant(modules, Access::Read))
            }
            Some(folder) if folder.ends_with("bin") => self.add_programs(folder),
            _ => self.grant(program, Access::Read),
        }
    }

    fn add_installation(&mut self, prefix: &Path) {
        let is_shared = prefix.ends_with(".local") || self.home.as_deref() == Some(prefix);
        if !is_shared && INSTALLATION_MARKS.iter().any(|mark| prefix.join(mark).exists()) {
            self.grant(prefix, Access::Read);
            self.hide_credentials(prefix);
            self.add_interpreter_of(prefix);
        } else if self.home.as_deref() != Some(prefix) {
            ["lib", "lib64", "libexec"].iter().for_each(|part| self.grant(&prefix.join(part), Access::Read));
        }
    }

    /// A virtual environment holds only links to the Python that made it.
    pub fn add_interpreter_of(&mut self, environment: &Path) {
        let settings = fs::read_to_string(environment.join("pyvenv.cfg")).unwrap_or_default();
        let folder =
            settings.lines().find_map(|line| line.strip_prefix("home")?.trim_start().strip_prefix('='));
        if let Some(folder) = folder
            .map(|folder| Path::new(folder.trim()))
            .filter(|folder| !matching(folder, "python*").is_empty())
        {
            self.add_programs(folder);
        }
    }

    fn hide_credentials(&mut self, folder: &Path) {
        self.hidden.extend(
            CREDENTIALS
                .iter()
                .filter_map(|name| canonicalize(folder.join(name)).ok())
                .filter(|path| path.is_file()),
        );
    }

    /// Cargo needs its settings to find a mirror's crates. They may also hold tokens, and then stay out.
    fn add_cargo_settings(&mut self, cargo_home: &Path) {
        static SECRET: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)token\W*=|secret|passw|://[^/\s]*@"));
        for file in ["config.toml", "config"].iter().flat_map(|name| matching(cargo_home, name)) {
            match fs::read_to_string(&file) {
                Ok(text) if !SECRET.is_match(&text) => self.grant(&file, Access::Read),
                _ => self.hidden.extend(canonicalize(&file)),
            }
        }
    }

    /// Files and folders whose stamps change when something is installed, removed or switched.
    pub fn landmarks(&self) -> Vec<PathBuf> {
        let granted = self.grants.iter().filter(|grant| {
            grant.access == Access::Read
                && !grant.source.starts_with("/sys")
                && grant.source != Path::new("/etc")
        });
        let within = granted.flat_map(|grant| {
            LANDMARKS
                .iter()
                .flat_map(|landmark| matching(&grant.source, landmark))
                .chain([grant.source.clone()])
        });
        let own_programs =
            self.programs.iter().filter(|folder| !SYSTEM.iter().any(|system| folder.starts_with(system)));
        let packages = ["/var/lib/dpkg/status", "/var/lib/rpm", "/etc/alternatives"].map(PathBuf::from);
        within
            .chain(own_programs.flat_map(|folder| matching(folder, "*")))
            .chain(self.programs.iter().cloned())
            .chain(packages)
            .collect()
    }
}

/// Offline, Maven still asks which repository each artifact came from, so it needs its mirrors.
fn maven_settings(home: &Path) -> Option<(&'static str, String)> {
    const FILE: &str = ".m2/settings.xml";
    static PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?s)<!--.*?-->|<servers>.*?</servers>|<proxies>.*?</proxies>|<properties>.*?</properties>|(://)[^/<\s]*@",
        )
    });
    Some((FILE, PRIVATE.replace_all(&fs::read_to_string(home.join(FILE)).ok()?, "$1").into_owned()))
}

/// Permissions keep any other user from these.
static PRIVATE_TO_ROOT: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let etc = canonicalize("/etc").ok().filter(|_| sandbox::is_root());
    let entries = etc.into_iter().flat_map(|etc| WalkDir::new(etc).max_depth(3)).flatten();
    entries
        .filter(|entry| entry.metadata().is_ok_and(|file| files::mode(&file) & 0o004 == 0))
        .map(|entry| entry.into_path())
        .collect()
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the built-in patterns are valid")
}
