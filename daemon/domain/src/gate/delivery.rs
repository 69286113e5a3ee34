//! From the layers' verdicts to a decision, its words, and what has to be remembered.

use std::sync::LazyLock;

use proto::limits::GATE_ROUNDS;
use proto::text::{count, some_of};
use proto::{Bundle, Delivery, GATE_VOICE, GateLayer, GateMode, GateResult, GateVerdict, Permission, Waiver};
use regex::Regex;

use super::verdict;
use super::verification::STILL_RUNNING;
use crate::patterns::pattern;

/// Hosts cut what a hook says at about 10,000 characters.
const SUMMARY_BYTES: usize = 8_000;
const KEPT_DETAILS: usize = 3;

static TELLING: LazyLock<Regex> = LazyLock::new(|| pattern("(?i-u)fail|error|assert|expect|panic"));

/// An entry for the memory.
pub struct Question {
    pub text: String,
    pub details: Vec<String>,
}

/// Takes the place of its layer's verdicts, and lists what they held against the change.
pub fn waived(waiver: &Waiver, verdicts: &[GateVerdict]) -> GateVerdict {
    let message = format!("{}, given by {}: {}", waiver.kind, waiver.channel, waiver.reason);
    GateVerdict {
        details: unfixed(verdicts.iter()),
        ..verdict(waiver.kind.layer(), GateResult::Waived, message)
    }
}

/// `rounds` is how often the task has been blocked. Outside a task nothing is counted, and nothing released.
pub fn decide(
    mut verdicts: Vec<GateVerdict>,
    mode: GateMode,
    rounds: Option<u32>,
    bundle: &Bundle,
) -> Delivery {
    let has_failed = verdicts.iter().any(|verdict| verdict.result == GateResult::Failed);
    let release = match mode {
        _ if !has_failed => None,
        GateMode::Block if rounds < Some(GATE_ROUNDS) => None,
        GateMode::Block => {
            Some(format!("Released unfixed after {GATE_ROUNDS} rounds. It is now an open question."))
        }
        _ => Some("This would have blocked, but `gate.mode` is `warn`.".into()),
    };
    let is_blocked = has_failed && release.is_none();
    verdicts.extend(release.map(|message| verdict(GateLayer::Gate, GateResult::Warning, message)));
    verdicts.sort_by_key(|verdict| (verdict.result != GateResult::Failed, verdict.layer));

    let deciding = verdicts.iter().filter(|verdict| !is_blocked || verdict.result == GateResult::Failed);
    let mut delivery = Delivery {
        decision: if is_blocked { Permission::Block } else { Permission::Allow },
        reasons: deciding.map(|verdict| lines(verdict, usize::MAX)).collect(),
        mode,
        round: rounds.map_or(0, |rounds| rounds + u32::from(is_blocked)),
        review_id: Some(bundle.review_id.clone()),
        content_id: Some(bundle.content_id.clone()),
        files: bundle.files.iter().map(|file| file.path.clone()).collect(),
        summary: String::new(),
        verdicts,
    };
    delivery.summary = summary(&delivery);
    delivery
}

/// With no new work, nothing blocks.
pub fn without_work(verdicts: Vec<GateVerdict>, mode: GateMode) -> Delivery {
    let summary =
        if verdicts.is_empty() { String::new() } else { format!("{GATE_VOICE} {}", listing(&verdicts)) };
    let reasons = verdicts.iter().map(|verdict| lines(verdict, usize::MAX)).collect();
    Delivery { reasons, verdicts, mode, summary, ..Delivery::default() }
}

/// For a conversation that has been in several worktrees. None of these blocks.
pub fn together(all: Vec<Delivery>) -> Delivery {
    let joined =
        all.into_iter().filter(|delivery| !delivery.verdicts.is_empty()).reduce(|mut first, next| {
            first.reasons.extend(next.reasons);
            first.verdicts.extend(next.verdicts);
            first.files.extend(next.files);
            Delivery { summary: format!("{}\n{}", first.summary, next.summary), ..first }
        });
    joined.unwrap_or_default()
}

/// A host shows a summary to the user alone, so the agent hears at its next prompt of what it could mend.
pub fn news(verdicts: &[GateVerdict]) -> Option<String> {
    let is_news = |verdict: &&GateVerdict| match verdict.result {
        GateResult::Warning => verdict.layer == GateLayer::Verification && verdict.command_id.is_none(),
        GateResult::NotVerified => !verdict.message.contains(STILL_RUNNING),
        result => result == GateResult::Failed,
    };
    let news: Vec<GateVerdict> = verdicts.iter().filter(is_news).cloned().collect();
    (!news.is_empty()).then(|| format!("The last delivery was let through with this.\n{}", listing(&news)))
}

