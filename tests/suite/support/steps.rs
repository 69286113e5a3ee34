//! A model that calls the shell's tools one after the other, and what it has to be told of each.

use std::fs;

use serde_json::{Value, json};

use super::Repo;
use super::model::Say;
use super::shell::{Shell, Turn};

pub const CART: &str = "def total(items):\n    return sum(items)\n";

/// A tool, its arguments, and words of what the model has to be told.
pub type Step<'a> = (&'a str, Value, &'a str);

pub fn shell(repo: &Repo, steps: &[Step]) -> Shell {
    Shell::saying(
        repo,
        steps.iter().map(|(tool, arguments, _)| Say::call(tool, arguments)).collect::<Vec<_>>(),
    )
}

#[track_caller]
pub fn results(shell: &Shell, steps: &[Step]) -> Vec<String> {
    let requests = shell.model.requests_of("agent");
    assert!(requests.len() > steps.len(), "it ended after {:?}", shell.told());
    let last = |index: usize| requests[index].body["messages"].as_array().unwrap().last().unwrap().clone();
    let told: Vec<String> =
        (1..=steps.len()).map(|index| last(index)["content"].as_str().unwrap().into()).collect();
    let missed = steps.iter().zip(&told).filter(|((.., words), told)| !told.contains(words));
    let missed: String = missed.map(|(step, told)| format!("{step:?}\ngave {told:.2000}\n\n")).collect();
    assert!(missed.is_empty(), "{missed}");
    told
}

#[track_caller]
pub fn play(repo: &Repo, grants: &[&str], steps: &[Step]) -> (Vec<String>, Turn) {
    let shell = shell(repo, steps);
    let turn =
        shell.prompt("Go on.", &grants.iter().flat_map(|grant| ["--allow", grant]).collect::<Vec<_>>());
    (results(&shell, steps), turn)
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"path": path, "old": old, "new": new})
}

pub fn text(repo: &Repo, path: &str) -> String {
    fs::read_to_string(repo.root.join(path)).unwrap()
}
