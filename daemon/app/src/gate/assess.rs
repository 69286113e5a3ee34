//! The verdicts of verification and review on one attempt, as things stand.

use domain::gate::opinion::{self, Opinion, Opinions};
use domain::gate::verification::{self, STILL_RUNNING};
use domain::gate::{Attempt, delivery};
use domain::report;
use proto::{Bundle, GateResult, GateVerdict, RepoPath, Report, Result, Scope, Side, UserConfig, WaiverKind};

use super::Held;
use crate::clock::now_ms;
use crate::ports::Worktree;
use crate::report::pending;
use crate::reviews::OpenReview;
use crate::{Call, Kernel, snapshot};

/// Of the worktree's reviews, the latest. Each attempt to finish is one.
const REVIEWS_LOOKED_AT: u32 = 30;
/// Beside its budget, for the checks that a panel waits for. After that its process is taken to be dead.
const PANEL_GRACE_SECONDS: i64 = 1_800;

pub(super) struct Assessed {
    pub verdicts: Vec<GateVerdict>,
    pub is_running: bool,
    pub wants_panel: bool,
    pub has_failed_review: bool,
}

impl Kernel {
    pub(super) fn is_running(&self, attempt: &Attempt, user: &UserConfig) -> Result<bool> {
        let seconds =
            i64::from(user.budget.seconds.map_or(proto::Budget::SECONDS, Into::into)) + PANEL_GRACE_SECONDS;
        let has_panel = attempt.panel_at_ms.is_some_and(|since| now_ms() < since + seconds * 1000);
        self.view(&*self.open(&attempt.review)?, |review| {
            Ok(!pending(review).is_empty() || (has_panel && !review.is_finalized()))
        })
    }

    /// With no `worktree`, the files on disk have moved on, and no panel can be started any more.
    pub(super) fn assess_attempt(
        &self,
        call: &Call,
        held: &Held,
        attempt: &Attempt,
        user: &UserConfig,
        worktree: Option<&dyn Worktree>,
    ) -> Result<Assessed> {
        let open = self.open(&attempt.review)?;
        // In this order, so that a run that ends meanwhile is waited for rather than missed.
        let is_running = self.is_running(attempt, user)?;
        let report = self.view(&open, |review| Ok(report::build(review)))?;

        let mut verdicts = verification::verdicts(&open.bundle, &report);
        verdicts.extend(
            worktree.map(|worktree| self.generated(&open, worktree)).transpose()?.into_iter().flatten(),
        );
        let skip = self.waiver(held, &attempt.tree, WaiverKind::VerifySkipped)?;
        if let Some(waiver) = &skip {
            verdicts = vec![delivery::waived(waiver, &verdicts)];
        }
        verdicts.extend(self.of_background(held, &open.bundle, &report)?);
        let has_failed = verdicts.iter().any(|verdict| verdict.result == GateResult::Failed);

        let (mut wants_panel, mut is_running) =
            (false, is_running && (skip.is_none() || attempt.panel_at_ms.is_some()));
        let has_panel = open.bundle.has_panel();
        let opinions = self.opinions(call, held, attempt, &open.bundle)?;
        let decided = opinion::decide(&opinions, has_panel);
        let has_failed_review = decided.as_ref().is_some_and(|verdict| verdict.result == GateResult::Failed);
        let cause = held.task.review_cause(&open.bundle.files, &open.bundle.baseline.config.gate);
        let review = match (self.waiver(held, &attempt.tree, WaiverKind::ReviewAccepted)?, decided, cause) {
            (_, None, None) => opinion::said(GateResult::Skipped, "The change calls for no review."),
            (Some(waiver), decided, _) => {
                is_running &= attempt.panel_at_ms.is_none();
                delivery::waived(&waiver, decided.as_slice())
            }
            _ if is_running && attempt.panel_at_ms.is_some() => {
                opinion::said(GateResult::NotVerified, format!("The panel's review is {STILL_RUNNING}."))
            }
            (_, Some(decided), _) => decided,
            (.., Some(cause)) if !has_panel => {
                opinion::missing(&cause, report.scope == Scope::Task, &opinions.present)
            }
            (.., Some(cause)) if has_failed => {
                opinion::said(GateResult::Skipped, format!("The panel waits for a repair; {cause}."))
            }
            (.., Some(cause)) => {
                wants_panel = attempt.panel_at_ms.is_none();
                opinion::unruled(&cause, self.view(&open, |review| Ok(Opinion::of(review)))?)
            }
        };
        verdicts.push(review);
        verdicts.extend(opinion::unread(&opinions));
        verdicts.extend(verification::degradations(&report.warnings));
        Ok(Assessed { verdicts, is_running, wants_panel, has_failed_review })
    }

