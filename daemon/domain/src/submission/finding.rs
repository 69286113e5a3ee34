//! Validates one finding: its shape, then its place in the frozen bytes.

use std::ops::RangeInclusive;
use std::rc::Rc;

use proto::limits::{FINDING_ID_CHARS, PROSE_CHARS, TITLE_CHARS};
use proto::{AcceptedClaim, Claim, Digest, Excerpt, Finding, Location, RepoPath, Result, Role, Side};

use super::fields::{Field, Object};
use super::{anchor, prose};
use crate::digest;
use crate::request::is_identifier;
use crate::source::Source;

const PATH_CHARS: usize = 8192;

/// A file of the snapshot, as far as a finding needs it.
pub struct FrozenFile {
    pub digest: Digest,
    /// Absent where the file has no lines to cite.
    pub source: Option<Source>,
}

/// Looks a path up on one side of the snapshot.
pub type Lookup<'a> = dyn FnMut(&RepoPath, Side) -> Result<Option<Rc<FrozenFile>>> + 'a;

struct Place {
    location: Location,
    quote: Option<String>,
    moved_from: Option<usize>,
    excerpt: Option<Excerpt>,
    /// Of the lines at the location, or of the whole file.
    code: Digest,
}

/// `None` where faults were noted.
pub fn accept(field: &Field, role: &Role, lookup: &mut Lookup) -> Result<Option<AcceptedClaim>> {
    let keys = ["findingId", "severity", "title", "description", "location", "quote", "suggestion"];
    let Some(finding) = field.object(&keys) else { return Ok(None) };

    let id = finding.required("findingId").and_then(|field| match field.text(FINDING_ID_CHARS)? {
        id if is_identifier(id) => Some(id.to_owned()),
        _ => field.refuse("use letters, digits, `.`, `_` and `-`, beginning with a letter or digit"),
    });
    let severity = finding.required("severity").and_then(|field| field.choice());
    let title = finding.required("title").and_then(|field| prose(&field, TITLE_CHARS));
    let description = finding.required("description").and_then(|field| prose(&field, PROSE_CHARS));
    let suggestion = finding.optional("suggestion").and_then(|field| prose(&field, PROSE_CHARS));
    let place = place(&finding, lookup)?;

    let (Some(finding_id), Some(severity), Some(title), Some(description), Some(place)) =
        (id, severity, title, description, place)
    else {
        return Ok(None);
    };
    let Place { location, quote, moved_from, excerpt, code } = place;
    let fingerprint = fingerprint(role, &location, &code);
    let claim = Claim { finding_id, severity, title, description, location, quote, suggestion };
    Ok(Some(AcceptedClaim { claim, moved_from, excerpt, fingerprint }))
}

pub(crate) fn fingerprint(role: &Role, location: &Location, code: &Digest) -> Digest {
    digest::of(&(role, &location.path, location.side, code))
}

/// A line such as `return True` means nothing alone. So the lines that enclose it count too, and which of
/// its twins it is.
pub(crate) fn code_at(source: &Source, lines: &RangeInclusive<usize>) -> Digest {
    let all = source.code_lines();
    let (parents, first) = (parents(&all), lines.start() - 1);
    let block = all.get(first..*lines.end()).unwrap_or_default();
    let enclosing = |index: usize| {
        let parent = |index: &usize| *parents.get(*index)?;
        std::iter::successors(parent(&index), parent).map(|index| all[index])
    };
    let twins = all.windows(block.len().max(1)).enumerate();
    let twins = twins.filter(|(index, window)| *window == block && enclosing(*index).eq(enclosing(first)));
    let (before, from_here): (Vec<_>, Vec<_>) = twins.partition(|(index, _)| *index < first);
    digest::of(&(block, enclosing(first).collect::<Vec<_>>(), before.len(), from_here.len()))
}

/// For each line, the index of the nearest one above it that is indented less.
fn parents(lines: &[&str]) -> Vec<Option<usize>> {
    let depth = |index: usize| lines[index].len() - lines[index].trim_start().len();
    let mut open: Vec<usize> = Vec::new();
    let parent = |index: usize| {
        if lines[index].is_empty() {
            return open.last().copied();
        }
        while open.pop_if(|above| depth(*above) >= depth(index)).is_some() {}
        open.push(index);
        open.iter().rev().nth(1).copied()
    };
    (0..lines.len()).map(parent).collect()
}

