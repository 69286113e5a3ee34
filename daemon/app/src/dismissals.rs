//! Reads committed dismissals from a commit and from a candidate, and drafts the file for the user to commit.

use domain::dismissals::{self, File};
use proto::limits::DISMISSALS_BYTES;
use proto::method::{DismissalsDraft, DraftDismissals};
use proto::{
    Bundle, Code, DISMISSALS_FILE, Diagnostic, Dismissals, Mode, ObjectId, Problem, RepoPath, Result, Side,
    Warning,
};

use crate::ports::{Sight, Worktree};
use crate::snapshot::Snapshot;
use crate::{Call, Kernel};

impl Kernel {
    pub fn draft_dismissals(&self, call: &Call, params: DraftDismissals) -> Result<DismissalsDraft> {
        let open = self.find(call, params.review_id.as_deref())?;
        self.require_counting(call, &open)?;
        let worktree = self.ports.git.worktree(&self.repository(call)?, call.env(), Sight::Scanned)?;
        let path = DISMISSALS_FILE.into();
        let bytes = match (worktree.file_on_disk(&path, DISMISSALS_BYTES)?, worktree.head()?) {
            // A shell's `>` empties the file before we are started.
            (Some(bytes), Some(head)) if bytes.is_empty() => {
                worktree.file_in_commit(&head, &path, DISMISSALS_BYTES)?
            }
            (bytes, _) => bytes,
        };
        let file = File::parse(&bytes.unwrap_or_default());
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
            Ok(bytes) => File::parse(&bytes?),
            Err(problem) => File::unreadable(problem.message),
        };
    (!entries.is_empty() || !faults.is_empty()).then_some(Dismissals { commit, entries, faults })
}

pub(crate) fn remarks(bundle: &Bundle, snapshot: &Snapshot) -> Result<(Vec<Warning>, Vec<Diagnostic>)> {
    let path: RepoPath = DISMISSALS_FILE.into();
    let is_edited = bundle.files.iter().any(|file| file.path == path || *file.base_path() == path);
    let own = || match snapshot.entry(&path, Side::Candidate)? {
        None => Ok::<_, Problem>(File::default()),
        Some(entry) if matches!(entry.mode, Mode::Symlink | Mode::Submodule) => {
            Ok(File::unreadable("it is not a regular file"))
        }
        Some(entry) if snapshot.size(&entry)? > DISMISSALS_BYTES as u64 => Ok(File::too_large()),
        Some(entry) => Ok(File::parse(&snapshot.read(&entry)?)),
    };
    Ok(dismissals::remarks(&bundle.baseline, is_edited.then(own).transpose()?))
}
