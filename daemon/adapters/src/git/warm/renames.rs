//! Has Git pair deletions with additions, showing it those files and no others.

use app::ports::{Change, Entry};
use bstr::ByteSlice;
use proto::Result;

use crate::git::diff;
use crate::git::live::Live;

/// Git looks only at what was deleted and added, so this gives what a diff of the whole tree would.
pub fn pair_renames(live: &Live, changes: Vec<Change>) -> Result<Vec<Change>> {
    let (mut edited, loose): (Vec<_>, Vec<_>) =
        changes.into_iter().partition(|change| change.base.is_some() && change.candidate.is_some());
    let deleted: Vec<&Entry> = loose.iter().filter_map(|change| change.base.as_ref()).collect();
    let added: Vec<&Entry> = loose.iter().filter_map(|change| change.candidate.as_ref()).collect();
    if deleted.is_empty() || added.is_empty() {
        edited.extend(loose);
        return Ok(edited);
    }
    live.index_only(deleted)?;
    let tree = live.run(&["write-tree", "--missing-ok"])?;
    live.index_only(added)?;
    edited.extend(diff::index_against(live, tree.to_str_lossy().trim())?);
    Ok(edited)
}
