//! The toolbox of a job that looks around, and ends in one answer.

use std::marker::PhantomData;

use proto::Result;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Ending, Reach, Stage, Toolbox, unknown_tool};
use crate::conversation::ToolSpec;
use crate::endpoint::Endpoint;

/// The arguments of the last tool, whose comments the model reads.
pub trait Answer: DeserializeOwned + JsonSchema {
    const ENDING: Ending;
    const DESCRIPTION: &str;
}

pub struct Form<'a, A, T, F> {
    reach: Option<Reach<'a>>,
    /// Its refusal goes back to the model. It gives nothing for a part of the answer.
    accept: F,
    pub accepted: Option<T>,
    answer: PhantomData<A>,
}

impl<'a, A: Answer, T, F: AsyncFnMut(&Endpoint, A) -> Result<Option<T>>> Form<'a, A, T, F> {
    pub fn new(reach: Option<Reach<'a>>, accept: F) -> Self {
        Self { reach, accept, accepted: None, answer: PhantomData }
    }
}

impl<A: Answer, T, F: AsyncFnMut(&Endpoint, A) -> Result<Option<T>>> Toolbox for Form<'_, A, T, F> {
    fn tools(&self) -> Vec<ToolSpec> {
        let last = ToolSpec {
            name: A::ENDING.tool.into(),
            description: A::DESCRIPTION.into(),
            schema: mcp::flat_schema::<A>(),
        };
        self.reach.iter().flat_map(Reach::tools).chain([last]).collect()
    }

    fn ending(&self) -> Option<Ending> {
        Some(A::ENDING)
    }

    fn stage(&self) -> Stage {
        if self.accepted.is_some() { Stage::Closed } else { Stage::Unanswered }
    }

    async fn call(&mut self, caller: &Endpoint, tool: &str, arguments: Value) -> Result<Value> {
        if tool != A::ENDING.tool {
            return self
                .reach
                .as_ref()
                .ok_or_else(|| unknown_tool(tool))?
                .call(caller, tool, arguments)
                .await;
        }
        if self.accepted.is_none() {
            self.accepted =
                (self.accept)(caller, proto::parse_arguments(&mcp::without_blanks(arguments))?).await?;
        }
        Ok(if self.accepted.is_some() {
            "Recorded. You are done."
        } else {
            "Recorded. Answer for the rest too."
        }
        .into())
    }
}
