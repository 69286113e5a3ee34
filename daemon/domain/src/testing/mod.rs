//! Values for this crate's tests.

mod story;

use proto::*;

pub use self::story::Story;
use crate::digest;
use crate::layout::{Layout, Tree};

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

/// A text file with the hunks of a real diff.
pub fn edited(path: &str, base: &str, candidate: &str) -> ChangedFile {
    let groups = similar::TextDiff::from_lines(base, candidate).grouped_ops(0);
    let hunk = |ops: Vec<similar::DiffOp>| Hunk {
        base_line: ops[0].old_range().start + 1,
        removed: ops.iter().map(|op| op.old_range().len()).sum(),
        candidate_line: ops[0].new_range().start + 1,
        added: ops.iter().map(|op| op.new_range().len()).sum(),
    };
    ChangedFile {
        hunks: groups.into_iter().map(hunk).collect(),
        ..changed(path, Some(base), Some(candidate))
    }
}

/// A path that ends in `@` is a submodule's.
pub fn layout(paths: &[&str]) -> Layout {
    let entry = |path: &&str| {
        let (path, mode) = path.strip_suffix('@').map_or((*path, Mode::File), |path| (path, Mode::Submodule));
        (path.into(), (mode, ObjectId::new("0")))
    };
    let tree = Tree::new(digest::of(&paths), paths.iter().map(entry).collect()).into();
    Layout { tree, overlay: Default::default(), changed: Default::default() }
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

/// With the check `unit`.
pub fn planned() -> Bundle {
    Bundle { commands: vec![command("id: unit")], check_plan: vec!["unit".into()], ..bundle() }
}

/// With the panel's seats.
pub fn with_panel() -> Bundle {
    Bundle { roles: crate::roles::all(&bundle().baseline, true), ..bundle() }
}

/// `keys` are YAML, and all but `argv`.
pub fn command(keys: &str) -> Command {
    serde_saphyr::from_str(&format!("{{argv: [make], {keys}}}")).unwrap()
}

/// In a sandbox.
pub fn ran(result: RunResult) -> Run {
    let exit_code = result.is_answer().then_some(i32::from(result == RunResult::Fail));
    let isolation = Isolation::Namespace;
    Run { exit_code, isolation, duration_ms: 1, cause: None, ..Run::without_output(result, "") }
}

pub fn diagnostic(level: Level) -> Diagnostic {
    Diagnostic {
        rule_id: "rule".into(),
        level,
        path: "a.py".into(),
        line: None,
        message: "Wrong".into(),
        command_id: None,
        excerpt: None,
    }
}

pub fn introduced(test: &str) -> Blame {
    let test = FailedTest { name: test.into(), loaded: true, message: String::new() };
    Blame { introduced_tests: vec![test], ..Blame::default() }
}

/// From `role/id`.
pub fn key(name: &str) -> FindingKey {
    let (role, id) = name.split_once('/').unwrap();
    FindingKey { role: Role::new(role), finding_id: id.into() }
}

/// Of `role/id`, on the first line of `a.py`.
pub fn finding(name: &str, severity: Severity) -> Finding {
    let FindingKey { role, finding_id } = key(name);
    let claim = Claim {
        finding_id,
        severity,
        title: "Title".into(),
        description: "Description".into(),
        location: Location { path: "a.py".into(), line: Some(1), end_line: None, side: Side::Candidate },
        quote: Some("new".into()),
        suggestion: None,
    };
    Finding {
        role,
        status: Status::Unverified,
        accepted: AcceptedClaim { claim, moved_from: None, excerpt: None, fingerprint: digest::of(&name) },
        channel: Channel::Script,
        model: None,
        evidence: vec![],
        judgements: vec![],
        carried_from: None,
    }
}

pub fn judgement(decision: Decision) -> Judgement {
    Judgement {
        decision,
        reason: "why".into(),
        channel: Channel::Terminal,
        model: None,
        fixed_in: None,
        inherited_from: None,
        committed_in: None,
    }
}

/// Done by the model `m`.
pub fn work(seat: Seat, subject: &str, result: WorkResult) -> Work {
    Work {
        seat,
        subject: subject.into(),
        models: vec![Speaker { name: "main".into(), model: "m".into() }],
        result,
        cause: None,
        reply: None,
        usage: Usage::default(),
        duration_ms: 0,
        switches: vec![],
    }
}

/// The value after an edit, for a row of a table.
pub fn with<T>(mut value: T, edit: impl FnOnce(&mut T)) -> T {
    edit(&mut value);
    value
}
