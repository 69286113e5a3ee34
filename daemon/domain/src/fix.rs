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
    let deciding = |review: &'_ Review, check: &proto::Check| {
        review
            .all_evidence()
            .iter()
            .find(|e| Some(&e.request.evidence_id) == check.evidence_id.as_ref())
            .cloned()
    };
    for check in &now.checks {
        let earlier = then.checks.iter().find(|earlier| earlier.command_id == check.command_id);
        let runs = earlier.and_then(|earlier| deciding(original, earlier)).zip(deciding(fixed, check));
        let why = match (check.answer, earlier.map(|earlier| earlier.answer)) {
            _ if runs.as_ref().is_some_and(|(before, after)| runs_fewer_tests(before, after)) => {
                "now runs fewer tests"
            }
            (CheckAnswer::Passed | CheckAnswer::FailsOnBoth, _) => continue,
            (CheckAnswer::Unanswered, Some(CheckAnswer::Unanswered)) => continue,
            // Another finding's fault.
            (CheckAnswer::Failed, _)
                if runs.as_ref().is_some_and(|(before, after)| fails_no_more(before, after)) =>
            {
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
