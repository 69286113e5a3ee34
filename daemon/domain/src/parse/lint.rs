//! Linters and compilers, in their own formats.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use proto::{Diagnostic, Level};
use regex::{Captures, Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::Value;

use super::{Copies, Parsed, diagnostic, json, level, xml};
use crate::patterns::pattern;

pub fn checkstyle(text: &str) -> Parsed<Diagnostic> {
    let document = xml(text, &["checkstyle"])?;
    if document.descendants().any(|node| node.has_tag_name("exception")) {
        return Err("it reports an exception of the tool".into());
    }
    let mut copies = Copies::default();
    let errors = document.descendants().filter(|node| node.has_tag_name("error"));
    let errors = errors.filter(|error| error.attribute("severity") != Some("ignore")).map(|error| {
        let said = |name| error.attribute(name).unwrap_or_default();
        let file = error.parent().and_then(|file| file.attribute("name")).unwrap_or_default();
        let rule = said("source").rsplit('.').next().filter(|rule| !rule.is_empty()).unwrap_or("checkstyle");
        Ok(diagnostic(
            rule,
            level(said("severity")),
            copies.of(file)?,
            said("line").parse().ok(),
            said("message"),
        ))
    });
    errors.collect()
}

/// `eslint --format json`.
pub fn eslint(text: &str) -> Parsed<Diagnostic> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct File {
        file_path: String,
        messages: Vec<Message>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Message {
        rule_id: Option<String>,
        severity: u8,
        message: String,
        line: Option<usize>,
    }
    let (files, mut copies): (Vec<File>, _) = (json(text)?, Copies::default());
    let messages = files.iter().flat_map(|file| file.messages.iter().map(move |message| (file, message)));
    let found = messages.map(|(file, said)| {
        let level = if said.severity >= 2 { Level::Error } else { Level::Warning };
        let rule = said.rule_id.as_deref().unwrap_or("eslint");
        Ok(diagnostic(rule, level, copies.of(&file.file_path)?, said.line, &said.message))
    });
    found.collect()
}

/// `ruff check --output-format json`.
pub fn ruff(text: &str) -> Parsed<Diagnostic> {
    #[derive(Deserialize)]
    struct Violation {
        code: Option<String>,
        severity: Option<String>,
        message: String,
        filename: Option<String>,
        location: Option<Position>,
    }
    #[derive(Deserialize)]
    struct Position {
        row: usize,
    }
    let found = json::<Vec<Violation>>(text)?.into_iter().map(|violation| {
        diagnostic(
            violation.code.as_deref().unwrap_or("invalid-syntax"),
            level(violation.severity.as_deref().unwrap_or("error")),
            &violation.filename.unwrap_or_default(),
            violation.location.map(|position| position.row),
            &violation.message,
        )
    });
    Ok(found.collect())
}

/// `mypy --output json`, which falls back to plain lines for an error that stops it.
pub fn mypy(text: &str) -> Parsed<Diagnostic> {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?<path>.+?)(:(?<line>\d+))?(:\d+)?: (?<level>error|note): (?<message>.*?)(  \[(?<rule>[\w-]+)\])?$",
        )
    });
    #[derive(Deserialize)]
    struct Said {
        file: String,
        line: i64,
        message: String,
        code: Option<String>,
        severity: String,
    }
    let is_summary =
        |line: &str| line.is_empty() || line.starts_with("Success: ") || line.starts_with("Found ");
    let read = |line: &str| match PLAIN.captures(line).filter(|_| !line.starts_with('{')) {
        Some(groups) => Ok(from_groups(&groups, "mypy")),
        None => json(line).map(|said: Said| {
            let rule = said.code.as_deref().unwrap_or("mypy");
            diagnostic(rule, level(&said.severity), &said.file, said.line.try_into().ok(), &said.message)
        }),
    };
    text.lines().filter(|line| !is_summary(line)).map(read).collect()
}

/// `tsc --pretty false`. It has no JSON, and indents the lines that go on explaining an error.
pub fn tsc(text: &str) -> Parsed<Diagnostic> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^((?<path>.+?)\((?<line>\d+),\d+\): )?(?<level>error|warning) (?<rule>TS\d+): (?<message>.*)$",
        )
    });
    let read = |line: &str| {
        LINE.captures(line).map(|groups| from_groups(&groups, "tsc")).ok_or_else(|| unknown(line))
    };
    text.lines().filter(|line| line.starts_with(|c: char| !c.is_whitespace())).map(read).collect()
}

