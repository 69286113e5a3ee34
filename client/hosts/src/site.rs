//! Where a setup goes: into one project, or into the user's own folders.

use std::env;
use std::path::{Path, PathBuf};

use proto::method::Project;
use proto::{Code, Problem, Result};

use crate::NAME;

pub struct Site {
    /// Absent for a setup for the user.
    pub project: Option<Project>,
    pub(crate) home: PathBuf,
    pub(crate) state: PathBuf,
    /// This program's absolute path.
    pub(crate) executable: PathBuf,
    /// Whether the bare name starts this very program.
    pub(crate) is_on_path: bool,
}

impl Site {
    pub fn new(project: Option<Project>, state: &Path) -> Result<Self> {
        let home = env::home_dir()
            .filter(|home| home.is_absolute())
            .ok_or_else(|| Problem::new(Code::SETUP_FAILED, "this user has no home folder", "set HOME"))?;
        if project
            .as_ref()
            .is_some_and(|project| dunce::canonicalize(&home).is_ok_and(|home| home == project.root))
        {
            let message =
                "this repository is your home folder, where hosts keep the settings for all projects";
            return Err(Problem::new(
                Code::SETUP_FAILED,
                message,
                "add `--user`, or run this in a project's own repository",
            ));
        }
        let own = env::current_exe().and_then(dunce::canonicalize).map_err(Problem::internal)?;
        // A package manager's link outlives the versioned file behind it.
        let on_path =
            which::which(NAME).ok().filter(|found| dunce::canonicalize(found).is_ok_and(|f| f == own));
        Ok(Self {
            project,
            home,
            state: state.into(),
            is_on_path: on_path.is_some(),
            executable: on_path.unwrap_or(own),
        })
    }

    pub fn scope(&self) -> &'static str {
        if self.project.is_some() { "project" } else { "user" }
    }

    pub(crate) fn root(&self) -> Option<&Path> {
        self.project.as_ref().map(|project| project.root.as_path())
    }

    /// How a host's files name this program. A project's are committed, and so hold no path of this machine;
    /// the user's hold one, since a desktop program may have another `PATH` than a shell.
    pub(crate) fn program(&self) -> String {
        if self.project.is_some() { NAME.into() } else { self.executable.to_string_lossy().into() }
    }

    pub(crate) fn program_for_shell(&self) -> String {
        shlex::try_quote(&self.program()).map_or(NAME.into(), Into::into)
    }

    pub(crate) fn choose(&self, in_project: &str, for_user: PathBuf) -> PathBuf {
        self.root().map_or(for_user, |root| root.join(in_project))
    }

    /// The folder that a variable names, or else its usual place in the home folder.
    pub(crate) fn user_folder(&self, variable: &str, usual: &str) -> PathBuf {
        variable_path(variable).unwrap_or_else(|| self.home.join(usual))
    }

    /// From the project's root or from `~`, where it lies below one of them.
    pub fn shown(&self, path: &Path) -> String {
        let in_project = self.root().and_then(|root| path.strip_prefix(root).ok()).map(PathBuf::from);
        let at_home = || path.strip_prefix(&self.home).ok().map(|rest| Path::new("~").join(rest));
        in_project.or_else(at_home).as_deref().unwrap_or(path).to_string_lossy().into()
    }
}

pub(crate) fn variable_path(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name)?;
    // A service's or an editor's settings leave `~` to the host.
    let path = value.to_str().map_or(PathBuf::from(&value), |text| home::resolve(text, Path::new("")));
    std::path::absolute(path).ok()
}
