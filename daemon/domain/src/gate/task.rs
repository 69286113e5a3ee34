//! A task: one conversation in one worktree, from a prompt to its delivery. The ledger keeps it as JSON.

use std::collections::BTreeSet;

use proto::limits::{CRITERIA, CRITERION_CHARS, GOAL_CHARS};
use proto::text::shorten;
use proto::{
    Base, Baseline, ChangedFile, Delivery, Digest, GateConfig, GateMode, ObjectId, RepoPath, ReviewId,
    UserConfig,
};
use serde::{Deserialize, Serialize};

use super::authorship::Move;
use super::claims::Todos;
use super::risk;
use crate::request::tidy;
use crate::{digest, secrets};

const EDITED_FILES: usize = 100;
/// A prompt as short as "yes, go ahead" says nothing without the one before.
const REPLY_CHARS: usize = 60;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Task {
    /// Empty for the gate outside any conversation.
    pub conversation: String,
    pub goal: String,
    pub criteria: Vec<String>,
    pub last_prompt: Option<Digest>,
    pub start: Option<Start>,
    /// The files on disk after its last tool. Absent while it may be writing.
    pub left_as: Option<ObjectId>,
    /// Why there is no start.
    pub fault: Option<String>,
    pub todos: Todos,
    pub edited: BTreeSet<RepoPath>,
    /// Whether the host has ever told of a tool, so that its silence can be believed.
    pub hears_tools: bool,
    /// The shell's: no setting weakens its gate.
    pub is_enforced: bool,
    pub may_have_written: bool,
    pub rounds: u32,
    pub attempt: Option<Attempt>,
    pub background: Option<Attempt>,
    pub last_panel: Option<ReviewId>,
    /// A review has failed it, so one stays due however small the change becomes.
    pub has_failed_review: bool,
    pub outcome: Option<Outcome>,
    pub is_delivered: bool,
    /// The gate let go of `attempt` while it still ran.
    pub is_awaited: bool,
    /// What the agent has yet to be told.
    pub news: Vec<String>,
}

/// What was pinned at the prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub head: Base,
    /// The files on disk.
    pub tree: ObjectId,
    pub branch: Option<String>,
    /// The end of HEAD's log, newest first.
    pub last_moves: Vec<Move>,
    /// Without its policies, which depend on what will change.
    pub baseline: Baseline,
    pub policy_commit: Option<ObjectId>,
    pub at_ms: i64,
}

/// The review of one content.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub review: ReviewId,
    pub tree: ObjectId,
    /// When a client was told to start the panel.
    pub panel_at_ms: Option<i64>,
}

/// The gate's last word.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub delivery: Delivery,
    pub tree: ObjectId,
    pub at_ms: i64,
}

impl Task {
    /// Whether a prompt finds it interrupted. Pinning anew would then hide its work.
    pub fn goes_on(&self) -> bool {
        !self.is_delivered && self.start.is_some() && !self.is_known_idle()
    }

    /// Whether whatever changed on disk is surely someone else's doing.
    fn is_known_idle(&self) -> bool {
        self.hears_tools && !self.may_have_written
    }

    /// The next task of the conversation, with no start yet. Work that is still being checked stays its own.
    /// With no `prompt`, the goal stays.
    pub fn successor(self, prompt: Option<&str>) -> Self {
        let is_reply = |prompt: &str| self.outcome.is_none() && prompt.trim().chars().count() <= REPLY_CHARS;
        let (goal, criteria, last_prompt) = match prompt.is_none_or(is_reply) {
            true => (self.goal, self.criteria, self.last_prompt),
            false => Default::default(),
        };
        let Self { conversation, hears_tools, news, is_awaited, .. } = self;
        let todos = self.todos.for_next_task();
        let next =
            Self { conversation, hears_tools, news, todos, goal, criteria, last_prompt, ..Self::default() };
        let Self { start, left_as, attempt, last_panel, outcome, edited, .. } = self;
        if is_awaited {
            Self { start, left_as, attempt, last_panel, outcome, edited, is_awaited, ..next }
        } else {
            next
        }
    }

    pub fn review_cause(&self, files: &[ChangedFile], config: &GateConfig) -> Option<String> {
        let is_still_due = self.has_failed_review && !files.iter().all(risk::is_documentation);
        risk::review_cause(files, config).or(is_still_due.then(|| "an earlier one failed it".into()))
    }

    pub fn mode(&self, user: &UserConfig) -> GateMode {
        if self.is_enforced {
            return GateMode::Block;
        }
        user.gate
            .mode
            .or(self.start.as_ref().and_then(|start| start.baseline.config.gate.mode))
            .unwrap_or_default()
    }

