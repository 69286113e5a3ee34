//! Closes the ways out that neither mounts nor Landlock govern.

use std::collections::BTreeMap;
use std::error::Error;
use std::io;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::sandbox::during;

/// The user's key rings are inherited, and io_uring makes system calls that no filter sees.
const ABSENT: [i64; 4] =
    [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key, libc::SYS_io_uring_setup];

/// x86-64 has a second number for each call.
const X32: i64 = 0x4000_0000;

pub fn enter(may_open_network_sockets: bool, may_open_unix_sockets: bool) -> io::Result<()> {
    let apply = || {
        refuse(ABSENT.map(|call| (call, Vec::new())).into(), libc::ENOSYS)?;
        let family =
            |test, family: i32| SeccompCondition::new(0, SeccompCmpArgLen::Dword, test, family as u64);
        let mut refused = Vec::new();
        if !may_open_network_sockets {
            refused.push(SeccompRule::new(vec![
                family(SeccompCmpOp::Ne, libc::AF_UNIX)?,
                family(SeccompCmpOp::Ne, libc::AF_NETLINK)?,
            ])?);
        }
        if !may_open_unix_sockets {
            // One of a pair of datagram sockets can still be sent from to any address.
            let is_datagram = SeccompCondition::new(
                1,
                SeccompCmpArgLen::Dword,
                SeccompCmpOp::MaskedEq(0b110),
                libc::SOCK_DGRAM as u64,
            )?;
            refuse(
                [(libc::SYS_socketpair, vec![SeccompRule::new(vec![is_datagram])?])].into(),
                libc::ENETDOWN,
            )?;
            refused.push(SeccompRule::new(vec![family(SeccompCmpOp::Eq, libc::AF_UNIX)?])?);
        }
        // An error that nothing else gives, by which a run that needed a socket is told from a failure.
        if refused.is_empty() { Ok(()) } else { refuse([(libc::SYS_socket, refused)].into(), libc::ENETDOWN) }
    };
    apply().map_err(during("entering seccomp"))
}

fn refuse(mut calls: BTreeMap<i64, Vec<SeccompRule>>, error: i32) -> Result<(), Box<dyn Error>> {
    if cfg!(target_arch = "x86_64") {
        calls.extend(calls.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let filter = SeccompFilter::new(
        calls,
        SeccompAction::Allow,
        SeccompAction::Errno(error as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
