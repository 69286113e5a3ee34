//! What the line editor offers: commands, models and paths.

use std::borrow::Cow;
use std::path::PathBuf;

use anstream::adapter::strip_str;
use proto::text::{is_invisible, shorten, visible};
use rustyline::completion::{Completer, Pair};
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::validate::Validator;
use rustyline::{Context, Helper};
use shell::Chat;

use crate::view;

pub struct Completion {
    has_colour: bool,
    /// Each with its slash, and what to say of it.
    commands: Vec<(String, String)>,
    models: Vec<String>,
    root: PathBuf,
}

impl Completion {
    pub fn new(chat: &Chat, has_colour: bool) -> Self {
        let described = |command: shell::SlashCommand| {
            let arguments = command.hint.map(|hint| format!(" {hint}")).unwrap_or_default();
            (format!("/{}", command.name), format!("{arguments}  {}", command.description))
        };
        let exit = ("/exit".into(), "  Leave the shell".into());
        let commands = chat.commands().into_iter().map(described).chain([exit]).collect();
        Self { has_colour, commands, models: chat.models(), root: chat.root().into() }
    }

    /// From the worktree's root, as the agent takes them.
    fn paths(&self, word: &str) -> Vec<Pair> {
        let (folder, start) = word.split_at(word.rfind('/').map_or(0, |slash| slash + 1));
        let entries = self.root.join(folder).read_dir().into_iter().flatten().flatten();
        let offered = entries.filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let is_offered = name.starts_with(start) && name.starts_with('.') == start.starts_with('.');
            is_offered.then(|| name + if entry.path().is_dir() { "/" } else { "" })
        });
        offered.map(|name| Pair { replacement: format!("{folder}{name}"), display: name }).collect()
    }
}

impl Completer for Completion {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let before = line[..cursor].trim_end_matches(|c: char| !c.is_whitespace() && !"@`\"'(".contains(c));
        let word = &line[before.len()..cursor];
        let among = |names: Vec<&String>| {
            let fitting = names.into_iter().filter(|name| name.starts_with(word));
            fitting.map(|name| Pair { display: name.clone(), replacement: format!("{name} ") }).collect()
        };
        let mut found: Vec<Pair> = match before.trim_end() {
            "" if word.starts_with('/') => among(self.commands.iter().map(|(name, _)| name).collect()),
            "/model" => among(self.models.iter().collect()),
            _ => self.paths(word),
        };
        // The editor prints them as they are, and a repository chooses the names of its files and skills.
        found.retain(|pair| visible(&pair.replacement) == pair.replacement);
        found.sort_by(|a, b| a.display.cmp(&b.display));
        Ok((before.len(), found))
    }
}

pub struct CommandHint {
    shown: String,
    rest_of_name: String,
}

impl Hint for CommandHint {
    fn display(&self) -> &str {
        &self.shown
    }

    fn completion(&self) -> Option<&str> {
        Some(&self.rest_of_name)
    }
}

impl Hinter for Completion {
    type Hint = CommandHint;

    fn hint(&self, line: &str, cursor: usize, _: &Context) -> Option<CommandHint> {
        // Without colour, it could not be told from what was typed.
        if !self.has_colour || line.len() < 2 || cursor < line.len() {
            return None;
        }
        let (name, about) = self.commands.iter().find(|(name, _)| name.starts_with(line))?;
        let rest_of_name = visible(&name[line.len()..]).into_owned();
        let room = textwrap::termwidth().saturating_sub(line.len() + "plan> …".len());
        let shown = shorten(&visible(&format!("{rest_of_name}{about}")), room).into_owned();
        Some(CommandHint { shown, rest_of_name })
    }
}

impl Highlighter for Completion {
    /// Pasted text may hold escape sequences. They are left out, since the editor gives them no width.
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        let is_shown = |c: &char| matches!(c, '\n' | '\t') || !(c.is_control() || is_invisible(*c));
        strip_str(line).flat_map(str::chars).filter(is_shown).collect()
    }

    fn highlight_char(&self, line: &str, _: usize, _: CmdKind) -> bool {
        line.contains(is_invisible)
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        view::shell::dim(hint).into()
    }
}

impl Validator for Completion {}

impl Helper for Completion {}
