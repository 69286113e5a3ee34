//! Changes with known findings, as folders of our own layout or in that of AACR-Bench.

use std::fs::File;
use std::path::{Path, PathBuf};

use proto::method::Prepare;
use proto::{Code, Location, Problem, RepoPath, Result, Scope, Side, saved};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use super::aacr::{self, PullRequest};
use crate::git;

const EXPECTED: &str = "expected.json";
const FILE_BYTES: usize = 64 << 20;

pub struct Source {
    pub path: PathBuf,
    /// Holds AACR-Bench's clones, as `OWNER/NAME`. Default: `repositories`, beside its data.
    pub repositories: Option<PathBuf>,
    /// Whether a missing clone or commit may be fetched.
    pub fetches: bool,
    pub limit: Option<usize>,
}

pub struct Case {
    pub name: String,
    pub known: Vec<Known>,
    pub change: Change,
}

pub enum Change {
    Folder(PathBuf),
    PullRequest(PullRequest),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Known {
    pub path: RepoPath,
    pub line: Option<usize>,
    pub end_line: Option<usize>,
    #[serde(default)]
    pub side: Side,
    #[serde(default)]
    pub note: String,
}

impl Known {
    pub fn location(&self) -> Location {
        Location { path: self.path.clone(), line: self.line, end_line: self.end_line, side: self.side }
    }
}

#[derive(Deserialize)]
struct Expected {
    findings: Vec<Known>,
}

impl Source {
    pub(super) fn cases(&self) -> Result<Vec<Case>> {
        let places =
            [self.path.clone(), self.path.join(aacr::FILE), self.path.join("dataset").join(aacr::FILE)];
        let mut cases = match places.iter().find(|file| file.is_file()) {
            Some(file) => aacr::cases(file, self)?,
            None => self.folders()?,
        };
        if cases.is_empty() {
            return Err(invalid(
                &self.path,
                format!("it has no folder with an {EXPECTED}, and no {}", aacr::FILE),
            ));
        }
        cases.truncate(self.limit.unwrap_or(usize::MAX));
        Ok(cases)
    }

    fn folders(&self) -> Result<Vec<Case>> {
        let mut cases = Vec::new();
        for entry in WalkDir::new(&self.path).max_depth(1).sort_by_file_name() {
            let folder = entry.map_err(|error| invalid(&self.path, error))?.into_path();
            if folder.join(EXPECTED).exists() {
                let Expected { findings } = json(&folder.join(EXPECTED))?;
                let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
                cases.push(Case { name, known: findings, change: Change::Folder(folder) });
            }
        }
        Ok(cases)
    }
}

impl Case {
    /// The repository, and what to review in it. `scratch` is an empty folder.
    pub(super) fn set_up(&self, scratch: &Path) -> Result<(PathBuf, Prepare)> {
        let folder = match &self.change {
            Change::PullRequest(request) => return request.set_up(),
            Change::Folder(folder) => std::path::absolute(folder).map_err(|error| invalid(folder, error))?,
        };
        let base = folder.join("base");
        if !base.is_dir() {
            return Err(invalid(&folder, "it has no folder `base`"));
        }
        // The user's hooks, signing and line ends must not change a case.
        let settings = [
            "user.name=eval",
            "user.email=eval@example.invalid",
            "commit.gpgSign=false",
            "core.hooksPath=none",
            "core.autocrlf=false",
        ];
        let git = |arguments: &[&str]| {
            git::run(
                git::command(scratch).args(settings.map(|setting| ["-c", setting]).concat()).args(arguments),
            )
        };
        git(&["init", "--quiet", "--initial-branch=main"])?;
        git(&[&format!("--work-tree={}", base.display()), "add", "--force", "--all"])?;
        git(&["commit", "--quiet", "--allow-empty", "--message=Base"])?;
        git(&["apply", "--cached", "--whitespace=nowarn", &folder.join("change.patch").to_string_lossy()])?;
        let requirement = Some(folder.join("requirement.md"))
            .filter(|file| file.exists())
            .map(|file| text(&file))
            .transpose()?;
        Ok((scratch.into(), Prepare { scope: Some(Scope::Staged), requirement, ..Prepare::default() }))
    }
}

fn text(file: &Path) -> Result<String> {
    File::open(file).and_then(|file| saved::read(file, FILE_BYTES)).map_err(|error| invalid(file, error))
}

pub fn json<T: DeserializeOwned>(file: &Path) -> Result<T> {
    saved::json(&text(file)?).map_err(|cause| invalid(file, cause))
}

pub fn invalid(path: &Path, cause: impl std::fmt::Display) -> Problem {
    Problem::new(
        Code::INVALID_DATASET,
        format!("{}: {cause}", path.display()),
        "the manual's page on measuring a reviewer has both layouts",
    )
}
