//! What one file defines, imports and refers to, whatever its language and wherever it lies.
//!
//! Local variables are gone from it: each use of one is replaced by the expression that gave it its value.

mod bindings;
mod definitions;
mod expressions;
mod marks;
mod references;
mod scopes;
mod tokens;

use std::ops::Index;

use serde::{Deserialize, Serialize};

pub use self::marks::Reader;
use self::{marks::Marks, scopes::Scopes};
use crate::languages::{Language, Rules};
use crate::word::Word;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    expressions: Vec<Expression>,
    pub definitions: Vec<Definition>,
    /// Every definition, sorted by its word.
    by_word: Vec<Def>,
    /// Sorted by word, then by line.
    pub references: Vec<Reference>,
    pub imports: Vec<Import>,
    /// The texts that [`Expression::Module`] numbers.
    pub modules: Vec<String>,
    /// The namespace that the file declares, and each around it, the innermost first.
    pub namespaces: Vec<Word>,
    /// Whether it answers to names that it does not define.
    pub is_open: bool,
    /// The first line that the grammar could not read or that is nested too deeply, or 0 if it read none.
    pub fault: Option<u32>,
}

/// A place in [`Outline::definitions`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Def(pub u32);

/// An expression of an outline. The default is [`Expression::Unknown`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ex(u32);

/// As much of a value or a type as says where it comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expression {
    Unknown,
    /// A string or a number.
    Literal,
    /// The outermost namespace.
    Root,
    /// A name that is no local, and the definition in which it stands.
    Name(Word, Option<Def>),
    /// A definition that is local to a function.
    Local(Def),
    Module(u32),
    Member(Ex, Word),
    Call(Ex),
    /// `a[b]` or `A<B>`: which of the two follows from what the first is.
    Index(Ex, Ex),
    /// Something taken out of a container.
    Element(Ex),
    /// A list, tuple or map that holds this.
    Container(Ex),
    Either(Ex, Ex),
    /// A value of this type.
    Instance(Ex),
    /// The receiver, inside this definition.
    This(Def),
    Super(Def),
    /// A parameter that a test framework may fill by its name.
    Injected(Word, Def),
    /// A parameter of a lambda that is passed to this callee.
    Handed(Ex),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Function,
    /// A function that is called by reading it.
    Property,
    Type,
    Interface,
    /// Adds members or supertypes to a type that is defined elsewhere, or has no name.
    Extension,
    /// A scope within one file.
    Module,
    /// A scope that many files add to.
    Namespace,
    Variable,
    /// A member that exists because a method assigns to it.
    Field,
    Import,
}

impl Kind {
    pub fn is_callable(self) -> bool {
        matches!(self, Self::Function | Self::Property)
    }

    pub fn is_type(self) -> bool {
        matches!(self, Self::Type | Self::Interface)
    }

