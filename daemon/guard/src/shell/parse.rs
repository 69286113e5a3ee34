//! From text to [`Node`]s.
//!
//! tree-sitter parses without recursion, and reads a here-document inside `$(…)`, which is how agents write
//! commit messages. brush-parser recurses without a limit, so a deep command would end the daemon.

use std::ops::ControlFlow;
use std::rc::Rc;

use proto::limits::GUARDED_BYTES;
use tree_sitter::{Node as Syntax, ParseOptions, ParseState, Parser};

use super::limits::{Effort, NESTING, STEP, Unreadable};
use super::syntax::{Assignment, Node, Part, Redirect, Word};

const CHUNK_BYTES: usize = 64;
/// Of parsing one byte, beside reading it.
const BYTE_EFFORT: usize = 8;

pub type Parsed<T> = Result<T, Unreadable>;

pub fn parse(script: &str, depth: usize, effort: &Effort) -> Parsed<Node> {
    if script.len() > GUARDED_BYTES {
        return Err(Unreadable::Length);
    }
    match parse_exactly(script, depth, effort) {
        Err(Unreadable::Syntax) if script.contains("<<") => parse_exactly(
            &script.split_inclusive('\n').map(with_plain_document).collect::<String>(),
            depth,
            effort,
        ),
        parsed => parsed,
    }
}

/// The grammar wants a blank after `<<EOF`, and knows no `;` later on that line.
fn with_plain_document(line: &str) -> String {
    let Some((_, after)) = line.split_once("<<").filter(|(_, after)| !after.starts_with('<')) else {
        return line.into();
    };
    let rest = after.trim_start_matches(['-', ' ']).trim_start_matches(|c: char| !" ;|&>)\n".contains(c));
    let commands: Vec<&str> = rest.trim_end().split(';').filter(|command| !command.is_empty()).collect();
    let joint = if rest.starts_with(';') && !commands.is_empty() { " && " } else { " " };
    format!("{}{joint}{}\n", &line[..line.len() - rest.len()], commands.join(" && "))
}

/// What the grammar is shown. Each byte keeps its place, and the text of a node is taken from the script.
fn for_grammar(script: &str) -> Vec<u8> {
    // It lacks `<>`, and its scanner hands characters to C's `isdigit`, which is undefined beyond ASCII.
    let plain = |byte| if (1..128).contains(&byte) { byte } else { b'%' };
    script.replace("<>", ">>").bytes().map(plain).chain([b'\n']).collect()
}

