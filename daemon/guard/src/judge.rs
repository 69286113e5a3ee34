//! The state of one judgement: where the command stands, what was asked of the disk, and what was objected to.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use proto::limits::GUARDED_BYTES;
use proto::text::{shorten, visible};
use proto::{Guarded, Permission};

use crate::facts::{Facts, Presence, Setting, Work};
use crate::marks::{self, OVERLONG};
use crate::paths::{self, Glob, WILDCARDS, begins_with_any, is_within};
use crate::places::{SYSTEM_FOLDERS, TEMP_FOLDERS};

const REASONS: usize = 5;
const SHOWN_CHARS: usize = 100;
/// Names that one judgement reads to expand patterns.
const NAMES: usize = 2_000;
/// After so many questions to Git, one more covers the whole worktree.
const LISTINGS: usize = 4;
/// No system takes a longer one.
pub const PATH_BYTES: usize = 4096;
const PATH_PARTS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Project,
    /// Below a temp folder or `~/.cache`.
    Scratch,
    /// Such a folder itself.
    ScratchRoot,
    System,
    Outside,
    Unknown,
}

pub struct Judge<'a> {
    pub setting: &'a Setting,
    facts: &'a dyn Facts,
    /// Where the command stands now.
    pub folder: String,
    pub is_remote: bool,
    /// How many paths were judged.
    pub touched: usize,
    objections: Vec<(Permission, String)>,
    gravest: Permission,
    names_left: Cell<usize>,
    listings: BTreeMap<String, Option<Rc<[Work]>>>,
}

/// Someone else's text, fit for a sentence.
pub fn shown(text: &str) -> String {
    // Cut before it is searched for secrets, but not so short that one would be cut in two.
    let text = shorten(text, 10 * SHOWN_CHARS).replace(marks::ALL, "…");
    format!("`{}`", shorten(&visible(&proto::secrets::redact(&text)), SHOWN_CHARS))
}

impl<'a> Judge<'a> {
    pub fn new(setting: &'a Setting, facts: &'a dyn Facts) -> Self {
        Self {
            setting,
            facts,
            folder: setting.folder.clone(),
            is_remote: false,
            touched: 0,
            objections: Vec::new(),
            gravest: Permission::Block,
            names_left: Cell::new(NAMES),
            listings: BTreeMap::new(),
        }
    }

    pub fn object(&mut self, permission: Permission, reason: String) {
        let permission = permission.min(self.gravest);
        let alike = self.objections.iter().filter(|(earlier, _)| *earlier == permission).count();
        if alike < REASONS
            && !self.objections.iter().any(|earlier| earlier.0 >= permission && earlier.1 == reason)
        {
            self.objections.push((permission, reason));
        }
    }

    pub fn block(&mut self, reason: String) {
        self.object(Permission::Block, reason);
    }

    pub fn ask(&mut self, reason: String) {
        self.object(Permission::Ask, reason);
    }

    /// For what rests on a guess: it asks where it would block.
    pub fn unsure(&mut self, work: impl FnOnce(&mut Self)) {
        let before = std::mem::replace(&mut self.gravest, Permission::Ask);
        work(self);
        self.gravest = before;
    }

    pub fn verdict(mut self) -> Guarded {
        self.objections.sort_by_key(|(permission, _)| std::cmp::Reverse(*permission));
        let decision = self.objections.first().map(|(permission, _)| *permission).unwrap_or_default();
        Guarded {
            decision,
            reasons: self.objections.into_iter().take(REASONS).map(|(_, reason)| reason).collect(),
        }
    }

    pub fn home(&self) -> String {
        self.setting.home.clone().filter(|_| !self.is_remote).unwrap_or("/home/user".into())
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.setting.variables.get(name).filter(|value| !self.is_remote && !value.is_empty()).cloned()
    }

