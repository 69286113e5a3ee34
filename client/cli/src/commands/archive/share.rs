//! `share`: archives as Git refs. A ref is named by its content and never moves, so nobody forces a push.

use std::collections::HashSet;

use proto::limits::ARCHIVE_BYTES;
use proto::method::{Exported, Flaw, FlawCode, Import, ImportEffect, Imported, SHARED_REFS, Verification};
use proto::{Code, Problem, Result, WarningCode};
use rpc::Client;
use serde::Serialize;

use super::Staging;
use super::git::{self, Git};
use crate::arguments::ShareCommand;
use crate::output::Output;
use crate::{Exit, view};

/// The only file of a shared commit.
const FILE: &str = "review.tar";

#[derive(Serialize)]
pub struct Pushed {
    #[serde(flatten)]
    pub exported: Exported,
    pub remote: String,
    #[serde(rename = "ref")]
    pub name: String,
}

#[derive(Serialize)]
pub struct Fetched {
    pub remote: String,
    pub reviews: Vec<Arrival>,
    /// How many refs were left alone, since this clone has them.
    pub known: usize,
}

#[derive(Serialize)]
pub struct Arrival {
    #[serde(rename = "ref")]
    pub name: String,
    #[serde(flatten)]
    pub imported: Imported,
}

pub async fn run(client: &Client, output: Output, command: ShareCommand) -> Result<Exit> {
    let (git, staged) = (Git::of(client), Staging::new()?);
    git.text(&["rev-parse", "--git-dir"]).map_err(|problem| Problem {
        code: Code::NOT_A_REPOSITORY,
        hint: "run this inside a Git working tree, or name one with `--repository`".into(),
        ..problem
    })?;
    match command {
        ShareCommand::Push { review, remote, signing, allow_secrets } => {
            let exported = Exported { file: None, ..staged.export(client, review.id, &signing).await? };
            let mut warnings = exported.verification.warnings.iter();
            if let Some(secret) =
                warnings.find(|one| one.code == WarningCode::SECRET_IN_ARCHIVE && !allow_secrets)
            {
                let hint = "nothing was pushed; if everyone who can read the remote may see it, add `--allow-secrets`";
                return Err(Problem::new(
                    Code::SECRET_NOT_SHARED,
                    secret.message.trim_end_matches('.'),
                    hint,
                ));
            }
            let name = push(&git, &staged, &exported, &remote.remote)?;
            output.show(&Pushed { exported, remote: remote.remote, name }, view::pushed)?;
            Ok(Exit::Success)
        }
        ShareCommand::Fetch { remote, all } => {
            let fetched = fetch(client, &git, &staged, remote.remote, all).await?;
            output.show(&fetched, view::fetched)?;
            Ok(Exit::of_verdict(
                fetched.reviews.iter().all(|one| one.imported.effect != ImportEffect::Refused),
            ))
        }
    }
}

/// Hosts take a commit under any ref, and not always a blob. It names no person and no time, so one archive gives one ref.
fn push(git: &Git, staged: &Staging, exported: &Exported, remote: &str) -> Result<String> {
    let blob = git::run(git.command(&["hash-object", "-w", "--no-filters", "--"]).arg(staged.archive()))?;
    let tree = git.text_from(&["mktree"], &format!("100644 blob {blob}\t{FILE}\n"))?;
    let (id, nobody) = (&exported.review_id, "Agent Review <agent-review@invalid> 0 +0000");
    let commit = format!("tree {tree}\nauthor {nobody}\ncommitter {nobody}\n\nReview {id}\n");
    let commit = git.text_from(&["hash-object", "-w", "-t", "commit", "--stdin"], &commit)?;
    let name = format!("{SHARED_REFS}{id}/{commit:.16}");
    let alone = ["--quiet", "--no-follow-tags", "--recurse-submodules=no"];
    git.text(&[&["push"], &alone[..], &["--", remote, &format!("{commit}:{name}")]].concat())?;
    git.text(&["update-ref", &name, &commit])?;
    Ok(name)
}

async fn fetch(client: &Client, git: &Git, staged: &Staging, remote: String, all: bool) -> Result<Fetched> {
    let held = git.text(&["for-each-ref", "--format=%(objectname)\t%(refname)", SHARED_REFS])?;
    let held: HashSet<&str> = held.lines().collect();
    let offered = git.text(&["ls-remote", "--refs", "--", &remote, &format!("{SHARED_REFS}*")])?;
    let offered: Vec<&str> = offered.lines().filter(|line| parse_ref(line).is_some()).collect();
    let wanted = offered.iter().filter(|line| all || !held.contains(*line));
    let wanted: Vec<(&str, &str)> = wanted.filter_map(|line| parse_ref(line)).collect();
    if !wanted.is_empty() {
        let alone = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap="];
        let names: String = wanted.iter().flat_map(|(_, name)| [name, "\n"]).collect();
        git.text_from(&[&["fetch", "--stdin"], &alone[..], &["--", &remote]].concat(), &names)?;
    }
    let mut reviews = Vec::new();
    for (commit, name) in &wanted {
        reviews.push(Arrival { name: (*name).into(), imported: import(client, git, staged, commit).await? });
        // Only now, so that a fetch that is broken off is taken up again.
        git.text(&["update-ref", name, commit])?;
    }
    Ok(Fetched { known: offered.len() - wanted.len(), remote, reviews })
}

/// The object and the name of a ref that has the form of ours.
fn parse_ref(line: &str) -> Option<(&str, &str)> {
    let (object, name) = line.split_once('\t')?;
    let (review, content) = name.strip_prefix(SHARED_REFS)?.split_once('/')?;
    let is_hex = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    [object, review, content].into_iter().all(is_hex).then_some((object, name))
}

/// Anyone who can push can add a ref, so one bad archive must not keep the others out.
async fn import(client: &Client, git: &Git, staged: &Staging, commit: &str) -> Result<Imported> {
    let refused = |code, message: &str| Imported {
        verification: Verification { problems: vec![Flaw::new(code, message)], ..Verification::default() },
        review_id: None,
        effect: ImportEffect::Refused,
    };
    let blob = format!("{commit}:{FILE}");
    let size = git.text(&["cat-file", "-s", &blob]).ok().and_then(|size| size.parse::<u64>().ok());
    if size.is_some_and(|size| size > ARCHIVE_BYTES) {
        return Ok(refused(FlawCode::PAST_LIMIT, &format!("it is larger than {} MiB", ARCHIVE_BYTES >> 20)));
    }
    if !git.text(&["cat-file", "-t", &blob]).is_ok_and(|kind| kind == "blob") {
        return Ok(refused(FlawCode::MALFORMED, &format!("the ref holds no {FILE}")));
    }
    git.save(&["cat-file", "blob", &blob], &staged.archive())?;
    match client.call(Import { file: staged.archive() }).await {
        Err(problem) if [Code::IMPORT_CONFLICT, Code::BASE_MISSING].contains(&problem.code) => {
            Ok(refused(FlawCode::NOT_IMPORTED, &problem.message))
        }
        imported => imported,
    }
}
