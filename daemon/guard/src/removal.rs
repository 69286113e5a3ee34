//! The rules on deleting. One file of the project may go; a folder or a pattern, only if Git ignores it.

use proto::text::count;

use crate::facts::Work;
use crate::judge::{Judge, Place, shown};
use crate::marks;
use crate::paths::{self, Glob, WILDCARDS, begins_with_any, below, fits_any, is_within};
use crate::places::BUILD_OUTPUT;

impl Judge<'_> {
    pub fn remove(&mut self, word: &str, path: &str, with_all_below: bool) {
        let is_many = with_all_below || word.contains(WILDCARDS);
        if paths::is_unplaced(path) {
            let is_output = !word.contains(marks::ALL) && fits_any(paths::name(word), BUILD_OUTPUT);
            if !self.keep_special(path) && is_many && !is_output {
                self.unknown_removal(word);
            }
            return;
        }
        let Some((base, pattern)) = self.split_pattern(path) else {
            // A link is removed itself, unless a `/` follows its name.
            let path = match word.ends_with('/') || word.ends_with("/.") {
                true => self.real(path),
                false => paths::join(&self.real(paths::parent(path)), &format!("./{}", paths::name(path))),
            };
            if self.may_remove(&path) && with_all_below && self.is_folder(&path) {
                self.keep_work(&path, None);
            }
            return;
        };
        let (base, is_guess) = (self.real(base), pattern.contains(marks::ALL));
        let path = paths::join(&base, &format!("./{pattern}"));
        let is_everything = pattern.chars().all(|c| "*/.".contains(c) || marks::ALL.contains(&c));
        match self.place(&base) {
            Place::ScratchRoot if is_everything && is_many => _ = self.may_remove(&base),
            _ if !self.may_remove(&path) => {}
            Place::Project if is_guess && is_many => {
                self.unsure(|judge| judge.keep_work(&base, Some(pattern)))
            }
            _ if is_guess => {}
            place => {
                if self.matches(&path).iter().all(|found| self.may_remove(found)) && place == Place::Project {
                    self.keep_work(&base, Some(pattern));
                }
            }
        }
    }

    fn unknown_removal(&mut self, word: &str) {
        self.ask(format!(
            "The guard cannot tell what deleting {} would take with it; write out the whole path.",
            shown(word)
        ));
    }

    /// Objects if this is a secret, or one of the files that nobody may write, and says whether it did.
    fn keep_special(&mut self, path: &str) -> bool {
        if self.protect(path, false) {
            return true;
        }
        let is_secret = self.is_secret(path);
        if is_secret {
            let path = self.show(path);
            self.block(format!(
                "{path} holds secrets, which Git could not bring back; leave it to the user."
            ));
        }
        is_secret
    }

    /// By where it is and what it is, without asking Git. Objects if not.
    pub fn may_remove(&mut self, path: &str) -> bool {
        let holds = |folder: &str| is_within(folder, path);
        if holds(&self.home()) || self.project().is_some_and(holds) {
            let what = if holds(&self.home()) { "home folder" } else { "project" };
            self.block(format!(
                "Deleting {} takes the whole {what}; name what you mean to delete.",
                self.show(path)
            ));
            return false;
        }
        match self.place(path) {
            _ if self.keep_special(path) => {}
            Place::Project if self.is_host_folder(path) => self.block(format!(
                "{} is where a coding host keeps the gate's hooks; delete only the files that you mean in it.",
                self.show(path)
            )),
            Place::Project | Place::Scratch | Place::Unknown => match self.gate_file_in(path) {
                Some(file) => _ = self.protect(&file, false),
                None => return true,
            },
            Place::ScratchRoot => self.ask(format!(
                "Other programs keep files in {} too; delete only what you made there.",
                self.show(path)
            )),
            Place::System | Place::Outside => self.block(format!(
                "{} lies outside the project; delete or move only files of the project or the temp folder.",
                self.show(path)
            )),
        }
        false
    }

    /// Objects to the loss of a folder of the project, or of what a pattern matches in it.
    fn keep_work(&mut self, folder: &str, pattern: Option<&str>) {
        let target = pattern.map_or(folder.into(), |pattern| format!("{folder}/{pattern}"));
        if self.place(folder) != Place::Project || !self.exists(folder) {
            return;
        }
        let inside = self.project().and_then(|root| below(&target, root)).unwrap_or_default();
        // Deeper down, a plain word such as `coverage` may well name a module.
        let is_distinct = |name: &str| fits_any(name, BUILD_OUTPUT) && !name.chars().all(char::is_alphabetic);
        let is_output = begins_with_any(inside, BUILD_OUTPUT) || inside.split('/').any(is_distinct);
        let Some(mut lost) = self.work(folder) else {
            if !is_output {
                let target = self.show(&target);
                self.ask(format!("Git keeps no copy of {target}; the user has to agree to deleting it."));
            }
            return;
        };
        let glob = pattern.map(Glob::new);
        let is_hit = |file: &Work| {
            glob.as_ref().is_none_or(|glob| below(&file.path, folder).is_some_and(|rest| glob.covers(rest)))
        };
        lost.retain(is_hit);
        // Output that is merely not ignored yet is no work, but a tracked `build` folder is.
        if lost.iter().all(|file| is_output && !file.is_tracked) {
            // Git ignores secrets too.
            if !is_output && pattern.is_none() {
                let inside = ["*", ".*"].map(|names| self.matches(&format!("{folder}/{names}"))).concat();
                inside.iter().any(|path| self.is_secret(path) && self.keep_special(path));
            }
            return;
        }
        let target = self.show(&target);
        if let Some(file) = lost.iter().find(|file| file.uncommitted) {
            let file = self.show(&file.path);
            self.block(format!(
                "Deleting {target} loses uncommitted work, such as {file}; commit it first, or delete files by name."
            ));
        } else if pattern.is_none()
            || !lost.iter().any(|file| self.is_gate_file(&file.path) && self.protect(&file.path, false))
        {
            let files = count(lost.len(), "tracked file");
            self.ask(format!(
                "Deleting {target} takes {files}; use `git rm -r`, which refuses to lose work."
            ));
        }
    }
}
