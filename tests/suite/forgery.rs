//! Altered archives, with every digest recomputed that a forger could recompute.

use std::cell::Cell;
use std::fs;

use proptest::prelude::any;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::archive::{Member, Members, eventful};
use crate::support::wire::rpc;
use crate::support::{ROLES, Repo, column, finding};

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}"))
}

fn canonical(value: &Value) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(value).unwrap()
}

/// The same cases in every run.
fn seeded(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 0, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

struct Forger {
    repo: Repo,
    id: String,
    signed: Members,
    unsigned: Members,
}

impl Forger {
    fn new() -> Self {
        let repo = Repo::empty();
        let (id, (key, _)) = (eventful(&repo).id, repo.key("author"));
        let [signed, unsigned] =
            [&["--key", &key][..], &[]].map(|flags| Members::read(repo.export(&id, flags)));
        Self { repo, id, signed, unsigned }
    }

    /// `CODE message` for each problem.
    fn problems(&self, bytes: &[u8]) -> Vec<String> {
        let file = self.repo.beside("forged.tar");
        fs::write(&file, bytes).unwrap();
        let reply = rpc(&self.repo, "archive.verify", json!({"file": file}));
        let problems = column(
            reply.pointer("/result/problems").unwrap_or_else(|| panic!("{reply}")),
            &["code", "message"],
        );
        assert_eq!(reply["result"]["valid"], problems.is_empty());
        problems
    }

    #[track_caller]
    fn assert_caught(&self, members: &Members, expected: &str) {
        let problems = self.problems(&members.bytes());
        assert!(
            problems.iter().any(|problem| problem.contains(expected)),
            "no `{expected}` in {problems:#?}"
        );
    }

    /// Alters `{bundle, events, report}`, and then mends the chain, the report's `chainHash` and the manifest.
    fn forge(&self, alter: impl FnOnce(&mut Value)) -> Members {
        let mut members = self.unsigned.clone();
        let mut all = documents(&mut members);
        alter(&mut all);
        *members.get("bundle.json") = canonical(&all["bundle"]);
        all["events"][0]["act"]["bundleDigest"] = digest(members.get("bundle.json")).into();
        let (mut previous, mut lines) = (Value::Null, Vec::new());
        for event in all["events"].as_array_mut().unwrap() {
            event["previous"] = previous;
            previous = digest(&canonical(event)).into();
            lines.extend([canonical(event), b"\n".into()].concat());
        }
        all["report"]["chainHash"] = previous;
        (*members.get("events.jsonl"), *members.get("report.json")) = (lines, canonical(&all["report"]));
        relisted(members)
    }
}

fn documents(members: &mut Members) -> Value {
    let mut parse = |name| {
        let values = serde_json::Deserializer::from_slice(members.get(name)).into_iter();
        values.map(Result::unwrap).collect::<Vec<Value>>()
    };
    json!({"bundle": parse("bundle.json")[0], "events": parse("events.jsonl"), "report": parse("report.json")[0]})
}

/// With a manifest that lists what is there.
fn relisted(mut members: Members) -> Members {
    let listed = members.0.iter().filter(|(name, _)| !name.starts_with("manifest."));
    let listed =
        listed.map(|(name, bytes)| json!({"name": name, "size": bytes.len(), "digest": digest(bytes)}));
    let listed: Value = listed.collect();
    let mut manifest: Value = serde_json::from_slice(members.get("manifest.json")).unwrap();
    manifest["members"] = listed;
    *members.get("manifest.json") = canonical(&manifest);
    members
}

/// The JSON pointer of each string, number and boolean.
fn leaves(value: &Value, at: &str) -> Vec<String> {
    match value {
        Value::Object(entries) => {
            entries.iter().flat_map(|(key, one)| leaves(one, &format!("{at}/{key}"))).collect()
        }
        Value::Array(items) => {
            items.iter().zip(0..).flat_map(|(one, n)| leaves(one, &format!("{at}/{n}"))).collect()
        }
        Value::Null => Vec::new(),
        _ => vec![at.into()],
    }
}

/// Writes `new` wherever the documents have `old`, so that the report agrees with the lie.
fn everywhere(old: Value, new: Value) -> impl FnOnce(&mut Value) {
    move |all| {
        *all = serde_json::from_str(&all.to_string().replace(&old.to_string(), &new.to_string())).unwrap()
    }
}

#[test]
fn any_altered_byte_is_caught_even_under_a_new_manifest() {
    let forger = Forger::new();
    let whole = forger.unsigned.bytes();
    assert_eq!(forger.problems(&whole), [""; 0]);
    let anywhere = seeded(40).run(&(any::<Index>(), 1..=255_u8), |(place, bits)| {
        let mut bytes = whole.clone();
        bytes[place.index(whole.len())] ^= bits;
        assert!(!forger.problems(&bytes).is_empty());
        assert!(!forger.problems(&whole[..place.index(whole.len())]).is_empty());
        Ok(())
    });
    anywhere.unwrap();
    assert!(!forger.problems(&[&whole[..], &whole].concat()).is_empty());

    for (index, (name, bytes)) in forger.signed.0.iter().enumerate() {
        let in_member = seeded(3).run(&any::<Index>(), |place| {
            let mut members =
                if name.starts_with("manifest.") { &forger.signed } else { &forger.unsigned }.clone();
            members.get(name)[place.index(bytes.len())] ^= 1;
            assert!(!forger.problems(&members.bytes()).is_empty(), "{name}");
            assert!(index < 2 || !forger.problems(&relisted(members).bytes()).is_empty(), "{name}");
            Ok(())
        });
        in_member.unwrap();
    }
}

#[test]
fn extra_missing_repeated_and_reordered_members_are_named() {
    let forger = Forger::new();
    let edited = |edit: &dyn Fn(&mut Vec<Member>)| {
        let mut members = forger.unsigned.clone();
        edit(&mut members.0);
        members
    };
    for (index, (name, _)) in forger.unsigned.0.iter().enumerate().skip(1) {
        let without = edited(&|all| drop(all.remove(index)));
        forger.assert_caught(&without, &format!("`{name}` is in the manifest, and missing"));
        forger.assert_caught(&relisted(without), name);
        forger.assert_caught(&relisted(edited(&|all| all.insert(index, all[index].clone()))), "twice");
        forger.assert_caught(&relisted(edited(&|all| all.swap(index - 1, index))), "out of order");
    }
    forger.assert_caught(&edited(&|all| drop(all.remove(0))), "has no manifest.json");
    let with = |name: &str| relisted(edited(&|all| all.push((name.into(), Vec::new()))));
    forger.assert_caught(&with("zz.sh"), "`zz.sh` is no member of this format");
    forger.assert_caught(&with("blobs/e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"), "belongs to no change");
}

#[test]
fn a_forger_who_recomputes_the_chain_is_caught_by_what_follows_from_the_bytes() {
    let forger = Forger::new();
    assert_eq!(forger.forge(|_| ()).bytes(), forger.unsigned.bytes());
    let set =
        |pointer: &'static str, value: Value| forger.forge(|all| *all.pointer_mut(pointer).unwrap() = value);
    let replace = |old: &str, new: &str| forger.forge(everywhere(json!(old), json!(new)));
    let hide_the_edit = |all: &mut Value| {
        let file = &mut all["bundle"]["files"][0];
        (file["base"], file["hunks"]) = (file["candidate"].clone(), json!([]));
    };
    let drop_the_judgement = |all: &mut Value| drop(all["events"].as_array_mut().unwrap().pop());
    for (forged, expected) in [
        (
            set("/report/outcome", json!("CLEAN")),
            r#"`outcome` is "CLEAN", and the events give "ISSUES_FOUND""#,
        ),
        (replace("SUPPORTED", "REFUTED"), r#".status` is "REFUTED", and the events give "SUPPORTED""#),
        (forger.forge(drop_the_judgement), "REPORT_DIFFERS the report's `asOf`"),
        (set("/report/rulesVersion", json!(99)), "UNSUPPORTED"),
        (replace("key = uuid4()", "eval(order)"), "new-key at app.py:2: its quote does not stand there"),
        (replace("post(key)", "post(None)"), "untouched at lib/deep/send.py:2: its quote"),
        (replace("    return post(key)", "    pass"), "its excerpt is not the file's"),
        (replace("check_limit()", "check()"), "QUOTE_DIFFERS finding correctness/removed"),
        (replace("lib/notes.txt", "lib/absent.txt"), "the snapshot has no such file"),
        (replace("Pay once", "Pay twice"), "SNAPSHOT_DIFFERS `snapshotHash`"),
        (replace("pwd; grep -q order.id app.py", "false"), "configuration does not match its digest"),
        (replace("logo.png", "logo2.png"), "SNAPSHOT_DIFFERS `contentId`"),
        (replace("new.py", "new/../../out.py"), "unsafe path"),
        (replace("link", "link/.git/config"), "unsafe path"),
        (replace(&forger.id, "../../../../../.."), "`reviewId` is not 16"),
        (set("/bundle/base/commit", json!("--output=x")), "malformed Git id"),
        (set("/bundle/roles", json!(["correctness"])), "the roles are not"),
        (set("/bundle/files/0/kind", json!("GENERATED")), "`app.py`: its kind"),
        (set("/bundle/files/0/hunks", json!([])), "`app.py`: its changed lines"),
        (forger.forge(hide_the_edit), "`app.py`: its base side is not what the base tree has"),
        (replace("FINALIZED", "PREPARED"), "cannot be read"),
        (set("/events/1/position", json!(9)), "CHAIN_BROKEN event 2"),
        (set("/events/1/act/role", json!("author")), "CHAIN_BROKEN event 2"),
    ] {
        forger.assert_caught(&forged, expected);
    }
}

#[test]
fn a_rerun_writes_no_file_through_a_link() {
    let mut forger = Forger::new();
    forger.unsigned = forger.forge(everywhere(json!("logo.png"), json!("link/logo.png")));
    for name in ["`contentId`", "`snapshotHash`"] {
        let problems = forger.problems(&forger.unsigned.bytes());
        let problem = problems.iter().find(|problem| problem.contains(name)).unwrap();
        let digests: Vec<_> = problem.split([' ', ',']).filter(|word| word.starts_with("sha256:")).collect();
        forger.unsigned = forger.forge(everywhere(json!(digests[1]), json!(digests[0])));
    }
    // A message names it too.
    let file = forger.forge(|all| {
        *all = serde_json::from_str(&all.to_string().replace(" logo.png", " link/logo.png")).unwrap();
    });
    let other = forger.repo.colleague();
    let flaws = other.flaws(&["verify", &file.write(other.beside("forged.tar")), "--rerun"]);
    assert!(
        flaws.iter().all(|flaw| flaw.contains("the snapshot holds the unsafe path `link`")),
        "{flaws:#?}"
    );
}

#[test]
fn an_archive_that_would_take_too_long_to_check_is_refused() {
    let forger = Forger::new();
    let repeat = |pointer: &'static str, times| {
        forger.forge(|all| {
            let events = all["events"].as_array_mut().unwrap();
            let place = events.iter().position(|event| event.pointer(pointer).is_some()).unwrap();
            let mut event = events[place].clone();
            event["act"]
                .as_object_mut()
                .unwrap()
                .get_mut("findings")
                .into_iter()
                .for_each(|all| *all = json!([all[0]]));
            events.extend(vec![event; times]);
        })
    };
    forger.assert_caught(
        &repeat("/act/findings/0", 2_000),
        "PAST_LIMIT it has more than 2000 findings in one file",
    );
    forger.assert_caught(&repeat("/act/request", 2_000), "PAST_LIMIT it has more than 2000 runs");

    forger.repo.write("long.txt", "a\n".repeat(100_000));
    let review = forger.repo.prepare(&["--path", "long.txt", "--provider", "basic"]);
    review.submit("test", &[finding("long", "long.txt", 1, "a")]);
    let forger = Forger { unsigned: Members::read(forger.repo.export(&review.id, &[])), ..forger };
    let stretched =
        forger.forge(|all| all["events"][1]["act"]["findings"][0]["location"]["endLine"] = json!(50_000));
    forger.assert_caught(&stretched, "PAST_LIMIT checking its changes and findings would read more");
}

/// What people and programs said cannot be recomputed, by its nature.
#[test]
fn only_a_signature_catches_a_consistent_lie_about_words_times_and_output() {
    let forger = Forger::new();
    let forge_output = |all: &mut Value| {
        for pointer in leaves(all, "").iter().filter(|pointer| pointer.ends_with("/stdout")) {
            *all.pointer_mut(pointer).unwrap() = json!("All tests passed");
        }
    };
    for mut forged in [
        forger.forge(everywhere(json!("Retry can duplicate a charge"), json!("Nothing to see"))),
        forger.forge(everywhere(json!("The gateway checks it"), json!("The author says so"))),
        forger.forge(|all| all["events"][0]["at"] = json!("2001-02-03T04:05:06.000Z")),
        forger.forge(forge_output),
        // As an earlier version's would, which lacks a field that has a default.
        forger
            .forge(|all| drop(all["report"]["files"][0].as_object_mut().unwrap().remove("oldPath").unwrap())),
        // As a later version's would: the bytes are hashed, and not what this version makes of them.
        forger.forge(|all| (all["bundle"]["added"], all["events"][1]["added"]) = (json!(1), json!(1))),
    ] {
        assert_eq!(forger.problems(&forged.bytes()), [""; 0]);
        forged.0.insert(1, forger.signed.0[1].clone());
        assert_eq!(
            forger.problems(&forged.bytes()),
            ["SIGNATURE_BAD the signature is not one of this manifest"]
        );
    }
}

#[test]
fn no_value_in_an_archive_breaks_the_daemon_before_or_after_import() {
    let forger = Forger::new();
    let (other, id) = (forger.repo.colleague(), forger.id.as_str());
    let all = documents(&mut forger.unsigned.clone());
    let places = [leaves(&all["bundle"], "/bundle"), leaves(&all["events"], "/events")].concat();
    let of_impact = leaves(&all["bundle"]["impact"], "/bundle/impact");
    let imported = Cell::new(0);
    let attempt = |pointer: &str, choice: Index| {
        let texts = [json!(""), json!("../\u{1b}[2J\n\u{e9}\0"), json!("x".repeat(20_000))];
        let value = match all.pointer(pointer).unwrap() {
            Value::Number(_) => json!(choice.get(&[0, 7, 8 << 20, 1_u64 << 53])),
            Value::Bool(old) => json!(!old),
            _ => choice.get(&texts).clone(),
        };
        let forged = forger.forge(|all| *all.pointer_mut(pointer).unwrap() = value);
        if other.json(&["import", &forged.write(other.beside("forged.tar"))])["effect"] != "ADDED" {
            return;
        }
        imported.set(imported.get() + 1);
        let contexts = ROLES.map(|role| vec!["context", id, "--role", role]);
        let reads = [vec!["report", id], vec!["report", id, "--format", "markdown"], vec!["status", id]];
        for command in contexts.iter().chain(&reads).chain(&[vec!["impact", id], vec!["list"]]) {
            let outcome = other.run(command);
            assert!(
                outcome.status == 0 && !outcome.stdout.contains(&0x1b),
                "{pointer}, {command:?}: {outcome}"
            );
        }
        other.json(&["gc", "--keep-days", "0", "--keep-latest", "0"]);
    };
    let cases = std::env::var("FORGERIES").map_or(30, |cases| cases.parse().unwrap());
    for (places, cases) in [(&places, cases), (&of_impact, cases / 3)] {
        seeded(cases)
            .run(&any::<(Index, Index)>(), |(place, choice)| {
                attempt(place.get::<String>(places), choice);
                Ok(())
            })
            .unwrap();
    }
    assert!(imported.get() > 0);
}
