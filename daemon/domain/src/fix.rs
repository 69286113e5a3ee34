//! What a fix has to show before anyone may confirm it.

use std::collections::HashSet;
use std::sync::LazyLock;

use proto::method::Proof;
use proto::{
    CONFIG_FOLDER, ChangedFile, CheckAnswer, Code, Command, Comparison, Diagnostic, Evidence, FindingKey,
    FixOf, Level, Problem, RepoPath, Request, Result, RunResult,
};
use regex::Regex;
use similar::TextDiff;

use crate::review::Review;
use crate::{evidence, patterns, purpose, report, request, weakening};

pub fn editable(typed: &RepoPath, request: &Request) -> Result<RepoPath> {
    let path = request::inside_repository(typed)?;
    let is_gits = path.parts().any(|part| part.is_empty() || part.eq_ignore_ascii_case(b".git"));
    // The patch names it without quotes.
    let is_plain = str::from_utf8(path.as_bytes())
        .is_ok_and(|text| !text.contains(|c: char| c.is_control() || "\"\\".contains(c)));
    let cause = match () {
        () if is_gits || path.is_within(&CONFIG_FOLDER.into()) => "it configures Git or the review",
        () if !is_plain => "its name holds a quote, a backslash or a control character",
        () if !request::selects(&request.paths, &path, false) => "it is outside the review's path filters",
        () => return Ok(path),
    };
    Err(refusal(&path, cause))
}

pub fn refusal(path: &RepoPath, cause: &str) -> Problem {
    Problem::new(
        Code::INVALID_FIX,
        format!("a fix cannot edit `{path}`: {cause}"),
        "leave that file as it is",
    )
}

/// Files that tell a test runner what to run.
static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
    patterns::pattern(
        r"(?i)(^|/)((gnu)?makefile|justfile|rakefile|cmakelists\.txt|(conftest|sitecustomize|noxfile)\.py|(pytest|tox|mypy)\.ini|[^/]*\.config\.[cm]?[jt]s)$",
    )
});
/// Named on a command line, these are what is tested. Anything else there may be what tests.
static COMPILED: LazyLock<Regex> = LazyLock::new(|| patterns::pattern(r"\.(c|cc|cpp|cs|go|java|kt|rs)$"));

/// `edits` and their `diagnostics` are against the reviewed candidate. Counting assertions would miss a changed
/// expectation, so a test, or what runs one, may be edited only if the finding is about it.
pub fn weakenings(
    edits: &[ChangedFile],
    diagnostics: &[Diagnostic],
    faulty: &RepoPath,
    commands: &[Command],
) -> Vec<String> {
    let is_run = |path: &RepoPath| {
        commands.iter().any(|command| {
            let mut words = command.steps().flatten().flat_map(|word| word.split([' ', ';', '&', '|', '\n']));
            words.any(|word| {
                command.cwd.clone().unwrap_or_default().join(word).normalized().as_ref() == Some(path)
            })
        })
    };
    let what = |file: &ChangedFile| match &file.path {
        path if path == faulty => None,
        path if file.base.is_some() && purpose::is_test(path) => {
            Some(format!("it edits the test file {path}"))
        }
        path => (RUNNER.is_match(&path.text())
            || purpose::is_manifest(path)
            || (is_run(path) && !COMPILED.is_match(&path.text())))
        .then(|| format!("it edits {path}, which decides what the checks do")),
    };
    let seen =
        diagnostics.iter().filter(|diagnostic| weakening::RULES.contains(&diagnostic.rule_id.as_str()));
    edits
        .iter()
        .filter_map(what)
        .chain(seen.map(|seen| format!("{} at {}: {}", seen.rule_id, seen.location(), seen.message)))
        .collect()
}

/// One file's share of a patch. A side is absent where the file is.
pub fn patch(path: &RepoPath, before: Option<(proto::Mode, &str)>, after: Option<&str>) -> String {
    let mut patch = format!("diff --git a/{path} b/{path}\n");
    match (before, after) {
        (None, _) => patch += "new file mode 100644\n",
        (Some((mode, _)), None) => patch += &format!("deleted file mode {mode}\n"),
        _ => {}
    }
    let name = |side: &str, exists: bool| if exists { format!("{side}/{path}") } else { "/dev/null".into() };
    // Only a line feed ends a line for Git, whereas the library's own writer also takes a carriage return.
    let [old, new] = [before.map(|(_, text)| text), after]
        .map(|text| Vec::from_iter(text.unwrap_or_default().split_inclusive('\n')));
    let diff = TextDiff::from_slices(&old, &new);
    for (index, hunk) in diff.unified_diff().iter_hunks().enumerate() {
        if index == 0 {
            patch += &format!("--- {}\n+++ {}\n", name("a", before.is_some()), name("b", after.is_some()));
        }
        patch += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
            let end = if change.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            patch += &format!("{}{}{end}", change.tag(), change.value());
        }
    }
    patch
}

