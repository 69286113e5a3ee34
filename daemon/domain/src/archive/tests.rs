//! One sound archive, and forgeries of it whose outer hashes are all made to fit.

use proto::limits::{ARCHIVE_FINDINGS_IN_FILE, CRITERIA, PROSE_CHARS, TEXT_BYTES};
use proto::*;
use sha1::{Digest as _, Sha1};

use super::{Member, *};
use crate::config::ConfigFile;
use crate::identity;
use crate::source::Source;
use crate::submission::{carried_to, fingerprint};
use crate::testing::*;

const NEW: &str = "def f():\n    new()\n    more()\n";
const BLOBS: [&str; 6] = ["old\n", NEW, "earlier\n", "kept\n", "moved\n", "\0"];

fn id(kind: &str, bytes: &[u8]) -> ObjectId {
    let header = format!("{kind} {}\0", bytes.len());
    ObjectId::new(hex::encode(Sha1::new().chain_update(header).chain_update(bytes).finalize()))
}

/// The root, and `lib`.
fn trees() -> [Vec<u8>; 2] {
    let entry =
        |head: &str, id: ObjectId| [head.as_bytes(), b"\0", &hex::decode(id.as_str()).unwrap()].concat();
    let blob = |head, text: &str| entry(head, id("blob", text.as_bytes()));
    let lib = blob("100644 kept.py", "kept\n");
    let root = [
        blob("100644 a.py", "old\n"),
        blob("100755 from.sh", "moved\n"),
        entry("40000 lib", id("tree", &lib)),
        blob("120000 link", "old\n"),
        blob("160000 vendor", "a commit"),
    ];
    [root.concat(), lib]
}

fn version(mode: Mode, text: &str) -> Option<FileVersion> {
    let object_id = id("blob", text.as_bytes());
    let bytes = if mode == Mode::Submodule { object_id.to_string() } else { text.into() };
    Some(FileVersion { mode, object_id, digest: digest::of_bytes(&bytes), size: bytes.len() as u64 })
}

/// A change of each status. `edit` comes before the digests are worked out.
fn frozen(edit: impl FnOnce(&mut Bundle)) -> Bundle {
    let file = |path, mode, base: Option<&str>, candidate: Option<&str>| ChangedFile {
        base: base.and_then(|text| version(mode, text)),
        candidate: candidate.and_then(|text| version(mode, text)),
        ..changed(path, base, candidate)
    };
    let unserved = |kind, file| ChangedFile { kind, hunks: vec![], ..file };
    let renamed = ChangedFile {
        status: FileStatus::Renamed,
        old_path: Some("from.sh".into()),
        ..file("to.sh", Mode::Executable, Some("moved\n"), Some("moved\n"))
    };
    let files = vec![
        file("a.py", Mode::File, Some("old\n"), Some(NEW)),
        file("link", Mode::Symlink, Some("old\n"), None),
        unserved(FileKind::Binary, file("logo.png", Mode::File, None, Some("\0"))),
        unserved(FileKind::SameContent, renamed),
        unserved(FileKind::Submodule, file("vendor", Mode::Submodule, Some("a commit"), Some("the next"))),
    ];
    let base = Base { commit: Some(id("commit", b"")), tree: id("tree", &trees()[0]) };
    let mut bundle =
        with(Bundle { review_id: ReviewId::new("0123456789abcdef"), base, files, ..planned() }, edit);
    bundle.content_id = identity::content_id(&bundle.base.tree, &bundle.files);
    bundle.snapshot_hash = identity::snapshot_hash(&bundle.content_id, &bundle.request, &bundle.baseline);
    bundle
}

fn story() -> Story {
    Story::of(frozen(|_| ()))
}

