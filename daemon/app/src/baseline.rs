//! Chooses the configuration and the policies that a review obeys. The scope chooses the diff, never the trust.

use domain::config::ConfigFile;
use domain::{builtin, policy};
use proto::limits::CONFIG_BYTES;
use proto::{
    Baseline, BaselineOrigin, Bundle, CONFIG_FILE, Diagnostic, Level, MISNAMED_CONFIG_FILE, ObjectId,
    Policies, Problem, RepoPath, Result, TrustSource, Warning, WarningCode,
};

use crate::policies::{self, PolicyFiles};
use crate::ports::{Change, Content, Objects, Repository, Worktree};
use crate::scope::Endpoints;
use crate::snapshot::Snapshot;
use crate::{Kernel, dismissals};

impl Kernel {
    pub(crate) fn baseline(
        &self,
        repository: &Repository,
        worktree: &dyn Worktree,
        endpoints: &Endpoints,
        changes: &[Change],
        trusted_revision: Option<&str>,
    ) -> Result<Baseline> {
        let objects = self.ports.git.objects(repository)?;
        let commit = match trusted_revision {
            Some(revision) => Some(worktree.resolve(revision)?),
            None => baseline_commit(worktree, endpoints, |commit| {
                policies_in(&*objects, worktree, commit, changes)
            })?,
        };
        let chosen = match trusted_revision {
            Some(_) => baseline(TrustSource::Revision, config_in(worktree, commit.as_ref())?, commit.clone()),
            None => self.remembered_or_committed(repository, worktree, commit.clone())?,
        };
        with_policies(&*objects, worktree, chosen, commit.as_ref(), changes)
    }

    /// `agent-review trust` shows the configuration alone, so it vouches for no policy.
    pub(crate) fn remembered_or_committed(
        &self,
        repository: &Repository,
        worktree: &dyn Worktree,
        commit: Option<ObjectId>,
    ) -> Result<Baseline> {
        let remembered = self.ports.ledger.trusted_configs(&repository.common_dir)?;
        let is_remembered =
            |file: &Option<ConfigFile>| file.as_ref().is_some_and(|f| remembered.contains(&f.digest));
        if !remembered.is_empty() {
            let on_disk = worktree
                .file_on_disk(&CONFIG_FILE.into(), CONFIG_BYTES)?
                .map(|bytes| ConfigFile::parse(&bytes));
            if is_remembered(&on_disk) {
                return Ok(baseline(TrustSource::Remembered, on_disk, None));
            }
        }
        let file = config_in(worktree, commit.as_ref())?;
        let source = match commit {
            None => TrustSource::None,
            Some(_) if is_remembered(&file) => TrustSource::Remembered,
            Some(_) => TrustSource::DefaultBranch,
        };
        Ok(baseline(source, file, commit))
    }
}

/// Adds those of the `commit` that bind these changes, and its dismissals.
pub(crate) fn with_policies(
    objects: &dyn Objects,
    worktree: &dyn Worktree,
    baseline: Baseline,
    commit: Option<&ObjectId>,
    changes: &[Change],
) -> Result<Baseline> {
    let PolicyFiles { files, sources } = policies_in(objects, worktree, commit, changes)?;
    let changed: Vec<&RepoPath> = paths(changes).collect();
    Ok(Baseline {
        policies: Policies { sources, ..policy::assemble(&files, &changed, &baseline.config) },
        dismissals: dismissals::in_commit(worktree, commit),
        ..baseline
    })
}

fn policies_in(
    objects: &dyn Objects,
    worktree: &dyn Worktree,
    commit: Option<&ObjectId>,
    changes: &[Change],
) -> Result<PolicyFiles> {
    let Some(commit) = commit else { return Ok(PolicyFiles::default()) };
    PolicyFiles::read(
        objects,
        &worktree.base(Some(commit.clone()))?.tree,
        &policy::folders_above(paths(changes)),
    )
}

fn paths(changes: &[Change]) -> impl Iterator<Item = &RepoPath> {
    changes.iter().flat_map(|change| change.base.iter().chain(&change.candidate)).map(|entry| &entry.path)
}

