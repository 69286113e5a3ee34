//! Whether an agent may make a call of a tool. It needs no repository, and records nothing.

use proto::method::Guard;
use proto::{Guarded, Result};

use crate::{Call, Kernel};

impl Kernel {
    pub fn guard(&self, call: &Call, params: Guard) -> Result<Guarded> {
        let (setting, facts) = self.ports.surroundings.around(call.folder()?, call.env());
        Ok(::guard::judge(&params.tool, &setting, &*facts))
    }
}
