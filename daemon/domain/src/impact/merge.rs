//! Adds to one provider's impact what a second found beyond it.

use std::collections::{HashMap, HashSet};

use proto::{Impact, RepoPath, Symbol, SymbolId};

use super::rank::site;

/// Where both know a thing, `own` has the last word. The blind spots of `other` are not taken, since
/// `own` names what it missed itself.
pub fn supplement(own: &mut Impact, other: Impact) {
    let mut namesakes: HashMap<(&RepoPath, &str), Vec<&Symbol>> = HashMap::new();
    for symbol in own.symbols.iter().map(|changed| &changed.symbol) {
        namesakes.entry(short_name(&symbol.id)).or_default().push(symbol);
    }
    // Providers qualify nested names differently, so the place decides too.
    let mut aliases: HashMap<SymbolId, SymbolId> = HashMap::new();
    let mut new_symbols = Vec::new();
    for changed in &other.symbols {
        let Symbol { id, line, end_line, .. } = &changed.symbol;
        let mut namesakes = namesakes.get(&short_name(id)).into_iter().flatten();
        match namesakes.find(|own| own.id == *id || (own.line <= *end_line && *line <= own.end_line)) {
            Some(same) => drop(aliases.insert(id.clone(), same.id.clone())),
            None => new_symbols.push(changed.clone()),
        }
    }
    own.symbols.extend(new_symbols);

    for (known, found) in [
        (&mut own.callers, other.callers),
        (&mut own.possible_callers, other.possible_callers),
        (&mut own.uses, other.uses),
        (&mut own.callees, other.callees),
    ] {
        let mut sites: HashSet<_> = known.iter().map(site).collect();
        for mut link in found {
            link.symbol = aliases.get(&link.symbol).cloned().unwrap_or(link.symbol);
            if sites.insert(site(&link)) {
                known.push(link);
            }
        }
    }
    let ends: HashSet<_> = own.tests.iter().map(|test| (test.path.clone(), test.span[1])).collect();
    own.tests
        .extend(other.tests.into_iter().filter(|test| !ends.contains(&(test.path.clone(), test.span[1]))));
}

fn short_name(id: &SymbolId) -> (&RepoPath, &str) {
    (&id.path, id.name.rsplit('.').next().unwrap_or_default())
}
