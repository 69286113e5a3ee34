//! Finds reviews, keeps recent ones in memory, and is the one way to add events to them.

use std::collections::HashMap;
use std::sync::Arc;

use domain::chain::{self, Sealed};
use domain::context::paging::Page;
use domain::review::{self, Review};
use parking_lot::Mutex;
use proto::method::{Events, ListEvents};
use proto::text::some_of;
use proto::{Act, Bundle, Code, Event, Problem, Record, Result, ReviewId, Role};
use serde::Serialize;

use crate::ports::{Arrival, Repository, Write};
use crate::snapshot::Snapshot;
use crate::{Call, Kernel};

const KEPT_IN_MEMORY: usize = 64;
const DELIVERIES_PASSED_OVER: u32 = 50;
const EVENTS_PER_REPLY: u32 = 200;

#[derive(Default)]
pub(crate) struct OpenReviews(Mutex<HashMap<ReviewId, Arc<OpenReview>>>);

impl OpenReviews {
    pub fn forget(&self, id: &ReviewId) {
        self.0.lock().remove(id);
    }
}

pub(crate) struct OpenReview {
    pub bundle: Arc<Bundle>,
    pub repository: Repository,
    /// Absent for one that was made here.
    pub arrival: Option<Arrival>,
    /// Its lock orders the acts on this review. Empty after a failed change, when only the ledger knows.
    state: Mutex<Option<Review>>,
    pub contexts: Mutex<HashMap<Role, Arc<Vec<Page>>>>,
    pub drift_turn: Mutex<()>,
}

/// Acts on one review that will be stored together, or not at all.
pub(crate) struct Transaction<'a> {
    pub review: Review,
    call: &'a Call,
    writes: Vec<Write>,
}

impl Transaction<'_> {
    pub fn record(&mut self, act: Act) -> Result<()> {
        let bundle = self.review.bundle();
        let record = Record {
            review_id: bundle.review_id.clone(),
            position: self.review.position() + 1,
            previous: self.review.chain_hash().cloned(),
            at: crate::clock::now(),
            channel: self.call.caller.channel,
            bound_role: self.call.viewer(bundle)?,
            model: self.call.model(),
            act,
        };
        let sealed = Sealed::new(&record);
        self.review.apply(&record, &sealed.hash);
        self.writes.push(Write::Event {
            review: record.review_id,
            position: record.position,
            record: sealed,
        });
        Ok(())
    }

    pub fn write(&mut self, write: Write) {
        self.writes.push(write);
    }
}

impl Kernel {
    /// The review that `typed` begins, or else the latest of the caller's worktree.
    pub(crate) fn find(&self, call: &Call, typed: Option<&str>) -> Result<Arc<OpenReview>> {
        self.open(&self.resolve_id(call, typed)?)
    }

    fn resolve_id(&self, call: &Call, typed: Option<&str>) -> Result<ReviewId> {
        let Some(typed) = typed else { return self.latest(call) };
        let prefix = typed.trim().to_ascii_lowercase();
        // An empty id is a script's unset variable, and must not pick some review.
        let ids = if prefix.is_empty() {
            Vec::new()
        } else {
            self.ports.ledger.reviews_starting_with(&prefix, 5)?
        };
        match &ids[..] {
            [only] => Ok(only.clone()),
            [] => Err(review::unknown(typed)),
            several => Err(Problem::new(
                Code::AMBIGUOUS_REVIEW,
                format!("several reviews begin with `{prefix}`"),
                format!("give more digits, as in {}", some_of(several)),
            )),
        }
    }

    /// Each delivery makes a review. One that holds only checks must not take the place of a review
    /// that someone is working through, so it is the latest only where there is no other.
    fn latest(&self, call: &Call) -> Result<ReviewId> {
        let root = self.repository(call)?.root;
        let newest = self.ports.ledger.latest_reviews(Some(&root), DELIVERIES_PASSED_OVER + 1)?;
        let has_opinion = |review: &Review| {
            let report = domain::report::build(review);
            Ok(report.panel.is_some() || !report.findings.is_empty())
        };
        for id in &newest {
            let open = self.open(id)?;
            if !open.bundle.provenance.for_delivery || self.view(&open, has_opinion)? {
                return Ok(id.clone());
            }
        }
        newest.into_iter().next().ok_or_else(|| {
            let message = format!("{} has no review yet", root.display());
            Problem::new(
                Code::UNKNOWN_REVIEW,
                message,
                "run `agent-review review`, or `agent-review prepare`",
            )
        })
    }

    pub(crate) fn open(&self, id: &ReviewId) -> Result<Arc<OpenReview>> {
        if let Some(open) = self.reviews.0.lock().get(id) {
            return Ok(open.clone());
        }
        let stored = self.ports.ledger.review(id)?;
        let bundle = Arc::new(chain::verify(&stored.bundle, &stored.events)?);
        // The state is left to be loaded under its lock: another thread may be adding events right now.
        let fresh = OpenReview {
            bundle,
            repository: stored.repository,
            arrival: stored.arrival,
            state: Mutex::default(),
            contexts: Mutex::default(),
            drift_turn: Mutex::default(),
        };

        let mut open = self.reviews.0.lock();
        if open.len() >= KEPT_IN_MEMORY {
            // One in use has to stay, or a second copy of it would have a second lock.
            open.retain(|_, review| Arc::strong_count(review) > 1);
        }
        Ok(open.entry(id.clone()).or_insert(Arc::new(fresh)).clone())
    }

