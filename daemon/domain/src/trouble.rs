//! Tells, from a failed run's output, a fault of the machine from a fault of the code.

use std::sync::LazyLock;

use proto::Parser;
use proto::text::shorten;
use regex::Regex;

use crate::dependencies::Ecosystem::{self, Go, Gradle, Maven, Node, Python, Rust};
use crate::observe::Setting;
use crate::parse::{self, Observations, TestCase, TestStatus};
use crate::patterns::pattern;

/// How tools say that something is not installed. The first group, if any, names it.
static MISSING: LazyLock<Vec<(Ecosystem, Regex)>> = LazyLock::new(|| {
    [
        (Python, r"No module named '?([A-Za-z0-9_]+)(?:'|\s|$)"),
        (
            Node,
            r#"(?:Cannot find (?:module|package)|Failed to resolve import) ['"]((?:@[\w.-]+/)?\w[\w.-]*)"#,
        ),
        (Rust, r"no matching package named `([\w-]+)` found[^$]*offline"),
        (Rust, r"(?:failed to download|failed to get) `([\w-]+)"),
        (Rust, r"attempting to make an HTTP request, but --(?:offline|frozen)"),
        (Go, r"(\S+?)(?:@\S+)?: module lookup disabled by GOPROXY=off"),
        // Before it looks a module up, Go makes room for it in the cache, which no run may write.
        (Go, r"(?:open|mkdir) .*?/cache/download/(?:(\S+)/@v)?\S*: (?:read-only file|permission denied|operation not)"),
        // Maven also warns, in these words, of plugins that it turns out not to need.
        (Maven, r"\[ERROR\] .*in offline mode and the artifact (\S+) has not been downloaded"),
        (Maven, r"Error resolving version for plugin '(\S+)'"),
        (Maven, r"No plugin found for prefix '([\w-]+)'"),
        (Gradle, r"No cached version of (\S+) available for offline mode"),
        (Gradle, r"(?s)Downloading \S+/(\S+\.zip)\s.*\sat org\.gradle\.wrapper\."),
    ]
    .map(|(ecosystem, text)| (ecosystem, pattern(text)))
    .into()
});

static NO_TOOL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^error: (no such command: .*|'.*' is not installed for the toolchain.*|toolchain '.*' is not installed.*|rustup could not choose .*)|^go: go\.mod requires go.*",
    )
});

static DENIAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)permission denied|operation not permitted|EACCES|EPERM|AccessDenied"));

/// The error that the sandbox gives for a socket. Gradle has words of its own for it, and its wrapper
/// stops even earlier, at a lock in a cache that only namespaces can make writable.
static NO_SOCKET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"etwork is down|ENETDOWN|a usable wildcard IP|/wrapper/dists/\S+\.lck \((Permission|Operation)")
});

static NOT_LOADED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^(E +)?(Syntax|Indentation|Tab|Import|ModuleNotFound)Error\b|^error: could not compile|COMPILATION ERROR|Compilation failed|\.java:[0-9]+: error:|^\S+\.go:[0-9]+:[0-9]+: |Cannot find (module|package) |ERR_MODULE_NOT_FOUND|can't open file|: [Ss]yntax error|No test files found|NO TESTS RAN|no tests ran",
    )
});

/// Whether code failed to compile or import, where no test says so.
pub fn did_not_load(output: &str) -> bool {
    NOT_LOADED.is_match(&parse::plain(output))
}

/// Why this machine, rather than the code, made the run or some of its tests fail. Those tests are
/// marked as skipped, since they show nothing of the change.
pub fn of_machine(setting: &Setting, seen: &mut Observations, output: &str) -> Option<String> {
    let output = &*parse::plain(output);
    // `go vet` reports a module that is not there as a compiler error, at the line that imports it.
    if !seen.diagnostics.is_empty() {
        let cause = missing(setting, output).filter(|_| setting.command.parser == Some(Parser::GoVet));
        return cause.or_else(|| denied(setting, output)).inspect(|_| seen.diagnostics.clear());
    }
    let in_output = cause_in(setting, output);
    let (mut found, is_unnamed) = (None, !seen.tests.iter().any(TestCase::fails));
    for test in seen.tests.iter_mut().filter(|test| test.fails()) {
        // A runner may give no message, or only its start.
        let is_vague =
            test.message.is_empty() || test.message.ends_with("...") || test.status == TestStatus::NotLoaded;
        if let Some(cause) = cause_in(setting, &test.message).or(in_output.clone().filter(|_| is_vague)) {
            test.status = TestStatus::Skipped;
            found.get_or_insert(cause);
        }
    }
    // Only the traceback tells which call was denied.
    let walled = denied(setting, output).filter(|_| found.is_none());
    let is_denial = |test: &&mut TestCase| walled.is_some() && test.fails() && DENIAL.is_match(&test.message);
    seen.tests.iter_mut().filter(is_denial).for_each(|test| test.status = TestStatus::Skipped);
    found.or(walled).or(in_output.filter(|_| is_unnamed))
}

