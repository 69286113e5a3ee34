//! Decides what a finished process showed: which tests and diagnostics, and whether its exit status is
//! an answer at all.

use std::borrow::Cow;

use proto::limits::PARSED_BYTES;
use proto::text::{shorten, unwrapped};
use proto::{Command, Level, Parser, RepoPath, Run, RunResult, TestCounts};
use serde::{Deserialize, Serialize};

use crate::invocation;
use crate::layout::Layout;
use crate::output::Disguise;
use crate::parse::{self, Observations, TestCase, TestStatus};
use crate::trouble;

const MESSAGE_CHARS: usize = 300;

/// One process as the runner saw it. Only `run` is redacted.
pub struct Finished {
    pub run: Run,
    /// Standard output and standard error. Absent past [`PARSED_BYTES`].
    pub streams: Option<[String; 2]>,
    /// The report files that it wrote. Absent past [`PARSED_BYTES`].
    pub reports: Option<Vec<String>>,
}

/// What is needed to understand the processes of one run.
pub struct Setting<'a> {
    pub command: &'a Command,
    pub layout: &'a Layout,
    /// Where the processes saw the tree.
    pub root: &'a str,
    /// The working tree, where they were denied it.
    pub denied_root: Option<&'a str>,
    pub disguise: &'a Disguise,
}

/// One side's run, with everything that it named.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Observed {
    pub run: Run,
    pub seen: Observations,
    /// Whether a parser read it, or a test runner was recognised.
    pub is_parsed: bool,
    /// Tests on which the rerun disagreed.
    pub flaky: Vec<String>,
    /// Why some of its tests could not run on this machine, while others failed by themselves.
    pub trouble: Option<String>,
}

impl From<Run> for Observed {
    fn from(run: Run) -> Self {
        Self { run, seen: Observations::default(), is_parsed: false, flaky: Vec::new(), trouble: None }
    }
}

impl Observed {
    pub fn failing(&self) -> impl Iterator<Item = &TestCase> {
        self.seen.tests.iter().filter(|test| test.fails())
    }

    /// A quiet runner names only its failures.
    pub fn names_passes(&self) -> bool {
        self.seen.tests.iter().any(|test| test.status == TestStatus::Passed)
    }

    /// Adds the next batch of files. The worst result stands.
    pub fn and(mut self, next: Self) -> Self {
        let rank = |run: &Run| (!run.result.is_answer(), run.result != RunResult::Pass);
        let duration_ms = self.run.duration_ms + next.run.duration_ms;
        let has_output = |run: &Run| !(run.stdout.is_empty() && run.stderr.is_empty());
        let (kept, dropped) =
            if rank(&next.run) > rank(&self.run) { (next.run, self.run) } else { (self.run, next.run) };
        self.seen.tests.extend(next.seen.tests);
        self.seen.diagnostics.extend(next.seen.diagnostics);
        let truncated = kept.truncated || (!self.is_parsed && has_output(&dropped));
        let tests = kept.tests.map(|_| counts(&self.seen.tests));
        Self { run: Run { duration_ms, truncated, tests, ..kept }, ..self }
    }
}

