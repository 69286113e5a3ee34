//! A first configuration for a repository, from the names and text of its build files. Nothing is run.

use std::collections::BTreeSet;

use proto::{Condition, RepoConfig, RepoPath};

use crate::{packs, purpose};

/// Each pack's language, and the files that mark the folder of a project in it.
const ECOSYSTEMS: [(&str, &str, &[&str]); 5] = [
    ("go", "Go", &["go.mod"]),
    (
        "java",
        "Java",
        &["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
    ),
    ("python", "Python", &PYTHON_SETTINGS),
    ("rust", "Rust", &["Cargo.toml"]),
    ("typescript", "TypeScript or JavaScript", &["package.json", "tsconfig.json"]),
];
const PYTHON_SETTINGS: [&str; 9] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "Pipfile",
    "requirements.txt",
    "requirements-dev.txt",
    "pytest.ini",
    "conftest.py",
];

/// A build file below one of these belongs to something else than the product.
const ASIDE: [&str; 10] = [
    "doc",
    "docs",
    "example",
    "examples",
    "fixtures",
    "node_modules",
    "samples",
    "testdata",
    "third_party",
    "vendor",
];
/// As in `services/api/go.mod`.
const DEEPEST_FOLDER: usize = 2;
/// Test files that are read to tell pytest from unittest.
const SAMPLED_TESTS: usize = 20;

const HEADING: &str = "# Reviews obey this file once it is on the default branch, or after\n\
                       # `agent-review trust`. `agent-review doctor --run` then tries it.\nversion: 1\n";
const EXAMPLE: &str = "# No tests were found. To have each review run yours:\n# evidence:\n#   commands:\n\
                       #     - id: test\n#       argv: [make, test]\n#       onReview: true\n";

pub struct Proposal {
    pub languages: Vec<String>,
    pub text: String,
    pub checks: Vec<String>,
}

/// `read` gives a file's text, and nothing for one that is missing.
pub fn propose(files: &BTreeSet<RepoPath>, read: impl Fn(&RepoPath) -> Option<String>) -> Proposal {
    let mut draft = Draft::default();
    let project = Project { files, read: &|path| files.contains(path).then(|| read(path)).flatten() };
    for (pack, language, marks) in ECOSYSTEMS {
        let mut folders = project.folders_with(marks);
        // Python needs no build file.
        if pack == "python"
            && folders.is_empty()
            && project.sampled_tests(&"".into()).any(|text| is_python_test(&text))
        {
            folders.insert("".into());
        }
        draft.languages.extend((!folders.is_empty()).then(|| language.to_owned()));
        // A workspace's root stands for its members, unless it has nothing to check.
        let mut checked: Vec<RepoPath> = Vec::new();
        for folder in folders {
            let checks = draft.checks.len();
            if !checked.iter().any(|outer| folder.is_within(outer)) {
                draft.add_pack(&project, pack, &folder);
            }
            checked.extend((draft.checks.len() > checks).then_some(folder));
        }
    }
    if !draft.runs_tests {
        let makefile = (project.read)(&"Makefile".into()).unwrap_or_default();
        let has = |target: &&str| {
            makefile.lines().any(|line| line.split_once(':').is_some_and(|(name, _)| name == *target))
        };
        if let Some(target) = ["test", "check"].into_iter().find(has) {
            draft.add_tests("make", &format!("make, {target}"), &"".into());
        }
    }
    draft.finish()
}

struct Project<'a> {
    files: &'a BTreeSet<RepoPath>,
    read: &'a dyn Fn(&RepoPath) -> Option<String>,
}

