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
    if params.scope.is_none() && params.base.is_none() && params.commit.is_none() && !params.uncommitted {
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
