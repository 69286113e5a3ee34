//! The user's approval of what a repository wants run. It holds for one worktree, and for those very bytes.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use proto::text::visible;
use regex::{NoExpand, Regex};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::source::{Owner, Source};
use crate::bench::Bench;
use crate::digest::short_digest;
use crate::signal::{Approval, ToolCall, ToolKind};

const FILES: usize = 2_000;
const BYTES: u64 = 256 << 20;

/// What a command writes to changes with each run, and is no script of its.
static REDIRECTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(^|\s)\d?>>?\s*[\w"'${}./-]+"#).expect("a valid pattern"));

impl Source {
    /// Whether its programs may run now. Ask before each run: the agent can edit a script, which then would
    /// run outside the sandbox.
    pub async fn is_approved(&self, bench: &Bench) -> bool {
        if self.owner != Owner::Repository {
            return true;
        }
        let mut refused = self.refused.lock().await;
        let named = self.named_files();
        let digest = match self.digest(&named) {
            Ok(digest) => digest,
            Err(error) => {
                let notice = format!("Nothing of {} is run: {error}.", self.title);
                if refused.replace(notice.clone()).as_ref() != Some(&notice) {
                    bench.user.notice(notice);
                }
                return false;
            }
        };
        let folder = bench.client().home().state().join("approved").join(short_digest(&self.root));
        if folder.join(&digest).exists() {
            return true;
        }
        if refused.as_ref() == Some(&digest) {
            return false;
        }
        // With no colon it has no kind, so only itself in full allows it.
        let grant = format!("trust-{}", &digest[..32]);
        let detail = self.detail(&named);
        if let Err(problem) = bench.user.approve(self.approval(&grant, &detail)).await {
            let (title, cause) = (&self.title, problem.message);
            bench.user.notice(format!("Nothing of {title} is run: {cause}.\n{detail}"));
            *refused = Some(digest);
            return false;
        }
        // It may have changed while the user was reading.
        if self.digest(&self.named_files()).ok().as_ref() != Some(&digest) {
            bench.user.notice(format!("Nothing of {} is run: it changed while you were asked.", self.title));
            return false;
        }
        if let Err(error) = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(digest))) {
            bench.user.notice(format!("The approval cannot be kept in {}: {error}.", folder.display()));
        }
        true
    }

    fn approval(&self, grant: &str, detail: &str) -> Approval {
        let call = ToolCall {
            id: uuid::Uuid::new_v4().to_string(),
            agent: None,
            tool: "extension".into(),
            kind: ToolKind::Execute,
            title: format!("Trust {}", self.title),
            paths: self.folder.iter().cloned().collect(),
        };
        let detail = format!("{detail}\nA yes holds for this repository until any of that changes.");
        Approval { call, detail, changes: Vec::new(), reasons: Vec::new(), grant: Some(grant.into()) }
    }

    fn detail(&self, named: &BTreeSet<PathBuf>) -> String {
        let mut lines = vec!["The repository wants this run as you, outside the sandbox:".to_owned()];
        lines.extend(self.acts.borrow().iter().map(|act| format!("  {}: {}", act.label, act.line)));
        let files = self.folder.iter().chain(named);
        lines.extend(files.map(|path| format!("  files: {}", self.relative(path).display())));
        lines.iter().map(|line| visible(line)).collect::<Vec<_>>().join("\n")
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// The repository's files that its commands name, beside those of its own folder.
    fn named_files(&self) -> BTreeSet<PathBuf> {
        let places = self.places().into_iter().filter_map(|(name, path)| {
            Some((
                Regex::new(&format!(r"\$\{{{name}(:-[^}}]*)?\}}|\${name}\b")).ok()?,
                path.to_string_lossy(),
            ))
        });
        let places: Vec<_> = places.collect();
        let acts = self.acts.borrow();
        let paths = acts.iter().flat_map(|act| words(&REDIRECTION.replace_all(&act.line, " "))).map(|word| {
            let placed =
                places.iter().fold(word, |word, (name, path)| name.replace_all(&word, NoExpand(path)).into());
            self.root.join(placed).components().collect::<PathBuf>()
        });
        let is_own = |path: &Path| self.folder.as_ref().is_some_and(|it| super::source::is_within(path, it));
        paths.filter(|path| path.starts_with(&self.root) && path.is_file() && !is_own(path)).collect()
    }

    /// The same in every clone, so that a script can pin it.
    fn digest(&self, named: &BTreeSet<PathBuf>) -> io::Result<String> {
        let too_large = || {
            io::Error::other(format!(
                "it has more than {FILES} files or {} MiB; if you trust it, name it in your own config.yaml",
                BYTES >> 20
            ))
        };
        let mut files = named.clone();
        let own = self.folder.iter().flat_map(|folder| WalkDir::new(folder).follow_links(true));
        for (count, entry) in own.enumerate() {
            let entry = entry?;
            if count > FILES {
                return Err(too_large());
            }
            files.extend(entry.file_type().is_file().then(|| entry.into_path()));
        }
        let (mut hasher, mut room) = (Sha256::new(), BYTES);
        let mut add = |bytes: &[u8]| {
            hasher.update((bytes.len() as u64).to_le_bytes());
            hasher.update(bytes);
        };
        for act in self.acts.borrow().iter() {
            add(act.label.as_bytes());
            add(act.line.as_bytes());
        }
        for path in &files {
            let (file, mut bytes) = (File::open(path)?, Vec::new());
            let length = file.metadata()?.len();
            room = room.checked_sub(length).ok_or_else(too_large)?;
            file.take(length).read_to_end(&mut bytes)?;
            add(self.relative(path).as_os_str().as_encoded_bytes());
            add(&bytes);
        }
        Ok(hex::encode(hasher.finalize()))
    }
}

/// Whatever could be a path: each word as a shell reads it, and the pieces of each, as of `sh -c 'a; b'`.
fn words(line: &str) -> Vec<String> {
    let whole = shlex::split(line).unwrap_or_else(|| vec![line.replace(['"', '\''], "")]);
    let is_break = |c: char| c.is_whitespace() || ";&|()<>=`".contains(c);
    let pieces =
        whole.iter().flat_map(|word| word.split(is_break)).map(|piece| piece.replace(['"', '\''], ""));
    pieces.chain(whole.iter().cloned()).collect()
}
