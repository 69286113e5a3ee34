//! Where dependencies are installed, whether they are the ones that a snapshot asks for, and how to
//! install them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use proto::{Command, RepoPath};
use regex::Regex;
use serde_json::Value;

use crate::layout::Layout;
use crate::patterns::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ecosystem {
    Python,
    Node,
    Rust,
    Go,
    Maven,
    Gradle,
}

pub const NODE_MODULES: &str = "node_modules";
pub const VIRTUAL_ENVIRONMENTS: [&str; 3] = [".venv", "venv", "env"];

/// The places where a project with these files keeps installed dependencies. Never build output:
/// with a live `dist/` in sight, a broken candidate passes.
pub fn usual_folders<'a>(files: impl Iterator<Item = &'a RepoPath>) -> BTreeSet<RepoPath> {
    let (mut node, mut python) =
        (BTreeSet::from([RepoPath::default()]), BTreeSet::from([RepoPath::default()]));
    let mut folders = BTreeSet::new();
    for file in files {
        let (name, folder) = (file.file_name(), || file.parent().unwrap_or_default());
        match (&*name, name.rsplit_once('.').map(|(_, extension)| extension)) {
            ("package.json", _) | (_, Some("js" | "mjs" | "cjs" | "jsx" | "ts" | "tsx")) => {
                node.extend(folder().ancestors())
            }
            ("pyproject.toml" | "setup.py" | "requirements.txt" | "Pipfile", _) => python.extend([folder()]),
            ("go.mod" | "composer.json", _) => folders.extend([folder().join("vendor")]),
            ("Gemfile", _) => folders.extend([folder().join("vendor/bundle")]),
            _ => {}
        }
    }
    folders.extend(node.iter().map(|folder| folder.join(NODE_MODULES)));
    folders.extend(python.iter().flat_map(|folder| VIRTUAL_ENVIRONMENTS.map(|name| folder.join(name))));
    folders
}

impl Ecosystem {
    /// Whether one of the command's programs is a tool of this ecosystem. Only Node and Python are
    /// told: the other tools check their dependencies themselves.
    fn is_used_by(self, command: &Command) -> bool {
        command.steps().filter_map(|argv| argv.first()).any(|program| {
            match program.rsplit('/').next().unwrap_or_default() {
                "node" | "npm" | "npx" | "pnpm" | "yarn" | "vitest" | "jest" | "tsc" | "eslint" => {
                    self == Self::Node
                }
                name => {
                    self == Self::Python
                        && (name.starts_with("python") || matches!(name, "pytest" | "mypy" | "uv" | "poetry"))
                }
            }
        })
    }

    /// In words that can follow "run".
    pub fn install_command(self, layout: &Layout, cwd: &RepoPath) -> String {
        let choices: &[(&str, &str)] = match self {
            Self::Python => &[
                ("uv.lock", "uv sync"),
                ("poetry.lock", "poetry install"),
                ("pdm.lock", "pdm install"),
                ("requirements.txt", "pip install -r requirements.txt"),
                ("pyproject.toml", "pip install -e ."),
            ],
            Self::Node => &[
                ("pnpm-lock.yaml", "pnpm install"),
                ("yarn.lock", "yarn install"),
                ("bun.lock", "bun install"),
                ("package-lock.json", "npm ci"),
                ("", "npm install"),
            ],
            Self::Rust => &[("", "cargo fetch")],
            Self::Go => &[("", "go mod download")],
            Self::Maven => &[("", "mvn verify")],
            Self::Gradle => &[("gradlew", "./gradlew check"), ("", "gradle check")],
        };
        let found = choices.iter().find_map(|(file, command)| {
            let folder = cwd.ancestors().find(|folder| file.is_empty() || layout.has(&folder.join(file)))?;
            Some((command, folder))
        });
        match found {
            Some((command, folder)) if folder.as_bytes().is_empty() => format!("`{command}`"),
            Some((command, folder)) => format!("`{command}` in {folder}"),
            None => "the project's install command".into(),
        }
    }
}

