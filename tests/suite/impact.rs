//! What the native index makes of a change: its symbols, what it broke, its tests and its imports.

use serde_json::Value;

use crate::support::{Repo, column};

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// An empty text deletes the file.
pub fn changed(before: Files, edits: Files) -> Repo {
    let repo = Repo::with(before);
    for (path, text) in edits {
        if text.is_empty() { repo.remove(path) } else { repo.write(path, text) }
    }
    repo
}

fn impact(repo: &Repo) -> Value {
    repo.json(&["impact", &repo.prepare(&["--provider", "native"]).id])
}

pub const CALLER: (&str, &str) = ("till.py", "from shop import total\n\ndef ring():\n    return total([])\n");
pub const SHOP: (&str, &str) = ("shop.py", "def total(items):\n    return sum(items)\n");

#[test]
fn each_kind_of_change_is_told_apart() {
    let before = "LIMIT = 1\ndef same(): return 1\ndef body(): return 1\ndef head(a): return 1\n\
                  def old(): return 7\nclass Cart:\n    def kept(self): pass\n";
    let after = "LIMIT = 2\nclass Cart:\n    def kept(self): pass\n\n    def more(self): pass\n\
                 def body(): return 2\ndef head(a, b=0): return 1\ndef new(): return 7\ndef same(): return 1\n";
    let impact = impact(&changed(&[("a.py", before)], &[("a.py", after)]));
    assert_eq!(
        column(&impact["symbols"], &["change", "name", "renamedTo/name", "isCompatible"]),
        [
            "REMOVED old new",
            "SIGNATURE_CHANGED head true",
            "BODY_CHANGED LIMIT",
            "BODY_CHANGED body",
            "ADDED Cart.more",
            "ADDED new"
        ]
    );
}

#[test]
fn tests_are_ranked_by_their_way_to_the_change_and_code_without_one_is_noted() {
    let shop =
        "def total(items):\n    return rate() * 1\ndef rate():\n    return 1\ndef lonely():\n    return 1\n";
    let repo = changed(
        &[
            ("shop.py", shop),
            CALLER,
            ("tests/test_a.py", "from till import ring\ndef test_ring():\n    ring()\n"),
            (
                "tests/test_b.py",
                "import shop\ndef test_total():\n    shop.total([])\ndef test_other():\n    pass\n",
            ),
            ("tests/test_c.py", "def test_unrelated():\n    pass\n"),
        ],
        &[(
            "shop.py",
            &shop.replace("* 1", "* 2").replace("lonely():\n    return 1", "lonely():\n    return 2"),
        )],
    );
    let impact = impact(&repo);
    assert_eq!(
        column(&impact["tests"], &["path", "name", "reason"]),
        [
            "tests/test_b.py test_total it calls `total`",
            "tests/test_a.py test_ring it calls `ring`, which leads to `total`"
        ]
    );
    assert_eq!(column(&impact["callees"], &["name", "line", "symbol/name"]), ["rate 3 total"]);
    let notes = column(&repo.json(&["report"])["diagnostics"], &["ruleId", "message"]);
    assert_eq!(notes, ["untested-change No test was found to reach `lonely`"]);
}

#[test]
fn a_constructor_is_called_through_its_class_and_the_subclasses_that_inherit_it() {
    let cart = "class Cart:\n    def __init__(self):\n        self.size = 1\n";
    let kinds = "from cart import Cart\nclass Gift(Cart): pass\nclass Own(Cart):\n    def __init__(self):\n        super().__init__()\n";
    let user = ("use.py", "from kinds import Gift, Own\nGift()\nOwn()\n");
    let repo =
        changed(&[("cart.py", cart), ("kinds.py", kinds), user], &[("cart.py", &cart.replace('1', "2"))]);
    assert_eq!(
        column(&impact(&repo)["callers"], &["path", "line", "name"]),
        ["kinds.py 5 Own.__init__", "use.py 2 <module>"]
    );
}

#[test]
fn names_with_sigils_are_found() {
    let script = "class A {\n #own$() { return 1 }\n run() { this.#own$() }\n}\n";
    let ruby = "class A\n  def ready?\n    1\n  end\nend\n";
    let repo = changed(
        &[("a.js", script), ("a.rb", ruby), ("b.rb", "A.new.ready?\n")],
        &[("a.js", &script.replace('1', "2")), ("a.rb", &ruby.replace('1', "2"))],
    );
    assert_eq!(
        column(&impact(&repo)["callers"], &["symbol/name", "path"]),
        ["A.ready? b.rb", "A.#own$ a.js"]
    );
}