fn summary(delivery: &Delivery) -> String {
    let has = |result| delivery.verdicts.iter().any(|verdict| verdict.result == result);
    let files = count(delivery.files.len(), "file");
    let headline = match delivery.decision {
        Permission::Block if delivery.round == 0 => "Not ready to deliver.".into(),
        Permission::Block => format!("Not done yet (round {} of {GATE_ROUNDS}).", delivery.round),
        _ if has(GateResult::Failed) => format!("Delivered {files}, with failures."),
        _ if has(GateResult::NotVerified) => format!("Delivered {files}, not verified."),
        _ if has(GateResult::Waived) => format!("Delivered {files}, under a waiver."),
        _ if has(GateResult::Warning) => format!("Delivered {files}, with warnings."),
        _ => format!("Delivered {files}."),
    };
    let advice = (delivery.decision == Permission::Block).then(|| {
        let report = delivery.review_id.as_ref().map(|id| format!(" Review {id} has the whole output."));
        format!(
            "Repair what FAILED, then finish again.{} If you cannot, say so plainly: only the user may waive it, with \
             `agent-review waive`.",
            report.unwrap_or_default()
        )
    });
    [format!("{GATE_VOICE} {headline}"), listing(&delivery.verdicts)]
        .into_iter()
        .chain(advice)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Every verdict, with as many details as fit.
pub fn listing(verdicts: &[GateVerdict]) -> String {
    let with = |details| {
        let all = verdicts.iter().map(|v| format!("{} {}: {}", v.result, v.layer, lines(v, details)));
        all.collect::<Vec<_>>().join("\n")
    };
    [usize::MAX, 12, 4, 1]
        .into_iter()
        .map(with)
        .find(|text| text.len() <= SUMMARY_BYTES)
        .unwrap_or_else(|| with(0))
}

/// Details are a program's output, so each stands behind a gutter.
fn lines(verdict: &GateVerdict, details: usize) -> String {
    verdict
        .details
        .iter()
        .take(details)
        .fold(verdict.message.clone(), |text, line| format!("{text}\n  │ {line}"))
}

/// For each verdict that failed, its message and the details that say most.
pub fn unfixed<'a>(verdicts: impl Iterator<Item = &'a GateVerdict>) -> Vec<String> {
    verdicts.filter(|verdict| verdict.result == GateResult::Failed).flat_map(gist).collect()
}

fn gist(verdict: &GateVerdict) -> Vec<String> {
    let mut details: Vec<&String> = verdict.details.iter().collect();
    details.sort_by_key(|line| verdict.command_id.is_some() && !TELLING.is_match(line));
    [&verdict.message]
        .into_iter()
        .chain(details.into_iter().take(KEPT_DETAILS))
        .map(|line| line.trim().into())
        .collect()
}

