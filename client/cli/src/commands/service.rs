//! `daemon install` and `daemon uninstall`: the daemon as a service of the user's session.

use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use proto::{Code, Problem, Result};
use rpc::Client;
use serde::Serialize;

use crate::output::Output;
use crate::view;

const UNIT: &str = "agent-review.service";
const LABEL: &str = "agent-review.daemon";

#[derive(Serialize)]
struct Service {
    file: PathBuf,
    installed: bool,
    enabled: bool,
}

#[derive(Clone, Copy)]
enum Manager {
    Systemd,
    Launchd,
}

pub async fn install(client: &Client, output: Output, no_start: bool) -> Result<()> {
    let (manager, file) = Manager::of_this_system()?;
    let (program, env) = client.daemon_command();
    if !program.is_absolute() {
        return Err(failed(
            "`agent-reviewd` does not lie beside `agent-review`",
            "install both in one folder",
        ));
    }
    let text = manager.definition(&program.to_string_lossy(), &env.into_iter().collect::<Vec<_>>());
    fs::create_dir_all(file.parent().unwrap_or(&file)).and_then(|()| fs::write(&file, text)).map_err(
        |error| failed(format!("cannot write {}: {error}", file.display()), "check its folder's owner"),
    )?;
    let steps = manager.enabling(&file.to_string_lossy());
    let by_hand =
        steps.iter().map(|step| format!("`{}`", step.join(" "))).collect::<Vec<_>>().join(", then ");
    if !no_start {
        // One that a command started holds the lock.
        client.stop_daemon().await?;
        steps.iter().try_for_each(|step| run(step)).map_err(|cause| {
            let hint =
                format!("from a login session, run {by_hand}; until then, any command starts the daemon");
            failed(format!("wrote {}, but {cause}", file.display()), hint)
        })?;
    }
    output.show(&Service { file, installed: true, enabled: !no_start }, |service| {
        let next =
            if no_start { format!("To enable it, run {by_hand}.") } else { "It now runs from login.".into() };
        view::plain_lines(&format!("Wrote {}.\n{next}", service.file.display()))
    })
}

pub fn uninstall(output: Output) -> Result<()> {
    let (manager, file) = Manager::of_this_system()?;
    let was_installed = file.exists();
    if was_installed {
        // It fails for a service that was never enabled, which is no reason to keep the file.
        if let Err(cause) = run(&manager.disabling(&file.to_string_lossy())) {
            output.notice(&view::plain_lines(&format!("Note: {cause}")));
        }
        fs::remove_file(&file).map_err(|error| {
            failed(format!("cannot remove {}: {error}", file.display()), "check its owner")
        })?;
    }
    output.show(&Service { file, installed: false, enabled: false }, |service| match was_installed {
        true => view::plain_lines(&format!("Removed {}.", service.file.display())),
        false => "No service is installed.\n".into(),
    })
}

impl Manager {
    /// With the place of the service's file.
    fn of_this_system() -> Result<(Self, PathBuf)> {
        match (std::env::consts::OS, directories::BaseDirs::new()) {
            ("linux", Some(user)) => Ok((Self::Systemd, user.config_dir().join("systemd/user").join(UNIT))),
            ("macos", Some(user)) => {
                Ok((Self::Launchd, user.home_dir().join(format!("Library/LaunchAgents/{LABEL}.plist"))))
            }
            _ => Err(failed(
                "a service needs systemd or launchd, and a home folder",
                "any command starts the daemon",
            )),
        }
    }

    /// It restarts after a crash only: a daemon that was stopped, or found another running, stays down.
    fn definition(self, program: &str, env: &[(String, String)]) -> String {
        match self {
            Self::Systemd => {
                let quoted = |text: &str| {
                    let escaped = text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
                    format!("\"{}\"", escaped.replace('%', "%%"))
                };
                let env: String = env
                    .iter()
                    .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
                    .collect();
                format!(
                    "[Unit]\nDescription=Agent Review daemon\n\n\
                     [Service]\nExecStart=:{}\n{env}Restart=on-abnormal\nKillMode=mixed\n\n\
                     [Install]\nWantedBy=default.target\n",
                    quoted(program)
                )
            }
            Self::Launchd => {
                let string = |text: &str| {
                    format!(
                        "<string>{}</string>",
                        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
                    )
                };
                let env: String = env
                    .iter()
                    .map(|(name, value)| format!("    <key>{name}</key>{}\n", string(value)))
                    .collect();
                format!(
                    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n  \
                     <key>Label</key><string>{LABEL}</string>\n  \
                     <key>ProgramArguments</key><array>{}</array>\n  \
                     <key>EnvironmentVariables</key><dict>\n{env}  </dict>\n  \
                     <key>RunAtLoad</key><true/>\n  \
                     <key>KeepAlive</key><dict><key>Crashed</key><true/></dict>\n</dict></plist>\n",
                    string(program)
                )
            }
        }
    }

    fn enabling(self, file: &str) -> Vec<Vec<String>> {
        let words = |step: &[&str]| step.iter().map(ToString::to_string).collect();
        match self {
            Self::Systemd => vec![
                words(&["systemctl", "--user", "daemon-reload"]),
                words(&["systemctl", "--user", "enable", "--now", UNIT]),
            ],
            Self::Launchd => {
                vec![words(&["launchctl", "load", "-w", file]), words(&["launchctl", "start", LABEL])]
            }
        }
    }

    fn disabling(self, file: &str) -> Vec<String> {
        match self {
            Self::Systemd => ["systemctl", "--user", "disable", "--now", UNIT].map(String::from).into(),
            Self::Launchd => ["launchctl", "unload", file].map(String::from).into(),
        }
    }
}

fn run(step: &[String]) -> io::Result<()> {
    let said = match Command::new(&step[0]).args(&step[1..]).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(io::Error::other(format!("`{}` failed: {said}", step.join(" "))))
}

fn failed(message: impl Into<String>, hint: impl Into<String>) -> Problem {
    Problem::new(Code::SERVICE_FAILED, message, hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_values_stay_text() {
        let env = [("PATH".into(), "/a\nExecStart=/b:\"c\" <d>&%h".into())];
        let unit = Manager::Systemd.definition("/opt/my $tools/agent-reviewd", &env);
        assert!(unit.contains("ExecStart=:\"/opt/my $tools/agent-reviewd\"\n"), "{unit}");
        assert!(unit.contains(r#"Environment="PATH=/a\nExecStart=/b:\"c\" <d>&%%h""#), "{unit}");

        let agent = Manager::Launchd.definition("/opt/a&b/agent-reviewd", &env);
        let agent = roxmltree::Document::parse(&agent).unwrap();
        let strings =
            agent.descendants().filter(|node| node.has_tag_name("string")).filter_map(|node| node.text());
        assert_eq!(strings.collect::<Vec<_>>(), [LABEL, "/opt/a&b/agent-reviewd", &env[0].1]);
    }
}
