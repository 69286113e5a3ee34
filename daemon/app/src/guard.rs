//! Whether an agent may make a call of a tool. It needs no repository, and records nothing.

use proto::method::Guard;
use proto::{Code, Guarded, Problem, Result};

use crate::{Call, Kernel};

impl Kernel {
    pub fn guard(&self, call: &Call, params: Guard) -> Result<Guarded> {
        let Some(folder) = call.caller.repository.as_deref().filter(|folder| folder.is_absolute()) else {
            let message = "`repository` must be given, as an absolute path";
            return Err(Problem::new(
                Code::INVALID_ARGUMENT,
                message,
                "pass the folder that the agent works in",
            ));
        };
        let (setting, facts) = self.ports.surroundings.around(folder, call.env());
        Ok(::guard::judge(&params.tool, &setting, &*facts))
    }
}
