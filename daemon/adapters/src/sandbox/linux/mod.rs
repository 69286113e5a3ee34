//! Linux: namespaces where the system allows them, and Landlock where it does not.

mod descendants;
pub mod git_settings;
mod landlock;
mod mounts;
mod namespace;
mod seccomp;

use std::{fs, io};

use procfs::Current;
use proto::Isolation;
use rustix::process::{self, DumpableBehavior, Resource, Signal};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

pub use self::descendants::{end_descendants, excess};
use super::{Plan, init};

pub const KINDS: &[Isolation] = &[Isolation::Namespace, Isolation::Landlock];

pub fn describe(kind: Isolation) -> String {
    match kind {
        Isolation::Namespace => {
            "the snapshot at the repository's own path, a private loopback, and no sight of other processes"
                .into()
        }
        _ => landlock::describe(),
    }
}

pub fn advise(kind: Isolation) -> String {
    let is = |setting: &str, value: &str| {
        fs::read_to_string(format!("/proc/sys/{setting}")).is_ok_and(|text| text.trim() == value)
    };
    let advice = match kind {
        Isolation::Landlock => "use Linux 6.2 or newer, with `landlock` in the kernel's `lsm=` list",
        _ if is("kernel/apparmor_restrict_unprivileged_userns", "1") => {
            "give agent-reviewd an AppArmor profile with the rule `userns,`, or run \
             `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
        }
        _ if is("kernel/unprivileged_userns_clone", "0") => {
            "run `sudo sysctl kernel.unprivileged_userns_clone=1`"
        }
        _ if is("user/max_user_namespaces", "0") => "run `sudo sysctl user.max_user_namespaces=10000`",
        _ => {
            "use Linux 5.12 or newer, outside any other sandbox; a container must allow user namespaces and leave /proc unmasked"
        }
    };
    format!("{advice}; then run `agent-review daemon restart`")
}

/// The machine's memory.
pub fn memory_mib() -> Option<u64> {
    procfs::Meminfo::current().ok().map(|memory| memory.mem_total >> 20)
}

pub fn prepare_supervisor(plan: &Plan) -> io::Result<()> {
    // From here on an orphaned descendant becomes our child, rather than the system's.
    process::set_child_subreaper(Some(process::getpid()))?;
    if plan.isolation == Isolation::Namespace { namespace::open() } else { Ok(()) }
}

pub fn confine(plan: &Plan) -> io::Result<()> {
    // Should memory run out between two looks of the supervisor, the kernel ends the command first.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    // The kernel counts the user's tasks: in a namespace the command's alone, and elsewhere all of them.
    let others = if plan.isolation == Isolation::Namespace {
        0
    } else {
        procfs::LoadAverage::current().map_or(0, |load| load.max)
    };
    let mut may_open_unix_sockets = true;
    match plan.isolation {
        Isolation::Namespace => namespace::enter(plan)?,
        Isolation::Landlock => may_open_unix_sockets = landlock::enter(plan)?.confines_sockets,
        Isolation::Seatbelt | Isolation::None => {}
    }
    // A fork bomb is faster than the supervisor. Below this, the supervisor gives the clearer answer.
    plan.limits
        .processes
        .map_or(Ok(()), |most| init::lower(Resource::Nproc, 2 * most + u64::from(others)))?;
    if plan.isolation != Isolation::None {
        // With no new privileges, which seccomp sets, not even root regains these by starting a program.
        let none = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        seccomp::enter(plan.isolation == Isolation::Namespace || plan.has_network, may_open_unix_sockets)?;
    }
    // The command must not reach our line to the supervisor through `/proc`.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?)
}
