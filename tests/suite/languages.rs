//! Each language's sample: who calls its functions, and what happens when one of them is removed.
//!
//! A sample is several files, each after `=== PATH`. Its comments say what is expected:
//! `{ NAME` and `}` enclose a function, whose line with `EDIT` gets changed; `> NAME CALLER` marks a call
//! of it, and `? NAME CALLER` one that only its name suggests. No other line may be listed.

use std::collections::BTreeSet;

use regex::Regex;

use crate::support::{Repo, column};

fn files(sample: &str) -> Vec<(&str, &str)> {
    sample.split("=== ").skip(1).map(|file| file.split_once('\n').unwrap()).collect()
}

/// `NAME PATH LINE CALLER`, for each comment with this sign.
fn marked(sample: &str, sign: char) -> BTreeSet<String> {
    let mark = Regex::new(&format!(r"(?:#|//)[{sign}] (\S+) (\S+)")).unwrap();
    let lines = files(sample)
        .into_iter()
        .flat_map(|(path, text)| text.lines().zip(1..).map(move |line| (path, line)));
    let of_line = |(path, (text, line)): (&str, (&str, usize))| {
        mark.captures_iter(text).map(|it| format!("{} {path} {line} {}", &it[1], &it[2])).collect::<Vec<_>>()
    };
    lines.flat_map(of_line).collect()
}

fn check(sample: &str) {
    let repo = Repo::with(&files(sample));
    let function = Regex::new(r"(?m)^.*(?:#|//)\{ (\S+)\n(?:.*\n)*?.*(?:#|//)\}$").unwrap();
    let names: Vec<&str> = function.captures_iter(sample).map(|it| it.get(1).unwrap().as_str()).collect();
    let write = |text: &str| files(text).into_iter().for_each(|(path, text)| repo.write(path, text));

    // As an editor on Windows saves them.
    let edited = sample.replace("EDIT", "edited");
    for (path, text) in files(&edited).into_iter().filter(|(_, text)| text.contains("edited")) {
        repo.write(path, format!("\u{FEFF}{}", text.replace('\n', "\r\n")));
    }
    let impact = repo.json(&["impact", &repo.prepare(&["--provider", "native"]).id]);
    let listed = |list: &str, fields: &[&str]| BTreeSet::from_iter(column(&impact[list], fields));
    assert_eq!(
        listed("symbols", &["name", "change"]),
        names.iter().map(|name| format!("{name} BODY_CHANGED")).collect()
    );
    let link = ["symbol/name", "path", "line", "name"];
    let (found, expected) = (listed("callers", &link), marked(sample, '>'));
    assert!(found == expected, "missed {:?}, made up {:?}", &expected - &found, &found - &expected);
    assert_eq!(listed("possibleCallers", &link), marked(sample, '?'));
    assert_eq!(listed("blindSpots", &["message"]), BTreeSet::new());

    // The first function goes, and leaves blank lines, so that every call keeps its number.
    write(&function.replace(sample, |it: &regex::Captures| "\n".repeat(it[0].lines().count() - 1)));
    let outcome = repo.run(&["review", "--json"]);
    let diagnostics = column(&outcome.reply()["diagnostics"], &["level", "ruleId", "path", "line"]);
    for call in expected.iter().filter_map(|call| call.strip_prefix(&format!("{} ", names[0]))) {
        let wanted = format!("ERROR removed-symbol-used {}", call.rsplit_once(' ').unwrap().0);
        assert!(diagnostics.contains(&wanted), "no {wanted} in {:#}", outcome.reply()["diagnostics"]);
    }
    assert_eq!(outcome.status, 1);
}

macro_rules! samples {
    ($($language:ident)*) => {$(
        #[test]
        fn $language() {
            check(include_str!(concat!("samples/", stringify!($language), ".txt")));
        }
    )*};
}

samples!(c cpp csharp go java javascript kotlin php python ruby rust typescript);
