//! What every call passes through: who may make it, and that a repeat gets the first reply.

use std::path::Path;

use domain::{chain, digest, review};
use proto::method::{Audience, Caller, Method};
use proto::{Bundle, Channel, Code, Digest, Problem, Result, Role};
use serde::Serialize;

use crate::Kernel;
use crate::ports::{Env, Receipt, Repository, Write};

const REQUEST_ID_BYTES: usize = 200;

/// One call, and who made it.
#[derive(Debug, Clone)]
pub struct Call {
    pub(crate) caller: Caller,
    /// The request's id and digest.
    request: Option<(String, Digest)>,
}

impl Call {
    /// The daemon's own acts, such as recording a result.
    pub(crate) fn of_daemon() -> Self {
        Self { caller: Caller { channel: Channel::Daemon, ..Caller::default() }, request: None }
    }

    /// For a call that gives the same reply however often it is made.
    pub(crate) fn without_receipt(&self) -> Self {
        Self { caller: self.caller.clone(), request: None }
    }

    /// Whether one of our commands runs the model that acts, as the shell does. A host's comes by script or MCP.
    pub(crate) fn is_by_own_model(&self) -> bool {
        self.caller.channel == Channel::Model
    }

    pub(crate) fn model(&self) -> Option<String> {
        let name = self.caller.model.as_deref().filter(|_| self.is_by_own_model())?;
        Some(proto::text::shorten(name, proto::limits::TITLE_CHARS).into_owned())
    }

    pub(crate) fn env(&self) -> &Env {
        &self.caller.env
    }

    pub(crate) fn folder(&self) -> Result<&Path> {
        self.caller.repository.as_deref().filter(|folder| folder.is_absolute()).ok_or_else(|| {
            let message = "`repository` must be given, as an absolute path";
            Problem::new(Code::INVALID_ARGUMENT, message, "pass the folder that you work in")
        })
    }

    pub(crate) fn receipt(&self, reply: &impl Serialize) -> Result<Option<Write>> {
        let Some((request_id, request)) = self.request.clone() else { return Ok(None) };
        let reply = serde_json::to_string(reply).map_err(Problem::internal)?;
        Ok(Some(Write::Receipt(Receipt { request_id, request, reply })))
    }

    /// The role to which the connection is bound, if any.
    pub(crate) fn viewer(&self, bundle: &Bundle) -> Result<Option<Role>> {
        self.caller.bound_role.as_deref().map(|role| review::resolve_role(bundle, role)).transpose()
    }

    /// The role that `typed` names, if this connection may act as it.
    pub(crate) fn acting_as(&self, bundle: &Bundle, typed: &str) -> Result<Role> {
        let role = review::resolve_role(bundle, typed)?;
        match self.viewer(bundle)? {
            Some(bound) if bound != role => Err(Problem::new(
                Code::NOT_PERMITTED,
                format!("this connection is bound to role {bound}, and cannot act as {role}"),
                format!("use role `{bound}`"),
            )),
            _ => Ok(role),
        }
    }
}

pub(crate) fn admit(caller: &Caller, audience: Audience, what: &str) -> Result<()> {
    let (who, hint) = match (&caller.bound_role, audience) {
        (Some(_), Audience::Coordinator | Audience::User) => {
            ("a connection bound to a role", "submit your findings, and leave the rest to the coordinator")
        }
        (None, Audience::User) if caller.channel == Channel::Mcp => {
            ("MCP", "ask the user to do this in a terminal")
        }
        _ => return Ok(()),
    };
    Err(Problem::new(Code::NOT_PERMITTED, format!("{what} is not available to {who}"), hint))
}

impl Kernel {
    /// Runs `use_case`, unless the caller may not, or this request was already answered.
    pub fn call<M: Method>(
        &self,
        caller: Caller,
        params: M,
        use_case: impl FnOnce(&Self, &Call, M) -> Result<M::Reply>,
    ) -> Result<M::Reply> {
        admit(&caller, M::AUDIENCE, M::NAME)?;
        let Some(id) = caller.request_id.clone() else {
            return use_case(self, &Call { caller, request: None }, params);
        };
        if id.is_empty() || id.len() > REQUEST_ID_BYTES {
            let message = format!("`requestId` must have 1 to {REQUEST_ID_BYTES} bytes");
            return Err(Problem::new(Code::INVALID_ARGUMENT, message, "use a random UUID"));
        }
        let request = digest::of(&(
            M::NAME,
            &params,
            &caller.repository.as_deref().map(Path::to_string_lossy),
            &caller.bound_role,
        ));
        // A retry that overtakes its original waits for it.
        let _turn = self.requests.enter(&id);
        match self.ports.ledger.receipt(&id)? {
            Some(receipt) if receipt.request == request => chain::parse(&receipt.reply),
            Some(_) => Err(Problem::new(
                Code::REQUEST_ID_REUSED,
                format!("`requestId` {id} was already used for a different request"),
                "give each new request an id of its own",
            )),
            None => use_case(self, &Call { caller, request: Some((id.clone(), request)) }, params),
        }
    }

    /// The worktree from which the call was made.
    pub(crate) fn repository(&self, call: &Call) -> Result<Repository> {
        self.ports.git.locate(call.folder()?, call.env())
    }

    /// The same or a bare repository, for a call that reads only commits.
    pub(crate) fn history(&self, call: &Call) -> Result<Repository> {
        self.ports.git.locate_history(call.folder()?, call.env())
    }
}
