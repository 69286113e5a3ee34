//! Follows a script as the shell would, and hands each command to the rules. Nothing is run.

mod expand;
mod limits;
mod parse;
mod quoting;
mod syntax;

use std::collections::BTreeMap;
use std::rc::Rc;

use self::limits::{Effort, NESTING, STEP, Unreadable};
pub use self::quoting::decode_escapes;
use self::syntax::{Assignment, Node, Redirect, Word};
use crate::access::Access;
use crate::judge::Judge;
use crate::marks::{self, DECODED, DOWNLOADED};
use crate::rules;

/// Any argument may be a path to look up.
const ARGUMENT: usize = 1000;

pub struct Shell<'a> {
    pub judge: Judge<'a>,
    variables: Rc<Variables>,
    functions: BTreeMap<String, Function>,
    /// The functions that are being followed.
    calls: Vec<String>,
    /// What this script has put into files, by path.
    written: BTreeMap<String, String>,
    /// The file after the `<` of the command that is being followed.
    pub redirected_from: Option<String>,
    depth: usize,
    pipes: usize,
    effort: Effort,
}

type Variables = BTreeMap<String, Rc<[String]>>;

struct Function {
    body: Rc<Node>,
    was_called: bool,
}

impl<'a> Shell<'a> {
    /// Judges a whole command line.
    pub fn follow(judge: Judge<'a>, script: &str) -> Judge<'a> {
        let (variables, functions, calls, written, redirected_from, depth, pipes, effort) =
            Default::default();
        let mut shell =
            Self { judge, variables, functions, calls, written, redirected_from, depth, pipes, effort };
        let printed = shell.script(script, "");
        // Some hosts keep their shell, so a later command may call these.
        let idle = shell.functions.iter().filter(|(_, function)| !function.was_called);
        for name in idle.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            shell.call(&[name, marks::unknown()], "");
        }
        if shell.effort.is_used_up() {
            shell.give_up(Unreadable::Effort);
        }
        rules::printed(&mut shell.judge, &printed);
        shell.judge
    }

    /// Like all that follow, takes the standard input and gives the standard output.
    pub fn script(&mut self, script: &str, input: &str) -> String {
        let parsed = parse::parse(script, self.depth, &self.effort);
        parsed.map(|node| self.node(&node, input)).unwrap_or_else(|why| self.give_up(why))
    }

    /// A program and its arguments.
    pub fn run(&mut self, words: &[String], input: &str) -> String {
        let bytes = words.iter().map(|word| word.len() + ARGUMENT).sum::<usize>() + input.len();
        self.nested(bytes, |shell| rules::apply(shell, words, input))
    }

