//! What the tools that write have in common: they edit a draft, the user sees it, and then it is stored.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent::replace::refuse_marks;
use async_trait::async_trait;
use proto::limits::TEXT_BYTES;
use proto::text::count;
use proto::{Code, Problem, Result, ToolUse};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::place::Place;
use super::text::{Form, TextFile, digest};
use super::{off_thread, swap};
use crate::bench::Bench;
use crate::signal::{Change, ToolKind};
use crate::tool::{Call, Done, Request, Tool};

/// Its fields are the tool's arguments.
pub trait Edits: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const VERB: &str;
    fn paths(&self) -> Vec<&str>;
    fn apply(&self, draft: &mut Draft) -> Result<()>;
}

pub fn tool<E: Edits>(name: &'static str, description: &'static str) -> Tool {
    Tool::taking(name, ToolKind::Edit, description, |edits: E| {
        Ok(Box::new(Writing { edits: Arc::new(edits), files: Vec::new() }))
    })
}

pub struct Draft {
    root: PathBuf,
    seen: BTreeMap<String, String>,
    files: Vec<Pending>,
}

/// One file, as it is and as it shall be.
pub struct Pending {
    typed: String,
    pub place: Place,
    before: Option<TextFile>,
    /// Absent for no file.
    pub text: Option<String>,
    pub form: Form,
    /// Absent for those of a new file.
    pub permissions: Option<Permissions>,
    bytes: Option<Vec<u8>>,
}

impl Draft {
    /// A file that exists has to be as the agent last saw it.
    pub fn open(&mut self, typed: &str) -> Result<&mut Pending> {
        let place = Place::find(&self.root, typed)?;
        if let Some(index) = self.files.iter().position(|file| file.place.path == place.path) {
            return Ok(&mut self.files[index]);
        }
        place.check_writable()?;
        let before = TextFile::at(&place)?;
        match (&before, self.seen.get(&*place.path.to_string_lossy())) {
            (Some(_), None) => return Err(changed(&place, "exists, and has not been read")),
            (Some(file), Some(seen)) if digest(&file.bytes) != *seen => {
                return Err(changed(&place, "has changed since it was read"));
            }
            (Some(file), _) if file.permissions.readonly() => {
                return Err(refusal(&place, "it is read-only; ask the user whether it may be changed"));
            }
            _ => {}
        }
        let (text, permissions) =
            before.as_ref().map(|file| (file.text.clone(), file.permissions.clone())).unzip();
        let form = before.as_ref().map(|file| file.form).unwrap_or_default();
        Ok(self.files.push_mut(Pending {
            typed: typed.into(),
            place,
            before,
            text,
            form,
            permissions,
            bytes: None,
        }))
    }

    /// The files that would change.
    fn finish(mut self) -> Result<Vec<Pending>> {
        let all = |text: fn(&Pending) -> Option<&str>| self.files.iter().filter_map(text).collect::<String>();
        // All together, since a file that moves takes its text along.
        let marks = refuse_marks(&all(Pending::old), &all(|file| file.text.as_deref()));
        marks.map_err(|cause| Problem::new(Code::INVALID_ARGUMENT, cause, UNTOUCHED))?;
        self.files.retain(|file| file.old() != file.text.as_deref());
        for file in &mut self.files {
            let bytes = file.text.as_ref().map(|text| file.form.encode(text)).transpose();
            file.bytes = bytes.map_err(|cause| refusal(&file.place, cause))?;
            if file.bytes.as_ref().is_some_and(|bytes| bytes.len() as u64 > TEXT_BYTES) {
                return Err(refusal(
                    &file.place,
                    &format!("it would be larger than {} MiB", TEXT_BYTES >> 20),
                ));
            }
        }
        Ok(self.files)
    }
}

impl Pending {
    fn old(&self) -> Option<&str> {
        self.before.as_ref().map(|file| &*file.text)
    }

    fn change(&self) -> Change {
        Change { path: self.place.path.clone(), old: self.old().map(Into::into), new: self.text.clone() }
    }

