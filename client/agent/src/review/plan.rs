//! Who reads what, what that will use, and what has to be left out to keep a budget.

use std::collections::HashSet;

use proto::method::{GetStatus, Prepared};
use proto::{Allowance, PANEL_ROLES, RepoPath, Result, Role, RoleCoverage, Skip, Usage};

use crate::material::{Material, Page, next_part};
use crate::roster::Chain;
use crate::session::Session;

/// The system text and the tools.
const OVERHEAD_TOKENS: u64 = 1_500;
/// Models read a longer text less closely, whatever their window.
const LARGEST_PART_TOKENS: u64 = 48_000;
/// Guesses: how often a conversation is sent, and what its model writes in all.
const REQUESTS: u64 = 3;
const OUTPUT_TOKENS: u64 = 1_500;

pub struct Plan {
    pub(super) assignments: Vec<Assignment>,
}

pub(super) struct Assignment {
    pub role: Role,
    pub chain: Chain,
    pub material: Material,
    /// How many of the pages that hold changes are read. They come riskiest first.
    pub quota: usize,
}

impl Plan {
    /// For the roles and the files that are not yet covered.
    pub async fn make(session: &Session, prepared: &Prepared) -> Result<Self> {
        let (client, roster) = (&session.client, &session.roster);
        roster.check_seats(&prepared.roles)?;
        let status = client.call(GetStatus { review_id: Some(prepared.review_id.to_string()) }).await?;
        let (mut assignments, mut panel) = (Vec::new(), Vec::new());
        for (turn, RoleCoverage { role, submitted, unread, skipped, .. }) in
            status.roles.into_iter().enumerate()
        {
            let is_panel = PANEL_ROLES.contains(&role.as_str());
            let chain = if is_panel {
                roster.independent(role.as_str(), &panel)
            } else {
                roster.seat(role.as_str(), turn)
            };
            panel.extend(is_panel.then(|| chain[0].name.clone()));
            let due: HashSet<&RepoPath> = unread.iter().chain(skipped.iter().map(Skip::path)).collect();
            if prepared.files.is_empty() || (submitted && due.is_empty()) {
                continue;
            }
            let mut material = Material::fetch(client, &prepared.review_id, &role).await?;
            material.pages.retain(|page| {
                !submitted || !page.has_change() || page.files().any(|path| due.contains(path))
            });
            assignments.push(Assignment { role, chain, material, quota: usize::MAX });
        }
        Ok(Self { assignments })
    }

    /// Each role that is due, with its first model.
    pub fn seats(&self) -> impl Iterator<Item = (&Role, &str)> {
        self.assignments.iter().map(|assignment| (&assignment.role, assignment.chain[0].name.as_str()))
    }

    /// Of the reviewers. Nobody knows yet what there will be to verify.
    pub fn estimate(&self) -> Usage {
        self.assignments.iter().map(Assignment::estimate).sum()
    }

    pub fn is_within_budget(&self, session: &Session) -> bool {
        session.meter.passed_by(self.estimate()).is_none()
    }

    /// To twice the estimate, for a user who has agreed to it.
    pub fn raise_budget(&self, session: &Session) {
        let (now, wanted) = (session.allowance(), [self.estimate(); 2].into_iter().sum::<Usage>());
        let cost_millionths = now.cost_millionths.map(|most| most.max(wanted.cost_millionths.unwrap_or(0)));
        session.meter.allowance.set(Allowance {
            tokens: now.tokens.max(wanted.tokens()),
            cost_millionths,
            ..now
        });
    }

    /// Gives every role the same number of its riskiest pages: the most that fit.
    pub fn keep_within_budget(&mut self, session: &Session) {
        let longest =
            self.assignments.iter().map(|assignment| assignment.material.pages.len()).max().unwrap_or(0);
        let mut fits = |quota: usize| {
            self.assignments.iter_mut().for_each(|assignment| assignment.quota = quota);
            self.is_within_budget(session)
        };
        let most = Vec::from_iter(1..=longest).partition_point(|quota| fits(*quota));
        // The estimate errs on the high side, and the meter stops what really does not fit.
        fits(most.max(1));
    }
}

impl Assignment {
    /// Those within the quota, and how many with changes are not.
    pub fn pages(&self) -> (&[Page], usize) {
        let all = &self.material.pages;
        let changes: Vec<usize> = (0..all.len()).filter(|index| all[*index].has_change()).collect();
        match changes.get(self.quota) {
            // The lists before the change give way first.
            Some(&end) => (&all[changes[0]..end], changes.len() - self.quota),
            None => (all, 0),
        }
    }

    /// For the pages of one part. The rest of the window is for what the model looks up.
    pub fn room(&self) -> u64 {
        (self.chain[0].input_tokens() * 2 / 3).saturating_sub(self.fixed_tokens()).min(LARGEST_PART_TOKENS)
    }

    fn fixed_tokens(&self) -> u64 {
        OVERHEAD_TOKENS + self.material.essential_tokens()
    }

    fn estimate(&self) -> Usage {
        let (mut rest, mut usage) = (self.pages().0, Usage { estimated: true, ..Usage::default() });
        let (room, fixed) = (self.room(), self.fixed_tokens());
        while !rest.is_empty() {
            let part;
            (part, rest) = next_part(rest, room);
            usage.input_tokens += (fixed + part.iter().map(|page| page.tokens).sum::<u64>()) * REQUESTS;
            usage.output_tokens += OUTPUT_TOKENS;
        }
        self.chain[0].priced(usage)
    }
}
