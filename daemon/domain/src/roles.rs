//! The four built-in points of view: what each is asked, and what it is shown first.

use std::sync::LazyLock;

use proto::{Baseline, ChangedFile, FileStatus, PANEL_ROLES, Role};
use regex::Regex;

use crate::patterns::pattern;
use crate::purpose::{is_manifest, is_prose, is_test};

pub struct Viewpoint {
    pub name: &'static str,
    pub charge: &'static str,
    /// Files that come first, with more of their surroundings.
    pub is_focus: fn(&ChangedFile) -> bool,
    /// Lines on each side of a hunk whose function is not known: in files of the focus, and in the rest.
    pub margins: (usize, usize),
    pub subject: Subject,
}

/// What a role is shown around the diff.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Behaviour,
    Exposure,
    Structure,
    Tests,
}

const VIEWPOINTS: [Viewpoint; 4] = [
    Viewpoint {
        name: "correctness",
        charge: "Decide whether the change does what is required of it. Trace each changed path with empty, \
                 boundary and failing inputs. Look for wrong conditions, lost errors, state left half \
                 updated, races, retries that repeat an effect, and callers whose assumptions no longer hold.",
        is_focus: |file| !is_test(&file.path) && !is_prose(&file.path),
        margins: (15, 3),
        subject: Subject::Behaviour,
    },
    Viewpoint {
        name: "security",
        charge: "Decide what an attacker gains from the change. Follow untrusted input to queries, commands, \
                 paths, templates and deserializers. Look for missing authentication or authorisation, \
                 exposed secrets, weak cryptography, widened permissions and risky dependencies. Name the \
                 input that reaches the flaw.",
        is_focus: |file| SENSITIVE.is_match(&file.path.text()) || is_manifest(&file.path),
        margins: (15, 6),
        subject: Subject::Exposure,
    },
    Viewpoint {
        name: "architecture",
        charge: "Decide whether the change fits the system. Look at what each file now depends on, what became \
                 public, and which interfaces or stored formats changed under their users. Look for crossed \
                 layers, duplicated logic, and one job spread over many places. Leave matters of taste alone.",
        is_focus: |file| file.status != FileStatus::Modified || is_manifest(&file.path),
        margins: (5, 3),
        subject: Subject::Structure,
    },
    Viewpoint {
        name: "test",
        charge: "Decide whether the tests would notice if this change were wrong. Look for changed behaviour \
                 and acceptance criteria that no test reaches, assertions that cannot fail, tests that were \
                 deleted, skipped or loosened, and dependence on time, order or the network.",
        is_focus: |file| is_test(&file.path),
        margins: (15, 4),
        subject: Subject::Tests,
    },
];

const PANEL: [Viewpoint; 2] = [
    Viewpoint {
        name: PANEL_ROLES[0],
        charge: "Decide what the change omits. Take the requirement apart, and find each part in the code. Look \
                 for cases, callers, migrations, settings, tests and documents that it calls for and that are \
                 missing, and for stubs that stand in for work. Cite the place where the missing thing belongs.",
        ..VIEWPOINTS[0]
    },
    Viewpoint {
        name: PANEL_ROLES[1],
        charge: "Attack the change: assume that it is wrong, and find the input, order of events, failure or \
                 load that shows it. Report only an attack that you can spell out step by step.",
        ..VIEWPOINTS[0]
    },
];

/// The role whose surroundings an extra role gets, unless it names another.
pub const DEFAULT_LIKENESS: &str = "correctness";

pub fn built_in() -> impl Iterator<Item = Role> {
    VIEWPOINTS.iter().map(|viewpoint| Role::new(viewpoint.name))
}

pub fn all(baseline: &Baseline, has_panel: bool) -> Vec<Role> {
    let mut all: Vec<Role> =
        built_in().chain(baseline.policies.roles.iter().map(|role| role.name.clone())).collect();
    PANEL_ROLES
        .iter()
        .filter(|_| has_panel)
        .for_each(|seat| crate::review::push_new(&mut all, Role::new(*seat)));
    all
}

pub fn is_same(a: &Role, b: &Role) -> bool {
    a.as_str().eq_ignore_ascii_case(b.as_str())
}

pub fn viewpoint(role: &Role) -> Option<&'static Viewpoint> {
    VIEWPOINTS.iter().chain(&PANEL).find(|viewpoint| viewpoint.name == role.as_str())
}

static SENSITIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)auth|login|session|token|secret|passw|crypt|permission|polic|admin|pay|billing|upload|sql|quer|route|handler|controller|view|middleware|docker|workflows/|\.env|\.agent-review/",
    )
});

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_viewpoint_has_a_name_and_a_charge_of_its_own() {
        let all = || VIEWPOINTS.iter().chain(&PANEL);
        assert_eq!(all().map(|viewpoint| viewpoint.name).collect::<HashSet<_>>().len(), 6);
        assert_eq!(all().map(|viewpoint| viewpoint.charge).collect::<HashSet<_>>().len(), 6);
    }
}