/// The default branch's tip; but commits that are already on it cannot authorise themselves either.
fn baseline_commit(
    worktree: &dyn Worktree,
    endpoints: &Endpoints,
    policies_in: impl Fn(Option<&ObjectId>) -> Result<PolicyFiles>,
) -> Result<Option<ObjectId>> {
    let Some(default) = worktree.default_branch()? else { return Ok(None) };
    if let Some(tip) = &endpoints.tip {
        let digests_in = |commit| {
            Ok::<_, Problem>((
                config_in(worktree, commit)?.map(|file| file.digest),
                policies_in(commit)?.sources,
                dismissals::in_commit(worktree, commit).map(|file| file.entries).unwrap_or_default(),
            ))
        };
        let edits_rules = digests_in(Some(tip))? != digests_in(endpoints.base.commit.as_ref())?;
        if edits_rules && worktree.is_ancestor(tip, &default)? {
            return Ok(endpoints.base.commit.clone());
        }
    }
    Ok(Some(default))
}

pub(crate) fn config_in(worktree: &dyn Worktree, commit: Option<&ObjectId>) -> Result<Option<ConfigFile>> {
    let Some(commit) = commit else { return Ok(None) };
    Ok(worktree.file_in_commit(commit, &CONFIG_FILE.into(), CONFIG_BYTES)?.map(config_from))
}

fn config_from(content: Content) -> ConfigFile {
    content.map_or_else(ConfigFile::unreadable, |bytes| ConfigFile::parse(&bytes))
}

fn baseline(source: TrustSource, file: Option<ConfigFile>, commit: Option<ObjectId>) -> Baseline {
    let (digest, parsed) = file.map(|file| (file.digest, file.parsed)).unzip();
    Baseline {
        origin: BaselineOrigin { source, commit, digest },
        fault: parsed.as_ref().and_then(|parsed| parsed.as_ref().err()).map(ToString::to_string),
        config: parsed.and_then(Result::ok).unwrap_or_default(),
        policies: Policies::default(),
        dismissals: None,
    }
}

/// What a reader must be told of the trusted configuration, and of the candidate's own.
pub(crate) fn remarks(bundle: &Bundle, snapshot: &Snapshot) -> Result<(Vec<Warning>, Vec<Diagnostic>)> {
    let Baseline { origin, fault, .. } = &bundle.baseline;
    let mut warnings = Vec::new();
    if let Some(fault) = fault {
        let message = format!("No command may run, since the trusted configuration is invalid: {fault}.");
        warnings.push(Warning::new(WarningCode::TRUSTED_CONFIG_INVALID, message));
    }
    let chosen_by = match (origin.source, &origin.commit) {
        (TrustSource::Revision, Some(commit)) => Some(format!("`--trust {}`", commit.short())),
        (TrustSource::Remembered, _) => Some("`agent-review trust`".into()),
        _ => None,
    };
    warnings.extend(chosen_by.map(|way| {
        Warning::new(WarningCode::TRUSTED_BY_USER, format!("The configuration was chosen with {way}."))
    }));

    let path = CONFIG_FILE.into();
    let own = snapshot.own_file(&path, CONFIG_BYTES)?.map(config_from);
    let is_edited = bundle.files.iter().any(|file| file.path == path || *file.base_path() == path);
    if (is_edited || own.is_some()) && own.as_ref().map(|file| &file.digest) != origin.digest.as_ref() {
        let message = format!(
            "The candidate's {CONFIG_FILE} is not the trusted one, and was not used. It applies once it is on the \
             default branch (origin's, if you have one), or after `agent-review trust`."
        );
        warnings.push(Warning::new(WarningCode::PENDING_TRUSTED_BASELINE, message));
    }
    if snapshot.own_file(&MISNAMED_CONFIG_FILE.into(), CONFIG_BYTES)?.is_some() {
        let message = format!("{MISNAMED_CONFIG_FILE} is not read: its settings belong in config.yaml.");
        warnings.push(Warning::new(WarningCode::CONFIG_MISNAMED, message));
    }
    let own_fault = own.filter(|_| is_edited).and_then(|file| file.parsed.err());
    let diagnostic = own_fault.map(|fault| Diagnostic {
        rule_id: builtin::CONFIG_INVALID.into(),
        level: Level::Error,
        path,
        line: Some(fault.line),
        message: format!("Invalid configuration: {}", domain::secrets::redact(&fault.cause)),
        command_id: None,
        excerpt: None,
    });
    let (of_policies, mut diagnostics) = policies::remarks(bundle, snapshot)?;
    let (of_dismissals, faulty_lines) = dismissals::remarks(bundle, snapshot)?;
    warnings.extend(of_policies.into_iter().chain(of_dismissals));
    diagnostics.extend(faulty_lines.into_iter().chain(diagnostic));
    Ok((warnings, diagnostics))
}
