//! `dismissals` and `stats`.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use proto::method::{DraftDismissals, GetStats};
use proto::{Code, Problem, Result};
use rpc::Client;

use crate::output::Output;
use crate::view;

pub async fn dismissals(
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
            // A terminal would obey escape sequences in the file's comments.
            match io::stdout().is_terminal() {
                true => output.show(&draft, |draft| view::plain_lines(&draft.text))?,
                false => output.bytes(draft.text.as_bytes())?,
            }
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
    folder.map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, text)).map_err(|error| {
        Problem::new(
            Code::OUTPUT_FAILED,
            format!("cannot write {}: {error}", file.display()),
            "name another file",
        )
    })
}

pub async fn stats(client: &Client, output: Output, all: bool) -> Result<()> {
    output.show(&client.call(GetStats { all }).await?, |stats| view::stats(stats, all))
}
