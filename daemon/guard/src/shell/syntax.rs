//! A shell script, as far as it matters to what the script may do.

use std::rc::Rc;

#[derive(Debug)]
pub enum Node {
    Command {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Redirected(Box<Node>, Vec<Redirect>),
    /// Each runs, whatever became of the one before.
    Sequence(Vec<Node>),
    /// Joined by `&&` or `||`.
    Chain(Vec<Node>),
    Pipeline(Vec<Node>),
    Subshell(Box<Node>),
    /// Runs under some condition.
    Branch(Box<Node>),
    For {
        name: String,
        values: Vec<Word>,
        body: Box<Node>,
    },
    Function {
        name: String,
        body: Rc<Node>,
    },
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    /// Several for an array.
    pub values: Vec<Word>,
    pub appends: bool,
}

#[derive(Debug)]
pub enum Redirect {
    From {
        file: Word,
        /// `<>`
        writes_too: bool,
    },
    /// A here-document or a here-string.
    Text(Word),
    To {
        file: Word,
        appends: bool,
        takes_output: bool,
    },
}

pub type Word = Vec<Part>;

#[derive(Debug)]
pub enum Part {
    /// Outside quotes, where braces expand.
    Bare(String),
    Quoted(String),
    Variable {
        name: String,
        default: Option<Word>,
        quoted: bool,
    },
    /// `$(…)`
    Output {
        of: Node,
        quoted: bool,
    },
    /// `<(…)`, or `>(…)` if it `is_fed`.
    Process {
        of: Node,
        is_fed: bool,
    },
    /// A value that is not worked out, and the commands that run for it.
    Opaque(Node),
}
