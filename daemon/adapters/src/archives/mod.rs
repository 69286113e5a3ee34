//! Archives as plain tar files, and their signatures as `ssh-keygen` judges them.

mod container;

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use app::ports::{Archives, Env, Signed};
use domain::archive::{Flaws, Member};
use proto::limits::CONFIG_BYTES;
use proto::method::SIGNATURE_NAMESPACE;
use proto::{Code, Problem, Result, saved};

use crate::storage;

/// A key may be listed under many names, each for other namespaces or times.
const PRINCIPALS_TRIED: usize = 16;

pub struct TarArchives {
    scratch: PathBuf,
    own_signers: PathBuf,
}

impl TarArchives {
    pub fn new(scratch: PathBuf, own_signers: PathBuf) -> Self {
        Self { scratch, own_signers }
    }

    /// What `ssh-keygen -Y` prints if it agrees. In `arguments`, the files are `signature` and `signers`.
    fn ask(&self, arguments: &[&str], signed: &Signed, signers: &[u8], env: &Env) -> Result<Option<String>> {
        let stage = || {
            let folder = tempfile::tempdir_in(&self.scratch)?;
            std::fs::write(folder.path().join("signature"), &signed.signature)?;
            std::fs::write(folder.path().join("signers"), signers)?;
            let mut manifest = tempfile::tempfile_in(folder.path())?;
            manifest.write_all(&signed.manifest).and_then(|()| manifest.rewind())?;
            Ok((folder, manifest))
        };
        let (folder, manifest) = stage().map_err(storage(&self.scratch))?;
        let search_path = env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
        let missing = |cause: String| {
            let message = format!("cannot run `ssh-keygen` to check a signature: {cause}");
            Problem::new(Code::SIGNING_FAILED, message, "install OpenSSH 8.2 or newer, on your PATH")
        };
        let program = which::which_in("ssh-keygen", search_path, folder.path());
        let mut command = Command::new(program.map_err(|error| missing(error.to_string()))?);
        command.current_dir(folder.path()).env_clear().envs(crate::system_variables());
        command.arg("-Y").args(arguments).args(["-s", "signature"]).stdin(manifest).stderr(Stdio::null());
        let output = command.output().map_err(|error| missing(error.to_string()))?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
    }
}

impl Archives for TarArchives {
    fn read(&self, file: &Path, flaws: &mut Flaws) -> Result<Option<Vec<Member>>> {
        let mut read = || {
            // Opening a pipe would wait for its writer.
            let metadata = file.metadata()?;
            if !metadata.is_file() {
                return Err(std::io::Error::other("it is not a regular file"));
            }
            container::read(BufReader::new(File::open(file)?), metadata.len(), flaws)
        };
        read().map_err(|error| {
            let message = format!("cannot read {}: {error}", file.display());
            Problem::new(Code::INPUT_UNREADABLE, message, "name a file that `agent-review export` wrote")
        })
    }

    fn write(&self, file: &Path, members: &[Member]) -> Result<()> {
        if let Some(cause) = container::excess(members) {
            let message = format!("the review cannot be exported: {cause}");
            return Err(Problem::new(Code::EXPORT_FAILED, message, "review a smaller part with `--path`"));
        }
        let written = crate::files::create_new(file, 0o600);
        written.and_then(|file| container::write(BufWriter::new(file), members)).map_err(|error| {
            let message = format!("cannot write {}: {error}", file.display());
            Problem::new(Code::EXPORT_FAILED, message, "name a new file, on a disk with room")
        })
    }

    fn signing_key(&self, signed: &Signed, env: &Env) -> Result<Option<String>> {
        // `Good "agent-review" signature with ED25519 key SHA256:…`
        let said = self.ask(&["check-novalidate", "-n", SIGNATURE_NAMESPACE], signed, b"", env)?;
        Ok(said.and_then(|said| said.split_whitespace().next_back().map(String::from)))
    }

    fn principal(&self, signed: &Signed, signers: &[u8], env: &Env) -> Result<Option<String>> {
        if signers.is_empty() {
            return Ok(None);
        }
        // `ssh-keygen` reads no UTF-16, and takes a byte-order mark for a part of the first line.
        let signers = saved::with_line_feeds(&saved::lossy_text(signers));
        let signers = signers.as_bytes();
        let names =
            self.ask(&["find-principals", "-f", "signers"], signed, signers, env)?.unwrap_or_default();
        for name in names.lines().take(PRINCIPALS_TRIED) {
            let arguments = ["verify", "-f", "signers", "-n", SIGNATURE_NAMESPACE, "-I", name];
            if self.ask(&arguments, signed, signers, env)?.is_some() {
                return Ok(Some(name.into()));
            }
        }
        Ok(None)
    }

    fn own_signers(&self) -> Result<Vec<u8>> {
        let bytes = crate::read_start(&self.own_signers, CONFIG_BYTES)?.unwrap_or_default();
        if bytes.len() > CONFIG_BYTES {
            let message =
                format!("cannot use {}: {}", self.own_signers.display(), saved::too_large(CONFIG_BYTES));
            return Err(Problem::new(
                Code::CONFIG_INVALID,
                message,
                "remove the signers that you no longer need",
            ));
        }
        Ok(bytes)
    }
}
