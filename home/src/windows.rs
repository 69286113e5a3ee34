//! On Windows, access lists keep other users out.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

use windows_permissions::constants::SeObjectType::{SE_FILE_OBJECT, SE_KERNEL_OBJECT};
use windows_permissions::constants::SecurityInformation;
use windows_permissions::wrappers::{GetNamedSecurityInfo, GetSecurityInfo, SetNamedSecurityInfo};
use windows_permissions::{LocalBox, SecurityDescriptor, Sid};

pub const MAKE_PRIVATE: &str = "run `takeown /f` on it";

/// They own what an elevated process makes.
const ADMINISTRATORS: &str = "S-1-5-32-544";

pub fn socket(state: &Path) -> PathBuf {
    format!(r"\\.\pipe\agent-review-{}", crate::short_name(state)).into()
}

pub fn user_id() -> io::Result<String> {
    Ok(windows_permissions::utilities::current_process_sid()?.to_string())
}

/// In SDDL: owned by this user, who has every right, while nobody else has any.
pub fn private_descriptor() -> io::Result<String> {
    user_id().map(|user| format!("O:{user}D:P(A;OICI;FA;;;{user})"))
}

/// Whether this user made the pipe. Unlike its server's process id, an owner is never reused, and only
/// an administrator can name another than themselves.
pub fn is_own(pipe: &impl AsRawHandle) -> io::Result<bool> {
    let found = GetSecurityInfo(pipe, SE_KERNEL_OBJECT, SecurityInformation::Owner)?;
    Ok(found.owner().map(Sid::to_string) == Some(user_id()?))
}

/// For appending to a file of the state folder, which is made if need be and takes the folder's rights.
pub fn private_file() -> OpenOptions {
    // A file that is open only for appending cannot be locked.
    File::options().create(true).append(true).read(true).clone()
}

pub fn create_folder(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let private: LocalBox<SecurityDescriptor> = private_descriptor()?.parse()?;
    let only_these = SecurityInformation::Dacl | SecurityInformation::ProtectedDacl;
    fs::create_dir_all(folder)?;
    SetNamedSecurityInfo(folder, SE_FILE_OBJECT, only_these, None, None, private.dacl(), None)
}

/// Whom its owner has let in since is not looked at.
pub fn is_private(folder: &Path) -> io::Result<bool> {
    let (found, user) =
        (GetNamedSecurityInfo(folder, SE_FILE_OBJECT, SecurityInformation::Owner)?, user_id()?);
    let is_trusted = found.owner().map(Sid::to_string).is_some_and(|id| id == user || id == ADMINISTRATORS);
    Ok(is_trusted && fs::symlink_metadata(folder)?.is_dir())
}
