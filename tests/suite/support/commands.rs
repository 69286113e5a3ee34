//! Commands for a test's configuration.

use serde_json::{Value, json};

pub fn shell(id: &str, script: &str) -> Value {
    json!({"id": id, "argv": ["sh", "-c", script]})
}

pub fn with(mut command: Value, key: &str, value: Value) -> Value {
    command[key] = value;
    command
}

pub fn planned(command: Value) -> Value {
    with(command, "onReview", json!(true))
}

pub fn config(commands: &[Value]) -> String {
    json!({"version": 1, "evidence": {"commands": commands}}).to_string()
}

/// Marks the arguments of one test's `sleep 60x.MARK` processes, to be found by.
pub fn unique_mark() -> String {
    static NEXT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(100);
    format!("{}{}", std::process::id(), NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
}

pub fn sleepers(mark: &str) -> usize {
    let listing = std::process::Command::new("ps").args(["-A", "-o", "args="]).output().unwrap().stdout;
    let is_sleeper = |line: &&str| line.starts_with("sleep 60") && line.ends_with(&format!(".{mark}"));
    String::from_utf8_lossy(&listing).lines().filter(is_sleeper).count()
}