fn cause_in(setting: &Setting, text: &str) -> Option<String> {
    let no_tool =
        || NO_TOOL.find(text).map(|line| format!("a tool is not installed: {}", shorten(line.as_str(), 200)));
    denied(setting, text).or_else(no_tool).or_else(|| missing(setting, text))
}

/// What a sandbox that cannot remap paths or give a loopback has withheld.
fn denied(setting: &Setting, text: &str) -> Option<String> {
    let root = setting.denied_root?;
    let needs = |what| {
        Some(format!("it needs {what}, which this kind of sandbox does not give; see `agent-review doctor`"))
    };
    if text.lines().any(|line| names_path_within(line, root) && DENIAL.is_match(line)) {
        Some("it tried to read the live working tree, which the sandbox denies; something installed points there".into())
    } else if NO_SOCKET.is_match(text) {
        needs("a socket")
    } else if (text.contains("SemLock") || text.contains("/dev/shm")) && DENIAL.is_match(text) {
        needs("shared memory")
    } else {
        None
    }
}

fn names_path_within(line: &str, root: &str) -> bool {
    let goes_on =
        |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
    line.match_indices(root).any(|(at, _)| !goes_on(&line[at + root.len()..]))
}

fn missing(setting: &Setting, text: &str) -> Option<String> {
    MISSING.iter().find_map(|(ecosystem, pattern)| {
        let mut names = pattern.captures_iter(text).map(|groups| groups.get(1).map(|name| name.as_str()));
        // The other tools say these things only of what comes from a registry.
        let is_own = |name| matches!(ecosystem, Python | Node | Rust) && setting.layout.is_own_module(name);
        let name = names.find(|name| !name.is_some_and(is_own))?;
        let what = name.map_or("a dependency".into(), |name| format!("`{}`", shorten(name, 100)));
        let install = ecosystem.install_command(setting.layout, &setting.command.folder());
        Some(format!("{what} is not installed; run {install}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::layout;

    /// For a failed `go vet`, or a command with no parser, in a repository with a package `errors`.
    fn cause(parser: Option<Parser>, output: &str) -> Option<String> {
        let command = serde_json::json!({ "id": "c", "argv": ["c"], "parser": parser });
        let command = serde_json::from_value(command).unwrap();
        let (layout, disguise) = (layout(&["errors/a.py"]), Default::default());
        let setting = Setting {
            command: &command,
            layout: &layout,
            root: "/r",
            denied_root: None,
            disguise: &disguise,
        };
        let seen = parser.map(|parser| parse::parse(parser, &command, "", output).unwrap());
        of_machine(&setting, &mut seen.unwrap_or_default(), output)
    }

    #[test]
    fn a_missing_dependency_is_told_from_a_fault_of_the_code() {
        let vet = Some(Parser::GoVet);
        let offline =
            "Cannot access central in offline mode and the artifact g:a:jar:1 has not been downloaded";
        for (parser, output, expected) in [
            (None, "ModuleNotFoundError: No module named 'abacus'", Some("`abacus`")),
            (None, "ModuleNotFoundError: No module named 'errors'", None),
            (
                vet,
                "a.go:6:2: open /m/cache/download/x.test/errors/@v/v1.1.0.lock: read-only file system",
                Some("`x.test/errors`"),
            ),
            (vet, "a.go:6:2: mkdir /m/cache/download/x.test: permission denied", Some("a dependency")),
            (vet, "vet: a.go:9:4: undefined: c", None),
            (None, &format!("[\x1b[1;31mERROR\x1b[m] Failed: {offline}"), Some("`g:a:jar:1`")),
            (None, &format!("[WARNING] {offline}\n[ERROR] COMPILATION ERROR"), None),
            (None, "[ERROR] Error resolving version for plugin 'g:a' from the repositories", Some("`g:a`")),
        ] {
            let cause = cause(parser, output);
            let named = cause.as_ref().and_then(|cause| cause.split(" is not installed; run ").next());
            assert_eq!(named, expected, "{output}");
        }
    }
}
