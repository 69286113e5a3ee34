//! Brings a private copy of the index up to date with the files on disk, as `git add --all` would.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use app::ports::Entry;
use bstr::ByteSlice;
use domain::gaps::listing;
use domain::request::selects;
use proto::{Mode, ObjectId, Problem, RepoPath, Result, Warning, WarningCode};

use super::command::{self, fields, git};
use super::diff::{check_file_count, check_file_size};
use super::live::Live;
use super::nested::{self, LIST_INDEX};
use crate::storage;

/// Whether the content of changed files is stored, or only hashed.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Content,
    HashOnly,
}

/// How the disk differs from the index.
#[derive(Default)]
pub struct Dirt {
    to_remove: Vec<RepoPath>,
    to_add: Vec<RepoPath>,
    /// Nested repositories that have no commit.
    unrecordable: Vec<RepoPath>,
    /// Git passes over these with a word on its standard error, and succeeds.
    unreadable: Vec<RepoPath>,
    pub left_out: Vec<RepoPath>,
}

impl Live {
    pub fn on_disk(&self, path: &RepoPath) -> PathBuf {
        crate::files::below(&self.repository.root, path)
    }

    pub fn copy_index(&self, index: &Path) -> Result<()> {
        let copy = || {
            let (mut original, mut copy) = (File::open(index)?, File::create(self.index_copy())?);
            io::copy(&mut original, &mut copy)?;
            // Git distrusts entries as young as the index itself. A newer copy would vouch for them, and an
            // edit made in the same instant as `git add` would go unseen.
            copy.set_modified(original.metadata()?.modified()?)
        };
        match copy() {
            Err(error) if error.kind() == ErrorKind::NotFound => self.index_only([]),
            copied => copied.map_err(storage(index)),
        }
    }

    /// Makes the private index hold these alone. Git knows no times for them, and so reads each file.
    pub fn index_only<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Result<()> {
        crate::remove(&self.index_copy()).map_err(storage(&self.index_copy()))?;
        let line = |Entry { path, mode, id }: &Entry| {
            [format!("{mode} {id}\t").as_bytes(), path.as_bytes(), b"\0"].concat()
        };
        match entries.into_iter().flat_map(line).collect::<Vec<u8>>() {
            input if input.is_empty() => Ok(()),
            input => {
                command::stdout(&mut self.git(&["update-index", "-z", "--index-info"]), &input).map(drop)
            }
        }
    }

    /// The private index, each entry with the letter that `git ls-files -v` gives it.
    pub fn index_entries(&self) -> Result<Vec<(u8, Entry)>> {
        let parse = |record: &[u8]| {
            let (about, path) = record.split_once_str("\t")?;
            let [tag, mode, id, _] = about.to_str().ok()?.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            // A folder outside a sparse checkout has a mode that no file has.
            let entry = Entry {
                path: RepoPath::from_bytes(path),
                mode: mode.parse().unwrap_or(Mode::Submodule),
                id: ObjectId::new(id),
            };
            Some((*tag.as_bytes().first()?, entry))
        };
        let listing = self.run(&LIST_INDEX)?;
        fields(&listing)
            .map(|record| {
                parse(record).ok_or_else(|| Problem::internal("unexpected output from `git ls-files`"))
            })
            .collect()
    }

    pub fn stage_disk(&self, filters: &[RepoPath], keep: Keep) -> Result<Dirt> {
        self.copy_index(&self.repository.git_dir.join("index"))?;
        self.stage(&[], filters, keep)
    }

    /// Stages what lies at or below `paths`, or everything if there are none.
    pub fn stage(&self, paths: &[RepoPath], filters: &[RepoPath], keep: Keep) -> Result<Dirt> {
        let dirt = self.find_dirt(paths, filters)?;
        check_file_count(dirt.to_add.len())?;
        for path in &dirt.to_add {
            check_file_size(path, fs::symlink_metadata(self.on_disk(path)).map_or(0, |file| file.len()))?;
        }
        // Removals go first, to make room where a file and a folder have changed places.
        self.update_index(&["--force-remove"], &dirt.to_remove)?;
        self.add(&dirt.to_add, keep)?;
        Ok(dirt)
    }

    /// Stages these files, without asking whether Git would ignore them.
    pub fn add(&self, files: &[RepoPath], keep: Keep) -> Result<()> {
        let flags = ["--add", "--remove", "--replace", "--info-only"];
        self.update_index(if keep == Keep::Content { &flags[..3] } else { &flags }, files)
    }

    fn update_index(&self, flags: &[&str], paths: &[RepoPath]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let input: Vec<u8> =
            paths.iter().flat_map(|path| [path.as_bytes(), b"\0"]).flatten().copied().collect();
        command::stdout(self.git(&["update-index"]).args(flags).args(["-z", "--stdin"]), &input).map(drop)
    }