fn parse_exactly(script: &str, depth: usize, effort: &Effort) -> Parsed<Node> {
    if !effort.spend(STEP + BYTE_EFFORT * script.len()) {
        return Err(Unreadable::Effort);
    }
    let plain = for_grammar(script);
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(|_| Unreadable::Syntax)?;
    // On some input the scanner reads a line again for each token in it, so the text ends when too much was read.
    let mut read = |at: usize, _| {
        let chunk = plain.get(at..plain.len().min(at + CHUNK_BYTES));
        chunk.filter(|_| effort.spend(CHUNK_BYTES)).unwrap_or_default()
    };
    // Recovering from an error is slow, and its result would not be used.
    let mut progress = |state: &ParseState| {
        if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    match parser.parse_with_options(&mut read, None, Some(options)) {
        _ if effort.is_used_up() => Err(Unreadable::Effort),
        Some(tree) if !tree.root_node().has_error() => {
            Reader { script, depth, effort }.node(tree.root_node())
        }
        _ => Err(Unreadable::Syntax),
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub script: &'a str,
    pub depth: usize,
    pub effort: &'a Effort,
}

pub(super) fn children(syntax: Syntax<'_>) -> Vec<Syntax<'_>> {
    syntax.children(&mut syntax.walk()).filter(|child| child.kind() != "comment").collect()
}

pub(super) fn named(syntax: Syntax<'_>) -> Vec<Syntax<'_>> {
    children(syntax).into_iter().filter(Syntax::is_named).collect()
}

fn field<'t>(syntax: Syntax<'t>, name: &str) -> Vec<Syntax<'t>> {
    syntax.children_by_field_name(name, &mut syntax.walk()).collect()
}

/// What the grammar hangs on a redirection, though it belongs to the command or follows it.
#[derive(Default)]
struct Tail {
    redirects: Vec<Redirect>,
    words: Vec<Word>,
    piped_to: Option<Node>,
    then: Option<Node>,
}

impl<'a> Reader<'a> {
    pub fn deeper(self) -> Parsed<Self> {
        if self.depth < NESTING {
            Ok(Self { depth: self.depth + 1, ..self })
        } else {
            Err(Unreadable::Nesting)
        }
    }

    pub fn between(self, start: usize, end: usize) -> &'a str {
        self.script.get(start..end.min(self.script.len())).unwrap_or_default()
    }

    pub fn text(self, syntax: Syntax) -> &'a str {
        self.between(syntax.start_byte(), syntax.end_byte())
    }

    pub fn sequence(self, syntax: Syntax) -> Parsed<Node> {
        Ok(Node::Sequence(self.nodes(&named(syntax))?))
    }

    fn nodes(self, all: &[Syntax]) -> Parsed<Vec<Node>> {
        all.iter().map(|&syntax| self.node(syntax)).collect()
    }

    fn node(self, syntax: Syntax) -> Parsed<Node> {
        let inner = self.deeper()?;
        Ok(match syntax.kind() {
            "command" | "declaration_command" | "unset_command" => inner.command(syntax)?,
            "variable_assignment" => {
                Node::Command { assignments: vec![inner.assignment(syntax)?], words: vec![] }
            }
            "redirected_statement" => {
                let body = syntax.child_by_field_name("body");
                let redirects: Vec<_> =
                    named(syntax).into_iter().filter(|&child| Some(child) != body).collect();
                inner.redirected(
                    body.map_or(Ok(Node::Sequence(vec![])), |body| inner.node(body))?,
                    &redirects,
                )?
            }
            // `$(< file)`
            "file_redirect" => {
                let words = vec![vec![Part::Bare("cat".into())]];
                inner.redirected(Node::Command { assignments: vec![], words }, &[syntax])?
            }
            "list" => inner.chain(syntax)?,
            "pipeline" => Node::Pipeline(inner.nodes(&named(syntax))?),
            "subshell" => Node::Subshell(inner.sequence(syntax)?.into()),
            "if_statement" | "elif_clause" | "else_clause" | "case_item" | "while_statement" => {
                Node::Branch(inner.sequence(syntax)?.into())
            }
            "for_statement" => Node::For {
                name: field(syntax, "variable").into_iter().map(|name| self.text(name)).collect(),
                values: inner.words(&field(syntax, "value"))?,
                body: Node::Sequence(inner.nodes(&field(syntax, "body"))?).into(),
            },
            "function_definition" => Node::Function {
                name: field(syntax, "name").into_iter().map(|name| self.text(name)).collect(),
                body: Rc::new(inner.redirected(
                    Node::Sequence(inner.nodes(&field(syntax, "body"))?),
                    &field(syntax, "redirect"),
                )?),
            },
            "command_substitution" | "process_substitution" => Node::Command {
                assignments: vec![],
                words: vec![vec![Part::Bare(":".into())], inner.word(syntax)?],
            },
            // Groups, tests and arithmetic do nothing but run what is in them.
            _ => inner.sequence(syntax)?,
        })
    }

    /// The grammar nests `a && b && c` to the left, which must not count as depth.
    fn chain(self, mut list: Syntax) -> Parsed<Node> {
        let mut links = Vec::new();
        while let ("list", &[left, right]) = (list.kind(), &named(list)[..]) {
            links.push(right);
            list = left;
        }
        links.push(list);
        links.reverse();
        Ok(Node::Chain(self.nodes(&links)?))
    }

    fn command(self, syntax: Syntax) -> Parsed<Node> {
        let (mut assignments, mut words, mut redirects, mut rest) = (vec![], vec![], vec![], vec![]);
        for child in children(syntax) {
            match child.kind() {
                "variable_assignment" => assignments.push(self.assignment(child)?),
                "file_redirect" | "herestring_redirect" => redirects.push(child),
                // `time (…)`
                "subshell" => rest.push(self.node(child)?),
                _ => words.push(child),
            }
        }
        // After some pipelines the grammar takes the next line for more arguments.
        let mut lines = words.chunk_by(|&left, &right| !self.gap(left, right).contains('\n'));
        let command = Node::Command { assignments, words: self.words(lines.next().unwrap_or_default())? };
        for line in lines {
            rest.push(Node::Command { assignments: vec![], words: self.words(line)? });
        }
        if !rest.is_empty() {
            rest.insert(0, command);
            return self.redirected(Node::Chain(rest), &redirects);
        }
        self.redirected(command, &redirects)
    }

    fn gap(self, left: Syntax, right: Syntax) -> String {
        let blanks = self.text(right).len() - self.text(right).trim_start().len();
        self.between(left.end_byte(), right.start_byte() + blanks).replace("\\\r\n", "").replace("\\\n", "")
    }

    /// Pieces with nothing between them are one word, however the grammar cut them.
    fn words(self, pieces: &[Syntax]) -> Parsed<Vec<Word>> {
        let join = |pieces: &[Syntax]| {
            let parts: Parsed<Vec<Word>> = pieces.iter().map(|&piece| self.word(piece)).collect();
            Ok(parts?.into_iter().flatten().collect())
        };
        pieces.chunk_by(|&left, &right| self.gap(left, right).is_empty()).map(join).collect()
    }

    fn assignment(self, syntax: Syntax) -> Parsed<Assignment> {
        let values = match syntax.child_by_field_name("value") {
            Some(array) if array.kind() == "array" => self.words(&named(array))?,
            Some(value) => vec![self.word(value)?],
            None => vec![],
        };
        let name = field(syntax, "name").into_iter().map(|name| self.text(name)).collect();
        Ok(Assignment { name, values, appends: children(syntax).iter().any(|child| child.kind() == "+=") })
    }

    fn redirected(self, body: Node, redirects: &[Syntax]) -> Parsed<Node> {
        if redirects.is_empty() {
            return Ok(body);
        }
        let mut tail = Tail::default();
        redirects.iter().try_for_each(|&redirect| self.redirect(redirect, &mut tail))?;
        Ok(attach(body, tail))
    }

    fn redirect(self, syntax: Syntax, tail: &mut Tail) -> Parsed<()> {
        match syntax.kind() {
            "file_redirect" => {
                let mut words = self.words(&field(syntax, "destination"))?.into_iter();
                let operator = children(syntax).into_iter().find(|child| !child.is_named());
                let operator = operator.map_or("", |operator| self.text(operator).trim_start());
                let descriptor = syntax.child_by_field_name("descriptor").map(|number| self.text(number));
                let is_number =
                    |word: &Word| matches!(&word[..], [Part::Bare(text)] if text.parse::<u8>().is_ok());
                match (operator, if operator.ends_with('-') { None } else { words.next() }) {
                    (_, None) | ("<&", _) => {}
                    (">&", Some(word)) if is_number(&word) => {}
                    ("<" | "<>", Some(file)) => {
                        tail.redirects.push(Redirect::From { file, writes_too: operator == "<>" })
                    }
                    (_, Some(file)) => tail.redirects.push(Redirect::To {
                        file,
                        appends: operator.ends_with(">>"),
                        takes_output: matches!(descriptor, None | Some("1")),
                    }),
                }
                tail.words.extend(words);
            }
            "heredoc_redirect" => {
                let is_raw = |start: &Syntax| self.text(*start).contains(['\'', '"', '\\']);
                let is_raw =
                    named(syntax).iter().any(|child| child.kind() == "heredoc_start" && is_raw(child));
                tail.words.extend(self.words(&field(syntax, "argument"))?);
                tail.then = syntax.child_by_field_name("right").map(|right| self.node(right)).transpose()?;
                for child in named(syntax) {
                    match child.kind() {
                        "heredoc_body" => tail.redirects.push(Redirect::Text(self.document(child, is_raw)?)),
                        "file_redirect" | "herestring_redirect" => self.redirect(child, tail)?,
                        "pipeline" if self.text(child).starts_with('|') => {
                            tail.piped_to = Some(self.sequence(child)?)
                        }
                        _ => {}
                    }
                }
            }
            _ => {
                let text = named(syntax).pop().map(|text| self.word(text)).transpose()?;
                tail.redirects.extend(text.map(Redirect::Text));
            }
        }
        Ok(())
    }
}

/// The grammar gives the redirection in `a && b > c` to the whole list, and the shell gives it to `b`.
fn attach(mut body: Node, mut tail: Tail) -> Node {
    match &mut body {
        Node::Chain(links) | Node::Pipeline(links) => {
            let last = links.pop().map(|last| attach(last, tail));
            links.extend(last);
            return body;
        }
        Node::Command { words, .. } => words.append(&mut tail.words),
        _ => {}
    }
    let mut node = Node::Redirected(body.into(), tail.redirects);
    if let Some(next) = tail.piped_to {
        node = Node::Pipeline(vec![node, next]);
    }
    match tail.then {
        Some(next) => Node::Chain(vec![node, next]),
        None => node,
    }
}
