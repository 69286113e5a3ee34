//! From what keeps coming back in the ledger, to changes that a person may accept.

use std::collections::{BTreeMap, BTreeSet};

use proto::method::Amendment;
use proto::text::{count, some_of};
use proto::{CONFIG_FILE, CONFIG_FOLDER, Finding, RepoPath, Severity, Status, Waiver, WaiverKind, saved};
use serde_json::json;

use super::one_line;
use crate::config::ConfigFile;
use crate::duplicates::overlap;

/// Findings at this many places are a habit.
const HABIT: usize = 3;
/// A person's decision weighs more than a finding, so this many are enough.
const REPEATED: usize = 2;
const EXAMPLES: usize = 5;

/// Findings of one role, whose titles agree, each on other code.
type Group<'a> = Vec<&'a Finding>;

/// `findings` are newest first. `read` gives a file on disk. Gives the proposals, and their patch.
pub fn propose(
    findings: &[Finding],
    waivers: &[Waiver],
    read: impl Fn(&RepoPath) -> Option<Vec<u8>>,
) -> (Vec<Amendment>, String) {
    let mut files = Files { read: &read, edited: BTreeMap::new() };
    let mut seen = BTreeSet::new();
    // A finding that was carried, or reported again, counts once, as it last stood.
    let distinct = findings.iter().filter(|finding| seen.insert(&finding.accepted.fingerprint));
    let (unwanted, real): (Vec<_>, Vec<_>) =
        distinct.partition(|finding| matches!(finding.status, Status::Dismissed | Status::Refuted));
    let real = real.into_iter().filter(|finding| finding.claim().severity > Severity::Info);

    let mut proposals = Vec::new();
    for group in groups(real, HABIT) {
        let rule = format!("Look for this, which keeps coming back here: {}", title(&group));
        proposals.extend(files.add_rule("recurring", &group, &rule, "Have reviewers look for"));
    }
    for group in groups(unwanted.into_iter(), REPEATED) {
        let reasons: BTreeSet<_> =
            group.iter().filter_map(|f| Some(one_line(&f.judgements.last()?.reason, 200))).collect();
        let rule = format!(
            "Do not report this, unless these reasons no longer hold: {} ({})",
            title(&group),
            some_of(reasons)
        );
        proposals.extend(files.add_rule("accepted", &group, &rule, "Have reviewers leave alone"));
    }
    proposals.extend(files.skip_waived_checks(waivers));
    proposals.extend(waived_reviews(waivers));
    (proposals, files.patch())
}

fn groups<'a>(findings: impl Iterator<Item = &'a Finding>, least: usize) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    for finding in findings {
        let fits = |group: &&mut Group| {
            group[0].role == finding.role && overlap(&group[0].claim().title, &finding.claim().title) >= 0.6
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups.retain(|group| group.len() >= least);
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups
}

/// Of the oldest, which later findings do not change, so that an accepted rule is recognised.
fn title(group: &Group) -> String {
    format!("\"{}\"", one_line(&group[group.len() - 1].claim().title, 200))
}

fn reasons<'a>(waivers: impl IntoIterator<Item = &'a Waiver>) -> Vec<String> {
    let described = waivers.into_iter().map(|w| format!("{} in {}: {}", w.kind, some_of(&w.files), w.reason));
    described.take(EXAMPLES).map(|text| one_line(&text, 300)).collect()
}

/// Which paths are worth a review is for a person to say.
fn waived_reviews(waivers: &[Waiver]) -> Option<Amendment> {
    let waived: Vec<&Waiver> =
        waivers.iter().filter(|waiver| waiver.kind == WaiverKind::ReviewAccepted).collect();
    let title = format!(
        "The review was waived {}: consider narrowing `gate.highRisk`, or raising `gate.reviewFiles`",
        count(waived.len(), "time")
    );
    (waived.len() >= HABIT).then(|| Amendment { path: None, title, grounds: reasons(waived) })
}

