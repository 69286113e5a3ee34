//! `/plan`: nothing is changed until the user accepts a plan.

use async_trait::async_trait;
use proto::{Code, Problem, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::bench::Bench;
use crate::signal::{Event, ToolKind};
use crate::tool::{Call, Done, Request, Tool};

/// Goes with each prompt meanwhile.
pub const REMINDER: &str = "[Plan mode: you can only read. Look into this, and then call `present_plan`.]";

pub fn tool() -> Tool {
    let description =
        "In plan mode: show the user your plan. If they accept it, plan mode ends and you carry it out.";
    Tool::of::<PresentPlan>("present_plan", ToolKind::Think, description)
}

pub fn set(bench: &Bench, planning: bool) {
    if std::mem::replace(&mut bench.notes.borrow_mut().planning, planning) != planning {
        bench.user.show(Event::Mode { planning });
    }
}

pub fn refusal() -> Problem {
    let message = "nothing may be changed or run until the user accepts a plan";
    Problem::new(Code::NOT_APPROVED, message, "call `present_plan`")
}

#[derive(Deserialize, JsonSchema)]
struct PresentPlan {
    /// In Markdown: the steps, the files that they touch, and how the result will be checked.
    plan: String,
}

#[async_trait(?Send)]
impl Call for PresentPlan {
    fn title(&self) -> String {
        "Accept this plan".into()
    }

    async fn request(&mut self, bench: &Bench) -> Result<Option<Request>> {
        if !bench.is_planning() {
            return Err(Problem::new(
                Code::INVALID_ARGUMENT,
                "this is not plan mode",
                "go ahead with the work",
            ));
        }
        Ok(Some(Request { detail: self.plan.clone(), ..Request::default() }))
    }

    async fn run(self: Box<Self>, bench: &Bench, _: &str) -> Result<Done> {
        bench.notes.borrow_mut().plan = Some(self.plan);
        set(bench, false);
        Ok("The user accepted the plan. Plan mode is over: carry it out.".to_owned().into())
    }
}
