//! Conversations on disk: a folder for each, apart from the review ledger.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use agent::Session;
use agent::talk::Message;
use proto::method::GetShell;
use proto::text::shorten;
use proto::{Code, Problem, Result};
use rpc::Client;
use serde::{Deserialize, Serialize};

use crate::bench::Notes;
use crate::compaction::Anchor;
use crate::digest::short_digest;
use crate::history::History;

const FORMAT: u32 = 1;
const STATE: &str = "state.json";

#[derive(Default)]
pub enum Resume {
    #[default]
    No,
    Latest,
    /// It may be shortened.
    Id(String),
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Listing {
    pub id: String,
    /// The start of its first prompt.
    pub title: String,
    /// RFC 3339.
    pub updated_at: String,
    pub turns: usize,
}

/// All that the next turn needs. Compaction bounds its size, so it is written whole.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct State {
    pub format: u32,
    #[serde(flatten)]
    pub listing: Listing,
    pub model: Option<String>,
    /// A turn was under way.
    pub is_unfinished: bool,
    pub grants: BTreeMap<String, bool>,
    pub notes: Notes,
    pub anchor: Anchor,
    pub messages: Vec<Message>,
}

/// One conversation's folder, which no other process can open meanwhile.
pub struct Store {
    pub id: String,
    folder: PathBuf,
    _lock: File,
}

impl Store {
    pub fn open(client: &Client, root: &Path, resume: &Resume) -> Result<(Self, State)> {
        let shelf = shelf(client, root)?;
        let id = match resume {
            Resume::No => uuid::Uuid::new_v4().simple().to_string()[..12].to_owned(),
            Resume::Latest => {
                list(&shelf)
                    .into_iter()
                    .next()
                    .ok_or_else(|| unknown("this worktree has no conversation yet"))?
                    .id
            }
            Resume::Id(typed) => find(&shelf, typed)?,
        };
        let store = Self::lock(&shelf, id)?;
        let state = if matches!(resume, Resume::No) { State::default() } else { store.read()? };
        Ok((store, state))
    }

    fn lock(shelf: &Path, id: String) -> Result<Self> {
        let folder = shelf.join(&id);
        let unusable = |error: io::Error| home::unusable(&folder, &error);
        let lock =
            fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock"))).map_err(unusable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { id, folder, _lock: lock }),
            Err(TryLockError::Error(error)) => Err(unusable(error)),
            Err(TryLockError::WouldBlock) => {
                let message = format!("conversation {id} is open elsewhere");
                Err(Problem::new(Code::CONVERSATION_BUSY, message, "close it there, or begin another"))
            }
        }
    }

    fn read(&self) -> Result<State> {
        let path = self.folder.join(STATE);
        let damaged = |cause: String, hint| {
            Problem::new(
                Code::CONVERSATION_DAMAGED,
                format!("cannot resume from {}: {cause}", path.display()),
                hint,
            )
        };
        let malformed = |error: serde_json::Error| {
            damaged(error.to_string(), "it was left as it is; begin another conversation")
        };
        let bytes = fs::read(&path).map_err(|error| home::unusable(&path, &error))?;
        let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(malformed)?;
        if json["format"].as_u64() > Some(FORMAT.into()) {
            return Err(damaged("a newer version wrote it".into(), "upgrade Agent Review"));
        }
        serde_json::from_value(json).map_err(malformed)
    }

    pub fn history(&self, session: Session) -> History {
        History::at(self.folder.join("history.jsonl"), session)
    }

    /// A crash leaves this state or the one before it.
    pub fn save(&self, mut state: State) -> Result<()> {
        (state.format, state.listing.id) = (FORMAT, self.id.clone());
        state.listing.updated_at = format!("{:.3}", jiff::Timestamp::now());
        let (path, draft) = (self.folder.join(STATE), self.folder.join("state.draft"));
        let write = || {
            let mut file = File::create(&draft)?;
            file.write_all(&serde_json::to_vec(&state)?)?;
            file.sync_data()?;
            fs::rename(&draft, &path)
        };
        write().map_err(|error| home::unusable(&path, &error))
    }

    pub fn remove(&self) -> Result<()> {
        fs::remove_dir_all(&self.folder).map_err(|error| home::unusable(&self.folder, &error))
    }
}

/// Those of the client's worktree, newest first.
pub async fn conversations(client: &Client) -> Result<Vec<Listing>> {
    Ok(list(&shelf(client, &client.call(GetShell {}).await?.root)?))
}

pub async fn forget(client: &Client, id: &str) -> Result<()> {
    let shelf = shelf(client, &client.call(GetShell {}).await?.root)?;
    Store::lock(&shelf, find(&shelf, id)?)?.remove()
}

/// In whichever worktree, so only by its whole id. That there is none is no error.
pub fn forget_anywhere(client: &Client, id: &str) -> Result<()> {
    let mut shelves =
        fs::read_dir(shelves(client)?).into_iter().flatten().flatten().map(|entry| entry.path());
    let shelf = shelves.find(|shelf| ids(shelf).any(|known| known == id));
    shelf.map_or(Ok(()), |shelf| Store::lock(&shelf, id.into())?.remove())
}

/// The folder of one worktree's conversations.
fn shelf(client: &Client, root: &Path) -> Result<PathBuf> {
    Ok(shelves(client)?.join(short_digest(root)))
}

fn shelves(client: &Client) -> Result<PathBuf> {
    let all = client.home().state().join("conversations");
    home::create_private_folder(&all)?;
    Ok(all)
}

fn ids(shelf: &Path) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(shelf).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.path().join(STATE).exists())
        .filter_map(|entry| entry.file_name().into_string().ok())
}

/// One that cannot be read is listed too, last, so that it can be found and forgotten.
fn list(shelf: &Path) -> Vec<Listing> {
    let read = |id: String| {
        let bytes = fs::read(shelf.join(&id).join(STATE)).unwrap_or_default();
        match serde_json::from_slice::<Listing>(&bytes) {
            Ok(listing) => (listing.turns > 0).then_some(Listing { id, ..listing }),
            Err(_) => Some(Listing { id, title: "(damaged)".into(), ..Listing::default() }),
        }
    };
    let mut listed: Vec<Listing> = ids(shelf).filter_map(read).collect();
    listed.sort_by(|a, b| b.updated_at.cmp(&a.updated_at));
    listed
}

fn find(shelf: &Path, typed: &str) -> Result<String> {
    let start = typed.trim().to_lowercase();
    let mut found: Vec<String> =
        ids(shelf).filter(|id| !start.is_empty() && id.starts_with(&start)).collect();
    let how_many = if found.is_empty() { "no" } else { "more than one" };
    let only = found.pop().filter(|_| found.is_empty());
    only.ok_or_else(|| unknown(format!("this worktree has {how_many} conversation `{}`", shorten(typed, 60))))
}

fn unknown(message: impl Into<String>) -> Problem {
    Problem::new(Code::UNKNOWN_CONVERSATION, message, "`agent-review shell --list` shows them")
}
