//! Whatever it is given, the guard answers.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proto::Permission::{Allow, Ask, Block};
use proto::limits::GUARDED_BYTES;

use super::{commands, guarded};

#[track_caller]
fn asks(command: &str, why: &str) {
    let answer = guarded(command);
    assert_eq!(answer.decision, Ask, "{answer:?}");
    assert!(answer.reasons.concat().contains(why), "{answer:?}");
}

#[test]
fn deep_nesting_is_left_to_the_user() {
    for (opening, closing) in
        [("( ", " )"), ("echo $(", ")"), ("{ ", "; }"), ("if a; then ", "; fi"), ("a \"${b:-", "}\"")]
    {
        asks(&format!("{}true{}", opening.repeat(5_000), closing.repeat(5_000)), "nests");
    }
    asks(&format!("{}true", "sudo ".repeat(110)), "nests");
    asks(&format!("{}true", "eval ".repeat(110)), "nests");
}

#[test]
fn a_long_list_is_not_deep() {
    for joint in [" && ", "; ", " | ", "\n"] {
        assert_eq!(guarded(&["true"; 500].join(joint)).decision, Allow, "{joint}");
        assert_eq!(
            guarded(&format!("{}rm -rf ~", format!("true{joint}").repeat(500))).decision,
            Block,
            "{joint}"
        );
    }
}

#[test]
fn length_has_a_limit() {
    let writing = |bytes: usize| format!("cat > a.txt <<'EOF'\n{}EOF", "one two\n".repeat(bytes / 8));
    assert_eq!(guarded(&writing(GUARDED_BYTES - 100)).decision, Allow);
    asks(&writing(GUARDED_BYTES), "longer than the 256 KiB");
}

#[test]
fn a_short_command_cannot_multiply_without_end() {
    asks(&format!("a=xx; {}", "a=$a$a; ".repeat(60)), "more steps");
    asks(&format!("cat <<EOF\n{}\nEOF", "$a ".repeat(20_000)), "more steps");
    asks(&format!("cat {}", "a ".repeat(2_001)), "more than the 2000 paths");
    asks(&format!("cat {}", "a/".repeat(100)), "longer than the guard follows");
    asks(&format!("echo {}", "{a,b}".repeat(60)), "more steps");
    asks(&format!("{}true{}", "for a in 1 2 3 4 5 6 7 8; do ".repeat(12), "; done".repeat(12)), "more steps");
}

#[test]
fn what_a_rule_leaves_unread_is_left_to_the_user() {
    let find = |roots: usize| format!("find {} -name x", "src ".repeat(roots));
    let python = |calls: usize| format!("python3 -c \"{}\"", "open('a');".repeat(calls));
    assert_eq!([find(64), python(500)].map(|command| guarded(&command).decision), [Allow, Allow]);
    asks(&find(65), "more steps");
    asks(&python(501), "more steps");
}

#[test]
fn long_text_cannot_be_copied_without_end() {
    let long = format!("a=xx; {}", "a=$a$a; ".repeat(17));
    let names = "{a,b}".repeat(7);
    asks(&format!("{long} echo $a | tee {names}"), "more steps");
    asks(&format!("{long} echo $a | read {names}"), "more steps");
    asks(&format!("{long} echo $a > f; for b in {names}; do base64 f; done"), "more steps");
}

#[test]
fn backquotes_in_documents_count_as_effort_and_as_depth() {
    // Each of the three documents around a pair of backquotes has it parsed again.
    let wrap = |script: String, n| {
        let quoted = script.replace('\\', r"\\").replace('`', r"\`").replace('$', r"\$");
        format!("cat <<A{n}\n$(cat <<B{n}\n$(cat <<C{n}\n`{quoted}`\nC{n}\n)\nB{n}\n)\nA{n}\n")
    };
    asks(&(0..9).fold("true".into(), wrap), "more steps");
    asks(&format!("cat <<A\n`{}true{}`\nA", "( ".repeat(200), " )".repeat(200)), "nests");
}

#[test]
fn no_rule_works_through_an_overlong_path() {
    let deep = "a/".repeat(60_000);
    asks(&format!("cd {deep} && tool {} && rm ../b", "b ".repeat(2_000)), "longer than the guard follows");
    asks(&format!("OLDPWD=/{deep}; cd - && rm b"), "longer than the guard follows");
    assert_eq!(guarded(&format!("tool /{deep}; cp src/main.rs {deep}")).decision, Allow);
}

#[test]
fn what_strains_the_grammars_scanner_gets_an_answer() {
    assert_eq!(guarded("echo {\u{10FFFF}..1} {1\u{10FFFF}").decision, Allow);
    asks(&format!("{}true\n", "cat <<EOF && ".repeat(400)), "cannot parse");
    for length in 1000..1030 {
        let name = "E".repeat(length);
        assert_ne!(guarded(&format!("cat <<{name}\na\n{name}\nrm -rf ~")).decision, Allow);
    }
}

/// Pieces of the tables' commands, so that random input reaches the rules.
fn pieces() -> Vec<&'static str> {
    let tables = [include_str!("allow.txt"), include_str!("ask.txt"), include_str!("block.txt")];
    let words = tables.into_iter().flat_map(commands).flat_map(|command| command.split_inclusive(' '));
    words
        .chain(["é", "\u{E000}", "\0", "\\", "'", "\"", "-", "*", "[", "/", "~", "\n", "''"].repeat(20))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_input_gets_a_decision_with_its_reasons(
        text in ".{0,80}",
        mixed in prop::collection::vec(prop::sample::select(pieces()), 0..12),
    ) {
        for answer in [guarded(&text), guarded(&mixed.concat())] {
            prop_assert_eq!(answer.decision == Allow, answer.reasons.is_empty());
        }
    }
}
