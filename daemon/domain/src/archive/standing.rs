//! Which of two copies of a review stands, and which of several reviews speaks for a commit.

use proto::method::{CommitReview, ImportEffect};
use proto::{Digest, Outcome};

/// One copy of a review.
pub struct Copy<'a> {
    /// The hashes of its events.
    pub chain: Vec<&'a Digest>,
    pub is_local: bool,
    pub is_signed: bool,
    /// It was made here, or an allowed signer signed it.
    pub counts: bool,
}

/// What importing `new` does to the copy that is `held`. The error says why it cannot be imported.
pub fn on_import(held: &Copy, new: &Copy) -> Result<ImportEffect, &'static str> {
    let (adds_nothing, goes_on) = (held.chain.starts_with(&new.chain), new.chain.starts_with(&held.chain));
    match () {
        // Anyone can take a review's id, or add to its chain. That must not keep the real one out.
        () if new.counts && !held.counts => Ok(ImportEffect::Updated),
        () if adds_nothing && goes_on && new.is_signed && !held.is_signed && !held.is_local => {
            Ok(ImportEffect::Updated)
        }
        () if adds_nothing => Ok(ImportEffect::Unchanged),
        () if held.is_local => Err("was made here, and the archive has events that it lacks"),
        () if !goes_on => Err("is already imported, with other events"),
        () if held.counts && !new.counts => {
            Err("is already imported from an allowed signer, which this is not")
        }
        () => Ok(ImportEffect::Updated),
    }
}

/// Of `reviews`, newest first. A second review does not undo the first one's findings, unless it was carried
/// from that one and so has them too.
pub fn deciding(reviews: &[CommitReview]) -> Option<&CommitReview> {
    let counting = || reviews.iter().filter(|review| review.set_aside.is_none());
    let is_carried_on =
        |review: &CommitReview| counting().any(|later| later.since.as_ref() == Some(&review.review_id));
    counting().min_by_key(|review| {
        let rank = match review.outcome {
            Outcome::IssuesFound => 0,
            Outcome::Clean => 1,
            _ => 2,
        };
        (is_carried_on(review), rank)
    })
}

#[cfg(test)]
mod tests {
    use ImportEffect::{Unchanged, Updated};

    use super::*;

    /// Each copy is its events' hashes, one letter each, and who vouches for it.
    #[track_caller]
    fn check(held: (&str, &str), new: (&str, &str), expected: Option<ImportEffect>) {
        let hashes = [held, new].map(|(chain, _)| chain.chars().map(Digest::new).collect::<Vec<_>>());
        let copy = |index: usize, origin: &str| Copy {
            chain: hashes[index].iter().collect(),
            is_local: origin == "local",
            is_signed: matches!(origin, "allowed" | "stranger"),
            counts: matches!(origin, "allowed" | "local"),
        };
        assert_eq!(on_import(&copy(0, held.1), &copy(1, new.1)).ok(), expected);
    }

    #[test]
    fn a_copy_gives_way_only_to_one_that_is_as_well_vouched_for() {
        check(("ab", "local"), ("a", "allowed"), Some(Unchanged));
        check(("ab", "local"), ("abc", "allowed"), None);
        check(("ab", "allowed"), ("abc", "allowed"), Some(Updated));
        check(("ab", "allowed"), ("ax", "allowed"), None);
        check(("ab", "allowed"), ("abc", "stranger"), None);
        check(("ab", "allowed"), ("ab", "unsigned"), Some(Unchanged));
        check(("ab", "unsigned"), ("ab", "stranger"), Some(Updated));
        check(("ab", "unsigned"), ("a", "stranger"), Some(Unchanged));
        check(("xyz", "stranger"), ("ab", "allowed"), Some(Updated));
    }

    /// Each review is its id, its outcome, and the review that it was carried from. The id `x` is set aside.
    #[test]
    fn issues_decide_unless_a_later_review_took_them_over() {
        use Outcome::{Clean, Incomplete, IssuesFound};
        let bundle = crate::testing::bundle();
        let review = |&(id, outcome, since): &(&str, Outcome, Option<&str>)| CommitReview {
            review_id: proto::ReviewId::new(id),
            content_id: bundle.content_id.clone(),
            scope: bundle.request.scope,
            base: bundle.base.clone(),
            since: since.map(proto::ReviewId::new),
            outcome,
            conclusion: String::new(),
            imported: false,
            signer: None,
            set_aside: (id == "x").then(String::new),
        };
        for (reviews, expected) in [
            ([("b", Clean, None), ("a", IssuesFound, None)], "a"),
            ([("b", Clean, Some("a")), ("a", IssuesFound, None)], "b"),
            ([("x", Clean, Some("a")), ("a", IssuesFound, None)], "a"),
            ([("b", Incomplete, None), ("a", Clean, None)], "a"),
            ([("b", Clean, None), ("a", Clean, None)], "b"),
        ] {
            assert_eq!(deciding(&reviews.each_ref().map(review)).unwrap().review_id.as_str(), expected);
        }
    }
}
