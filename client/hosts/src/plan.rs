//! What has to change so that some parts are there, or gone.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use proto::{Problem, Result};

use crate::backups::{Backups, Origin};
use crate::part::{Content, Part};
use crate::settings::Settings;
use crate::step::{Action, Step};
use crate::texts::MARK;
use crate::{NAME, Site, archiver, disk};

pub struct Plan {
    pub steps: Vec<Step>,
    /// One for each file that is left alone.
    pub problems: Vec<Problem>,
    /// Files that would be ours, had the user not taken them over.
    pub taken_over: Vec<PathBuf>,
    /// Settings that the user has already made as we would. A removal has to leave them so.
    by_hand: Vec<(PathBuf, String)>,
    /// Whether no setup has yet written the files of the subject in hand.
    is_new_subject: bool,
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
            taken_over: Vec::new(),
            by_hand: Vec::new(),
            is_new_subject: false,
            backups: Backups::of(site),
            root: site.root().map(Into::into),
            coming: HashMap::new(),
        }
    }

    /// Gives each step's backup. A step that fails becomes a problem, and the others go on.
    pub fn apply(&mut self) -> Vec<Option<PathBuf>> {
        for (file, text) in &self.by_hand {
            let kept = self.backups.keep(file, text, true);
            self.problems.extend(kept.err().map(|error| home::unusable(file, &error)));
        }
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

    pub(crate) fn add(&mut self, subject: &'static str, parts: &[Part]) {
        // The skill says nothing, since hosts share it.
        let mut own_files = parts.iter().filter(|part| !part.path.ends_with("SKILL.md"));
        self.is_new_subject = !own_files
            .any(|part| self.read(&part.path).ok().flatten().is_some_and(|text| text.contains(MARK)));
        for part in parts {
            let actions = self.stays_inside(part).and_then(|()| self.additions(part));
            self.push(
                subject,
                actions.map(|all| all.into_iter().map(|action| (part.path.clone(), action)).collect()),
            );
        }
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
        let actions = actions.and_then(writable).unwrap_or_else(|problem| {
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

    fn additions(&mut self, Part { path, content, .. }: &Part) -> Result<Vec<Action>> {
        let in_the_way = |cause| Err(disk::left_alone(path, cause, "move it away, then run this again"));
        let create = |text: &str| Action::Create { text: text.into(), mode: 0o666 };
        let action = match content {
            Content::Hook(hook) => return hook.install(path, self.read(path).ok().flatten()),
            Content::Leftover => None,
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
                Some(_) => {
                    self.taken_over.extend((!self.taken_over.contains(path)).then(|| path.clone()));
                    None
                }
            },
            Content::Settings(settings) => self.add_settings(path, settings)?,
        };
        Ok(Vec::from_iter(action))
    }

    fn add_settings(&mut self, path: &Path, settings: &Settings) -> Result<Option<Action>> {
        let before = self.read(path)?;
        let after = settings.added_to(before.as_deref().unwrap_or_default()).map_err(|cause| {
            disk::left_alone(
                path,
                cause,
                format!("repair it and run this again, or add by hand: {}", settings.by_hand()),
            )
        })?;
        let Some(before) = before else {
            // A host may later put keys into the user's own settings.
            let is_in_project = self.root.as_ref().is_some_and(|root| path.starts_with(root));
            return Ok(Some(Action::Create { text: after, mode: if is_in_project { 0o666 } else { 0o600 } }));
        };
        let is_all_users =
            || settings.removed_from(&before, Some(&before)).is_ok_and(|without| without == before);
        let is_first =
            !self.coming.contains_key(&disk::resolve(path)) && (self.is_new_subject || is_all_users());
        if after == before {
            self.by_hand.extend(is_first.then(|| (disk::resolve(path), before)));
            return Ok(None);
        }
        Ok(Some(Action::Edit { before, after, is_first }))
    }

    fn removals(&self, Part { path, content, .. }: &Part) -> Result<Vec<(PathBuf, Action)>> {
        let origin = self.backups.origin(&disk::resolve(path));
        // What cannot be read as text is not of our writing.
        let before = self.read(path).ok().flatten().unwrap_or_default();
        let action = match content {
            Content::Hook(hook) => return Ok(hook.remove(path, before, matches!(origin, Origin::Users(_)))),
            Content::Link(_) => archiver::is_our_link(path).then_some(Action::Unlink),
            Content::Seed(text) => {
                let written = if let Origin::Made(then) = &origin { then } else { text };
                disk::reads_the_same(&before, written).then_some(Action::Delete { before })
            }
            Content::File(_) | Content::Leftover => {
                before.contains(MARK).then_some(Action::Delete { before })
            }
            Content::Settings(_) if !before.contains(NAME) => None,
            Content::Settings(settings) => {
                let is_as_left = self.backups.is_as_left(&disk::resolve(path), &before);
                remove_settings(path, settings, before, origin, is_as_left)?
            }
        };
        Ok(Vec::from_iter(action.map(|action| (path.clone(), action))))
    }
}

/// So that a dry run says what the real one would.
fn writable(actions: Vec<(PathBuf, Action)>) -> Result<Vec<(PathBuf, Action)>> {
    let is_refused = |(path, action): &&(PathBuf, Action)| {
        matches!(action, Action::Edit { .. })
            && path.metadata().is_ok_and(|file| file.permissions().readonly())
    };
    match actions.iter().find(is_refused) {
        Some((path, _)) => {
            Err(disk::left_alone(path, "it is read-only", "make it writable, then run this again"))
        }
        None => Ok(actions),
    }
}

fn remove_settings(
    path: &Path,
    settings: &Settings,
    before: String,
    origin: Origin,
    is_as_left: bool,
) -> Result<Option<Action>> {
    let original = match &origin {
        Origin::Users(text) => Some(text.as_str()),
        Origin::Made(_) => Some(""),
        Origin::Unknown => None,
    };
    let without_ours = |text: &str| settings.removed_from(text, original);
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
    let is_untouched = |original: &str| {
        let undone = settings.added_to(original).and_then(|set_up| without_ours(&set_up));
        undone.is_ok_and(|undone| undone == after)
            || (is_as_left && settings.means_the_same(original, &after))
    };
    Ok(match origin {
        Origin::Users(original) if is_untouched(&original) => {
            (original != before).then_some(Action::Edit { before, after: original, is_first: false })
        }
        Origin::Made(_) if is_blank => Some(Action::Delete { before }),
        Origin::Unknown if is_blank && !path.is_symlink() => Some(Action::Delete { before }),
        _ => Some(Action::Edit { before, after, is_first: false }),
    })
}