struct Files<'a> {
    read: &'a dyn Fn(&RepoPath) -> Option<Vec<u8>>,
    edited: BTreeMap<RepoPath, String>,
}

impl Files<'_> {
    fn text(&self, path: &RepoPath) -> Option<String> {
        self.edited.get(path).cloned().or_else(|| self.on_disk(path))
    }

    /// With its byte-order mark, which a patch has to match.
    fn on_disk(&self, path: &RepoPath) -> Option<String> {
        let text = String::from_utf8((self.read)(path)?);
        Some(text.unwrap_or_else(|other| saved::lossy_text(other.as_bytes()).into_owned()))
    }

    /// Gives the path back if the patch can hold the edit, which it cannot for a file in UTF-16.
    fn edit(&mut self, path: RepoPath, text: String) -> Option<RepoPath> {
        (self.read)(&path).is_none_or(|bytes| str::from_utf8(&bytes).is_ok()).then(|| {
            self.edited.insert(path.clone(), text);
            path
        })
    }

    fn add_rule(&mut self, kind: &str, group: &Group, rule: &str, lead: &str) -> Option<Amendment> {
        let role = &group[0].role;
        // A panel's seats come and go, so what they find is put to every role.
        let is_seat = proto::PANEL_ROLES.contains(&role.as_str());
        let path = RepoPath::from(format!(
            "{CONFIG_FOLDER}/policies/{kind}-{}.md",
            if is_seat { "panel" } else { role.as_str() }
        ));
        let front = if is_seat { String::new() } else { format!("---\nroles: {}\n---\n\n", json!([role])) };
        let text = self.text(&path).unwrap_or(front);
        if group.iter().any(|finding| text.contains(&title(&vec![finding]))) {
            return None;
        }
        let path = self.edit(path, appended(&text, &format!("- {rule}\n")));
        let grounds = group.iter().take(EXAMPLES).map(|finding| {
            one_line(
                &format!("{} {}: {}", finding.status, finding.claim().location, finding.claim().title),
                300,
            )
        });
        let title = format!("{lead} {} ({role}, {})", title(group), count(group.len(), "place"));
        Some(Amendment { path, title, grounds: grounds.collect() })
    }

    fn skip_waived_checks(&mut self, waivers: &[Waiver]) -> Option<Amendment> {
        let path = RepoPath::from(CONFIG_FILE);
        let text = self.text(&path)?;
        let config = ConfigFile::parse(text.as_bytes()).parsed.ok()?;
        let against = |id: &String| waivers.iter().filter(|waiver| waiver.failed_checks.contains(id)).count();
        let waived = waivers.iter().flat_map(|waiver| &waiver.failed_checks);
        let ids: BTreeSet<&String> =
            waived.filter(|id| against(id) >= REPEATED && !config.gate.skip_checks.contains(id)).collect();
        ids.first()?;

        let entry = format!("skipChecks: {}", json!(ids));
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let edited = match lines.iter().position(|line| line.trim_end() == "gate:") {
            None => appended(&text, &format!("gate:\n  {entry}\n")),
            Some(at) => {
                let indent = lines
                    .get(at + 1)
                    .map_or(0, |next| next.len() - next.trim_start_matches(' ').len())
                    .max(2);
                appended(&lines[..=at].concat(), &format!("{:indent$}{entry}\n", ""))
                    + &lines[at + 1..].concat()
            }
        };
        // YAML has more forms than these two, so an edit stands only if it means what it should.
        let mut meant = config;
        meant.gate.skip_checks = ids.iter().map(|id| (*id).clone()).collect();
        let holds = ConfigFile::parse(edited.as_bytes()).parsed == Ok(meant);
        Some(Amendment {
            path: holds.then(|| self.edit(path, edited)).flatten(),
            title: format!(
                "Repair {}, which keeps being waived, or leave it to reviews with `gate.skipChecks`",
                some_of(&ids)
            ),
            grounds: reasons(
                waivers.iter().filter(|waiver| waiver.failed_checks.iter().any(|id| ids.contains(id))),
            ),
        })
    }

    fn patch(&self) -> String {
        let of_file = |(path, after): (&RepoPath, &String)| {
            let before = self.on_disk(path);
            let old_name = if before.is_some() { format!("a/{path}") } else { "/dev/null".into() };
            let before = before.unwrap_or_default();
            similar::TextDiff::from_lines(&before, after)
                .unified_diff()
                .header(&old_name, &format!("b/{path}"))
                .to_string()
        };
        self.edited.iter().map(of_file).collect()
    }
}

