//! The diagnostics from the native index: what is an error, what a warning, and what neither.

use crate::impact::{CALLER, Files, SHOP, changed};
use crate::support::{CONFIG, column};

/// `LEVEL rule path line`, leaving out the notes on untested code.
#[track_caller]
fn check(before: Files, edits: Files, expected: &[&str]) {
    let report = changed(before, edits).json(&["review", "--provider", "native"]);
    let mut found = column(&report["diagnostics"], &["level", "ruleId", "path", "line"]);
    found.retain(|diagnostic| !diagnostic.contains("untested-change"));
    assert_eq!(found, expected, "{:#}", report["diagnostics"]);
}

#[test]
fn what_is_gone_from_where_it_is_sought_is_an_error() {
    let errors = ["ERROR removed-symbol-used till.py 1", "ERROR removed-symbol-used till.py 4"];
    check(&[SHOP, CALLER], &[("shop.py", "def amount(items):\n    return sum(items)\n")], &errors);
    check(&[SHOP, CALLER], &[("shop.py", "")], &errors);
    check(&[SHOP, CALLER], &[("shop.py", ""), ("prices.py", SHOP.1)], &errors);
}

#[test]
fn a_removal_that_something_makes_up_for_is_no_error() {
    check(&[SHOP, CALLER], &[("shop.py", "from prices import total\n"), ("prices.py", SHOP.1)], &[]);
    check(&[SHOP, CALLER], &[("shop.py", "total = sum\n")], &["WARNING signature-callers till.py 4"]);
    check(&[SHOP, CALLER], &[("shop.py", "\n"), ("till.py", "from outside import total\ntotal([])\n")], &[]);
    let warnings = ["WARNING removed-symbol-used till.py 1", "WARNING removed-symbol-used till.py 4"];
    for dynamic in
        ["def __getattr__(name):\n    return sum\n", "globals()['total'] = sum\n", "from outside import *\n"]
    {
        check(&[SHOP, CALLER], &[("shop.py", dynamic)], &warnings);
    }

    let inherited =
        "class A:\n    def pay(self): pass\nclass B(A):\n    def pay(self): return 1\nB().pay()\n";
    check(&[("a.py", inherited)], &[("a.py", &inherited.replace("def pay(self): return 1", "pass"))], &[]);
    let (helper, user) =
        ("package a\nfunc min(a, b int) int { return a }\n", "package a\nvar least = min(1, 2)\n");
    check(
        &[("a.go", helper), ("b.go", user)],
        &[("a.go", "package a\n")],
        &["WARNING removed-symbol-used b.go 2"],
    );
}

#[test]
fn a_type_argument_a_field_or_a_bodiless_declaration_makes_up_for_no_method() {
    let without = |file: (&str, &str), method: &str, expected: &[&str]| {
        check(&[file], &[(file.0, &file.1.replace(method, ""))], expected);
    };
    let cart = "class Item { void pay() {} }\nclass Cart implements Comparable<Item> { void pay( ) {} }\n\
                class Till { void ring(Cart cart) { cart.pay(); } }\n";
    without(("Shop.java", cart), "void pay( ) {}", &["ERROR removed-symbol-used Shop.java 3"]);
    let cart =
        "struct Cart { len: u8 }\nimpl Cart { fn len(&self) {} }\nfn ring(cart: Cart) { cart.len(); }\n";
    without(("lib.rs", cart), "fn len(&self) {}", &["WARNING removed-symbol-used lib.rs 3"]);

    let cart = "interface Pays { void pay(); }\nclass Cart implements Pays { public void pay() {} }\n\
                class Till { void ring(Pays any) { any.pay(); } }\n";
    without(("Shop.java", cart), "public void pay() {}", &["WARNING removed-symbol-used Shop.java 3"]);
    check(
        &[("Shop.java", cart)],
        &[("Shop.java", &cart.replace("implements Pays { public void pay() {} }", "{}"))],
        &[],
    );
    without(
        ("Shop.java", &cart.replace("void pay();", "default void pay() {}")),
        "public void pay() {}",
        &[],
    );
    let cart = "package a\ntype Pays interface { Pay() }\ntype Cart struct{}\nfunc (Cart) Pay() {}\n\
                func ring(any Pays) { any.Pay() }\n";
    without(("a.go", cart), "func (Cart) Pay() {}", &["WARNING removed-symbol-used a.go 5"]);
    without(("a.go", cart), "type Cart struct{}\nfunc (Cart) Pay() {}", &[]);
}

#[test]
fn a_call_that_no_longer_fits_is_an_error_and_one_left_untouched_a_warning() {
    let with = |parameters| SHOP.1.replace("(items):", parameters);
    check(&[SHOP, CALLER], &[("shop.py", &with("(items, tax):"))], &["ERROR signature-callers till.py 4"]);
    check(&[SHOP, CALLER], &[("shop.py", &with("(prices):"))], &["WARNING signature-callers till.py 4"]);
    check(&[SHOP, CALLER], &[("shop.py", &with("(items, tax=0):"))], &["NOTE signature-callers till.py 4"]);
    check(
        &[SHOP, CALLER],
        &[("shop.py", &with("(items, tax):")), ("till.py", &CALLER.1.replace("[]", "[], 0"))],
        &[],
    );

    let (cart, user) =
        ("class Cart { Cart(int a) {} }\n", "class Gift extends Cart {\n Gift() { super(1); }\n}\n");
    let edit = cart.replace("int a", "int a, int b");
    check(
        &[("Cart.java", cart), ("Gift.java", user)],
        &[("Cart.java", &edit)],
        &["ERROR signature-callers Gift.java 2"],
    );
}

