//! The data layout of AACR-Bench (alibaba/aacr-bench): pull requests, with the comments that they deserve.

use std::path::{Path, PathBuf};

use proto::method::Prepare;
use proto::{Result, Side};
use serde::Deserialize;

use super::cases::{self, Case, Change, Known, Source, invalid};
use crate::git;

pub const FILE: &str = "positive_samples.json";
const SITE: &str = "https://github.com/";

#[derive(Deserialize)]
struct Sample {
    /// The base, despite its name.
    source_commit: String,
    target_commit: String,
    #[serde(rename = "githubPrUrl")]
    url: String,
    comments: Vec<Comment>,
}

#[derive(Deserialize)]
struct Comment {
    note: String,
    path: String,
    side: Option<String>,
    from_line: Option<usize>,
    to_line: Option<usize>,
}

pub struct PullRequest {
    clone: PathBuf,
    /// Present if it may be fetched from.
    origin: Option<String>,
    commits: [String; 2],
}

pub fn cases(file: &Path, source: &Source) -> Result<Vec<Case>> {
    let clones = source.repositories.clone().unwrap_or_else(|| file.with_file_name("repositories"));
    let case = |Sample { source_commit, target_commit, url, comments }| {
        // These become a path and Git's arguments.
        let is_name = |part: &&str| {
            part.contains(|c| c != '.')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let parts: Vec<&str> =
            url.strip_prefix(SITE).unwrap_or_default().split('/').take_while(is_name).collect();
        let commits = [source_commit, target_commit];
        let are_ids = commits.iter().all(|id| id.len() >= 40 && id.chars().all(|c| c.is_ascii_hexdigit()));
        let ([owner, name, "pull", number, ..], true) = (&parts[..], are_ids) else {
            return Err(invalid(
                file,
                format!("`{}` is no pull request with two full commit ids", proto::text::shorten(&url, 200)),
            ));
        };
        let origin = source.fetches.then(|| format!("{SITE}{owner}/{name}"));
        Ok(Case {
            name: format!("{owner}/{name}#{number}"),
            known: comments.into_iter().map(known).collect(),
            change: Change::PullRequest(PullRequest {
                clone: clones.join(owner).join(name),
                origin,
                commits,
            }),
        })
    };
    cases::json::<Vec<Sample>>(file)?.into_iter().map(case).collect()
}

fn known(Comment { note, path, side, from_line, to_line }: Comment) -> Known {
    let side =
        if side.is_some_and(|side| side.eq_ignore_ascii_case("left")) { Side::Base } else { Side::Candidate };
    Known { path: path.into(), line: from_line, end_line: to_line, side, note }
}

impl PullRequest {
    pub fn set_up(&self) -> Result<(PathBuf, Prepare)> {
        let (Self { clone, origin, .. }, [base, head]) = (self, &self.commits);
        let git = |arguments: &[&str]| git::run(git::command(clone).args(arguments));
        let has = |id: &String| clone.join(".git").exists() && git(&["cat-file", "-e", id]).is_ok();
        if !self.commits.iter().all(has) {
            let origin = origin
                .as_ref()
                .ok_or_else(|| invalid(clone, "it is no clone with both commits; `--fetch` gets them"))?;
            std::fs::create_dir_all(clone).map_err(|error| invalid(clone, error))?;
            git(&["init", "--quiet"])?;
            // With refs, the next fetch leaves out the history that this one brought.
            let [base, head] = [base, head].map(|id| format!("{id}:refs/eval/{id}"));
            git(&["fetch", "--quiet", origin, &base, &head])?;
        }
        Ok((
            clone.clone(),
            Prepare { base: Some(base.clone()), head: Some(head.clone()), ..Prepare::default() },
        ))
    }
}