/// What must not be forgotten of a change that was let through. In mode `warn`, failures were the user's choice.
pub fn questions(verdicts: &[GateVerdict], mode: GateMode, bundle: &Bundle) -> Vec<Question> {
    let files = some_of(bundle.files.iter().map(|file| &file.path));
    let failed =
        || verdicts.iter().filter(|verdict| verdict.result == GateResult::Failed && mode == GateMode::Block);
    // A brief may have room for no more than the text.
    let checks = some_of(failed().flat_map(|verdict| &verdict.command_id));
    let checks = if checks.is_empty() { checks } else { format!(", failing {checks}") };
    let failure = failed().next().map(|_| Question {
        text: format!("Delivered unfixed in {files}{checks}."),
        details: unfixed(failed()),
    });

    let unanswered =
        verdicts.iter().filter(|v| v.result == GateResult::NotVerified && !v.message.contains(STILL_RUNNING));
    let unanswered = unanswered.map(|verdict| Question {
        text: match verdict.layer {
            GateLayer::Review => format!("Delivered unreviewed in {files}."),
            // With no files in it, a missing tool is one question and not one for each delivery.
            _ => "Delivered unverified.".into(),
        },
        details: gist(verdict),
    });
    failure.into_iter().chain(unanswered).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_blocked_twice_at_most_and_the_plain_gate_always() {
        let failure = vec![verdict(GateLayer::Verification, GateResult::Failed, "No.")];
        for (mode, rounds, expected) in [
            (GateMode::Block, Some(0), (Permission::Block, 1)),
            (GateMode::Block, Some(1), (Permission::Block, 2)),
            (GateMode::Block, Some(2), (Permission::Allow, 2)),
            (GateMode::Block, None, (Permission::Block, 0)),
            (GateMode::Warn, Some(0), (Permission::Allow, 0)),
        ] {
            let delivery = decide(failure.clone(), mode, rounds, &crate::testing::bundle());
            assert_eq!((delivery.decision, delivery.round), expected);
        }
    }

    #[test]
    fn details_give_way_before_a_verdict_does() {
        let long = GateVerdict {
            details: vec!["x".repeat(300); 30],
            ..verdict(GateLayer::Verification, GateResult::Failed, "No.")
        };
        let text = listing(&vec![long; 5]);
        assert!(text.len() <= SUMMARY_BYTES && text.matches("FAILED").count() == 5);
    }

    fn of(result: GateResult, message: &str) -> GateVerdict {
        verdict(GateLayer::Verification, result, message)
    }

    #[test]
    fn only_a_failure_blocks_and_the_headline_gives_the_worst() {
        use GateResult::{Failed, NotVerified, Passed, Waived, Warning};
        for (results, rounds, headline, reasons) in [
            (&[Passed][..], Some(0), "Delivered 1 file.", "PASSED"),
            (&[Warning], Some(2), "Delivered 1 file, with warnings.", "WARNING"),
            (&[Warning, Waived], Some(0), "Delivered 1 file, under a waiver.", "WARNING WAIVED"),
            (&[Waived, NotVerified], Some(0), "Delivered 1 file, not verified.", "WAIVED NOT_VERIFIED"),
            (&[Passed, Failed], Some(0), "Not done yet (round 1 of 2).", "FAILED"),
            (&[Passed, Failed], None, "Not ready to deliver.", "FAILED"),
            (
                &[Passed, Failed],
                Some(2),
                "Delivered 1 file, with failures.",
                "FAILED PASSED Released unfixed",
            ),
        ] {
            let verdicts = results.iter().map(|result| of(*result, &result.to_string())).collect();
            let delivery = decide(verdicts, GateMode::Block, rounds, &crate::testing::bundle());
            assert!(delivery.summary.starts_with(&format!("{GATE_VOICE} {headline}\n")), "{delivery:?}");
            assert!(delivery.reasons.join(" ").starts_with(reasons), "{delivery:?}");
            let is_blocked = !headline.starts_with("Delivered");
            assert_eq!(
                (delivery.decision == Permission::Block, delivery.summary.contains("Repair")),
                (is_blocked, is_blocked)
            );
            assert_eq!(delivery.reasons.len(), if is_blocked { 1 } else { delivery.verdicts.len() });
            assert_eq!(delivery.verdicts.len(), results.len() + usize::from(reasons.contains("Released")));
        }
    }

    #[test]
    fn what_was_let_through_is_told_to_the_agent_and_remembered() {
        let of_check = |verdict| GateVerdict { command_id: Some("unit".into()), ..verdict };
        for (verdict, mode, is_news, question) in [
            (
                of_check(of(GateResult::Failed, "")),
                GateMode::Block,
                true,
                "Delivered unfixed in a.py, failing unit.",
            ),
            (of(GateResult::Failed, ""), GateMode::Warn, true, ""),
            (of(GateResult::NotVerified, ""), GateMode::Block, true, "Delivered unverified."),
            (
                verdict(GateLayer::Review, GateResult::NotVerified, ""),
                GateMode::Block,
                true,
                "Delivered unreviewed in a.py.",
            ),
            (of(GateResult::NotVerified, STILL_RUNNING), GateMode::Block, false, ""),
            (of(GateResult::Warning, ""), GateMode::Block, true, ""),
            (of_check(of(GateResult::Warning, "")), GateMode::Block, false, ""),
            (of(GateResult::Passed, ""), GateMode::Block, false, ""),
        ] {
            let verdicts = [verdict];
            let asked: String = questions(&verdicts, mode, &crate::testing::bundle())
                .into_iter()
                .map(|one| one.text)
                .collect();
            assert_eq!((news(&verdicts).is_some(), &*asked), (is_news, question), "{verdicts:?}");
        }
    }

    #[test]
    fn of_a_failure_the_lines_that_say_most_are_kept() {
        let details = ["one", "two", "three", "AssertionError"].map(String::from).into();
        let failed =
            GateVerdict { details, command_id: Some("unit".into()), ..of(GateResult::Failed, "No.") };
        assert_eq!(
            unfixed([of(GateResult::Passed, "Yes."), failed].iter()),
            ["No.", "AssertionError", "one", "two"]
        );
    }

    #[test]
    fn a_waiver_keeps_what_was_held_against_the_change() {
        let bundle = crate::testing::bundle();
        let waiver = Waiver {
            kind: proto::WaiverKind::VerifySkipped,
            reason: "Offline".into(),
            content_id: bundle.content_id,
            tree: bundle.base.tree,
            files: vec![],
            failed_checks: vec![],
            channel: proto::Channel::Terminal,
            at: String::new(),
        };
        let expected = of(GateResult::Waived, "verify-skipped, given by terminal: Offline");
        assert_eq!(
            waived(&waiver, &[of(GateResult::Failed, "No.")]),
            GateVerdict { details: vec!["No.".into()], ..expected }
        );
    }

    #[test]
    fn worktrees_without_new_work_block_nothing_and_lose_no_warning() {
        let warned = |message| without_work(vec![of(GateResult::Warning, message)], GateMode::Warn);
        let all = together(vec![without_work(vec![], GateMode::Off), warned("One"), warned("Two")]);
        assert_eq!((all.decision, all.mode, all.verdicts.len()), (Permission::Allow, GateMode::Warn, 2));
        assert_eq!(all.reasons, ["One", "Two"]);
        assert!(all.summary.contains("One\n") && all.summary.ends_with("Two"));
    }
}