#[test]
fn only_an_import_that_runs_at_load_closes_a_cycle() {
    let before = [SHOP, CALLER, ("view.py", "import till\n")];
    check(&before, &[("shop.py", &format!("import view\n{}", SHOP.1))], &["WARNING import-cycle shop.py 1"]);
    check(&before, &[("shop.py", &format!("if TYPE_CHECKING:\n    import view\n{}", SHOP.1))], &[]);
    check(&before, &[("shop.py", &format!("{}def late():\n    import view\n", SHOP.1))], &[]);

    let before =
        [("go.mod", "module m\n"), ("a/a.go", "package a\nimport _ \"m/b\"\n"), ("b/b.go", "package b\n")];
    check(&before, &[("b/more.go", "package b\nimport _ \"m/a\"\n")], &["ERROR import-cycle b/more.go 2"]);
    check(&before, &[("b/b_test.go", "package b_test\nimport _ \"m/a\"\n")], &[]);
}

/// The level at which the last file, which is the same on both sides, is said to be broken.
#[track_caller]
fn check_level(path: &str, [before, after]: [&str; 2], others: Files, expected: Option<&str>) {
    let report = changed(&[&[(path, before)], others].concat(), &[(path, after)]).json(&["review"]);
    let found = column(&report["diagnostics"], &["path", "level"]);
    let user = others.last().unwrap().0;
    let level = found.iter().find_map(|it| it.strip_prefix(user)).map(str::trim);
    assert_eq!(level, expected, "{:#}", report["diagnostics"]);
}

#[test]
fn each_way_of_taking_a_name_from_its_users_is_an_error() {
    let error = Some("ERROR");
    let java = [("M.java", "class M { void f(U u) { u.go(1, 2); } }")];
    let overloads = "class U implements java.io.Serializable { void go() {} void go(int a, int b) {} }";
    check_level("U.java", [overloads, &overloads.replace("void go(int a, int b) {}", "")], &java, error);

    let script = [("m.js", "const u = require('./u')\nu.go()\n")];
    check_level(
        "u.js",
        ["module.exports = { a() {}, go: () => 1 }", "module.exports = { a() {} }"],
        &script,
        error,
    );
    let typed = [
        ("tsconfig.app.json", r#"{"compilerOptions": {"paths": {"@/*": ["./*"]}}}"#),
        ("v.ts", "export function go() {}"),
        ("m.ts", "import { go } from '@/u'\ngo()\n"),
    ];
    check_level("u.ts", ["export function go() {}", "function go() {}"], &typed, error);
    check_level("u.ts", ["export { go } from './v'", "export const other = 1"], &typed, error);

    let sharp = [("M.cs", "using A;\nclass M { void F() { U.Go(); } }")];
    let class = "class U { public static void Go() {} }";
    check_level(
        "U.cs",
        [&format!("namespace A;\n{class}"), &format!("namespace B;\n{class}")],
        &sharp,
        error,
    );
    let go = [("m.go", "package main\nimport \"example.com/x/u\"\nvar _ = u.Go()\n")];
    check_level("u/u.go", ["package u\nfunc Go() int { return 1 }\n", "package u\n"], &go, error);
    check_level(
        "src/u.rs",
        ["pub fn go() {}", ""],
        &[("src/main.rs", "mod u;\nfn main() { u::go() }")],
        error,
    );

    let python = [("m.py", "from u import A, filter\nclass B:\n    def go(self): pass\nA().go()\n")];
    let (method, function) = ("class A:\n    def go(self): pass\n", "def filter(): pass\n");
    let both = format!("{method}{function}");
    check_level("u.py", [&both, method], &python, error);
    check_level(
        "u.py",
        [&both, &format!("class A:\n    \"\"\"It cannot go.\"\"\"\n{function}")],
        &python,
        error,
    );
}

#[test]
fn what_generated_or_dynamic_code_may_supply_is_no_error() {
    let warning = Some("WARNING");
    let java = [("M.java", "class M { int f(U u) { return u.getA(); } }")];
    check_level(
        "U.java",
        ["@Data class U { int a; int getA() { return a; } }", "@Data class U { int a; }"],
        &java,
        warning,
    );

    let script = [("v.js", "exports.go = () => 1"), ("m.js", "const u = require('./u')\nu.go()\n")];
    for passing_on in ["module.exports = { ...require('./v') }", "Object.assign(exports, require('./v'))"] {
        check_level("u.js", ["exports.go = () => 1", passing_on], &script, warning);
    }
    let rust = [("src/lib.rs", "mod u;\nfn f(s: u::S) { s.count(); }")];
    let sides = ["pub struct S;\nimpl S { pub fn count(self) {} }", "pub struct S;\nimpl Iterator for S {}"];
    check_level("src/u.rs", sides, &rust, warning);

    let sides = [
        "class A:\n    @property\n    def n(self): pass\n",
        "class A:\n    def __init__(self):\n        self.n, self.m = 1, 2\n",
    ];
    check_level("u.py", sides, &[("m.py", "from u import A\nA().n\n")], None);
}

#[test]
fn a_file_that_moves_into_a_layer_brings_its_imports_under_the_rule() {
    let (config, code) = ((CONFIG, "layers: [{paths: [core/], mustNotImport: [web.py]}]"), "import web\n");
    let before = |path| [config, ("web.py", "\n"), (path, code)];
    check(&before("a.py"), &[("a.py", ""), ("core/a.py", code)], &["ERROR layer-rule core/a.py 1"]);
    check(&before("core/a.py"), &[("core/a.py", ""), ("core/more/a.py", code)], &[]);
}
