//! Where a path leads once its links are followed, and what a tool may do there.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};
use std::{fs, io};

use proto::text::shorten;
use proto::{Code, Problem, Result};

/// As many as Linux follows.
const LINKS: usize = 40;
const PATH_BYTES: usize = 4096;

#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    /// Absolute, and through no link. It need not exist.
    pub path: PathBuf,
    /// Absolute, but as it was named.
    named: PathBuf,
    root: PathBuf,
}

impl Place {
    /// `typed` is absolute, or counts from `root`.
    pub fn find(root: &Path, typed: &str) -> Result<Self> {
        let refusal = |cause| {
            let message = format!("the path `{}` {cause}", shorten(typed, 200));
            Problem::new(
                Code::INVALID_ARGUMENT,
                message,
                "name it from the worktree's root, as in `src/cart.py`",
            )
        };
        if typed.len() > PATH_BYTES || typed.contains('\0') {
            return Err(refusal("is too long, or holds a NUL"));
        }
        let root = dunce::canonicalize(root).unwrap_or_else(|_| root.into());
        let named: PathBuf = home::resolve(typed, &root).components().collect();
        let path = follow(&named, &mut { LINKS }).ok_or_else(|| refusal("leads through a loop of links"))?;
        Ok(Self { path, named, root })
    }

    /// For the guard, which knows some files by the name of a link to them.
    pub fn names(&self) -> Vec<String> {
        let link = Some(&self.named).filter(|_| self.is_link());
        [&self.path].into_iter().chain(link).map(|path| path.to_string_lossy().into_owned()).collect()
    }

    pub fn is_link(&self) -> bool {
        self.named.is_symlink()
    }

    pub fn is_inside(&self) -> bool {
        self.path.starts_with(&self.root)
    }

    /// From the root, which is itself empty.
    pub fn within_worktree(&self) -> Result<String> {
        if self.is_inside() {
            return Ok(shown(&self.path, &self.root));
        }
        let message = format!("`{self}` lies outside the worktree");
        Err(Problem::new(Code::NOT_PERMITTED, message, "name a path inside it, or leave this to the user"))
    }

    pub fn check_writable(&self) -> Result<()> {
        // Some file systems ignore case, and Windows also the dots and spaces that end a name.
        let is_git = |name: &str| name.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(".git");
        if self.within_worktree()?.split('/').any(is_git) || self.is_in_moved_git_folder() {
            let message = format!("`{self}` is one of Git's own files");
            return Err(Problem::new(Code::NOT_PERMITTED, message, "run a `git` command instead"));
        }
        Ok(())
    }

    /// `.git` may be a link, or a file that names the folder.
    fn is_in_moved_git_folder(&self) -> bool {
        let pointer = fs::read_to_string(self.root.join(".git")).unwrap_or_default();
        let folder = pointer.strip_prefix("gitdir:").map_or(".git", str::trim);
        dunce::canonicalize(self.root.join(folder)).is_ok_and(|folder| self.path.starts_with(folder))
    }

    /// How the model should name a path that was found below this one.
    pub fn show(&self, below: &Path) -> String {
        shown(below, &self.root)
    }

    pub fn metadata(&self) -> Result<fs::Metadata> {
        fs::metadata(&self.path).map_err(|error| self.unreadable(&error))
    }

    pub fn unreadable(&self, error: &io::Error) -> Problem {
        if error.kind() != io::ErrorKind::NotFound {
            let message = format!("cannot read `{self}`: {error}");
            return Problem::new(Code::TOOL_FAILED, message, "check the path with `list`, or tell the user");
        }
        let hint = "paths count from the worktree's root; `glob` finds a file by its name";
        Problem::new(Code::INVALID_ARGUMENT, format!("there is no `{self}`"), hint)
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&if self.path == self.root { ".".into() } else { shown(&self.path, &self.root) })
    }
}

/// From `root` if it lies below it, and with `/` on every system.
pub fn shown(path: &Path, root: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// Also follows a link whose target is missing, since a write would create that.
fn follow(path: &Path, links: &mut usize) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            Component::Prefix(_) | Component::RootDir => real.push(part),
            Component::Normal(name) => {
                let next = real.join(name);
                real = match (dunce::canonicalize(&next), fs::read_link(&next)) {
                    (Ok(found), _) => found,
                    (Err(_), Ok(target)) => {
                        *links = links.checked_sub(1)?;
                        follow(&real.join(target), links)?
                    }
                    (Err(_), Err(_)) => next,
                };
            }
        }
    }
    Some(real)
}
