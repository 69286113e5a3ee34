//! Input: a bundle and its events, one a line. Their chain and manifest are made anew, as a forger would, so that the
//! deeper checks are reached. What passes them is still about the same bytes.
#![no_main]

use std::fmt::Debug;

use domain::archive::objects::Kind;
use domain::archive::{Flaws, assemble, verify};
use domain::chain::Sealed;
use fuzz::{MEMBERS, SAMPLE};
use proto::method::FlawCode;
use proto::{Act, Bundle, Record};

fn reseal(input: &str) -> Option<(Sealed, Vec<Sealed>)> {
    let mut lines = input.lines();
    let bundle: serde_json::Value = serde_json::from_str(lines.next()?).ok()?;
    let (bundle, mut events) = (Sealed::new(&bundle), Vec::<Sealed>::new());
    for (line, position) in lines.zip(1..) {
        let previous = events.last().map(|event| event.hash.clone());
        let mut record = Record { position, previous, ..serde_json::from_str(line).ok()? };
        if let Act::Prepared { bundle_digest } = &mut record.act {
            *bundle_digest = bundle.hash.clone();
        }
        events.push(Sealed::new(&record));
    }
    Some((bundle, events))
}

fn subject(bundle: &Bundle) -> impl PartialEq + Debug {
    let sides = bundle.files.iter().map(|file| (&file.path, &file.base, &file.candidate));
    (Vec::from_iter(sides), &bundle.request)
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::json::mutate(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((bundle, events)) = reseal(input) else { return };
    let objects = MEMBERS.iter().filter(|member| Kind::of_member(&member.name).is_some()).cloned().collect();
    let mut flaws = Flaws::default();
    let sound = verify(&assemble(&bundle.text, &events, &SAMPLE.report, objects), &mut flaws);
    let flaws = flaws.into_list();
    assert_eq!(sound.is_some(), flaws.is_empty());
    // A forger would make the report anew as well.
    if flaws.iter().all(|flaw| flaw.code == FlawCode::REPORT_DIFFERS) {
        assert_eq!(subject(&serde_json::from_str(&bundle.text).unwrap()), subject(&SAMPLE.bundle));
    }
});
