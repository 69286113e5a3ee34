//! `impact` and `symbol`: what a change touches, and any definition in the snapshot with its callers.

use std::collections::HashMap;
use std::sync::Arc;

use domain::context::paging::{self, Budget};
use domain::impact::Redactor;
use domain::request::inside_repository;
use domain::secrets;
use domain::source::Source;
use proto::method::{CallSite, Definition, FindLiveSymbol, FindSymbol, GetImpact, ReviewImpact, SymbolPage};
use proto::text::shorten;
use proto::{Bundle, Code, Link, Problem, RepoPath, Result, Side, Symbol, SymbolChange, Warning};
use serde::Serialize;

use crate::context::{invalid_cursor, position};
use crate::ports::{Repository, Subject};
use crate::snapshot::Snapshot;
use crate::{Call, Kernel, providers};

const NAME_CHARS: usize = 500;
const CALL_CHARS: usize = 240;
/// Blind spots share the first page with the code.
const BLIND_SPOTS: usize = 4;
const BLIND_SPOT_CHARS: usize = 300;

impl Kernel {
    pub fn impact(&self, call: &Call, params: GetImpact) -> Result<ReviewImpact> {
        let open = self.find(call, params.review_id.as_deref())?;
        let Bundle { review_id, provider, impact, .. } = &*open.bundle;
        let impact = impact.clone().ok_or_else(|| {
            Problem::new(
                Code::PROVIDER_UNAVAILABLE,
                format!("review {review_id} was prepared with provider `basic`, which knows no symbols"),
                "run `agent-review prepare --provider native`",
            )
        })?;
        Ok(ReviewImpact { review_id: review_id.clone(), provider: *provider, impact })
    }

    pub fn symbol(&self, call: &Call, params: FindSymbol) -> Result<SymbolPage> {
        // `gc` clears the index.
        let _unswept = self.stores.read();
        let open = self.find(call, params.review_id.as_deref())?;
        self.symbol_in(call, &open.repository, self.snapshot(&open)?, &open.bundle, params)
    }

    pub fn live_symbol(&self, call: &Call, params: FindLiveSymbol) -> Result<SymbolPage> {
        let FindLiveSymbol { name, path, callers, cursor } = params;
        let repository = self.repository(call)?;
        let _unswept = self.stores.read();
        let bundle = Arc::new(self.unrecorded(call, &repository)?);
        let snapshot = Snapshot::new(self.ports.git.objects(&repository)?, bundle.clone());
        let params = FindSymbol { review_id: None, name, path, callers, cursor };
        self.symbol_in(call, &repository, snapshot, &bundle, params)
    }

    fn symbol_in(
        &self,
        call: &Call,
        repository: &Repository,
        snapshot: Snapshot,
        bundle: &Bundle,
        params: FindSymbol,
    ) -> Result<SymbolPage> {
        let name = dotted(&params.name)?;
        let within = inside_repository(&params.path.unwrap_or_default())?;
        let subject = Subject {
            repository,
            base_tree: &bundle.base.tree,
            files: &bundle.files,
            objects: &|| self.ports.git.objects(repository),
            env: call.env(),
        };
        let found =
            providers::contained(|| self.ports.index.look_up(&subject, &name, &within, params.callers))?;
        let blind_spots = found.blind_spots.into_iter().take(BLIND_SPOTS).map(|Warning { code, message }| {
            Warning::new(code, shorten(&secrets::redact(&message), BLIND_SPOT_CHARS))
        });
        let blind_spots: Vec<Warning> = blind_spots.collect();
        if found.definitions.is_empty() && found.callers.is_empty() {
            return Err(unknown(bundle, &name, &within, &blind_spots));
        }

        let cursor = params.cursor.as_deref().map(str::trim).filter(|cursor| !cursor.is_empty());
        let page = SymbolPage {
            total_definitions: found.definitions.len(),
            total_callers: params.callers.then_some(found.callers.len()),
            blind_spots: if cursor.is_none() { blind_spots } else { Vec::new() },
            ..SymbolPage::default()
        };
        let budget = Budget::after(json_size(&page));
        let mut filler = Filler { snapshot, sources: HashMap::new(), page, budget };
        match params.callers {
            true => filler.add_callers(found.callers, cursor)?,
            false => filler.add_definitions(found.definitions, cursor)?,
        }
        Ok(filler.page)
    }
}

/// Fills one page, reading only the files that it shows.
struct Filler {
    snapshot: Snapshot,
    sources: HashMap<RepoPath, Source>,
    page: SymbolPage,
    budget: Budget,
}