    pub fn has_members(self) -> bool {
        self.is_type() || self == Self::Extension
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Definition {
    /// With its owner in front, where it is defined outside that.
    pub name: String,
    pub word: Word,
    pub kind: Kind,
    pub parent: Option<Def>,
    /// The path of the namespaces and types around it.
    pub home: Word,
    /// Its first line, decorators included, and its last.
    pub span: [u32; 2],
    /// The line of its name.
    pub line: u32,
    /// The type that it extends or is a method of, where that is not its parent.
    pub owner: Option<Ex>,
    pub supertypes: Vec<Ex>,
    /// What a variable holds, or a function returns.
    pub value: Ex,
    pub parameters: Vec<Parameter>,
    /// Of what callers rely on, beside the parameters.
    pub signature: Word,
    /// Of its text without its name and, unless it is a function, without its members.
    pub body: Word,
    pub traits: Traits,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Traits {
    pub is_public: bool,
    /// It has no name that other code could use from outside its function.
    pub is_local: bool,
    pub is_test: bool,
    pub is_fixture: bool,
    pub is_decorated: bool,
    /// A method that every subtype has to define.
    pub is_abstract: bool,
    /// It answers to names that it does not define.
    pub is_open: bool,
    /// It is defined only under some condition.
    pub is_guarded: bool,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Parameter {
    pub name: Word,
    pub need: Need,
    pub digest: Word,
    pub annotation: Ex,
}

/// Where several patterns match one parameter, the latest of these holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Need {
    Required,
    Optional,
    Rest,
    /// `self`, which a call on a value does not pass.
    Receiver,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Reference {
    /// The last name of its expression.
    pub word: Word,
    pub expression: Ex,
    pub line: u32,
    pub within: Option<Def>,
    pub usage: Usage,
    /// The code expects that it may fail.
    pub is_guarded: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Usage {
    /// With this many arguments, where that can be counted.
    Call(Option<u8>),
    Read,
    Import,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Import {
    pub text: String,
    pub expression: Ex,
    pub line: u32,
    pub within: Option<Def>,
    /// It brings in every name of its target.
    pub is_wildcard: bool,
    /// It is for types alone, or waits until a function runs.
    pub is_deferred: bool,
}

impl Outline {
    /// `text` has line feeds alone, and no byte-order mark. Absent where parsing takes too long.
    pub fn of(language: &Language, text: &str) -> Option<Self> {
        let reader = language.reader.get_or_init(|| Reader::new(language));
        let tree = reader.parse(text)?;
        let marks = reader.mark(&tree, text)?;
        let mut builder = Builder::new(language.rules, text, &marks);
        builder.add_definitions();
        let declared = builder.add_bindings();
        builder.add_details();
        builder.add_references(declared);
        let mut outline = builder.outline;
        outline.fault = marks::first_fault(&tree);
        outline.by_word = (0..outline.definitions.len() as u32).map(Def).collect();
        outline.by_word.sort_by_key(|def| outline.definitions[def.0 as usize].word);
        Some(outline)
    }

    /// Stands in for a file that was not read.
    pub fn unreadable() -> Self {
        Self { fault: Some(0), is_open: true, ..Self::default() }
    }

    pub fn was_read(&self) -> bool {
        self.fault != Some(0)
    }

    pub fn all(&self) -> impl Iterator<Item = (Def, &Definition)> {
        (0..).map(Def).zip(&self.definitions)
    }

    pub fn named(&self, word: Word) -> impl Iterator<Item = (Def, &Definition)> {
        let from = self.by_word.partition_point(|def| self[*def].word < word);
        let rest = self.by_word[from..].iter().map(|def| (*def, &self[*def]));
        rest.take_while(move |(_, definition)| definition.word == word)
    }

    pub fn references_to(&self, word: Word) -> &[Reference] {
        let from = self.references.partition_point(|reference| reference.word < word);
        &self.references[from..self.references.partition_point(|reference| reference.word <= word)]
    }

    /// The definition itself, then each around it.
    pub fn outwards(&self, from: Option<Def>) -> impl Iterator<Item = Def> {
        std::iter::successors(from, |def| self[*def].parent)
    }

    /// `Cart.total`. Namespaces are left out, as a file's folders are.
    pub fn qualified_name(&self, def: Def) -> String {
        let named = self
            .outwards(Some(def))
            .filter(|def| self[*def].kind != Kind::Namespace && !self[*def].name.is_empty());
        let mut names: Vec<&str> = named.map(|def| self[def].name.as_str()).collect();
        names.reverse();
        names.join(".")
    }

    /// The name by which a search for uses would come upon this expression.
    pub fn last_word(&self, expression: Ex) -> Option<Word> {
        let unwrap = |outer: &Ex| match self[*outer] {
            Expression::Index(inner, _) | Expression::Either(inner, _) => Some(inner),
            _ => None,
        };
        match self[std::iter::successors(Some(expression), unwrap).take(8).last()?] {
            Expression::Name(word, _) | Expression::Member(_, word) | Expression::Injected(word, _) => {
                Some(word)
            }
            Expression::Local(def) => Some(self[def].word),
            Expression::Module(_) => Some(Word::EXPORTS),
            _ => None,
        }
    }
}

impl Index<Def> for Outline {
    type Output = Definition;

    fn index(&self, def: Def) -> &Definition {
        &self.definitions[def.0 as usize]
    }
}

impl Index<Ex> for Outline {
    type Output = Expression;

    fn index(&self, expression: Ex) -> &Expression {
        &self.expressions[expression.0 as usize]
    }
}

impl Definition {
    /// Without its owner.
    pub fn own_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// Whether a call with this many arguments fits. `self` is among them only in a call on the type.
    pub fn accepts(&self, arguments: u8, passes_receiver: bool) -> bool {
        let with = |need| self.parameters.iter().filter(|parameter| parameter.need == need).count();
        let least = with(Need::Required) + if passes_receiver { with(Need::Receiver) } else { 0 };
        let given = usize::from(arguments);
        given >= least && (with(Need::Rest) > 0 || given <= least + with(Need::Optional))
    }
}

/// Turns the marks that the queries left on a syntax tree into an outline.
struct Builder<'a> {
    rules: &'static Rules,
    text: &'a str,
    marks: &'a Marks<'a>,
    scopes: Scopes<'a>,
    expressions: expressions::Known,
    outline: Outline,
}

impl<'a> Builder<'a> {
    fn new(rules: &'static Rules, text: &'a str, marks: &'a Marks<'a>) -> Self {
        let outline = Outline { expressions: vec![Expression::Unknown], ..Outline::default() };
        Self { rules, text, marks, scopes: Scopes::new(marks), expressions: Default::default(), outline }
    }

    fn text_of(&self, node: tree_sitter::Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// A Ruby symbol is the name after its colon.
    fn name_of(&self, node: tree_sitter::Node) -> &'a str {
        self.text_of(node).trim_start_matches(':')
    }

    fn word_of(&self, node: tree_sitter::Node) -> Word {
        self.rules.word(self.name_of(node))
    }
}

fn line_of(node: tree_sitter::Node) -> u32 {
    node.start_position().row as u32 + 1
}
