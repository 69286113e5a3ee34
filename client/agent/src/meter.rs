//! Keeps the budget, across all conversations of one command.

use std::cell::Cell;
use std::time::Duration;

use proto::{Allowance, Budget, Usage};
use tokio::time::Instant;

use crate::fault::Stop;

const TOKENS: u64 = 1_000_000;

pub struct Meter {
    pub allowance: Cell<Allowance>,
    started: Cell<Instant>,
    spent: Cell<Usage>,
    /// The tokens and the cost of the requests under way.
    held: Cell<[u64; 2]>,
}

/// A request's share of the budget, until it has been answered.
pub struct Hold<'a>(&'a Meter, [u64; 2]);

impl Meter {
    pub fn new(budget: Budget) -> Self {
        let allowance = Allowance {
            tokens: budget.tokens.map_or(TOKENS, Into::into),
            cost_millionths: budget.cost.map(|cost| (cost * 1e6) as u64),
            seconds: budget.seconds.map_or(Budget::SECONDS, Into::into),
        };
        Self {
            allowance: allowance.into(),
            started: Instant::now().into(),
            spent: Cell::default(),
            held: Cell::default(),
        }
    }

    /// Time counts from here, and not from before the user's answer or the checks.
    pub fn start(&self) {
        self.started.set(Instant::now());
        self.spent.take();
    }

    pub fn spent(&self) -> Usage {
        self.spent.get()
    }

    pub fn spend(&self, usage: Usage) {
        self.spent.set([self.spent.get(), usage].into_iter().sum());
    }

    /// The limit that `usage` is past, if any.
    pub fn passed_by(&self, usage: Usage) -> Option<&'static str> {
        let Allowance { tokens, cost_millionths, .. } = self.allowance.get();
        let is_dear = cost_millionths.is_some_and(|most| usage.cost_millionths > Some(most));
        (usage.tokens() > tokens).then_some("tokens").or(is_dear.then_some("cost"))
    }

    pub fn hold(&self, request: Usage) -> Result<Hold<'_>, Stop> {
        let ([tokens, cost], share) =
            (self.held.get(), [request.tokens(), request.cost_millionths.unwrap_or(0)]);
        let others = Usage { input_tokens: tokens, cost_millionths: Some(cost), ..Usage::default() };
        if let Some(limit) = self.passed_by([self.spent(), others, request].into_iter().sum()) {
            return Err(Stop::OverBudget(format!("the budget's {limit} ran out")));
        }
        self.held.set([tokens + share[0], cost.saturating_add(share[1])]);
        Ok(Hold(self, share))
    }

    pub async fn time_is_up(&self) -> Stop {
        let seconds = self.allowance.get().seconds;
        let end = self.started.get() + Duration::from_secs(seconds.into());
        if Instant::now() < end {
            tokio::time::sleep_until(end).await;
        }
        Stop::OverBudget(format!("the budget's {seconds} seconds ran out"))
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        let [tokens, cost] = self.0.held.get();
        self.0.held.set([tokens - self.1[0], cost.saturating_sub(self.1[1])]);
    }
}
