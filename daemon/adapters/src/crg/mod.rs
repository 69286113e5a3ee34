//! Provider `crg`: the program code-review-graph, run on a private copy of the snapshot.
//!
//! CRG writes and deletes files in the tree that it is given, so it never sees the user's. Its formats
//! stay inside this module.

mod changed;
mod copy;
mod graph;
mod links;
mod program;
mod server;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use app::ports::{Analyser, Subject};
use proto::{Code, Impact, Problem, Result};
use serde::Deserialize;
use walkdir::WalkDir;

use self::copy::{Files, Held};
use self::graph::Graph;
use self::program::{POLL, Program};
use crate::{files, storage};

/// For one review, waiting included. A first build of Django takes about two minutes on one core.
const TIMEOUT: Duration = Duration::from_secs(15 * 60);

pub struct Crg {
    /// Holds one site for each worktree. Its path has no link in it, since CRG answers with real paths.
    folder: PathBuf,
}

impl Crg {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }
}

impl Analyser for Crg {
    fn impact(&self, subject: &Subject) -> Result<Impact> {
        let objects = (subject.objects)()?;
        let candidate = copy::candidate(&*objects, subject)?;
        let installation = program::find(subject.env, &subject.repository.root, &candidate)?;
        if subject.files.is_empty() {
            return Ok(Impact::default());
        }
        // A graph holds absolute paths, so a worktree keeps its place.
        let key = domain::digest::of_bytes(subject.repository.git_dir.as_os_str().as_encoded_bytes());
        let site = Site(self.folder.join(&key.as_str()["sha256:".len()..][..16]));
        let deadline = Instant::now() + TIMEOUT;
        let program = Program { turn: site.take_turn(deadline)?, installation, site: &site, deadline };

        let fill = |earlier, wanted: &Files| copy::fill(&site.tree(), earlier, wanted, &*objects);
        let updated = site.take_record().map(|earlier| {
            let since = earlier.commit.clone();
            let held = fill(Some(earlier), &candidate)?;
            if held.commit != since {
                program.run(&["update", "--skip-flows", "--base", &since])?;
            }
            verify(&program, held)
        });
        let held = match updated {
            Some(Ok(held)) => held,
            Some(Err(problem)) if Instant::now() >= deadline => return Err(problem),
            // Whatever spoiled the earlier graph, such as another version of CRG, a new one is free of it.
            Some(Err(_)) | None => {
                site.reset()?;
                let held = fill(None, &candidate)?;
                program.run(&["build", "--skip-flows"])?;
                verify(&program, held)?
            }
        };
        site.keep_record(&held)?;
        links::impact(&mut Graph::open(&program)?, subject.files, &*objects)
    }

    fn clear(&self) -> Result<u64> {
        let mut freed = 0;
        for site in fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|site| site.path()) {
            let found = WalkDir::new(&site).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
            freed += found.filter(|file| file.is_file()).map(|file| file.len()).sum::<u64>();
            files::remove(&site).map_err(storage(&site))?;
        }
        Ok(freed)
    }
}

/// CRG answers from a stale or half-built graph without a word, so it is asked which one it has.
fn verify(program: &Program, held: Held) -> Result<Held> {
    #[derive(Deserialize)]
    struct Status {
        nodes: u64,
        built_at_commit: Option<String>,
        build_incomplete: bool,
    }
    let status: Status = serde_json::from_slice(&program.run(&["status", "--json"])?)
        .map_err(|error| failed(format!("its status cannot be read: {error}")))?;
    match status {
        Status { build_incomplete: true, .. } => Err(failed("it left its graph incomplete")),
        Status { nodes: 0, .. } => Err(Problem::new(
            Code::PROVIDER_FAILED,
            "code-review-graph found no code that it reads in the snapshot",
            "use provider `native` or `basic`",
        )),
        Status { built_at_commit, .. } if built_at_commit.as_ref() == Some(&held.commit) => Ok(held),
        Status { .. } => Err(failed("its graph is not of this snapshot")),
    }
}

/// The folder with all that CRG reads and writes for one worktree.
struct Site(PathBuf);

impl Site {
    fn tree(&self) -> PathBuf {
        self.0.join("tree")
    }

    fn data(&self) -> PathBuf {
        self.0.join("data")
    }

    /// Where CRG runs. It starts `python -c`, which would import a reviewed module from the copy.
    fn private(&self) -> PathBuf {
        self.0.join("private")
    }

    fn record(&self) -> PathBuf {
        self.0.join("held.json")
    }

    /// The turn lasts as long as the file is open.
    fn take_turn(&self, deadline: Instant) -> Result<File> {
        let path = self.0.join("lock");
        let open = || File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let lock = fs::create_dir_all(self.private()).and_then(|()| open()).map_err(storage(&path))?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(POLL),
                Err(TryLockError::WouldBlock) => return Err(timed_out()),
                Err(TryLockError::Error(error)) => return Err(storage(&path)(error)),
            }
        }
    }

    /// It is gone while the copy and the graph may disagree, so that a broken run is followed by a build.
    fn take_record(&self) -> Option<Held> {
        let bytes = fs::read(self.record()).ok()?;
        fs::remove_file(self.record()).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    fn keep_record(&self, held: &Held) -> Result<()> {
        let bytes = serde_json::to_vec(held).map_err(Problem::internal)?;
        fs::write(self.record(), bytes).map_err(storage(&self.record()))
    }

    fn reset(&self) -> Result<()> {
        let empty = |folder: &Path| files::remove(folder).and_then(|()| fs::create_dir(folder));
        [self.tree(), self.data()].iter().try_for_each(|folder| empty(folder).map_err(storage(folder)))
    }
}

fn failed(cause: impl std::fmt::Display) -> Problem {
    Problem::new(
        Code::PROVIDER_FAILED,
        format!("code-review-graph failed: {cause}"),
        "reinstall it with `pip install code-review-graph==2.3.9`, or use provider `native`",
    )
}

fn timed_out() -> Problem {
    Problem::new(
        Code::PROVIDER_FAILED,
        format!("code-review-graph gave no answer within {} minutes", TIMEOUT.as_secs() / 60),
        "use provider `native` for a repository of this size",
    )
}
