//! Counts what became of findings, and what the models' work took. What a re-review carries counts once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use proto::method::{ModelStats, RoleStats, Stats, Tally};
use proto::{Channel, Digest, Finding, FindingKey, ReviewId, Role, Speaker, Status, Work};

use crate::review::Review;
use crate::{digest, roles};

/// Takes reviews oldest first.
#[derive(Default)]
pub struct Counter {
    reviews: usize,
    /// By the review to which each was submitted.
    findings: HashMap<(ReviewId, FindingKey), (Author, Status)>,
    work: Vec<(Option<Role>, Author, Work)>,
    counted_work: HashSet<Digest>,
}

#[derive(Clone, PartialEq)]
struct Author {
    name: Option<String>,
    model: Option<String>,
    channel: Channel,
}

impl Author {
    fn model(speaker: Option<&Speaker>) -> Self {
        let (name, model) = speaker.map(|speaker| (speaker.name.clone(), speaker.model.clone())).unzip();
        Self { name, model: model.filter(|model| !model.is_empty()), channel: Channel::Model }
    }

    fn of(finding: &Finding, work: &[Work]) -> Self {
        let mut speakers = work.iter().flat_map(|work| &work.models);
        let known = Self::model(speakers.find(|speaker| Some(&speaker.name) == finding.model.as_ref()));
        Self { name: finding.model.clone(), channel: finding.channel, ..known }
    }
}

impl Counter {
    pub fn add(&mut self, review: &Review) {
        let bundle = review.bundle();
        let work = review.models.report().map(|report| report.work).unwrap_or_default();
        self.reviews += 1;
        for finding in review.findings(None) {
            let origin = finding.carried_from.clone().unwrap_or_else(|| bundle.review_id.clone());
            let (_, status) = self
                .findings
                .entry((origin, finding.key()))
                .or_insert_with(|| (Author::of(&finding, &work), finding.status));
            // A carried copy has lost its evidence and its fix, so only what happened to it here is news.
            let is_judged_here = finding.judgements.last().is_some_and(|last| last.inherited_from.is_none());
            if is_judged_here || (*status, finding.status) == (Status::Unverified, Status::Supported) {
                *status = finding.status;
            }
        }
        // Carried work comes first. It counts here if `gc` has taken the review that did it.
        let carried = bundle.since.as_ref().map_or(0, |since| since.work.len());
        for (index, work) in work.into_iter().enumerate() {
            if self.counted_work.insert(digest::of(&work)) || index >= carried {
                let role = work.subject.split('/').next().filter(|role| !role.is_empty()).map(Role::new);
                // Usage is recorded for a whole conversation, so after a fallback it goes to the last model.
                self.work.push((role, Author::model(work.models.last()), work));
            }
        }
    }

    pub fn finish(self) -> Stats {
        let mut tables = Tables::default();
        for ((_, key), (author, status)) in self.findings {
            tables.add(Some(key.role), author, |tally| count(tally, status));
        }
        for (role, author, work) in self.work {
            tables.add(role, author, |tally| {
                tally.conversations += 1;
                tally.duration_ms = tally.duration_ms.saturating_add(work.duration_ms);
                tally.usage += work.usage;
            });
        }
        let Tables { by_role, by_model, total } = tables;
        let mut by_role: Vec<_> =
            by_role.into_iter().map(|(role, tally)| RoleStats { role, tally }).collect();
        by_role.sort_by_key(|row| {
            let built_in = roles::built_in().position(|role| Some(&role) == row.role.as_ref());
            (row.role.is_none(), built_in.unwrap_or(usize::MAX))
        });
        let by_model = by_model.into_iter();
        let mut by_model: Vec<_> = by_model
            .map(|(Author { name, model, channel }, tally)| ModelStats { name, model, channel, tally })
            .collect();
        by_model.sort_by_cached_key(|row| {
            let name = (row.name.clone(), row.model.clone(), row.channel.to_string());
            (row.name.is_none(), Reverse(row.tally.findings), name)
        });
        Stats { reviews: self.reviews, unreadable: Vec::new(), by_role, by_model, total }
    }
}

#[derive(Default)]
struct Tables {
    by_role: BTreeMap<Option<Role>, Tally>,
    by_model: Vec<(Author, Tally)>,
    total: Tally,
}

impl Tables {
    fn add(&mut self, role: Option<Role>, author: Author, change: impl Fn(&mut Tally)) {
        let row = self.by_model.iter().position(|(known, _)| *known == author).unwrap_or_else(|| {
            self.by_model.push((author, Tally::default()));
            self.by_model.len() - 1
        });
        [self.by_role.entry(role).or_default(), &mut self.by_model[row].1, &mut self.total]
            .into_iter()
            .for_each(change);
    }
}

fn count(tally: &mut Tally, status: Status) {
    tally.findings += 1;
    *match status {
        Status::Unverified => &mut tally.unverified,
        Status::Supported => &mut tally.supported,
        Status::Verified => &mut tally.verified,
        Status::Refuted => &mut tally.refuted,
        Status::Dismissed => &mut tally.dismissed,
        Status::Fixed => &mut tally.fixed,
    } += 1;
}

#[cfg(test)]
mod tests {
    use proto::{Decision, Seat, Severity, WorkResult};

    use super::*;
    use crate::testing::{Story, bundle, finding, work};

    #[test]
    fn an_author_keeps_its_name_and_channel_without_a_recorded_conversation() {
        let claim = Finding {
            model: Some("gone".into()),
            channel: Channel::Script,
            ..finding("test/t", Severity::Low)
        };
        let Author { name, model, channel } = Author::of(&claim, &[]);
        assert_eq!((name.as_deref(), model, channel), (Some("gone"), None, Channel::Script));
    }

    #[test]
    fn what_is_carried_counts_once_and_as_it_last_stood() {
        let reviewer = || Work { duration_ms: 5, ..work(Seat::Reviewer, "test", WorkResult::Done) };
        let first = Story::of(bundle())
            .find(Severity::High)
            .claim(finding("security/s", Severity::Low))
            .work(reviewer());
        let second = first.again(proto::Bundle { review_id: ReviewId::new("next"), ..bundle() });
        let second = second.judge(Decision::Refute).work(reviewer());
        let mut counter = Counter::default();
        [first, second].iter().for_each(|story| counter.add(&story.review));

        let Stats { reviews, by_role, by_model, total, .. } = counter.finish();
        assert_eq!((reviews, total.findings, total.unverified, total.refuted), (2, 2, 1, 1));
        assert_eq!((total.conversations, total.duration_ms), (2, 10));
        let roles = by_role.iter().map(|row| (row.role.as_ref().unwrap().as_str(), row.tally.conversations));
        assert_eq!(Vec::from_iter(roles), [("security", 0), ("test", 2)]);
        let models = by_model.iter().map(|row| (row.model.as_deref(), row.tally.findings));
        assert_eq!(Vec::from_iter(models), [(Some("m"), 0), (None, 2)]);
    }
}
