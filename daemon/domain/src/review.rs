//! A review's state: its bundle, with its events applied in order.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use proto::text::{nearest, shorten, some_of};
use proto::{
    AcceptedClaim, Act, Bundle, Channel, Code, Digest, Drift, DriftRecord, Evidence, EvidenceId,
    EvidenceState, FilePart, Finding, FindingKey, IntactFinding, Judgement, OpenQuestion, Problem, Record,
    RepoPath, Result, ReviewId, Role, RoleCoverage, RoleVerdict, Status,
};

use crate::coverage::Reading;
use crate::{blame, dismissals, evidence, gaps, models};

#[derive(Debug)]
pub struct Review {
    bundle: Arc<Bundle>,
    /// The position and hash of the last event.
    head: Option<(u64, Digest)>,
    /// Those of the last event that a report depends on, so that watching a review leaves its report alone.
    pub(crate) reported_head: Option<(u64, Digest)>,
    /// As the last event of that kind has it.
    pub last_drift: DriftRecord,
    prepared_at: String,
    readings: HashMap<Role, Reading>,
    findings: BTreeMap<FindingKey, Entry>,
    evidence: Vec<Evidence>,
    /// By criterion.
    pub(crate) verdicts: HashMap<String, Vec<RoleVerdict>>,
    pub(crate) open_questions: Vec<OpenQuestion>,
    /// Those that submitted through the coordinator's MCP server.
    pub(crate) unbound_roles: Vec<Role>,
    /// Those that submitted over a connection that was bound to them.
    pub(crate) isolated_roles: Vec<Role>,
    /// Present once finalized.
    pub(crate) final_drift: Option<DriftRecord>,
    pub(crate) revision: u32,
    pub models: models::Log,
}

#[derive(Debug)]
struct Entry {
    accepted: AcceptedClaim,
    channel: Channel,
    model: Option<String>,
    judgements: Vec<Judgement>,
    carried_from: Option<ReviewId>,
}

impl Review {
    pub fn new(bundle: Arc<Bundle>) -> Self {
        let since = || bundle.since.iter();
        let readings =
            since().flat_map(|since| &since.roles).map(|role| (role.role.clone(), Reading::after(role)));
        let findings = since().flat_map(|since| &since.findings).map(|finding| {
            let Finding { accepted, channel, model, judgements, carried_from, .. } = finding.clone();
            (finding.key(), Entry { accepted, channel, model, judgements, carried_from })
        });
        let verdicts = since().flat_map(|since| &since.criteria).map(|c| (c.id.clone(), c.verdicts.clone()));
        Self {
            models: bundle.since.as_ref().map(models::Log::after).unwrap_or_default(),
            readings: readings.collect(),
            findings: findings.collect(),
            verdicts: verdicts.collect(),
            open_questions: since().flat_map(|since| since.open_questions.clone()).collect(),
            bundle,
            head: None,
            reported_head: None,
            last_drift: DriftRecord::default(),
            prepared_at: String::new(),
            evidence: Vec::new(),
            unbound_roles: Vec::new(),
            isolated_roles: Vec::new(),
            final_drift: None,
            revision: 0,
        }
    }