    /// The user may have taken minutes to answer, and used them to edit.
    fn check_unchanged(&self, root: &Path) -> Result<()> {
        let state = |file: &TextFile| (digest(&file.bytes), file.permissions.clone());
        let is_same = Place::find(root, &self.typed)? == self.place
            && TextFile::at(&self.place)
                .is_ok_and(|now| now.as_ref().map(state) == self.before.as_ref().map(state));
        if is_same { Ok(()) } else { Err(changed(&self.place, "changed while the edit waited for approval")) }
    }

    fn swap(&self) -> swap::Swap<'_> {
        swap::Swap {
            place: &self.place,
            old: self.before.as_ref().map(|file| (&*file.bytes, Some(&file.permissions))),
            new: self.bytes.as_deref().map(|bytes| (bytes, self.permissions.as_ref())),
        }
    }

    fn summary(&self) -> String {
        let lines = |text: &str| count(text.lines().count(), "line");
        match (&self.before, &self.text) {
            (_, None) => format!("Deleted {}.", self.place),
            (None, Some(text)) => format!("Created {}, with {}.", self.place, lines(text)),
            (Some(_), Some(text)) => format!("Changed {}, which now has {}.", self.place, lines(text)),
        }
    }
}

struct Writing<E> {
    edits: Arc<E>,
    files: Vec<Pending>,
}

#[async_trait(?Send)]
impl<E: Edits> Call for Writing<E> {
    fn title(&self) -> String {
        format!("{} {}", E::VERB, proto::text::some_of(self.edits.paths())).trim_end().into()
    }

    fn usage(&self, bench: &Bench) -> ToolUse {
        let places = self.edits.paths().into_iter().flat_map(|path| Place::find(&bench.root, path));
        ToolUse::Edit { paths: places.flat_map(|place| place.names()).collect() }
    }

    async fn request(&mut self, bench: &Bench) -> Result<Option<Request>> {
        let (edits, seen) = (self.edits.clone(), bench.notes.borrow().seen.clone());
        let mut draft = Draft { root: bench.root.clone(), seen, files: Vec::new() };
        self.files = off_thread(move || edits.apply(&mut draft).and_then(|()| draft.finish())).await?;
        if self.files.is_empty() {
            let message = "this would change nothing";
            return Err(Problem::new(Code::INVALID_ARGUMENT, message, "the text is already as you gave it"));
        }
        let changes = self.files.iter().map(Pending::change).collect();
        Ok(Some(Request { grant: Some("edit".into()), changes, ..Request::default() }))
    }

    // Nothing is awaited here, so neither Ctrl-C nor another agent can come between two files.
    async fn run(self: Box<Self>, bench: &Bench, _id: &str) -> Result<Done> {
        self.files.iter().try_for_each(|file| file.check_unchanged(&bench.root))?;
        swap::all(&self.files.iter().map(Pending::swap).collect::<Vec<_>>())?;
        let seen = &mut bench.notes.borrow_mut().seen;
        for file in &self.files {
            let key = file.place.path.to_string_lossy().into_owned();
            match &file.bytes {
                Some(bytes) => seen.insert(key, digest(bytes)),
                None => seen.remove(&key),
            };
        }
        let text = self.files.iter().map(Pending::summary).collect::<Vec<_>>().join("\n");
        Ok(Done { text, failed: false, changes: self.files.iter().map(Pending::change).collect() })
    }
}

pub const UNTOUCHED: &str = "nothing was written; repair the call, and make all of it again";

pub fn refusal(place: &Place, cause: &str) -> Problem {
    Problem::new(Code::INVALID_ARGUMENT, format!("{place}: {cause}"), UNTOUCHED)
}

fn changed(place: &Place, how: &str) -> Problem {
    let hint = "nothing was written; `read` it, and make the edit on what it holds now";
    Problem::new(Code::FILE_CHANGED, format!("`{place}` {how}"), hint)
}
