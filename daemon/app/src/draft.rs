//! Makes a bundle of a frozen change, whether that came from `prepare`, the gate, a fix or a rerun.

use std::sync::Arc;

use domain::builtin::Checks;
use domain::evidence::Occasion;
use domain::source::Source;
use domain::{carry, evidence, gaps, identity, impact, packs, report, roles};
use proto::{
    Base, Baseline, Bundle, ChangedFile, Code, Condition, Diagnostic, Digest, Impact, Isolation, Problem,
    Provenance, Provider, RepoPath, Request, Result, ReviewId, Role, SCHEMA_VERSION, SandboxConfig, Side,
    VERSION, Warning,
};

use crate::ports::{Objects, Repository, Subject};
use crate::providers::Analysis;
use crate::reviews::OpenReview;
use crate::snapshot::Snapshot;
use crate::{Call, Kernel, baseline};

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
        bundle.warnings.extend(gaps::git_rules(&bundle.files));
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
    texts.any(|bytes| condition.is_met_by(&proto::saved::lossy_text(&bytes)))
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
