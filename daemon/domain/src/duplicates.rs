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

#[cfg(test)]
mod tests {
    use proto::{Claim, Severity};

    use super::*;
    use crate::testing::{finding, with};

    #[test]
    fn two_roles_say_the_same_if_their_places_and_their_words_agree() {
        let said = |name, edit: fn(&mut Claim)| {
            with(finding(name, Severity::Low), |finding| {
                let claim = &mut finding.accepted.claim;
                (claim.title, claim.location.line) = ("Retrying duplicates the charge".into(), Some(10));
                claim.description = format!("{name} thinks so");
                edit(claim);
            })
        };
        type Edit = fn(&mut Claim);
        let rows: [(Edit, bool); 10] = [
            (|claim| claim.title = "A retry can duplicate an order and its invoice".into(), true),
            (|claim| claim.title = "The charge is never logged".into(), false),
            (|claim| (claim.title, claim.description) = ("Other".into(), "test/a thinks so".into()), true),
            (|claim| claim.location.line = Some(12), true),
            (|claim| claim.location.line = Some(13), false),
            (|claim| claim.location.line = Some(8), true),
            (|claim| claim.location.line = Some(7), false),
            (|claim| claim.location.line = None, false),
            (|claim| claim.location.side = Side::Base, false),
            (|claim| claim.location.path = "b.py".into(), false),
        ];
        for (edit, is_same) in rows {
            let pair = [said("test/a", |_| ()), said("security/b", edit)];
            let expected = is_same.then(|| pair.iter().map(Finding::key).collect::<Vec<_>>());
            assert_eq!(groups(&pair), Vec::from_iter(expected), "{:?}", pair[1].claim());
        }
        assert!(groups(&[said("test/a", |_| ()), said("test/b", |_| ())]).is_empty());
    }
}
