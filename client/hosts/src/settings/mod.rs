//! Our entries in a settings file of the user's, whose other keys, comments and order stay as they are.

mod json;
mod toml;

use std::path::{Path, PathBuf};

use proto::Result;
use serde_json::Value;

use crate::part::{Content, Part};
use crate::{NAME, disk};

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// Why a file cannot be edited, with the position where there is one.
type Cause = String;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// With comments and trailing commas.
    Json,
    Json5,
    Toml,
}

/// A parsed file that prints as it was written. A path is keys, with numbers for the places in a list.
trait Document: ToString {
    fn value(&self) -> Value;
    /// Both make the tables on the way.
    fn set(&mut self, path: &[String], value: &Value) -> Result<(), Cause>;
    fn append(&mut self, path: &[String], item: &Value) -> Result<(), Cause>;
    fn remove(&mut self, path: &[String]);
}

#[derive(Clone)]
pub struct Settings {
    syntax: Syntax,
    edits: Vec<Edit>,
}

#[derive(Clone)]
struct Edit {
    path: Vec<String>,
    value: Value,
    kind: Kind,
}

#[derive(Clone, PartialEq)]
enum Kind {
    /// Ours by its key. Fields that the user adds to it stay.
    Entry,
    /// The same, unless another program is registered under our name.
    Server,
    /// One of the host's own keys, set only where the user has not chosen.
    Preference,
    /// A key that the file needs for as long as it holds any other.
    Frame,
    /// An item of a list, ours if it is equal.
    Word,
    /// An item of a list, ours if it holds this text.
    Item(&'static str),
}

impl Settings {
    pub fn new(syntax: Syntax) -> Self {
        Self { syntax, edits: Vec::new() }
    }

    pub fn entry(self, path: &[&str], value: Value) -> Self {
        self.with(path, value, Kind::Entry)
    }

    pub fn server(self, path: &[&str], value: Value) -> Self {
        self.with(path, value, Kind::Server)
    }

    pub fn preference(self, path: &[&str], value: Value) -> Self {
        self.with(path, value, Kind::Preference)
    }

    /// Comes after the other edits.
    pub fn frame(self, key: &str, value: Value) -> Self {
        self.with(&[key], value, Kind::Frame)
    }

    pub fn and(mut self, more: Self) -> Self {
        self.edits.extend(more.edits);
        self
    }

    pub fn word(self, list: &[&str], word: &str) -> Self {
        self.with(list, word.into(), Kind::Word)
    }

    pub fn item(self, list: &[&str], item: Value, mark: &'static str) -> Self {
        self.with(list, item, Kind::Item(mark))
    }

    fn with(mut self, path: &[&str], value: Value, kind: Kind) -> Self {
        self.edits.push(Edit { path: path.iter().map(ToString::to_string).collect(), value, kind });
        self
    }

    pub fn at(self, path: PathBuf) -> Part {
        Part::new(path, Content::Settings(self))
    }

    pub fn added_to(&self, text: &str) -> Result<String, Cause> {
        let edited = self.edit(text, |edit, document| edit.add(document))?;
        Ok(self.plainly(edited, text, |block| format!("{text}{block}")))
    }

    /// Tables and lists that this empties go too, unless the `original`, from before any setup, had them.
    /// With no original, nobody knows who chose a preference, and it stays.
    pub fn removed_from(&self, text: &str, original: Option<&str>) -> Result<String, Cause> {
        let original =
            original.and_then(|text| self.syntax.parse(text).ok()).map(|document| document.value());
        let edited = self.edit(text, |edit, document| {
            edit.remove(document, original.as_ref());
            Ok(())
        })?;
        Ok(self.plainly(edited, text, |block| text.replacen(block, "", 1)))
    }

    /// The TOML editor moves comments and dotted keys. Where appending or cutting our tables as one block of
    /// text means the same as its edit, that is done instead.
    fn plainly(&self, edited: String, text: &str, splice: impl Fn(&str) -> String) -> String {
        if self.syntax != Syntax::Toml || edited == text || text.is_empty() {
            return edited;
        }
        let block = format!("\n{}", self.added_to("").unwrap_or_default());
        let spliced = splice(&disk::with_line_ends_of(text, &block));
        if self.means_the_same(&spliced, &edited) { spliced } else { edited }
    }

    pub fn means_the_same(&self, one: &str, other: &str) -> bool {
        let meaning = |text: &str| self.syntax.parse(text).map(|document| document.value());
        meaning(one) == meaning(other)
    }

    fn edit(
        &self,
        text: &str,
        apply: impl Fn(&Edit, &mut dyn Document) -> Result<(), Cause>,
    ) -> Result<String, Cause> {
        let mut document = self.syntax.parse(text)?;
        let before = document.value();
        self.edits.iter().try_for_each(|edit| apply(edit, &mut *document))?;
        if document.value() == before {
            return Ok(text.into());
        }
        let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        Ok(disk::with_line_ends_of(text, &format!("{mark}{}", json::unmasked(&document.to_string()))))
    }

    /// Each of our servers by name, as the file has it now.
    pub fn servers_in(&self, file: &Path) -> Result<Vec<(String, Value)>> {
        let whole = self.syntax.read(file)?;
        let servers = self.edits.iter().filter(|edit| edit.kind == Kind::Server);
        Ok(servers
            .filter_map(|edit| Some((edit.path.last()?.clone(), lookup(&whole, &edit.path)?.clone())))
            .collect())
    }