pub fn observe(setting: &Setting, finished: Finished) -> Observed {
    if !crate::blame::has_answer(&finished.run) {
        return finished.run.into();
    }
    let parsed = read(setting.command, &finished);
    let output = match &finished.streams {
        Some(streams) => streams.join("\n"),
        None => format!("{}\n{}", finished.run.stdout, finished.run.stderr),
    };
    let mut observed = Observed::from(finished.run);
    if let Ok(Some(seen)) = &parsed {
        observed.seen = tidy(setting, seen.clone());
        observed.is_parsed = true;
    }
    let Observed { run, seen, is_parsed, .. } = &mut observed;
    let has_errors = seen.diagnostics.iter().any(|diagnostic| diagnostic.level == Level::Error);
    if run.result == RunResult::Pass
        && setting.command.parser.is_some()
        && (has_errors || seen.tests.iter().any(TestCase::fails))
    {
        (run.result, run.cause) = (RunResult::Fail, Some("its report holds failures".into()));
    }
    let mut trouble = None;
    if run.result != RunResult::Pass {
        trouble = trouble::of_machine(setting, seen, &output).map(|cause| setting.disguise.apply(&cause));
        let is_silent =
            seen.diagnostics.is_empty() && seen.tests.iter().all(|test| test.status != TestStatus::Failed);
        run.did_not_load |=
            is_silent && (seen.tests.iter().any(TestCase::fails) || trouble::did_not_load(&output));
    }
    if *is_parsed && setting.command.parser.is_none_or(Parser::names_tests) {
        run.tests = count_tests(setting.command, &seen.tests, &output);
        run.nothing_to_run = trouble.is_none() && run.tests == Some(TestCounts::default());
    }
    let has_own_failure = !seen.diagnostics.is_empty() || seen.tests.iter().any(TestCase::fails);
    let could_not_run = match trouble {
        Some(cause) if has_own_failure => return Observed { trouble: Some(cause), ..observed },
        None if run.nothing_to_run => Some("it ran no test".into()),
        cause => cause.or_else(|| {
            unreadable(setting.command, run, seen, parsed.err())
                .map(|cause| short_line(setting.disguise, &cause))
        }),
    };
    if could_not_run.is_some() {
        (run.result, run.did_not_load, run.cause) = (RunResult::Error, false, could_not_run);
        observed.seen = Observations::default();
    }
    observed
}

/// Why a run with a parser gave no answer, if it gave none.
fn unreadable(command: &Command, run: &Run, seen: &Observations, fault: Option<String>) -> Option<String> {
    let parser = command.parser?;
    if run.result == RunResult::Error || (run.did_not_load && parser.names_tests()) {
        return None;
    }
    match (fault, run.result) {
        (Some(fault), _) => Some(format!("parser `{parser}` cannot read its output: {fault}")),
        (None, RunResult::Fail) if seen.diagnostics.is_empty() && !parser.names_tests() => {
            Some("it failed without naming any diagnostic".into())
        }
        (None, RunResult::Fail) if run.exit_code.is_none() && !parser.names_tests() => run.cause.clone(),
        _ => None,
    }
}

fn read(command: &Command, finished: &Finished) -> Result<Option<Observations>, String> {
    let Some(parser) = command.parser else {
        let tests = finished.streams.as_ref().and_then(|[stdout, stderr]| parse::recognise(stdout, stderr));
        return Ok(tests.map(|tests| Observations { tests, diagnostics: Vec::new() }));
    };
    let too_large = || format!("it is larger than {} MiB", PARSED_BYTES >> 20);
    if !invocation::writes_reports(command) {
        let [stdout, stderr] = finished.streams.as_ref().ok_or_else(too_large)?;
        return parse::parse(parser, command, stdout, stderr).map(Some);
    }
    let reports = finished.reports.as_ref().ok_or_else(too_large)?;
    let mut all = Observations::default();
    for report in reports {
        let Observations { tests, diagnostics } = parse::parse(parser, command, report, "")?;
        all.tests.extend(tests);
        all.diagnostics.extend(diagnostics);
    }
    if reports.is_empty() { Err("it wrote no report".into()) } else { Ok(Some(all)) }
}

/// Makes names the same on both sides, and every text fit to store.
fn tidy(setting: &Setting, mut seen: Observations) -> Observations {
    let clean = |text: &mut String| *text = short_line(setting.disguise, text);
    for test in &mut seen.tests {
        // Not shortened: two long names must stay two.
        test.name = setting.disguise.apply(&test.name);
        if !test.message.is_empty() {
            clean(&mut test.message);
        }
    }
    let cwd = setting.command.folder();
    for diagnostic in &mut seen.diagnostics {
        let path = parse::locate(&diagnostic.path, setting.root, &cwd, |path| setting.layout.has(path));
        let shown: Cow<str> =
            if setting.layout.has(&path) { path.text() } else { setting.disguise.apply(&path.text()).into() };
        diagnostic.path = RepoPath::from(&*shown);
        clean(&mut diagnostic.rule_id);
        clean(&mut diagnostic.message);
    }
    seen
}