    pub fn apply(&mut self, record: &Record, hash: &Digest) {
        self.head = Some((record.position, hash.clone()));
        if !matches!(record.act, Act::Drifted { .. }) {
            self.reported_head.clone_from(&self.head);
        }
        match record.act.clone() {
            Act::Drifted { drift } => self.last_drift = drift,
            Act::Prepared { .. } => self.prepared_at.clone_from(&record.at),
            Act::ContextServed { role, parts, .. } => self.readings.entry(role).or_default().serve(&parts),
            Act::Submitted { role, findings, criteria, skipped, open_questions } => {
                self.readings.entry(role.clone()).or_default().submit(&skipped);
                if record.channel == Channel::Mcp && record.bound_role.is_none() {
                    push_new(&mut self.unbound_roles, role.clone());
                }
                if record.bound_role.is_some() {
                    push_new(&mut self.isolated_roles, role.clone());
                }
                for accepted in findings {
                    let key =
                        FindingKey { role: role.clone(), finding_id: accepted.claim.finding_id.clone() };
                    let entry = Entry {
                        accepted,
                        channel: record.channel,
                        model: record.model.clone(),
                        judgements: Vec::new(),
                        carried_from: None,
                    };
                    self.findings.entry(key).or_insert(entry);
                }
                for claim in criteria {
                    let verdict =
                        RoleVerdict { role: role.clone(), verdict: claim.verdict, reason: claim.reason };
                    push_new(self.verdicts.entry(claim.id).or_default(), verdict);
                }
                for text in open_questions {
                    push_new(&mut self.open_questions, OpenQuestion { role: role.clone(), text });
                }
            }
            Act::Judged { finding, judgement } => {
                self.findings.entry(finding).and_modify(|entry| entry.judgements.push(judgement));
                self.revise();
            }
            Act::EvidenceRequested { request } => self.evidence.push(Evidence::queued(request)),
            Act::EvidenceStarted { evidence_id } => {
                self.change_evidence(&evidence_id, |evidence| evidence.state = EvidenceState::Running);
            }
            Act::CancellationRequested { .. } => {}
            Act::EvidenceFinished { evidence_id, run, base, blame, bite, warnings } => {
                let bundle = self.bundle.clone();
                self.change_evidence(&evidence_id, |evidence| {
                    let is_reproduction = evidence.request.reproduction.is_some();
                    evidence.comparison = base.as_ref().map(|base| {
                        blame::compare(
                            &bundle,
                            &blame::Sides { candidate: &run, base, blame: blame.as_deref(), is_reproduction },
                        )
                    });
                    evidence.state = EvidenceState::Done;
                    (evidence.run, evidence.base) = (Some(*run), base.map(|run| *run));
                    (evidence.blame, evidence.bite) = (blame.map(|blame| *blame), bite);
                    evidence.warnings = [warnings, gaps::of_evidence(&bundle, evidence)].concat();
                });
                self.revise();
            }
            Act::Commissioned { commission } => self.models.commission(commission),
            Act::Worked { work } => {
                self.models.add(work);
                self.revise();
            }
            Act::Ruled { ruling } => {
                self.models.ruling = Some(ruling);
                self.revise();
            }
            Act::Finalized { drift } => {
                self.final_drift = Some(drift);
                self.revise();
            }
        }
    }

    fn change_evidence(&mut self, id: &EvidenceId, change: impl FnOnce(&mut Evidence)) {
        if let Some(evidence) = self.evidence.iter_mut().rfind(|evidence| evidence.request.evidence_id == *id)
        {
            change(evidence);
        }
    }

    fn revise(&mut self) {
        self.revision += u32::from(self.is_finalized());
    }

    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    pub fn position(&self) -> u64 {
        self.head.as_ref().map_or(0, |(position, _)| *position)
    }

    pub fn chain_hash(&self) -> Option<&Digest> {
        self.head.as_ref().map(|(_, hash)| hash)
    }

    pub fn prepared_at(&self) -> &str {
        &self.prepared_at
    }

    pub fn is_finalized(&self) -> bool {
        self.final_drift.is_some()
    }

    /// Whether models began on it, and were broken off or failed.
    pub fn is_left_unfinished(&self) -> bool {
        self.models.is_commissioned() && (!self.is_finalized() || self.models.unfinished().next().is_some())
    }

    pub fn has_seen(&self, role: &Role, part: &FilePart) -> bool {
        self.readings.get(role).is_some_and(|reading| reading.has_seen(part))
    }

    pub fn has_covered(&self, role: &Role, path: &RepoPath) -> bool {
        self.readings.get(role).is_some_and(|reading| reading.has_covered(path))
    }

    /// Carried files are not enough: what was taken out of a change needs a look too.
    pub fn is_covered_by(&self, role: &Role) -> bool {
        let (coverage, files) = (self.coverage(role), self.bundle.files.len());
        files == 0 || (coverage.submitted && coverage.files_covered == files)
    }

    pub fn coverage(&self, role: &Role) -> RoleCoverage {
        self.readings.get(role).unwrap_or(&Reading::default()).coverage(role, &self.bundle)
    }

    pub fn claim(&self, key: &FindingKey) -> Option<&AcceptedClaim> {
        self.findings.get(key).map(|entry| &entry.accepted)
    }

    pub fn finding(&self, key: &FindingKey) -> Option<Finding> {
        let Entry { accepted, channel, model, judgements, carried_from } = self.findings.get(key)?;
        let judgements = dismissals::judgements(&self.bundle.baseline, &key.role, accepted, judgements);
        let linked =
            || self.evidence.iter().filter(|evidence| evidence.request.finding.as_ref() == Some(key));
        let status = match judgements.last() {
            Some(judgement) => judgement.decision.into(),
            None if linked().any(|linked| evidence::supports(linked, &self.evidence)) => Status::Supported,
            None => Status::Unverified,
        };
        Some(Finding {
            role: key.role.clone(),
            status,
            accepted: accepted.clone(),
            channel: *channel,
            model: model.clone(),
            evidence: linked().map(|evidence| evidence.request.evidence_id.clone()).collect(),
            judgements,
            carried_from: carried_from.clone(),
        })
    }

