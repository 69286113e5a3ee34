//! Drives the real executables against real repositories. Each test has a home and a daemon of its own.

#![cfg(unix)]

mod archives;
mod bad_input;
mod blame;
mod breakage;
mod ci_formats;
mod consult;
mod context;
mod daemon;
mod dashboard;
mod dismissals;
mod doctor;
mod endurance;
mod eval;
mod evidence;
mod findings;
mod first_use;
mod fixes;
mod forgery;
mod frozen;
mod gate;
mod gate_authorship;
mod gate_hooks;
mod gate_review;
mod gateway;
mod generated;
mod git_agreement;
mod git_states;
mod guard;
mod hooks;
mod impact;
mod languages;
mod layering;
mod ledger;
mod manual;
mod mcp;
mod outside_git;
mod packs;
mod panel;
mod policies;
mod protocol;
mod providers;
mod report;
mod reproduction;
mod rereview;
mod reviewers;
mod reviewers_budgets;
mod reviewers_hosts;
mod sandbox;
mod setup;
mod setup_gate;
mod sharing;
mod shell;
mod shell_acp;
mod shell_bridge;
mod shell_compaction;
mod shell_editing;
mod shell_extensions;
mod shell_fetch;
mod shell_gate;
mod shell_git;
mod shell_notes;
mod shell_plugins;
mod shell_reading;
mod shell_run;
mod shell_script;
mod shell_servers;
mod shell_team;
mod shell_terminal;
mod stats;
mod stored;
mod support;
mod telemetry;
mod trust;
mod upkeep;
mod watching;

#[test]
fn every_test_file_is_listed() {
    let listed = include_str!("main.rs");
    for file in std::fs::read_dir(support::project().join("tests/suite")).unwrap() {
        let name = file.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned();
        assert!(
            ["main", "samples"].contains(&name.as_str())
                || name.starts_with('.')
                || listed.contains(&format!("mod {name};")),
            "add `mod {name};` to main.rs"
        );
    }
}
