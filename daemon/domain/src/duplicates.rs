//! Groups the findings in which different roles say the same. No finding is merged or dropped.

use std::collections::{BTreeMap, HashSet};

use proto::{Finding, FindingKey, Side};

/// How far apart two findings may stand, in lines.
const REACH: usize = 2;

pub fn groups(findings: &[Finding]) -> Vec<Vec<FindingKey>> {
    let mut by_file: BTreeMap<_, Vec<Vec<&Finding>>> = BTreeMap::new();
    for finding in findings {
        let location = &finding.claim().location;
        let groups = by_file.entry((&location.path, location.side == Side::Base)).or_default();
        let fits = |group: &&mut Vec<&Finding>| {
            group.iter().all(|other| other.role != finding.role)
                && are_near(group[0], finding)
                && are_alike(group[0], finding)
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    let several = by_file.into_values().flatten().filter(|group| group.len() > 1);
    several.map(|group| group.into_iter().map(Finding::key).collect()).collect()
}

fn are_near(a: &Finding, b: &Finding) -> bool {
    match [a, b].map(|finding| finding.claim().location.lines()) {
        [Some(a), Some(b)] => *a.start() <= b.end() + REACH && *b.start() <= a.end() + REACH,
        [a, b] => a == b,
    }
}

/// One line can have two faults, so the words have to agree too.
fn are_alike(a: &Finding, b: &Finding) -> bool {
    let (a, b) = (a.claim(), b.claim());
    overlap(&a.title, &b.title) >= 0.5 || overlap(&a.description, &b.description) >= 0.6
}

/// The share of the shorter text's words that the other has. Their first five letters stand for them.
pub(crate) fn overlap(a: &str, b: &str) -> f64 {
    let stems = |text: &str| -> HashSet<String> {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3);
        words.map(|word| word.to_lowercase().chars().take(5).collect()).collect()
    };
    let (a, b) = (stems(a), stems(b));
    a.intersection(&b).count() as f64 / a.len().min(b.len()).max(1) as f64
}
