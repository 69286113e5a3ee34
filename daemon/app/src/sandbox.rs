//! Chooses the isolation that commands get, and `doctor`.

use proto::method::{Examine, Machine};
use proto::{Code, Isolation, Problem, Result, SandboxChoice, SandboxConfig};

use crate::{Call, Kernel};

impl Kernel {
    /// One that the user named and cannot have is an error, never a quiet step down.
    pub(crate) fn isolation(&self, config: &SandboxConfig) -> Result<Isolation> {
        let available =
            || self.ports.runner.sandboxes().iter().filter(|kind| kind.available).map(|kind| kind.isolation);
        let named = match config.isolation {
            SandboxChoice::Auto => return Ok(available().next().unwrap_or(Isolation::None)),
            SandboxChoice::None => return Ok(Isolation::None),
            SandboxChoice::Namespace => Isolation::Namespace,
            SandboxChoice::Landlock => Isolation::Landlock,
            SandboxChoice::Seatbelt => Isolation::Seatbelt,
        };
        available().find(|kind| *kind == named).ok_or_else(|| {
            let message =
                format!("your configuration asks for isolation {named}, which this machine does not give");
            Problem::new(
                Code::SANDBOX_UNAVAILABLE,
                message,
                "`agent-review doctor` says why; or set `sandbox.isolation: auto`",
            )
        })
    }

    /// Whether commands may run that nobody asked for by name.
    pub(crate) fn runs_planned_checks(&self, config: &SandboxConfig) -> bool {
        self.isolation(config).is_ok_and(|isolation| isolation != Isolation::None || config.allow_unsandboxed)
    }

    pub fn examine(&self, _: &Call, _: Examine) -> Result<Machine> {
        let config = (self.ports.user_config)()?.sandbox;
        Ok(Machine {
            isolation: self.isolation(&config).unwrap_or(Isolation::None),
            sandboxes: self.ports.runner.sandboxes().into(),
            limits: self.ports.runner.limits(&config),
            runs_planned_checks: self.runs_planned_checks(&config),
        })
    }
}

pub(crate) fn require_for_reproduction(isolation: Isolation) -> Result<()> {
    if isolation != Isolation::None {
        return Ok(());
    }
    let message = "a reproduction is a reviewer's code, and runs only in a sandbox";
    Err(Problem::new(Code::SANDBOX_UNAVAILABLE, message, "`agent-review doctor` says how to get one"))
}
