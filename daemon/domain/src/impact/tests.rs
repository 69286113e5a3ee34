use proto::limits::CALLERS;
use proto::*;

use super::*;
use crate::testing::changed;

fn id(name: &str) -> SymbolId {
    SymbolId { path: "lib.py".into(), name: name.into() }
}

fn symbol(name: &str, change: SymbolChange) -> ChangedSymbol {
    let symbol = Symbol { id: id(name), kind: SymbolKind::Function, line: 3, end_line: 9 };
    ChangedSymbol { symbol, change, is_public: true, renamed_to: None, is_compatible: false, is_tested: None }
}

fn call(path: &str, line: usize, name: &str) -> Link {
    Link {
        path: path.into(),
        name: format!("at_{line}"),
        line,
        span: [line.saturating_sub(4), line + 4],
        symbol: id(name),
        confidence: Confidence::Certain,
        reason: "imported".into(),
        in_test: path.starts_with("test"),
        breakage: None,
    }
}

fn broken(link: Link, doubt: Option<&str>) -> Link {
    let cause = "it is given 1 argument, and takes 2".into();
    Link { breakage: Some(Breakage { cause, doubt: doubt.map(Into::into) }), ..link }
}

fn import(path: &str, module: &str, target: Option<&str>) -> NewImport {
    NewImport {
        moved_from: None,
        path: path.into(),
        line: 1,
        module: module.into(),
        target: target.map(Into::into),
        cycle: None,
    }
}

/// The change replaces line 20 of `edited.py`.
fn concluded(impact: Impact, trusted: &RepoConfig) -> (Impact, Checks) {
    let hunks = vec![Hunk { base_line: 20, removed: 1, candidate_line: 20, added: 1 }];
    let files = [ChangedFile { hunks, ..changed("edited.py", Some(""), Some("")) }];
    conclude(impact, &files, trusted, |_| Source::new(b"one\ntwo\n"))
}

fn said(impact: Impact, trusted: &RepoConfig) -> Vec<String> {
    let diagnostics = concluded(impact, trusted).1.diagnostics;
    diagnostics.iter().map(|d| format!("{} {} {}: {}", d.level, d.rule_id, d.location(), d.message)).collect()
}

fn sites(links: &[Link]) -> Vec<String> {
    links.iter().map(|link| format!("{} {}:{}", link.symbol.name, link.path, link.line)).collect()
}

#[test]
fn symbols_are_ranked_by_change_then_visibility_then_callers() {
    let mut test = symbol("test_gone", SymbolChange::Removed);
    test.symbol.kind = SymbolKind::Test;
    let symbols = vec![
        test,
        symbol("added", SymbolChange::Added),
        ChangedSymbol { is_public: false, ..symbol("private", SymbolChange::BodyChanged) },
        symbol("lonely", SymbolChange::BodyChanged),
        symbol("popular", SymbolChange::BodyChanged),
        symbol("gone", SymbolChange::Removed),
        symbol("gone", SymbolChange::Removed),
    ];
    let callers = vec![call("a.py", 1, "private"), call("a.py", 2, "popular")];
    let (impact, _) = concluded(Impact { symbols, callers, ..Impact::default() }, &RepoConfig::default());
    let names: Vec<&str> = impact.symbols.iter().map(|changed| &*changed.symbol.id.name).collect();
    assert_eq!(names, ["gone", "popular", "lonely", "private", "added", "test_gone"]);
}

#[test]
fn broken_callers_lead_and_the_rest_take_turns() {
    let likely = |link| Link { confidence: Confidence::Likely, ..link };
    let impact = Impact {
        symbols: vec![symbol("g", SymbolChange::BodyChanged), symbol("f", SymbolChange::SignatureChanged)],
        callers: vec![
            likely(call("a.py", 1, "f")),
            call("test_a.py", 1, "f"),
            call("edited.py", 1, "f"),
            call("z.py", 9, "g"),
            likely(call("z.py", 1, "f")),
            call("z.py", 1, "f"),
            broken(call("test_z.py", 1, "f"), None),
        ],
        possible_callers: vec![call("z.py", 9, "g"), call("y.py", 1, "g")],
        ..Impact::default()
    };
    let (impact, _) = concluded(impact, &RepoConfig::default());
    let expected = ["f test_z.py:1", "f z.py:1", "g z.py:9", "f edited.py:1", "f test_a.py:1", "f a.py:1"];
    assert_eq!(sites(&impact.callers), expected);
    assert_eq!(sites(&impact.possible_callers), ["g y.py:1"]);
}

