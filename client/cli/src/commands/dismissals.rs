//! `dismissals`.

use std::fs;
use std::path::{Path, PathBuf};

use proto::Result;
use proto::method::DraftDismissals;
use rpc::Client;

use crate::output::{Output, unwritable};
use crate::view;

pub async fn run(
    client: &Client,
    output: Output,
    review_id: Option<String>,
    file: Option<PathBuf>,
) -> Result<()> {
    let draft = client.call(DraftDismissals { review_id }).await?;
    let file = file.filter(|file| file != Path::new("-"));
    match &file {
        Some(file) if !draft.added.is_empty() => write(file, &draft.text)?,
        None if !output.json => {
            output.file(&draft, draft.text.as_bytes())?;
            output.notice(&view::dismissals(&draft, None));
            return Ok(());
        }
        _ => {}
    }
    output.show(&draft, |draft| view::dismissals(draft, file.as_deref()))
}

fn write(file: &Path, text: &str) -> Result<()> {
    // A repository may have no configuration yet, and so no folder for it.
    let folder = file.parent().filter(|_| file.ends_with(proto::DISMISSALS_FILE));
    let written = folder.map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, text));
    written.map_err(|error| unwritable(file, error))
}
