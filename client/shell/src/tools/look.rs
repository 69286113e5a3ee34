//! What the tools that read the disk have in common: a path outside the worktree needs approval.

use async_trait::async_trait;
use proto::{Code, Problem, Result, ToolUse};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::place::Place;
use crate::bench::Bench;
use crate::signal::ToolKind;
use crate::tool::{Call, Done, Request, Tool};

/// Its fields are the tool's arguments.
#[async_trait(?Send)]
pub trait Look: DeserializeOwned + JsonSchema + 'static {
    fn title(&self) -> String;
    fn path(&self) -> &str;
    async fn look(self, bench: &Bench, place: Place) -> Result<String>;
}

pub fn tool<L: Look>(name: &'static str, kind: ToolKind, description: &'static str) -> Tool {
    Tool::taking(name, kind, description, |look: L| Ok(Box::new(Looking { look, judged: None })))
}

struct Looking<L> {
    look: L,
    judged: Option<Place>,
}

#[async_trait(?Send)]
impl<L: Look> Call for Looking<L> {
    fn title(&self) -> String {
        self.look.title()
    }

    fn usage(&self, bench: &Bench) -> ToolUse {
        ToolUse::Read {
            paths: Place::find(&bench.root, self.look.path()).iter().flat_map(Place::names).collect(),
        }
    }

    async fn request(&mut self, bench: &Bench) -> Result<Option<Request>> {
        let place = self.judged.insert(Place::find(&bench.root, self.look.path())?);
        // A grant for listing a folder is also one for searching it.
        let below = if place.path.is_dir() { " and all that is below it" } else { "" };
        Ok((!place.is_inside()).then(|| Request {
            grant: Some(format!("read:{place}")),
            detail: format!("Read {place}{below}, which is outside the worktree."),
            ..Request::default()
        }))
    }

    async fn run(self: Box<Self>, bench: &Bench, _id: &str) -> Result<Done> {
        let place = Place::find(&bench.root, self.look.path())?;
        if self.judged.as_ref() != Some(&place) {
            let message = format!("`{}` now leads to another place", self.look.path());
            return Err(Problem::new(Code::FILE_CHANGED, message, "call again"));
        }
        Ok(self.look.look(bench, place).await?.into())
    }
}
