//! Signs with `ssh-keygen`, which knows agents, passphrases and hardware keys. No key passes through our programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use proto::method::SIGNATURE_NAMESPACE;
use proto::{Code, Problem, Result};
use rpc::Client;

use super::git::Git;
use super::unwritable;

/// In `~/.ssh`, in order of preference.
const DEFAULT_KEYS: [&str; 5] = ["id_ed25519", "id_ed25519_sk", "id_ecdsa", "id_ecdsa_sk", "id_rsa"];

/// The one that signs the user's commits, or else one of SSH's defaults.
pub fn usual_key(client: &Client, scratch: &Path) -> Result<PathBuf> {
    let git = Git::of(client);
    let setting = |flags: &[&str]| git.text(&[&["config", "--get"], flags].concat()).ok();
    let is_ssh = setting(&["gpg.format"]).is_some_and(|format| format == "ssh");
    if let Some(key) = setting(&["--type=path", "user.signingKey"]).filter(|_| is_ssh) {
        // Git also takes a public key itself, whose other half is in the agent.
        let literal = key.strip_prefix("key::").or(key.starts_with("ssh-").then_some(&key));
        let Some(literal) = literal else { return Ok(key.into()) };
        let file = scratch.join("key.pub");
        return fs::write(&file, literal).map(|()| file).map_err(unwritable);
    }
    let folder = directories::BaseDirs::new().map(|folders| folders.home_dir().join(".ssh"));
    let mut keys = folder.iter().flat_map(|folder| DEFAULT_KEYS.map(|name| folder.join(name)));
    keys.find(|key| key.is_file()).ok_or_else(|| {
        let message = "Git signs with no SSH key here, and ~/.ssh has none with a default name";
        Problem::new(
            Code::SIGNING_FAILED,
            message,
            "name one with `--key FILE`, or make one with `ssh-keygen`",
        )
    })
}

/// The armoured signature.
pub fn sign(manifest: &str, key: &Path, scratch: &Path) -> Result<String> {
    let (signed, signature) = (scratch.join("manifest"), scratch.join("manifest.sig"));
    fs::write(&signed, manifest).map_err(unwritable)?;
    let mut command = Command::new("ssh-keygen");
    command.args(["-q", "-Y", "sign", "-n", SIGNATURE_NAMESPACE, "-f"]).arg(key).arg(&signed);
    // It may have to ask for a passphrase, or for a touch of the key.
    let cause = match command.stdout(Stdio::null()).status() {
        Ok(status) if status.success() => return fs::read_to_string(signature).map_err(unwritable),
        Ok(_) => format!("`ssh-keygen` could not sign with {}", key.display()),
        Err(error) => format!("cannot run `ssh-keygen`: {error}"),
    };
    let hint =
        "with OpenSSH 8.2 or newer, name a private key, or the public half of one that your agent holds";
    Err(Problem::new(Code::SIGNING_FAILED, cause, hint))
}