impl Project<'_> {
    fn folders_with(&self, marks: &[&str]) -> BTreeSet<RepoPath> {
        let is_product = |path: &&RepoPath| {
            !purpose::is_test(&path.parent().unwrap_or_default().join("file"))
                && path
                    .parts()
                    .all(|part| !part.starts_with(b".") && ASIDE.iter().all(|aside| aside.as_bytes() != part))
        };
        let near = self.files.iter().filter(|path| path.parts().count() <= DEEPEST_FOLDER + 1);
        let marked = near.filter(|path| marks.contains(&&*path.file_name())).filter(is_product);
        // The folder's name becomes part of its commands' ids.
        let is_nameable = |folder: &RepoPath| {
            folder.as_bytes().iter().all(|c| c.is_ascii_alphanumeric() || b"/._-".contains(c))
        };
        marked.map(|path| path.parent().unwrap_or_default()).filter(is_nameable).collect()
    }

    fn holds(&self, when: &Condition) -> bool {
        (self.read)(&when.file).is_some_and(|text| when.is_met_by(&text))
    }

    fn python_tests<'a>(&'a self, folder: &'a RepoPath) -> impl Iterator<Item = &'a RepoPath> {
        self.files.iter().filter(move |path| {
            let name = path.file_name();
            path.is_within(folder)
                && name.ends_with(".py")
                && (name.starts_with("test") || name.ends_with("_test.py"))
        })
    }

    /// Python's tools announce themselves in many places, and run anywhere, wanted or not.
    fn uses(&self, tool: &str, folder: &RepoPath) -> bool {
        let own_file = |name: String| self.files.contains(&folder.join(name));
        let mut settings = PYTHON_SETTINGS.iter().chain(&[".pre-commit-config.yaml"]);
        ["", "."]
            .iter()
            .any(|dot| own_file(format!("{dot}{tool}.toml")) || own_file(format!("{dot}{tool}.ini")))
            || settings.any(|name| (self.read)(&folder.join(name)).is_some_and(|text| text.contains(tool)))
    }

    fn sampled_tests<'a>(&'a self, folder: &'a RepoPath) -> impl Iterator<Item = String> {
        self.python_tests(folder).take(SAMPLED_TESTS).filter_map(self.read)
    }

    /// The runner and its arguments, for tests that are not written for pytest.
    fn other_python_runner(&self, folder: &RepoPath) -> Option<(&'static str, String)> {
        let sample: Vec<String> = self.sampled_tests(folder).collect();
        if self.uses("pytest", folder)
            || sample.iter().any(|text| text.contains("pytest") || text.contains("\ndef test"))
        {
            return None;
        }
        if self.files.contains(&folder.join("manage.py")) && !sample.is_empty() {
            return Some(("django", "python3, manage.py, test".into()));
        }
        sample
            .iter()
            .find(|text| text.contains("import unittest") || text.contains("from unittest import"))?;
        // Discovery enters packages only, so it has to start at the last folder that is none.
        let start = |test: &RepoPath| {
            let above =
                test.ancestors().filter(|above| above != test && above != folder && above.is_within(folder));
            above.filter(|above| !self.files.contains(&above.join("__init__.py"))).max()
        };
        match &Vec::from_iter(self.python_tests(folder).map(start).collect::<BTreeSet<_>>())[..] {
            [None] => Some(("unittest", "python3, -m, unittest".into())),
            [Some(start)] => {
                let start = serde_json::json!(start.seen_from(folder));
                Some(("unittest", format!("python3, -m, unittest, discover, -s, {start}")))
            }
            // Only pytest finds them all.
            _ => None,
        }
    }
}

fn is_python_test(text: &str) -> bool {
    ["def test", "unittest", "pytest", "TestCase"].iter().any(|sign| text.contains(sign))
}

#[derive(Default)]
struct Draft {
    languages: Vec<String>,
    packs: Vec<String>,
    skipped: Vec<String>,
    /// As YAML.
    commands: String,
    checks: Vec<String>,
    runs_tests: bool,
}

impl Draft {
    /// Only a pack that has something to check: an idle one prevents `CLEAN`.
    fn add_pack(&mut self, project: &Project, pack: &str, folder: &RepoPath) {
        let entry = if folder.as_bytes().is_empty() { pack.to_owned() } else { format!("{pack}@{folder}") };
        let config = RepoConfig { packs: vec![entry.clone()], ..RepoConfig::default() };
        let runner = project.other_python_runner(folder).filter(|_| pack == "python");
        runner.iter().for_each(|(tool, argv)| self.add_tests(tool, argv, folder));
        let (used, unused): (Vec<_>, Vec<_>) =
            packs::resolve(&config, |when| project.holds(when)).0.into_iter().partition(|command| {
                match (pack, command.argv[0].as_str()) {
                    ("python", "pytest") => runner.is_none() && project.python_tests(folder).next().is_some(),
                    ("python", tool) => project.uses(tool, folder),
                    // What `npm init` writes.
                    (_, "npm") => !(project.read)(&folder.join("package.json"))
                        .unwrap_or_default()
                        .contains("no test specified"),
                    _ => true,
                }
            });
        let planned: Vec<_> = used.into_iter().filter(|command| command.on_review).collect();
        if !planned.is_empty() {
            self.packs.push(entry);
            self.skipped.extend(unused.into_iter().map(|command| command.id));
            self.runs_tests |=
                planned.iter().any(|command| command.roles.iter().any(|role| role.as_str() == "test"));
            self.checks.extend(planned.into_iter().map(|command| command.id));
        }
    }

