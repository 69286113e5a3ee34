//! How each ecosystem lists its packages.

use std::sync::LazyLock;

use proto::RepoPath;
use proto::nesting::is_too_deep_toml;
use regex::Regex;
use serde_json::Value;

use super::Packages;
use crate::patterns::pattern;

pub enum Format {
    Json(fn(&Value, &mut Packages)),
    Toml(fn(&Value, &mut Packages)),
    /// Each match is a package, with the groups `name` and `version`.
    Matches(&'static str),
}

/// By a pattern of the file's name.
const FORMATS: [(&str, Format); 17] = [
    (r"(Cargo|pyproject)\.toml|Pipfile", Format::Toml(declared)),
    (r"(package|composer|vcpkg)\.json", Format::Json(declared)),
    (r"(Cargo|poetry|uv|pdm)\.lock", Format::Toml(locked)),
    (
        r"(package-lock|npm-shrinkwrap|packages\.lock)\.json|(composer|Pipfile)\.lock|Package\.resolved",
        Format::Json(locked),
    ),
    (
        r"(requirements|constraints).*\.(txt|in)",
        Format::Matches(r"^(?<name>-[^\s=]+|\w[\w.-]*)(?<version>[^#\\\n]*)"),
    ),
    (
        r"go\.(mod|sum)",
        Format::Matches(
            r"^(?:require|replace)?[ \t]*(?<name>\S+\.\S+) (?<version>(?:v[^\s/]+ )?=>.*|v[^\s/]+)",
        ),
    ),
    (
        r"Gemfile|.*\.gemspec",
        Format::Matches(
            r#"^[ \t]*(?:gem|\w+\.add_\w*dependency)[ (]+["'](?<name>[^"'\n]+)["'],?(?<version>[^#\n]*)"#,
        ),
    ),
    (
        r"(Gemfile|Podfile)\.lock",
        Format::Matches(r#"^(?:    |  - "?)(?<name>[\w./+-]+) \((?<version>\d[^)\n]*)\)"#),
    ),
    (
        r"pom\.xml",
        Format::Matches(r"<artifactId>(?<name>[^<]+)</artifactId>(?:\s*<version>(?<version>[^<]+))?"),
    ),
    (
        r".*\.gradle(\.kts)?",
        Format::Matches(r#"["'](?<name>[\w-]+\.[\w.-]+:[\w.-]+)(?::(?<version>[^"'\n]+))?["']"#),
    ),
    (r"gradle\.lockfile", Format::Matches(r"^(?<name>[\w.-]+:[\w.-]+):(?<version>[^=\n]+)=")),
    (
        r".*\.csproj|Directory\.Packages\.props",
        Format::Matches(
            r#"<Package(?:Reference|Version)\s+Include="(?<name>[^"]+)"(?:\s+Version="(?<version>[^"]+))?"#,
        ),
    ),
    (r"conanfile\.txt", Format::Matches(r"^(?<name>[\w.+-]+)/(?<version>\S+)")),
    (r"yarn\.lock", Format::Matches(r#"^"?(?<name>@?[^@\s"]+)@.*:\n +version:? "?(?<version>[^"\n]+)"#)),
    (
        r"pnpm-lock\.yaml",
        Format::Matches(
            r#"^  ['"]?/?(?<name>(?:@[\w.-]+/)?[\w.-]+)[@/](?<version>[^\s('"]+?)(?:\(.*)?['"]?:(?: |$)"#,
        ),
    ),
    (r"bun\.lock", Format::Matches(r#"^ +"[^"\n]+": \["(?<name>@?[^@"\n]+)@(?<version>[^"\n]+)""#)),
    (r"mix\.lock", Format::Matches(r#"^ +"(?<name>\w+)": \{:\w+, [^,\n]+, "(?<version>[^"\n]+)""#)),
];

const USUAL_ORIGINS: [&str; 4] = [
    "registry+https://github.com/rust-lang/crates.io-index",
    "https://registry.npmjs.org/",
    "https://registry.yarnpkg.com/",
    "https://pypi.org/simple",
];

static NAMES: LazyLock<regex::RegexSet> = LazyLock::new(|| {
    regex::RegexSet::new(FORMATS.map(|(name, _)| format!("^(?:{name})$")))
        .expect("the built-in patterns are valid")
});
static ENTRIES: [std::sync::OnceLock<Regex>; FORMATS.len()] =
    [const { std::sync::OnceLock::new() }; FORMATS.len()];
static DEPENDENCY_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"[dD]ependencies$|^(require(s|-dev)?|dependency-groups|(dev-)?packages|overrides|resolutions|crates-io)$",
    )
});

/// A row of the table of formats.
pub struct Known(usize);

pub fn of(path: &RepoPath) -> Option<Known> {
    NAMES.matches(&path.file_name()).into_iter().next().map(Known)
}

impl Known {
    pub fn read(&self, text: &str) -> Option<Packages> {
        let mut packages = Packages::new();
        match FORMATS[self.0].1 {
            Format::Json(walk) => walk(&serde_json::from_str(text).ok()?, &mut packages),
            Format::Toml(_) if is_too_deep_toml(text) => return None,
            Format::Toml(walk) => walk(&toml::from_str(text).ok()?, &mut packages),
            Format::Matches(entry) => {
                for found in
                    ENTRIES[self.0].get_or_init(|| pattern(&format!("(?m){entry}"))).captures_iter(text)
                {
                    let group = |name| found.name(name).map_or("", |group| group.as_str());
                    add(&mut packages, group("name"), group("version"));
                }
            }
        }
        Some(packages)
    }
}

fn add(packages: &mut Packages, name: &str, version: &str) {
    packages.entry(name.trim().into()).or_default().insert(version.trim().into());
}

/// A manifest's tables of dependencies, at any depth.
fn declared(value: &Value, packages: &mut Packages) {
    for (key, value) in value.as_object().into_iter().flatten() {
        if DEPENDENCY_KEY.is_match(key) { dependencies(value, packages) } else { declared(value, packages) }
    }
}

fn dependencies(value: &Value, packages: &mut Packages) {
    for item in value.as_array().into_iter().flatten() {
        let requirement = item.as_str().or(item["name"].as_str()).unwrap_or_default();
        let end = requirement.find(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
        let (name, range) = requirement.split_at(end.unwrap_or(requirement.len()));
        if !name.is_empty() {
            add(packages, name, range);
        }
    }
    for (name, value) in value.as_object().into_iter().flatten() {
        match value {
            Value::Array(_) => dependencies(value, packages),
            Value::String(range) => add(packages, name, range),
            details => add(packages, name, &details.to_string()),
        }
    }
}

/// Whatever has a version, at any depth, under its own name or else its key.
fn locked(value: &Value, packages: &mut Packages) {
    let listed = value.as_array().into_iter().flatten().map(|item| ("", item));
    let keyed = value.as_object().into_iter().flatten().map(|(key, item)| (key.as_str(), item));
    for (key, item) in listed.chain(keyed) {
        let text = |pointers: &[&str]| pointers.iter().find_map(|pointer| item.pointer(pointer)?.as_str());
        let name = text(&["/name", "/identity"]).or(key.rsplit("node_modules/").next()).unwrap_or_default();
        match text(&["/version", "/resolved", "/state/version"]) {
            Some(version) if !name.is_empty() => {
                let origin =
                    text(&["/source", "/source/registry", "/source/git", "/source/url", "/resolved"]).filter(
                        |origin| {
                            *origin != version && !USUAL_ORIGINS.iter().any(|usual| origin.starts_with(usual))
                        },
                    );
                add(
                    packages,
                    name,
                    &origin.map_or(version.into(), |origin| format!("{version} from {origin}")),
                );
                // Only npm's first format nests packages. Elsewhere these are ranges.
                if !key.is_empty() {
                    locked(&item["dependencies"], packages);
                }
            }
            _ => locked(item, packages),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_that_would_overflow_the_stack_is_not_read() {
        let text = format!("a = {}1{}", format!("{{{}a = ", "a.".repeat(70)).repeat(70), "}".repeat(70));
        assert_eq!(of(&"Cargo.toml".into()).unwrap().read(&text), None);
    }

    #[test]
    fn each_format_gives_its_names_and_versions() {
        for (file, text, expected) in [
            ("Cargo.toml", "[package]\nname='x'\n[target.a.dev-dependencies]\nlib='1.2'", "lib 1.2"),
            ("pyproject.toml", "[project.optional-dependencies]\nweb=['lib>=1.2']", "lib >=1.2"),
            ("package.json", r#"{"version":"9","devDependencies":{"lib":"^1.2"}}"#, "lib ^1.2"),
            ("composer.json", r#"{"require":{"a/lib":"^1.2"}}"#, "a/lib ^1.2"),
            ("vcpkg.json", r#"{"dependencies":[{"name":"lib"}]}"#, "lib "),
            ("Cargo.lock", "[[package]]\nname='lib'\nversion='1.2'\nsource='git+u'", "lib 1.2 from git+u"),
            (
                "package-lock.json",
                r#"{"packages":{"":{"version":"9"},"node_modules/@a/lib":{"version":"1.2"}}}"#,
                "@a/lib 1.2",
            ),
            ("composer.lock", r#"{"packages":[{"name":"a/lib","version":"1.2"}]}"#, "a/lib 1.2"),
            ("packages.lock.json", r#"{"dependencies":{"net8":{"Lib":{"resolved":"1.2"}}}}"#, "Lib 1.2"),
            ("requirements-dev.txt", "# pins\nlib==1.2 \\\n  --hash=x", "lib ==1.2"),
            ("go.mod", "module a.io/x\ngo 1.22\nrequire (\n\ta.io/lib v1.2 // indirect\n)", "a.io/lib v1.2"),
            ("go.sum", "a.io/lib v1.2 h1:x\na.io/lib v1.2/go.mod h1:y", "a.io/lib v1.2"),
            ("Gemfile", "gem 'lib', '1.2'", "lib '1.2'"),
            ("Gemfile.lock", "  specs:\n    lib (1.2)\n      other (>= 1)", "lib 1.2"),
            ("pom.xml", "<artifactId>lib</artifactId>\n<version>1.2</version>", "lib 1.2"),
            ("build.gradle.kts", "implementation(\"org.a:lib:1.2\")", "org.a:lib 1.2"),
            ("gradle.lockfile", "org.a:lib:1.2=runtime", "org.a:lib 1.2"),
            ("A.csproj", r#"<PackageReference Include="Lib" Version="1.2" />"#, "Lib 1.2"),
            ("conanfile.txt", "[requires]\nlib/1.2", "lib 1.2"),
            ("yarn.lock", "\"@a/lib@^1\":\n  version \"1.2\"", "@a/lib 1.2"),
            ("pnpm-lock.yaml", "packages:\n  '@a/lib@1.2':\n    x: y\n  '@a/lib@1.2(b@2)': {}", "@a/lib 1.2"),
            ("bun.lock", r#"    "lib": ["lib@1.2", ""],"#, "lib 1.2"),
            ("mix.lock", r#"  "lib": {:hex, :lib, "1.2", "x"},"#, "lib 1.2"),
        ] {
            let packages = of(&file.into()).unwrap().read(text).unwrap();
            let listed =
                packages.iter().flat_map(|(name, all)| all.iter().map(move |v| format!("{name} {v}")));
            assert_eq!(listed.collect::<Vec<_>>(), [expected], "{file}");
        }
    }
}
