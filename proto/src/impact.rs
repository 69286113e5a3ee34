//! What a change touches beyond its own lines: symbols, the code that uses them, tests and imports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{RepoPath, Warning};

/// The name of a caller that stands in no function.
pub const TOP_LEVEL: &str = "<module>";

/// Each list has its most important entries first. Lines count from 1, in the candidate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Impact {
    pub symbols: Vec<ChangedSymbol>,
    /// One for each line that calls a changed symbol, tests included.
    pub callers: Vec<Link>,
    /// Calls that share a changed symbol's name, and of which no more is known.
    pub possible_callers: Vec<Link>,
    /// Lines that name a changed symbol without calling it: imports, annotations, callbacks.
    pub uses: Vec<Link>,
    /// The definitions that changed functions call.
    pub callees: Vec<Link>,
    pub tests: Vec<RelatedTest>,
    /// The imports that changed files gained.
    pub imports: Vec<NewImport>,
    /// What the provider could not see.
    pub blind_spots: Vec<Warning>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SymbolId {
    pub path: RepoPath,
    /// Qualified with dots, as in `Cart.total`. Overloads share one.
    pub name: String,
}

/// A definition, and where it stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Symbol {
    #[serde(flatten)]
    pub id: SymbolId,
    pub kind: SymbolKind,
    /// The first line, decorators included.
    pub line: usize,
    /// The last line.
    pub end_line: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "lowercase")]
pub enum SymbolKind {
    Function,
    Type,
    Variable,
    Test,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangedSymbol {
    /// One that was removed has its place in the base.
    #[serde(flatten)]
    pub symbol: Symbol,
    pub change: SymbolChange,
    /// Whether code outside its file or package is meant to use it.
    pub is_public: bool,
    /// The added symbol that has this removed one's code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_to: Option<SymbolId>,
    /// For a changed signature: it only gained optional parameters.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_compatible: bool,
    /// Whether calls lead from a test to it. Absent where the search gave no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_tested: Option<bool>,
}

/// From the riskiest to the safest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum SymbolChange {
    Removed,
    SignatureChanged,
    BodyChanged,
    Added,
}

/// From the surest to the least sure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "lowercase")]
pub enum Confidence {
    /// It follows from scopes, imports and declared types.
    Certain,
    /// It rests on an inferred type, or on which override runs.
    Likely,
    /// Only a name matches.
    Possible,
}

/// The far end of a call or a use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    pub path: RepoPath,
    /// The innermost function there, qualified with dots, or `<module>`.
    pub name: String,
    /// Of the call or use; for a callee, of its name.
    pub line: usize,
    /// The first and last line of that function.
    pub span: [usize; 2],
    /// The near end.
    pub symbol: SymbolId,
    pub confidence: Confidence,
    pub reason: String,
    /// Whether the far end is test code.
    pub in_test: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breakage: Option<Breakage>,
}

/// Why a line no longer works after the change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Breakage {
    pub cause: String,
    /// Why it might work after all. Absent where that is ruled out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RelatedTest {
    pub path: RepoPath,
    /// `<module>` where only the file is known to be related.
    pub name: String,
    /// Its first and last line.
    pub span: [usize; 2],
    pub confidence: Confidence,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewImport {
    pub path: RepoPath,
    pub line: usize,
    /// As the file spells it.
    pub module: String,
    /// The file, or the package's folder, that it leads to. Absent for what is not in the repository.
    pub target: Option<RepoPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle: Option<Cycle>,
    /// Where its file lay, if the import is new only to this folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<RepoPath>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cycle {
    /// From the import's target back to the importer.
    pub through: Vec<RepoPath>,
    pub harm: CycleHarm,
}

/// What a cycle of imports does in the importer's language.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum CycleHarm {
    DoesNotCompile,
    /// One module may run before the other has defined its names.
    LoadOrder,
    Coupling,
}

/// What the snapshot holds under one name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sightings {
    pub definitions: Vec<Symbol>,
    /// Certain ones first, possible ones last.
    pub callers: Vec<Link>,
    pub blind_spots: Vec<Warning>,
}