#[test]
fn a_cut_is_counted_and_loses_no_diagnostic() {
    let uses = (0..trim::OTHER_LINKS + 1).map(|n| broken(call(&format!("{n}.py"), 1, "f"), None)).collect();
    let callers = (1..=CALLERS + 2).map(|line| call("a.py", line, "f")).collect();
    let impact =
        Impact { symbols: vec![symbol("f", SymbolChange::Removed)], uses, callers, ..Impact::default() };
    let (impact, checks) = concluded(impact, &RepoConfig::default());
    assert_eq!((impact.callers.len(), impact.uses.len()), (CALLERS, trim::OTHER_LINKS));
    assert!(impact.blind_spots[0].message.ends_with("leaves out 2 callers, 1 use."));
    assert_eq!(checks.diagnostics.len(), trim::OTHER_LINKS + 1);
    assert_eq!(checks.diagnostics[0].excerpt.as_ref().unwrap().lines, ["one", "two"]);
}

#[test]
fn only_an_undoubted_use_of_a_removed_symbol_is_an_error() {
    let impact = Impact {
        symbols: vec![ChangedSymbol { renamed_to: Some(id("g")), ..symbol("f", SymbolChange::Removed) }],
        callers: vec![broken(call("a.py", 1, "f"), None), call("c.py", 1, "f")],
        uses: vec![
            broken(call("a.py", 1, "f"), Some("x")),
            broken(call("b.py", 2, "f"), Some("it is guarded")),
        ],
        possible_callers: vec![broken(call("d.py", 1, "f"), None)],
        ..Impact::default()
    };
    assert_eq!(
        said(impact.clone(), &RepoConfig::default()),
        [
            "ERROR removed-symbol-used a.py:1: `f` is still called here, but was removed from lib.py:3 and is now `g`",
            "WARNING removed-symbol-used b.py:2: `f` is still used here, but was removed from lib.py:3 and is now `g`. It may still work: it is guarded",
        ]
    );
    let ignore_diagnostics = [(REMOVED_SYMBOL_USED.into(), vec!["a.py".into()])].into();
    assert_eq!(said(impact, &RepoConfig { ignore_diagnostics, ..RepoConfig::default() }).len(), 1);
}

#[test]
fn a_symbol_that_moved_is_named_with_its_new_file() {
    let renamed_to = Some(SymbolId { path: "new.py".into(), ..id("g") });
    let impact = Impact {
        symbols: vec![ChangedSymbol { renamed_to, ..symbol("f", SymbolChange::Removed) }],
        callers: vec![broken(call("a.py", 1, "f"), None)],
        ..Impact::default()
    };
    assert!(said(impact, &RepoConfig::default())[0].ends_with("and is now `g` in new.py"));
}

#[test]
fn a_changed_signature_names_its_broken_and_its_untouched_callers() {
    let compatible = ChangedSymbol { is_compatible: true, ..symbol("g", SymbolChange::SignatureChanged) };
    let mut callers = [14, 18, 20, 23].map(|line| call("edited.py", line, "f")).to_vec();
    callers.extend([call("a.py", 1, "f"), broken(call("b.py", 1, "f"), None), call("c.py", 1, "g")]);
    let symbols = vec![symbol("f", SymbolChange::SignatureChanged), compatible];
    assert_eq!(
        said(Impact { symbols, callers, ..Impact::default() }, &RepoConfig::default()),
        [
            "WARNING signature-callers a.py:1: The signature of `f` changed at lib.py:3, and this call was not touched, nor 2 others: edited.py:14, edited.py:23",
            "ERROR signature-callers b.py:1: The signature of `f` changed at lib.py:3: here it is given 1 argument, and takes 2",
            "NOTE signature-callers c.py:1: The signature of `g` gained optional parameters at lib.py:3, and this call was not touched",
        ]
    );
}

#[test]
fn untested_symbols_are_one_note_for_each_file_that_is_no_test() {
    let tested = |name, is_tested| ChangedSymbol { is_tested, ..symbol(name, SymbolChange::Added) };
    let mut symbols = vec![tested("helper", Some(false)), tested("c", Some(true)), tested("d", None)];
    symbols[0].symbol.id.path = "tests/test_a.py".into();
    symbols.extend([tested("a", Some(false)), tested("b", Some(false))]);
    assert_eq!(
        said(Impact { symbols, ..Impact::default() }, &RepoConfig::default()),
        ["NOTE untested-change lib.py:3: No test was found to reach `a`, `b`"]
    );
}