fn supporting<'a>(review: &'a Review, finding: &'a FindingKey) -> impl Iterator<Item = &'a Evidence> {
    let all = review.all_evidence();
    all.iter().filter(move |linked| {
        linked.request.finding.as_ref() == Some(finding) && evidence::supports(linked, all)
    })
}

fn proof(evidence: &Evidence) -> Proof {
    Proof {
        command_id: evidence.request.command_id.clone(),
        reproduction: evidence.request.reproduction.clone(),
    }
}

pub fn proofs(review: &Review, finding: &FindingKey) -> Result<Vec<Proof>> {
    let mut proofs = Vec::new();
    supporting(review, finding).for_each(|evidence| crate::review::push_new(&mut proofs, proof(evidence)));
    if !proofs.is_empty() {
        return Ok(proofs);
    }
    let message = format!("no evidence fails for {finding}, so nothing could show that it is fixed");
    let hint = "support it first, with `agent-review evidence run COMMAND --finding ID`";
    Err(Problem::new(Code::FIX_UNPROVEN, message, hint))
}

pub fn obstacles(original: &Review, fixed: &Review, fix: &FixOf) -> Vec<String> {
    let mut obstacles = fix.weakenings.clone();
    for failed in supporting(original, &fix.finding) {
        let again = fixed.all_evidence().iter().rfind(|again| proof(again) == proof(failed));
        let why = match again {
            None => "has not been run",
            Some(again) if evidence::is_flaky(again, fixed.all_evidence()) => "is flaky",
            Some(again) if runs_fewer_tests(failed, again) => "now runs fewer tests",
            Some(again) if again.result() == Some(RunResult::Pass) => continue,
            // The suite was red before the change, for other tests.
            Some(again) if again.comparison == Some(Comparison::FailsOnBoth) && again.is_explained() => {
                continue;
            }
            Some(_) => "still does not pass",
        };
        obstacles.push(format!("the finding's evidence, {}, {why}", failed.request.command_id));
    }

    let (then, now) = (report::build(original), report::build(fixed));
    for check in &now.checks {
        let earlier = then.checks.iter().find(|earlier| earlier.command_id == check.command_id);
        let runs = earlier
            .and_then(|earlier| evidence::deciding(&then.evidence, earlier))
            .zip(evidence::deciding(&now.evidence, check));
        let why = match (check.answer, earlier.map(|earlier| earlier.answer)) {
            _ if runs.is_some_and(|(before, after)| runs_fewer_tests(before, after)) => {
                "now runs fewer tests"
            }
            (CheckAnswer::Passed | CheckAnswer::FailsOnBoth, _) => continue,
            (CheckAnswer::Unanswered, Some(CheckAnswer::Unanswered)) => continue,
            // Another finding's fault.
            (CheckAnswer::Failed, _) if runs.is_some_and(|(before, after)| fails_no_more(before, after)) => {
                continue;
            }
            (CheckAnswer::Failed, _) => "fails",
            _ => "has no usable answer",
        };
        obstacles.push(format!("check {} {why}", check.command_id));
    }
    let known: HashSet<_> = then.diagnostics.iter().map(|d| (&d.rule_id, &d.path, &d.message)).collect();
    let errors = now
        .diagnostics
        .iter()
        .filter(|d| d.level == Level::Error && !known.contains(&(&d.rule_id, &d.path, &d.message)));
    obstacles
        .extend(errors.map(|error| format!("{} at {}: {}", error.origin(), error.location(), error.message)));
    obstacles.dedup();
    obstacles
}

fn runs_fewer_tests(before: &Evidence, after: &Evidence) -> bool {
    let ran =
        |evidence: &Evidence| Some(evidence.run.as_ref()?.tests.map(|tests| tests.passed + tests.failed));
    ran(after).is_some_and(|after| after < ran(before).flatten())
}

/// New diagnostics are obstacles of their own.
fn fails_no_more(before: &Evidence, after: &Evidence) -> bool {
    let names = |evidence: &Evidence| -> HashSet<String> {
        evidence
            .blame
            .iter()
            .flat_map(|blame| &blame.introduced_tests)
            .map(|test| test.name.clone())
            .collect()
    };
    after.is_explained()
        && before.comparison == Some(Comparison::Introduced)
        && names(after).is_subset(&names(before))
}

#[cfg(test)]
mod tests {
    use proto::RunResult::{Fail, Pass, Timeout};
    use proto::{Blame, Bundle, Run, Severity, TestCounts};

    use super::*;
    use crate::testing::*;

    #[test]
    fn a_fix_edits_neither_git_nor_the_review_nor_what_the_filters_leave_out() {
        let filtered = Request { paths: vec!["src".into()], ..bundle().request };
        assert_eq!(editable(&"./src/a.py".into(), &filtered), Ok("src/a.py".into()));
        assert!(editable(&"lib/a.py".into(), &filtered).is_err());
        for path in ["../a", "a/.GIT/config", ".agent-review/config.yaml", "a\"b", "a\nb"] {
            assert!(editable(&path.into(), &bundle().request).is_err(), "{path}");
        }
    }

