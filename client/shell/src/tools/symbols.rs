//! `symbols`: a name's definitions or callers, from the daemon's index of the files on disk.

use std::path::PathBuf;

use async_trait::async_trait;
use proto::method::{CallSite, Definition, FindLiveSymbol};
use proto::text::{count, shorten};
use proto::{Code, Confidence, Problem, RepoPath, Result, ToolUse};
use schemars::JsonSchema;
use serde::Deserialize;

use super::place::Place;
use super::withheld;
use crate::bench::Bench;
use crate::tool::{Call, Done};

#[derive(Deserialize, JsonSchema)]
pub struct Symbols {
    /// As in `total` or `Cart.total`, without its module.
    name: String,
    /// List its callers instead of its code.
    callers: Option<bool>,
    /// Only definitions in this file or folder.
    path: Option<String>,
    /// From the end of the last page.
    cursor: Option<String>,
}

#[async_trait(?Send)]
impl Call for Symbols {
    fn title(&self) -> String {
        let what = if self.callers == Some(true) { "callers" } else { "definition" };
        format!("Find the {what} of {}", shorten(&self.name, 100))
    }

    fn usage(&self, _bench: &Bench) -> ToolUse {
        super::CHANGES_NOTHING
    }

    async fn run(self: Box<Self>, bench: &Bench, _id: &str) -> Result<Done> {
        let Self { name, callers, path, cursor } = *self;
        let path = path.map(|path| Place::find(&bench.root, &path)?.within_worktree()).transpose()?;
        let question =
            FindLiveSymbol { name, path: path.map(Into::into), callers: callers == Some(true), cursor };
        let page = bench.client().call(question).await.map_err(|problem| {
            match problem.code == Code::UNKNOWN_SYMBOL {
                true => Problem { hint: "write it without its module, or use `search`".into(), ..problem },
                false => problem,
            }
        })?;

        let absolute = |path: &RepoPath| bench.root.join(&*path.text());
        let definitions = page.definitions.iter().map(|one| (absolute(&one.symbol.id.path), definition(one)));
        let callers =
            page.callers.iter().map(|site| (absolute(&site.link.path), caller(site, page.total_definitions)));
        let (paths, entries): (Vec<PathBuf>, Vec<String>) = definitions.chain(callers).unzip();
        let withheld = withheld::among(bench, &paths).await?;

        let definitions = count(page.total_definitions, "definition");
        let mut lines = vec![match page.total_callers {
            Some(total) => format!("{} of {definitions}:", count(total, "caller")),
            None => format!("{definitions}:"),
        }];
        let shown = paths.iter().zip(entries).filter(|(path, _)| !withheld.contains(*path));
        lines.extend(shown.map(|(_, entry)| entry));
        lines.extend(page.blind_spots.iter().map(|spot| format!("[{}]", spot.message)));
        lines.extend(
            page.next_cursor.map(|next| format!("[There is more: call again with `cursor` \"{next}\".]")),
        );
        Ok(lines.join("\n").into())
    }
}

fn definition(Definition { symbol, text }: &Definition) -> String {
    format!("{}:{}: {} {}\n{text}", symbol.id.path, symbol.line, symbol.kind, symbol.id.name)
}

fn caller(CallSite { link, text }: &CallSite, definitions: usize) -> String {
    let mut line = format!("{}:{}: in {}", link.path, link.line, link.name);
    if definitions > 1 {
        line += &format!(", of {} in {}", link.symbol.name, link.symbol.path);
    }
    if link.confidence != Confidence::Certain {
        line += &format!(" ({})", link.confidence);
    }
    format!("{line}: {text}")
}
