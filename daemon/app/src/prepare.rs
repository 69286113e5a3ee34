//! `prepare`: freezes a change, and opens its review.

use std::sync::Arc;

use domain::builtin::Checks;
use domain::evidence::Occasion;
use domain::source::Source;
use domain::{carry, evidence, gaps, identity, impact, packs, report, request, roles};
use proto::method::{Audience, GetBundle, GetPrepared, Prepare, Prepared};
use proto::{
    Base, Baseline, Bundle, ChangedFile, Code, Condition, Diagnostic, Digest, Impact, Isolation, Problem,
    Provenance, Provider, RepoPath, Request, Result, ReviewId, Role, SCHEMA_VERSION, SandboxConfig, Scope,
    Side, VERSION, Warning, WarningCode,
};

use crate::ports::{Candidate, Frozen, Objects, Repository, Subject, Worktree};
use crate::providers::Analysis;
use crate::reviews::OpenReview;
use crate::scope::{self, Endpoints};
use crate::snapshot::Snapshot;
use crate::{Call, Kernel, baseline, call, changes};

/// A frozen change, of which a bundle is made.
pub(crate) struct Draft {
    pub snapshot_hash: Digest,
    pub content_id: Digest,
    pub request: Request,
    pub base: Base,
    pub baseline: Baseline,
    pub files: Vec<ChangedFile>,
    pub roles: Vec<Role>,
    pub diagnostics: Vec<Diagnostic>,
    pub warnings: Vec<Warning>,
    pub provenance: Provenance,
    /// Decides which checks are planned.
    pub occasion: Occasion,
}