/// The same claim, for a snapshot in which its lines begin at `line` of `path`, which holds `source`.
pub fn carried_to(finding: &Finding, path: &RepoPath, line: usize, source: &Source) -> AcceptedClaim {
    let old = &finding.claim().location;
    let end_line = old.end_line.zip(old.line).map(|(end, start)| line + (end - start));
    let location = Location { path: path.clone(), line: Some(line), end_line, side: old.side };
    let lines = line..=end_line.unwrap_or(line);
    AcceptedClaim {
        fingerprint: fingerprint(&finding.role, &location, &code_at(source, &lines)),
        claim: Claim { location, ..finding.claim().clone() },
        moved_from: None,
        excerpt: Some(source.excerpt(lines)),
    }
}

fn place(finding: &Object, lookup: &mut Lookup) -> Result<Option<Place>> {
    let location =
        finding.required("location").and_then(|field| field.object(&["path", "line", "endLine", "side"]));
    let Some(location) = location else { return Ok(None) };
    let line = location.optional("line").map(|field| field.line_number());
    let end_line = location.optional("endLine").and_then(|field| field.line_number());
    let quote = finding.optional("quote").map(|field| field.text(PROSE_CHARS));
    let Some((path, side, file)) = file_at(&location, lookup)? else { return Ok(None) };

    let (line, quote) = match (line, quote) {
        (None, None) if end_line.is_none() => {
            let location = Location { path, line: None, end_line: None, side };
            return Ok(Some(Place {
                location,
                quote: None,
                moved_from: None,
                excerpt: None,
                code: file.digest.clone(),
            }));
        }
        (None, _) => return Ok(location.refuse("line", "is required with a quote or an `endLine`")),
        (Some(_), None) => {
            return Ok(finding.refuse("quote", "is required with a line: copy the code that stands there"));
        }
        (Some(_), Some(None)) => return Ok(None),
        (Some(line), Some(Some(quote))) => (line, quote),
    };
    let Some(source) = &file.source else {
        return Ok(location.refuse("line", "the file has no lines to cite; omit `line` and `quote`"));
    };
    // With a faulty line the quote is still checked, so that both are repaired in one try.
    let first = line.unwrap_or(1);
    if end_line.is_some_and(|end| end < first) {
        return Ok(location.refuse("endLine", "lies before `line`"));
    }
    let lines = match anchor::locate(source, quote, first..=end_line.unwrap_or(first)) {
        Ok(lines) => lines,
        Err(why) => return Ok(finding.refuse("quote", why)),
    };

    let (start, end) = (*lines.start(), *lines.end());
    Ok(line.map(|line| Place {
        location: Location { path, line: Some(start), end_line: (end > start).then_some(end), side },
        quote: Some(source.shown_form_of(quote, lines.clone())),
        moved_from: (start != line).then_some(line),
        code: code_at(source, &lines),
        excerpt: Some(source.excerpt(lines)),
    }))
}

fn file_at(location: &Object, lookup: &mut Lookup) -> Result<Option<(RepoPath, Side, Rc<FrozenFile>)>> {
    let side = location.optional("side").and_then(|field| field.choice());
    let Some(typed) = location.required("path").and_then(|field| field.text(PATH_CHARS)) else {
        return Ok(None);
    };
    let Some(path) = RepoPath::from(typed).normalized() else {
        return Ok(location.refuse("path", "lies outside the snapshot; name it from the repository's root"));
    };
    // With no side named, a file that only the base has can only mean that one.
    for side in side.map_or(vec![Side::Candidate, Side::Base], |side| vec![side]) {
        if let Some(file) = lookup(&path, side)? {
            return Ok(Some((path, side, file)));
        }
    }
    let place = side.map_or("snapshot".into(), |side: Side| side.to_string());
    Ok(location.refuse("path", format!("the {place} has no file `{}`", proto::text::shorten(typed, 200))))
}
