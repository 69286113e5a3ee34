//! What `setup` has to know of a repository.

use domain::config::ConfigFile;
use domain::proposal::{self, Proposal};
use proto::limits::CONFIG_BYTES;
use proto::method::{InspectProject, Project};
use proto::{CONFIG_FILE, RepoPath, Result};

use crate::baseline::config_in;
use crate::ports::Sight;
use crate::{Call, Kernel};

impl Kernel {
    pub fn inspect_project(&self, call: &Call, _: InspectProject) -> Result<Project> {
        let repository = self.repository(call)?;
        let worktree = self.ports.git.worktree(&repository, call.env(), Sight::Scanned)?;
        let read = |path: &RepoPath| worktree.file_on_disk(path, CONFIG_BYTES).ok().flatten();
        let Proposal { languages, text, checks } = proposal::propose(&worktree.names_on_disk()?, |path| {
            read(path).map(|bytes| proto::saved::lossy_text(&bytes).into())
        });

        let on_default = config_in(&*worktree, worktree.default_branch()?.as_ref())?.map(|file| file.digest);
        let mut obeyed =
            self.ports.ledger.trusted_configs(&repository.common_dir)?.into_iter().chain(on_default.clone());
        let on_disk = read(&CONFIG_FILE.into()).map(|bytes| ConfigFile::parse(&bytes).digest);
        Ok(Project {
            hooks_folder: worktree.hooks_folder()?,
            root: repository.root,
            git_folder: repository.common_dir,
            languages,
            proposed_config: text,
            proposed_checks: checks,
            config_is_committed: on_default.is_some()
                || config_in(&*worktree, worktree.head()?.as_ref())?.is_some(),
            config_is_pending: on_disk.is_some_and(|own| obeyed.all(|digest| digest != own)),
        })
    }
}
