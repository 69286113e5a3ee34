//! `context`: serves one page to a role, and records that it was served.

use std::sync::Arc;

use domain::context::paging::Page;
use domain::context::{self, FrozenFiles};
use proto::method::GetContext;
use proto::text::{count, shorten};
use proto::{Act, Code, ContextPage, FileVersion, Problem, RepoPath, Result, Role, Side};

use crate::ports::Entry;
use crate::reviews::{OpenReview, Transaction};
use crate::snapshot::Snapshot;
use crate::{Call, Kernel};

pub(crate) struct Pages {
    fixed: Arc<Vec<Page>>,
    checks: Vec<Page>,
}

impl Pages {
    fn len(&self) -> usize {
        self.fixed.len() + self.checks.len()
    }

    /// `number` counts from 1.
    pub fn page(&self, number: usize) -> Result<&Page> {
        let page = number.checked_sub(1).and_then(|index| self.fixed.iter().chain(&self.checks).nth(index));
        page.ok_or_else(|| invalid_cursor(&number.to_string()))
    }

    pub fn serve(&self, transaction: &mut Transaction, role: &Role, number: usize) -> Result<()> {
        let (review, parts) = (&transaction.review, &self.page(number)?.parts);
        if review.is_finalized() || parts.iter().all(|part| review.has_seen(role, part)) {
            return Ok(());
        }
        transaction.record(Act::ContextServed { role: role.clone(), page: number, parts: parts.clone() })
    }
}

impl Kernel {
    pub fn context(&self, call: &Call, params: GetContext) -> Result<ContextPage> {
        let open = self.find(call, params.review_id.as_deref())?;
        let role = call.acting_as(&open.bundle, &params.role)?;
        let pages = self.all_pages(&open, &role)?;
        let number = position(params.cursor.as_deref(), pages.len())? + 1;
        if !params.peek && open.arrival.is_none() {
            self.update(&call.without_receipt(), &open, |transaction| {
                pages.serve(transaction, &role, number)
            })?;
        }

        let remaining = pages.len() - number;
        Ok(ContextPage {
            review_id: open.bundle.review_id.clone(),
            snapshot_hash: open.bundle.snapshot_hash.clone(),
            role,
            provider: open.bundle.provider,
            page: number,
            pages: pages.len(),
            next_cursor: (remaining > 0).then(|| (number + 1).to_string()),
            next: match remaining {
                0 => "This is the last page. Submit your findings, even if there are none.".into(),
                _ => format!("{} left: ask again with cursor {}.", count(remaining, "page"), number + 1),
            },
            sections: pages.page(number)?.sections.clone(),
        })
    }

    pub(crate) fn all_pages(&self, open: &OpenReview, role: &Role) -> Result<Pages> {
        let checks =
            self.view(open, |review| Ok(context::check_pages(&open.bundle, review.all_evidence(), role)))?;
        Ok(Pages { fixed: self.pages(open, role)?, checks })
    }

    fn pages(&self, open: &OpenReview, role: &Role) -> Result<Arc<Vec<Page>>> {
        if let Some(pages) = open.contexts.lock().get(role) {
            return Ok(pages.clone());
        }
        let pages = context::pages(&open.bundle, role, &self.snapshot(open)?)?;
        Ok(open.contexts.lock().entry(role.clone()).or_insert(Arc::new(pages)).clone())
    }
}

impl FrozenFiles for Snapshot {
    fn version(&self, path: &RepoPath, version: &FileVersion) -> Result<Option<Vec<u8>>> {
        self.read_text(&Entry { path: path.clone(), mode: version.mode, id: version.object_id.clone() })
    }

    fn candidate(&self, path: &RepoPath) -> Result<Option<Vec<u8>>> {
        self.text_at(path, Side::Candidate)
    }
}

/// The index that a cursor names among `length` items. Cursors count from 1, and none means the first.
pub(crate) fn position(cursor: Option<&str>, length: usize) -> Result<usize> {
    let Some(cursor) = cursor.map(str::trim).filter(|cursor| !cursor.is_empty()) else { return Ok(0) };
    let number = cursor.parse().ok().filter(|number| (1..=length).contains(number));
    number.map(|number: usize| number - 1).ok_or_else(|| invalid_cursor(cursor))
}

pub(crate) fn invalid_cursor(cursor: &str) -> Problem {
    Problem::new(
        Code::INVALID_CURSOR,
        format!("`{}` is not a cursor of this listing", shorten(cursor, 40)),
        "pass the previous page's `nextCursor`, or none to start again",
    )
}
