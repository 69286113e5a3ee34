//! Looking after the state: backups, and letting go of what nobody uses.

use std::time::Duration;

use proto::method::{BackUp, BackedUp};
use proto::{Code, Problem, Result};

use crate::{Call, Kernel};

impl Kernel {
    pub fn back_up(&self, _: &Call, params: BackUp) -> Result<BackedUp> {
        if !params.folder.is_absolute() {
            return Err(Problem::new(
                Code::INVALID_ARGUMENT,
                "`folder` must be an absolute path",
                "name a folder that does not exist yet",
            ));
        }
        // The ledger goes first: every object that it names is then already in the stores.
        let reviews = self.ports.ledger.back_up(&params.folder)?;
        self.ports.git.back_up(&params.folder)?;
        Ok(BackedUp { folder: params.folder, reviews })
    }

    pub fn has_queued_work(&self) -> bool {
        self.queue.len() > 0
    }

    /// To be called now and then. Says for how long the user wants an idle daemon kept, if not for ever.
    pub fn tidy(&self) -> Option<Duration> {
        self.ports.git.release_idle();
        let seconds = (self.ports.user_config)().unwrap_or_default().daemon.idle_seconds;
        (seconds > 0).then(|| Duration::from_secs(seconds.into()))
    }
}
