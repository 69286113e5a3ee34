//! `prepare`: freezes a change, and opens its review.

use std::sync::Arc;

use domain::{carry, evidence, request, roles};
use proto::method::{Audience, GetBundle, GetPrepared, Prepare, Prepared};
use proto::{Bundle, ChangedFile, Problem, Provider, Request, Result, Scope, Warning, WarningCode};

use crate::draft::Draft;
use crate::ports::{Candidate, Frozen, Repository, Worktree};
use crate::reviews::OpenReview;
use crate::scope::{self, Endpoints};
use crate::{Call, Kernel, call, changes};

impl Kernel {
    pub fn prepare(&self, call: &Call, params: Prepare) -> Result<Prepared> {
        if params.trust.is_some() {
            call::admit(&call.caller, Audience::User, "`trust`")?;
        }
        // A broken file is refused before any work.
        (self.ports.user_config)()?;
        let repository = self.repository(call)?;
        let _unswept = self.stores.read();
        let earlier =
            params.since.as_deref().map(|id| self.earlier_review(call, id, &repository)).transpose()?;
        let worktree = self.ports.git.worktree(&repository, call.env(), self.sight())?;
        let params = match &earlier {
            Some(earlier) => {
                carry::with_defaults(params, &earlier.bundle, |base| scope::is_built_on(&*worktree, base))?
            }
            None => params,
        };
        let request = request::from_params(&params)?;
        let (mut draft, is_warm, watcher_trouble) = match request.scope {
            Scope::Task => (self.draft_of_task(call, &repository, &params, request)?, false, None),
            _ => self.draft(&repository, &*worktree, &params, request)?,
        };
        draft.roles = roles::all(&draft.baseline, params.panel);
        let unfinished = if params.resume { self.unfinished(&repository, &draft)? } else { None };
        if let Some((open, true)) = &unfinished {
            return Ok(Prepared { resumed: true, ..prepared(&open.bundle, is_warm) });
        }
        let unfinished = unfinished.map(|(open, _)| open);
        // Nobody reads a trial.
        let provider = params.provider.unwrap_or(if params.trial { Provider::Basic } else { Provider::Auto });
        let bundle =
            self.complete(call, &repository, draft, provider, unfinished.as_deref().or(earlier.as_deref()))?;
        let mut reply = Prepared { resumed: unfinished.is_some(), ..prepared(&bundle, is_warm) };
        // It says nothing of the change, so it stays out of the bundle.
        reply.warnings.extend(watcher_trouble);
        self.create(call, repository, bundle, params.trial, reply)
    }

    /// The working tree, frozen for one question. The caller holds `stores`, since nothing else keeps its objects.
    pub(crate) fn unrecorded(&self, call: &Call, repository: &Repository) -> Result<Bundle> {
        let (worktree, params) =
            (self.ports.git.worktree(repository, call.env(), self.sight())?, Prepare::default());
        let (draft, ..) = self.draft(repository, &*worktree, &params, request::from_params(&params)?)?;
        self.complete(call, repository, draft, Provider::Basic, None)
    }

    /// With it, whether no scan was needed, and why one was.
    fn draft(
        &self,
        repository: &Repository,
        worktree: &dyn Worktree,
        params: &Prepare,
        mut request: Request,
    ) -> Result<(Draft, bool, Option<Warning>)> {
        let (endpoints, frozen) = freeze(worktree, &mut request, params)?;
        let baseline =
            self.baseline(repository, worktree, &endpoints, &frozen.changes, params.trust.as_deref())?;
        let described =
            changes::describe(&*self.ports.git.objects(repository)?, frozen.changes, &baseline.config)?;
        let mut draft = Draft::new(request, endpoints.base, baseline, described, frozen.warnings);
        draft.provenance.base_revision.clone_from(&params.base);
        if let Candidate::Commit(commit) = endpoints.candidate {
            draft.provenance.candidate_commit = Some(commit);
        }
        Ok((draft, frozen.is_warm, frozen.watcher_trouble))
    }

    pub fn show(&self, call: &Call, params: GetPrepared) -> Result<Prepared> {
        Ok(prepared(&self.find(call, params.review_id.as_deref())?.bundle, false))
    }

    /// The last review by models of the same snapshot, if they left it unfinished. With it, whether it is still
    /// open and the worktree's latest, so that they can go on in it.
    fn unfinished(&self, repository: &Repository, draft: &Draft) -> Result<Option<(Arc<OpenReview>, bool)>> {
        const LOOKED_AT: u32 = 10;
        let ids = self.ports.ledger.latest_reviews(Some(&repository.root), LOOKED_AT)?;
        let latest = ids.first().cloned();
        for open in self.open_each(ids) {
            let open = open?;
            let is_same =
                open.bundle.snapshot_hash == draft.snapshot_hash && open.bundle.roles == draft.roles;
            if is_same && self.view(&open, |review| Ok(review.models.is_commissioned()))? {
                let (is_left, is_open) =
                    self.view(&open, |review| Ok((review.is_left_unfinished(), !review.is_finalized())))?;
                let is_latest = latest.as_ref() == Some(&open.bundle.review_id);
                return Ok(is_left.then_some((open, is_open && is_latest)));
            }
        }
        Ok(None)
    }

    pub fn bundle(&self, call: &Call, params: GetBundle) -> Result<Bundle> {
        Ok(Bundle::clone(&self.find(call, params.review_id.as_deref())?.bundle))
    }
}

/// Freezes the request's scope, or turns the request to the branch where the tree is clean and it may.
fn freeze(worktree: &dyn Worktree, request: &mut Request, params: &Prepare) -> Result<(Endpoints, Frozen)> {
    let freeze_scope = |scope| {
        let endpoints = scope::resolve(worktree, scope, params)?;
        let frozen = worktree.freeze(&endpoints.base, &endpoints.candidate, &request.paths)?;
        Ok::<_, Problem>((endpoints, frozen))
    };
    let (endpoints, frozen) = freeze_scope(request.scope)?;
    let may_turn = params.branch_if_clean && params.scope.is_none() && request.scope == Scope::WorkingTree;
    if !(may_turn && frozen.changes.is_empty() && endpoints.base.commit.is_some()) {
        return Ok((endpoints, frozen));
    }
    let (endpoints, mut branch) = freeze_scope(Scope::Branch)?;
    request.scope = Scope::Branch;
    let notice = Warning::new(
        WarningCode::REVIEWED_BRANCH_INSTEAD,
        "The working tree is clean, so the branch was reviewed.",
    );
    // What made the tree look clean, such as a flag that hides edits, still needs saying.
    let mut warnings = [vec![notice], frozen.warnings].concat();
    branch.warnings.retain(|warning| !warnings.contains(warning));
    warnings.append(&mut branch.warnings);
    Ok((endpoints, Frozen { warnings, ..branch }))
}

fn prepared(bundle: &Bundle, warm: bool) -> Prepared {
    Prepared {
        review_id: bundle.review_id.clone(),
        snapshot_hash: bundle.snapshot_hash.clone(),
        content_id: bundle.content_id.clone(),
        scope: bundle.request.scope,
        provider: bundle.provider,
        roles: bundle.roles.clone(),
        files: bundle.files.iter().map(ChangedFile::summary).collect(),
        commands: evidence::commands(bundle),
        warnings: bundle.warnings.clone(),
        warm,
        resumed: false,
        since: carry::summary(bundle),
    }
}