    /// Those that `viewer` may see: open ones first, then by severity and place.
    pub fn findings(&self, viewer: Option<&Role>) -> Vec<Finding> {
        let mut findings: Vec<Finding> = self.keys(viewer).filter_map(|key| self.finding(key)).collect();
        findings.sort_by_cached_key(|finding| {
            let claim = finding.claim();
            (
                !finding.is_open(),
                std::cmp::Reverse(claim.severity),
                claim.location.path.clone(),
                claim.location.line,
            )
        });
        findings
    }

    fn keys(&self, viewer: Option<&Role>) -> impl Iterator<Item = &FindingKey> {
        self.findings.keys().filter(move |key| viewer.is_none_or(|role| key.role == *role))
    }

    /// The finding that `typed` names, as `id` or `role/id`, among those that `viewer` may see.
    pub fn resolve_finding(&self, typed: &str, viewer: Option<&Role>) -> Result<FindingKey> {
        let named = |key: &&FindingKey| key.finding_id == typed || key.to_string() == typed;
        match self.keys(viewer).filter(named).collect::<Vec<_>>()[..] {
            [only] => Ok(only.clone()),
            [] => {
                let hint = match nearest(typed, self.keys(viewer).map(|key| key.finding_id.as_str())) {
                    Some(nearest) => {
                        format!("the nearest is `{nearest}`; the review's status lists them all")
                    }
                    None => "it has no findings at all; a reviewer has to submit one first".into(),
                };
                let message =
                    format!("review {} has no finding `{}`", self.bundle.review_id, shorten(typed, 100));
                Err(Problem::new(Code::UNKNOWN_FINDING, message, hint))
            }
            ref several => Err(Problem::new(
                Code::AMBIGUOUS_FINDING,
                format!("several roles have a finding `{typed}`"),
                format!("write one of {}", some_of(several)),
            )),
        }
    }

    pub fn all_evidence(&self) -> &[Evidence] {
        &self.evidence
    }

    pub fn evidence_seen_by(&self, viewer: Option<&Role>) -> impl Iterator<Item = &Evidence> {
        self.evidence.iter().filter(move |e| viewer.is_none() || e.request.requested_by.as_ref() == viewer)
    }

    pub fn resolve_evidence(&self, typed: &str, viewer: Option<&Role>) -> Result<&Evidence> {
        let named = |evidence: &&Evidence| evidence.request.evidence_id.as_str().eq_ignore_ascii_case(typed);
        self.evidence_seen_by(viewer).find(named).ok_or_else(|| {
            let message =
                format!("review {} has no evidence `{}`", self.bundle.review_id, shorten(typed, 40));
            Problem::new(Code::UNKNOWN_EVIDENCE, message, "the review's status lists its evidence")
        })
    }

    pub fn next_evidence_id(&self) -> EvidenceId {
        EvidenceId::new(format!("E{}", self.evidence.len() + 1))
    }

    pub fn drift(&self, record: DriftRecord, viewer: Option<&Role>) -> Drift {
        let keys: Vec<&FindingKey> = self.keys(viewer).collect();
        // Keys sort by id, so those that share one are neighbours.
        let names = keys.chunk_by(|a, b| a.finding_id == b.finding_id).flat_map(|sharing| {
            sharing
                .iter()
                .map(|&key| (key, if sharing.len() > 1 { key.to_string() } else { key.finding_id.clone() }))
        });
        let location = |key| &self.findings[key].accepted.claim.location;
        let intact: HashSet<&FindingKey> = record.intact.iter().map(|now| &now.finding).collect();
        let is_stale = |key| record.paths.binary_search(&location(key).path).is_ok() && !intact.contains(key);
        let has_moved = |now: &&IntactFinding| {
            let then = keys.binary_search(&&now.finding).map(|index| location(keys[index]));
            then.is_ok_and(|then| (&then.path, then.line) != (&now.path, Some(now.line)))
        };
        Drift {
            diverged: !record.paths.is_empty() || record.unknown.is_some(),
            stale_findings: names.filter(|(key, _)| is_stale(*key)).map(|(_, name)| name).collect(),
            moved_findings: record.intact.iter().filter(has_moved).cloned().collect(),
            paths: record.paths,
            unknown: record.unknown,
        }
    }
}