fn short_line(disguise: &Disguise, text: &str) -> String {
    shorten(&unwrapped(&disguise.apply(text)), MESSAGE_CHARS).into_owned()
}

/// Absent where neither names nor a summary tell how many passed.
fn count_tests(command: &Command, tests: &[TestCase], output: &str) -> Option<TestCounts> {
    let named = counts(tests);
    match parse::summarised_passes(output)
        .filter(|_| command.parser.is_none_or(|parser| parser == Parser::Libtest))
    {
        Some(passed) => Some(TestCounts { passed: passed.max(named.passed), ..named }),
        None => (named.passed > 0 || command.parser.is_some()).then_some(named),
    }
}

fn counts(tests: &[TestCase]) -> TestCounts {
    let with = |status| tests.iter().filter(|test| test.status == status).count();
    let (passed, skipped) = (with(TestStatus::Passed), with(TestStatus::Skipped));
    TestCounts { passed, skipped, failed: tests.len() - passed - skipped }
}

#[cfg(test)]
mod tests {
    use RunResult::{Error, Fail, Pass, Timeout};

    use super::*;
    use crate::testing::{command, layout, ran};

    const LINT: &str = r"parser: regex, pattern: '(?P<path>\S+):(?P<line>\d+): (?P<message>.*)'";
    const JUNIT: &str = "parser: junit, reports: ['*.xml']";

    /// `text` is its output, and its report unless empty.
    fn observed(keys: &str, result: RunResult, text: &str) -> Observed {
        let (command, layout) = (command(&format!("id: c, {keys}")), layout(&["a.py"]));
        let disguise = Disguise { known: vec!["swordfish-99".into()], ..Disguise::default() };
        let setting = Setting {
            command: &command,
            layout: &layout,
            root: "/r",
            denied_root: None,
            disguise: &disguise,
        };
        let reports = Vec::from_iter((!text.is_empty()).then(|| text.to_owned()));
        let run = Run { stdout: text.into(), ..ran(result) };
        observe(
            &setting,
            Finished { run, streams: Some([text.into(), String::new()]), reports: Some(reports) },
        )
    }

    fn suite(cases: &[&str]) -> String {
        let case = |(inside, number)| format!("<testcase name='t{number}'>{inside}</testcase>");
        format!("<testsuite>{}</testsuite>", cases.iter().zip(1..).map(case).collect::<String>())
    }

    #[test]
    fn unreadable_output_is_quoted_on_one_short_line_with_no_half_of_a_secret() {
        for shift in 1..=12 {
            let long = "a".repeat(shift) + &"swordfish-99".repeat(100);
            for (parser, text) in [
                ("junit", format!("<testsuite></{long}>")),
                ("junit", format!("<{long}/>")),
                ("junit", "<testsuite/\n>".into()),
                ("go-vet", format!("{{\n\"p\": \"{long}\"\n}}")),
                ("ruff", format!("\"{long}\"")),
                ("tsc", long.clone()),
            ] {
                let cause = observed(&format!("parser: {parser}"), Pass, &text).run.cause.unwrap();
                assert!(cause.chars().count() <= MESSAGE_CHARS + 1, "{cause}");
                assert!(!cause.contains('\n') && !cause.contains("sword"), "{cause}");
            }
        }
    }

