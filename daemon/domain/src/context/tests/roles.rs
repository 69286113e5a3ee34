use SectionKind::*;

use super::*;

#[test]
fn correctness_gets_whole_functions_then_broken_callers_first_and_callees() {
    let mut scene = cart(30);
    let key = ["AKIA", "Q7X2Q7X2Q7X2Q7X2"].concat();
    scene.keep("short.py", &format!("import x\ndef buy():\n    key = '{key}'\n    total()\n"));
    scene.keep("long.py", &format!("def sell():\n{}    total(1)\n", "    wait()\n".repeat(38)));
    scene.keep("sums.py", "def add_up():\n    return 0\n");
    let breakage = Some(Breakage { cause: "too many arguments".into(), doubt: None });
    scene.impact().callers =
        vec![link("short.py", "buy", 4, [2, 4]), Link { breakage, ..link("long.py", "sell", 40, [1, 40]) }];
    scene.impact().callees = vec![link("sums.py", "add_up", 1, [1, 2]); 2];

    assert!(scene.text("correctness", Diff).contains("1   def total(items):"));
    assert!(!scene.text("architecture", Diff).contains("def total"));
    assert_eq!(
        scene.text("correctness", Callers).lines().map(str::trim).collect::<Vec<_>>(),
        [
            "sell (long.py:40) calls total [certain: imported] BROKEN: too many arguments",
            "37       wait()",
            "38       wait()",
            "39       wait()",
            "40       total(1)",
            "buy (short.py:4) calls total [certain: imported]",
            "2   def buy():",
            "3       key = '[REDACTED:aws-access-key]'",
            "4       total()",
        ]
    );
    assert_eq!(scene.text("correctness", Callees).matches("def add_up").count(), 1);
    assert!(scene.text("test", Callers).is_empty());
}

#[test]
fn a_call_outside_any_function_is_shown_with_the_lines_beside_it() {
    assert_eq!(crate::context::correctness::call_site(&link("run.py", proto::TOP_LEVEL, 9, [9, 9])), [6, 12]);
}

#[test]
fn security_gets_entry_points_and_sinks() {
    let mut scene = Scene::new();
    let text =
        |end: &str| format!("def total(q):\n    db.execute(q)\n    {end}\ndef other():\n    eval(q)\n");
    scene.edit("cart.py", &text("pass"), &text("os.system(q)"));
    scene.function("cart.py", "total", [1, 3]);
    scene.edit("cli.go", "func main() {\n}\n", "func main() {\n\trun()\n}\n");
    scene.function("cli.go", "main", [1, 3]);
    scene.edit("plain.py", "A = 1\n", "A = 2\n");
    scene.keep("web.py", "@app.post('/pay')\ndef pay():\n    total(q)\ndef plain():\n    total(1)\n");
    scene.impact().callers = vec![link("web.py", "plain", 5, [4, 5]), link("web.py", "pay", 3, [1, 3])];

    assert_eq!(
        scene.text("security", Sinks),
        "cart.py:3 in total (command, new): os.system(q)\ncart.py:2 in total (SQL, unchanged): db.execute(q)"
    );
    let entries = scene.text("security", EntryPoints);
    assert!(entries.starts_with("main (cli.go:1) is changed") && !entries.contains("plain"), "{entries}");
    assert!(
        entries.contains("pay (web.py:3) is an entry point (line 1: @app.post('/pay')) that reaches total")
    );
}

#[test]
fn security_gets_permissions_and_packages() {
    let mut scene = Scene::new();
    scene.edit("views.py", "@login_required\ndef a(): pass\n", "def a(): pass\n");
    scene.edit("moved.py", "check_access()\n", "try:\n    check_access()\n");
    scene.edit(
        ".github/workflows/ci.yml",
        "permissions:\n  contents: read\n",
        "permissions:\n  contents: write\n",
    );
    scene.edit("run", "a\n", "b\n").candidate.as_mut().unwrap().mode = Mode::Executable;
    scene.edit("requirements.txt", "old==1\nsame==1\n", "new==2\nsame==1\n");
    let lock = |version| format!("[[package]]\nname = 'lib'\nversion = '{version}'\n");
    scene.edit("Cargo.lock", &lock("1.0"), &lock("1.1")).kind = FileKind::LockFile;
    scene.edit("uv.lock", &lock("1.0"), "<<<").kind = FileKind::LockFile;

    assert_eq!(
        scene.text("security", Permissions).lines().collect::<Vec<_>>(),
        [
            "views.py:1 (base) check removed: @login_required",
            ".github/workflows/ci.yml:2 right set: contents: write",
            "run is now executable",
            ".github/workflows/ci.yml:2 (base) right or restriction removed: contents: read",
        ]
    );
    assert_eq!(
        scene.text("security", Dependencies),
        "requirements.txt: added new ==2\nrequirements.txt: removed old ==1\nCargo.lock: changed lib 1.0 → 1.1"
    );
    let summaries = scene.text("test", Summary);
    assert!(summaries.contains("Base: 41 bytes. Candidate: 3 bytes."), "{summaries}");
    assert!(
        summaries.contains("Packages: 0 added, 1 changed, 0 removed.")
            && summaries.contains("not be compared")
    );
}

