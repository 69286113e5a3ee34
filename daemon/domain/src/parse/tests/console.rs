//! Test results as runners print them for a person.

use super::*;

#[track_caller]
fn check_console(stdout: &str, stderr: &str, expected: &[&str]) {
    for (stdout, stderr) in spellings(stdout).iter().zip(spellings(stderr)) {
        let found: Vec<String> = recognise(stdout, &stderr).unwrap().iter().map(describe).collect();
        assert_eq!(found, expected, "{stdout:?}");
    }
}

#[test]
fn libtest() {
    let stdout = "
running 3 tests
test tests::adds ... FAILED
test tests::later ... ignored, slow
test tests::refuses - should panic ... ok

failures:

---- tests::adds stdout ----

thread 'tests::adds' (12) panicked at src/lib.rs:16:9:
assertion failed

test result: FAILED. 1 passed; 1 failed; 1 ignored

running 1 test

running 1 test
test src/lib.rs - total (line 1) ... ok

test result: ok. 1 passed; 0 failed
";
    let stderr = "     Running unittests src/lib.rs (/c/debug/deps/shop-0123456789abcdef)
     Running tests/aborts.rs (/c/debug/deps/aborts-0123456789abcdef)
   Doc-tests shop
";
    let expected = [
        "Failed shop tests::adds: assertion failed",
        "Skipped shop tests::later",
        "Passed shop tests::refuses",
        "Failed aborts (test binary): it ended before its summary",
        "Passed src/lib.rs - total",
    ];
    check_streams(Libtest, stdout, stderr, &expected);
    check_console(stdout, stderr, &expected);
}

#[test]
fn quiet_libtest_on_the_console() {
    let stdout =
        "\nrunning 2 tests\n. 1/2\nadds --- FAILED\n\nfailures:\n\n---- adds stdout ----\nError: Full\n
test result: FAILED. 1 passed; 1 failed\n";
    check_console(stdout, "", &["Failed adds"]);
}

#[test]
fn pytest_on_the_console() {
    let stdout = "\
tests/test_a.py::test_ok[a b] PASSED                [ 50%]
ERROR this is a line of the captured log
=========== short test summary info ===========
FAILED tests/test_a.py::test_sum[1 - 2] - assert -1 == 5
ERROR tests/test_b.py
======= 1 failed, 1 passed, 1 error in 0.03s =======
";
    let expected = [
        "Failed tests/test_a.py::test_sum[1 - 2]: assert -1 == 5",
        "NotLoaded tests/test_b.py",
        "Passed tests/test_a.py::test_ok[a b]",
    ];
    check_console(stdout, "", &expected);
    check_console("..  [100%]\n2 passed in 0.01s\n", "", &[]);
}

#[test]
fn unittest_on_the_console() {
    let (double, single) = ("=".repeat(70), "-".repeat(70));
    let stderr = format!(
        "test_ok (a.A.test_ok) ... ok

{double}
ERROR: b (unittest.loader._FailedTest.b)
{single}
ImportError: Failed to import test module: b
ModuleNotFoundError: No module named 'abacus'

{double}
FAIL: test_sum (a.A.test_sum)
{single}
AssertionError: -1 != 5

{single}
Ran 3 tests in 0.001s
"
    );
    let expected = [
        "NotLoaded b (unittest.loader._FailedTest.b): ModuleNotFoundError: No module named 'abacus'",
        "Failed test_sum (a.A.test_sum): AssertionError: -1 != 5",
        "Passed test_ok (a.A.test_ok)",
    ];
    check_console("", &stderr, &expected);
}

#[test]
fn go_on_the_console() {
    let stdout = "\
--- FAIL: TestA (0.00s)
    --- FAIL: TestA/empty (0.00s)
FAIL
FAIL\tm/p\t0.007s
ok  \tm/q\t(cached)
--- FAIL: TestOld (0.00s)
exit status 1
FAIL\tm/r\t0.002s
FAIL\tm/s [setup failed]
";
    let expected =
        ["Failed m/p.TestA", "Failed m/p.TestA/empty", "Failed m/r", "Failed m/r.TestOld", "NotLoaded m/s"];
    check_console(stdout, "", &expected);
}

#[test]
fn tap_on_the_console() {
    let stdout =
        "TAP version 13\nok 1 - keeps\n    not ok 1 - adds\nok 2 - later # SKIP\nnot ok 3 - /r/b.test.js\n";
    check_console(stdout, "", &["Passed keeps", "Failed adds", "Skipped later", "NotLoaded /r/b.test.js"]);
}

#[test]
fn other_output_is_not_taken_for_tests() {
    for text in ["", "FAILED to connect\n", "ok 1 - looks like TAP\n", "Ran out of patience\n"] {
        assert_eq!(recognise(text, text), None, "{text}");
    }
}
