//! How a call to a model fails, and how a conversation ends early.

use std::time::Duration;

use proto::Problem;

#[derive(Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub cause: String,
    pub retry_after: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FaultKind {
    /// The same request may work in a moment.
    Passing,
    Overload,
    /// A refusal, or a silence that is too long to sit through again.
    Lasting,
    /// The server takes no such request.
    BadRequest,
    /// The reasoning that was sent back is signed for another history, or by another model.
    StaleReasoning,
    /// The request does not fit the window, whose size the server may have named.
    TooLarge(Option<u64>),
    OutputLimit,
}

impl FaultKind {
    pub fn because(self, cause: impl Into<String>) -> Fault {
        Fault { kind: self, cause: cause.into(), retry_after: None }
    }
}

#[derive(Debug)]
pub enum Stop {
    Failed(String),
    /// The request does not fit the window.
    TooLarge(String),
    /// The reply does not fit the output limit.
    TooLong(String),
    OverBudget(String),
    Cancelled,
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem.to_string())
    }
}
