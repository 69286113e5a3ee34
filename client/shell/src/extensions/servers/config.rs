//! How a tool server is reached, from the user's configuration or from a `.mcp.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::num::NonZeroU32;
use std::sync::LazyLock;

use proto::{Result, ToolServer};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::extensions::program::{self, Keys};
use crate::extensions::source::{Owner, Source, invalid};

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([^}:]+)(?::-([^}]*))?\}").expect("a valid pattern"));

/// An entry of Claude Code's `mcpServers`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<Value>,
    env: BTreeMap<String, Value>,
    url: Option<String>,
    headers: BTreeMap<String, Value>,
    /// In milliseconds.
    timeout: Option<u32>,
    disabled: bool,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// The entries of a `.mcp.json`, which a plugin may write without the outer `mcpServers`.
pub fn entries(file: &Value) -> Vec<(&String, &Value)> {
    let servers = file.get("mcpServers").unwrap_or(file).as_object().into_iter().flatten();
    servers.filter(|(name, _)| !name.starts_with('$')).collect()
}

/// Absent if it is switched off. Fields that have no effect here are added to `ignored`.
pub fn parse(entry: &Value, ignored: &mut BTreeSet<String>) -> Result<Option<ToolServer>> {
    let entry: Entry = proto::parse_arguments(entry)?;
    let kind = entry.r#type.unwrap_or_default().to_lowercase();
    if entry.disabled {
        return Ok(None);
    }
    if !["", "stdio", "http", "streamable-http"].contains(&kind.as_str()) {
        return Err(invalid(format!("the transport `{kind}` is not supported; `stdio` and `http` are")));
    }
    let others = entry.others.keys().filter(|field| *field != "description");
    ignored.extend(others.map(|field| format!("`{field}` of a server")));
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let texts =
        |values: BTreeMap<String, Value>| values.into_iter().map(|(name, it)| (name, text(it))).collect();
    Ok(Some(ToolServer {
        command: entry.command,
        args: entry.args.into_iter().map(text).collect(),
        env: texts(entry.env),
        url: entry.url,
        headers: texts(entry.headers),
        timeout_seconds: entry.timeout.and_then(|milliseconds| NonZeroU32::new(milliseconds.div_ceil(1000))),
    }))
}

/// Tells `source` all that the server would run, reach and be given.
pub fn declare(source: &Source, name: &str, server: &ToolServer) {
    if let Some(command) = &server.command {
        source.declare(
            format!("server {name}"),
            program::line(&[std::slice::from_ref(command), &server.args].concat()),
        );
    }
    if let Some(url) = &server.url {
        source.declare(format!("server {name}, at"), url);
    }
    for (variable, value) in &server.env {
        source.declare("  with", program::line(&[format!("{variable}={value}")]));
    }
    for (header, value) in &server.headers {
        source.declare("  with the header", format!("{header}: {value}"));
    }
    let (places, mut server) = (source.places(), server.clone());
    let mut taken = BTreeSet::new();
    for text in texts(&mut server) {
        taken.extend(VARIABLE.captures_iter(text).map(|found| found[1].to_owned()));
    }
    taken.retain(|name| !places.iter().any(|(place, _)| place == name));
    if !taken.is_empty() {
        source.declare("  it is given your variables", Vec::from_iter(taken).join(", "));
    }
}

/// With each `${NAME}` and `${NAME:-DEFAULT}` replaced, and the user's values that went into it.
pub fn resolve(source: &Source, keys: &Keys, server: &ToolServer) -> Result<(ToolServer, Vec<String>)> {
    let (mut server, mut secrets, places) = (server.clone(), Vec::new(), source.places());
    for text in texts(&mut server).filter(|_| source.owner != Owner::Editor) {
        let (mut resolved, mut done) = (String::new(), 0);
        for found in VARIABLE.captures_iter(text) {
            let name = &found[1];
            if keys.has(name) && source.owner != Owner::Configuration {
                return Err(invalid(format!("it asks for `{name}`, which is a model's key")));
            }
            let place =
                places.iter().find(|(place, _)| *place == name).map(|(_, path)| path.display().to_string());
            let own =
                || env::var(name).ok().filter(|it| !it.is_empty()).inspect(|it| secrets.push(it.clone()));
            let value = place.or_else(own).or_else(|| found.get(2).map(|default| default.as_str().into()));
            resolved += &text[done..found.get_match().start()];
            resolved += &value.ok_or_else(|| invalid(format!("the variable `{name}` is not set")))?;
            done = found.get_match().end();
        }
        *text = resolved + &text[done..];
    }
    Ok((server, secrets))
}

fn texts(server: &mut ToolServer) -> impl Iterator<Item = &mut String> {
    let ToolServer { command, args, env, url, headers, timeout_seconds: _ } = server;
    command.iter_mut().chain(args).chain(env.values_mut()).chain(url).chain(headers.values_mut())
}
