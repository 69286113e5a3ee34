//! What a role is told of its own part in the review that this one follows.

use proto::text::some_of;
use proto::{CarriedRole, FindingSummary, Since};

pub const REVISION_NOTE: &str =
    "Only the edits since the earlier review follow. `-` lines are from its candidate, and cannot be cited.";

pub fn lines(since: &Since, own: &CarriedRole) -> Vec<String> {
    let mut lines = vec![format!("This review follows review {}.", since.review_id)];
    let mut add = |lead: &str, items: Vec<String>| {
        if !items.is_empty() {
            lines.push(lead.into());
            lines.extend(items.iter().map(|item| format!("- {item}")));
        }
    };
    let describe = |found: FindingSummary| {
        let FindingSummary { key, status, severity, title, location, .. } = found;
        (key.role == own.role)
            .then(|| format!("{} ({severity}, {status}) {location}: {title}", key.finding_id))
    };
    let unchanged = Some(some_of(&own.unchanged)).filter(|paths| !paths.is_empty());
    add("Covered by your role then, the same now, and not shown again:", unchanged.into_iter().collect());
    add(
        "No longer changed, so check that nothing relies on:",
        since.reverted.iter().map(ToString::to_string).collect(),
    );
    add(
        "Your role's findings that were carried over, and need no new submission:",
        since.findings.iter().filter_map(|finding| describe(finding.summary())).collect(),
    );
    add(
        "Your role's findings whose code has changed. Submit again each that still holds:",
        since.lapsed.iter().cloned().filter_map(describe).collect(),
    );
    lines
}

#[cfg(test)]
mod tests {
    use proto::{Role, Severity};

    use crate::testing::{Story, bundle, finding};

    #[test]
    fn a_role_is_told_only_of_its_own_earlier_findings() {
        let earlier =
            Story::covered(bundle()).find(Severity::Low).claim(finding("security/theirs", Severity::High));
        let later = earlier.again(bundle());
        let since = later.review.bundle().since.as_ref().unwrap();
        let lines = super::lines(since, since.role(&Role::new("test")).unwrap());
        let items = Vec::from_iter(lines.iter().filter(|line| line.starts_with('-')));
        assert_eq!(items, ["- a.py", "- f (LOW, UNVERIFIED) a.py:1: Title"]);
    }
}
