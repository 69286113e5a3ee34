//! A task: one conversation in one worktree, from a prompt to its delivery. The ledger keeps it as JSON.

use std::collections::BTreeSet;

use proto::limits::{CRITERIA, CRITERION_CHARS, GOAL_CHARS};
use proto::text::shorten;
use proto::{Base, Baseline, Delivery, GateMode, ObjectId, RepoPath, ReviewId, UserConfig};
use serde::{Deserialize, Serialize};

use super::authorship::Move;
use super::claims::Todos;
use crate::request::tidy;
use crate::secrets;

const EDITED_FILES: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Task {
    /// Empty for the gate outside any conversation.
    pub conversation: String,
    pub goal: String,
    pub criteria: Vec<String>,
    pub start: Option<Start>,
    /// Why there is no start.
    pub fault: Option<String>,
    pub todos: Todos,
    pub edited: BTreeSet<RepoPath>,
    /// Whether the host has ever told of a tool, so that its silence can be believed.
    pub hears_tools: bool,
    pub may_have_written: bool,
    pub rounds: u32,
    pub attempt: Option<Attempt>,
    pub background: Option<Attempt>,
    pub last_panel: Option<ReviewId>,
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
    pub fn is_known_idle(&self) -> bool {
        self.hears_tools && !self.may_have_written
    }

    /// The next task of the conversation, with no start yet. Work that is still being checked stays its own.
    pub fn successor(self) -> Self {
        let Self { conversation, hears_tools, news, todos, .. } = self.clone();
        let next = Self { conversation, hears_tools, news, todos: todos.for_next_task(), ..Self::default() };
        let Self { start, attempt, last_panel, outcome, edited, is_awaited, .. } = self;
        if is_awaited {
            Self { start, attempt, last_panel, outcome, edited, is_awaited, ..next }
        } else {
            next
        }
    }

    pub fn mode(&self, user: &UserConfig) -> GateMode {
        user.gate
            .mode
            .or(self.start.as_ref().and_then(|start| start.baseline.config.gate.mode))
            .unwrap_or_default()
    }

    pub fn add_prompt(&mut self, goal: &str, criteria: &[String]) {
        let kept = |text: &str, chars| {
            let text = tidy(&secrets::redact(text));
            shorten(&text, chars - 1).into_owned()
        };
        // With hooks for the user and for the project, each prompt is heard twice.
        if self.goal.ends_with(&kept(goal, GOAL_CHARS)) {
            return;
        }
        self.goal = kept(&format!("{}\n\n{}", self.goal, tidy(goal)), GOAL_CHARS);
        self.criteria.extend(criteria.iter().map(|text| kept(text, CRITERION_CHARS)));
        self.criteria.truncate(CRITERIA);
    }

    pub fn add_edited(&mut self, paths: impl IntoIterator<Item = RepoPath>) {
        let room = EDITED_FILES.saturating_sub(self.edited.len());
        self.edited.extend(paths.into_iter().take(room));
    }
}
