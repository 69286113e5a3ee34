//! `daemon`.

use std::path::PathBuf;

use proto::Result;
use rpc::Client;
use serde::Serialize;

use crate::arguments::DaemonCommand;
use crate::output::Output;

#[derive(Serialize)]
struct DaemonStatus {
    running: bool,
    pid: Option<u32>,
    socket: PathBuf,
    version: Option<String>,
    log: PathBuf,
}

pub async fn run(client: &Client, output: Output, command: DaemonCommand) -> Result<()> {
    if matches!(command, DaemonCommand::Stop | DaemonCommand::Restart) {
        client.stop_daemon().await?;
    }
    let daemon = match command {
        DaemonCommand::Start | DaemonCommand::Restart => Some(client.start_daemon().await?),
        DaemonCommand::Status => client.daemon().await?,
        DaemonCommand::Stop => None,
        DaemonCommand::Install { no_start } => {
            return super::service::install(client, output, no_start).await;
        }
        DaemonCommand::Uninstall => return super::service::uninstall(output),
    };
    let (pid, version) = daemon.map(|daemon| (daemon.pid, daemon.version)).unzip();
    let status = DaemonStatus {
        running: pid.is_some(),
        pid,
        socket: client.home().socket(),
        version,
        log: client.home().log(),
    };
    output.show(&status, |status| match (status.pid, &status.version) {
        (Some(pid), Some(version)) => format!(
            "The daemon is running: version {version}, process {pid}.\nSocket  {}\nLog     {}\n",
            status.socket.display(),
            status.log.display()
        ),
        _ => "The daemon is not running. Any command starts it.\n".into(),
    })
}
