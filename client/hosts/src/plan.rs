//! What has to change so that some parts are there, or gone.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use proto::{Problem, Result};

use crate::backups::Backups;
use crate::part::{Content, Part};
use crate::settings::Settings;
use crate::step::{Action, Step};
use crate::texts::MARK;
use crate::{NAME, Site, archiver, disk, git_hooks};

pub struct Plan {
    pub steps: Vec<Step>,
    /// One for each file that is left alone.
    pub problems: Vec<Problem>,
    backups: Backups,
    /// The project's, if this is for one.
    root: Option<PathBuf>,
    /// What files will hold after the steps so far: hosts share some, by design or through a user's links.
    coming: HashMap<PathBuf, Option<String>>,
}

impl Plan {
    pub(crate) fn new(site: &Site) -> Self {
        Self {
            steps: Vec::new(),
            problems: Vec::new(),
            backups: Backups::of(site),
            root: site.root().map(Into::into),
            coming: HashMap::new(),
        }
    }

    /// Gives each step's backup. A step that fails becomes a problem, and the others go on.
    pub fn apply(&mut self) -> Vec<Option<PathBuf>> {
        let mut backups = Vec::new();
        self.steps.retain(|step| {
            step.take(&self.backups)
                .map(|backup| backups.push(backup))
                .map_err(|p| self.problems.push(p))
                .is_ok()
        });
        backups
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.problems.is_empty()
    }

    pub(crate) fn add(&mut self, subject: &'static str, part: &Part) {
        let actions = self.stays_inside(part).and_then(|()| self.additions(part));
        self.push(
            subject,
            actions.map(|all| all.into_iter().map(|action| (part.path.clone(), action)).collect()),
        );
    }

    pub(crate) fn remove(&mut self, subject: &'static str, part: &Part) {
        if self.stays_inside(part).is_ok() {
            self.push(subject, self.removals(part));
        }
    }

    /// Anyone may have committed a link, and it must not choose which of the user's files is edited.
    fn stays_inside(&self, Part { path, content, .. }: &Part) -> Result<()> {
        let Some(root) = self.root.as_ref().filter(|root| path.starts_with(root)) else { return Ok(()) };
        let is_in_git = matches!(content, Content::Hook(_)) && path.starts_with(root.join(".git"));
        let real = disk::resolve(path);
        if is_in_git || (real.starts_with(root) && !real.starts_with(root.join(".git"))) {
            return Ok(());
        }
        let cause = format!("a link leads it out of the project, to {}", real.display());
        Err(disk::left_alone(
            path,
            cause,
            "replace the link with a copy, or set up your own folders with `--user`",
        ))
    }

    fn push(&mut self, subject: &'static str, actions: Result<Vec<(PathBuf, Action)>>) {
        let actions = actions.unwrap_or_else(|problem| {
            if !self.problems.contains(&problem) {
                self.problems.push(problem);
            }
            Vec::new()
        });
        for (path, action) in actions {
            let text = match &action {
                Action::Create { text, .. } | Action::Edit { after: text, .. } => Some(text.clone()),
                _ => None,
            };
            self.coming.insert(disk::resolve(&path), text);
            self.steps.push(Step { subject, path, action });
        }
    }

    fn read(&self, path: &Path) -> Result<Option<String>> {
        self.coming.get(&disk::resolve(path)).map_or_else(|| disk::read(path), |text| Ok(text.clone()))
    }

    fn additions(&self, Part { path, content, .. }: &Part) -> Result<Vec<Action>> {
        let in_the_way = |cause| Err(disk::left_alone(path, cause, "move it away, then run this again"));
        let create = |text: &str| Action::Create { text: text.into(), is_executable: false };
        let action = match content {
            Content::Hook(hook) => return hook.install(path),
            Content::Link(target) => match path.read_link() {
                Ok(present) if present == *target => None,
                _ if archiver::is_our_link(path) => {
                    return Ok(vec![Action::Unlink, Action::Link { target: target.clone() }]);
                }
                _ if path.symlink_metadata().is_ok() => return in_the_way("it is another program"),
                _ => Some(Action::Link { target: target.clone() }),
            },
            Content::Seed(text) => {
                (path.symlink_metadata().is_err() && self.read(path)?.is_none()).then(|| create(text))
            }
            Content::File(text) => match self.read(path)? {
                None => Some(create(text)),
                Some(before) if disk::reads_the_same(&before, text) => None,
                Some(_) if self.coming.contains_key(&disk::resolve(path)) => {
                    return in_the_way("a link makes it another host's file too");
                }
                Some(before) if before.contains(MARK) => Some(Action::Edit {
                    after: disk::with_line_ends_of(&before, text),
                    before,
                    is_first: false,
                }),
                Some(_) => return in_the_way("it lacks the line that marks a file as written by setup"),
            },
            Content::Settings(settings) => self.add_settings(path, settings)?,
        };
        Ok(Vec::from_iter(action))
    }

    fn add_settings(&self, path: &Path, settings: &Settings) -> Result<Option<Action>> {
        let before = self.read(path)?;
        let after = settings.added_to(before.as_deref().unwrap_or_default()).map_err(|cause| {
            disk::left_alone(
                path,
                cause,
                format!("repair it and run this again, or add by hand: {}", settings.by_hand()),
            )
        })?;
        let Some(before) = before else {
            return Ok(Some(Action::Create { text: after, is_executable: false }));
        };
        let is_first = !self.coming.contains_key(&disk::resolve(path))
            && settings.removed_from(&before, Some(&before)).is_ok_and(|without| without == before);
        Ok((after != before).then_some(Action::Edit { before, after, is_first }))
    }

    fn removals(&self, Part { path, content, .. }: &Part) -> Result<Vec<(PathBuf, Action)>> {
        let original = self.backups.original(&disk::resolve(path));
        // What cannot be read as text is not of our writing.
        let before = self.read(path).ok().flatten().unwrap_or_default();
        let action = match content {
            Content::Hook(_) => return Ok(git_hooks::remove(path, original.is_some())),
            Content::Link(_) => archiver::is_our_link(path).then_some(Action::Unlink),
            Content::Seed(text) => disk::reads_the_same(&before, text).then_some(Action::Delete { before }),
            Content::File(_) => before.contains(MARK).then_some(Action::Delete { before }),
            Content::Settings(_) if !before.contains(NAME) => None,
            Content::Settings(settings) => remove_settings(path, settings, before, original)?,
        };
        Ok(Vec::from_iter(action.map(|action| (path.clone(), action))))
    }
}

fn remove_settings(
    path: &Path,
    settings: &Settings,
    before: String,
    original: Option<String>,
) -> Result<Option<Action>> {
    let without_ours = |text: &str| settings.removed_from(text, original.as_deref());
    let after = without_ours(&before).map_err(|cause| {
        disk::left_alone(
            path,
            cause,
            format!("repair it and run this again, or take out what names {NAME} by hand"),
        )
    })?;
    if after == before {
        return Ok(None);
    }
    let is_blank = after.chars().all(|c| c.is_whitespace() || "{}".contains(c));
    // Adding and removing may move a brace or a comma. If the user has changed nothing since, even that is undone.
    let is_untouched = |original: &&String| {
        settings
            .added_to(original)
            .and_then(|set_up| without_ours(&set_up))
            .is_ok_and(|undone| undone == after)
    };
    Ok(Some(match original.as_ref().filter(is_untouched) {
        Some(original) => Action::Edit { before, after: original.clone(), is_first: false },
        None if is_blank && original.is_none() && !path.is_symlink() => Action::Delete { before },
        None => Action::Edit { before, after, is_first: false },
    }))
}
