//! The sandbox's file system: an empty root, and a list of what is needed. A read-only view of
//! everything would still let the command connect to any socket.

use std::ffi::CString;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::mount::{
    MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind_recursive, mount_change, unmount,
};

use crate::sandbox::{Access, Grant, Plan, during};

const DEVICES: [&str; 5] = ["null", "zero", "full", "random", "urandom"];
/// These obey the real user's number, whatever its capabilities, and the real user may be root.
const KERNEL_CONTROLS: [&str; 4] = ["sys", "sysrq-trigger", "irq", "bus"];

/// Builds the root, and moves into it.
pub fn build(plan: &Plan) -> io::Result<()> {
    mount_change("/", MountPropagationFlags::REC | MountPropagationFlags::PRIVATE)
        .map_err(during("making mounts private"))?;
    let memory = plan.limits.memory_mib.map_or("size=25%".into(), |mib| format!("size={}m", mib.div_ceil(2)));
    file_system("tmpfs", &plan.scaffold, &memory)?;
    let root = Root(plan.scaffold.join("root"));
    fs::create_dir(&root.0)?;
    file_system("tmpfs", &root.0, "mode=755")?;
    root.add_kernel(&memory)?;

    // Shallow before deep, so that each lies over those above it.
    let mut order: Vec<(&PathBuf, Option<&Grant>)> = plan.hidden.iter().map(|path| (path, None)).collect();
    order.extend(
        plan.grants
            .iter()
            .filter(|grant| grant.access != Access::Link)
            .map(|grant| (&grant.target, Some(grant))),
    );
    order.sort_by_key(|(path, _)| path.components().count());
    // Each mount so far, and whether it shows what the machine has there.
    let mut mounted: Vec<(&Path, bool)> = Vec::new();
    for (number, (path, grant)) in order.into_iter().enumerate() {
        let is_visible =
            mounted.iter().rfind(|(above, _)| path.starts_with(above)).is_some_and(|(_, is_own)| *is_own);
        let is_own = grant.is_some_and(|grant| grant.source == grant.target);
        let done = match grant {
            None if is_visible => root.hide(path),
            Some(grant) if !(is_visible && is_own && grant.access == Access::Read) => {
                root.add(grant, &plan.scaffold.join(number.to_string()))
            }
            _ => continue,
        };
        done.map_err(during(format!("mounting {}", path.display())))?;
        mounted.push((path, is_own));
    }

    std::env::set_current_dir(&root.0)?;
    rustix::process::pivot_root(".", ".").map_err(during("changing the root"))?;
    unmount(".", UnmountFlags::DETACH)?;
    std::env::set_current_dir("/")?;
    // Only now, when an absolute link can no longer lead outside. One that is in sight already fails.
    for Grant { source, target, .. } in plan.grants.iter().filter(|grant| grant.access == Access::Link) {
        let _ = target.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| symlink(source, target));
    }
    make_read_only(Path::new("/"), 0)
}

struct Root(PathBuf);

impl Root {
    fn add_kernel(&self, memory: &str) -> io::Result<()> {
        let folder = |path: &str| self.mount_point(Path::new(path), true);
        let proc = folder("/proc")?;
        file_system("proc", &proc, "")?;
        for control in KERNEL_CONTROLS.iter().map(|name| proc.join(name)).filter(|path| path.exists()) {
            bind(&control, &control, false)?;
        }
        for device in DEVICES.map(|name| Path::new("/dev").join(name)) {
            bind(&device, &self.mount_point(&device, false)?, true)?;
        }
        file_system("tmpfs", &folder("/dev/shm")?, memory)?;
        mount("devpts", folder("/dev/pts")?, "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=0666")?;
        let links = [
            ("fd", "/proc/self/fd"),
            ("stdin", "fd/0"),
            ("stdout", "fd/1"),
            ("stderr", "fd/2"),
            ("ptmx", "pts/ptmx"),
        ];
        links.iter().try_for_each(|(name, to)| symlink(to, self.0.join("dev").join(name)))
    }

    fn add(&self, grant: &Grant, layer: &Path) -> io::Result<()> {
        let point = self.mount_point(&grant.target, grant.source.is_dir())?;
        // Not every file system can lie under an overlay, and most tools manage without one.
        if grant.access == Access::Layered && overlay(&grant.source, layer, &point).is_ok() {
            return Ok(());
        }
        bind(&grant.source, &point, grant.access == Access::Write)
    }

    fn hide(&self, path: &Path) -> io::Result<()> {
        match self.inside(path) {
            point if point.is_dir() => file_system("tmpfs", &point, "size=64k"),
            point if point.exists() => bind(Path::new("/dev/null"), &point, false),
            _ => Ok(()),
        }
    }

    fn inside(&self, path: &Path) -> PathBuf {
        self.0.join(path.strip_prefix("/").unwrap_or(path))
    }

    fn mount_point(&self, path: &Path, is_folder: bool) -> io::Result<PathBuf> {
        let point = self.inside(path);
        // Until the root is changed, a link in the snapshot could lead anywhere on the machine.
        if point.ancestors().take_while(|above| *above != self.0).any(Path::is_symlink) {
            return Err(io::Error::other("the snapshot has a link on the way there"));
        }
        fs::create_dir_all(if is_folder { &point } else { point.parent().unwrap_or(&self.0) })?;
        if !point.exists() {
            fs::write(&point, "")?;
        }
        Ok(point)
    }
}

fn file_system(kind: &str, at: &Path, options: &str) -> io::Result<()> {
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    mount(kind, at, kind, flags, CString::new(options)?.as_c_str())
        .map_err(during(format!("mounting {kind}")))
}

fn overlay(lower: &Path, layer: &Path, at: &Path) -> io::Result<()> {
    let folders = [lower.to_owned(), layer.join("upper"), layer.join("work")];
    folders[1..].iter().try_for_each(fs::create_dir_all)?;
    // By descriptor, since a path may hold the commas and colons that separate the options.
    let open = folders.iter().map(fs::File::open).collect::<io::Result<Vec<_>>>()?;
    let [lower, upper, work] = [0, 1, 2].map(|index| format!("/proc/self/fd/{}", open[index].as_raw_fd()));
    file_system("overlay", at, &format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr"))
}

fn bind(source: &Path, at: &Path, is_writable: bool) -> io::Result<()> {
    mount_bind_recursive(source, at)?;
    if is_writable { Ok(()) } else { make_read_only(at, libc::AT_RECURSIVE) }
}

#[expect(unsafe_code)]
fn make_read_only(at: &Path, flags: i32) -> io::Result<()> {
    let path = CString::new(at.as_os_str().as_bytes())?;
    let change =
        libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    // SAFETY: both pointers are to live values, which the call only reads, and the size is that of `change`.
    let status = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    };
    if status == 0 { Ok(()) } else { Err(during("making it read-only")(io::Error::last_os_error())) }
}
