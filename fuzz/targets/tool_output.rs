//! Input: a parser's name, or none, then a command's standard output and standard error. What is kept of them is
//! short, and a pass holds no failure.
#![no_main]

use domain::layout::{Layout, Tree};
use domain::observe::{Finished, Setting, observe};
use domain::output::Disguise;
use proto::{Command, Level, RunResult};
use serde_json::{from_value, json};

const SECRET: &str = "hunter22";
const PATTERN: &str = r"^(?<path>[^:\n]+):(?<line>\d+): (?<level>\w+): (?<message>.*)$";

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::json::mutate(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [parser, stdout, stderr] = fuzz::text_parts(input);
    let command: Command =
        from_value(json!({"id": "c", "argv": ["c"], "cwd": "web", "pattern": PATTERN})).unwrap();
    let command = Command { parser: from_value(parser.into()).ok(), ..command };
    let tree = Tree::new(domain::digest::of_bytes(""), Default::default()).into();
    let layout = Layout { tree, overlay: [("web/a.py".into(), vec![])].into(), changed: Default::default() };
    let disguise = Disguise { known: vec![SECRET.into()], folders: vec![("/r".into(), "")] };
    let setting = Setting {
        command: &command,
        layout: &layout,
        root: "/r",
        denied_root: Some("/w"),
        disguise: &disguise,
    };

    for (result, status) in [("PASS", 0), ("FAIL", 1)] {
        let run = json!({
            "result": result, "exitCode": status, "durationMs": 1, "stdout": "", "stderr": "", "truncated": false,
            "isolation": "NONE",
        });
        let streams = Some([stdout.clone(), stderr.clone()]);
        let observed = observe(&setting, Finished { run: from_value(run).unwrap(), streams, reports: None });
        let (tests, diagnostics) = (&observed.seen.tests, &observed.seen.diagnostics);
        let messages =
            tests.iter().map(|test| &test.message).chain(diagnostics.iter().map(|found| &found.message));
        for text in messages.chain(&observed.run.cause).chain(&observed.trouble) {
            assert!(
                text.chars().count() <= 400 && !text.contains('\n') && !text.contains(SECRET),
                "{text:?}"
            );
        }
        assert!(diagnostics.iter().all(|found| found.line != Some(0)));
        let has_failure = observed.failing().next().is_some()
            || diagnostics.iter().any(|found| found.level == Level::Error);
        let may_pass = status == 0 && !(has_failure && command.parser.is_some());
        assert!(may_pass || observed.run.result != RunResult::Pass);
    }
});
