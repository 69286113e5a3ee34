//! What models did for a review, and what its report has to say of that.

use proto::limits::{PROSE_CHARS, SUBMISSION_ITEMS};
use proto::text::{shorten, some_of};
use proto::{
    Code, Commission, ModelReport, PANEL_ROLES, PanelVerdict, Problem, Result, Ruling, Seat, Switch, Warning,
    WarningCode, Work, WorkResult,
};

use crate::{gaps, secrets};

/// A model's or a server's words, fit for the ledger.
pub fn kept(text: &str) -> String {
    shorten(&secrets::redact(text.trim()), PROSE_CHARS).into_owned()
}

pub fn accept_work(mut work: Work) -> Work {
    let causes = work.switches.iter_mut().map(|switch| &mut switch.cause);
    causes.chain(&mut work.cause).chain(&mut work.reply).for_each(|text| *text = kept(text));
    work
}

pub fn accept_ruling(Ruling { verdict, reason, must_fix }: Ruling) -> Result<Ruling> {
    let must_fix: Vec<String> =
        must_fix.iter().map(|item| kept(item)).filter(|item| !item.is_empty()).collect();
    let message = match (verdict, must_fix.len()) {
        _ if reason.trim().is_empty() => "a ruling needs a `reason`",
        (PanelVerdict::Fail, 0) => "a `FAIL` needs at least one item in `mustFix`",
        (PanelVerdict::Pass, 1..) => "a `PASS` has nothing in `mustFix`",
        (_, items) if items > SUBMISSION_ITEMS => "`mustFix` is too long",
        _ => return Ok(Ruling { verdict, reason: kept(&reason), must_fix }),
    };
    Err(Problem::new(Code::INVALID_ARGUMENT, message, "correct that, and rule again"))
}

/// The models' share of a review's state.
#[derive(Debug, Default)]
pub struct Log {
    commission: Option<Commission>,
    work: Vec<Work>,
    /// Where the work of the latest commission begins. It takes up whatever failed before.
    latest: usize,
    pub ruling: Option<Ruling>,
}

impl Log {
    pub(crate) fn after(since: &proto::Since) -> Self {
        Self { work: since.work.clone(), ruling: since.ruling.clone(), ..Self::default() }
    }

    pub(crate) fn commission(&mut self, commission: Commission) {
        (self.commission, self.latest) = (Some(commission), self.work.len());
    }

    pub(crate) fn add(&mut self, work: Work) {
        self.work.push(work);
    }

    pub fn is_commissioned(&self) -> bool {
        self.commission.is_some()
    }

    /// A fix that fails leaves the review as complete as it was.
    pub fn unfinished(&self) -> impl Iterator<Item = &Work> {
        let latest = &self.work[self.latest..];
        let is_made_up = move |index: usize, work: &Work| {
            work.seat == Seat::Verifier
                && latest[index..]
                    .iter()
                    .any(|later| later.result == WorkResult::Done && later.title() == work.title())
        };
        let unfinished = latest.iter().enumerate().filter(move |(index, work)| {
            work.result != WorkResult::Done
                && !matches!(work.seat, Seat::Fixer | Seat::Confirmer)
                && !is_made_up(*index, work)
        });
        unfinished.map(|(_, work)| work)
    }

    pub(crate) fn report(&self) -> Option<ModelReport> {
        let usage = self.work.iter().map(|work| work.usage).sum();
        let report = ModelReport { commission: self.commission.clone(), usage, work: self.work.clone() };
        (self.is_commissioned() || !self.work.is_empty()).then_some(report)
    }

    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let mut switches: Vec<&Switch> = Vec::new();
        for switch in self.work.iter().flat_map(|work| &work.switches) {
            if switches.iter().all(|said| (&said.from, &said.to) != (&switch.from, &switch.to)) {
                switches.push(switch);
            }
        }
        let switched = switches.into_iter().map(|Switch { from, to, cause }| {
            Warning::new(
                WarningCode::MODEL_SWITCHED,
                format!("Model {to} answered in place of {from}: {cause}."),
            )
        });
        switched.chain(self.shared_panel_seats()).collect()
    }

    fn shared_panel_seats(&self) -> Option<Warning> {
        let is_panel =
            |work: &&Work| work.seat == Seat::Judge || PANEL_ROLES.contains(&work.subject.as_str());
        let seats: Vec<&Work> =
            self.work.iter().filter(is_panel).filter(|work| work.result == WorkResult::Done).collect();
        let shares = |work: &&&Work| {
            let others =
                seats.iter().filter(|other| other.title() != work.title()).flat_map(|other| &other.models);
            others.into_iter().any(|other| work.models.iter().any(|own| own.model == other.model))
        };
        let mut sharing: Vec<String> = seats
            .iter()
            .filter(shares)
            .map(|work| format!("{} ({})", work.title(), work.model_names()))
            .collect();
        sharing.sort();
        sharing.dedup();
        gaps::listing(WarningCode::SEATS_SHARE_MODEL, "These seats of the panel shared a model:", sharing)
    }

    /// Those that ended for one reason are named together.
    pub(crate) fn blind_spots(&self) -> Vec<Warning> {
        let mut by_cause: Vec<(&Work, Vec<String>)> = Vec::new();
        for work in self.unfinished() {
            match by_cause.iter_mut().find(|(first, _)| first.cause == work.cause) {
                Some((_, titles)) if titles.contains(&work.title()) => {}
                Some((_, titles)) => titles.push(work.title()),
                None => by_cause.push((work, vec![work.title()])),
            }
        }
        let spots = by_cause.into_iter().map(|(work, titles)| {
            let code = if work.result == WorkResult::OverBudget {
                WarningCode::BUDGET_REACHED
            } else {
                WarningCode::MODEL_FAILED
            };
            let cause = work.cause.as_deref().unwrap_or("no cause was given").trim_end_matches('.');
            Warning::new(code, format!("The {} did not finish: {cause}.", some_of(titles)))
        });
        spots.collect()
    }
}

