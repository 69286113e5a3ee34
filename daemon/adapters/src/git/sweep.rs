//! Removes from the object stores what no kept review reads. Each step leaves every kept one readable.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use app::ports::{Env, Needs};
use bstr::ByteSlice;
use git2::{ObjectType, OdbLookupFlags, Oid};
use proto::Result;
use walkdir::WalkDir;

use super::command::{self, git};
use super::store::Store;
use crate::files::{has_other_names, matching, remove};
use crate::{storage, storage_failed};

pub fn sweep(stores: &Path, needed: &[Needs]) -> Result<u64> {
    let before = bytes_held_alone(stores);
    let mut unneeded: HashSet<PathBuf> = matching(stores, "*").into_iter().collect();
    for needs in needed {
        let store = Store::open(stores, &needs.repository)?;
        unneeded.remove(&store.folder);
        thin_out(&store, needs)?;
    }
    for folder in unneeded {
        remove_all(matching(&folder, "pinned-*").into_iter().chain([folder]))?;
    }
    Ok(before.saturating_sub(bytes_held_alone(stores)))
}

/// Packs that the repository still has cost no space, and stay. The rest is packed anew.
fn thin_out(store: &Store, needs: &Needs) -> Result<()> {
    // Marks go before their objects, so that none vouches for what is gone.
    let marks: HashSet<PathBuf> = needs.trees.iter().map(|tree| store.mark(tree)).collect();
    remove_all(matching(&store.folder, "pinned-*").into_iter().filter(|mark| !marks.contains(mark)))?;

    let pack_files = matching(&store.objects(), "pack/*");
    let is_shared_pack =
        |file: &&PathBuf| file.extension().is_some_and(|end| end == "pack") && has_other_names(file);
    let mut kept: Vec<PathBuf> = pack_files.iter().filter(is_shared_pack).cloned().collect();
    let mut pack = git(&store.folder, &Env::new());
    pack.env("GIT_DIR", ".").env("GIT_CONFIG_GLOBAL", "").args(["pack-objects", "--quiet", "--non-empty"]);
    pack.args(kept.iter().filter_map(|file| Some(format!("--keep-pack={}", file.file_name()?.display()))));
    let wanted: String = held_objects(store, needs)?.iter().map(|id| format!("{id}\n")).collect();
    let written = command::stdout(pack.arg("objects/pack/pack"), wanted.as_bytes())?;
    kept.extend(
        written.to_str_lossy().lines().map(|name| store.objects().join(format!("pack/pack-{name}.pack"))),
    );

    // By name, an index comes before its pack, and so never outlives it.
    let stale = pack_files.into_iter().filter(|file| !kept.contains(&file.with_extension("pack")));
    let loose = matching(&store.objects(), "*")
        .into_iter()
        .filter(|path| !path.ends_with("pack") && !path.ends_with("info"));
    remove_all(stale.chain(loose))
}

/// Those of the needed objects that the store has. Others were only ever borrowed.
fn held_objects(store: &Store, needs: &Needs) -> Result<Vec<Oid>> {
    let (reader, own) = (store.reader()?, store.own()?);
    let mut unvisited = needs.trees.iter().map(|id| store.oid(id)).collect::<Result<Vec<_>>>()?;
    let mut found =
        needs.blobs.iter().chain(&needs.trees).map(|id| store.oid(id)).collect::<Result<HashSet<_>>>()?;
    while let Some(id) = unvisited.pop() {
        let tree = match reader.find_tree(id) {
            Err(error) if error.code() == git2::ErrorCode::NotFound => continue,
            tree => tree.map_err(storage_failed)?,
        };
        for entry in &tree {
            if found.insert(entry.id()) && entry.kind() == Some(ObjectType::Tree) {
                unvisited.push(entry.id());
            }
        }
    }
    let odb = own.odb().map_err(storage_failed)?;
    let mut held: Vec<Oid> =
        found.into_iter().filter(|id| odb.exists_ext(*id, OdbLookupFlags::NO_REFRESH)).collect();
    held.sort();
    Ok(held)
}

fn remove_all(mut paths: impl Iterator<Item = PathBuf>) -> Result<()> {
    paths.try_for_each(|path| remove(&path).map_err(storage(&path)))
}

fn bytes_held_alone(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file() && !has_other_names(entry.path()));
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}
