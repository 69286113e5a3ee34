//! Bounds an impact's lists, and hides the secrets in its words.

use std::collections::HashMap;

use proto::limits::CALLERS;
use proto::text::{count, shorten};
use proto::{Impact, Link, WarningCode};

use crate::{gaps, secrets};

/// Possible callers, uses, callees or tests.
pub(super) const OTHER_LINKS: usize = 300;
/// A test's name is a string, of any length.
const TEXT_CHARS: usize = 300;

pub(super) fn cap(impact: &mut Impact) {
    fn cut<T>(list: &mut Vec<T>, most: usize, noun: &str) -> Option<String> {
        let excess = list.len().saturating_sub(most);
        list.truncate(most);
        (excess > 0).then(|| count(excess, noun))
    }
    let left_out = [
        cut(&mut impact.callers, CALLERS, "caller"),
        cut(&mut impact.possible_callers, OTHER_LINKS, "possible caller"),
        cut(&mut impact.uses, OTHER_LINKS, "use"),
        cut(&mut impact.callees, OTHER_LINKS, "callee"),
        cut(&mut impact.tests, OTHER_LINKS, "related test"),
    ];
    let lead = "The impact lists only its highest-ranked links, and leaves out";
    let spot = gaps::listing(WarningCode::INDEX_INCOMPLETE, lead, left_out.into_iter().flatten());
    impact.blind_spots.extend(spot);
}

/// Remembers its answers, since thousands of links share a few names and reasons.
#[derive(Default)]
pub struct Redactor(HashMap<String, String>);

impl Redactor {
    pub fn text(&mut self, text: &mut String) {
        let known = self.0.entry(std::mem::take(text));
        text.clone_from(known.or_insert_with_key(|raw| shorten(&secrets::redact(raw), TEXT_CHARS).into()));
    }

    pub fn link(&mut self, link: &mut Link) {
        let breakage = link.breakage.iter_mut().flat_map(|it| it.doubt.iter_mut().chain([&mut it.cause]));
        for text in [&mut link.name, &mut link.symbol.name, &mut link.reason].into_iter().chain(breakage) {
            self.text(text);
        }
    }

    pub(super) fn impact(&mut self, impact: &mut Impact) {
        let Impact { symbols, callers, possible_callers, uses, callees, tests, imports, blind_spots } =
            impact;
        for changed in symbols {
            for id in changed.renamed_to.iter_mut().chain([&mut changed.symbol.id]) {
                self.text(&mut id.name);
            }
        }
        [callers, possible_callers, uses, callees].into_iter().flatten().for_each(|link| self.link(link));
        tests.iter_mut().flat_map(|test| [&mut test.name, &mut test.reason]).for_each(|text| self.text(text));
        imports.iter_mut().for_each(|import| self.text(&mut import.module));
        for spot in blind_spots {
            spot.message = secrets::redact(&spot.message).into_owned();
        }
    }
}