    fn find_dirt(&self, paths: &[RepoPath], filters: &[RepoPath]) -> Result<Dirt> {
        let status = [
            "--literal-pathspecs",
            "status",
            "--porcelain=v2",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=dirty",
            "--",
        ];
        let named = paths.iter().map(|path| path.as_bytes().to_os_str_lossy());
        let output = command::output(self.git(&status).args(named), &[])?;
        if !output.status.success() {
            return Err(command::failed(&output));
        }
        let unreadable = output.stderr.lines().filter_map(|line| {
            let subject = line.strip_suffix(b": Permission denied")?;
            match subject.strip_prefix(b"warning: ") {
                Some(rest) => rest.strip_prefix(b"could not open directory '")?.strip_suffix(b"/'"),
                // A tracked file, in a folder that cannot be entered.
                None => Some(subject),
            }
        });
        let mut dirt = Dirt { unreadable: unreadable.map(RepoPath::from_bytes).collect(), ..Dirt::default() };
        // Sorted, a folder comes before its files, and stands for them.
        dirt.unreadable.sort();
        dirt.unreadable.dedup_by(|path, folder| path.is_within(folder));
        for record in fields(&output.stdout) {
            let Some(entry) = StatusEntry::parse(record)? else { continue };
            let path = entry.path;
            if !selects(filters, &path, entry.is_gone) {
                dirt.left_out.push(path);
                continue;
            }
            // Git cannot record a nested repository that has no commit.
            let is_recordable = !entry.is_new_repository || self.has_commit(&path)?;
            if !is_recordable {
                dirt.unrecordable.push(path.clone());
            }
            if entry.is_gone || entry.changed_type {
                dirt.to_remove.push(path.clone());
            }
            if !entry.is_gone && is_recordable {
                dirt.to_add.push(path);
            }
        }
        Ok(dirt)
    }

    fn has_commit(&self, nested: &RepoPath) -> Result<bool> {
        let mut ask = git(&self.on_disk(nested), &self.env);
        ask.env("GIT_DIR", ".git").args(["rev-parse", "--quiet", "--verify", "HEAD"]);
        Ok(command::output(&mut ask, &[])?.status.success())
    }

    /// What the files on disk may hold that Git does not see.
    pub fn disk_warnings(&self, dirt: &Dirt, filters: &[RepoPath]) -> Result<Vec<Warning>> {
        let entries = self.run(&LIST_INDEX)?;
        let flagged = fields(&entries).filter_map(|entry| match entry {
            [b'a'..=b'z' | b'S', rest @ ..] => Some(RepoPath::from_bytes(rest.split_once_str("\t")?.1)),
            _ => None,
        });
        // Outside a sparse checkout files are flagged too, but absent, and so hide nothing.
        let hidden = flagged.filter(|path| selects(filters, path, false) && self.on_disk(path).is_file());
        let mut unfrozen = nested::among(&entries);
        unfrozen.retain(|path| {
            selects(filters, path, false) && nested::holds_more(&self.repository.root, path, &self.env)
        });
        unfrozen.extend(dirt.unrecordable.iter().cloned());
        let unreadable = dirt.unreadable.iter().filter(|folder| selects(filters, folder, true));
        let warnings = [
            listing(WarningCode::EDITS_HIDDEN_FROM_GIT, "Git has no permission to look into", unreadable),
            listing(WarningCode::EDITS_HIDDEN_FROM_GIT, "Git is told not to look for edits to", hidden),
            listing(
                WarningCode::NESTED_CHANGES_NOT_FROZEN,
                "Uncommitted work was not frozen in the nested repository",
                unfrozen,
            ),
        ];
        Ok(warnings.into_iter().flatten().collect())
    }
}

/// A line of `git status --porcelain=v2` in which the disk differs from the index.
struct StatusEntry {
    path: RepoPath,
    is_gone: bool,
    changed_type: bool,
    is_new_repository: bool,
}

impl StatusEntry {
    fn parse(record: &[u8]) -> Result<Option<Self>> {
        let words = |count| record.splitn_str(count, " ").collect::<Vec<_>>();
        let words = match record.first() {
            Some(b'?') => words(2),
            Some(b'1') => words(9),
            Some(b'u') => words(11),
            _ => return Ok(None),
        };
        let (state, mode_on_disk, path): (&[u8], &[u8], _) = match words[..] {
            [b"?", path] => (b"??", b"", path),
            [b"1", [_, b'.'], ..] => return Ok(None),
            [b"1", state, _, _, _, mode, _, _, path] | [b"u", state, _, _, _, _, mode, _, _, _, path] => {
                (state, mode, path)
            }
            _ => {
                return Err(Problem::internal(format!(
                    "unexpected line from `git status`: {}",
                    record.as_bstr()
                )));
            }
        };
        Ok(Some(Self {
            path: RepoPath::from_bytes(path.strip_suffix(b"/").unwrap_or(path)),
            is_gone: mode_on_disk == b"000000",
            changed_type: state.ends_with(b"T"),
            is_new_repository: path.ends_with(b"/"),
        }))
    }
}
