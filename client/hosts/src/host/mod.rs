//! The coding hosts. A new one is a module here, and a row of [`HOSTS`].

mod claude;
mod codex;
mod cursor;
mod gemini;
mod openclaw;
mod opencode;
mod vscode;

use std::path::PathBuf;
use std::pin::Pin;

use crate::gate::Dialect;
use crate::part::{Need, Part};
use crate::{Approval, Plan, Site};

pub static HOSTS: [Host; 8] = [
    codex::HOST,
    claude::HOST,
    gemini::HOST,
    opencode::OPENCODE,
    opencode::KILO,
    openclaw::HOST,
    cursor::HOST,
    vscode::HOST,
];

/// They decide which daemon is reached, and some hosts withhold them from a server.
const DAEMON_VARIABLES: [&str; 3] = [home::HOME_VARIABLE, "XDG_STATE_HOME", "XDG_CONFIG_HOME"];

type AskApproval = fn(&Site) -> Pin<Box<dyn Future<Output = Approval> + '_>>;

pub struct Host {
    /// As `--host` takes it.
    pub name: &'static str,
    pub title: &'static str,
    /// One of these on `PATH`, or its `folder`, shows that it is installed.
    programs: &'static [&'static str],
    /// Holds the user's settings.
    folder: fn(&Site) -> PathBuf,
    pub(crate) parts: fn(&Site) -> Vec<Part>,
    /// What `--gate` adds: the hooks, the verifier and `evolve`.
    pub(crate) gate: fn(&Site) -> Vec<Part>,
    pub(crate) dialect: Dialect,
    /// What the user has to know, or still has to do, for the gate.
    pub(crate) gate_advice: Option<&'static str>,
    /// For a host that may skip the gate without a word.
    pub(crate) gate_approval: Option<AskApproval>,
    /// The setting that keeps all its hooks from running, if one does.
    pub(crate) hooks_off: fn(&Site) -> Option<String>,
    /// What the skill has to tell a coordinator about starting a reviewer there.
    pub(crate) delegation: Option<&'static str>,
    /// The only variables that it passes on to a server. Absent if it passes all.
    pub(crate) passes: Option<&'static [&'static str]>,
    /// What the user has to know, or still has to do in the host.
    pub(crate) advice: fn(&Site) -> Option<&'static str>,
    /// For a host whose reviewers only a hook keeps read-only.
    pub(crate) hook_approval: Option<AskApproval>,
}

impl Host {
    /// For the fields that most hosts leave alone.
    const PLAIN: Self = Self {
        name: "",
        title: "",
        programs: &[],
        folder: |site| site.home.clone(),
        parts: |_| Vec::new(),
        gate: |_| Vec::new(),
        dialect: Dialect::Claude,
        gate_advice: None,
        gate_approval: None,
        hooks_off: |_| None,
        delegation: None,
        passes: None,
        advice: |_| None,
        hook_approval: None,
    };

    pub fn named(name: &str) -> Option<&'static Self> {
        HOSTS.iter().find(|host| host.name.eq_ignore_ascii_case(name))
    }

    /// Even in part.
    pub(crate) fn has_gate(&self, site: &Site) -> bool {
        let mut removal = Plan::new(site);
        (self.gate)(site)
            .iter()
            .filter(|part| part.need == Need::Sole)
            .for_each(|part| removal.remove("", part));
        !removal.steps.is_empty()
    }

    /// With the gate's, if it is wanted or already there.
    pub(crate) fn all_parts(&self, site: &Site, wants_gate: bool) -> Vec<Part> {
        let gate = if wants_gate || self.has_gate(site) { (self.gate)(site) } else { Vec::new() };
        Part::joined((self.parts)(site), gate)
    }

    pub(crate) fn is_installed(&self, site: &Site) -> bool {
        (self.folder)(site).is_dir() || self.programs.iter().any(|program| which::which(program).is_ok())
    }
}