#[test]
fn source_that_loops_or_nests_without_end_still_gets_an_answer() {
    let deep = format!("x = {}total([]){}\n", "(".repeat(3_000), ")".repeat(3_000));
    let long = format!("y = total([]){}\n", ".a()".repeat(3_000));
    let aliases: String = (1..2_000).map(|n| format!("a{n} = a{}\n", n - 1)).collect();
    let odd = format!(
        "from shop import total\nfrom b import *\na0 = total\n{aliases}a1999()\n{deep}{long}class A(B): pass\nA().total()\n"
    );
    let repo = changed(
        &[SHOP, CALLER, ("a.py", &odd), ("b.py", "from a import *\nclass B(A): pass\nz = z.total()\n")],
        &[("shop.py", &SHOP.1.replace("sum", "len"))],
    );
    assert!(column(&impact(&repo)["callers"], &["path", "line"]).contains(&"till.py 4".into()));
}

#[test]
fn what_a_limit_leaves_out_is_a_blind_spot() {
    #[track_caller]
    fn check(before: impl IntoIterator<Item = (String, String)>, edit: (&str, &str), expected: &[&str]) {
        let before = Vec::from_iter(before);
        let before = before.iter().map(|(path, text)| (&**path, &**text)).chain([SHOP]);
        let found = impact(&changed(&Vec::from_iter(before), &[edit]));
        assert_eq!(column(&found["blindSpots"], &["message"]), expected);
    }
    let edited = ("shop.py", &*SHOP.1.replace("sum", "len"));
    let tests = |files: usize, each: usize| {
        let text = String::from_iter((0..each).map(|n| format!("def test_{n}(): total([])\n")));
        (0..files).map(move |n| {
            (format!("test_{n}.py"), format!("from shop import total\nEMPTY = total([])\n{text}"))
        })
    };
    check(tests(20, 5), edited, &[]);
    check(tests(1, 102), edited, &["At its limits, the index left out 2 related tests."]);
    check(tests(21, 3), edited, &["At its limits, the index left out 3 related tests."]);

    let calling = |calls| format!("def total(items):\n{}", "    len(items)\n".repeat(calls));
    check([], ("shop.py", &calling(24)), &[]);
    check([], ("shop.py", &calling(25)), &["At its limits, the index left out some callees of 1 function."]);

    let chain = |length| (0..length).map(|n| (format!("m{n}.py"), format!("import m{}\n", n + 1)));
    let importing = ("shop.py", &*format!("import m0\n{}", SHOP.1));
    check(chain(150), importing, &[]);
    check(chain(151), importing, &["At its limits, the index left out long import cycles through shop.py."]);

    let packages = (0..1_001).map(|n| (format!("p/{n}/package.json"), format!(r#"{{"name": "p{n}"}}"#)));
    let using = ("app.js", "import { pay } from 'p1';\n");
    check(packages, using, &["At its limits, the index left out 1 `package.json` file."]);

    let nested = |depth| format!("a = 1\nb = {}len(a){}\n", "[".repeat(depth), "]".repeat(depth));
    check([], ("deep.py", &nested(480)), &[]);
    let gave_up = "Symbols and callers may be missing where the parser gave up: deep.py:2.";
    check([], ("deep.py", &nested(500)), &[gave_up]);
}

#[test]
fn definitions_that_lead_back_to_themselves_or_on_and_on_leave_the_daemon_alive() {
    let circle = "class A:\n    @property\n    def a(self): return self.b\n    @property\n    def b(self): return self.a\nA().a.total()\n";
    let heirs: String = (1..5_000).map(|n| format!("class C{n}(C{}): pass\n", n - 1)).collect();
    let (heirs, peeled) = (
        format!("{heirs}C4999().total()\n"),
        format!("def f():\n x = y\n{} x.total()\n", " x = x[0]\n".repeat(20_000)),
    );
    let repo = changed(
        &[SHOP, ("a.py", circle), ("b.py", &heirs), ("c.py", &peeled)],
        &[("shop.py", &SHOP.1.replace("sum", "len"))],
    );
    let possible = column(&impact(&repo)["possibleCallers"], &["path", "line"]);
    assert!(possible.contains(&"a.py 6".into()) && possible.contains(&"b.py 5000".into()), "{possible:?}");
}

#[test]
fn the_answer_is_the_same_from_a_stored_index_and_after_damage_to_it() {
    let repo = changed(&[SHOP, CALLER], &[("shop.py", &SHOP.1.replace("sum", "len"))]);
    let callers = || impact(&repo)["callers"].clone();
    let first = callers();
    assert_eq!(column(&first, &["name"]), ["ring"]);
    repo.run(&["daemon", "stop"]);
    assert_eq!(callers(), first);

    repo.run(&["daemon", "stop"]);
    let stored: Vec<_> =
        std::fs::read_dir(repo.state().join("index")).unwrap().map(|file| file.unwrap().path()).collect();
    assert!(!stored.is_empty());
    stored.iter().for_each(|file| repo.write(file, "damaged ".repeat(1_000)));
    assert_eq!(callers(), first);
}
