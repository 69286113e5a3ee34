//! `edit` and `write`: a part of one file, or all of it.

use agent::replace::{Places, replace};
use proto::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::text::line_end;
use super::writing::{Draft, Edits, refusal};

#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    path: String,
    /// Text that stands exactly once in the file, with its indentation and without line numbers.
    old: String,
    /// What takes its place.
    new: String,
    /// Replace `old` wherever it stands.
    all: Option<bool>,
}

impl Edits for Edit {
    const VERB: &str = "Edit";

    fn paths(&self) -> Vec<&str> {
        vec![&self.path]
    }

    fn apply(&self, draft: &mut Draft) -> Result<()> {
        let file = draft.open(&self.path)?;
        let places = if self.all == Some(true) { Places::All } else { Places::One };
        let edited = match file.text.as_deref() {
            None => Err("there is no such file; `write` makes one"),
            Some("") => Err("it is empty; use `write`"),
            Some(text) => replace(text, &self.old, &self.new, places),
        };
        file.text = Some(edited.map_err(|cause| refusal(&file.place, cause))?);
        Ok(())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Write {
    path: String,
    /// All of the file's text.
    content: String,
}

impl Edits for Write {
    const VERB: &str = "Write";

    fn paths(&self) -> Vec<&str> {
        vec![&self.path]
    }

    fn apply(&self, draft: &mut Draft) -> Result<()> {
        let file = draft.open(&self.path)?;
        if self.path.ends_with('/') {
            return Err(refusal(
                &file.place,
                "that names a folder; write a file in it, which makes the folder too",
            ));
        }
        file.text = Some(match file.text.as_deref().map(line_end) {
            Some("\r\n") => self.content.replace("\r\n", "\n").replace('\n', "\r\n"),
            _ => self.content.clone(),
        });
        Ok(())
    }
}
