//! The third layer: what reviews of the present content say.

use proto::text::{count, some_of};
use proto::{
    Bundle, Finding, GateLayer, GateResult, GateVerdict, PanelVerdict, Report, ReviewId, Severity, Verdict,
    WarningCode as Code,
};

use super::{detailed, verdict};
use crate::report;
use crate::review::Review;

/// As for `review`.
const BLOCKING: Severity = Severity::High;

pub struct Opinion {
    report: Report,
    /// Whether each role had a reviewer of its own.
    is_independent: bool,
}

/// What recent reviews say of some work.
#[derive(Default)]
pub struct Opinions {
    /// Those that were shown all of it, on the present content. Newest first.
    pub present: Vec<Opinion>,
    /// Other reviews' serious findings, in files that are still the same.
    pub standing: Vec<String>,
    /// Those that the ledger can no longer give.
    pub damaged: Vec<ReviewId>,
}

pub fn unread(opinions: &Opinions) -> Option<GateVerdict> {
    let message = format!(
        "Findings may be missing: the ledger's copy of review {} is damaged.",
        some_of(&opinions.damaged)
    );
    (!opinions.damaged.is_empty()).then(|| verdict(GateLayer::Gate, GateResult::Warning, message))
}

pub fn said(result: GateResult, message: impl AsRef<str>) -> GateVerdict {
    verdict(GateLayer::Review, result, message)
}

/// Whether `other`, a review of the same files on disk, showed its reviewers all of the `work`.
///
/// `is_older` says whether its base is a commit from before the work. A later one may hold a part of it.
pub fn shows_all(other: &Bundle, work: &Bundle, is_older: impl FnOnce() -> bool) -> bool {
    let is_seat = |role: &&proto::Role| proto::PANEL_ROLES.contains(&role.as_str());
    let has_roles = work.roles.iter().filter(|role| !is_seat(role)).all(|role| other.roles.contains(role));
    let has_same_base =
        |file: &proto::ChangedFile| other.file(&file.path).is_some_and(|seen| seen.base == file.base);
    has_roles && (work.files.iter().all(has_same_base) || is_older())
}

impl Opinion {
    /// Absent if nobody has given one.
    pub fn of(review: &Review) -> Option<Self> {
        let is_heard = review.bundle().roles.iter().any(|role| review.coverage(role).submitted);
        let is_independent = review.bundle().roles.iter().all(|role| review.isolated_roles.contains(role));
        (is_heard || review.models.is_commissioned())
            .then(|| Self { report: report::build(review), is_independent })
    }

    fn must_fix(&self) -> Vec<String> {
        let Report { panel, findings, criteria, .. } = &self.report;
        let ruled = panel.iter().flat_map(|ruling| ruling.must_fix.clone());
        // A repair may leave the cited line alone, and the judge was shown the finding beside the repair.
        let serious =
            findings.iter().filter(|f| is_serious(f) && !(self.has_passed() && f.carried_from.is_some()));
        let unmet = criteria.iter().filter(|criterion| criterion.verdict == Verdict::NotMet);
        ruled
            .chain(serious.map(describe))
            .chain(unmet.map(|criterion| format!("Not met: {}", criterion.text)))
            .collect()
    }

    /// Its serious findings in those of the `work`'s files that are as it saw them in `own`.
    pub fn standing(&self, own: &Bundle, work: &Bundle) -> impl Iterator<Item = String> {
        let is_same = |path| {
            work.file(path).zip(own.file(path)).is_some_and(|(now, then)| now.candidate == then.candidate)
        };
        let standing =
            self.report.findings.iter().filter(move |f| is_serious(f) && is_same(&f.claim().location.path));
        standing.map(|finding| format!("{}, in review {}", describe(finding), self.report.review_id))
    }

    fn has_passed(&self) -> bool {
        self.report.panel.as_ref().is_some_and(|ruling| ruling.verdict == PanelVerdict::Pass)
    }

    /// What nobody can be shown is named instead, since no review could cover it.
    fn is_complete(&self) -> bool {
        let mut roles = self.report.coverage.roles.iter();
        roles.all(|role| role.submitted && role.unread.is_empty() && role.skipped.is_empty())
    }

    fn title(&self) -> String {
        let kind = match &self.report.panel {
            Some(_) => "The panel's review",
            None if self.is_independent => "Review",
            None => "Self-review",
        };
        format!("{kind} {}", self.report.review_id)
    }