    #[test]
    fn a_fix_may_edit_a_test_or_what_runs_one_only_if_the_finding_is_about_it() {
        let commands = [command("id: unit, cwd: lib, before: [[sh, -c, './check.sh; cc main.c']]")];
        for (path, base, is_weakening) in [
            ("lib/a.py", Some("x"), false),
            ("lib/main.c", Some("x"), false),
            ("tests/faulty.py", Some("x"), false),
            ("tests/new.py", None, false),
            ("tests/old.py", Some("x"), true),
            ("conftest.py", None, true),
            ("package.json", Some("x"), true),
            ("lib/check.sh", Some("x"), true),
        ] {
            let found =
                weakenings(&[changed(path, base, Some("y"))], &[], &"tests/faulty.py".into(), &commands);
            assert_eq!(found.len(), usize::from(is_weakening), "{path}");
        }
        let seen = [weakening::SUPPRESSION, "other"]
            .map(|rule| Diagnostic { rule_id: rule.into(), ..diagnostic(Level::Warning) });
        assert_eq!(weakenings(&[], &seen, &"a.py".into(), &[]), ["suppression-added at a.py: Wrong"]);
    }

    #[test]
    fn a_patch_is_spelled_as_git_spells_it() {
        let patch = |before: Option<&str>, after| {
            patch(&"f".into(), before.map(|text| (proto::Mode::Executable, text)), after)
        };
        assert_eq!(
            patch(None, Some("a\rb")),
            "diff --git a/f b/f\nnew file mode 100644\n--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\rb\n\\ No newline at end of file\n"
        );
        assert_eq!(
            patch(Some("a\n"), None),
            "diff --git a/f b/f\ndeleted file mode 100755\n--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"
        );
    }

    fn counted(result: RunResult, passed: usize, failed: usize) -> Run {
        Run { tests: Some(TestCounts { passed, failed, skipped: 0 }), ..ran(result) }
    }

    fn in_the_way(original: &Story, fixed: &Story) -> String {
        let fix = FixOf {
            review_id: bundle().review_id,
            finding: key("test/f"),
            paths: vec![],
            weakenings: vec![],
        };
        obstacles(&original.review, &fixed.review, &fix).join("; ")
    }

    #[test]
    fn the_evidence_that_failed_has_to_pass_with_as_many_tests() {
        let story = || Story::of(bundle());
        let unproven = story().run(Fail, Pass).find(Severity::High).run(Fail, Fail);
        assert_eq!(proofs(&unproven.review, &key("test/f")).unwrap_err().code, Code::FIX_UNPROVEN);
        let original = story().find(Severity::High).runs(counted(Fail, 3, 1), ran(Pass));
        assert_eq!(proofs(&original.review, &key("test/f")).unwrap().len(), 1);

        let failing = |base, blame| story().ask(|_| ()).finish(counted(Fail, 3, 1), Some(ran(base)), blame);
        for (fixed, why) in [
            (story().runs(counted(Pass, 4, 0), ran(Pass)), None),
            (failing(Fail, Some(Blame { already_there: 1, ..Blame::default() })), None),
            (story(), Some("has not been run")),
            (story().runs(counted(Pass, 3, 0), ran(Pass)), Some("now runs fewer tests")),
            (story().run(Fail, Pass).run(Pass, Pass), Some("is flaky")),
            (failing(Fail, None), Some("still does not pass")),
            (failing(Pass, Some(introduced("t"))), Some("still does not pass")),
        ] {
            assert_eq!(
                in_the_way(&original, &fixed),
                why.map_or(String::new(), |why| format!("the finding's evidence, unit, {why}"))
            );
        }
    }

    #[test]
    fn no_planned_check_and_no_diagnostic_gets_worse() {
        let story = || Story::of(planned());
        let failing = |test| story().blamed(Fail, Pass, introduced(test));
        let passing = |tests| story().runs(counted(Pass, tests, 0), ran(Pass));
        let marked = |level| Story::of(Bundle { diagnostics: vec![diagnostic(level)], ..bundle() });
        for (original, fixed, expected) in [
            (passing(2), passing(3), ""),
            (passing(2), passing(1), "check unit now runs fewer tests"),
            (failing("a"), failing("a"), ""),
            (failing("a"), failing("b"), "check unit fails"),
            (failing("a"), story().run(Fail, Pass), "check unit fails"),
            (story().run(Timeout, Pass), story().run(Timeout, Pass), ""),
            (failing("a"), story().run(Timeout, Pass), "check unit has no usable answer"),
            (marked(Level::Error), marked(Level::Error), ""),
            (story(), marked(Level::Warning), ""),
            (story(), marked(Level::Error), "rule at a.py: Wrong"),
        ] {
            assert_eq!(in_the_way(&original, &fixed), expected);
        }
    }
}