    fn add_tests(&mut self, tool: &str, argv: &str, folder: &RepoPath) {
        let id = [tool].into_iter().chain(folder.text().split_terminator('/')).collect::<Vec<_>>().join(".");
        let cwd = if id == tool { String::new() } else { format!("      cwd: \"{folder}\"\n") };
        self.commands += &format!(
            "    - id: {id}\n      description: Run the tests with {tool}\n      argv: [{argv}]\n{cwd}      \
             timeoutSeconds: 1800\n      onReview: true\n"
        );
        self.checks.push(id);
        self.runs_tests = true;
    }

    fn finish(self) -> Proposal {
        let mut text =
            format!("{HEADING}packs: [{}]\n", [vec!["generic".into()], self.packs].concat().join(", "));
        if !self.skipped.is_empty() {
            text += &format!(
                "# Tools that this project does not seem to use.\nskipChecks: [{}]\n",
                self.skipped.join(", ")
            );
        }
        if !self.commands.is_empty() {
            text += &format!("evidence:\n  commands:\n{}", self.commands);
        } else if !self.runs_tests {
            text += EXAMPLE;
        }
        Proposal { languages: self.languages, text, checks: self.checks }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::config::ConfigFile;

    /// Also that the text is a valid configuration, which plans exactly these checks and has no idle pack.
    #[track_caller]
    fn check(files: &[(&str, &str)], expected: &[&str]) -> String {
        let files: BTreeMap<RepoPath, &str> = files.iter().map(|&(path, text)| (path.into(), text)).collect();
        let read = |path: &RepoPath| files.get(path).map(ToString::to_string);
        let names = files.keys().cloned().collect();
        let Proposal { text, mut checks, .. } = propose(&names, read);
        let config = ConfigFile::parse(text.as_bytes()).parsed.unwrap();
        let (commands, idle) =
            packs::resolve(&config, |when| Project { files: &names, read: &read }.holds(when));
        let mut planned: Vec<_> = commands.iter().filter(|c| c.on_review).map(|c| c.id.as_str()).collect();
        planned.sort();
        checks.sort();
        assert_eq!((planned, idle), (expected.to_vec(), vec![]), "{text}");
        assert_eq!(checks, expected);
        text
    }

    #[test]
    fn each_outermost_project_gets_its_pack() {
        let files = [
            ("Cargo.toml", ""),
            ("crates/a/Cargo.toml", ""),
            ("web/package.json", r#"{"devDependencies": {"vitest": "4"}}"#),
            ("services/api/go.mod", ""),
            ("examples/demo/pom.xml", ""),
            ("tests/app/go.mod", ""),
            ("docs/requirements.txt", "ruff"),
            ("a, b/go.mod", ""),
        ];
        check(
            &files,
            &[
                "go.test.services.api",
                "go.vet.services.api",
                "rust.clippy",
                "rust.test",
                "typescript.test.web",
            ],
        );
    }

    #[test]
    fn python_gets_only_the_tools_that_it_uses() {
        let test = ("tests/test_a.py", "\ndef test_a(): ...");
        check(&[("pyproject.toml", "[tool.ruff]"), test], &["python.pytest", "python.ruff"]);
        check(&[("setup.py", ""), ("mypy.ini", "")], &["python.mypy"]);
        check(&[test], &["python.pytest"]);
        let text =
            check(&[("api/setup.py", ""), ("api/tests/test_a.py", "import unittest")], &["unittest.api"]);
        assert!(text.contains("discover, -s, \"tests\"]\n      cwd: \"api\""), "{text}");
    }

    #[test]
    fn python_tests_get_a_runner_that_finds_them() {
        let (nested, other) =
            (("tests/unit/test_a.py", "import unittest"), ("tests/slow/test_b.py", "import unittest"));
        assert!(check(&[nested], &["unittest"]).contains("-s, \"tests/unit\"]"));
        check(&[nested, other], &["python.pytest"]);
        check(&[("manage.py", ""), ("shop/tests.py", "from django.test import TestCase")], &["django"]);
        check(&[("scripts/test_data.py", "ROWS = []")], &[]);
    }

    #[test]
    fn a_root_with_nothing_to_check_gives_way_to_its_members() {
        let web = ("web/package.json", r#"{"devDependencies": {"vitest": "4"}}"#);
        check(&[("package.json", r#"{"devDependencies": {"husky": "9"}}"#), web], &["typescript.test.web"]);
    }

    #[test]
    fn a_makefile_is_the_last_resort() {
        let makefile = ("Makefile", "all:\n\tcc a.c\ncheck: all\n\t./a.out\n");
        assert!(check(&[makefile], &["make"]).contains("[make, check]"));
        check(&[makefile, ("go.mod", "")], &["go.test", "go.vet"]);
        let fresh =
            ("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#);
        assert!(check(&[fresh], &[]).ends_with(EXAMPLE));
    }
}