    fn gaps(&self, codes: &[Code]) -> Vec<String> {
        let all = self.report.blind_spots.iter().chain(&self.report.warnings);
        all.filter(|gap| codes.contains(&gap.code)).map(|gap| gap.message.clone()).collect()
    }
}

/// Absent while the review that is due has not been made. A second review does not undo the first one's findings.
pub fn decide(Opinions { present, standing, .. }: &Opinions, needs_panel: bool) -> Option<GateVerdict> {
    if let Some((opinion, list)) =
        present.iter().map(|o| (o, o.must_fix())).find(|(_, list)| !list.is_empty())
    {
        let message =
            format!("{} fails the change, with {} to fix.", opinion.title(), count(list.len(), "thing"));
        return Some(detailed(said(GateResult::Failed, message), list));
    }
    if !standing.is_empty() && !needs_panel {
        let message = "Serious findings are still open, in files that have not changed since.";
        return Some(detailed(said(GateResult::Failed, message), standing.clone()));
    }
    let counting =
        present.iter().filter(|opinion| opinion.is_complete() && (opinion.has_passed() || !needs_panel));
    let best = counting.max_by_key(|opinion| opinion.is_independent)?;
    let caveat = if best.is_independent || best.has_passed() { "" } else { " No separate reviewer read it." };
    let message = format!("{} covers the change, and passes it.{caveat}", best.title());
    let lesser = best.report.findings.iter().filter(|finding| finding.is_open()).map(describe);
    let set_aside = best.report.findings.iter().filter(|finding| finding.claim().severity >= BLOCKING);
    let set_aside =
        set_aside.filter_map(|f| Some(format!("{}: {}", f.key(), f.judgements.last()?.describe())));
    let gaps = best.gaps(&[Code::MODEL_SWITCHED, Code::SEATS_SHARE_MODEL, Code::FILES_NOT_SERVED]);
    Some(detailed(said(GateResult::Passed, message), lesser.chain(set_aside).chain(gaps)))
}

/// For a panel that was started, and has ended with no verdict that counts.
pub fn unruled(cause: &str, opinion: Option<Opinion>) -> GateVerdict {
    let codes = [Code::MODEL_FAILED, Code::BUDGET_REACHED, Code::FILES_NOT_READ];
    let message = format!("The change calls for a review, since {cause}, and the panel did not finish.");
    detailed(said(GateResult::NotVerified, message), opinion.iter().flat_map(|opinion| opinion.gaps(&codes)))
}

/// For a review that the agent, or the user, has to arrange.
pub fn missing(cause: &str, is_task: bool, opinions: &[Opinion]) -> GateVerdict {
    let how = match is_task {
        true => "Review it with the agent-review skill, passing `scope: \"task\"` to `prepare_review`",
        false => "Review it in your coding agent, or with `agent-review review --with REVIEWER`",
    };
    let message =
        format!("The change calls for a review, since {cause}, and none covers the present content. {how}.");
    let partial = opinions
        .iter()
        .take(1)
        .flat_map(|opinion| opinion.gaps(&[Code::ROLE_NOT_REVIEWED, Code::FILES_NOT_READ]));
    detailed(said(GateResult::Failed, message), partial)
}

fn is_serious(finding: &Finding) -> bool {
    finding.is_open() && finding.claim().severity >= BLOCKING
}

fn describe(finding: &Finding) -> String {
    let claim = finding.claim();
    format!("{} {}: {} [{}]", claim.severity, claim.location, claim.title, finding.key())
}

#[cfg(test)]
mod tests {
    use GateResult::{Failed, Passed};
    use proto::{Channel, Criterion, Decision};

    use super::*;
    use crate::testing::*;

    fn decided(stories: &[Story], standing: &[&str], needs_panel: bool) -> Option<GateVerdict> {
        let present = stories.iter().filter_map(|story| Opinion::of(&story.review)).collect();
        decide(
            &Opinions {
                present,
                standing: standing.iter().map(|text| (*text).into()).collect(),
                damaged: vec![],
            },
            needs_panel,
        )
    }

