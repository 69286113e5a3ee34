//! From words to the arguments that a program gets. Patterns and `~` stay, for the rules on paths.

use super::Shell;
use super::limits::STEP;
use super::syntax::{Part, Word};
use crate::marks::{self, CREDENTIAL, UNKNOWN};
use crate::places::is_credential_name;

impl Shell<'_> {
    pub(super) fn fields(&mut self, words: &[Word], input: &str) -> Vec<String> {
        let mut all = Vec::new();
        for word in words {
            let fields = self.expand(word, input, true);
            let has_braces = word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains('{')));
            all.extend(if has_braces { self.without_braces(fields) } else { fields });
        }
        all
    }

    /// Where the shell splits nothing.
    pub(super) fn text(&mut self, word: &Word, input: &str) -> String {
        self.expand(word, input, false).join(" ")
    }

    fn expand(&mut self, word: &Word, input: &str, splits: bool) -> Vec<String> {
        let mut fields: Vec<String> = Vec::new();
        // Whether the next text joins the last field.
        let mut is_open = false;
        for part in word {
            if self.effort.is_used_up() {
                return vec![marks::unknown()];
            }
            let (values, is_whole) = self.part(part, input);
            self.effort.spend(values.iter().map(|value| value.len() + 8).sum());
            let is_split = splits && !is_whole;
            for (at, value) in values.iter().enumerate() {
                for (nth, piece) in value.split(|c: char| is_split && c.is_whitespace()).enumerate() {
                    is_open &= at == 0 && nth == 0;
                    match fields.last_mut().filter(|_| is_open) {
                        Some(last) => last.push_str(piece),
                        None if is_split && piece.is_empty() => continue,
                        None => fields.push(piece.into()),
                    }
                    is_open = true;
                }
            }
        }
        fields
    }

    /// Its values, and whether they are safe from being split at blanks.
    fn part(&mut self, part: &Part, input: &str) -> (Vec<String>, bool) {
        match part {
            Part::Bare(text) | Part::Quoted(text) => (vec![text.clone()], true),
            Part::Variable { name, default, quoted } => {
                let value = self.value(name);
                let default = default.as_ref().map(|default| self.text(default, input));
                let is_unset = value.iter().all(|value| value.is_empty() || *value == marks::unknown());
                (
                    default
                        .filter(|default| is_unset && !default.is_empty())
                        .map_or(value, |text| vec![text]),
                    *quoted,
                )
            }
            Part::Output { of, quoted } => {
                (vec![self.apart(|shell| shell.node(of, input)).trim_end_matches('\n').into()], *quoted)
            }
            Part::Process { of, is_fed } => {
                let fed = marks::filtered(input);
                let output = self.apart(|shell| shell.node(of, if *is_fed { &fed } else { input }));
                let file = format!("/dev/fd/{}", self.written.len() + 10);
                self.note_written(&file, &output);
                (vec![file], true)
            }
            Part::Opaque(commands) => {
                self.apart(|shell| shell.node(commands, input));
                (vec![marks::unknown()], true)
            }
        }
    }

    pub fn value(&self, name: &str) -> Vec<String> {
        if let Some(values) = self.variables.get(if name == "*" { "@" } else { name }) {
            return values.to_vec();
        }
        let argument = |number: usize| self.variables.get("@")?.get(number.checked_sub(1)?).cloned();
        let known = match name {
            "HOME" => Some(self.judge.home()),
            "IFS" => Some(" ".into()),
            "PWD" => Some(self.judge.folder.clone()),
            "TMPDIR" => self.judge.variable(name).or(Some("/tmp".into())),
            _ if is_credential_name(name) => Some(CREDENTIAL.into()),
            _ => name.parse().ok().and_then(argument).or_else(|| self.judge.variable(name)),
        };
        vec![known.unwrap_or(UNKNOWN.into())]
    }

    /// `a{b,c}` is `ab` and `ac`.
    fn without_braces(&mut self, mut pending: Vec<String>) -> Vec<String> {
        let mut done = Vec::new();
        pending.reverse();
        while let Some(field) = pending.pop() {
            let Some((before, choices, after)) = innermost_choices(&field) else {
                done.push(field);
                continue;
            };
            for choice in choices.rsplit(',') {
                if !self.effort.spend(STEP + field.len()) {
                    return done;
                }
                pending.push(format!("{before}{choice}{after}"));
            }
        }
        done
    }
}

fn innermost_choices(field: &str) -> Option<(&str, &str, &str)> {
    let mut opening = None;
    for (at, brace) in field.match_indices(['{', '}']) {
        match (brace, opening.take()) {
            ("{", _) => opening = Some(at),
            (_, Some(start)) if field[start..at].contains(',') => {
                return Some((&field[..start], &field[start + 1..at], &field[at + 1..]));
            }
            _ => {}
        }
    }
    None
}