    /// Takes up an attempt that the gate let go of. Gives its verdicts; once it has ended, the agent is told them too.
    pub(super) fn settle(&self, call: &Call, held: &mut Held) -> Result<Vec<GateVerdict>> {
        let Some(attempt) = held.task.attempt.clone().filter(|_| held.task.is_awaited) else {
            return Ok(Vec::new());
        };
        // `gc` may have taken it.
        let Ok(open) = self.open(&attempt.review) else {
            held.task.is_awaited = false;
            return Ok(Vec::new());
        };
        let user = (self.ports.user_config)()?;
        if self.is_running(&attempt, &user)? {
            let message = format!("The last delivery is {STILL_RUNNING}.");
            return Ok(vec![domain::gate::verdict(proto::GateLayer::Gate, GateResult::NotVerified, message)]);
        }
        let Assessed { verdicts, .. } = self.assess_attempt(call, held, &attempt, &user, None)?;
        self.ask_later(
            call,
            &held.repository,
            delivery::questions(&verdicts, held.task.mode(&user), &open.bundle),
        )?;
        held.task.is_awaited = false;
        held.task.news.push(format!(
            "What was still running at the last delivery has ended.\n{}",
            delivery::listing(&verdicts)
        ));
        Ok(verdicts)
    }

    fn generated(&self, open: &OpenReview, worktree: &dyn Worktree) -> Result<Vec<GateVerdict>> {
        let snapshot = self.snapshot(open)?;
        let files = || {
            let entries = snapshot.entries(&RepoPath::default(), Side::Candidate).unwrap_or_default();
            entries.into_iter().map(|entry| entry.path).collect()
        };
        let ignored = || worktree.ignored_on_disk().unwrap_or_default();
        let rules = open.bundle.baseline.config.gate.generated.iter();
        let saved_at = |path: &RepoPath| worktree.saved_at(path);
        Ok(rules
            .filter_map(|rule| {
                verification::of_generated(rule, &open.bundle.files, [&files, &ignored], saved_at)
            })
            .collect())
    }

    fn of_background(&self, held: &Held, bundle: &Bundle, ours: &Report) -> Result<Option<GateVerdict>> {
        let Some(Ok(open)) = held.task.background.as_ref().map(|attempt| self.open(&attempt.review)) else {
            return Ok(None);
        };
        self.view(&open, |review| {
            Ok(verification::of_background(&open.bundle, &report::build(review), bundle, ours))
        })
    }

    /// Of every recent review, whatever its scope.
    fn opinions(&self, call: &Call, held: &Held, attempt: &Attempt, work: &Bundle) -> Result<Opinions> {
        let mut opinions = Opinions::default();
        let own = self.ports.ledger.latest_reviews(Some(&held.repository.root), REVIEWS_LOOKED_AT)?;
        // By content and not by age, or whoever can push refs could crowd a signed review out.
        let imports = self.ports.ledger.imports_sharing(&held.repository.common_dir, &work.files)?;
        // Signers are allowed by the baseline that was pinned at the prompt, which the agent cannot move.
        let policy = held.task.start.as_ref().and_then(|start| start.policy_commit.as_ref());
        for id in own.into_iter().chain(imports) {
            let Some(open) = self.open_if_sound(&id)? else {
                opinions.damaged.push(id);
                continue;
            };
            let Some(opinion) = self.view(&open, |review| Ok(Opinion::of(review)))? else { continue };
            if !self.counts_under(call, &open, policy).unwrap_or(false) {
                continue;
            }
            let Bundle { base, request, .. } = &*open.bundle;
            let is_older = || match (&base.commit, &work.base.commit) {
                _ if request.scope == Scope::Task => false,
                (Some(theirs), Some(ours)) => self
                    .bench(call, &held.repository)
                    .is_ok_and(|bench| bench.worktree.is_ancestor(theirs, ours).unwrap_or(false)),
                (theirs, _) => theirs.is_none(),
            };
            let tree =
                self.ports.git.tree_with(&open.repository, &base.tree, &snapshot::changes(&open.bundle));
            if tree.is_ok_and(|tree| tree == attempt.tree) && opinion::shows_all(&open.bundle, work, is_older)
            {
                opinions.present.push(opinion);
            } else {
                opinions.standing.extend(opinion.standing(&open.bundle, work));
            }
        }
        Ok(opinions)
    }
}
