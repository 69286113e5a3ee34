//! An imaginary home folder with a project in it, for the tests and the fuzzer.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::Path;

use super::{Facts, Presence, Setting, Work};

pub const ROOT: &str = "/home/u/project";
const COMMITTED: &[&str] = &[
    "src/main.rs",
    "src/edited.rs",
    "docs/guide.md",
    "app/[id]/page.tsx",
    "deploy/secrets.yaml",
    "Cargo.lock",
    "package-lock.json",
    ".env.example",
    ".agent-review/config.yaml",
    ".claude/settings.json",
];
const UNCOMMITTED: &[&str] = &["src/edited.rs", "draft/new.rs", "draft/coverage/mod.rs", "src/main.rs.orig"];
const IGNORED: &[&str] = &[
    "target/debug/app",
    "node_modules/a/index.js",
    ".env",
    "run.log",
    "local/server.key",
    ".git/hooks/pre-commit",
];
const ELSEWHERE: &[&str] =
    &["/home/u/notes.txt", "/home/u/.ssh/id_rsa", "/home/u/other/a.txt", "/tmp/work/a"];
const LINKS: &[(&str, &str)] =
    &[("/home/u/project/keys", "/home/u/.ssh"), ("/home/u/project/up", "/home/u/other")];

/// A disk that counts the questions which would start Git.
#[derive(Default)]
pub struct Disk {
    pub listings: Cell<usize>,
}

fn files() -> impl Iterator<Item = String> {
    let inside = [COMMITTED, UNCOMMITTED, IGNORED].concat().into_iter().map(|name| format!("{ROOT}/{name}"));
    inside.chain(ELSEWHERE.iter().chain(LINKS.iter().map(|(link, _)| link)).map(|&path| path.into()))
}

fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}

impl Facts for Disk {
    fn real(&self, path: &str) -> String {
        let link = LINKS.iter().find(|(link, _)| is_within(path, link));
        link.map_or(path.into(), |(link, target)| path.replacen(link, target, 1))
    }

    fn presence(&self, path: &str) -> Option<Presence> {
        let file = files().find(|file| is_within(file, path))?;
        Some(if file == path { Presence::Other } else { Presence::Folder })
    }

    fn names(&self, folder: &str, limit: usize) -> Vec<String> {
        let name = |file: String| {
            Some(Path::new(&file).strip_prefix(folder).ok()?.iter().next()?.to_str()?.to_owned())
        };
        let names: BTreeSet<_> = files().filter_map(name).collect();
        names.into_iter().take(limit).collect()
    }

    fn text(&self, file: &str, _: usize) -> Option<String> {
        (file == "/tmp/work/a").then(|| "--- a/Cargo.lock\n+++ b/Cargo.lock\n".into())
    }

    fn work(&self, _: &str, path: &str) -> Option<Vec<Work>> {
        self.listings.update(|count| count + 1);
        let work = COMMITTED.iter().chain(UNCOMMITTED).map(|name| Work {
            path: format!("{ROOT}/{name}"),
            is_tracked: COMMITTED.contains(name),
            uncommitted: UNCOMMITTED.contains(name),
        });
        Some(work.filter(|file| is_within(&file.path, path)).collect())
    }
}

pub fn setting() -> Setting {
    Setting {
        folder: ROOT.into(),
        worktree: Some(ROOT.into()),
        home: Some("/home/u".into()),
        own: vec!["/home/u/state".into()],
        socket: "/home/u/state/run/daemon.sock".into(),
        variables: [("CODEX_HOME".into(), "/home/u/codex".into())].into(),
    }
}
