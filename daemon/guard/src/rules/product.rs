//! Agent Review's own commands, where they decide what only the user may.

use proto::CONFIG_FILE;
use proto::Permission::{Ask, Block};

use super::Call;
use super::table::{Harm, Row};
use crate::access::Access;
use crate::args::is_among;
use crate::marks;
use crate::paths;
use crate::shell::Shell;

const REMOVES_GATE: Harm = Harm("takes the delivery gate away; tell the user if it is in the way");
const USERS_DECISION: Harm =
    Harm("makes a decision that is the user's; give your reason, and let them confirm it");
const POSES_AS_HOST: Harm =
    Harm("speaks to the gate as the host, and can use up its rounds; run `agent-review gate` instead");
const DIRECT_CALL: Harm = Harm("calls the daemon directly, past the guard; use the `agent-review` command");

pub const ROWS: &[Row] = &[
    (
        Block,
        REMOVES_GATE,
        &[
            "agent-review|ar setup --remove",
            "cargo|brew|npm|pipx uninstall .. agent-review",
            "codex features disable hooks",
            "openclaw plugins disable|uninstall .. agent-review*",
        ],
    ),
    (
        Ask,
        USERS_DECISION,
        &[
            "agent-review|ar waive|trust|dismiss|refute|gc",
            "agent-review|ar finding dismiss|refute",
            "agent-review|ar memory add --principle",
            "agent-review|ar --trust",
            "agent-review|ar share push --allow-secrets",
        ],
    ),
    (Ask, POSES_AS_HOST, &["agent-review|ar hook gate"]),
    (Ask, REMOVES_GATE, &["agent-review|ar daemon uninstall"]),
];

pub fn apply(shell: &mut Shell, call: &Call) -> Option<String> {
    is_among(call.program, "agent-review agent-reviewd").then(|| {
        // Their other arguments are text for the daemon, which serves no secret.
        let args = call.args("-o --output --reason --command --requirement");
        for file in args.values("-o --output") {
            shell.judge.touch(file, Access::Replace);
            // Its patch is for a person to apply.
            if args.operands.first() == Some(&"evolve") {
                shell.note_written(file, &format!("--- {CONFIG_FILE}\n+++ {CONFIG_FILE}\n"));
            }
        }
        marks::unknown()
    })
}

/// For a program that can connect to a socket.
pub fn watch_socket(shell: &mut Shell, call: &Call, texts: &[&str]) {
    let socket = &shell.judge.setting.socket;
    let names_it = |text: &&str| {
        let path = text.rsplit([':', '=']).next().unwrap_or_default();
        let is_likely = paths::name(path) == "daemon.sock" && path.contains(marks::ALL);
        (!socket.is_empty() && text.contains(socket))
            || (text.contains("agent-review") && text.contains(".sock"))
            || is_likely
            || (path.ends_with(".sock") && shell.judge.real(&shell.judge.locate(path)) == *socket)
    };
    let unknown_socket =
        call.args("--unix-socket -U").value("--unix-socket -U").is_some_and(paths::is_unplaced);
    if unknown_socket || texts.iter().any(names_it) {
        call.object(shell, Ask, DIRECT_CALL);
    }
}
