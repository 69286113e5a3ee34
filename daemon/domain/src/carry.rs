//! Decides what a re-review may take over from an earlier review, and pairs two reviews' findings.

use std::collections::{HashMap, VecDeque};

use proto::method::{Carried, Compared, Prepare};
use proto::{
    Base, Bundle, CarriedRole, ChangedFile, FileVersion, Finding, Mode, PanelVerdict, RepoPath, Result,
    Revision, Scope, Seat, Since, Warning, WarningCode, Work, WorkResult,
};

use crate::review::Review;
use crate::{gaps, policy, report};

/// What the caller left unsaid is as it was in the `earlier` review. Trust is never inherited.
///
/// `is_built_on` says whether HEAD has gone on from its base. What was committed since is part of the change.
pub fn with_defaults(
    mut params: Prepare,
    earlier: &Bundle,
    is_built_on: impl FnOnce(&Base) -> Result<bool>,
) -> Result<Prepare> {
    let Bundle { request, provenance, .. } = earlier;
    let is_unsaid =
        params.scope.is_none() && params.base.is_none() && params.commit.is_none() && !params.uncommitted;
    if is_unsaid && params.head.is_some() {
        params.base.clone_from(&provenance.base_revision);
    } else if is_unsaid {
        params.scope = Some(request.scope);
        params.base.clone_from(&provenance.base_revision);
        params.uncommitted = request.scope == Scope::Branch && provenance.candidate_commit.is_none();
        if request.scope == Scope::WorkingTree && is_built_on(&earlier.base)? {
            (params.scope, params.uncommitted) = (Some(Scope::Branch), true);
            params.base = earlier.base.commit.as_ref().map(ToString::to_string);
        }
    }
    if params.paths.is_empty() {
        params.paths.clone_from(&request.paths);
    }
    if params.requirement.as_deref().is_none_or(|text| text.trim().is_empty()) {
        params.requirement.clone_from(&request.requirement);
    }
    if params.acceptance_criteria.is_empty() {
        params.acceptance_criteria =
            request.criteria.iter().map(|criterion| criterion.text.clone()).collect();
    }
    Ok(params)
}

/// All that can be told without the files' bytes: findings, revisions' hunks and reverted files are left out.
pub fn coverage(earlier: &Review, now: &Bundle) -> Since {
    let then = earlier.bundle();
    let asks_the_same = asks_the_same(then, now);
    let is_repeat = asks_the_same && then.content_id == now.content_id;
    let (mut unchanged, mut revisions) = (Vec::new(), Vec::new());
    for (old, new) in now.files.iter().filter_map(|new| Some((then.file(&new.path)?, new))) {
        if !asks_the_same || old.base_path() != new.base_path() || content(&old.base) != content(&new.base) {
            continue;
        }
        if old.kind == new.kind && content(&old.candidate) == content(&new.candidate) {
            unchanged.push(new.path.clone());
        } else {
            revisions.extend(revision(old, new));
        }
    }
    let roles = now.roles.iter().map(|role| {
        let covered = |path: &&RepoPath| earlier.has_covered(role, path);
        CarriedRole {
            role: role.clone(),
            unchanged: unchanged.iter().filter(covered).cloned().collect(),
            revised: revisions.iter().map(|revision| &revision.path).filter(covered).cloned().collect(),
            submitted: is_repeat && earlier.coverage(role).submitted,
        }
    });
    // A role that never answered has yet to be asked whether these still hold.
    let unanswered = then.since.iter().flat_map(|since| &since.lapsed);
    let unanswered = unanswered.filter(|finding| !earlier.coverage(&finding.key.role).submitted);
    let report = report::build(earlier);
    let ruling =
        report.panel.filter(|ruling| is_repeat && now.has_panel() && ruling.verdict == PanelVerdict::Fail);
    let stands = |work: &Work| {
        is_repeat && work.result == WorkResult::Done && (work.seat != Seat::Judge || ruling.is_some())
    };
    Since {
        work: report.models.into_iter().flat_map(|models| models.work).filter(stands).collect(),
        ruling,
        review_id: report.review_id,
        chain_hash: report.chain_hash,
        roles: roles.collect(),
        revisions,
        reverted: Vec::new(),
        findings: Vec::new(),
        lapsed: unanswered.cloned().collect(),
        criteria: if is_repeat { report.criteria } else { Vec::new() },
        open_questions: if is_repeat { report.open_questions } else { Vec::new() },
    }
}

