//! Values for this crate's tests.

use proto::*;

use crate::digest;

/// A text file whose every line changed.
pub fn changed(path: &str, base: Option<&str>, candidate: Option<&str>) -> ChangedFile {
    let version = |text: &str| FileVersion {
        mode: Mode::File,
        object_id: ObjectId::new("0".repeat(40)),
        digest: digest::of_bytes(text),
        size: text.len() as u64,
    };
    let lines = |text: Option<&str>| text.map_or(0, |text| text.lines().count());
    ChangedFile {
        path: path.into(),
        status: match (base, candidate) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            _ => FileStatus::Modified,
        },
        old_path: None,
        kind: FileKind::Text,
        base: base.map(version),
        candidate: candidate.map(version),
        hunks: vec![Hunk { base_line: 1, removed: lines(base), candidate_line: 1, added: lines(candidate) }],
    }
}

/// A review of one changed file.
pub fn bundle() -> Bundle {
    let digest = digest::of_bytes("");
    Bundle {
        schema_version: SCHEMA_VERSION.into(),
        review_id: ReviewId::new("r"),
        snapshot_hash: digest.clone(),
        content_id: digest,
        request: Request { scope: Scope::Staged, paths: vec![], requirement: None, criteria: vec![] },
        base: Base { commit: Some(ObjectId::new("c")), tree: ObjectId::new("t") },
        baseline: Baseline {
            origin: BaselineOrigin { source: TrustSource::DefaultBranch, commit: None, digest: None },
            config: RepoConfig::default(),
            fault: None,
            policies: Policies::default(),
            dismissals: None,
        },
        files: vec![changed("a.py", Some("old\n"), Some("new\n"))],
        roles: ["correctness", "security", "architecture", "test"].map(Role::new).into(),
        commands: vec![],
        check_plan: vec![],
        provider: Provider::Basic,
        impact: None,
        diagnostics: vec![],
        warnings: vec![],
        provenance: Provenance {
            tool_version: VERSION.into(),
            candidate_commit: None,
            base_revision: None,
            for_delivery: false,
        },
        since: None,
        fix_of: None,
    }
}
