//! Tells the commits that were made in this worktree from those that came in, by HEAD's log.
//!
//! Neither names nor remote branches can: an agent commits as its user, and may push what it made.

use std::collections::HashMap;

use proto::ObjectId;
use serde::{Deserialize, Serialize};

/// One entry is not enough to find the place again: the same checkout may be logged twice in a second.
pub const MARK_LENGTH: usize = 3;

/// An entry of HEAD's log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub to: ObjectId,
    pub at: String,
    /// Git's own words for it, without a commit's subject.
    pub action: String,
}

impl Move {
    pub fn new(to: ObjectId, at: &str, message: &str) -> Self {
        let action = message.split_once(": ").map_or(message, |(action, _)| action);
        let verb = action.split(' ').next().unwrap_or_default();
        let is_forward = matches!(verb, "merge" | "pull" | "rebase")
            && message.to_ascii_lowercase().ends_with(": fast-forward");
        let step = action.rsplit_once(" (").map(|(_, step)| step.trim_end_matches(')'));
        let action = match step {
            _ if is_forward => "fast-forward",
            Some(step @ ("start" | "finish" | "abort" | "reset" | "amend")) => step,
            _ => verb,
        };
        Self { to, at: at.into(), action: action.into() }
    }

    /// An unknown tool is taken to have made its commit, so that it hides nothing.
    fn makes_commit(&self) -> bool {
        let only_moves =
            ["fast-forward", "start", "finish", "abort", "reset", "checkout", "initial", "clone"];
        !only_moves.contains(&self.action.as_str())
    }
}

/// Each commit that was made here, with the one that it replaces by an amendment or a rebase.
pub type Made<'a> = HashMap<&'a ObjectId, Option<&'a ObjectId>>;

/// Those since the log ended in `mark`. Absent if `log`, newest first, does not lead from there to `head`.
pub fn made_since<'a>(mark: &[Move], log: &'a [Move], head: &ObjectId) -> Option<Made<'a>> {
    let (mut made, mut rebased) = (Made::new(), None);
    for at in (0..newer_than(mark, log)?).rev() {
        let (entry, before) = (&log[at], log.get(at + 1).map(|before| &before.to));
        match entry.action.as_str() {
            "start" => rebased = before,
            "finish" | "abort" => rebased = None,
            // Renaming a branch is logged too.
            _ if !entry.makes_commit() || before == Some(&entry.to) => {}
            action => _ = made.insert(&entry.to, rebased.or(before.filter(|_| action == "amend"))),
        }
    }
    (log.first()?.to == *head).then_some(made)
}

/// The commits that were made since `mark`, and from which a checkout then moved away.
pub fn walked_away_from<'a>(mark: &[Move], log: &'a [Move]) -> impl Iterator<Item = &'a ObjectId> {
    let pairs = log[..newer_than(mark, log).unwrap_or(0)].windows(2);
    pairs.filter(|pair| pair[0].action == "checkout" && pair[1].makes_commit()).map(|pair| &pair[1].to)
}

fn newer_than(mark: &[Move], log: &[Move]) -> Option<usize> {
    if mark.is_empty() { Some(log.len()) } else { log.windows(mark.len()).position(|window| window == mark) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_commit_made_here_is_the_agents() {
        for (message, is_made) in [
            ("commit: Merge: Fast-forward", true),
            ("commit (amend): Retry", true),
            ("merge main: Merge made by the 'ort' strategy.", true),
            ("pull --rebase (pick): Retry (start)", true),
            ("cherry-pick: Retry", true),
            ("some-tool", true),
            ("merge main: Fast-forward", false),
            ("pull https://example.com/a main: Fast-forward", false),
            ("rebase: fast-forward", false),
            ("pull --rebase (start): checkout 1234", false),
            ("rebase (finish): returning to refs/heads/topic", false),
            ("checkout: moving from a to b", false),
            ("reset: moving to HEAD~", false),
        ] {
            assert_eq!(Move::new(ObjectId::new("1"), "", message).makes_commit(), is_made, "{message}");
        }
    }

    #[test]
    fn a_log_that_lost_the_mark_says_nothing() {
        let log = ["3", "2", "1"].map(|id| Move::new(ObjectId::new(id), "", "commit: x"));
        assert_eq!(made_since(&log[1..], &log, &log[0].to), Some([(&log[0].to, None)].into()));
        assert_eq!(made_since(&log[1..], &log[..2], &log[0].to), None);
        assert_eq!(made_since(&log[1..], &log, &ObjectId::new("4")), None);
    }

    #[test]
    fn an_amendment_or_a_rebase_remembers_the_commit_that_it_replaces() {
        let oldest_first = [
            ("a", "clone: from there"),
            ("b", "commit: One"),
            ("c", "commit (amend): One"),
            ("c", "Branch: renamed refs/heads/x to refs/heads/y"),
            ("m", "rebase (start): checkout main"),
            ("d", "rebase (pick): One"),
            ("d", "rebase (finish): returning to refs/heads/y"),
            ("e", "commit: Two"),
            ("m", "checkout: moving from y to main"),
            ("a", "checkout: moving from main to old"),
        ];
        let log = Vec::from_iter(
            oldest_first.iter().rev().map(|(id, message)| Move::new(ObjectId::new(*id), "", message)),
        );
        let made = made_since(&[], &log, &log[0].to).unwrap();
        let mut made =
            Vec::from_iter(made.into_iter().map(|(new, old)| (new.as_str(), old.map(ObjectId::as_str))));
        made.sort();
        assert_eq!(made, [("b", None), ("c", Some("b")), ("d", Some("c")), ("e", None)]);
        assert_eq!(Vec::from_iter(walked_away_from(&[], &log)), [&ObjectId::new("e")]);
    }
}
