//! Landlock confines files where there are no namespaces. It can neither move a path nor hide one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

use crate::sandbox::{Access, Plan, during};

/// Before this version, any file could be truncated.
const OLDEST: ABI = ABI::V3;
const NEWEST: ABI = ABI::V9;

pub struct Entered {
    /// Whether the kernel itself keeps the command from the sockets outside its folders.
    pub confines_sockets: bool,
}

pub fn describe() -> String {
    let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let lacks = [
        (!confines_sockets()).then_some("; on this kernel, commands cannot use Unix sockets"),
        strict()
            .scope(Scope::Signal)
            .is_err()
            .then_some("; on this kernel, commands can signal your other processes"),
    ];
    let lacks: String = lacks.into_iter().flatten().collect();
    format!(
        "files and network are confined; there is no private loopback, and paths cannot be remapped{lacks}"
    )
}

fn confines_sockets() -> bool {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::ResolveUnix)
        .is_ok()
}

pub fn enter(plan: &Plan) -> io::Result<Entered> {
    restrict(plan).map_err(during("entering Landlock"))?;
    Ok(Entered { confines_sockets: confines_sockets() })
}

/// For good, and for no other thread.
pub fn confine_thread(folder: &Path) -> io::Result<()> {
    let all = AccessFs::from_all(OLDEST);
    let restrict = || {
        let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all)?;
        rules.create()?.add_rules(path_beneath_rules([folder], all))?.restrict_self()
    };
    restrict().map(drop).map_err(during("entering Landlock"))
}

fn restrict(plan: &Plan) -> Result<(), RulesetError> {
    let (read, all) = (AccessFs::from_read(NEWEST), AccessFs::from_all(NEWEST));
    let mut rules = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(all)?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        // Landlock denies the private parts of other processes by itself.
        .add_rules(path_beneath_rules(["/proc", "/dev/random", "/dev/urandom"], read))?
        .add_rules(path_beneath_rules(["/dev/null", "/dev/zero", "/dev/full"], all))?;
    for grant in &plan.grants {
        let access: BitFlags<AccessFs> = match grant.access {
            Access::Link => continue,
            Access::Read | Access::Layered | Access::Protected => read,
            Access::Connect => read | AccessFs::ResolveUnix,
            Access::Write => all,
        };
        rules = rules.add_rules(path_beneath_rules(around(&grant.source, &plan.hidden), access))?;
    }
    rules.restrict_self().map(drop)
}

/// Rules only ever add rights, so a folder with something hidden in it is granted piece by piece.
fn around(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if !hidden.iter().any(|hidden| hidden.starts_with(path)) {
        return vec![path.into()];
    }
    let is_hidden = hidden.iter().any(|hidden| hidden == path);
    let children = fs::read_dir(path).into_iter().flatten().flatten().filter(|_| !is_hidden);
    let children = children.filter(|child| child.file_type().is_ok_and(|kind| !kind.is_symlink()));
    children.flat_map(|child| around(&child.path(), hidden)).collect()
}