    /// What a user would have to add by hand.
    pub fn by_hand(&self) -> String {
        let alone = self.added_to("").unwrap_or_default();
        match self.syntax.parse(&alone) {
            Ok(document) if self.syntax != Syntax::Toml => document.value().to_string(),
            _ => alone.trim().replace('\n', " ⏎ "),
        }
    }
}

impl Syntax {
    fn parse(self, text: &str) -> Result<Box<dyn Document>, Cause> {
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        Ok(match self {
            Self::Toml => Box::new(toml::parse(text)?),
            _ => Box::new(json::parse(text, self == Self::Json5)?),
        })
    }

    /// A missing file is an empty table.
    pub fn read(self, file: &Path) -> Result<Value> {
        let document = self.parse(&disk::read(file)?.unwrap_or_default());
        document.map(|document| document.value()).map_err(|cause| disk::left_alone(file, cause, "repair it"))
    }
}

impl Edit {
    fn add(&self, document: &mut dyn Document) -> Result<(), Cause> {
        let whole = document.value();
        let present = lookup(&whole, &self.path);
        match (&self.kind, present) {
            (Kind::Server, Some(other)) if !self.is_our_server(other) => {
                Err(format!("`{}` starts another program", self.path.join(".")))
            }
            (Kind::Preference | Kind::Frame, Some(_)) => Ok(()),
            (Kind::Server | Kind::Entry | Kind::Preference | Kind::Frame, _) => {
                merge(document, &self.path, present, &self.value)
            }
            (_, Some(Value::Array(items))) if items.iter().any(|item| covers(item, &self.value)) => Ok(()),
            _ => {
                self.places(&whole).iter().rev().for_each(|outdated| document.remove(outdated));
                document.append(&self.path, &self.value)
            }
        }
    }

    fn remove(&self, document: &mut dyn Document, original: Option<&Value>) {
        if self.kind == Kind::Preference
            && original.is_none_or(|original| lookup(original, &self.path).is_some())
        {
            return;
        }
        let original = original.unwrap_or(&Value::Null);
        if self.kind == Kind::Frame && lookup(original, &self.path).is_some() {
            return;
        }
        for mut place in self.places(&document.value()).into_iter().rev() {
            document.remove(&place);
            while place.pop().is_some() && !place.is_empty() && lookup(original, &place).is_none() {
                match lookup(&document.value(), &place) {
                    Some(Value::Object(entries)) if entries.is_empty() => document.remove(&place),
                    Some(Value::Array(items)) if items.is_empty() => document.remove(&place),
                    _ => break,
                }
            }
        }
    }

    /// The paths of what is ours, in the file's order.
    fn places(&self, whole: &Value) -> Vec<Vec<String>> {
        let Some(present) = lookup(whole, &self.path) else { return Vec::new() };
        match self.kind {
            Kind::Server if !self.is_our_server(present) => Vec::new(),
            Kind::Preference if *present != self.value => Vec::new(),
            Kind::Frame if whole.as_object().is_some_and(|keys| keys.len() > 1) => Vec::new(),
            Kind::Server | Kind::Entry | Kind::Preference | Kind::Frame => vec![self.path.clone()],
            Kind::Word => {
                items_where(&self.path, present, |item| *item == self.value).map(|(at, _)| at).collect()
            }
            Kind::Item(mark) => marked(&self.path, present, mark),
        }
    }

    fn is_our_server(&self, server: &Value) -> bool {
        let words = [&server["command"], &server["args"]].into_iter().flat_map(|field| match field {
            Value::Array(words) => words.as_slice(),
            word => std::slice::from_ref(word),
        });
        words
            .filter_map(Value::as_str)
            .any(|word| Path::new(word).file_stem().is_some_and(|name| name == NAME))
            || server.get("args").is_some_and(|arguments| *arguments == self.value["args"])
    }
}

/// Sets only what differs, so that the rest keeps its form.
fn merge(
    document: &mut dyn Document,
    path: &[String],
    present: Option<&Value>,
    wanted: &Value,
) -> Result<(), Cause> {
    match (present, wanted) {
        (Some(present), _) if present == wanted => Ok(()),
        (Some(Value::Object(present)), Value::Object(wanted)) => wanted
            .iter()
            .try_for_each(|(key, value)| merge(document, &below(path, key), present.get(key), value)),
        _ => document.set(path, wanted),
    }
}

/// Whether `present` says all that `wanted` does, and perhaps more.
fn covers(present: &Value, wanted: &Value) -> bool {
    match (present, wanted) {
        (_, Value::Object(wanted)) => wanted.iter().all(|(key, value)| covers(&present[key], value)),
        (Value::Array(present), Value::Array(wanted)) => {
            wanted.iter().all(|w| present.iter().any(|p| covers(p, w)))
        }
        _ => present == wanted,
    }
}

/// The items that hold `mark`. Of a group in which the user has put hooks beside ours, only ours.
fn marked(path: &[String], list: &Value, mark: &str) -> Vec<Vec<String>> {
    let is_marked = |item: &Value| item.to_string().contains(mark);
    let places = items_where(path, list, is_marked).flat_map(|(at, item)| {
        match item["hooks"].as_array().is_some_and(|group| !group.iter().all(is_marked)) {
            true => marked(&below(&at, "hooks"), &item["hooks"], mark),
            false => vec![at],
        }
    });
    places.collect()
}

fn items_where<'a>(
    path: &'a [String],
    list: &'a Value,
    is_wanted: impl Fn(&Value) -> bool,
) -> impl Iterator<Item = (Vec<String>, &'a Value)> {
    let items = list.as_array().into_iter().flatten().enumerate();
    items.filter(move |(_, item)| is_wanted(item)).map(|(index, item)| (below(path, index), item))
}

fn below(path: &[String], step: impl ToString) -> Vec<String> {
    [path, &[step.to_string()]].concat()
}

fn lookup<'a>(whole: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter()
        .try_fold(whole, |value, step| value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?)))
}

#[cfg(test)]
mod tests;
