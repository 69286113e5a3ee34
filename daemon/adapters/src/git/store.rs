//! A repository's private object store, which keeps a snapshot readable whatever happens to the original.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use app::ports::Repository;
use git2::{ObjectFormat, ObjectType, Odb, Oid, RepositoryInitOptions};
use proto::{ObjectId, Problem, Result, Warning, WarningCode};
use walkdir::WalkDir;

use crate::{storage, storage_failed};

/// Where hard links are impossible, a base with more new objects than this is borrowed instead of copied.
const MOST_COPIED: usize = 30_000;

#[derive(Clone)]
pub struct Store {
    /// A bare repository that has no refs.
    pub folder: PathBuf,
    /// The user's object folder.
    pub borrowed: PathBuf,
    format: ObjectFormat,
}

impl Store {
    pub fn open(stores: &Path, repository: &Repository) -> Result<Self> {
        let key = domain::digest::of(&(&repository.common_dir, &repository.object_format));
        let store = Self {
            folder: stores.join(&key.as_str()["sha256:".len()..][..24]),
            borrowed: repository.common_dir.join("objects"),
            format: if repository.object_format == "sha256" {
                ObjectFormat::Sha256
            } else {
                ObjectFormat::Sha1
            },
        };
        if !store.folder.is_dir() {
            // Made aside and moved into place, since two first reviews may race.
            let fresh = fs::create_dir_all(stores)
                .and_then(|()| tempfile::tempdir_in(stores))
                .map_err(storage(stores))?;
            let mut options = RepositoryInitOptions::new();
            options.bare(true).external_template(false).object_format(store.format);
            git2::Repository::init_opts(fresh.path(), &options).map_err(storage_failed)?;
            fs::rename(fresh.path(), &store.folder).or_else(|error| {
                if store.folder.is_dir() { Ok(()) } else { Err(storage(&store.folder)(error)) }
            })?;
        }
        Ok(store)
    }

    pub fn objects(&self) -> PathBuf {
        self.folder.join("objects")
    }

    /// The file whose presence says that the store holds this whole tree.
    pub fn mark(&self, tree: &ObjectId) -> PathBuf {
        self.folder.join(format!("pinned-{tree}"))
    }

    pub fn oid(&self, id: &ObjectId) -> Result<Oid> {
        Oid::from_str_ext(id.as_str(), self.format).map_err(Problem::internal)
    }

    /// Reads our own objects and, failing that, the user's. Either is named by its content.
    pub fn reader(&self) -> Result<git2::Repository> {
        let open = || {
            let odb = Odb::new_ext(self.format)?;
            for folder in [self.objects(), self.borrowed.clone()].iter().filter(|folder| folder.is_dir()) {
                odb.add_disk_alternate(&folder.to_string_lossy())?;
            }
            git2::Repository::from_odb(odb)
        };
        open().map_err(storage_failed)
    }

    pub fn own(&self) -> Result<git2::Repository> {
        git2::Repository::open_bare(&self.folder).map_err(storage_failed)
    }

    pub fn empty_tree(&self) -> Result<ObjectId> {
        self.write(ObjectType::Tree, &[])
    }

    pub fn write(&self, kind: ObjectType, bytes: &[u8]) -> Result<ObjectId> {
        let written = self.own()?.odb().and_then(|odb| odb.write(kind, bytes)).map_err(storage_failed)?;
        Ok(ObjectId::new(written.to_string()))
    }