/// Code that was read against one requirement or policy was not read against another.
fn asks_the_same(then: &Bundle, now: &Bundle) -> bool {
    (&then.request.requirement, &then.request.criteria) == (&now.request.requirement, &now.request.criteria)
        && !policy::asks_more(then, now)
}

fn content(version: &Option<FileVersion>) -> Option<(Mode, &proto::Digest)> {
    version.as_ref().map(|version| (version.mode, &version.digest))
}

fn revision(old: &ChangedFile, new: &ChangedFile) -> Option<Revision> {
    let (earlier, latest) = (old.candidate.as_ref()?, new.candidate.as_ref()?);
    (old.kind.is_served() && new.kind.is_served() && earlier.mode == latest.mode).then(|| Revision {
        path: new.path.clone(),
        earlier: earlier.clone(),
        hunks: Vec::new(),
    })
}

pub fn warnings(then: &Bundle, now: &Bundle, since: &Since) -> impl Iterator<Item = Warning> + use<> {
    let earlier = &since.review_id;
    let lead = format!("Not carried from review {earlier}, since their code has changed or left the change:");
    let lapsed = gaps::listing(WarningCode::FINDINGS_NOT_CARRIED, &lead, since.lapsed.iter().map(|f| &f.key));
    let asks_anew = (!asks_the_same(then, now)).then(|| {
        let message = format!(
            "Review {earlier} had another requirement, criteria or policies, so every file is served."
        );
        Warning::new(WarningCode::COVERAGE_NOT_CARRIED, message)
    });
    lapsed.into_iter().chain(asks_anew)
}

pub fn summary(bundle: &Bundle) -> Option<Carried> {
    let since = bundle.since.as_ref()?;
    let is_carried =
        |file: &&ChangedFile| since.roles.iter().all(|role| role.unchanged.binary_search(&file.path).is_ok());
    let is_due = |role: &&CarriedRole| !role.submitted || role.unchanged.len() < bundle.files.len();
    Some(Carried {
        review_id: since.review_id.clone(),
        files: bundle.files.iter().filter(is_carried).count(),
        findings: since.findings.len(),
        roles_due: since.roles.iter().filter(is_due).map(|carried| carried.role.clone()).collect(),
    })
}

/// Two findings of a role are the same if they stand on the same code, or have the same id and title.
pub fn compare(earlier: &Review, later: &Review) -> Compared {
    let on_code = |finding: &Finding| finding.accepted.fingerprint.to_string();
    let by_name = |finding: &Finding| format!("{} {}", finding.key(), finding.claim().title);
    // Several findings may share a line, so the closest likeness goes first.
    let by_both = |finding: &Finding| on_code(finding) + &finding.key().to_string();
    let likenesses: [&dyn Fn(&Finding) -> String; 3] = [&by_both, &by_name, &on_code];

    let (then, now) = (earlier.findings(None), later.findings(None));
    let (mut is_gone, mut is_new) = (vec![true; then.len()], vec![true; now.len()]);
    for likeness in likenesses {
        let mut unpaired: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (index, finding) in then.iter().enumerate().filter(|(index, _)| is_gone[*index]) {
            unpaired.entry(likeness(finding)).or_default().push_back(index);
        }
        for (finding, is_new) in now.iter().zip(&mut is_new).filter(|(_, is_new)| **is_new) {
            if let Some(index) = unpaired.get_mut(&likeness(finding)).and_then(VecDeque::pop_front) {
                (is_gone[index], *is_new) = (false, false);
            }
        }
    }
    let those = |findings: &[Finding], flags: &[bool], wanted| {
        findings.iter().zip(flags).filter(|(_, flag)| **flag == wanted).map(|(f, _)| f.summary()).collect()
    };
    let bundle = later.bundle();
    Compared {
        from: earlier.bundle().review_id.clone(),
        review_id: bundle.review_id.clone(),
        new: those(&now, &is_new, true),
        remaining: those(&now, &is_new, false),
        gone: those(&then, &is_gone, true),
        roles_not_covered: bundle.roles.iter().filter(|role| !later.is_covered_by(role)).cloned().collect(),
    }
}

