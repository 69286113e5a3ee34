//! What a command printed, and how it ended.

use std::{fmt, fs, process};

use serde_json::Value;

pub struct Outcome {
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub status: i32,
}

impl From<process::Output> for Outcome {
    fn from(output: process::Output) -> Self {
        let stderr = String::from_utf8(output.stderr).unwrap();
        Self { stdout: output.stdout, stderr, status: output.status.code().unwrap() }
    }
}

impl Outcome {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn reply(&self) -> Value {
        assert_ne!(self.status, 2, "{self}");
        serde_json::from_slice(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn problem(&self) -> Value {
        assert_eq!(self.status, 2, "{self}");
        let failure: Value = serde_json::from_slice(&self.stdout).unwrap();
        assert_schema("error", &failure);
        assert!(failure["error"]["message"] != "" && failure["error"]["hint"] != "", "{failure}");
        failure["error"].clone()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", String::from_utf8_lossy(&self.stdout))?;
        if !self.stderr.is_empty() {
            write!(f, "[stderr]\n{}", self.stderr)?;
        }
        write!(f, "[exit {}]", self.status)
    }
}

/// Validates against the committed file, which is what outside programs would use.
#[track_caller]
pub fn assert_schema(name: &str, value: &Value) {
    let schema = fs::read(super::project().join(format!("schemas/{name}.schema.json"))).unwrap();
    if let Err(error) = jsonschema::validate(&serde_json::from_slice(&schema).unwrap(), value) {
        panic!("not a valid {name} at {}: {error}", error.instance_path());
    }
}

/// Of each item in a list, these fields joined by spaces.
#[track_caller]
pub fn column(list: &Value, fields: &[&str]) -> Vec<String> {
    let row = |item: &Value| {
        let values = fields
            .iter()
            .filter_map(|field| item.pointer(&format!("/{field}")).filter(|value| !value.is_null()));
        values
            .map(|value| value.as_str().map_or(value.to_string(), String::from))
            .collect::<Vec<_>>()
            .join(" ")
    };
    list.as_array().unwrap().iter().map(row).collect()
}