#[test]
fn a_cycle_is_as_grave_as_its_language_makes_it() {
    let cyclic = |path, through: &[&str], harm| NewImport {
        cycle: Some(Cycle { through: through.iter().map(|&step| step.into()).collect(), harm }),
        ..import(path, "b", Some(through[0]))
    };
    let imports = vec![
        cyclic("a.py", &["b.py", "a.py"], CycleHarm::LoadOrder),
        cyclic("a.rs", &["b.rs"], CycleHarm::Coupling),
        cyclic("a/a.go", &["b", "a"], CycleHarm::DoesNotCompile),
    ];
    assert_eq!(
        said(Impact { imports, ..Impact::default() }, &RepoConfig::default()),
        [
            "WARNING import-cycle a.py:1: Importing `b` closes a cycle, so a module may run before what it imports: a.py → b.py → a.py",
            "NOTE import-cycle a.rs:1: Importing `b` closes a cycle: a.rs → b.rs → a.rs",
            "ERROR import-cycle a/a.go:1: Importing `b` closes a cycle, which does not compile: a/a.go → b → a",
        ]
    );
}

#[test]
fn a_layer_rule_matches_targets_by_pattern_and_outside_modules_by_name() {
    let must_not_import = vec!["db/**".into(), "tokio".into()];
    let layers =
        vec![LayerRule { paths: vec!["core/".into()], must_not_import, reason: Some("no I/O".into()) }];
    let trusted = RepoConfig { layers, ..RepoConfig::default() };
    let breaches = |import| said(Impact { imports: vec![import], ..Impact::default() }, &trusted);
    assert_eq!(
        breaches(import("core/a", "db.sql", Some("db/sql.py"))),
        ["ERROR layer-rule core/a:1: A layer rule forbids this file to import `db.sql` (db/sql.py): no I/O"]
    );
    for module in ["tokio", "tokio::fs", "tokio.fs", "tokio/fs", r"tokio\fs"] {
        assert_eq!(breaches(import("core/a", module, None)).len(), 1, "{module}");
    }
    assert_eq!(breaches(import("core/a", "x/db", Some("db"))).len(), 1);
    for allowed in [
        import("core/a", "tokio_util", None),
        import("web/a", "tokio", None),
        import("core/a", "db", Some("core/db")),
    ] {
        assert_eq!(breaches(allowed), [""; 0]);
    }
}

#[test]
fn no_secret_survives_in_a_name_a_reason_or_a_message() {
    let key = format!("AKIA{}", "Q7X2".repeat(4));
    let link = Link { name: key.clone(), reason: key.clone(), ..broken(call("a.py", 1, &key), Some(&key)) };
    let impact = Impact {
        symbols: vec![ChangedSymbol { renamed_to: Some(id(&key)), ..symbol(&key, SymbolChange::Removed) }],
        callers: vec![link],
        imports: vec![import("a.py", &key, None)],
        blind_spots: vec![Warning::new(WarningCode::FILES_NOT_PARSED, &key)],
        ..Impact::default()
    };
    let (impact, checks) = concluded(impact, &RepoConfig::default());
    assert_eq!(checks.diagnostics.len(), 1);
    assert!(!format!("{impact:?}{:?}", checks.diagnostics).contains(&key));
}

#[test]
fn a_second_provider_adds_only_what_the_first_lacks() {
    let with = |symbols: &[&str], callers| Impact {
        symbols: symbols.iter().map(|name| symbol(name, SymbolChange::BodyChanged)).collect(),
        callers,
        ..Impact::default()
    };
    let mut own = with(&["A.B.f"], vec![call("a.py", 1, "A.B.f")]);
    let found = vec![call("a.py", 1, "B.f"), call("b.py", 1, "B.f"), call("c.py", 1, "g")];
    supplement(&mut own, with(&["B.f", "g"], found));
    assert_eq!(own.symbols.len(), 2);
    assert_eq!(sites(&own.callers), ["A.B.f a.py:1", "A.B.f b.py:1", "g c.py:1"]);
}
