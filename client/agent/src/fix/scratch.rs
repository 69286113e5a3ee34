//! A fixer's edits, carried out on a copy in memory of the frozen files that they touch.

use std::collections::BTreeMap;

use proto::method::{FileEdit, ReadFile};
use proto::{Code, Encoding, Problem, RepoPath, Result, ReviewId, Side};
use rpc::Client;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::replace::{Places, refuse_marks, replace};
use crate::toolbox::{Answer, Ending};

#[derive(Deserialize, JsonSchema)]
pub struct Proposal {
    /// All of the fix, in order.
    edits: Vec<Edit>,
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    path: String,
    /// Text that stands exactly once in the file, without line numbers. Leave it out to make a new file.
    old: Option<String>,
    /// What takes its place.
    new: Option<String>,
    /// Delete the file instead.
    #[serde(default)]
    delete: bool,
}

impl Answer for Proposal {
    const ENDING: Ending = Ending { tool: "propose_fix", key: "edits" };
    const DESCRIPTION: &str =
        "Edit the scratch copy, and have it tested. Carried out whole, or refused whole.";
}

impl Proposal {
    pub async fn carry_out(self, client: &Client, review: &ReviewId) -> Result<Vec<FileEdit>> {
        let mut copy: BTreeMap<RepoPath, Option<String>> = BTreeMap::new();
        for edit in self.edits {
            let path = RepoPath::from(edit.path.as_str());
            let path = path.normalized().unwrap_or(path);
            let before = match copy.remove(&path) {
                Some(edited) => edited,
                None => frozen(client, review, &path).await?,
            };
            let after = edit.on(before).map_err(|cause| {
                Problem::new(
                    Code::INVALID_FIX,
                    format!("{path}: {cause}"),
                    "nothing was edited; propose the whole fix again",
                )
            })?;
            copy.insert(path, after);
        }
        Ok(copy.into_iter().map(|(path, content)| FileEdit { path, content }).collect())
    }
}

impl Edit {
    fn on(self, text: Option<String>) -> Result<Option<String>, &'static str> {
        let new = self
            .new
            .or(self.delete.then(String::new))
            .ok_or("`new` is missing; to remove text, make it empty")?;
        let old = self.old.unwrap_or_default();
        let edited = match &text {
            None if self.delete || !old.is_empty() => return Err("there is no such file"),
            None => new,
            Some(_) if self.delete => return Ok(None),
            Some(text) => replace(text, &old, &new, Places::One)?,
        };
        refuse_marks(&text.unwrap_or_default(), &edited)?;
        Ok(Some(edited))
    }
}

async fn frozen(client: &Client, review: &ReviewId, path: &RepoPath) -> Result<Option<String>> {
    match client
        .call(ReadFile { review_id: Some(review.to_string()), path: path.clone(), side: Side::Candidate })
        .await
    {
        Ok(file) if file.encoding == Encoding::Utf8 => Ok(Some(file.content)),
        Ok(_) => Err(Problem::new(
            Code::INVALID_FIX,
            format!("{path} is not a UTF-8 text file"),
            "leave that file as it is",
        )),
        Err(problem) if problem.code == Code::PATH_OUTSIDE_SNAPSHOT => Ok(None),
        Err(problem) => Err(problem),
    }
}
