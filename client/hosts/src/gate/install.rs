//! What the hosts' gates have in common.

use std::path::PathBuf;

use proto::limits::{GATE_EVENT_SECONDS, GATE_HOOK_SECONDS};
use serde_json::{Value, json};

use crate::Site;
use crate::settings::{Settings, Syntax};
use crate::texts::{MARK, text};

/// Tells the gate's hooks from a user's.
pub const HOOK: &str = " hook gate --host ";

/// One entry for each event, which `entry` makes from the command and the seconds that it may take.
/// The last event is the stop.
pub fn hooks(site: &Site, host: &str, events: &[&str], entry: fn(&str, u32) -> Value) -> Settings {
    let command = format!("{}{HOOK}{host}", site.program_for_shell());
    events.iter().fold(Settings::new(Syntax::Json), |settings, event| {
        let seconds = if Some(event) == events.last() { GATE_HOOK_SECONDS } else { GATE_EVENT_SECONDS };
        settings.item(&["hooks", event], entry(&command, seconds), HOOK)
    })
}

pub fn command(command: &str, timeout: u32) -> Value {
    json!({"type": "command", "command": command, "timeout": timeout})
}

pub fn group(line: &str, timeout: u32) -> Value {
    json!({"hooks": [command(line, timeout)]})
}

/// As one file, since a host takes each file in its folder for a plugin.
pub fn plugin(source: &str, program: &str, host: &str, env: Value) -> String {
    let setup = json!({"program": program, "host": host, "env": env});
    let call = text(include_str!("../../texts/gate-call.js"))
        .replace("export ", "")
        .replace(r#"{ program: "", host: "", env: {} }"#, &setup.to_string());
    let source = text(source).replace("{mark}", MARK);
    source
        .split_inclusive('\n')
        .map(|line| if line.contains("./gate-call.js") { &call } else { line })
        .collect()
}

/// Says which file gives a setting the value that stops all hooks. Of the `files` that have it, the last decides.
pub fn switched_off(site: &Site, files: &[PathBuf], key: &str, off: bool) -> Option<String> {
    let pointer = format!("/{}", key.replace('.', "/"));
    let mut set = files
        .iter()
        .rev()
        .filter_map(|file| Some((file, Syntax::Json.read(file).ok()?.pointer(&pointer)?.as_bool()?)));
    let (file, _) = set.next().filter(|(_, value)| *value == off)?;
    Some(format!("`{key}` is {off} in {}, so the gate does not run", site.shown(file)))
}
