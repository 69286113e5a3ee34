//! A private world: its own users, processes, network and mounts.

use std::{fs, io};

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketType, recv, send, socket};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::mounts;
use crate::sandbox::{Plan, during};

/// In the supervisor: its next child will be the first process of a new namespace, and root in it.
pub fn open() -> io::Result<()> {
    become_user(UnshareFlags::NEWPID, [0, 0])
}

/// In that child.
pub fn enter(plan: &Plan) -> io::Result<()> {
    let outside = |map: &str| {
        let text = fs::read_to_string(format!("/proc/self/{map}"))?;
        text.split_whitespace()
            .nth(1)
            .and_then(|id| id.parse().ok())
            .ok_or(io::Error::from(io::ErrorKind::InvalidData))
    };
    let own_ids = [outside("uid_map")?, outside("gid_map")?];
    unshare(UnshareFlags::NEWNS | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS)?;
    if !plan.has_network {
        unshare(UnshareFlags::NEWNET)?;
        raise_loopback().map_err(during("starting the private loopback"))?;
    }
    mounts::build(plan)?;
    // The command gets the user's own number back, in a namespace that has no say over the mounts.
    become_user(UnshareFlags::empty(), own_ids)
}

fn become_user(also: UnshareFlags, [user, group]: [u32; 2]) -> io::Result<()> {
    let maps = [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{user} {} 1", geteuid().as_raw())),
        ("gid_map", format!("{group} {} 1", getegid().as_raw())),
    ];
    unshare(UnshareFlags::NEWUSER | also)?;
    maps.iter().try_for_each(|(name, text)| {
        fs::write(format!("/proc/self/{name}"), text).map_err(during(format!("writing {name}")))
    })
}

#[expect(unsafe_code)]
fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: only `FILES` can invalidate what another thread holds, and no caller passes it.
    unsafe { unshare_unsafe(flags) }.map_err(during("creating a namespace"))
}

/// `ip link set lo up`, as one netlink request.
fn raise_loopback() -> io::Result<()> {
    const LOOPBACK_INDEX: u32 = 1;
    let up = (libc::IFF_UP as u32).to_ne_bytes();
    let flags = ((libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16).to_ne_bytes();
    let header: [&[u8]; 4] = [&32_u32.to_ne_bytes(), &libc::RTM_NEWLINK.to_ne_bytes(), &flags, &[0; 8]];
    let link = [[0; 4], LOOPBACK_INDEX.to_ne_bytes(), up, up];

    let kernel = socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    send(&kernel, &[header.concat(), link.concat()].concat(), SendFlags::empty())?;
    let mut reply = [0; 20];
    recv(&kernel, &mut reply, RecvFlags::empty())?;
    let [.., a, b, c, d] = reply;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}