    /// In a process of its own, whose folder and variables end with it.
    pub fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = (self.variables.clone(), self.judge.folder.clone(), self.judge.is_remote);
        let result = work(self);
        (self.variables, self.judge.folder, self.judge.is_remote) = before;
        result
    }

    pub fn apart_unless<T>(&mut self, is_same_shell: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        if is_same_shell { work(self) } else { self.apart(work) }
    }

    /// As `xargs -I` and `find -exec` do: with `item` wherever `slot` stands.
    pub fn run_with(&mut self, words: &[String], slot: &str, item: &str) -> String {
        if self.effort.is_used_up() {
            return marks::unknown();
        }
        let bytes = words.iter().map(|word| word.len() + word.matches(slot).count() * item.len()).sum();
        self.nested(bytes, |shell| {
            let words: Vec<String> = words.iter().map(|word| word.replace(slot, item)).collect();
            shell.apart(|shell| shell.run(&words, ""))
        })
    }

    /// For text that may be no script at all.
    pub fn script_if_readable(&mut self, text: &str) {
        if let Ok(node) = parse::parse(text, self.depth, &self.effort) {
            self.node(&node, "");
        }
    }

    /// On another machine or in a container, of whose files nothing is known.
    pub fn remotely(&mut self, work: impl FnOnce(&mut Self) -> String) -> String {
        self.apart(|shell| {
            (shell.variables, shell.judge.folder, shell.judge.is_remote) =
                (Rc::default(), marks::unknown(), true);
            work(shell)
        })
    }

    pub fn set(&mut self, name: &str, values: &[impl AsRef<str>]) {
        let values = values.iter().map(AsRef::as_ref);
        if self.effort.spend(self.variables.len() + values.clone().map(str::len).sum::<usize>()) {
            Rc::make_mut(&mut self.variables).insert(name.into(), values.map(String::from).collect());
        }
    }

    /// `$1` and on.
    pub fn set_arguments(&mut self, arguments: &[String]) {
        self.set("@", arguments);
    }

    pub fn note_written(&mut self, file: &str, content: &str) {
        if self.effort.spend(content.len()) {
            self.written.insert(self.judge.locate(file), content.into());
        }
    }

    pub fn written(&self, file: &str) -> Option<String> {
        self.written.get(&self.judge.locate(file)).filter(|content| self.effort.spend(content.len())).cloned()
    }

    /// For a rule that leaves a part of its command unread.
    pub fn give_up_on_the_rest(&mut self) {
        self.give_up(Unreadable::Effort);
    }

    fn give_up(&mut self, why: Unreadable) -> String {
        self.judge.ask(why.reason());
        marks::unknown()
    }

    fn nested(&mut self, bytes: usize, work: impl FnOnce(&mut Self) -> String) -> String {
        if self.depth >= NESTING {
            return self.give_up(Unreadable::Nesting);
        }
        if !self.effort.spend(STEP + bytes) {
            return marks::unknown();
        }
        self.depth += 1;
        let output = work(self);
        self.depth -= 1;
        if self.effort.spend(output.len() / 8) { output } else { marks::unknown() }
    }

    fn node(&mut self, node: &Node, input: &str) -> String {
        self.nested(0, |shell| match node {
            Node::Command { assignments, words } => shell.command(assignments, words, input),
            Node::Redirected(body, redirects) => shell.redirected(body, redirects, input),
            Node::Sequence(all) => all.iter().map(|node| shell.statement(node, input)).collect(),
            Node::Chain(all) => all.iter().map(|node| shell.node(node, input)).collect(),
            Node::Pipeline(stages) => {
                shell.pipes += 1;
                let output = stages.iter().fold(input.into(), |input: String, stage| {
                    shell.apart(|shell| shell.node(stage, &input))
                });
                shell.pipes -= 1;
                output
            }
            Node::Subshell(body) => shell.apart(|shell| shell.node(body, input)),
            Node::Branch(body) => shell.branch(body, input),
            Node::For { name, values, body } => {
                let mut values = shell.fields(values, input);
                values.extend(values.is_empty().then(marks::unknown));
                let turn = |value| {
                    shell.set(name, &[value]);
                    shell.node(body, input)
                };
                values.into_iter().map(turn).collect()
            }
            Node::Function { name, body } => {
                shell.functions.insert(name.clone(), Function { body: body.clone(), was_called: false });
                String::new()
            }
        })
    }

    /// After `cd missing;` the script goes on where it was.
    fn statement(&mut self, node: &Node, input: &str) -> String {
        let before = self.judge.folder.clone();
        let output = self.node(node, input);
        let folder = &self.judge.folder;
        let may_have_failed =
            *folder != before && matches!(node, Node::Command { .. } | Node::Redirected(..));
        if may_have_failed && !self.written.contains_key(folder) && !self.judge.exists(folder) {
            self.judge.folder = marks::unknown();
        }
        output
    }

    /// What a branch changes is unknown after it.
    fn branch(&mut self, body: &Node, input: &str) -> String {
        let (variables, folder) = (self.variables.clone(), self.judge.folder.clone());
        let output = self.node(body, input);
        if self.judge.folder != folder {
            self.judge.folder = marks::unknown();
        }
        if !Rc::ptr_eq(&variables, &self.variables) && self.effort.spend(variables.len()) {
            for (name, value) in Rc::make_mut(&mut self.variables) {
                if !variables.get(name).is_some_and(|before| Rc::ptr_eq(before, value)) {
                    *value = [marks::unknown()].into();
                }
            }
        }
        output
    }

    fn command(&mut self, assignments: &[Assignment], words: &[Word], input: &str) -> String {
        let words = self.fields(words, input);
        for Assignment { name, values, appends } in assignments {
            let values = match &values[..] {
                [value] => vec![self.text(value, input)],
                several => self.fields(several, input),
            };
            rules::assigned(&mut self.judge, name, &values.concat());
            // `NAME=value program` sets it for that program alone, where only a shell would show it to us.
            if words.first().is_none_or(|program| rules::keeps_assignments(program)) {
                self.set(name, &if *appends { vec![marks::unknown()] } else { values });
            }
        }
        match words.first() {
            Some(name) if self.functions.contains_key(name) => self.call(&words, input),
            _ => self.run(&words, input),
        }
    }

    fn call(&mut self, words: &[String], input: &str) -> String {
        let Some((name, arguments)) = words.split_first() else { return String::new() };
        if self.calls.contains(name) {
            if self.pipes > 0 {
                self.judge.block(
                    "A function that pipes into itself starts processes without end; use a loop.".into(),
                );
            }
            return marks::unknown();
        }
        let Some(function) = self.functions.get_mut(name) else { return String::new() };
        function.was_called = true;
        let (body, outer) = (function.body.clone(), self.value("@"));
        let pipes = std::mem::take(&mut self.pipes);
        self.calls.push(name.clone());
        self.set_arguments(arguments);
        let output = self.node(&body, input);
        self.set_arguments(&outer);
        self.calls.pop();
        self.pipes = pipes;
        output
    }

    fn redirected(&mut self, body: &Node, redirects: &[Redirect], input: &str) -> String {
        let (mut given, mut source, mut sink) = (None, None, None);
        for redirect in redirects {
            match redirect {
                Redirect::Text(text) => given = Some(self.text(text, input)),
                Redirect::From { file, writes_too } => {
                    let file = self.text(file, input);
                    self.judge.touch(&file, Access::Read);
                    if *writes_too {
                        self.judge.touch(&file, Access::Change);
                    }
                    given = Some(self.written(&file).unwrap_or_else(marks::unknown));
                    source = Some(file);
                }
                Redirect::To { file, appends, takes_output } => {
                    let file = self.text(file, input);
                    self.judge.touch(&file, if *appends { Access::Change } else { Access::Replace });
                    sink = takes_output.then_some(file).or(sink);
                }
            }
        }
        let outer = std::mem::replace(&mut self.redirected_from, source);
        let output = self.node(body, given.as_deref().unwrap_or(input));
        self.redirected_from = outer;
        let Some(file) = sink else { return output };
        if output.trim().is_empty() && file.contains('*') {
            self.judge.touch(&file, Access::Empty);
        }
        self.note_written(&file, &output);
        String::new()
    }

    /// Text that a shell is to run.
    pub fn code(&mut self, script: &str, input: &str) -> String {
        let begins_with = |mark| script.lines().any(|line| line.trim_start().starts_with(mark));
        if begins_with(DOWNLOADED) || begins_with(DECODED) {
            rules::unseen_code(&mut self.judge, script);
            return marks::unknown();
        }
        self.script(script, input)
    }
}