    /// For work that looks through many reviews, which a damaged one must not block. That one is absent.
    pub(crate) fn open_if_sound(&self, id: &ReviewId) -> Result<Option<Arc<OpenReview>>> {
        match self.open(id) {
            Err(problem) if problem.code == Code::LEDGER_DAMAGED => {
                tracing::warn!(review = %id, %problem, "passing over a review");
                Ok(None)
            }
            opened => opened.map(Some),
        }
    }

    /// The sound ones. Work that ends in a verdict has to name the others, and so cannot use this.
    pub(crate) fn open_each(
        &self,
        ids: impl IntoIterator<Item = ReviewId>,
    ) -> impl Iterator<Item = Result<Arc<OpenReview>>> {
        ids.into_iter().filter_map(|id| self.open_if_sound(&id).transpose())
    }

    /// Removes those of `reviews` that no call is using. Gives the others, these, and the bytes freed.
    pub(crate) fn remove_unused(
        &self,
        reviews: Vec<ReviewId>,
    ) -> Result<(Vec<ReviewId>, Vec<ReviewId>, u64)> {
        let mut open = self.reviews.0.lock();
        open.retain(|_, review| Arc::strong_count(review) > 1);
        let (in_use, unused): (Vec<_>, Vec<_>) = reviews.into_iter().partition(|id| open.contains_key(id));
        let freed = self.ports.ledger.remove(&unused)?;
        Ok((in_use, unused, freed))
    }

    /// The review as it stood after the event at `position`, from the ledger alone.
    pub(crate) fn replay(&self, open: &OpenReview, position: u64) -> Result<Review> {
        let events = self.ports.ledger.events_after(0, Some(&open.bundle.review_id), u32::MAX)?;
        let mut review = Review::new(open.bundle.clone());
        for Event { record, hash, .. } in events.iter().take_while(|event| event.record.position <= position)
        {
            review.apply(record, hash);
        }
        Ok(review)
    }

    pub(crate) fn view<T>(&self, open: &OpenReview, look: impl FnOnce(&Review) -> Result<T>) -> Result<T> {
        let mut state = open.state.lock();
        let review = state.take().map_or_else(|| self.replay(open, u64::MAX), Ok)?;
        look(state.insert(review))
    }

    /// Runs `change`, and stores what it recorded together with its reply before returning that.
    pub(crate) fn update<T: Serialize>(
        &self,
        call: &Call,
        open: &OpenReview,
        change: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        open.require_local()?;
        let mut state = open.state.lock();
        let review = state.take().map_or_else(|| self.replay(open, u64::MAX), Ok)?;
        let was_finalized = review.is_finalized();
        let mut transaction = Transaction { review, call, writes: Vec::new() };
        let mut reply = change(&mut transaction);
        if !transaction.writes.is_empty() {
            reply = Ok(self.commit(call, transaction.writes, reply?)?);
        }
        if !was_finalized && transaction.review.is_finalized() {
            self.trace_review(&transaction.review);
        }
        *state = Some(transaction.review);
        reply
    }

    pub(crate) fn create<T: Serialize>(
        &self,
        call: &Call,
        repository: Repository,
        bundle: Bundle,
        is_trial: bool,
        reply: T,
    ) -> Result<T> {
        let Sealed { text, hash } = Sealed::new(&bundle);
        let writes = vec![Write::Review { id: bundle.review_id.clone(), repository, bundle: text, is_trial }];
        let mut transaction = Transaction { review: Review::new(Arc::new(bundle)), call, writes };
        transaction.record(Act::Prepared { bundle_digest: hash })?;
        self.commit(call, transaction.writes, reply)
    }

    pub(crate) fn commit<T: Serialize>(&self, call: &Call, mut writes: Vec<Write>, reply: T) -> Result<T> {
        writes.extend(call.receipt(&reply)?);
        self.ports.ledger.commit(&writes)?;
        for write in writes {
            match write {
                Write::Enqueue(job) => self.queue.push(job),
                Write::Dequeue { review, evidence } => self.queue.withdraw(&review, &evidence),
                _ => {}
            }
        }
        (self.ports.on_events)();
        Ok(reply)
    }

    pub(crate) fn snapshot(&self, open: &OpenReview) -> Result<Snapshot> {
        Ok(Snapshot::new(self.ports.git.objects(&open.repository)?, open.bundle.clone()))
    }

    pub fn events(&self, call: &Call, params: ListEvents) -> Result<Events> {
        let review = params.review_id.as_deref().map(|id| self.resolve_id(call, Some(id))).transpose()?;
        if let Some(review) = review.as_ref().filter(|_| params.drift) {
            self.record_drift(call, &*self.open(review)?)?;
        }
        Ok(Events {
            latest: self.ports.ledger.latest_event()?,
            events: self.ports.ledger.events_after(params.after, review.as_ref(), EVENTS_PER_REPLY)?,
        })
    }
}
