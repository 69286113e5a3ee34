//! `trust`: shows the configuration on disk, and remembers or forgets its digest.

use domain::config::ConfigFile;
use proto::limits::{CONFIG_BYTES, TEXT_BYTES};
use proto::method::{GrantTrust, OfferedCommand, RevokeTrust, Revoked, ShowTrust, Trust};
use proto::{CONFIG_FILE, Code, MISNAMED_CONFIG_FILE, Problem, Result};

use crate::ports::{Repository, Sight, Write};
use crate::{Call, Kernel};

impl Kernel {
    pub fn show_trust(&self, call: &Call, _: ShowTrust) -> Result<Trust> {
        self.config_on_disk(call, &self.repository(call)?)
    }

    pub fn grant_trust(&self, call: &Call, params: GrantTrust) -> Result<Trust> {
        let repository = self.repository(call)?;
        let shown = self.config_on_disk(call, &repository)?;
        if shown.digest != params.digest {
            let message = format!("{CONFIG_FILE} is no longer the file that was shown");
            return Err(Problem::new(
                Code::CONFIG_CHANGED,
                message,
                "run `agent-review trust` again, and read it anew",
            ));
        }
        let write = Write::Trust { repository: repository.common_dir, config: params.digest };
        self.commit(call, vec![write], Trust { trusted: true, ..shown })
    }

    pub fn revoke_trust(&self, call: &Call, _: RevokeTrust) -> Result<Revoked> {
        let repository = self.repository(call)?.common_dir;
        let revoked = self.ports.ledger.trusted_configs(&repository)?.len();
        self.commit(call, vec![Write::RevokeTrust { repository }], Revoked { revoked })
    }

    fn config_on_disk(&self, call: &Call, repository: &Repository) -> Result<Trust> {
        let worktree = self.ports.git.worktree(repository, call.env(), Sight::Scanned)?;
        let bytes = worktree.file_on_disk(&CONFIG_FILE.into(), CONFIG_BYTES)?.ok_or_else(|| {
            let message = format!("{} has no {CONFIG_FILE}", repository.root.display());
            let hint = match worktree.file_on_disk(&MISNAMED_CONFIG_FILE.into(), CONFIG_BYTES) {
                Ok(Some(_)) => "rename its config.yml to config.yaml",
                _ => "`agent-review setup` writes one that fits the project",
            };
            Problem::new(Code::CONFIG_NOT_FOUND, message, hint)
        })?;
        let ConfigFile { digest, parsed } = ConfigFile::parse(&bytes);
        let config = parsed?;
        let (commands, _) = domain::packs::resolve(&config, |_| true);
        let (offered, _) = domain::packs::resolve(&config, |when| {
            let bytes = worktree.file_on_disk(&when.file, TEXT_BYTES as usize).ok().flatten();
            bytes.is_some_and(|bytes| when.is_met_by(&proto::saved::lossy_text(&bytes)))
        });
        Ok(Trust {
            trusted: self.ports.ledger.trusted_configs(&repository.common_dir)?.contains(&digest),
            digest,
            text: proto::saved::with_line_feeds(&proto::saved::lossy_text(&bytes)),
            commands: offered
                .into_iter()
                .map(|command| OfferedCommand { id: command.id, argv: command.argv })
                .collect(),
            reaching_out: commands
                .into_iter()
                .filter(proto::Command::needs_consent)
                .map(|command| command.id)
                .collect(),
        })
    }
}
