//! Choosing a provider, and what `impact`, `symbol` and the report make of its answer.
//! `tests/outside crg` runs the real CRG.

use serde_json::{Value, json};

use crate::support::wire::Mcp;
use crate::support::{CONFIG, Repo, aws_key, column, contents, without_writing};

const PRICES: &str =
    "def total(items):\n    return sum(items)\n\n\ndef tax(amount):\n    return amount // 5\n";
const CART: &str = "import prices\n\n\ndef checkout(items):\n    return prices.total(items)\n\n\n\
    def receipt(amount):\n    return prices.tax(amount)\n";
const TEST: &str = "from prices import total\n\n\ndef test_total():\n    assert total([1]) == 1\n";

/// The change edits `total`, and removes `tax`.
fn shop(config: &str) -> Repo {
    let config = format!("version: 1\n{config}");
    let repo =
        Repo::with(&[("prices.py", PRICES), ("cart.py", CART), ("test_prices.py", TEST), (CONFIG, &config)]);
    repo.write("prices.py", "def total(items):\n    return sum(items) + 1\n");
    repo
}

/// With only `git` and the folder `bin` on the PATH, whatever this machine has installed.
fn without_crg(repo: &Repo) -> Repo {
    let path = std::env::var_os("PATH").unwrap();
    let git = std::env::split_paths(&path).map(|folder| folder.join("git")).find(|git| git.is_file());
    std::fs::create_dir(repo.beside("bin")).unwrap();
    std::os::unix::fs::symlink(git.unwrap(), repo.beside("bin/git")).unwrap();
    repo.env("PATH", repo.beside("bin"))
}

fn install_crg(repo: &Repo, script: &str) {
    repo.write_script(repo.beside("bin/code-review-graph"), script);
}

#[test]
fn by_default_a_review_catches_a_removed_function_in_a_file_that_it_did_not_touch() {
    let repo = shop("");
    let outcome = without_writing(&repo.root, || repo.run(&["review", "--json"]));
    let report = outcome.reply();
    assert_eq!((outcome.status, &report["provider"]), (1, &json!("native")));
    let found = column(&report["diagnostics"], &["level", "ruleId", "path", "line", "excerpt/lines/2"]);
    assert_eq!(found, ["ERROR removed-symbol-used cart.py 9     return prices.tax(amount)"]);

    let impact = repo.json(&["impact"]);
    assert_eq!((&impact["reviewId"], &impact["provider"]), (&report["reviewId"], &report["provider"]));
    assert_eq!(column(&impact["symbols"], &["change", "name"]), ["REMOVED tax", "BODY_CHANGED total"]);
    assert_eq!(
        column(&impact["callers"], &["path", "name", "line"]),
        ["cart.py receipt 9", "cart.py checkout 5", "test_prices.py test_total 5"]
    );
    let shown = repo.run(&["impact"]);
    for expected in ["\nremoved    tax  prices.py:5", "\n  call  cart.py:9  receipt  broken: ", "\nTests\n"] {
        assert!(shown.text().contains(expected), "{shown}");
    }
}

#[test]
fn the_trusted_configuration_sets_layers_and_silences_rules() {
    let repo = shop(
        "layers: [{paths: [prices.py], mustNotImport: [requests]}]\nignoreDiagnostics: {removed-symbol-used: [cart.py]}",
    );
    repo.write("prices.py", "import requests\n\n\ndef total(items):\n    return sum(items)\n");
    let report = repo.json(&["review"]);
    assert_eq!(
        column(&report["diagnostics"], &["level", "ruleId", "path", "line"]),
        ["ERROR layer-rule prices.py 1"]
    );
}

#[test]
fn what_the_index_cannot_read_is_a_blind_spot_of_the_report() {
    let repo = Repo::with(&[("main.hs", "main = print 1\n")]);
    repo.write("main.hs", "main = print 2\n");
    let spots = column(&repo.json(&["review"])["blindSpots"], &["code", "message"]);
    assert!(
        spots.iter().any(|spot| spot.starts_with("LANGUAGE_NOT_INDEXED") && spot.contains("main.hs")),
        "{spots:?}"
    );
}

