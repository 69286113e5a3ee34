//! `patch`: a unified diff over several files.

mod hunks;
mod parse;

use proto::{Code, Problem, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use self::parse::FilePatch;
use super::writing::{Draft, Edits, UNTOUCHED, refusal};

#[derive(Deserialize, JsonSchema)]
pub struct Patch {
    /// A unified diff: for each file `--- a/PATH`, `+++ b/PATH` and its `@@` hunks, with 3 lines of context.
    /// With `/dev/null` on one side, the file is made or deleted; with two paths, it moves.
    #[schemars(with = "String")]
    diff: Parsed,
}

/// A fault is kept for `apply`, which can give it the right hint.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Parsed(Result<Vec<FilePatch>, String>);

impl From<String> for Parsed {
    fn from(diff: String) -> Self {
        Self(parse::files(&diff))
    }
}

impl Edits for Patch {
    const VERB: &str = "Patch";

    fn paths(&self) -> Vec<&str> {
        let sides = self.diff.0.iter().flatten().flat_map(|file| [&file.from, &file.to]);
        let mut paths: Vec<&str> = sides.filter_map(Option::as_deref).collect();
        paths.dedup();
        paths
    }

    fn apply(&self, draft: &mut Draft) -> Result<()> {
        let files =
            self.diff.0.as_ref().map_err(|cause| Problem::new(Code::INVALID_ARGUMENT, cause, UNTOUCHED))?;
        files.iter().try_for_each(|file| file.apply(draft))
    }
}

impl FilePatch {
    fn apply(&self, draft: &mut Draft) -> Result<()> {
        let (mut text, mut kept) = (String::new(), None);
        if let Some(from) = &self.from {
            let file = draft.open(from)?;
            let missing =
                || refusal(&file.place, "there is no such file; to make it, begin with `--- /dev/null`");
            text = file.text.take().ok_or_else(missing)?;
            if self.to != self.from && file.place.is_link() {
                return Err(refusal(
                    &file.place,
                    "it is named through a link; move or delete that with `run`",
                ));
            }
            if self.to.is_none() && !self.hunks.is_empty() {
                let left = hunks::apply(&text, &self.hunks).map_err(|cause| refusal(&file.place, &cause))?;
                if !left.trim().is_empty() {
                    return Err(refusal(
                        &file.place,
                        "it has more lines than the hunks remove; give no hunk to delete it",
                    ));
                }
            }
            kept = Some((file.form, file.permissions.clone()));
        }
        let Some(to) = &self.to else { return Ok(()) };
        let file = draft.open(to)?;
        if file.text.is_some() {
            return Err(refusal(&file.place, "it exists already; name it on both sides of the diff"));
        }
        file.text = Some(hunks::apply(&text, &self.hunks).map_err(|cause| refusal(&file.place, &cause))?);
        if let Some(kept) = kept {
            (file.form, file.permissions) = kept;
        }
        Ok(())
    }
}
