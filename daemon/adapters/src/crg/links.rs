//! Builds an impact from the graph: the changed definitions, and what CRG links to each.

use app::ports::Objects;
use domain::source::Source;
use domain::{gaps, purpose};
use proto::text::count;
use proto::{
    ChangedFile, ChangedSymbol, Confidence, FileKind, FileVersion, Impact, Link, RelatedTest, Result, Symbol,
    SymbolId, SymbolKind, Warning, WarningCode,
};

use super::changed;
use super::graph::{Graph, Node};

/// Each costs three queries.
const FOLLOWED_SYMBOLS: usize = 500;
/// CRG links a call of one of these to its class.
const CONSTRUCTORS: [&str; 3] = ["__init__", "__new__", "constructor"];

const NEVER_SEEN: &str = "CRG does not see removed or renamed symbols, changed signatures or new imports, so \
    nothing was checked for them. It misses many calls of methods, and says nothing of syntax errors or of \
    callers in the folders that it skips, such as `vendor`.";

pub fn impact(graph: &mut Graph, files: &[ChangedFile], objects: &dyn Objects) -> Result<Impact> {
    let (mut impact, mut unread) = (Impact::default(), Vec::new());
    let source = |version: &Option<FileVersion>| {
        let bytes = version.as_ref().map(|version| objects.read(&version.object_id)).transpose()?;
        Result::<_>::Ok(Source::new(&bytes.unwrap_or_default()))
    };
    let may_hold_code = |file: &&ChangedFile| file.kind.is_served() || file.kind == FileKind::TooLarge;
    for file in files.iter().filter(|file| file.candidate.is_some()).filter(may_hold_code) {
        let mut nodes = graph.query("file_summary", &file.path.text())?;
        if nodes.is_empty() {
            unread.push(&file.path);
            continue;
        }
        nodes.retain(|node| node.kind.is_some() && node.path == file.path);
        let spans: Vec<[usize; 2]> = nodes.iter().map(|node| node.span).collect();
        for (index, change) in
            changed::touched(&spans, &file.hunks, &source(&file.base)?, &source(&file.candidate)?)
        {
            let Node { path, name, kind, span: [line, end_line], target, .. } = &nodes[index];
            let (id, kind) =
                (SymbolId { path: path.clone(), name: name.clone() }, kind.unwrap_or(SymbolKind::Function));
            if kind == SymbolKind::Test {
                impact.tests.push(related_test(
                    &nodes[index],
                    Confidence::Certain,
                    "the change edits it".into(),
                ));
            } else if impact.symbols.len() < FOLLOWED_SYMBOLS {
                follow(graph, &id, target, &mut impact)?;
            }
            impact.symbols.push(ChangedSymbol {
                symbol: Symbol { id, kind, line: *line, end_line: *end_line },
                change,
                // CRG does not record visibility.
                is_public: !name.split('.').any(|part| part.starts_with('_') && !part.ends_with("__")),
                renamed_to: None,
                is_compatible: false,
                // With so many calls missed, finding no test says nothing.
                is_tested: None,
            });
        }
    }
    impact.tests.sort_by_key(|test| test.confidence);

    let unfollowed = impact.symbols.len().saturating_sub(FOLLOWED_SYMBOLS);
    let cut = [(unfollowed, "changed symbol"), (graph.unanswered, "question"), (graph.omitted, "link")];
    let cut = cut.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun));
    let spots = [
        Some(Warning::new(WarningCode::INDEX_INCOMPLETE, NEVER_SEEN)),
        gaps::listing(WarningCode::LANGUAGE_NOT_INDEXED, "CRG did not read", unread),
        gaps::listing(WarningCode::INDEX_INCOMPLETE, "CRG's answer leaves out", cut),
    ];
    impact.blind_spots = spots.into_iter().flatten().collect();
    Ok(impact)
}

fn follow(graph: &mut Graph, symbol: &SymbolId, target: &str, impact: &mut Impact) -> Result<()> {
    let mut callers = graph.query("callers_of", target)?;
    if let Some((class, _)) = target.rsplit_once('.').filter(|(_, method)| CONSTRUCTORS.contains(method)) {
        callers.extend(graph.query("callers_of", class)?);
    }
    for caller in callers {
        let Some((path, line)) = caller.call.clone() else { continue };
        let list = if caller.is_guess { &mut impact.possible_callers } else { &mut impact.callers };
        list.push(Link { path, line, ..link(caller, symbol) });
    }
    impact.callees.extend(graph.query("callees_of", target)?.into_iter().map(|callee| link(callee, symbol)));
    for test in graph.query("tests_for", target)? {
        let (confidence, how) = match (test.is_guess, test.is_indirect) {
            (true, _) => (Confidence::Possible, "by its name"),
            (false, true) => (Confidence::Possible, "through other calls"),
            (false, false) => (Confidence::Likely, "directly"),
        };
        impact.tests.push(related_test(
            &test,
            confidence,
            format!("CRG links it to `{}` {how}", symbol.name),
        ));
    }
    Ok(())
}

/// Never certain: CRG also resolves a call to whatever has the same name.
fn link(far: Node, symbol: &SymbolId) -> Link {
    let (confidence, reason) = match far.is_guess {
        true => (Confidence::Possible, "CRG matched the name"),
        false => (Confidence::Likely, "CRG resolved the call"),
    };
    Link {
        in_test: far.kind == Some(SymbolKind::Test) || purpose::is_test(&far.path),
        path: far.path,
        name: far.name,
        line: far.span[0],
        span: far.span,
        symbol: symbol.clone(),
        confidence,
        reason: reason.into(),
        breakage: None,
    }
}

fn related_test(test: &Node, confidence: Confidence, reason: String) -> RelatedTest {
    RelatedTest { path: test.path.clone(), name: test.name.clone(), span: test.span, confidence, reason }
}