#[cfg(test)]
mod tests {
    use WorkResult::{Done, Failed, OverBudget};

    use super::*;
    use crate::testing::{Story, bundle, with, work};

    fn after(all: impl IntoIterator<Item = Work>) -> Story {
        all.into_iter().fold(Story::of(bundle()).commission(), Story::work).finalize()
    }

    #[test]
    fn a_ruling_has_a_reason_and_things_to_fix_exactly_if_it_fails() {
        for (verdict, reason, items, stands) in [
            (PanelVerdict::Pass, "why", 0, true),
            (PanelVerdict::Pass, "why", 1, false),
            (PanelVerdict::Pass, " ", 0, false),
            (PanelVerdict::Fail, "why", 0, false),
            (PanelVerdict::Fail, "why", SUBMISSION_ITEMS, true),
            (PanelVerdict::Fail, "why", SUBMISSION_ITEMS + 1, false),
        ] {
            let ruling = Ruling { verdict, reason: reason.into(), must_fix: vec!["Mend it".into(); items] };
            assert_eq!(accept_ruling(ruling.clone()).ok(), stands.then_some(ruling));
        }
    }

    #[test]
    fn work_that_failed_is_a_gap_until_it_is_made_up() {
        for (seats, gaps) in [
            (&[(Seat::Reviewer, "test", Done)][..], &[][..]),
            (&[(Seat::Reviewer, "test", OverBudget)], &[WarningCode::BUDGET_REACHED]),
            (
                &[(Seat::Reviewer, "test", Failed), (Seat::Reviewer, "test", Done)],
                &[WarningCode::MODEL_FAILED],
            ),
            (&[(Seat::Verifier, "f", Failed), (Seat::Verifier, "f", Done)], &[]),
            (&[(Seat::Verifier, "f", Failed), (Seat::Verifier, "g", Done)], &[WarningCode::MODEL_FAILED]),
            (&[(Seat::Fixer, "f", Failed)], &[]),
        ] {
            let story = after(seats.iter().map(|&(seat, subject, result)| work(seat, subject, result)));
            assert_eq!(
                Vec::from_iter(story.review.models.blind_spots().into_iter().map(|gap| gap.code)),
                gaps
            );
            assert_eq!(story.review.is_left_unfinished(), !gaps.is_empty());
            assert!(!story.commission().review.is_left_unfinished());
        }
        assert!(Story::of(bundle()).commission().review.is_left_unfinished());
        assert!(!Story::of(bundle()).review.is_left_unfinished());
    }

    #[test]
    fn a_switch_of_models_is_told_once_and_so_is_a_panel_that_shares_one() {
        let told = |all: &[Work]| {
            Vec::from_iter(after(all.to_vec()).review.models.warnings().into_iter().map(|w| w.code))
        };
        let switch = Switch { from: "main".into(), to: "backup".into(), cause: "busy".into() };
        let switched = Work { switches: vec![switch; 2], ..work(Seat::Reviewer, "test", Done) };
        let judge = || work(Seat::Judge, "", Done);
        assert_eq!(told(&[switched, judge()]), [WarningCode::MODEL_SWITCHED]);
        let seat = |model: &str| {
            with(work(Seat::Reviewer, PANEL_ROLES[0], Done), |seat| seat.models[0].model = model.into())
        };
        assert_eq!(told(&[seat("m"), judge()]), [WarningCode::SEATS_SHARE_MODEL]);
        assert_eq!(told(&[seat("other"), judge()]), []);
    }
}