/// `test/f`, as a submission would have stored it.
fn quoting(path: &str, side: Side, text: &str, line: usize) -> Finding {
    let mut found = finding("test/f", Severity::High);
    found.accepted.claim.location.side = side;
    found.accepted.claim.quote = text.lines().nth(line - 1).map(|line| line.trim().into());
    Finding { accepted: carried_to(&found, &path.into(), line, &Source::new(text.as_bytes())), ..found }
}

fn on_whole_file(path: &str, text: &str) -> Finding {
    with(finding("test/f", Severity::High), |Finding { role, accepted, .. }| {
        let claim = &mut accepted.claim;
        (claim.location.path, claim.location.line, claim.quote) = (path.into(), None, None);
        accepted.fingerprint = fingerprint(role, &claim.location, &digest::of(&id("blob", text.as_bytes())));
    })
}

/// What an archive is assembled from.
struct Parts {
    bundle: String,
    records: Vec<Record>,
    report: Report,
    objects: Vec<Member>,
}

fn export(story: &Story, edit: impl FnOnce(&mut Parts)) -> Vec<Member> {
    let blobs = BLOBS.map(|text| (id("blob", text.as_bytes()), text.as_bytes().to_vec()));
    let store = [&blobs[..], &trees().map(|tree| (id("tree", &tree), tree))].concat();
    let read = |id: &ObjectId| {
        Ok(store.iter().find(|(known, _)| known == id).map_or(vec![], |found| found.1.clone()))
    };
    let bundle = story.review.bundle();
    let mut objects = objects::gather(bundle, &all_claims(bundle, &story.records), read).unwrap();
    objects.sort_by(|a, b| a.name.cmp(&b.name));
    let parts = Parts {
        bundle: digest::canonical(bundle),
        records: story.records.clone(),
        report: story.report(),
        objects,
    };
    let Parts { bundle, records, report, objects } = with(parts, edit);
    assemble(&bundle, &Vec::from_iter(records.iter().map(Sealed::new)), &report, objects)
}

/// `expected` is a part of a flaw's message, or empty for a sound archive.
#[track_caller]
fn check_members(members: &[Member], expected: &str) {
    let mut flaws = Flaws::default();
    let is_sound = verify(members, &mut flaws).is_some();
    let flaws = flaws.into_list();
    assert_eq!((is_sound, flaws.is_empty()), (expected.is_empty(), is_sound), "{expected}: {flaws:?}");
    assert!(is_sound || flaws.iter().any(|flaw| flaw.message.contains(expected)), "{expected}: {flaws:?}");
}

#[track_caller]
fn check(story: Story, expected: &str) {
    check_members(&export(&story, |_| ()), expected);
}