/// What is installed on this machine, as a run would see it.
pub trait Installed {
    /// The version of the Node package that code in `folder` would load.
    fn node_package(&self, folder: &RepoPath, name: &str) -> Option<String>;
    /// The versions in the command's virtual environment, by name as written there.
    fn python_packages(&self) -> BTreeMap<String, String>;
}

/// One package that is not installed as a side asks.
#[derive(Debug, PartialEq)]
pub struct Mismatch {
    /// With the command that mends it.
    pub description: String,
    /// Whether only an exact pin is missed. Many a working installation drifts from its lock file.
    pub is_pin: bool,
}

/// `read` gives a file of the side that asks.
pub fn mismatches(
    command: &Command,
    layout: &Layout,
    installed: &dyn Installed,
    read: impl Fn(&RepoPath) -> Option<String>,
) -> Option<Vec<Mismatch>> {
    let cwd = command.folder();
    let (ecosystem, faults) = if Ecosystem::Node.is_used_by(command) {
        // Plug'n'Play installs nothing that could be looked at.
        let is_pnp = cwd.ancestors().any(|folder| layout.has(&folder.join(".pnp.cjs")));
        let manifest = cwd.ancestors().find(|folder| !is_pnp && layout.has(&folder.join("package.json")))?;
        let is_changed_manifest =
            |path: &&RepoPath| path.file_name() == "package.json" && path.is_within(&manifest);
        let members =
            layout.changed.iter().filter(is_changed_manifest).filter(|path| !crate::purpose::is_test(path));
        let mut folders: BTreeSet<RepoPath> = members.filter_map(RepoPath::parent).collect();
        let is_workspace = layout.has(&manifest.join("pnpm-workspace.yaml"))
            || read(&manifest.join("package.json")).is_some_and(|text| text.contains("\"workspaces\""));
        folders.retain(|_| is_workspace);
        folders.insert(manifest);
        (
            Ecosystem::Node,
            folders
                .iter()
                .filter_map(|folder| stale_node_packages(folder, installed, &read))
                .flatten()
                .collect(),
        )
    } else if Ecosystem::Python.is_used_by(command) {
        (Ecosystem::Python, stale_python_packages(&cwd, installed, &read)?)
    } else {
        return None;
    };
    let install = ecosystem.install_command(layout, &cwd);
    Some(
        faults
            .into_iter()
            .map(|(fault, is_pin)| Mismatch { description: format!("{fault}; run {install}"), is_pin })
            .collect(),
    )
}

fn stale_node_packages(
    folder: &RepoPath,
    installed: &dyn Installed,
    read: &impl Fn(&RepoPath) -> Option<String>,
) -> Option<Vec<(String, bool)>> {
    let json = |name| read(&folder.join(name)).and_then(|text| serde_json::from_str::<Value>(&text).ok());
    let (manifest, lock) = (json("package.json")?, json("package-lock.json").unwrap_or_default());
    let declared =
        ["dependencies", "devDependencies"].iter().filter_map(|key| manifest[key].as_object()).flatten();
    let stale = declared.filter_map(|(name, range)| {
        let Some(version) = installed.node_package(folder, name) else {
            return Some((format!("`{name}` is not installed"), false));
        };
        // A link to a sibling or a Git address has no range to hold it to.
        let range = range.as_str().filter(|range| !range.contains([':', '/']))?;
        let wanted = lock["packages"][format!("{NODE_MODULES}/{name}")]["version"].as_str().unwrap_or(range);
        let fits = |range| {
            Some(
                nodejs_semver::Range::parse(range)
                    .ok()?
                    .satisfies_with_prerelease(&version.parse().ok()?, true),
            )
        };
        let fault = format!("`{name}` {version} is installed, but the snapshot asks for {wanted}");
        (!fits(wanted)?).then_some((fault, fits(range) == Some(true)))
    });
    Some(stale.collect())
}