#[cfg(test)]
mod tests {
    use proto::{Criterion, FileKind, FindingSummary, ObjectId, Outcome, Role, Severity, Verdict};
    use serde_json::json;

    use super::*;
    use crate::testing::*;

    #[test]
    fn what_the_caller_leaves_unsaid_is_as_it_was() {
        let asked = |edit: fn(&mut Prepare)| with(Prepare::default(), edit);
        let in_scope = |scope, base: Option<&str>, uncommitted| Prepare {
            scope: Some(scope),
            base: base.map(Into::into),
            uncommitted,
            ..Prepare::default()
        };
        let again = |params, scope, is_committed: bool, is_built_on| {
            let mut earlier = with(bundle(), |bundle| bundle.request.scope = scope);
            earlier.provenance.base_revision = (scope == Scope::Branch).then(|| "main".into());
            earlier.provenance.candidate_commit = is_committed.then(|| ObjectId::new("h"));
            json!(with_defaults(params, &earlier, |_| Ok(is_built_on)).unwrap())
        };
        for (scope, is_committed, is_built_on, expected) in [
            (Scope::Staged, false, true, in_scope(Scope::Staged, None, false)),
            (Scope::WorkingTree, false, false, in_scope(Scope::WorkingTree, None, false)),
            (Scope::WorkingTree, false, true, in_scope(Scope::Branch, Some("c"), true)),
            (Scope::Branch, true, true, in_scope(Scope::Branch, Some("main"), false)),
            (Scope::Branch, false, true, in_scope(Scope::Branch, Some("main"), true)),
        ] {
            assert_eq!(again(asked(|_| ()), scope, is_committed, is_built_on), json!(expected));
        }
        for params in [
            asked(|params| params.scope = Some(Scope::Staged)),
            asked(|params| params.base = Some("next".into())),
            asked(|params| params.commit = Some("HEAD".into())),
            asked(|params| params.head = Some("topic".into())),
            asked(|params| params.uncommitted = true),
        ] {
            assert_eq!(again(params.clone(), Scope::WorkingTree, false, true), json!(params));
        }
        let of_head = again(asked(|params| params.head = Some("topic".into())), Scope::Branch, false, true);
        assert!(of_head["base"] == "main" && of_head["uncommitted"] != true);
    }

    #[test]
    fn coverage_is_carried_only_for_the_same_bytes_and_the_same_question() {
        let earlier = Story::of(bundle()).read("test");
        let rows: [(fn(&mut Bundle), _); 9] = [
            (|_| (), (1, 0, true)),
            (|now| now.content_id = crate::digest::of_bytes("another file's edit"), (1, 0, false)),
            (|now| now.files[0] = changed("a.py", Some("old\n"), Some("newer\n")), (0, 1, true)),
            (|now| now.files[0] = changed("a.py", Some("older\n"), Some("new\n")), (0, 0, true)),
            (|now| now.files[0].old_path = Some("b.py".into()), (0, 0, true)),
            (|now| now.files[0].kind = FileKind::Generated, (0, 0, true)),
            (|now| now.files[0].candidate.as_mut().unwrap().mode = Mode::Executable, (0, 0, true)),
            (|now| now.request.requirement = Some("More".into()), (0, 0, false)),
            (
                |now| now.request.criteria.push(Criterion { id: "AC1".into(), text: "More".into() }),
                (0, 0, false),
            ),
        ];
        for (row, (edit, unchanged_revised_submitted)) in rows.into_iter().enumerate() {
            let since = coverage(&earlier.review, &with(bundle(), edit));
            let carried = |name| {
                since.role(&Role::new(name)).map(|r| (r.unchanged.len(), r.revised.len(), r.submitted))
            };
            assert_eq!(carried("test"), Some(unchanged_revised_submitted), "row {row}");
            assert_eq!(carried("security"), Some((0, 0, false)));
        }
    }