    /// False for a repeat: with hooks for the user and for the project, each prompt is heard twice.
    pub fn add_prompt(&mut self, goal: &str, criteria: &[String]) -> bool {
        let prompt = Some(digest::of_bytes(goal));
        if std::mem::replace(&mut self.last_prompt, prompt) == self.last_prompt {
            return false;
        }
        let kept = |text: &str, chars| shorten(&tidy(&secrets::redact(text)), chars - 1).into_owned();
        self.goal = kept(&format!("{}\n\n{}", kept(&self.goal, GOAL_CHARS * 3 / 4), tidy(goal)), GOAL_CHARS);
        self.criteria.extend(criteria.iter().map(|text| kept(text, CRITERION_CHARS)));
        self.criteria.truncate(CRITERIA);
        true
    }

    pub fn add_edited(&mut self, paths: impl IntoIterator<Item = RepoPath>) {
        let room = EDITED_FILES.saturating_sub(self.edited.len());
        self.edited.extend(paths.into_iter().take(room));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{bundle, changed, with};

    fn started() -> Task {
        let proto::Bundle { base, baseline, .. } = bundle();
        let start = Start {
            tree: base.tree.clone(),
            head: base,
            branch: None,
            last_moves: vec![],
            baseline,
            policy_commit: None,
            at_ms: 0,
        };
        Task { start: Some(start), goal: "Add retries".into(), ..Task::default() }
    }

    #[test]
    fn a_task_goes_on_unless_it_is_delivered_or_known_to_have_written_nothing() {
        assert!(
            started().goes_on() && Task { hears_tools: true, may_have_written: true, ..started() }.goes_on()
        );
        for task in [
            Task::default(),
            Task { is_delivered: true, ..started() },
            Task { hears_tools: true, ..started() },
        ] {
            assert!(!task.goes_on(), "{task:?}");
        }
    }

    #[test]
    fn the_shell_always_blocks_and_the_users_mode_goes_before_the_repositorys() {
        use GateMode::{Block, Off, Warn};
        for (is_enforced, of_user, of_repository, expected) in [
            (false, None, None, Block),
            (false, None, Some(Warn), Warn),
            (false, Some(Off), Some(Warn), Off),
            (true, Some(Off), Some(Off), Block),
        ] {
            let mut task = Task { is_enforced, ..started() };
            task.start.as_mut().unwrap().baseline.config.gate.mode = of_repository;
            assert_eq!(task.mode(&with(UserConfig::default(), |user| user.gate.mode = of_user)), expected);
        }
    }

    #[test]
    fn after_a_failed_review_any_change_of_code_calls_for_another() {
        let is_due = |has_failed_review, path| {
            Task { has_failed_review, ..started() }
                .review_cause(&[changed(path, None, Some("x"))], &GateConfig::default())
                .is_some()
        };
        assert!(is_due(true, "a.py") && !is_due(true, "README.md") && !is_due(false, "a.py"));
    }

    #[test]
    fn the_next_task_keeps_the_goal_for_a_reply_and_the_work_that_is_still_being_checked() {
        let outcome = Some(Outcome { delivery: Delivery::default(), tree: ObjectId::new("t"), at_ms: 0 });
        let attempt =
            Some(Attempt { review: ReviewId::new("r"), tree: ObjectId::new("t"), panel_at_ms: None });
        let mut task =
            Task { conversation: "c".into(), hears_tools: true, news: vec!["News".into()], ..started() };
        let todo = proto::Todo { id: None, text: "Test it".into(), status: proto::TodoStatus::Pending };
        task.todos.update(vec![todo], false);
        task.add_prompt("With backoff", &["It waits".into()]);
        let kept = Task { start: None, ..task.clone() };
        assert_eq!(Task { rounds: 2, ..task.clone() }.successor(Some("yes, go ahead")), kept);
        assert_eq!(task.clone().successor(Some(&"x".repeat(REPLY_CHARS + 1))).goal, "");

        let (left_as, last_panel) = (Some(ObjectId::new("t")), Some(ReviewId::new("r")));
        let delivered =
            Task { outcome, attempt, left_as, last_panel, edited: ["a.py".into()].into(), ..task };
        assert_eq!(delivered.clone().successor(None), kept);
        assert_eq!(delivered.clone().successor(Some("Now docs")).goal, "");
        let awaited = Task { is_awaited: true, ..delivered };
        assert_eq!(awaited.clone().successor(None), awaited);
    }

    #[test]
    fn a_prompt_is_added_once_and_a_long_goal_leaves_room_for_it() {
        let mut task = Task { goal: "x".repeat(GOAL_CHARS), ..started() };
        assert_eq!([task.add_prompt("More", &[]), task.add_prompt("More", &[])], [true, false]);
        assert!(task.goal.starts_with("xxx") && task.goal.ends_with("…\n\nMore"));
        task.add_prompt(&"y".repeat(GOAL_CHARS), &[]);
        assert_eq!(task.goal.chars().count(), GOAL_CHARS);
    }
}