pub fn unknown(typed: &str) -> Problem {
    let message = format!("there is no review `{}`", shorten(typed, 40));
    Problem::new(Code::UNKNOWN_REVIEW, message, "`agent-review list` shows the reviews' ids")
}

/// The role that `typed` names, in any letter case.
pub fn resolve_role(bundle: &Bundle, typed: &str) -> Result<Role> {
    bundle.roles.iter().find(|role| role.as_str().eq_ignore_ascii_case(typed.trim())).cloned().ok_or_else(
        || {
            let roles: Vec<&str> = bundle.roles.iter().map(Role::as_str).collect();
            let message = format!("there is no role `{}`", shorten(typed, 40));
            Problem::new(Code::UNKNOWN_ROLE, message, format!("the roles are {}", roles.join(", ")))
        },
    )
}

/// A reviewer that resends its whole submission says nothing twice.
pub(crate) fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

#[cfg(test)]
mod tests {
    use proto::{Decision, Severity};

    use super::*;
    use crate::testing::{Story, bundle, finding, key, with};

    fn three_findings() -> Story {
        let all = [("test/a", Severity::Low), ("security/a", Severity::High), ("test/f", Severity::Critical)];
        all.into_iter()
            .fold(Story::of(bundle()), |story, (name, severity)| story.claim(finding(name, severity)))
    }

    #[test]
    fn open_findings_come_first_and_a_role_sees_only_its_own() {
        let review = three_findings().judge(Decision::Dismiss).review;
        let seen = |viewer| Vec::from_iter(review.findings(viewer).iter().map(Finding::key));
        assert_eq!(seen(None), ["security/a", "test/a", "test/f"].map(key));
        assert_eq!(seen(Some(&Role::new("security"))), [key("security/a")]);
    }

    #[test]
    fn a_finding_is_named_by_its_id_unless_the_viewer_sees_two() {
        let review = three_findings().review;
        for (typed, viewer, expected) in [
            ("f", None, Ok("test/f")),
            ("a", None, Err(Code::AMBIGUOUS_FINDING)),
            ("security/a", None, Ok("security/a")),
            ("a", Some("test"), Ok("test/a")),
            ("security/a", Some("test"), Err(Code::UNKNOWN_FINDING)),
        ] {
            let found = review.resolve_finding(typed, viewer.map(Role::new).as_ref());
            assert_eq!(found.map_err(|problem| problem.code), expected.map(key), "{typed}");
        }
    }

    #[test]
    fn a_role_sees_only_the_evidence_that_it_asked_for() {
        let role = Some(Role::new("test"));
        let review =
            Story::of(bundle()).ask(|_| ()).ask(|request| request.requested_by.clone_from(&role)).review;
        let sees = |viewer| ["e1", "E2", "E3"].map(|id| review.resolve_evidence(id, viewer).is_ok());
        assert_eq!([sees(None), sees(role.as_ref())], [[true, true, false], [false, true, false]]);
    }

    #[test]
    fn a_role_has_seen_only_the_parts_that_it_was_served() {
        let review = Story::of(bundle()).serve("test", 1, 2).review;
        let has_seen = |role, part, parts| {
            review.has_seen(&Role::new(role), &FilePart { path: "a.py".into(), part, parts })
        };
        assert!(has_seen("test", 1, 2));
        assert!(!has_seen("test", 2, 2) && !has_seen("test", 1, 1) && !has_seen("security", 1, 2));
    }

    #[test]
    fn a_finding_in_an_edited_file_is_stale_unless_its_lines_are_intact() {
        let review = three_findings().review;
        let drift = |path: &str, intact: &[(&str, usize)]| {
            let intact = intact.iter().map(|&(name, line)| IntactFinding {
                finding: key(name),
                path: path.into(),
                line,
            });
            let drift = review.drift(
                DriftRecord { paths: vec![path.into()], intact: intact.collect(), unknown: None },
                None,
            );
            assert!(drift.diverged);
            (
                drift.stale_findings.join(" "),
                Vec::from_iter(drift.moved_findings.into_iter().map(|now| now.finding)),
            )
        };
        assert_eq!(drift("b.py", &[]), (String::new(), vec![]));
        assert_eq!(drift("a.py", &[]), ("security/a test/a f".into(), vec![]));
        assert_eq!(
            drift("a.py", &[("test/a", 1), ("test/f", 7)]),
            ("security/a".into(), vec![key("test/f")])
        );

        let unknown = with(DriftRecord::default(), |record| record.unknown = Some(Code::INVALID_ARGUMENT));
        assert_eq!(
            [unknown, DriftRecord::default()].map(|record| review.drift(record, None).diverged),
            [true, false]
        );
    }
}