    #[test]
    fn carried_files_are_not_enough_once_the_change_is_another() {
        let earlier = Story::covered(bundle());
        let other = Bundle { content_id: crate::digest::of_bytes("other"), ..bundle() };
        let wider = with(bundle(), |now| now.files.push(changed("b.py", None, Some("x"))));
        for (now, outcome, roles_due) in
            [(bundle(), Outcome::Clean, 0), (other, Outcome::Incomplete, 4), (wider, Outcome::Incomplete, 4)]
        {
            let later = earlier.again(now);
            let carried = summary(later.review.bundle()).unwrap();
            assert_eq!((later.outcome(), carried.files, carried.roles_due.len()), (outcome, 1, roles_due));
            assert_eq!(compare(&earlier.review, &later.review).roles_not_covered, carried.roles_due);
        }
        assert_eq!(earlier.again(bundle()).skip("test").outcome(), Outcome::Clean, "it was never served");
    }

    #[test]
    fn asking_again_undoes_no_unmet_criterion_and_no_failing_verdict() {
        let asked = with(bundle(), |b| {
            b.request.criteria.push(Criterion { id: "AC1".into(), text: "It works".into() })
        });
        let unmet = Story::covered(asked.clone()).verdict("test", Verdict::NotMet);
        assert_eq!(unmet.again(asked).verdict("test", Verdict::Met).outcome(), Outcome::IssuesFound);

        let edited = || Bundle { content_id: crate::digest::of_bytes("mended"), ..with_panel() };
        for (verdict, now, ruling_and_seats) in [
            (PanelVerdict::Fail, with_panel(), (true, &[Seat::Reviewer, Seat::Judge][..])),
            (PanelVerdict::Pass, with_panel(), (false, &[Seat::Reviewer])),
            (PanelVerdict::Fail, bundle(), (false, &[Seat::Reviewer])),
            (PanelVerdict::Fail, edited(), (false, &[])),
        ] {
            let done = Story::covered(with_panel()).work(work(Seat::Reviewer, "test", WorkResult::Done));
            let done = done.work(work(Seat::Reviewer, "security", WorkResult::Failed));
            let later = done.work(work(Seat::Judge, "", WorkResult::Done)).rule(verdict).again(now).report();
            let seats =
                Vec::from_iter(later.models.iter().flat_map(|models| &models.work).map(|work| work.seat));
            assert_eq!((later.panel.is_some(), &seats[..]), ruling_and_seats);
        }
    }

    #[test]
    fn what_is_not_carried_is_named_until_its_role_has_answered() {
        let mut since = coverage(&Story::of(bundle()).review, &bundle());
        assert_eq!(warnings(&bundle(), &bundle(), &since).count(), 0);
        since.lapsed = ["test/a", "security/b"].map(|name| finding(name, Severity::Low).summary()).into();
        let anew = with(bundle(), |now| now.request.requirement = Some("More".into()));
        let codes = Vec::from_iter(warnings(&bundle(), &anew, &since).map(|warning| warning.code));
        assert_eq!(codes, [WarningCode::FINDINGS_NOT_CARRIED, WarningCode::COVERAGE_NOT_CARRIED]);

        let second = Story::of(Bundle { since: Some(since.clone()), ..bundle() }).read("test");
        assert_eq!(coverage(&second.review, &bundle()).lapsed, since.lapsed[1..]);
    }

    #[test]
    fn findings_pair_by_their_code_or_their_name_and_each_only_once() {
        let review = |findings: &[(&str, &str)]| {
            let on_code = |&(id, code): &(&str, &str)| {
                with(finding(&format!("test/{id}"), Severity::Low), |f| {
                    f.accepted.fingerprint = crate::digest::of(&code)
                })
            };
            findings.iter().map(on_code).fold(Story::of(bundle()), Story::claim).review
        };
        let earlier = review(&[("a", "shared"), ("b", "shared"), ("edited", "x"), ("old-id", "y")]);
        let later = review(&[("b", "shared"), ("edited", "z"), ("fresh", "w"), ("new-id", "y")]);
        let Compared { new, remaining, gone, .. } = compare(&earlier, &later);
        let ids =
            |all: Vec<FindingSummary>| Vec::from_iter(all.into_iter().map(|f| f.key.finding_id)).join(" ");
        assert_eq!([new, remaining, gone].map(ids), ["fresh", "b edited new-id", "a"]);
    }
}
