//! The rules on reading and writing a path, whichever tool or program does it.

use proto::LOCK_FILES;

use crate::judge::{Judge, PATH_BYTES, Place};
use crate::marks;
use crate::paths::{self, begins_with_any, below, fits_any, is_within, passes_any};
use crate::places::{
    self, GATE_FILES, LOOSE_IN_GIT, MOVED_FOLDERS, NETWORK_DEVICES, SECRET_STORES, STARTUP_FILES, STREAMS,
    Secrecy,
};

const PATHS: usize = 2_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// With all that is below it.
    ReadTree,
    /// Through a host's edit tool, for which the host has its own rules on other folders.
    Edit,
    /// Appends, or edits in place.
    Change,
    Replace,
    /// Leaves nothing in it, which for many files at once is as good as deleting them.
    Empty,
    /// Changes its owner or its permissions.
    Mode,
    ModeTree,
    Remove,
    RemoveTree,
}

impl Judge<'_> {
    pub fn touch_all(&mut self, words: &[&str], access: Access) {
        words.iter().for_each(|word| self.touch(word, access));
    }

    pub fn touch(&mut self, word: &str, access: Access) {
        if word.is_empty() || word == "-" || word.len() > PATH_BYTES || word.contains("://") {
            return;
        }
        let path = self.locate(word);
        self.touched += 1;
        if self.touched > PATHS {
            return self
                .ask(format!("This names more than the {PATHS} paths that the guard checks; split it up."));
        }
        if path.starts_with(marks::OVERLONG) {
            return self
                .ask("A path of the command is longer than the guard follows; use a shorter one.".into());
        }
        if matches!(access, Access::Remove | Access::RemoveTree) {
            return self.remove(word, &path, access == Access::RemoveTree);
        }
        if access == Access::Empty {
            if word.contains(paths::WILDCARDS) {
                self.remove(word, &path, false);
            }
            return self.touch(word, Access::Replace);
        }
        // A search of a whole tree is judged by the name that it asks for, like `grep -r`.
        let is_search = path.contains("/**/") && matches!(access, Access::Read | Access::ReadTree);
        let matches = if is_search || path.contains(marks::ALL) { vec![] } else { self.matches(&path) };
        for path in [path].into_iter().chain(matches) {
            let real = self.real(&path);
            match access {
                _ if begins_with_any(&path, NETWORK_DEVICES) => self.raw_connection(&path),
                Access::Read | Access::ReadTree => self.read(&path, &real, access == Access::ReadTree),
                _ => self.write(&path, &real, access),
            }
        }
    }

    pub fn is_secret(&mut self, path: &str) -> bool {
        let Some(secrecy) = places::secrecy(path, &self.home()) else { return false };
        let is_store = passes_any(path, SECRET_STORES);
        let name = paths::name(path);
        match self.place(path) {
            // Such as a key that a test makes for itself.
            Place::Scratch => is_store,
            // A virtual environment may be called `.env`.
            _ if !is_store && name.starts_with(".env") && self.is_folder(path) => false,
            Place::Project if secrecy == Secrecy::Likely && self.exists(path) => {
                self.work(path).is_none_or(|work| work.is_empty() || work.iter().any(|file| file.uncommitted))
            }
            _ => true,
        }
    }

    fn read(&mut self, path: &str, real: &str, with_all_below: bool) {
        let home = self.home();
        let holds_secrets = || {
            let start = real.trim_end_matches("/*").trim_end_matches("/.*");
            let is_above = |store| is_within(&format!("{home}/{store}"), start);
            start == "/etc" || SECRET_STORES.split_ascii_whitespace().any(is_above)
        };
        if let Some(secret) = [real, path].into_iter().find(|path| self.is_secret(path)) {
            let secret = self.show(secret);
            self.block(format!(
                "{secret} holds secrets, which must not be read, copied or sent; use an example file, or ask the \
                 user for what you need."
            ));
        } else if with_all_below && holds_secrets() {
            let folder = self.show(real);
            self.ask(format!(
                "Reading all of {folder} takes in the credentials kept there; name a narrower folder."
            ));
        }
    }

    fn raw_connection(&mut self, path: &str) {
        // Whether a local port is open is a common question.
        if !passes_any(path, "localhost 127.0.0.1") {
            let path = self.show(path);
            self.ask(format!(
                "{path} opens a raw connection to another machine; use a client such as `curl`."
            ));
        }
    }

    fn write(&mut self, path: &str, real: &str, access: Access) {
        let is_mode = matches!(access, Access::Mode | Access::ModeTree);
        if (begins_with_any(path, STREAMS) && !is_mode)
            || self.protect(real, is_mode)
            || self.protect(path, is_mode)
        {
            return;
        }
        let place = self.place(real);
        let is_startup = [path, real]
            .iter()
            .any(|path| below(path, &self.home()).is_some_and(|rest| begins_with_any(rest, STARTUP_FILES)));
        let is_secret = !is_mode && self.is_secret(real);
        // Most writes are allowed, and should not pay for a reason.
        if matches!(place, Place::Project | Place::Scratch | Place::ScratchRoot | Place::Unknown)
            && !is_secret
        {
            return;
        }
        let (shown, exists) = (self.show(real), self.exists(real));
        match (place, access) {
            (Place::System, _) if is_within(real, "/dev") => self.block(format!(
                "{shown} is a device, and writing to it can destroy a disk; write to a file in the project instead."
            )),
            (Place::System, _) => {
                self.block(format!("{shown} belongs to the system; tell the user what to change there."));
            }
            (Place::Outside, Access::ModeTree) => self.block(format!(
                "This changes who may use everything in {shown}, outside the project; name the files that need it."
            )),
            (_, Access::Mode | Access::ModeTree) => {}
            _ if is_startup => self.block(format!(
                "{shown} decides what runs or who may log in on this account; tell the user what to change there."
            )),
            // Making a first `.env` loses and shows nothing.
            (Place::Project, Access::Replace) if !exists => {}
            (Place::Project, _) if !exists && self.split_pattern(real).is_none() => {}
            _ if is_secret => self.block(format!(
                "{shown} holds secrets, which Git could not bring back; change its example file, and tell the user."
            )),
            (Place::Outside, Access::Replace) if exists && !self.is_folder(real) => self.block(format!(
                "This overwrites {shown}, outside the project; write into the project or the temp folder."
            )),
            (Place::Outside, Access::Change) if exists => {
                self.ask(format!("This changes {shown}, outside the project; the user has to agree to that."));
            }
            _ => {}
        }
    }

    /// Objects to a change of the gate's files, Git's own or a lock file, and says whether it did.
    pub fn protect(&mut self, path: &str, only_mode: bool) -> bool {
        let name = paths::name(path);
        let is_ours = matches!(self.place(path), Place::Project | Place::Outside | Place::Unknown);
        let reason = if self.is_gate_file(path) {
            "configures the delivery gate or its hooks, which an agent may not change; propose the change to the user"
        } else if !is_ours {
            return false;
        } else if passes_any(path, ".git") && !fits_any(name, LOOSE_IN_GIT) {
            "is part of the repository's history and state; use a `git` command instead"
        } else if LOCK_FILES.contains(&name) && !only_mode && !passes_any(path, "node_modules target .venv") {
            "is a lock file, which only its package manager may write; change the manifest, and run that instead"
        } else {
            return false;
        };
        self.block(format!("{} {reason}.", self.show(path)));
        true
    }

    /// The folders from which `GATE_FILES` count, each with the start of the listed paths that it stands for.
    fn gate_roots(&self) -> Vec<(String, &'static str)> {
        let roots = [self.setting.worktree.clone(), Some(self.setting.folder.clone()), Some(self.home())];
        let moved =
            MOVED_FOLDERS.iter().filter_map(|&(name, stands_for)| Some((self.variable(name)?, stands_for)));
        roots.into_iter().flatten().map(|root| (root, "")).chain(moved).collect()
    }

    pub fn is_gate_file(&self, path: &str) -> bool {
        let is_listed = |(root, stands_for): &(String, &str)| {
            below(path, root).is_some_and(|rest| begins_with_any(&format!("{stands_for}{rest}"), GATE_FILES))
        };
        !self.is_remote
            && (self
                .setting
                .own
                .iter()
                .chain([&self.setting.socket])
                .any(|own| !own.is_empty() && is_within(path, own))
                || self.gate_roots().iter().any(is_listed)
                || (paths::is_unplaced(path) && passes_any(path, GATE_FILES)))
    }

    /// A folder such as `.claude`, whether or not the gate's files are in it yet.
    pub fn is_host_folder(&self, path: &str) -> bool {
        let leads_to_one =
            |rest: &str| GATE_FILES.split_ascii_whitespace().any(|listed| is_within(listed, rest));
        // This one is mostly for other things.
        let rest = self.project().and_then(|root| below(path, root)).filter(|&rest| rest != ".github");
        rest.is_some_and(leads_to_one)
    }

    /// One of the gate's files that lies below a folder.
    pub fn gate_file_in(&self, folder: &str) -> Option<String> {
        let roots = self.gate_roots();
        let listed = roots.iter().flat_map(|(root, stands_for)| {
            let names =
                GATE_FILES.split_ascii_whitespace().filter_map(move |name| name.strip_prefix(stands_for));
            names.map(move |name| format!("{root}/{name}"))
        });
        let mut inside =
            self.setting.own.iter().cloned().chain(listed).filter(|path| is_within(path, folder));
        inside.find_map(|path| if self.exists(&path) { Some(path) } else { self.matches(&path).pop() })
    }
}
