//! What a change touches, and what the snapshot holds under a name.

use std::collections::HashMap;

use proto::method::{ReviewImpact, SymbolPage};
use proto::text::count;
use proto::{
    ChangedSymbol, Confidence, Impact, Link, NewImport, RepoPath, SymbolChange, SymbolId, SymbolKind,
    TOP_LEVEL,
};

use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, paint};

/// The lists are ranked, so their heads are what matters. `--json` has the rest.
const SYMBOLS: usize = 40;
const LINKS_OF_A_SYMBOL: usize = 6;
const TESTS: usize = 10;
const IMPORTS: usize = 15;

pub fn impact(reply: &ReviewImpact) -> String {
    let Impact { symbols, callers, tests, imports, blind_spots, .. } = &reply.impact;
    let mut page = Page::default();
    let totals =
        [(symbols.len(), "changed symbol"), (callers.len(), "caller"), (tests.len(), "related test")];
    let totals = totals.map(|(number, noun)| count(number, noun)).join(", ");
    let totals = paint(DIM, format!("{totals}; provider {}", reply.provider));
    page.line(0, format!("{}  {totals}", paint(BOLD, format!("Review {}", reply.review_id))));

    let mut inbound = inbound(&reply.impact);
    for changed in symbols.iter().take(SYMBOLS) {
        // Overloads share their callers, which are shown once.
        symbol_with_links(&mut page, changed, inbound.remove(&changed.symbol.id).unwrap_or_default());
    }
    page.gap().more(0, symbols.len(), SYMBOLS);

    if !tests.is_empty() {
        let rows = tests.iter().take(TESTS).map(|test| {
            vec![place(&test.path, test.span[0]), function(&test.name), paint(DIM, &test.reason)]
        });
        page.heading("Tests").table(2, rows).more(2, tests.len(), TESTS);
    }
    if !imports.is_empty() {
        let rows = imports.iter().take(IMPORTS).map(import_row);
        page.heading("New imports").table(2, rows).more(2, imports.len(), IMPORTS);
    }
    format!("{}\n", page.warnings("Blind spots", blind_spots).finish().trim_end())
}

/// For each symbol, the lines that depend on it and what each does with it: broken ones first.
fn inbound(impact: &Impact) -> HashMap<&SymbolId, Vec<(&Link, &'static str)>> {
    let mut inbound: HashMap<_, Vec<_>> = HashMap::new();
    for (links, verb) in
        [(&impact.callers, "call"), (&impact.uses, "use"), (&impact.possible_callers, "maybe")]
    {
        links.iter().for_each(|link| inbound.entry(&link.symbol).or_default().push((link, verb)));
    }
    inbound.values_mut().for_each(|links| links.sort_by_key(|(link, _)| link.breakage.is_none()));
    inbound
}

fn symbol_with_links(page: &mut Page, changed: &ChangedSymbol, links: Vec<(&Link, &str)>) {
    let change = match changed.change {
        SymbolChange::Removed => paint(RED, "removed  "),
        SymbolChange::SignatureChanged => paint(YELLOW, "signature"),
        SymbolChange::BodyChanged => paint(PLAIN, "body     "),
        SymbolChange::Added => paint(GREEN, "added    "),
    };
    let symbol = &changed.symbol;
    let remarks = [
        (symbol.kind != SymbolKind::Function).then(|| symbol.kind.to_string()),
        changed.renamed_to.as_ref().map(|new| format!("now {}", new.name)),
        changed.is_compatible.then(|| "only optional parameters added".into()),
        (changed.is_tested == Some(false)).then(|| "no test reaches it".into()),
    ];
    let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let remarks = if remarks.is_empty() { remarks } else { paint(DIM, remarks) };
    let (name, place) = (paint(BOLD, &symbol.id.name), place(&symbol.id.path, symbol.line));
    page.gap().line(0, format!("{change}  {name}  {place}  {remarks}"));

    let rows = links.iter().take(LINKS_OF_A_SYMBOL).map(|(link, verb)| {
        vec![paint(DIM, verb), self::place(&link.path, link.line), function(&link.name), remark(link)]
    });
    page.table(2, rows).more(2, links.len(), LINKS_OF_A_SYMBOL);
}

fn remark(link: &Link) -> String {
    match (&link.breakage, link.confidence) {
        (Some(broken), _) if broken.doubt.is_none() => paint(RED, format!("broken: {}", broken.cause)),
        (Some(broken), _) => paint(YELLOW, format!("may be broken: {}", broken.cause)),
        (None, Confidence::Certain) => String::new(),
        (None, confidence) => paint(DIM, format!("{confidence}: {}", link.reason)),
    }
}

fn import_row(import: &NewImport) -> Vec<String> {
    let target =
        import.target.as_ref().map_or("outside the repository".into(), |target| format!("→ {target}"));
    let cycle = if import.cycle.is_some() { paint(YELLOW, "closes a cycle") } else { String::new() };
    vec![place(&import.path, import.line), paint(PLAIN, &import.module), paint(DIM, target), cycle]
}

pub fn symbol(reply: &SymbolPage) -> String {
    let mut page = Page::default();
    for definition in &reply.definitions {
        let symbol = &definition.symbol;
        let (name, kind) = (paint(BOLD, &symbol.id.name), paint(DIM, symbol.kind));
        page.gap().line(0, format!("{name}  {}  {kind}", place(&symbol.id.path, symbol.line)));
        for row in definition.text.lines() {
            page.line(0, paint(PLAIN, row));
        }
    }
    if let Some(total) = reply.total_callers {
        let (callers, definitions) = (count(total, "caller"), count(reply.total_definitions, "definition"));
        page.heading(&format!("{callers} of {definitions}"));
    }
    for site in &reply.callers {
        let link = &site.link;
        let callee = match reply.total_definitions {
            0 | 1 => String::new(),
            _ => paint(DIM, format!("→ {} in {}  ", link.symbol.name, link.symbol.path)),
        };
        let caller = format!("{}  {}", place(&link.path, link.line), function(&link.name));
        page.line(2, format!("{caller}  {callee}{}", remark(link))).line(6, paint(PLAIN, &site.text));
    }
    page.warnings("Blind spots", &reply.blind_spots);
    if let Some(cursor) = &reply.next_cursor {
        page.gap().line(0, paint(DIM, format!("There is more: add `--cursor {cursor}`.")));
    }
    page.finish()
}

fn place(path: &RepoPath, line: usize) -> String {
    paint(CYAN, format!("{path}:{line}"))
}

fn function(name: &str) -> String {
    if name == TOP_LEVEL { paint(DIM, "top level") } else { paint(PLAIN, name) }
}