#[test]
fn architecture_gets_binding_rules_cycles_first_and_the_surface() {
    let mut scene = cart(5);
    scene.function("cart.py", "hidden", [1, 2]).is_public = false;
    scene.impact().symbols.iter_mut().for_each(|changed| changed.change = SymbolChange::SignatureChanged);
    add_callers(&mut scene, 1);
    let rule = |path: &str| LayerRule {
        paths: vec![path.into()],
        must_not_import: vec!["web/".into()],
        reason: None,
    };
    scene.bundle.baseline.config.layers = vec![rule("*.py"), rule("db/")];
    let import = NewImport {
        path: "cart.py".into(),
        line: 1,
        module: "os".into(),
        target: None,
        cycle: None,
        moved_from: None,
    };
    let cycle = Some(Cycle { through: vec!["web.py".into()], harm: CycleHarm::LoadOrder });
    scene.impact().imports = vec![
        import.clone(),
        NewImport { module: "web".into(), target: Some("web.py".into()), cycle, ..import },
    ];

    assert_eq!(scene.text("architecture", Layers), "*.py must not import web/. This binds cart.py.");
    let imports = scene.text("architecture", Imports);
    assert!(imports.starts_with("cart.py:1 now imports web (web.py). This closes a cycle"), "{imports}");
    assert!(imports.ends_with("now imports os (outside the repository)"));
    assert_eq!(
        scene.text("architecture", Surface),
        "SIGNATURE_CHANGED function total (cart.py:1); used in 1 other file: shop/buy_0.py"
    );
}

#[test]
fn test_gets_weakened_tests_untested_symbols_and_related_tests() {
    let mut scene = cart(5);
    scene.function("cart.py", "tax", [4, 5]).is_tested = Some(false);
    scene.keep("test_cart.py", "import cart\ndef test_total():\n    assert total([]) == 0\n");
    scene.impact().tests.push(RelatedTest {
        path: "test_cart.py".into(),
        name: "test_total".into(),
        span: [2, 3],
        confidence: Confidence::Certain,
        reason: "calls total".into(),
    });
    scene.bundle.diagnostics.push(Diagnostic {
        rule_id: crate::weakening::SKIPPED.into(),
        level: Level::Warning,
        path: "test_tax.py".into(),
        line: Some(1),
        message: "Skipped.".into(),
        command_id: None,
        excerpt: None,
    });
    assert!(scene.text("test", RelatedTests).ends_with("3       assert total([]) == 0"));
    assert_eq!(scene.text("test", Untested), "BODY_CHANGED function tax (cart.py:4)");
    assert_eq!(scene.text("test", WeakenedTests), scene.text("security", Diagnostics));
    assert!(
        scene.text("test", Diagnostics).is_empty() && scene.text("test", WeakenedTests).contains("Skipped.")
    );
    scene.bundle.diagnostics[0].rule_id = "secret".into();
    assert!(scene.text("test", WeakenedTests).is_empty() && !scene.text("test", Diagnostics).is_empty());
}

#[test]
fn the_brief_follows_the_provider_and_the_language() {
    let mut scene = cart(5);
    let brief = scene.text("test", Brief);
    assert!(
        brief.contains("symbol NAME [--callers]")
            && !brief.contains("`basic`")
            && !brief.contains("language")
    );
    (scene.bundle.provider, scene.bundle.impact) = (Provider::Basic, None);
    scene.bundle.baseline.config.language = Some("pt-BR".into());
    let brief = scene.text("test", Brief);
    assert!(brief.contains("changed files only") && brief.contains("in this language: pt-BR."));
}
