//! A proposed fix: frozen as a review of its own, assessed, and confirmed.

use std::collections::BTreeMap;
use std::sync::Arc;

use domain::fix;
use proto::method::{ConfirmFix, Fix, GetFix, ProposeFix};
use proto::text::some_of;
use proto::{
    Act, Bundle, Code, Decision, Finding, FixOf, FixedIn, Judgement, Mode, Problem, RepoConfig, RepoPath,
    Result, ReviewId, Side,
};

use crate::draft::Draft;
use crate::findings::judgement;
use crate::ports::{Change, Entry};
use crate::reviews::OpenReview;
use crate::snapshot::{self, Snapshot};
use crate::{Call, Kernel, changes};

impl Kernel {
    pub fn propose_fix(&self, call: &Call, params: ProposeFix) -> Result<Fix> {
        let open = self.find(call, params.review_id.as_deref())?;
        open.require_local()?;
        let (finding, faulty) = self.view(&open, |review| {
            let key = review.resolve_finding(&params.finding, None)?;
            fix::proofs(review, &key)?;
            let faulty = review.claim(&key).map(|accepted| accepted.claim.location.path.clone());
            Ok((key, faulty.unwrap_or_default()))
        })?;
        let _unswept = self.stores.read();
        let edits = self.freeze_edits(&open, params)?;
        let objects = self.ports.git.objects(&open.repository)?;
        let (edited, checks) = changes::describe(&*objects, edits.clone(), &RepoConfig::default())?;
        let fix_of = FixOf {
            review_id: open.bundle.review_id.clone(),
            weakenings: fix::weakenings(&edited, &checks.diagnostics, &faulty, &open.bundle.commands),
            paths: edited.into_iter().map(|file| file.path).collect(),
            finding,
        };

        let Bundle { request, base, baseline, provenance, provider, .. } = Bundle::clone(&open.bundle);
        let described = changes::describe(&*objects, laid_over(&open.bundle, edits), &baseline.config)?;
        let mut draft = Draft::new(request, base, baseline, described, Vec::new());
        draft.provenance.base_revision = provenance.base_revision;
        let bundle =
            Bundle { fix_of: Some(fix_of), ..self.complete(call, &open.repository, draft, provider, None)? };
        let reply = self.assess(&open, &domain::review::Review::new(Arc::new(bundle.clone())))?;
        // It is no review of the working tree, so it never becomes the latest.
        self.create(call, open.repository.clone(), bundle, true, reply)
    }

    pub fn show_fix(&self, call: &Call, params: GetFix) -> Result<Fix> {
        let (original, fixed) = self.fix_and_original(call, &params.review_id)?;
        self.assess(&original, &self.replay(&fixed, u64::MAX)?)
    }

    pub fn confirm_fix(&self, call: &Call, params: ConfirmFix) -> Result<Finding> {
        let (original, fixed) = self.fix_and_original(call, &params.review_id)?;
        let Fix { obstacles, review_id, .. } = self.assess(&original, &self.replay(&fixed, u64::MAX)?)?;
        if !obstacles.is_empty() {
            let message = format!("the fix cannot be confirmed: {}", some_of(obstacles));
            return Err(Problem::new(Code::FIX_UNPROVEN, message, "propose another, or run what is missing"));
        }
        let fixed_in = Some(FixedIn { review_id, content_id: fixed.bundle.content_id.clone() });
        let judgement = Judgement { fixed_in, ..judgement(call, Decision::Fix, &params.reason)? };
        let key = &fix_of(&fixed.bundle)?.finding;
        self.update(call, &original, |transaction| {
            transaction.record(Act::Judged { finding: key.clone(), judgement })?;
            transaction.review.finding(key).ok_or_else(|| Problem::internal("a finding vanished"))
        })
    }

    fn fix_and_original(&self, call: &Call, id: &ReviewId) -> Result<(Arc<OpenReview>, Arc<OpenReview>)> {
        let fixed = self.find(call, Some(id.as_str()))?;
        Ok((self.find(call, Some(fix_of(&fixed.bundle)?.review_id.as_str()))?, fixed))
    }

