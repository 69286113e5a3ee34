//! Checks that each finding of an archive stands in the frozen bytes.

use std::ops::RangeInclusive;

use proto::limits::{ARCHIVE_FINDINGS, ARCHIVE_FINDINGS_IN_FILE, PROSE_CHARS, TEXT_BYTES};
use proto::method::FlawCode;
use proto::text::visible;
use proto::{AcceptedClaim, Act, Bundle, Excerpt, Location, Mode, ObjectId, Record, Role};

use super::Flaws;
use super::objects::Objects;
use crate::source::Source;
use crate::submission::{code_at, fingerprint, locate};
use crate::{classify, digest, request};

/// A finding as it entered the review.
pub struct Stated<'a> {
    role: &'a Role,
    pub(super) accepted: &'a AcceptedClaim,
    is_carried: bool,
}

impl Stated<'_> {
    fn name(&self) -> String {
        format!("finding {}/{}", self.role, self.accepted.claim.finding_id)
    }
}

pub fn all_claims<'a>(bundle: &'a Bundle, records: &'a [Record]) -> Vec<Stated<'a>> {
    let carried = bundle.since.iter().flat_map(|since| &since.findings);
    let mut all: Vec<Stated> = carried
        .map(|found| Stated { role: &found.role, accepted: &found.accepted, is_carried: true })
        .collect();
    for record in records {
        if let Act::Submitted { role, findings, .. } = &record.act {
            all.extend(findings.iter().map(|accepted| Stated { role, accepted, is_carried: false }));
        }
    }
    // So that each file is decoded once.
    all.sort_by_key(|stated| &stated.accepted.claim.location.path);
    all
}

pub(super) fn check_shape(claims: &[Stated], flaws: &mut Flaws) -> Option<()> {
    if claims.len() > ARCHIVE_FINDINGS {
        return flaws.stop(FlawCode::PAST_LIMIT, format!("it has more than {ARCHIVE_FINDINGS} findings"));
    }
    // A report compares those of one file in pairs.
    let mut by_file =
        claims.chunk_by(|a, b| a.accepted.claim.location.path == b.accepted.claim.location.path);
    if by_file.any(|together| together.len() > ARCHIVE_FINDINGS_IN_FILE) {
        let message = format!("it has more than {ARCHIVE_FINDINGS_IN_FILE} findings in one file");
        return flaws.stop(FlawCode::PAST_LIMIT, message);
    }
    let is_sound = |stated: &Stated| {
        let claim = &stated.accepted.claim;
        let Location { path, line, end_line, .. } = &claim.location;
        let has_lines = match line {
            Some(first) => (1..=end_line.unwrap_or(*first)).contains(first) && claim.quote.is_some(),
            None => end_line.is_none() && claim.quote.is_none() && stated.accepted.excerpt.is_none(),
        };
        has_lines
            && claim.quote.iter().all(|quote| quote.chars().count() <= PROSE_CHARS)
            && line.max(end_line).is_none_or(|last| last as u64 <= TEXT_BYTES)
            && super::files::is_sound_path(path)
            && request::is_identifier(&claim.finding_id)
    };
    match claims.iter().find(|stated| !is_sound(stated)) {
        Some(stated) => {
            flaws.stop(FlawCode::MALFORMED, format!("{} has no sound id, place or quote", stated.name()))
        }
        None => Some(()),
    }
}

pub(super) fn check(bundle: &Bundle, claims: &[Stated], objects: &Objects, flaws: &mut Flaws) {
    let mut last = None;
    for stated in claims {
        if let Err(fault) = check_one(bundle, stated, objects, &mut last) {
            let message = format!("{} at {}: {fault}", stated.name(), stated.accepted.claim.location);
            flaws.add(FlawCode::QUOTE_DIFFERS, message);
        }
    }
}

fn check_one(
    bundle: &Bundle,
    stated: &Stated,
    objects: &Objects,
    last: &mut Option<(ObjectId, Source)>,
) -> Result<(), String> {
    let AcceptedClaim { claim, excerpt, .. } = stated.accepted;
    let (mode, id) = objects.at(bundle, &claim.location)?.ok_or("the snapshot has no such file")?;
    let code = match claim.location.lines().zip(claim.quote.as_deref()) {
        None => digest::of(&id),
        Some((lines, quote)) => {
            let bytes = objects.bytes(mode, &id)?;
            if mode == Mode::Submodule || !classify::has_lines(bytes) {
                return Err("the file has no lines".into());
            }
            last.take_if(|(decoded, _)| *decoded != id);
            let (_, source) = last.get_or_insert_with(|| (id.clone(), Source::new(bytes)));
            if *lines.end() > source.shown().len() || !stands(source, quote, &lines, stated.is_carried) {
                return Err("its quote does not stand there".into());
            }
            if !excerpt.as_ref().is_some_and(|excerpt| is_excerpt(source, excerpt, &lines)) {
                return Err("its excerpt is not the file's".into());
            }
            code_at(source, &lines)
        }
    };
    let is_its_own = fingerprint(stated.role, &claim.location, &code) == stated.accepted.fingerprint;
    is_its_own.then_some(()).ok_or_else(|| "its fingerprint is not that of this code".into())
}

fn stands(source: &Source, quote: &str, lines: &RangeInclusive<usize>, is_carried: bool) -> bool {
    let is_there = |quote: &str| {
        !quote.trim().is_empty() && locate(source, quote, lines.clone()).is_ok_and(|found| found == *lines)
    };
    // A quote may reach past its finding's lines, and only those have to be the same for it to be carried.
    let is_partly_there = || {
        let at = &source.shown()[lines.start() - 1..*lines.end()];
        let mut pieces = quote.lines().map(|piece| visible(piece.trim())).filter(|piece| !piece.is_empty());
        pieces.any(|piece| at.iter().any(|line| line.contains(&*piece)))
    };
    is_there(quote) || quote == source.shown_lines(lines.clone()) || (is_carried && is_partly_there())
}

/// A line may be as it stands in the file, since a later version may redact what this one does not.
pub(super) fn is_excerpt(source: &Source, stored: &Excerpt, lines: &RangeInclusive<usize>) -> bool {
    let fresh = source.excerpt(lines.clone());
    let unredacted = source.lines().skip(fresh.first_line - 1).map(Source::excerpt_line);
    (stored.first_line, stored.lines.len()) == (fresh.first_line, fresh.lines.len())
        && stored.lines.iter().zip(fresh.lines).zip(unredacted).all(|((line, a), b)| *line == a || *line == b)
}