    #[test]
    fn an_exit_status_is_an_answer_only_if_the_output_bears_it_out() {
        for (keys, exit, text, result, cause) in [
            ("cwd: .", Pass, "", Pass, ""),
            ("cwd: .", Fail, "no", Fail, ""),
            (LINT, Pass, "", Pass, ""),
            (LINT, Fail, "a.py:1: Wrong", Fail, ""),
            (LINT, Pass, "a.py:1: Wrong", Fail, "its report holds failures"),
            (LINT, Fail, "crashed", Error, "it failed without naming any diagnostic"),
            (JUNIT, Pass, &suite(&[""]), Pass, ""),
            (JUNIT, Fail, &suite(&[""]), Fail, ""),
            (JUNIT, Pass, &suite(&["<failure/>"]), Fail, "its report holds failures"),
            (JUNIT, Pass, &suite(&[]), Error, "it ran no test"),
            (JUNIT, Pass, "", Error, "parser `junit` cannot read its output: it wrote no report"),
            (JUNIT, Timeout, "", Timeout, ""),
        ] {
            let run = observed(keys, exit, text).run;
            assert_eq!(
                (run.result, &*run.cause.unwrap_or_default(), run.did_not_load),
                (result, cause, false),
                "{text}"
            );
        }
    }

    #[test]
    fn code_that_does_not_compile_fails_without_having_loaded() {
        let run = observed("parser: junit, reports: ['*.xml']", Fail, "SyntaxError: invalid syntax").run;
        assert_eq!((run.result, run.did_not_load), (Fail, true));
    }

    #[test]
    fn tests_are_counted_and_diagnostics_are_named_as_on_the_other_side() {
        let tests =
            observed(JUNIT, Fail, &suite(&["", "", "", "<failure/>", "<failure/>", "<skipped/>"])).run.tests;
        assert_eq!(tests, Some(TestCounts { passed: 3, failed: 2, skipped: 1 }));
        let linted = observed(LINT, Fail, "/r/a.py:1: Too   wide");
        let found = &linted.seen.diagnostics[0];
        assert_eq!((&*found.path.text(), &*found.message, linted.run.tests), ("a.py", "Too wide", None));
    }

    #[test]
    fn of_several_batches_the_worst_result_stands() {
        for (first, second, worst) in
            [(Pass, Fail, Fail), (Fail, Pass, Fail), (Fail, Timeout, Timeout), (Error, Fail, Error)]
        {
            let run = Observed::from(ran(first)).and(ran(second).into()).run;
            assert_eq!((run.result, run.duration_ms, run.truncated), (worst, 2, false));
        }
        assert!(observed("cwd: .", Fail, "one").and(observed("cwd: .", Fail, "two")).run.truncated);
        let both = observed(JUNIT, Pass, &suite(&[""])).and(observed(JUNIT, Pass, &suite(&[""]))).run;
        assert_eq!((both.tests.unwrap().passed, both.truncated), (2, false));
    }

    #[test]
    fn a_missing_dependency_is_no_answer_and_beside_a_real_failure_only_a_doubt() {
        let missing = "ModuleNotFoundError: No module named 'requests'";
        assert_eq!(observed("cwd: .", Fail, missing).run.result, Error);
        let both = observed(
            JUNIT,
            Fail,
            &suite(&["<failure message='assert 1 == 2'/>", &format!("<failure message=\"{missing}\"/>")]),
        );
        assert!(both.run.result == Fail && both.trouble.is_some(), "{both:?}");
    }

    #[test]
    fn a_quiet_runners_summary_counts_its_passes() {
        let tests = observed("cwd: .", Pass, "...\n3 passed in 0.01s\n").run.tests;
        assert_eq!(tests, Some(TestCounts { passed: 3, ..TestCounts::default() }));
    }

    #[test]
    fn a_linter_that_was_killed_gave_no_answer_whatever_it_had_named() {
        let killed = Run { exit_code: None, cause: Some("signal 9".into()), ..ran(Fail) };
        let seen = observed(LINT, Fail, "a.py:1: Wrong").seen;
        let cause = |keys| unreadable(&command(&format!("id: c, {keys}")), &killed, &seen, None);
        assert_eq!([cause(LINT), cause(JUNIT)], [killed.cause.clone(), None]);
    }

    #[test]
    fn failures_alone_do_not_tell_how_many_tests_passed() {
        let counted =
            |status| count_tests(&command("id: c"), &[TestCase::new("t", status, "")], "").is_some();
        assert_eq!([TestStatus::Passed, TestStatus::Failed].map(counted), [true, false]);
    }
}
