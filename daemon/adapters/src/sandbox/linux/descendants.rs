//! The processes below this one. Control groups would count them exactly, but containers, CI runners
//! and remote logins seldom delegate one; `/proc` is everywhere.

use std::collections::HashMap;

use procfs::process::{Process, Stat, all_processes};
use proto::ResourceLimits;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};

fn all() -> Vec<Stat> {
    let mut by_parent: HashMap<i32, Vec<Stat>> = HashMap::new();
    for stat in all_processes().into_iter().flatten().filter_map(|process| process.ok()?.stat().ok()) {
        by_parent.entry(stat.ppid).or_default().push(stat);
    }
    let mut found = by_parent.remove(&getpid().as_raw_pid()).unwrap_or_default();
    let mut visited = 0;
    while let Some(parent) = found.get(visited) {
        found.extend(by_parent.remove(&parent.pid).unwrap_or_default());
        visited += 1;
    }
    found
}

/// Which limit they have passed, if any.
pub fn excess(limits: &ResourceLimits) -> Option<String> {
    let all = all();
    let tasks: u64 = all.iter().map(|stat| stat.num_threads.unsigned_abs()).sum();
    if let Some(most) = limits.processes.filter(|most| tasks > *most) {
        return Some(format!("it had more than {most} processes and threads, the limit `sandbox.processes`"));
    }
    let most = limits.memory_mib?;
    let resident = |stat: &Stat| stat.rss * rustix::param::page_size() as u64;
    // Forked processes share pages. Their fair shares are slow to read, and so are read only in doubt.
    let share = |stat: &Stat| {
        let rollup = Process::new(stat.pid).and_then(|process| process.smaps_rollup()).ok()?;
        rollup.memory_map_rollup.iter().next()?.extension.map.get("Pss").copied()
    };
    let is_over = |bytes: &dyn Fn(&Stat) -> u64| all.iter().map(bytes).sum::<u64>() >> 20 > most;
    (is_over(&resident) && is_over(&|stat| share(stat).unwrap_or_else(|| resident(stat))))
        .then(|| format!("it used more than {most} MiB of memory, the limit `sandbox.memoryMib`"))
}

/// Ending a process hands us its children, so this repeats until there are none.
pub fn end_descendants() {
    while let Ok(reaped) = wait(WaitOptions::NOHANG) {
        if reaped.is_none() {
            let pids = all().into_iter().filter_map(|stat| Pid::from_raw(stat.pid));
            if pids.filter(|&pid| kill_process(pid, Signal::KILL).is_ok()).count() == 0 {
                return;
            }
            let _ = wait(WaitOptions::empty());
        }
    }
}
