//! Answers the guard's questions from the disk, and only one of them through Git.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use app::ports::{Env, Facts, Presence, Setting, Surroundings, Work};
use bstr::ByteSlice;

use super::command::{self, git};
use super::nested::without_own_filters;

/// As many as Linux follows.
const LINKS: usize = 40;
/// Comparing a file would otherwise have Git LFS copy it into `.git`.
const WITHOUT_LFS: [&str; 6] =
    ["-c", "filter.lfs.process=", "-c", "filter.lfs.clean=", "-c", "filter.lfs.required=false"];

pub struct LiveDisk {
    own: Vec<PathBuf>,
    socket: PathBuf,
}

impl LiveDisk {
    /// `own` are the state folder and the user's configuration.
    pub fn new(own: Vec<PathBuf>, socket: PathBuf) -> Self {
        Self { own, socket }
    }
}

impl Surroundings for LiveDisk {
    fn around<'a>(&self, folder: &Path, env: &'a Env) -> (Setting, Box<dyn Facts + 'a>) {
        let folder = real(folder, LINKS);
        let home = env.get("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        let resolved = |path: &Path| text(&real(path, LINKS));
        let setting = Setting {
            worktree: folder.ancestors().find(|above| above.join(".git").exists()).map(text),
            folder: text(&folder),
            home: home.as_deref().filter(|home| home.is_absolute()).map(resolved),
            own: self.own.iter().map(|path| resolved(path)).collect(),
            socket: resolved(&self.socket),
            variables: env.clone(),
        };
        (setting, Box::new(Answers(env)))
    }
}

struct Answers<'a>(&'a Env);

impl Facts for Answers<'_> {
    fn real(&self, path: &str) -> String {
        text(&real(Path::new(path), LINKS))
    }

    fn presence(&self, path: &str) -> Option<Presence> {
        fs::symlink_metadata(path)
            .ok()
            .map(|found| if found.is_dir() { Presence::Folder } else { Presence::Other })
    }

    fn names(&self, folder: &str, limit: usize) -> Vec<String> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.take(limit).map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }

    fn text(&self, file: &str, limit: usize) -> Option<String> {
        // Opening a named pipe would wait for ever.
        fs::metadata(file).ok().filter(fs::Metadata::is_file)?;
        let mut bytes = Vec::new();
        fs::File::open(file).ok()?.take(limit as u64).read_to_end(&mut bytes).ok()?;
        Some(bytes.to_str_lossy().into_owned())
    }

    fn work(&self, worktree: &str, path: &str) -> Option<Vec<Work>> {
        // A worktree says nothing of the files in its submodules.
        let mut inner = Path::new(path).ancestors().skip(1).take_while(|above| above.starts_with(worktree));
        let worktree = inner.find(|above| above.join(".git").exists()).map_or(worktree.into(), text);
        let mut command = without_own_filters(|| git(Path::new(&worktree), self.0)).ok()?;
        command.args(WITHOUT_LFS).args(["--literal-pathspecs", "ls-files", "-z", "-t"]);
        command.args(["--cached", "--modified", "--others", "--exclude-standard", "--", path]);
        let listed = command::stdout(&mut command, &[]).ok()?;
        let work = command::fields(&listed).filter_map(|line| {
            let (tag, name) = line.split_once_str(" ")?;
            let path = format!("{worktree}/{}", name.to_str_lossy().trim_end_matches('/'));
            let uncommitted = matches!(tag, b"C" | b"?" | b"M");
            // A deleted file counts as modified, and holds nothing to lose.
            if uncommitted {
                self.presence(&path)?;
            }
            Some(Work { path, is_tracked: tag != b"?", uncommitted })
        });
        Some(work.collect())
    }
}

/// Also follows a link whose target is missing, since a write would create that.
fn real(path: &Path, links: usize) -> PathBuf {
    for above in path.ancestors() {
        let found = dunce::canonicalize(above).ok().or_else(|| {
            let target = above.parent()?.join(fs::read_link(above).ok()?);
            Some(real(&target, links.checked_sub(1)?))
        });
        if let (Some(found), Ok(rest)) = (found, path.strip_prefix(above)) {
            return found.components().chain(rest.components()).collect();
        }
    }
    path.into()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