    #[test]
    fn a_review_passes_a_change_if_it_is_complete_and_has_nothing_serious() {
        let (covered, panel) = (|| Story::covered(bundle()), || Story::covered(with_panel()));
        let asked = with(bundle(), |b| {
            b.request.criteria.push(Criterion { id: "AC1".into(), text: "It works".into() })
        });
        let carried = || panel().find(Severity::High).again(with_panel());
        for (row, (stories, without_and_with_panel)) in [
            (vec![covered()], [Some(Passed), None]),
            (vec![covered().find(Severity::Medium)], [Some(Passed), None]),
            (vec![covered().find(Severity::High).judge(Decision::Refute)], [Some(Passed), None]),
            (vec![covered().find(Severity::High)], [Some(Failed); 2]),
            (vec![covered(), Story::of(bundle()).find(Severity::High)], [Some(Failed); 2]),
            (vec![Story::covered(asked).verdict("test", Verdict::NotMet)], [Some(Failed); 2]),
            (vec![Story::of(bundle()).read("test")], [None; 2]),
            (vec![covered().skip("test")], [None; 2]),
            (vec![panel().rule(PanelVerdict::Pass)], [Some(Passed); 2]),
            (vec![panel().rule(PanelVerdict::Fail)], [Some(Failed); 2]),
            (vec![panel().find(Severity::High).rule(PanelVerdict::Pass)], [Some(Failed); 2]),
            (vec![carried()], [Some(Failed); 2]),
            (vec![carried().rule(PanelVerdict::Pass)], [Some(Passed); 2]),
        ]
        .into_iter()
        .enumerate()
        {
            let results =
                [false, true].map(|needs_panel| decided(&stories, &[], needs_panel).map(|v| v.result));
            assert_eq!(results, without_and_with_panel, "row {row}");
        }
        assert!(Opinion::of(&Story::of(bundle()).review).is_none());
    }

    #[test]
    fn a_serious_finding_stands_while_its_file_is_the_same_unless_a_panel_is_due() {
        let standing = |severity, now: &str| {
            let work = Bundle { files: vec![changed("a.py", Some("old\n"), Some(now))], ..bundle() };
            Vec::from_iter(
                Opinion::of(&Story::of(bundle()).find(severity).review).unwrap().standing(&bundle(), &work),
            )
        };
        assert_eq!(standing(Severity::High, "new\n"), ["HIGH a.py:1: Title [test/f], in review r"]);
        assert!(
            standing(Severity::High, "mended\n").is_empty() && standing(Severity::Medium, "new\n").is_empty()
        );

        let passed = [Story::covered(with_panel()).rule(PanelVerdict::Pass)];
        assert_eq!(
            [false, true].map(|panel| decided(&passed, &["One"], panel).unwrap().result),
            [Failed, Passed]
        );
    }

    #[test]
    fn a_pass_says_whose_it_is_and_what_it_leaves() {
        let bound = |story: Story, role: &proto::Role| {
            story.by(Channel::Mcp, Some(role.as_str())).read(role.as_str())
        };
        let independent = bundle().roles.iter().fold(Story::of(bundle()), bound);
        let own = || Story::covered(bundle());
        let said = |stories: &[Story]| decided(stories, &[], false).unwrap();
        assert_eq!(
            said(&[own()]).message,
            "Self-review r covers the change, and passes it. No separate reviewer read it."
        );
        assert_eq!(said(&[independent, own()]).message, "Review r covers the change, and passes it.");
        assert_eq!(
            said(&[own().find(Severity::High).judge(Decision::Dismiss)]).details,
            ["test/f: DISMISSED by terminal"]
        );
        let unreadable =
            Story::covered(with(bundle(), |bundle| bundle.files[0].kind = proto::FileKind::TooLarge));
        assert_eq!(
            said(&[unreadable]).details,
            ["No reviewer could be shown a.py (text too large to serve)."]
        );
    }

    #[test]
    fn a_review_shows_all_if_it_has_every_role_and_began_before_the_work() {
        let from_midway =
            || Bundle { files: vec![changed("a.py", Some("half\n"), Some("new\n"))], ..bundle() };
        assert!(
            shows_all(&bundle(), &with_panel(), || false) && shows_all(&from_midway(), &bundle(), || true)
        );
        assert!(!shows_all(&from_midway(), &bundle(), || false));
        assert!(!shows_all(&with(bundle(), |other| _ = other.roles.pop()), &bundle(), || true));
    }
}
