use std::path::Path;

use domain::archive::{Flaws, Member};
use proto::Result;

use super::Env;

/// The container of an archive, and SSH signatures.
pub trait Archives: Send + Sync {
    /// Absent where the file is no whole container, or is past a limit. Nothing is unpacked to disk.
    fn read(&self, file: &Path, flaws: &mut Flaws) -> Result<Option<Vec<Member>>>;
    /// Nothing may exist at `file`.
    fn write(&self, file: &Path, members: &[Member]) -> Result<()>;

    /// The fingerprint of the key, if the signature is good.
    fn signing_key(&self, signed: &Signed, env: &Env) -> Result<Option<String>>;
    /// The name under which `signers`, in the format of `ssh-keygen`, allow this signature.
    fn principal(&self, signed: &Signed, signers: &[u8], env: &Env) -> Result<Option<String>>;
    /// The user's own allowed signers. Empty where there is no such file.
    fn own_signers(&self) -> Result<Vec<u8>>;
}

/// An archive's manifest, with its armoured signature.
#[derive(Debug, Clone, PartialEq)]
pub struct Signed {
    pub manifest: Vec<u8>,
    pub signature: Vec<u8>,
}

/// How a review that was not made here came into the ledger.
#[derive(Debug, Clone, PartialEq)]
pub struct Arrival {
    /// Kept whole, so that who is allowed can be asked anew each time.
    pub signed: Option<Signed>,
}
