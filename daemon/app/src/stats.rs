//! `stats`: what the ledger's reviews add up to.

use domain::review::Review;
use domain::stats::Counter;
use proto::Result;
use proto::method::{GetStats, Stats};

use crate::{Call, Kernel};

impl Kernel {
    pub fn stats(&self, call: &Call, GetStats { all }: GetStats) -> Result<Stats> {
        let repository = (!all).then(|| self.repository(call)).transpose()?;
        let repository = repository.as_ref().map(|repository| repository.common_dir.as_path());
        let (mut counter, mut unreadable) = (Counter::default(), Vec::new());
        for id in self.ports.ledger.reviews_of(repository)? {
            let add = |review: &Review| {
                counter.add(review);
                Ok(())
            };
            if self.open(&id).and_then(|open| self.view(&open, add)).is_err() {
                unreadable.push(id);
            }
        }
        Ok(Stats { unreadable, ..counter.finish() })
    }
}
