//! Gives each port its adapter, and each adapter its place in the state folder.

use std::path::{Path, PathBuf};

use adapters::process::ProcessRunner;
use adapters::{Crg, GitProgram, LiveDisk, SpanCourier, SqliteLedger, TarArchives};
use app::Ports;
use home::{Home, unusable};
use index::NativeIndex;
use proto::Result;
use tokio::sync::watch;

pub fn ports(home: &Home, events: watch::Sender<()>) -> Result<Ports> {
    let [ledger, stores, scratch, workspaces, index, crg] =
        [adapters::LEDGER_FILE, adapters::STORES_FOLDER, "scratch", "workspaces", "index", "crg"]
            .map(|name| home.state().join(name));
    create_private(&ledger)?;
    let ledger = SqliteLedger::open(&ledger)?;
    if let Err(error) = adapters::remove(&scratch) {
        tracing::warn!(%error, "cannot clear what the last daemon left in the scratch folder");
    }
    home::create_private_folder(&stores)?;
    home::create_private_folder(&index)?;
    // Programs print the real path of their folder, which has to be recognised in their output.
    let real = |folder: PathBuf| {
        home::create_private_folder(&folder)?;
        dunce::canonicalize(&folder).map_err(|error| unusable(&folder, &error))
    };
    let (scratch, workspaces, crg) = (real(scratch)?, real(workspaces)?, real(crg)?);
    let user_config = home.user_config().to_owned();
    let signers = user_config.with_file_name("allowed_signers");
    let private = vec![home.state().into(), home.socket(), user_config.clone()];
    Ok(Ports {
        git: Box::new(GitProgram::new(stores, scratch.clone())),
        ledger: Box::new(ledger),
        archives: Box::new(TarArchives::new(scratch.clone(), signers.clone())),
        collector: Box::new(SpanCourier::new(scratch.clone())),
        runner: Box::new(ProcessRunner::new(scratch, workspaces, private)),
        surroundings: Box::new(LiveDisk::new(
            vec![home.state().into(), user_config.clone(), signers],
            home.socket(),
        )),
        index: Box::new(NativeIndex::new(index)),
        crg: Box::new(Crg::new(crg)),
        user_config: Box::new(move || adapters::read_user_config(&user_config)),
        on_events: Box::new(move || events.send_replace(())),
    })
}

/// Before the library that fills it, which would let others read it.
pub fn create_private(path: &Path) -> Result<()> {
    home::private_file().open(path).map(drop).map_err(|error| unusable(path, &error))
}