    fn assess(&self, original: &OpenReview, fixed: &domain::review::Review) -> Result<Fix> {
        let fix_of = fix_of(fixed.bundle())?;
        let before = self.snapshot(original)?;
        let after =
            Snapshot::new(self.ports.git.objects(&original.repository)?, Arc::new(fixed.bundle().clone()));
        let mut patch = String::new();
        for path in &fix_of.paths {
            let (old, new) = (text(&before, path)?, text(&after, path)?);
            let old = old.as_ref().map(|(entry, text)| (entry.mode, text.as_str()));
            patch += &fix::patch(path, old, new.as_ref().map(|(_, text)| text.as_str()));
        }
        self.view(original, |review| {
            Ok(Fix {
                review_id: fixed.bundle().review_id.clone(),
                worktree: original.repository.root.clone(),
                paths: fix_of.paths.clone(),
                patch,
                proofs: fix::proofs(review, &fix_of.finding)?,
                obstacles: fix::obstacles(review, fixed, fix_of),
            })
        })
    }

    /// As changes to the review's candidate.
    fn freeze_edits(&self, open: &OpenReview, params: ProposeFix) -> Result<Vec<Change>> {
        let snapshot = self.snapshot(open)?;
        let tree = self.trees.tree(&open.bundle, &snapshot, Side::Candidate)?;
        let wanted = params
            .edits
            .into_iter()
            .map(|edit| Ok((fix::editable(&edit.path, &open.bundle.request)?, edit.content)));
        let wanted = wanted.collect::<Result<BTreeMap<_, _>>>()?;
        let mut edits = Vec::new();
        for (path, content) in &wanted {
            let before = text(&snapshot, path)?.map(|(entry, _)| entry);
            if before.is_none() && (!tree.is_free(path) || wanted.range(path.descendants()).next().is_some())
            {
                return Err(fix::refusal(path, "a folder is there, or a file above it"));
            }
            let mode = before.as_ref().map_or(Mode::File, |entry| entry.mode);
            let id = content
                .as_ref()
                .map(|text| self.ports.git.keep(&open.repository, text.as_bytes()))
                .transpose()?;
            let after = id.map(|id| Entry { path: path.clone(), mode, id });
            edits.extend((before != after).then_some(Change { base: before, candidate: after }));
        }
        if edits.is_empty() {
            return Err(Problem::new(Code::INVALID_FIX, "the edits change nothing", "edit the faulty code"));
        }
        Ok(edits)
    }
}

fn fix_of(bundle: &Bundle) -> Result<&FixOf> {
    bundle.fix_of.as_ref().ok_or_else(|| {
        let message = format!("review {} is not that of a fix", bundle.review_id);
        Problem::new(Code::INVALID_ARGUMENT, message, "pass the `reviewId` that `fix.propose` gave")
    })
}

fn text(snapshot: &Snapshot, path: &RepoPath) -> Result<Option<(Entry, String)>> {
    let Some(entry) = snapshot.entry(path, Side::Candidate)? else { return Ok(None) };
    let bytes = snapshot.read_text(&entry)?.filter(|_| entry.mode != Mode::Symlink);
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    Ok(Some((entry, text.ok_or_else(|| fix::refusal(path, "it is not a UTF-8 text file"))?)))
}

/// The review's changes and then the edits, as changes to the base.
fn laid_over(bundle: &Bundle, edits: Vec<Change>) -> Vec<Change> {
    let reviewed = bundle.files.iter().map(|file| {
        let base = snapshot::entry(file.base_path(), &file.base);
        (file.path.clone(), Change { base, candidate: snapshot::entry(&file.path, &file.candidate) })
    });
    let mut changes: BTreeMap<RepoPath, Change> = reviewed.collect();
    for edit in edits {
        let Some(path) = edit.path().cloned() else { continue };
        // A file that comes back under its old name was copied, and not renamed.
        let renamed = changes
            .iter_mut()
            .find(|(new, change)| **new != path && change.base.as_ref().is_some_and(|old| old.path == path));
        let base = renamed.and_then(|(_, change)| change.base.take()).or(edit.base);
        changes.entry(path).or_insert(Change { base, candidate: None }).candidate = edit.candidate;
    }
    changes.into_values().filter(|change| change.base != change.candidate).collect()
}