impl Draft {
    /// For a review with no panel, of files that are no commit.
    pub fn new(
        request: Request,
        base: Base,
        baseline: Baseline,
        (files, checks): (Vec<ChangedFile>, Checks),
        warnings: Vec<Warning>,
    ) -> Self {
        let content_id = identity::content_id(&base.tree, &files);
        Self {
            snapshot_hash: identity::snapshot_hash(&content_id, &request, &baseline),
            roles: roles::all(&baseline, false),
            provenance: Provenance {
                tool_version: VERSION.into(),
                candidate_commit: None,
                base_revision: None,
                for_delivery: false,
            },
            warnings: [warnings, checks.warnings].concat(),
            diagnostics: checks.diagnostics,
            occasion: Occasion::Review,
            content_id,
            request,
            base,
            baseline,
            files,
        }
    }
}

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

    /// Adds the impact, the plan of checks, and what is carried from an `earlier` review.
    pub(crate) fn complete(
        &self,
        call: &Call,
        repository: &Repository,
        draft: Draft,
        provider: Provider,
        earlier: Option<&OpenReview>,
    ) -> Result<Bundle> {
        let Draft {
            snapshot_hash,
            content_id,
            request,
            base,
            baseline,
            files,
            roles,
            diagnostics,
            warnings,
            provenance,
            occasion,
        } = draft;
        let objects = || self.ports.git.objects(repository);
        let subject =
            Subject { repository, base_tree: &base.tree, files: &files, objects: &objects, env: call.env() };
        let Analysis { provider, impact, warnings: fallbacks } =
            self.analyse(provider, &subject, &baseline.config)?;
        let bundle = Bundle {
            schema_version: SCHEMA_VERSION.into(),
            review_id: new_review_id(),
            snapshot_hash,
            content_id,
            request,
            base,
            commands: Vec::new(),
            check_plan: Vec::new(),
            baseline,
            files,
            roles,
            provider,
            impact: None,
            diagnostics,
            warnings: [warnings, fallbacks].concat(),
            provenance,
            since: None,
            fix_of: None,
        };
        self.with_remarks(objects()?, bundle, impact, earlier, occasion, &(self.ports.user_config)()?.sandbox)
    }

    pub fn bundle(&self, call: &Call, params: GetBundle) -> Result<Bundle> {
        Ok(Bundle::clone(&self.find(call, params.review_id.as_deref())?.bundle))
    }

    /// Adds what can only be seen in the finished snapshot.
    fn with_remarks(
        &self,
        objects: Box<dyn Objects>,
        bundle: Bundle,
        impact: Option<Impact>,
        earlier: Option<&OpenReview>,
        occasion: Occasion,
        sandbox: &SandboxConfig,
    ) -> Result<Bundle> {
        let bundle = Arc::new(bundle);
        let snapshot = Snapshot::new(objects, bundle.clone());
        check_filters(&bundle, &snapshot)?;
        let (warnings, diagnostic) = baseline::remarks(&bundle, &snapshot)?;
        let (commands, idle_packs) =
            packs::resolve(&bundle.baseline.config, |condition| holds(&snapshot, condition));
        let since = earlier.map(|earlier| self.carry(earlier, &bundle, &snapshot)).transpose()?;
        // A diagnostic stands without its excerpt, where a file cannot be read.
        let read = |path: &RepoPath| {
            Source::new(&snapshot.text_at(path, Side::Candidate).ok().flatten().unwrap_or_default())
        };
        let concluded =
            impact.map(|found| impact::conclude(found, &bundle.files, &bundle.baseline.config, read));
        drop(snapshot);

        let mut bundle = Arc::unwrap_or_clone(bundle);
        if let Some((impact, checks)) = concluded {
            bundle.impact = Some(impact);
            bundle.diagnostics.extend(checks.diagnostics);
            bundle.warnings.extend(checks.warnings);
        }
        if let Some((earlier, since)) = earlier.zip(since) {
            bundle.warnings.extend(carry::warnings(&earlier.bundle, &bundle, &since));
            bundle.since = Some(since);
        }
        bundle.check_plan = evidence::plan(&commands, &bundle.files, occasion, &bundle.baseline.config.gate);
        bundle.commands = commands;
        bundle.warnings.extend(warnings.into_iter().chain(idle_packs));
        let git_rules = bundle.files.iter().map(|file| &file.path);
        let git_rules =
            git_rules.filter(|path| matches!(&*path.file_name(), ".gitignore" | ".gitattributes"));
        let lead = "The change edits rules that decide which files Git sees, and how:";
        bundle.warnings.extend(gaps::listing(WarningCode::GIT_RULES_CHANGED, lead, git_rules));
        if !bundle.commands.is_empty() && self.isolation(sandbox) == Ok(Isolation::None) {
            bundle.warnings.push(gaps::unsandboxed());
        }
        if !bundle.check_plan.is_empty() && !self.runs_planned_checks(sandbox) {
            bundle.warnings.push(gaps::checks_withheld());
        }
        bundle.diagnostics.extend(diagnostic);
        report::sort_diagnostics(&mut bundle.diagnostics);
        Ok(bundle)
    }
}

/// Either side will do, so that a change cannot switch a check off by deleting a file.
fn holds(snapshot: &Snapshot, condition: &Condition) -> bool {
    let mut texts = [Side::Base, Side::Candidate]
        .into_iter()
        .filter_map(|side| snapshot.text_at(&condition.file, side).ok()?);
    texts.any(|bytes| {
        condition.contains.as_ref().is_none_or(|wanted| String::from_utf8_lossy(&bytes).contains(wanted))
    })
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

/// A filter that names nothing is a slip, and would otherwise pass for "nothing to review".
fn check_filters(bundle: &Bundle, snapshot: &Snapshot) -> Result<()> {
    for filter in &bundle.request.paths {
        let is_changed =
            bundle.files.iter().any(|file| file.path.is_within(filter) || file.base_path().is_within(filter));
        if !is_changed && snapshot.entries(filter, Side::Base)?.is_empty() {
            return Err(Problem::new(
                Code::PATH_OUTSIDE_SNAPSHOT,
                format!("the snapshot has no file or folder `{}`", proto::text::shorten(&filter.text(), 300)),
                "name it from the repository's root, even in a subfolder; patterns are not expanded",
            ));
        }
    }
    Ok(())
}

fn new_review_id() -> ReviewId {
    // A UUID fixes a few bits in each half, at different places.
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    ReviewId::new(format!("{:016x}", high ^ low))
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
