//! What decides how Git reads a worktree, and lies outside it where no watcher looks.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use proto::Result;

use crate::git::command::{self, fields};
use crate::git::live::Live;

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

        let mut named = Vec::new();
        for key in ["core.excludesfile", "core.attributesfile"] {
            if settings.iter().any(|setting| setting.starts_with(key.as_bytes())) {
                // Only Git knows all that may start a path: `~user`, `%(prefix)`, `:(optional)`.
                let path =
                    command::output(&mut live.git(&["config", "-z", "--type=path", "--get", key]), &[])?;
                named
                    .extend(fields(&path.stdout).map(|path| live.repository.root.join(path.to_path_lossy())));
            }
        }
        let info = live.repository.common_dir.join("info");
        let fixed = [
            info.join("exclude"),
            info.join("attributes"),
            usual.join("ignore"),
            usual.join("attributes"),
            Path::new("/etc/gitattributes").into(),
        ];
        Ok(Self {
            rule_files: named.into_iter().chain(fixed).map(|path| fs::read(path).ok()).collect(),
            settings: settings.join(&0),
            root: fs::metadata(&live.repository.root).ok().map(|root| crate::files::identity(&root)),
        })
    }

    /// Why a path's own events do not tell how Git reads it, if they do not.
    pub fn obstacle(&self) -> Option<&'static str> {
        fields(&self.settings).find_map(|setting| {
            match setting.split_once_str("\n").unwrap_or((setting, b"")) {
                (b"core.ignorecase", value) if value != b"false" => Some("Git ignores the case of its names"),
                (b"attr.tree", _) => Some("Git takes its attributes from a commit"),
                _ => None,
            }
        })
    }
}