/// A pinned package that is absent may belong to another platform or group, so only a run can tell.
fn stale_python_packages(
    cwd: &RepoPath,
    installed: &dyn Installed,
    read: &impl Fn(&RepoPath) -> Option<String>,
) -> Option<Vec<(String, bool)>> {
    static PIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?mR)^name = "([^"]+)"\r?\nversion = "([^"]+)"\r?\n(source = \{ (?:editable|virtual))?|^([\w.-]+)(?:\[.*\])? *== *([\w.+!-]+) *(?:$|[;#\\])"#,
        )
    });
    let files = ["uv.lock", "poetry.lock", "pdm.lock", "requirements.txt"];
    let text = cwd.ancestors().find_map(|folder| files.iter().find_map(|name| read(&folder.join(name))))?;
    let name_key = |name: &str| name.to_lowercase().replace(['-', '.'], "_");
    let version_key =
        |version: &str| version.split('+').next().unwrap_or_default().trim_end_matches(".0").to_lowercase();

    // A lock may hold several versions of one package, each for other platforms.
    let mut pins: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for groups in
        PIN.captures_iter(text.trim_start_matches('\u{FEFF}')).filter(|groups| groups.get(3).is_none())
    {
        let either = |a, b| groups.get(a).or(groups.get(b)).map_or("", |group| group.as_str());
        pins.entry(name_key(either(1, 4))).or_default().push(either(2, 5));
    }
    let packages = installed.python_packages();
    let stale = packages.iter().filter_map(|(name, version)| {
        let wanted = pins.get(&name_key(name))?;
        let fits = wanted.iter().any(|wanted| version_key(wanted) == version_key(version));
        (!fits).then(|| {
            (
                format!("`{name}` {version} is installed, but the snapshot asks for {}", wanted.join(" or ")),
                true,
            )
        })
    });
    Some(stale.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{command, layout};

    /// Version 1.2.0 of `my-lib`, and nothing else.
    struct OnePackage;

    impl Installed for OnePackage {
        fn node_package(&self, _: &RepoPath, name: &str) -> Option<String> {
            (name == "my-lib").then(|| "1.2.0".into())
        }

        fn python_packages(&self) -> BTreeMap<String, String> {
            [("My_Lib".into(), "1.2.0".into())].into()
        }
    }

    #[test]
    fn an_installation_is_held_to_what_the_snapshot_asks_of_the_commands_ecosystem() {
        const ASKS: &str = "1.2.0 is installed, but the snapshot asks for";
        let needs = |name, range| ("package.json", format!(r#"{{"dependencies": {{"{name}": "{range}"}}}}"#));
        let locked =
            ("package-lock.json", r#"{"packages": {"node_modules/my-lib": {"version": "1.3.0"}}}"#.into());
        let pinned = |version| ("requirements.txt", format!("absent==1\nmy-lib=={version}\n"));
        for (program, files, expected) in [
            ("npm", vec![needs("my-lib", "^1")], None),
            ("npm", vec![needs("my-lib", "workspace:^2")], None),
            (
                "npm",
                vec![needs("other", "^1")],
                Some(("`other` is not installed; run `npm install`".into(), false)),
            ),
            ("npm", vec![needs("other", "^1"), (".pnp.cjs", String::new())], None),
            (
                "npm",
                vec![needs("my-lib", "^2")],
                Some((format!("`my-lib` {ASKS} ^2; run `npm install`"), false)),
            ),
            (
                "npm",
                vec![needs("my-lib", "^1"), locked],
                Some((format!("`my-lib` {ASKS} 1.3.0; run `npm ci`"), true)),
            ),
            ("python3", vec![pinned("1.2"), needs("other", "^1")], None),
            (
                "bin/pytest",
                vec![pinned("2")],
                Some((format!("`My_Lib` {ASKS} 2; run `pip install -r requirements.txt`"), true)),
            ),
            ("cargo", vec![pinned("2")], None),
        ] {
            let layout = layout(&Vec::from_iter(files.iter().map(|(path, _)| *path)));
            let read = |path: &RepoPath| {
                files.iter().find(|(name, _)| *name == path.text()).map(|(_, text)| text.clone())
            };
            let found =
                mismatches(&command(&format!("id: c, before: [[{program}]]")), &layout, &OnePackage, read);
            let expected = expected.map(|(description, is_pin)| Mismatch { description, is_pin });
            assert_eq!(found.unwrap_or_default(), Vec::from_iter(expected), "{files:?}");
        }
    }
}