/// With the line ends that the file has.
fn appended(text: &str, lines: &str) -> String {
    let lines = if text.is_empty() || text.ends_with('\n') { lines.into() } else { format!("\n{lines}") };
    format!("{text}{}", if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines })
}

#[cfg(test)]
mod tests {
    use proto::{Channel, Decision};

    use super::*;
    use crate::testing::{bundle, finding, judgement};

    fn findings(names: &[&str], status: Status) -> Vec<Finding> {
        let judged = |name: &&str| Finding {
            status,
            judgements: vec![judgement(Decision::Dismiss)],
            ..finding(name, Severity::Low)
        };
        names.iter().map(judged).collect()
    }

    #[test]
    fn a_rule_is_proposed_for_what_one_role_keeps_finding_on_other_code() {
        let look = "+- Look for this, which keeps coming back here: \"Title\"\n";
        let leave = "+- Do not report this, unless these reasons no longer hold: \"Title\" (why)\n";
        for (names, status, end_of_patch) in [
            (&["test/a", "test/b", "test/c"][..], Status::Verified, Some(look)),
            (&["test/a", "test/b", "test/b"], Status::Verified, None),
            (&["test/a", "test/b", "security/c"], Status::Verified, None),
            (&["test/a", "test/b"], Status::Dismissed, Some(leave)),
        ] {
            let (proposals, patch) = propose(&findings(names, status), &[], |_| None);
            assert_eq!(proposals.len(), usize::from(end_of_patch.is_some()), "{names:?}");
            assert!(
                end_of_patch.is_none_or(|end| patch.starts_with("--- /dev/null") && patch.ends_with(end)),
                "{patch}"
            );
            let once_accepted = propose(&findings(names, status), &[], |_| end_of_patch.map(Vec::from));
            assert!(once_accepted.0.is_empty());
        }
    }

    #[test]
    fn a_check_that_keeps_being_waived_is_skipped_only_by_an_edit_that_means_that() {
        let waiver = Waiver {
            kind: WaiverKind::VerifySkipped,
            reason: "Slow".into(),
            content_id: bundle().content_id,
            tree: bundle().base.tree,
            files: vec![],
            failed_checks: vec!["unit".into()],
            channel: Channel::Terminal,
            at: String::new(),
        };
        for (gate, times, proposed, added) in [
            ("", 1, 0, ""),
            ("", 2, 1, "+gate:\n+  skipChecks: [\"unit\"]\n"),
            ("gate:\r\n    mode: warn\r\n", 2, 1, "+    skipChecks: [\"unit\"]\r\n"),
            ("gate: {mode: warn}\n", 2, 1, ""),
            ("gate: {skipChecks: [unit]}\n", 2, 0, ""),
        ] {
            let text = format!("evidence: {{commands: [{{id: unit, argv: [make]}}]}}\n{gate}");
            let (proposals, patch) =
                propose(&[], &vec![waiver.clone(); times], |_| Some(text.clone().into()));
            let lines = patch.split_inclusive('\n').skip(2).filter(|line| line.starts_with('+'));
            assert_eq!((proposals.len(), &*lines.collect::<String>()), (proposed, added), "{gate}");
            let wide: Vec<u8> = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
            let (proposals, patch) = propose(&[], &vec![waiver.clone(); times], |_| Some(wide.clone()));
            assert_eq!((proposals.len(), &*patch), (proposed, ""), "{gate}");
        }
    }
}
