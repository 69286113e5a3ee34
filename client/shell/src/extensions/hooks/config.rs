//! Reads `hooks.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use proto::Result;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::{EVENTS, Hook};
use crate::extensions::program;
use crate::extensions::source::{Source, invalid};

const SECONDS: f64 = 600.0;
const PROMPT_SECONDS: f64 = 30.0;

#[derive(Deserialize)]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Handler>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Handler {
    r#type: Option<String>,
    command: String,
    args: Option<Vec<String>>,
    shell: Option<String>,
    r#if: Option<String>,
    timeout: Option<f64>,
    r#async: bool,
    async_rewake: bool,
}

/// What has no effect here is added to `ignored`.
pub fn parse(source: &Rc<Source>, file: &Value, ignored: &mut BTreeSet<String>) -> Result<Vec<Hook>> {
    let mut events: BTreeMap<String, Value> = proto::parse_arguments(file.get("hooks").unwrap_or(file))?;
    events.retain(|name, _| name != "description" && !name.starts_with('$'));
    let mut hooks = Vec::new();
    for (name, groups) in events {
        let Some(event) = EVENTS.into_iter().find(|event| event.eq_ignore_ascii_case(&name)) else {
            ignored.insert(format!("`{name}` hooks"));
            continue;
        };
        let groups = proto::parse_arguments::<Vec<Group>>(&groups);
        for group in groups.map_err(|problem| invalid(format!("{name}: {}", problem.message)))? {
            let matcher = matcher(group.matcher.as_deref().unwrap_or_default().trim())?;
            for handler in group.hooks {
                match handler.unsupported() {
                    Some(what) => drop(ignored.insert(what)),
                    None => hooks.push(handler.hook(source, event, matcher.clone())?),
                }
            }
        }
    }
    Ok(hooks)
}

impl Handler {
    fn unsupported(&self) -> Option<String> {
        match (self.r#type.as_deref(), self.shell.as_deref()) {
            (Some(kind), _) if kind != "command" => Some(format!("hooks of type `{kind}`")),
            (_, Some(shell)) if shell != "bash" => Some(format!("hooks for `{shell}`")),
            _ => (self.r#async || self.async_rewake).then(|| "`async` hooks".into()),
        }
    }

    fn hook(self, source: &Rc<Source>, event: &'static str, matcher: Regex) -> Result<Hook> {
        if self.command.trim().is_empty() {
            return Err(invalid(format!("a hook of {event} has no `command`")));
        }
        let (line, argv) = match self.args {
            Some(args) => {
                let words = [vec![self.command], args].concat();
                (
                    program::line(&words),
                    words.iter().map(|word| program::place(word, source.places())).collect(),
                )
            }
            None => {
                let script = program::place_in_script(&self.command, source.places());
                (self.command, vec![self.shell.unwrap_or("sh".into()), "-c".into(), script])
            }
        };
        source.declare(format!("{event} hook"), line);
        let default = if event == "UserPromptSubmit" { PROMPT_SECONDS } else { SECONDS };
        let seconds =
            self.timeout.filter(|seconds| *seconds > 0.0).unwrap_or(default).min(SECONDS).ceil() as u64;
        Ok(Hook { source: source.clone(), event, matcher, condition: self.r#if, argv, seconds })
    }
}

/// Plain names are matched whole. Anything else is a regular expression.
fn matcher(text: &str) -> Result<Regex> {
    let pattern = match text {
        "" | "*" => String::new(),
        _ if text.chars().all(|c| c.is_ascii_alphanumeric() || "_- ,|".contains(c)) => {
            format!("^(?:{})$", text.split(['|', ',']).map(str::trim).collect::<Vec<_>>().join("|"))
        }
        _ => text.into(),
    };
    Regex::new(&pattern)
        .map_err(|_| invalid(format!("the matcher `{text}` is not a supported regular expression")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_whole_and_patterns_anywhere() {
        for (text, tool, fits) in [
            ("", "Bash", true),
            ("*", "Bash", true),
            ("Edit, Write", "Write", true),
            ("Edit|Write", "TodoWrite", false),
            ("mcp__db", "mcp__db__query", false),
            ("mcp__db__.*", "mcp__db__query", true),
            ("^Web", "WebFetch", true),
        ] {
            assert_eq!(matcher(text).unwrap().is_match(tool), fits, "{text}");
        }
    }
}