impl Filler {
    fn lines(&mut self, path: &RepoPath) -> Result<&[String]> {
        if !self.sources.contains_key(path) {
            let bytes = self.snapshot.text_at(path, Side::Candidate)?.unwrap_or_default();
            self.sources.insert(path.clone(), Source::new(&bytes));
        }
        Ok(self.sources.get(path).map_or(&[], Source::shown))
    }

    fn add_callers(&mut self, callers: Vec<Link>, cursor: Option<&str>) -> Result<()> {
        let (start, mut redactor) = (position(cursor, callers.len())?, Redactor::default());
        for (mut link, number) in callers.into_iter().zip(1..).skip(start) {
            redactor.link(&mut link);
            let line = self.lines(&link.path)?.get(link.line.saturating_sub(1));
            let text = shorten(line.map_or("", |line| line.trim()), CALL_CHARS).into_owned();
            let site = CallSite { link, text };
            if !self.budget.admits(json_size(&site)) {
                self.page.next_cursor = Some(format!("{number}"));
                break;
            }
            self.page.callers.push(site);
        }
        Ok(())
    }

    /// The cursor names a definition, and a row of its code.
    fn add_definitions(&mut self, definitions: Vec<Symbol>, cursor: Option<&str>) -> Result<()> {
        let (first, mut row) = match cursor {
            Some(cursor) => cursor.split_once(':').ok_or_else(|| invalid_cursor(cursor))?,
            None => ("", ""),
        };
        let (start, mut redactor) = (position(Some(first), definitions.len())?, Redactor::default());
        for (mut symbol, number) in definitions.into_iter().zip(1..).skip(start) {
            redactor.text(&mut symbol.id.name);
            let lines = self.lines(&symbol.id.path)?.iter().zip(1..);
            let lines = lines.take(symbol.end_line).skip(symbol.line.saturating_sub(1));
            let mut rows: Vec<String> = lines.flat_map(|(line, n)| paging::numbered(n, ' ', line)).collect();
            // One whose code cannot be shown is still listed.
            rows.resize(rows.len().max(1), String::new());
            let from = position(Some(std::mem::take(&mut row)), rows.len())?;

            let mut definition = Definition { symbol, text: String::new() };
            let mut opening = json_size(&definition);
            let fits =
                |row: &&String| self.budget.admits(std::mem::take(&mut opening) + paging::json_bytes(row));
            let end = from + rows[from..].iter().take_while(fits).count();
            if end > from {
                definition.text = rows[from..end].join("\n");
                self.page.definitions.push(definition);
            }
            if end < rows.len() {
                self.page.next_cursor = Some(format!("{number}:{}", end + 1));
                break;
            }
        }
        Ok(())
    }
}

/// With the comma that follows it in a list.
fn json_size(item: &impl Serialize) -> usize {
    serde_json::json!(item).to_string().len() + 1
}

/// People and models write a name as its language does.
fn dotted(typed: &str) -> Result<String> {
    let name = typed.trim().trim_end_matches("()").replace("::", ".");
    if name.is_empty() || name.chars().count() > NAME_CHARS {
        let message = format!("a symbol's name must have 1 to {NAME_CHARS} characters");
        return Err(Problem::new(Code::INVALID_ARGUMENT, message, "write it as in `total` or `Cart.total`"));
    }
    Ok(name)
}

fn unknown(bundle: &Bundle, name: &str, within: &RepoPath, blind_spots: &[Warning]) -> Problem {
    let place = match within.as_bytes() {
        [] => String::new(),
        _ => format!(" in `{}`", shorten(&within.text(), 300)),
    };
    let mut message = format!("the index knows no definition of `{}`{place}", shorten(name, 200));
    message.extend(blind_spots.iter().map(|spot| format!("\n{}", spot.message)));

    let symbols = bundle.impact.iter().flat_map(|impact| &impact.symbols);
    let removed = symbols.filter(|changed| changed.change == SymbolChange::Removed).find(|changed| {
        let id = &changed.symbol.id;
        let qualifier = id.name.strip_suffix(name).filter(|_| id.path.is_within(within));
        qualifier.is_some_and(|qualifier| qualifier.is_empty() || qualifier.ends_with('.'))
    });
    let hint = match removed.map(|changed| &changed.symbol) {
        Some(Symbol { id, line, .. }) => {
            format!("the change removed it: read {}:{line} on side `base`", id.path)
        }
        None => "write it as in `total` or `Cart.total`, without its module, or search for it as text".into(),
    };
    Problem::new(Code::UNKNOWN_SYMBOL, message, hint)
}