    /// The worktree or, outside one, the caller's folder, unless that is one like `/` or the home folder.
    pub fn project(&self) -> Option<&'a str> {
        let root = self.setting.worktree.as_deref().unwrap_or(&self.setting.folder);
        let is_shared = paths::parent(root) == "/" && begins_with_any(root, SYSTEM_FOLDERS);
        let is_too_wide = is_within(&self.home(), root) || TEMP_FOLDERS.contains(&root) || is_shared;
        (!self.is_remote && !is_too_wide).then_some(root)
    }

    /// The absolute path that a word names. The rules' work grows with the square of its length, so that is bounded.
    pub fn locate(&self, word: &str) -> String {
        let path = (word.len() <= PATH_BYTES).then(|| self.absolute(word));
        path.filter(|path| path.len() <= PATH_BYTES && path.matches('/').count() <= PATH_PARTS)
            .unwrap_or(OVERLONG.into())
    }

    fn absolute(&self, word: &str) -> String {
        let Some(rest) = word.strip_prefix('~') else { return paths::join(&self.folder, word) };
        let (user, rest) = rest.split_once('/').unwrap_or((rest, ""));
        let start = match user {
            "" => self.home(),
            "+" => self.folder.clone(),
            "-" => marks::unknown(),
            _ => format!("{}/{user}", paths::parent(&self.home())),
        };
        paths::join("/", &format!("{start}/{rest}"))
    }

    /// The innermost of the known folders decides, since a project or a home may lie in a temp folder.
    pub fn place(&self, path: &str) -> Place {
        if paths::is_unplaced(path) {
            return Place::Unknown;
        }
        let (home, temp) = (self.home(), self.variable("TMPDIR").map(|temp| self.real(&self.locate(&temp))));
        let cache = format!("{home}/.cache");
        let scratch = TEMP_FOLDERS.into_iter().chain(temp.as_deref()).chain([&*cache]);
        let folders =
            [(&*home, Place::Outside)].into_iter().chain(scratch.map(|folder| (folder, Place::Scratch)));
        let folders = folders.chain(self.project().map(|root| (root, Place::Project)));
        match folders.filter(|(folder, _)| is_within(path, folder)).max_by_key(|(folder, _)| folder.len()) {
            Some((folder, Place::Scratch)) if folder == path => Place::ScratchRoot,
            Some((_, place)) => place,
            None if paths::parent(path) == "/" || begins_with_any(path, SYSTEM_FOLDERS) => Place::System,
            None => Place::Outside,
        }
    }

    fn can_see(&self, path: &str) -> bool {
        !self.is_remote && !paths::is_unplaced(path)
    }

    pub fn real(&self, path: &str) -> String {
        // These would lead to the daemon's own descriptors.
        let is_own = begins_with_any(path, "/dev /proc");
        if self.can_see(path) && !is_own { self.facts.real(path) } else { path.into() }
    }

    pub fn exists(&self, path: &str) -> bool {
        self.can_see(path) && self.facts.presence(path).is_some()
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.can_see(path) && self.facts.presence(path) == Some(Presence::Folder)
    }

    /// A patch file, as far as the guard would read a command.
    pub fn patch_in(&self, word: &str) -> Option<String> {
        let path = self.locate(word);
        self.can_see(&path).then(|| self.facts.text(&self.real(&path), GUARDED_BYTES))?
    }

    /// The folder in which a pattern starts, and the pattern from there. `None` for a plain path.
    pub fn split_pattern<'p>(&self, path: &'p str) -> Option<(&'p str, &'p str)> {
        let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        // A folder may well be named `[id]`.
        let is_open = |part: &str| part.contains(WILDCARDS) || part.contains(marks::ALL);
        let open =
            ends.map(|end| &path[..end]).find(|start| is_open(paths::name(start)) && !self.exists(start))?;
        let base = paths::parent(open);
        Some((base, paths::below(path, base).filter(|_| !paths::is_unplaced(path))?))
    }

    /// What a pattern matches on disk, as far as `NAMES` go. `**` counts as no folder at all.
    pub fn matches(&self, path: &str) -> Vec<String> {
        let Some((base, pattern)) = self.split_pattern(path).filter(|_| self.can_see(path)) else {
            return vec![];
        };
        let mut found = vec![base.to_owned()];
        for part in pattern.split('/').filter(|&part| part != "**") {
            let glob = Glob::new(part);
            let step = |folder: &String| {
                let names = self.facts.names(folder, self.names_left.get());
                self.names_left.update(|left| left.saturating_sub(names.len()));
                let matching = names.iter().filter(|name| glob.matches(name));
                matching.map(|name| paths::join(folder, &format!("./{name}"))).collect::<Vec<_>>()
            };
            found = found.iter().flat_map(step).collect();
        }
        found.sort();
        found
    }

    /// What Git does not ignore at or below a path of the project.
    pub fn work(&mut self, path: &str) -> Option<Vec<Work>> {
        let worktree = self.setting.worktree.as_deref().filter(|root| is_within(path, root))?;
        let listed = self.listings.keys().find(|listed| is_within(path, listed)).cloned();
        let listed =
            listed.unwrap_or_else(|| if self.listings.len() < LISTINGS { path } else { worktree }.into());
        let list = |listed: &String| self.facts.work(worktree, listed).map(Rc::from);
        let all = self.listings.entry(listed).or_insert_with_key(list).as_ref()?;
        Some(all.iter().filter(|work| is_within(&work.path, path)).cloned().collect())
    }

    /// A path as its user would write it.
    pub fn show(&self, path: &str) -> String {
        match (self.project().and_then(|root| paths::below(path, root)), paths::below(path, &self.home())) {
            (Some(rest), _) if !rest.is_empty() => shown(rest),
            (_, Some(rest)) => shown(format!("~/{rest}").trim_end_matches('/')),
            _ => shown(path),
        }
    }
}
