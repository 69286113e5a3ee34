//! The coding hosts. A new one is a module here, and a row of [`HOSTS`].

mod claude;
pub mod codex;
mod cursor;
mod gemini;
mod openclaw;
mod opencode;
mod vscode;

use std::path::PathBuf;
use std::pin::Pin;

use crate::part::Part;
use crate::{Approval, Site};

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
        delegation: None,
        passes: None,
        advice: |_| None,
        hook_approval: None,
    };

    pub fn named(name: &str) -> Option<&'static Self> {
        HOSTS.iter().find(|host| host.name.eq_ignore_ascii_case(name))
    }

    pub(crate) fn is_installed(&self, site: &Site) -> bool {
        (self.folder)(site).is_dir() || self.programs.iter().any(|program| which::which(program).is_ok())
    }
}
