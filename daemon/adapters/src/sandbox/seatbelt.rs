//! The macOS profile. It has not been run on macOS; a profile that the system rejects fails the probe,
//! and the result then says `isolation: NONE`.

use std::path::Path;
use std::process::Command;

use super::{Access, Plan};

const ALWAYS: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow system-socket (socket-domain AF_UNIX))
"#;

const NETWORK: &str = r#"(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"#;

/// Runs `program` under the plan's profile. Paths travel as parameters, so that none can be read as a rule.
pub fn command(plan: &Plan, program: &Path) -> Command {
    let allowed = plan.grants.iter().filter_map(|grant| {
        let rule = match grant.access {
            Access::Link => return None,
            Access::Read | Access::Layered => "allow file-read* file-map-executable",
            Access::Connect => "allow file-read* file-map-executable network-outbound",
            Access::Write => "allow file* network-bind network-inbound network-outbound",
            Access::Protected => "deny file-write*",
        };
        Some((&*grant.source, rule))
    });
    let denied = plan.hidden.iter().map(|path| (&**path, "deny file-read-data file-write* network-outbound"));
    let mut rules: Vec<(&Path, &str)> =
        allowed.chain(denied).chain([(program, "allow file-read* file-map-executable")]).collect();
    // The last rule that matches decides, so the deepest path goes last.
    rules.sort_by_key(|(path, _)| path.components().count());

    let mut profile = format!("{ALWAYS}{}", if plan.has_network { NETWORK } else { "" });
    let mut command = Command::new("/usr/bin/sandbox-exec");
    for (number, (path, rule)) in rules.into_iter().enumerate() {
        profile += &format!("({rule} (subpath (param \"P{number}\")))\n");
        command.arg("-D").arg(format!("P{number}={}", path.display()));
    }
    command.arg("-p").arg(profile).arg(program);
    command
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::Grant;

    #[test]
    fn deeper_rules_come_later_and_no_path_enters_the_profile() {
        let grant = |path: &str, access| Grant { source: path.into(), target: path.into(), access };
        let plan = Plan {
            steps: Vec::new(),
            cwd: "/".into(),
            env: Default::default(),
            isolation: proto::Isolation::Seatbelt,
            has_network: false,
            grants: vec![grant("/opt/state/\") (allow default", Access::Write), grant("/opt", Access::Read)],
            hidden: vec!["/opt/state".into()],
            limits: Default::default(),
            scaffold: "/".into(),
        };
        let command = command(&plan, Path::new("/a/b/c/daemon"));
        let words: Vec<_> = command.get_args().map(|word| word.to_str().unwrap()).collect();
        assert_eq!(
            words[..6],
            ["-D", "P0=/opt", "-D", "P1=/opt/state", "-D", "P2=/opt/state/\") (allow default"]
        );
        let profile = words[words.len() - 2];
        assert!(
            profile.contains("(deny file-read-data file-write* network-outbound (subpath (param \"P1\")))")
        );
        assert!(!profile.contains("allow default") && !profile.contains("remote ip"));
    }
}