/// `cargo clippy --message-format json`, or `check` or `build`.
pub fn cargo(text: &str) -> Parsed<Diagnostic> {
    // Build scripts and macros may print in between.
    let records: Vec<Value> =
        text.lines().filter(|line| line.starts_with('{')).map(json).collect::<Parsed<_>>()?;
    if !records.iter().any(|record| record["reason"] == "build-finished") {
        return Err("the build did not finish".into());
    }
    // A file that is part of both a library and its tests is reported for each.
    let mut seen = HashSet::new();
    let messages =
        records.iter().filter(|record| record["reason"] == "compiler-message").map(|r| &r["message"]);
    let found = messages.filter_map(|message| {
        let primary = message["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
        // Inside another crate's macro, the place to look at is the call.
        let mut calls = std::iter::successors(Some(primary), |span| span["expansion"].get("span"));
        let is_own =
            |span: &&Value| span["file_name"].as_str().is_some_and(|name| !name.starts_with(['/', '<']));
        let span = calls.find(is_own).unwrap_or(primary);
        let (file, text) = (span["file_name"].as_str()?, message["message"].as_str()?);
        let rule = message["code"]["code"].as_str().unwrap_or("rustc");
        let line = span["line_start"].as_u64().map(|line| line as usize);
        let level = level(message["level"].as_str()?);
        seen.insert((file, span["byte_start"].as_u64(), text))
            .then(|| diagnostic(rule, level, file, line, text))
    });
    Ok(found.collect())
}

/// `go vet -json`: one indented object for each package, among comments and plain compiler errors.
pub fn go_vet(text: &str) -> Parsed<Diagnostic> {
    static PLACED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(vet: )?(?<path>\S.*?\.go):(?<line>\d+)(:\d+)?: (?<message>.*)$"));
    let mut inside = false;
    let (objects, plain): (Vec<&str>, Vec<&str>) = text.lines().partition(|line| {
        let is_json = inside || line.starts_with('{');
        inside = is_json && !matches!(*line, "}" | "{}");
        is_json
    });
    let is_remark =
        |line: &&str| line.is_empty() || line.starts_with(['#', '\t']) || line.starts_with("go: ");
    let read = |line: &str, rule: &str| {
        PLACED.captures(line).map(|g| from_groups(&g, rule)).ok_or_else(|| unknown(line))
    };
    let mut found = plain
        .into_iter()
        .filter(|line| !is_remark(line))
        .map(|line| read(line, "compile"))
        .collect::<Parsed<_>>()?;

    #[derive(Deserialize)]
    struct Said {
        posn: String,
        message: String,
    }
    type Packages = BTreeMap<String, BTreeMap<String, Vec<Said>>>;
    let mut copies = Copies::default();
    for packages in serde_json::Deserializer::from_str(&objects.join("\n")).into_iter::<Packages>() {
        for (analyzer, all) in packages.map_err(|error| error.to_string())?.into_values().flatten() {
            for Said { posn, message } in all {
                found.push(read(&format!("{posn}: {}", message.replace('\n', " ")), copies.of(&analyzer)?)?);
            }
        }
    }
    Ok(found)
}

pub fn by_pattern(pattern: &str, text: &str) -> Parsed<Diagnostic> {
    Ok(compile_pattern(pattern)?.captures_iter(text).map(|groups| from_groups(&groups, "regex")).collect())
}

pub fn compile_pattern(pattern: &str) -> Result<Regex, String> {
    let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
    let regex = regex.map_err(|error| error.to_string().lines().last().unwrap_or_default().to_owned())?;
    let has = |group| regex.capture_names().any(|name| name == Some(group));
    if has("path") && has("message") {
        return Ok(regex);
    }
    Err("`pattern` needs the groups (?<path>…) and (?<message>…)".into())
}

fn from_groups(groups: &Captures, default_rule: &str) -> Diagnostic {
    let group = |name| groups.name(name).map(|found| found.as_str());
    diagnostic(
        group("rule").unwrap_or(default_rule),
        level(group("level").unwrap_or("error")),
        group("path").unwrap_or_default().trim(),
        group("line").and_then(|line| line.parse().ok()),
        group("message").unwrap_or_default(),
    )
}

fn unknown(line: &str) -> String {
    format!("it holds the line `{line}`")
}
