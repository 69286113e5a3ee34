//! Input: a submission, and the file `a.py`. An accepted quote stands at its line, and each line can be quoted.
#![no_main]

use std::rc::Rc;

use domain::review::Review;
use domain::source::Source;
use domain::submission::{Accepted, FrozenFile, accept};
use proto::limits::PROSE_CHARS;
use proto::{RepoPath, Result};
use serde_json::{Value, json};

fn submit(submission: Value, bytes: &[u8]) -> Result<Accepted> {
    let review = Review::new(fuzz::bundle("a.py".into(), b"", bytes).into());
    let file =
        Rc::new(FrozenFile { digest: domain::digest::of_bytes(bytes), source: Some(Source::new(bytes)) });
    let mut lookup = |path: &RepoPath, _| Ok((path.as_bytes() == b"a.py").then(|| file.clone()));
    let bundle = review.bundle();
    accept(&review, &bundle.roles[0], bundle.snapshot_hash.as_str(), submission, &mut lookup)
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::json::mutate(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [submission, bytes] = fuzz::parts(input);
    let source = Source::new(bytes);
    let (lines, shown): (Vec<&str>, _) = (source.lines().collect(), source.shown());
    assert_eq!(lines.len(), shown.len());

    match submit(serde_json::from_slice(submission).unwrap_or_default(), bytes) {
        Ok(accepted) => {
            for claim in accepted.findings.iter().map(|finding| &finding.claim) {
                let Some((place, quote)) = claim.location.lines().zip(claim.quote.as_ref()) else { continue };
                let pieces = || quote.lines().map(|piece| piece.trim().trim_end_matches('…'));
                let is_quoted =
                    |at: usize| pieces().any(|piece| lines[at].contains(piece) || shown[at].contains(piece));
                assert!(
                    *place.end() <= lines.len()
                        && (quote.is_empty() || place.clone().any(|line| is_quoted(line - 1))),
                    "{claim:?}"
                );
            }
        }
        Err(problem) => {
            assert!(!problem.faults.is_empty());
            fuzz::check_problem(&problem);
        }
    }

    let index = input.len() % lines.len().max(1);
    let quotes = lines.get(index).copied().into_iter().chain(shown.get(index).map(String::as_str));
    for quote in quotes.filter(|quote| !quote.trim().is_empty() && quote.len() <= PROSE_CHARS) {
        let location = json!({"path": "a.py", "line": index + 1});
        let finding = json!({
            "findingId": "f", "severity": "LOW", "title": "t", "description": "d", "location": location, "quote": quote,
        });
        assert_eq!(submit(json!({"findings": [finding]}), bytes).unwrap().findings[0].moved_from, None);
    }
});