#[test]
fn provider_basic_has_no_impact_and_still_answers_for_a_symbol() {
    let repo = shop("");
    let report = repo.prepare(&["--provider", "basic"]).cover().finalize();
    assert_eq!(column(&report["blindSpots"], &["code"]), ["NO_CHECKS_RAN", "BASIC_PROVIDER"]);
    assert_eq!(repo.error(&["impact"]), "PROVIDER_UNAVAILABLE");
    assert_eq!(repo.json(&["symbol", "total"])["totalDefinitions"], 1);
}

#[test]
fn a_symbol_is_shown_as_it_was_frozen() {
    let repo = shop("");
    let review = repo.prepare(&[]);
    repo.write("cart.py", "");
    insta::assert_snapshot!(repo.run(&["symbol", &review.id, "checkout"]), @r"
    checkout  cart.py:4  function
        4   def checkout(items):
        5       return prices.total(items)
    [exit 0]
    ");
    insta::assert_snapshot!(repo.run(&["symbol", "total", "--callers"]), @r"
    2 callers of 1 definition
      cart.py:5  checkout
          return prices.total(items)
      test_prices.py:5  test_total
          assert total([1]) == 1
    [exit 0]
    ");
    assert_eq!(
        repo.problem(&["symbol", "tax"])["hint"],
        "the change removed it: read prices.py:5 on side `base`"
    );
    for (arguments, code) in [
        (&["symbol", "nothing"][..], "UNKNOWN_SYMBOL"),
        (&["symbol", "total", "--path", "cart.py"], "UNKNOWN_SYMBOL"),
        (&["symbol", "total", "--path", "../a"], "PATH_OUTSIDE_SNAPSHOT"),
        (&["symbol", " "], "INVALID_ARGUMENT"),
        (&["symbol", "total", "--cursor", "1:99"], "INVALID_CURSOR"),
        (&["symbol", "total", "--callers", "--cursor", "0"], "INVALID_CURSOR"),
    ] {
        assert_eq!(repo.error(arguments), code, "{arguments:?}");
    }
}

#[test]
fn a_bound_reviewer_pages_through_a_long_definition_and_its_callers() {
    let repo = shop("");
    let line = format!("    total([\"{}\"])\n", aws_key());
    repo.write("long.py", format!("from prices import total\ndef long():\n{}", line.repeat(400)));
    let review = repo.prepare(&[]);
    let mut mcp = Mcp::start(&repo, &["--role", "security"]);
    let mut gather = |symbol: &str, list: &str| {
        let (mut texts, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let arguments = json!({"reviewId": review.id, "symbol": symbol, "callers": list == "callers", "cursor": cursor});
            let page = mcp.call("get_review_context", arguments);
            assert!(
                page.to_string().len() <= proto::limits::PAGE_BYTES && !page.to_string().contains(&aws_key())
            );
            texts.extend(column(&page[list], &["text"]));
            cursor = page["nextCursor"].clone();
            if cursor.is_null() {
                return texts.join("\n");
            }
        }
    };
    let code = gather("long", "definitions");
    let numbers: Vec<usize> = code.lines().map(|row| row[..5].trim().parse().unwrap()).collect();
    assert_eq!(numbers, Vec::from_iter(2..=402));
    let calls = gather("total", "callers");
    assert_eq!((calls.lines().count(), calls.matches("[REDACTED:").count()), (402, 400));
}

#[test]
fn gc_clears_the_index_which_comes_back_when_needed() {
    let repo = shop("");
    repo.prepare(&[]);
    let stored =
        || contents(&repo.state().join("index")).values().map(|(_, bytes)| bytes.len() as u64).sum::<u64>();
    let before = stored();
    repo.json(&["gc", "--dry-run"]);
    assert!(before > 0 && stored() == before);
    assert!(repo.json(&["gc"])["freedBytes"].as_u64().unwrap() >= before);
    assert_eq!(stored(), 0);
    assert_eq!(repo.json(&["symbol", "total", "--callers"])["totalCallers"], 2);
}

#[test]
fn a_missing_crg_is_an_error_when_named_and_a_warning_under_auto() {
    let repo = without_crg(&shop("context: {crg: true}"));
    assert_eq!(repo.error(&["prepare", "--provider", "crg"]), "PROVIDER_UNAVAILABLE");
    let review = repo.prepare(&[]);
    assert_eq!(
        (review.warnings(), &review.prepared["provider"]),
        (vec!["PROVIDER_FELL_BACK".into()], &json!("native"))
    );
    assert_eq!(repo.prepare(&["--provider", "native"]).warnings(), [""; 0]);
}

#[test]
fn a_change_cannot_ask_for_crg_or_supply_it() {
    let repo = without_crg(&shop(""));
    repo.write(CONFIG, "version: 1\ncontext: {crg: true}");
    assert_eq!(repo.prepare(&[]).warnings(), ["PENDING_TRUSTED_BASELINE"]);

    repo.write_script("tools/code-review-graph", "exit 1");
    let path = format!("{}:tools:{}", repo.root.join("tools").display(), repo.beside("bin").display());
    assert_eq!(repo.env("PATH", path).error(&["prepare", "--provider", "crg"]), "PROVIDER_UNAVAILABLE");
}

#[test]
fn a_broken_crg_says_how_it_failed() {
    let repo = without_crg(&shop("context: {crg: true}"));
    // Builds nothing, gives this status, and then runs `serve`.
    let claiming = |nodes: u8, commit: &str, is_incomplete: bool, serve: &str| {
        let status = format!(
            r#"{{\"nodes\":{nodes},\"built_at_commit\":\"{commit}\",\"build_incomplete\":{is_incomplete}}}"#
        );
        format!("case $1 in status) echo \"{status}\";; serve) {serve};; esac")
    };
    let head = "$(git -C $4 rev-parse HEAD)";
    let refusing = r#"read a; echo '{"id":1,"result":{}}'; read a; read a
        echo '{"id":2,"result":{"isError":false,"structuredContent":{"status":"error","error":"no graph"}}}'"#;
    for (script, cause) in [
        ("echo Traceback >&2; echo \"OSError: '$PWD/graph.db'\" >&2; exit 1".into(), "OSError: '…/graph.db'"),
        ("echo No changes detected.".into(), "its status cannot be read"),
        (claiming(0, head, false, ":"), "found no code"),
        (claiming(1, head, true, ":"), "incomplete"),
        (claiming(1, "stale", false, ":"), "not of this snapshot"),
        (claiming(1, head, false, "echo prose"), "ended without an answer"),
        (claiming(1, head, false, refusing), "no graph"),
    ] {
        install_crg(&repo, &script);
        let problem = repo.problem(&["prepare", "--provider", "crg"]);
        assert_eq!(problem["code"], "PROVIDER_FAILED", "{problem}");
        assert!(problem["message"].as_str().unwrap().contains(cause), "{problem}");
        let warnings = column(&repo.prepare(&[]).prepared["warnings"], &["code", "message"]);
        assert!(warnings[0].starts_with("PROVIDER_FELL_BACK") && warnings[0].contains(cause), "{warnings:?}");
    }
}

#[test]
fn crg_gets_a_private_copy_and_none_of_the_callers_variables() {
    let repo = without_crg(&shop("")).env("MODEL_KEY", "swordfish").env("GOPATH", "swordfish");
    repo.write("new.py", "pass\n");
    repo.write(".code-review-graphignore", "*.py\n");
    std::os::unix::fs::symlink("cart.py", repo.root.join("link.py")).unwrap();
    let seen = |name: &str| std::fs::read_to_string(repo.beside(name)).unwrap();
    install_crg(
        &repo,
        "export -p >$HOME/variables; git -C $4 ls-files >$HOME/files; echo $4 $PWD >$HOME/places; exit 1",
    );
    without_writing(&repo.root, || repo.error(&["prepare", "--provider", "crg"]));

    assert_eq!(seen("files"), format!("{CONFIG}\ncart.py\nnew.py\nprices.py\ntest_prices.py\n"));
    assert!(seen("variables").contains("CRG_DATA_DIR") && !seen("variables").contains("swordfish"));
    let places = seen("places");
    let (copy, folder) = places.trim().split_once(' ').unwrap();
    assert!(copy.starts_with(repo.state().to_str().unwrap()) && !folder.starts_with(copy), "{places}");
}
