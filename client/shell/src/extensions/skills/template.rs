//! Turns a skill and its arguments into a prompt.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use proto::text::shorten;
use proto::{Code, Problem, Result};
use regex::{Captures, Regex};

use super::Skill;
use crate::bench::Bench;
use crate::extensions::program::{self, Keys};

const SCRIPT_SECONDS: u64 = 120;
const OUTPUT_CHARACTERS: usize = 30_000;

static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(^[ \t]*)```![ \t]*\n((?s).*?)\n[ \t]*```|(^|[ \t])!`([^`\n]+)`")
        .expect("a valid pattern")
});
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\\?)\$(?:ARGUMENTS\[([0-9]+)\]|([0-9]+)|([A-Za-z_]\w*))").expect("a valid pattern")
});
/// Not a shell's words: `#12`, `it's` and `C:\src` are each one as typed.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""([^"]*)"|'([^']*)'|\S+"#).expect("a valid pattern"));

struct Arguments<'a> {
    typed: &'a str,
    /// `$0`, `$1` and so on.
    numbered: Vec<String>,
    /// `ARGUMENTS`, and those that the skill names.
    named: BTreeMap<String, String>,
}

impl Skill {
    /// The commands whose output stands in its text.
    pub(super) fn scripts(&self) -> impl Iterator<Item = &str> {
        SCRIPT.captures_iter(&self.body).map(|found| script_of(&found).1)
    }

    /// For the user's `/name`.
    pub async fn expand(&self, bench: &Bench, typed: &str) -> Result<String> {
        let (arguments, mut outputs) = (self.arguments(typed), Vec::new());
        for script in self.scripts() {
            outputs.push(self.run(bench, script, &arguments).await?);
        }
        Ok(self.fill(bench, &arguments, outputs) + &self.other_files())
    }

    /// For the model, which has to run commands through its own tool, with the guard and the sandbox.
    pub(super) fn quote(&self, bench: &Bench, typed: &str) -> String {
        let unrun = |script| format!("(not run: `{}`)", program::place(script, self.places()));
        self.fill(bench, &self.arguments(typed), self.scripts().map(unrun).collect())
    }

    fn places(&self) -> Vec<(&'static str, &Path)> {
        [self.source.places(), vec![("CLAUDE_SKILL_DIR", &self.folder)]].concat()
    }

    fn arguments<'a>(&self, typed: &'a str) -> Arguments<'a> {
        let typed = typed.trim();
        let unquoted =
            |found: Captures| found.iter().flatten().last().map_or("", |it| it.as_str()).to_owned();
        let mut words: Vec<_> = WORD.captures_iter(typed).map(unquoted).collect();
        let values = words.iter().cloned().chain(std::iter::repeat(String::new()));
        let mut named: BTreeMap<_, _> = self.parameters.iter().cloned().zip(values).collect();
        named.insert("ARGUMENTS".into(), typed.into());
        // Claude Code counts from 0, and once counted from 1. Files of both kinds are in use.
        let counts_from_zero = PLACEHOLDER
            .captures_iter(&self.body)
            .any(|found| found[1].is_empty() && (found.get(2).is_some() || &found[0] == "$0"));
        if !counts_from_zero {
            words.insert(0, self.name.clone());
        }
        Arguments { typed, numbered: words, named }
    }

    /// Neither an argument nor an output is searched for placeholders in its turn.
    fn fill(&self, bench: &Bench, arguments: &Arguments, outputs: Vec<String>) -> String {
        let prose = |text: &str| {
            let text =
                program::place(text, self.places()).replace("${CLAUDE_SESSION_ID}", &bench.conversation);
            let filled = PLACEHOLDER.replace_all(&text, |found: &Captures| match arguments.get(found) {
                _ if !found[1].is_empty() && arguments.is_placeholder(found) => found[0][1..].to_owned(),
                Some(value) => value.into(),
                None => found[0].into(),
            });
            filled.into_owned()
        };
        let (mut text, mut done) = (String::new(), 0);
        for (found, output) in SCRIPT.captures_iter(&self.body).zip(outputs) {
            let whole = found.get_match();
            text += &(prose(&self.body[done..whole.start()]) + script_of(&found).0 + &output);
            done = whole.end();
        }
        text += &prose(&self.body[done..]);
        let mut uses = PLACEHOLDER.captures_iter(&self.body).filter(|found| found[1].is_empty());
        if !arguments.typed.is_empty() && !uses.any(|found| arguments.get(&found).is_some()) {
            text += &format!("\n\nARGUMENTS: {}", arguments.typed);
        }
        text
    }

    /// Arguments reach the script as the shell's own parameters, and so never become code.
    async fn run(&self, bench: &Bench, script: &str, arguments: &Arguments<'_>) -> Result<String> {
        if !self.source.is_approved(bench).await {
            let message = format!("/{} runs commands that the repository brought", self.name);
            return Err(Problem::new(Code::NOT_APPROVED, message, "approve them when the shell next starts"));
        }
        let placed = program::place_in_script(script, self.places());
        let code = PLACEHOLDER.replace_all(&placed, |found: &Captures| match found.get(2) {
            Some(index) => format!("{}${{{}}}", &found[1], index.as_str()),
            None => found[0].into(),
        });
        let argv = [vec!["bash".into(), "-c".into(), code.into_owned()], arguments.numbered.clone()].concat();
        // The front matter names these, and must not set `PATH` or `BASH_ENV` with them.
        let is_variable = |name: &str| name == "ARGUMENTS" || name.contains(char::is_lowercase);
        let mut variables = arguments.named.clone();
        variables.retain(|name, _| is_variable(name));
        variables.insert("CLAUDE_SKILL_DIR".into(), self.folder.to_string_lossy().into());
        let failed = |cause: &str| {
            let message = format!("/{} stopped at `{}`: {cause}", self.name, shorten(script, 200));
            Problem::new(Code::EXTENSION_INVALID, message, "end the command with `|| true` if it may fail")
        };
        let command = program::command(&self.source, &Keys::load(bench).await?, &argv, &variables)?;
        let output = program::run(command, &[], SCRIPT_SECONDS).await.map_err(|it| failed(&it.message))?;
        if output.status != Some(0) {
            return Err(failed(&output.failure()));
        }
        Ok(shorten((output.stdout + &output.stderr).trim_end(), OUTPUT_CHARACTERS).into())
    }
}

impl Arguments<'_> {
    fn get(&self, found: &Captures) -> Option<&String> {
        match found.get(4) {
            Some(name) => self.named.get(name.as_str()),
            None => self.numbered.get(found.get(2).or(found.get(3))?.as_str().parse::<usize>().ok()?),
        }
    }

    fn is_placeholder(&self, found: &Captures) -> bool {
        found.get(4).is_none_or(|name| self.named.contains_key(name.as_str()))
    }
}

/// The space before it, and the script.
fn script_of<'a>(found: &Captures<'a>) -> (&'a str, &'a str) {
    let either = |block, inline| found.get(block).or(found.get(inline)).map_or("", |it| it.as_str());
    (either(1, 3), either(2, 4))
}