type Rows<'a, T> = &'a [(fn(&mut T), &'a str)];

#[test]
fn what_was_exported_verifies_and_gives_the_same_report() {
    let story = story().read("test").claim(quoting("a.py", Side::Candidate, NEW, 2));
    let story = story.run(RunResult::Fail, RunResult::Pass).finalize().judge(Decision::Verify);
    let sound = verify(&export(&story, |_| ()), &mut Flaws::default()).unwrap();
    assert_eq!(sound.report, story.report());
}

#[test]
fn the_members_are_exactly_those_of_the_manifest_in_their_order() {
    let rows: Rows<Vec<Member>> = &[
        (|all| all.insert(1, Member::new(SIGNATURE, "checked elsewhere")), ""),
        (|all| all.push(Member::new(SIGNATURE, "")), "is out of order"),
        (|all| _ = all.remove(0), "has no manifest.json"),
        (|all| _ = all.pop(), "missing from the archive"),
        (|all| all.push(all[5].clone()), "is in the archive twice"),
        (|all| all.push(Member::new("x", "")), "is not in the manifest"),
        (|all| all[3].bytes.push(b' '), "is not as the manifest has it"),
        (|all| all[0].bytes.push(b' '), "not canonical JSON"),
        (|all| all[0].bytes = br#"{"format":"agent-review/archive/2"}"#.into(), "this version reads"),
    ];
    for (edit, expected) in rows {
        check_members(&with(export(&story(), |_| ()), edit), expected);
    }
}

#[test]
fn a_fresh_manifest_hides_no_altered_part() {
    let rows: Rows<Parts> = &[
        (|parts| parts.objects.push(Member::new("notes.txt", "")), "is no member of this format"),
        (|parts| parts.objects.push(parts.objects[0].clone()), "lists a member twice"),
        (|parts| parts.objects[0].bytes.push(b'!'), "does not hold the bytes of that id"),
        (|parts| _ = parts.objects.remove(0), "has no sound `blobs/"),
        (|parts| _ = parts.objects.pop(), "has no sound `trees/"),
        (
            |parts| parts.objects.push(Member::new(format!("blobs/{}", id("blob", b"x")), "x")),
            "belongs to no change",
        ),
        (
            |parts| parts.objects.push(Member::new(format!("trees/{}", id("tree", b"x")), "x")),
            "is not a Git tree",
        ),
        (|parts| parts.bundle = parts.bundle.replace("\"make\"", "\"true\""), "event 1 is of another bundle"),
        (|parts| parts.records[1].review_id = ReviewId::new("other"), "event 2 is of another review"),
        (|parts| _ = parts.records.remove(1), "event 2 has another position"),
        (|parts| parts.records[1].at = "dusk".into(), "event 3 does not follow"),
        (|parts| parts.records[0].act = parts.records[1].act.clone(), "event 1 does not prepare"),
        (|parts| parts.records[1].position = LARGEST_NUMBER * 2, "number that is too large"),
        (|parts| parts.report.files[0].additions = 1 << 60, "number that is too large"),
        (|parts| _ = parts.records.pop(), "the report's `asOf` is 3, and the events give 2"),
        (|parts| parts.report.outcome = Outcome::Clean, "the report's `outcome`"),
        (|parts| parts.report.files[1].deletions = 0, "the report's `files[1].deletions`"),
        (
            |parts| _ = parts.report.warnings.pop(),
            "`warnings` is a list of 0, and the events give a list of 1",
        ),
        (|parts| parts.report.rules_version += 1, "its report follows rules"),
        (|parts| parts.report.review_id = ReviewId::new("other"), "the manifest is of another review"),
    ];
    for (edit, expected) in rows {
        check_members(&export(&story().read("test"), edit), expected);
    }
}

#[test]
fn a_report_may_lack_a_field_that_has_its_default_and_no_other() {
    let report = story().run(RunResult::Pass, RunResult::Pass).report();
    let is_sound = |edit: fn(&mut Value)| {
        let stored = digest::canonical(&with(serde_json::json!(report), edit));
        with(Flaws::default(), |flaws| super::report::check(&stored, &report, flaws)).into_list().is_empty()
    };
    assert!(
        is_sound(|stored| _ = stored["evidence"][0].as_object_mut().unwrap().remove("warnings").unwrap())
    );
    assert!(!is_sound(|stored| stored["evidence"][0]["argv"] = serde_json::json!(["make", "more"])));
    assert!(!is_sound(|stored| stored["evidence"][0]["approved"] = true.into()));
    assert!(!is_sound(|stored| _ = stored["evidence"][0].as_object_mut().unwrap().remove("base").unwrap()));
}

#[test]
fn no_event_stands_where_it_could_not_have_happened() {
    let of_nobody = EvidenceId::new("E2");
    for (story, expected) in [
        (story().then(story().records[0].act.clone()), "prepares the review again"),
        (story().finalize().read("test"), "comes after finalization"),
        (story().read("stranger"), "from a role that the review lacks"),
        (story().finalize().finalize(), "finalizes the review again"),
        (story().judge(Decision::Refute), "a finding that nobody made"),
        (story().ask(|request| request.evidence_id = of_nobody.clone()), "asks for evidence"),
        (story().ask(|request| request.argv = vec!["true".into()]), "asks for evidence"),
        (story().ask(|request| request.finding = Some(key("test/f"))), "asks for evidence"),
        (story().ask(|_| ()).then(Act::EvidenceStarted { evidence_id: of_nobody }), "that nobody asked for"),
        (story().rule(PanelVerdict::Pass), "a panel that the review lacks"),
        (Story::of(frozen(|bundle| bundle.roles = with_panel().roles)).rule(PanelVerdict::Pass), ""),
    ] {
        check(story, expected);
    }
}

#[test]
fn the_bundle_agrees_with_its_digests() {
    let rows: Rows<Bundle> = &[
        (|bundle| _ = bundle.files.pop(), "`contentId` comes to"),
        (|bundle| bundle.request.requirement = Some("Less".into()), "`snapshotHash` comes to"),
        (|bundle| bundle.baseline.config.packs.push("go".into()), "does not match its digest"),
        (|bundle| _ = bundle.roles.pop(), "the roles are not those"),
    ];
    for (edit, expected) in rows {
        check(Story::of(with(frozen(|_| ()), edit)), expected);
    }
    let file = ConfigFile::parse(b"generated: [dist/]");
    for (config, expected) in
        [(file.parsed.unwrap(), ""), (RepoConfig::default(), "does not match its digest")]
    {
        let digest = Some(file.digest.clone());
        check(
            Story::of(frozen(|b| (b.baseline.config, b.baseline.origin.digest) = (config, digest))),
            expected,
        );
    }
}

#[test]
fn each_change_agrees_with_the_base_tree_and_with_its_bytes() {
    fn criteria(count: usize) -> Vec<Criterion> {
        vec![Criterion { id: "AC1".into(), text: String::new() }; count]
    }
    let rows: Rows<Bundle> = &[
        (|b| b.review_id = ReviewId::new("../0123456789abc"), "its `reviewId` is not"),
        (|b| b.base.commit = Some(ObjectId::new("--output=x")), "malformed Git id"),
        (|b| b.files.swap(0, 1), "repeated or out of order"),
        (|b| b.files[1].path = "a.py".into(), "repeated or out of order"),
        (|b| b.files[3].old_path = Some("a.py".into()), "begin at one file"),
        (|b| b.files[0].path = "../a.py".into(), "unsafe path"),
        (|b| b.files[3].old_path = Some(".GIT/config".into()), "unsafe path"),
        (|b| b.request.criteria = criteria(CRITERIA), ""),
        (|b| b.request.criteria = criteria(CRITERIA + 1), "criteria, and the limit is"),
        (|b| b.files[0].base = version(Mode::File, "earlier\n"), "not what the base tree has"),
        (|b| b.files[0].status = FileStatus::Added, "its status does not fit"),
        (|b| b.files[0].candidate = version(Mode::File, "old\n"), "its status does not fit"),
        (|b| b.files[0].kind = FileKind::Generated, "its kind is not"),
        (|b| b.files[0].hunks.clear(), "do not turn the base into the candidate"),
        (|b| b.files[2].hunks = b.files[0].hunks.clone(), "do not turn the base into the candidate"),
        (|b| b.files[0].candidate.as_mut().unwrap().size += 1, "its digest or size"),
        (
            |b| b.files = vec![ChangedFile { path: "a.py".into(), ..b.files[3].clone() }],
            "renamed onto another file",
        ),
        (
            |b| b.files = vec![ChangedFile { path: "from.sh".into(), ..b.files[3].clone() }],
            "its status does not fit",
        ),
    ];
    for (edit, expected) in rows {
        check(Story::of(frozen(edit)), expected);
    }
}

#[test]
fn a_revision_leads_from_the_earlier_candidate_to_this_one() {
    let earlier = Story::of(frozen(|bundle| bundle.files[0].candidate = version(Mode::File, "earlier\n")));
    let mut bundle = earlier.again(frozen(|_| ())).review.bundle().clone();
    check(Story::of(bundle.clone()), "its revised lines do not give the candidate");
    let revisions = &mut bundle.since.as_mut().unwrap().revisions;
    revisions[0].hunks = bundle.files[0].hunks.clone();
    check(Story::of(bundle.clone()), "");
    bundle.since.as_mut().unwrap().revisions.extend_from_within(..);
    check(Story::of(bundle), "its revised files are repeated");
}

#[test]
fn a_finding_may_stand_in_any_file_that_its_side_has() {
    for (finding, expected) in [
        (quoting("a.py", Side::Base, "old\n", 1), ""),
        (quoting("a.py", Side::Candidate, NEW, 3), ""),
        (quoting("lib/kept.py", Side::Candidate, "kept\n", 1), ""),
        (quoting("from.sh", Side::Base, "moved\n", 1), ""),
        (on_whole_file("lib/kept.py", "kept\n"), ""),
        (on_whole_file("lib", "kept\n"), "no such file"),
        (quoting("from.sh", Side::Candidate, "moved\n", 1), "no such file"),
        (quoting("link", Side::Candidate, "old\n", 1), "no such file"),
        (quoting("logo.png", Side::Candidate, "x", 1), "the file has no lines"),
        (quoting("vendor", Side::Candidate, "x", 1), "the file has no lines"),
    ] {
        check(story().claim(finding), expected);
    }
    let two_files = story().claim(quoting("a.py", Side::Base, "old\n", 1));
    check(two_files.claim(quoting("a.py", Side::Candidate, NEW, 1)), "");
}

#[test]
fn a_findings_quote_excerpt_and_fingerprint_come_from_the_frozen_file() {
    const UNSOUND: &str = "finding test/f has no sound id, place or quote";
    let rows: Rows<AcceptedClaim> = &[
        (|one| one.claim.quote = Some("ew()\nmore".into()), ""),
        (|one| one.claim.quote = Some("invented()".into()), "its quote does not stand there"),
        (|one| one.claim.quote = Some("more()".into()), "its quote does not stand there"),
        (|one| one.claim.quote = Some("new()\ninvented()".into()), "its quote does not stand there"),
        (|one| one.claim.quote = Some(" ".into()), "its quote does not stand there"),
        (|one| one.claim.location.end_line = Some(4), "its quote does not stand there"),
        (|one| one.excerpt = None, "its excerpt is not"),
        (|one| one.excerpt.as_mut().unwrap().lines[0] = "def g():".into(), "its excerpt is not"),
        (|one| _ = one.excerpt.as_mut().unwrap().lines.pop(), "its excerpt is not"),
        (|one| one.fingerprint = digest::of_bytes("dismissed code"), "its fingerprint is not"),
        (|one| one.claim.quote = None, UNSOUND),
        (|one| one.claim.quote = Some("x".repeat(PROSE_CHARS + 1)), UNSOUND),
        (|one| one.claim.location.line = Some(0), UNSOUND),
        (|one| (one.claim.location.line, one.excerpt) = (None, None), UNSOUND),
        (|one| (one.claim.location.line, one.claim.quote) = (None, None), UNSOUND),
        (|one| one.claim.location.end_line = Some(TEXT_BYTES as usize + 1), UNSOUND),
        (|one| one.claim.location.path = "/a.py".into(), UNSOUND),
        (|one| one.claim.finding_id = "f g".into(), "has no sound id"),
    ];
    for (edit, expected) in rows {
        check(
            story().claim(with(quoting("a.py", Side::Candidate, NEW, 2), |f| edit(&mut f.accepted))),
            expected,
        );
    }
}

#[test]
fn a_carried_quote_has_to_hold_only_on_its_own_lines() {
    for (quote, expected) in
        [("new()\nsince_edited()", ""), ("def f():\n\nmore()", "its quote does not stand there")]
    {
        let found =
            with(quoting("a.py", Side::Candidate, NEW, 2), |f| f.accepted.claim.quote = Some(quote.into()));
        check(story().claim(found).again(frozen(|_| ())), expected);
    }
}

#[test]
fn findings_are_limited_by_the_file() {
    let is_taken = |counts: &[usize]| {
        let fill = |all: &mut crate::submission::Accepted| {
            for (file, count) in counts.iter().enumerate() {
                all.findings.extend(vec![on_whole_file(&file.to_string(), "").accepted; *count]);
            }
        };
        let record = Record {
            act: with(Default::default(), fill).into_act(Role::new("test")),
            ..story().records.remove(0)
        };
        quotes::check_shape(&all_claims(&bundle(), &[record]), &mut Flaws::default()).is_some()
    };
    let full = [ARCHIVE_FINDINGS_IN_FILE; limits::ARCHIVE_FINDINGS / ARCHIVE_FINDINGS_IN_FILE];
    assert!(is_taken(&full));
    assert!(!is_taken(&[&full[..], &[1]].concat()) && !is_taken(&[ARCHIVE_FINDINGS_IN_FILE + 1]));
}

#[test]
fn flaws_past_the_list_are_counted() {
    let many = |flaws: &mut Flaws| (0..FLAWS_LISTED + 2).for_each(|_| flaws.add(FlawCode::MALFORMED, ""));
    let list = with(Flaws::default(), many).into_list();
    assert_eq!((list.len(), &*list[FLAWS_LISTED].message), (FLAWS_LISTED + 1, "2 more problems not listed"));
}

#[test]
fn an_excerpt_may_hold_what_only_a_later_version_redacts() {
    let text = format!("a\nb\nc\nd\nid = 'AKIA{}'\n", "Q7X2".repeat(4));
    let source = Source::new(text.as_bytes());
    let unredacted = Excerpt { first_line: 3, lines: text.lines().skip(2).map(String::from).collect() };
    assert_ne!(source.excerpt(5..=5), unredacted);
    assert!([source.excerpt(5..=5), unredacted].iter().all(|one| quotes::is_excerpt(&source, one, &(5..=5))));
}

#[test]
fn a_finding_of_many_lines_in_a_long_file_is_refused_before_it_is_compared() {
    let text = "\n".repeat(100_000);
    let blob = [Member::new(format!("blobs/{}", id("blob", text.as_bytes())), text.clone())];
    let bundle = frozen(|bundle| bundle.files[0].candidate = version(Mode::File, &text));
    let is_taken = |line, end_line| {
        let long = with(finding("test/f", Severity::Low), |f| {
            (f.accepted.claim.location.line, f.accepted.claim.location.end_line) =
                (Some(line), Some(end_line));
        });
        let (records, mut flaws) = (story().claim(long).records, Flaws::default());
        Objects::check(&blob, &mut flaws)
            .check_expansion(&bundle, &all_claims(&bundle, &records), &mut flaws)
            .is_some()
    };
    assert!(is_taken(25_000, 25_010) && is_taken(1, 100_000) && !is_taken(25_000, 75_000));
}

#[test]
fn each_kind_of_member_has_its_own_limit() {
    let expected = [limits::SIGNATURE_BYTES, limits::ARCHIVE_JSON_BYTES, limits::FILE_BYTES];
    assert_eq!([SIGNATURE, EVENTS, "blobs/0"].map(size_limit), expected);
}

#[test]
fn nothing_is_read_by_a_bundle_that_is_malformed() {
    let members =
        export(&Story::of(with(frozen(|_| ()), |bundle| bundle.files[0].path = "../a.py".into())), |_| ());
    let flaws = with(Flaws::default(), |flaws| _ = verify(&members, flaws)).into_list();
    assert_eq!(Vec::from_iter(flaws.into_iter().map(|flaw| flaw.code)), [FlawCode::MALFORMED]);
}