    /// Makes the store hold the changed blobs and, unless it warns, the whole base tree.
    pub fn pin<'a>(
        &self,
        base: &ObjectId,
        changed: impl Iterator<Item = &'a ObjectId>,
    ) -> Result<Option<Warning>> {
        let mut wanted = changed.map(|id| self.oid(id)).collect::<Result<Vec<_>>>()?;
        let mark = self.mark(base);
        let is_pinned = mark.exists();
        let is_linked = is_pinned || self.link_all(&self.borrowed, 0).is_ok();

        let (reader, own) = (self.reader()?, self.own()?);
        let (from, to) = (reader.odb().map_err(storage_failed)?, own.odb().map_err(storage_failed)?);
        let lacks = |id: &Oid| !to.exists_ext(*id, git2::OdbLookupFlags::NO_REFRESH);
        let mut is_whole = true;
        if !is_linked {
            // A partial clone may never have had some of them.
            let rest = tree_objects(&reader, self.oid(base)?)?
                .into_iter()
                .filter(|id| lacks(id) && from.exists(*id));
            let rest: Vec<Oid> = rest.take(MOST_COPIED + 1).collect();
            is_whole = rest.len() <= MOST_COPIED;
            wanted.extend(rest.into_iter().filter(|_| is_whole));
        }
        for id in wanted.into_iter().filter(lacks) {
            from.read(id)
                .and_then(|object| to.write(object.kind(), object.data()))
                .map_err(storage_failed)?;
        }
        if is_whole && !is_pinned {
            fs::write(&mark, "").map_err(storage(&mark))?;
        }
        let message = "The repository is on another file system than the state folder, and too large to copy. \
                       Unchanged files stay readable only while it keeps the base commit.";
        Ok((!is_whole).then(|| Warning::new(WarningCode::SNAPSHOT_PARTLY_BORROWED, message)))
    }

    /// For a base that was named elsewhere, and may not be here at all.
    pub fn pin_if_whole(&self, base: &ObjectId) -> Result<bool> {
        if self.mark(base).exists() || *base == self.empty_tree()? {
            return Ok(true);
        }
        let reader = self.reader()?;
        let odb = reader.odb().map_err(storage_failed)?;
        let is_whole =
            tree_objects(&reader, self.oid(base)?).is_ok_and(|all| all.into_iter().all(|id| odb.exists(id)));
        if is_whole {
            self.pin(base, std::iter::empty())?;
        }
        Ok(is_whole)
    }

    /// Hard-links every object file. That costs no space, and `git gc` then removes only its own names.
    fn link_all(&self, from: &Path, depth: u8) -> io::Result<()> {
        // Sorting puts `pack` after the loose folders, so an object that a concurrent repack moves is met
        // in one place or the other. A file that vanishes fails this, and the caller copies instead.
        for file in WalkDir::new(from).min_depth(2).max_depth(2).follow_links(true).sort_by_file_name() {
            let file = file?.into_path();
            let Ok(name) = file.strip_prefix(from) else { continue };
            let text = crate::files::repo_path(name).to_string();
            let is_loose =
                text.len() > 40 && text.bytes().all(|byte| byte == b'/' || byte.is_ascii_hexdigit());
            if text.starts_with("pack/") && !text.starts_with("pack/.") && text.ends_with(".idx") {
                self.link(from, &name.with_extension("pack"))?;
            } else if !is_loose {
                continue;
            }
            self.link(from, name)?;
        }
        let alternates = fs::read_to_string(from.join("info/alternates")).unwrap_or_default();
        // Git follows alternates to the same depth.
        let alternates =
            alternates.lines().filter(|line| depth < 5 && !line.is_empty() && !line.starts_with('#'));
        alternates.into_iter().try_for_each(|alternate| self.link_all(&from.join(alternate), depth + 1))
    }

    fn link(&self, from: &Path, name: &Path) -> io::Result<()> {
        let target = self.objects().join(name);
        let link = || fs::hard_link(from.join(name), &target);
        let linked = link().or_else(|error| match (error.kind(), target.parent()) {
            (ErrorKind::NotFound, Some(folder)) => fs::create_dir_all(folder).and_then(|()| link()),
            _ => Err(error),
        });
        linked.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
    }
}

/// A tree, and every tree and blob below it.
fn tree_objects(reader: &git2::Repository, tree: Oid) -> Result<Vec<Oid>> {
    let mut ids = vec![tree];
    let mut unvisited = vec![tree];
    while let Some(id) = unvisited.pop() {
        let tree = reader.find_tree(id).map_err(|_| super::command::object_missing("the whole base tree"))?;
        ids.extend(
            tree.iter().filter(|entry| entry.kind() != Some(ObjectType::Commit)).map(|entry| entry.id()),
        );
        unvisited.extend(
            tree.iter().filter(|entry| entry.kind() == Some(ObjectType::Tree)).map(|entry| entry.id()),
        );
    }
    Ok(ids)
}

/// Real copies, since a link would share the original's fate on a failing disk.
pub fn copy_all(stores: &Path, to: &Path) -> io::Result<()> {
    // Marks come before objects, so that a base is never marked as pinned without its files.
    let marks_first = WalkDir::new(stores).sort_by_key(|entry| entry.file_type().is_dir());
    for entry in marks_first {
        let copied = entry.map_err(io::Error::from).and_then(|entry| {
            let target = to.join(entry.path().strip_prefix(stores).unwrap_or(entry.path()));
            if entry.file_type().is_dir() {
                fs::create_dir(&target)?;
                fs::set_permissions(target, entry.metadata()?.permissions())
            } else {
                fs::copy(entry.path(), &target).map(drop)
            }
        });
        // What vanishes meanwhile is a temporary file of a freeze that the backup does not hold.
        copied.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
    }
    Ok(())
}
