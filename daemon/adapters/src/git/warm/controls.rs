//! What decides how Git reads a worktree, and lies outside it where no watcher looks.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use proto::Result;

use crate::git::command::{Live, fields};

/// Equal for as long as nothing of it has changed.
#[derive(PartialEq)]
pub struct Controls {
    settings: Vec<u8>,
    rule_files: Vec<Option<Vec<u8>>>,
    /// Another folder may have been put at the worktree's path.
    root: Option<(u64, u64)>,
}

impl Controls {
    pub fn read(live: &Live) -> Result<Self> {
        let listed = live.run(&["config", "--list", "-z"])?;
        // This one is our own, and new for each call.
        let settings: Vec<&[u8]> =
            fields(&listed).filter(|setting| !setting.starts_with(b"lfs.storage\n")).collect();
        let variable = |name: &str| live.env.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = variable("HOME").or_else(std::env::home_dir).unwrap_or_default();
        let usual = variable("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("git");

        let named = settings.iter().filter_map(|setting| {
            let path = setting
                .strip_prefix(b"core.excludesfile\n")
                .or(setting.strip_prefix(b"core.attributesfile\n"))?
                .to_path()
                .ok()?;
            Some(path.strip_prefix("~").map_or(live.repository.root.join(path), |inner| home.join(inner)))
        });
        let info = live.repository.common_dir.join("info");
        let fixed = [
            info.join("exclude"),
            info.join("attributes"),
            usual.join("ignore"),
            usual.join("attributes"),
            Path::new("/etc/gitattributes").into(),
        ];
        Ok(Self {
            rule_files: named.chain(fixed).map(|path| fs::read(path).ok()).collect(),
            settings: settings.join(&0),
            root: fs::metadata(&live.repository.root).ok().map(|root| crate::files::identity(&root)),
        })
    }

    /// Then one name on disk may stand for another in the index.
    pub fn ignores_case(&self) -> bool {
        fields(&self.settings)
            .any(|setting| setting.starts_with(b"core.ignorecase") && !setting.ends_with(b"\nfalse"))
    }
}
