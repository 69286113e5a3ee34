//! Says which uses a changed signature has broken, and what stands against being sure of that.

use proto::text::count;
use proto::{Breakage, SymbolChange};

use super::Graph;
use super::changes::Change;
use super::uses::Use;
use crate::codebase::FileId;
use crate::languages::Modules;
use crate::outline::{Need, Usage};
use crate::resolve::Basis;

impl Graph<'_> {
    /// A use, from another module, of what has lost its `export`.
    pub(super) fn shut_out(&self, change: &Change, found: &Use) -> Option<Breakage> {
        let (file, basis) = (change.id.file, found.basis?);
        let outline = self.code.outline(file);
        let definition = &outline[change.id.def];
        let is_hidden =
            self.now.with(change.earlier?, |old| old.traits.is_public) && !definition.traits.is_public;
        // `export { name }` and `module.exports = { name }` read it at the top level.
        let is_listed = outline
            .references_to(definition.word)
            .iter()
            .any(|it| it.within.is_none() && it.usage == Usage::Read);
        let is_module_level = self.code.rules(file).modules == Modules::Node && definition.parent.is_none();
        (is_hidden && is_module_level && !is_listed && found.file != file).then(|| Breakage {
            cause: "it is no longer exported".into(),
            doubt: doubt_about_use(found, basis).map(Into::into),
        })
    }

    /// A call whose number of arguments fitted the old signature, and fits no longer.
    pub(super) fn misfit(&self, change: &Change, found: &Use) -> Option<Breakage> {
        let (Usage::Call(Some(arguments)), SymbolChange::SignatureChanged) =
            (found.reference.usage, change.symbol.change)
        else {
            return None;
        };
        let (basis, earlier) = (found.basis.filter(|basis| *basis != Basis::Override)?, change.earlier?);
        let called = self.now.targets(found.file, &found.reference);
        let mut functions =
            called.iter().filter(|it| it.definition().is_some_and(|id| self.now.kind(id).is_callable()));
        let fitted =
            self.now.with(earlier, |old| old.accepts(arguments, false) || old.accepts(arguments, true));
        if !fitted
            || !self.now.kind(change.id).is_callable()
            || functions.any(|it| self.now.accepts(*it, arguments))
        {
            return None;
        }
        let (takes, is_decorated) = self.now.with(change.id, |new| {
            let with = |need| new.parameters.iter().filter(|it| it.need == need).count();
            let takes = match (with(Need::Required), with(Need::Optional), with(Need::Rest)) {
                (least, _, 1..) => format!("at least {least}"),
                (least, 0, _) => least.to_string(),
                (least, optional, _) => format!("{least} to {}", least + optional),
            };
            (takes, new.traits.is_decorated)
        });
        let language = |file: FileId| self.code[file].language.map(|language| language.name);
        let rules = self.code.rules(change.id.file);
        let is_open = self.now.owners(change.id).into_iter().any(|owner| self.now.lineage(owner).is_open);
        let doubts = [
            (is_decorated && !rules.is_typed, "a decorator may supply arguments"),
            (language(change.id.file) == Some("C++"), "a declaration may give default arguments"),
            (language(found.file) == Some("JavaScript"), "JavaScript checks no arguments"),
            (rules.has_overloads() && is_open, "an outside supertype may overload it"),
            (self.code.outline(change.id.file).fault.is_some(), "its file does not parse"),
        ];
        let doubt = doubt_about_use(found, basis).or(first_that_holds(doubts));
        let cause = format!("it is given {}, and takes {takes}", count(arguments.into(), "argument"));
        Some(Breakage { cause, doubt: doubt.map(Into::into) })
    }
}

pub(super) fn doubt_about_use(found: &Use, basis: Basis) -> Option<&'static str> {
    match basis {
        _ if found.reference.is_guarded => Some("the code expects that it may fail"),
        Basis::Override | Basis::Element => Some("the receiver's type is inferred"),
        _ => found.is_one_of_several.then_some("another definition may be meant"),
    }
}

pub(super) fn first_that_holds(
    doubts: impl IntoIterator<Item = (bool, &'static str)>,
) -> Option<&'static str> {
    doubts.into_iter().find(|(holds, _)| *holds).map(|(_, doubt)| doubt)
}
