//! What a fix has to show before anyone may confirm it.

use std::collections::HashSet;

use proto::method::Proof;
use proto::{
    CONFIG_FOLDER, ChangedFile, CheckAnswer, Code, Comparison, Diagnostic, Evidence, FindingKey, FixOf,
    Level, Problem, RepoPath, Request, Result, RunResult,
};
use similar::TextDiff;

use crate::review::Review;
use crate::{evidence, report, request, roles, weakening};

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

/// `edits` and their `diagnostics` are against the reviewed candidate. Counting assertions would miss a changed
/// expectation, so a test file may be edited only if the finding is about it.
pub fn weakenings(edits: &[ChangedFile], diagnostics: &[Diagnostic], faulty: &RepoPath) -> Vec<String> {
    let tests =
        edits.iter().filter(|file| file.base.is_some() && roles::is_test(&file.path) && file.path != *faulty);
    let seen =
        diagnostics.iter().filter(|diagnostic| weakening::RULES.contains(&diagnostic.rule_id.as_str()));
    let tests = tests.map(|file| format!("it edits the test file {}", file.path));
    tests
        .chain(seen.map(|seen| format!("{} at {}: {}", seen.rule_id, seen.location(), seen.message)))
        .collect()
}

/// One file's share of a patch. A side is absent where the file is.
pub fn patch(path: &RepoPath, before: Option<(proto::Mode, &str)>, after: Option<&str>) -> String {
    let header = match (before, after) {
        (None, _) => "new file mode 100644\n".into(),
        (Some((mode, _)), None) => format!("deleted file mode {mode}\n"),
        _ => String::new(),
    };
    let name = |side: &str, exists: bool| if exists { format!("{side}/{path}") } else { "/dev/null".into() };
    // Only a line feed ends a line for Git.
    let [old, new] = [before.map(|(_, text)| text), after]
        .map(|text| Vec::from_iter(text.unwrap_or_default().split_inclusive('\n')));
    let diff = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
    let hunks =
        diff.unified_diff().header(&name("a", before.is_some()), &name("b", after.is_some())).to_string();
    format!("diff --git a/{path} b/{path}\n{header}{hunks}")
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
