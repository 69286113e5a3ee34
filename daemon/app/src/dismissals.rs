//! Reads committed dismissals from a commit and from a candidate, and drafts the file for the user to commit.

use domain::dismissals::{self, File};
use proto::limits::DISMISSALS_BYTES;
use proto::method::{DismissalsDraft, DraftDismissals};
use proto::{
    Bundle, Code, DISMISSALS_FILE, Diagnostic, Dismissals, ObjectId, Problem, RepoPath, Result, Warning,
};

use crate::ports::{Content, Sight, Worktree};
use crate::snapshot::Snapshot;
use crate::{Call, Kernel};

impl Kernel {
    pub fn draft_dismissals(&self, call: &Call, params: DraftDismissals) -> Result<DismissalsDraft> {
        let open = self.find(call, params.review_id.as_deref())?;
        self.require_counting(call, &open)?;
        let worktree = self.ports.git.worktree(&self.repository(call)?, call.env(), Sight::Scanned)?;
        let path = DISMISSALS_FILE.into();
        let content = match (worktree.file_on_disk(&path, DISMISSALS_BYTES)?, worktree.head()?) {
            // A shell's `>` empties the file before we are started.
            (Some(bytes), Some(head)) if bytes.is_empty() => {
                worktree.file_in_commit(&head, &path, DISMISSALS_BYTES)?
            }
            (bytes, _) => bytes.map(Ok),
        };
        let file = parse(content.unwrap_or(Ok(Vec::new())));
        let findings = self.view(&open, |review| Ok(review.findings(None)))?;
        let (added, lines): (Vec<_>, Vec<_>) = dismissals::missing_from(&file, &findings).into_iter().unzip();
        let text = file.with(&lines).filter(|text| text.len() <= DISMISSALS_BYTES).ok_or_else(|| {
            let message = format!("{DISMISSALS_FILE} would be larger than {} MiB", DISMISSALS_BYTES >> 20);
            Problem::new(Code::CONFIG_INVALID, message, "delete the lines of code that has since changed")
        })?;
        Ok(DismissalsDraft {
            review_id: open.bundle.review_id.clone(),
            text,
            added: added.into_iter().map(proto::Finding::summary).collect(),
            warnings: dismissals::warning(&file.faults, "working tree's").into_iter().collect(),
        })
    }
}

/// Absent where there is nothing to say, so that a bundle is then as it was before there was such a file.
pub(crate) fn in_commit(worktree: &dyn Worktree, commit: Option<&ObjectId>) -> Option<Dismissals> {
    let commit = commit?.clone();
    let File { entries, faults, .. } =
        match worktree.file_in_commit(&commit, &DISMISSALS_FILE.into(), DISMISSALS_BYTES) {
            Ok(content) => parse(content?),
            Err(problem) => File::unreadable(problem.message),
        };
    (!entries.is_empty() || !faults.is_empty()).then_some(Dismissals { commit, entries, faults })
}

fn parse(content: Content) -> File {
    content.map_or_else(File::unreadable, |bytes| File::parse(&bytes))
}

pub(crate) fn remarks(bundle: &Bundle, snapshot: &Snapshot) -> Result<(Vec<Warning>, Vec<Diagnostic>)> {
    let path: RepoPath = DISMISSALS_FILE.into();
    let is_edited = bundle.files.iter().any(|file| file.path == path || *file.base_path() == path);
    let own = || Ok::<_, Problem>(snapshot.own_file(&path, DISMISSALS_BYTES)?.map(parse).unwrap_or_default());
    Ok(dismissals::remarks(&bundle.baseline, is_edited.then(own).transpose()?))
}
