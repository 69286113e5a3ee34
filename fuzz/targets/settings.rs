//! Input: a file that a person saved, read as each configuration file, a policy, a role and the dismissals.
#![no_main]

use domain::config::{ConfigFile, parse_user_config};
use domain::policy::{self, Saved};
use domain::{dismissals, packs};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let file = ConfigFile::parse(input);
    if let Ok(config) = &file.parsed {
        // A bundle stores it as JSON, and an archive's reader compares digests.
        let stored = serde_json::to_string(config).unwrap();
        assert_eq!(&serde_json::from_str::<proto::RepoConfig>(&stored).unwrap(), config);
        assert!(packs::resolve(config, |_| true).0.iter().all(|command| !command.argv.is_empty()));
    }
    for fault in [file.parsed.err(), parse_user_config("config.yaml", input).err()].into_iter().flatten() {
        let line_ends = input.iter().filter(|byte| b"\r\n".contains(byte)).count();
        assert!((1..=line_ends + 2).contains(&fault.line), "{fault}");
        fuzz::check_problem(&fault.into());
    }

    for path in [".agent-review/roles/own.md", ".agent-review/policies/own.md"] {
        let saved = Saved { path: path.into(), content: Ok(input.into()) };
        let read = policy::assemble(&[saved], &[&"src/a.rs".into()], &Default::default());
        assert!(read.faults.iter().all(|fault| (1..=1_000).contains(&fault.cause.chars().count())));
    }

    let entries = dismissals::File::parse(input).entries;
    let written = dismissals::File::parse(b"").with(&entries).unwrap();
    let read_again = dismissals::File::parse(written.as_bytes()).entries;
    assert!(
        read_again.iter().map(|entry| &entry.code).eq(entries.iter().map(|entry| &entry.code)),
        "{written}"
    );
});
