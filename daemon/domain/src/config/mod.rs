//! Reads and validates the two configuration files.

mod command;
mod models;

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use proto::limits::{CONFIG_BYTES, GATE_WAIT_SECONDS};
use proto::text::{nearest, shorten};
use proto::{CONFIG_FILE, Code, Command, Digest, Problem, RepoConfig, UserConfig, saved};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use serde_saphyr::Spanned;

pub(crate) use self::command::command_fault;
use self::command::is_outside_path;
use crate::patterns::Patterns;
use crate::request::is_identifier;
use crate::{builtin, digest, packs, secrets};

const FORMAT_VERSION: u32 = 1;

/// What is wrong with a configuration file, and where.
#[derive(Debug, Clone, PartialEq)]
pub struct ConfigFault {
    pub file: String,
    /// Counts from 1.
    pub line: usize,
    pub cause: String,
}

impl fmt::Display for ConfigFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.cause)
    }
}

impl From<ConfigFault> for Problem {
    fn from(fault: ConfigFault) -> Self {
        let hint = format!("correct line {}; the manual's page on configuration lists every key", fault.line);
        Problem::new(Code::CONFIG_INVALID, fault.to_string(), hint)
    }
}

/// A repository's configuration file, valid or not.
#[derive(Debug, Clone)]
pub struct ConfigFile {
    /// Of what the file means, so that comments and line endings do not matter; of its bytes if invalid.
    pub digest: Digest,
    pub parsed: Result<RepoConfig, ConfigFault>,
}

impl ConfigFile {
    pub fn parse(bytes: &[u8]) -> Self {
        let file = File { name: CONFIG_FILE, bytes };
        let parsed = file.parse().and_then(|config| file.validate(config));
        let digest = match &parsed {
            Ok(config) => digest_of(serde_json::json!(config)),
            Err(_) => digest::of_bytes(bytes),
        };
        Self { digest, parsed }
    }

    pub fn unreadable(cause: String) -> Self {
        Self {
            digest: digest::of_bytes(&cause),
            parsed: Err(ConfigFault { file: CONFIG_FILE.into(), line: 1, cause }),
        }
    }
}

pub fn parse_user_config(name: &str, bytes: &[u8]) -> Result<UserConfig, ConfigFault> {
    let file = File { name, bytes };
    let config: UserConfig = file.parse()?;
    file.check_version(config.version)?;
    if !config.sandbox.read.iter().all(|path| is_outside_path(path)) {
        return Err(file
            .fault(file.line_of_key("sandbox"), "each path in `read` must be absolute, or begin with `~/`"));
    }
    if config.gate.wait_seconds > GATE_WAIT_SECONDS {
        let cause = format!(
            "`waitSeconds` is at most {GATE_WAIT_SECONDS}, to stay below the hosts' limit for a hook"
        );
        return Err(file.fault(file.line_of_key("gate"), cause));
    }
    match models::fault(&config) {
        Some((key, cause)) => Err(file.fault(file.line_of_key(key), cause)),
        None => Ok(config),
    }
}

pub(crate) fn digest_of(config: Value) -> Digest {
    digest::of(&without_unset(config))
}

/// Drops unset keys, so that a key added in a later version leaves existing digests, and trust, intact.
fn without_unset(value: Value) -> Value {
    let is_unset = |key: &str, value: &Value| match value {
        // These have a default that is not their empty value.
        _ if matches!(key, "onGate" | "highRisk") => value.is_null(),
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        _ => false,
    };
    match value {
        Value::Array(items) => items.into_iter().map(without_unset).collect(),
        Value::Object(entries) => {
            let entries = entries.into_iter().map(|(key, value)| (key, without_unset(value)));
            entries.filter(|(key, value)| !is_unset(key, value)).collect()
        }
        other => other,
    }
}

struct File<'a> {
    name: &'a str,
    bytes: &'a [u8],
}

/// The lines of a mapping's values, read only to place a fault.
type Places = BTreeMap<String, Spanned<IgnoredAny>>;

impl File<'_> {
    fn fault(&self, line: usize, cause: impl AsRef<str>) -> ConfigFault {
        ConfigFault {
            file: self.name.into(),
            line,
            cause: shorten(&secrets::redact(cause.as_ref()), 400).into_owned(),
        }
    }

    fn parse<T: DeserializeOwned + Default>(&self) -> Result<T, ConfigFault> {
        if self.bytes.len() > CONFIG_BYTES {
            return Err(self.fault(1, saved::too_large(CONFIG_BYTES)));
        }
        let text = saved::text(self.bytes).map_err(|cause| self.fault(cause.0, cause.to_string()))?;
        let parsed: Option<T> = serde_saphyr::from_str(&text).map_err(|error| {
            let line = error.location().map_or(1, |location| location.line() as usize);
            // What is copied from a web page looks right, and is not.
            let is_pasted = text.lines().nth(line.saturating_sub(1)).is_some_and(|it| it.contains('\u{A0}'));
            let note =
                if is_pasted { "; the line has a no-break space, which YAML takes for a letter" } else { "" };
            self.fault(line, explained(error.without_snippet()) + note)
        })?;
        Ok(parsed.unwrap_or_default())
    }

    fn check_version(&self, version: Option<u32>) -> Result<(), ConfigFault> {
        match version {
            None | Some(FORMAT_VERSION) => Ok(()),
            Some(other) => {
                let cause =
                    format!("version {other} is unknown; this release reads version {FORMAT_VERSION}");
                Err(self.fault(self.line_of_key("version"), cause))
            }
        }
    }

    fn validate(&self, config: RepoConfig) -> Result<RepoConfig, ConfigFault> {
        self.check_version(config.version)?;
        let ignored = config.ignore_diagnostics.values().map(|patterns| ("ignoreDiagnostics", patterns));
        let layers = || config.layers.iter().flat_map(|rule| [&rule.paths, &rule.must_not_import]);
        if layers().any(Vec::is_empty) {
            return Err(self.fault(self.line_of_key("layers"), "each rule needs `paths` and `mustNotImport`"));
        }
        if !config.language.as_deref().is_none_or(is_language) {
            let cause = "`language` is a name or a tag, such as `Japanese` or `pt-BR`";
            return Err(self.fault(self.line_of_key("language"), cause));
        }
        let layers = layers().map(|patterns| ("layers", patterns));
        let generated = || config.gate.generated.iter().flat_map(|rule| [&rule.files, &rule.sources]);
        if generated().any(Vec::is_empty) {
            return Err(
                self.fault(self.line_of_key("gate"), "each rule in `generated` needs `files` and `sources`")
            );
        }
        let of_gate = generated().chain(&config.gate.high_risk).map(|patterns| ("gate", patterns));
        for (key, patterns) in ignored.chain(layers).chain(of_gate).chain([("generated", &config.generated)])
        {
            Patterns::new(patterns).map_err(|error| self.fault(self.line_of_key(key), error.to_string()))?;
        }
        let mut ids = HashSet::new();
        for (index, command) in config.evidence.commands.iter().enumerate() {
            let repeated = (!ids.insert(&command.id)).then(|| ("id", "another command has this id".into()));
            if let Some((key, cause)) = repeated.or_else(|| command_fault(command)) {
                let cause = format!("command `{}`: {cause}", shorten(&command.id, 80));
                return Err(self.fault(self.line_in_command(index, key), cause));
            }
        }
        if let Some((key, cause)) = packs_fault(&config) {
            return Err(self.fault(self.line_of_key(key), cause));
        }
        let is_lendable = |path: &proto::RepoPath| {
            path.normalized().is_some_and(|path| path.parts().all(|part| !matches!(part, b"" | b".git")))
        };
        if !config.evidence.borrow.iter().all(is_lendable) {
            return Err(self.fault(
                self.line_of_key("evidence"),
                "`borrow` lists files or folders inside the repository, outside `.git`",
            ));
        }
        Ok(config)
    }

    fn line_of_key(&self, key: &str) -> usize {
        line_in(self.parse::<Places>().ok().as_ref(), key)
    }

    fn line_in_command(&self, index: usize, key: &str) -> usize {
        #[derive(Default, Deserialize)]
        struct Root {
            evidence: Evidence,
        }
        #[derive(Default, Deserialize)]
        struct Evidence {
            commands: Vec<Places>,
        }
        let root: Root = self.parse().unwrap_or_default();
        line_in(root.evidence.commands.get(index), key)
    }
}

fn explained(error: &serde_saphyr::Error) -> String {
    match error {
        serde_saphyr::Error::SerdeUnknownField { field, expected, .. } => {
            let nearest = nearest(field, expected.iter().copied()).unwrap_or_default();
            format!("unknown key `{field}`; the nearest valid key is `{nearest}`")
        }
        serde_saphyr::Error::InvalidScalar { ty: "u8" | "u16" | "u32" | "u64", .. } => {
            "expected a whole number in the key's range, with no quotes or unit".into()
        }
        serde_saphyr::Error::Unexpected { expected: "sequence start", .. } => {
            "expected a list, such as `[first, second]`".into()
        }
        serde_saphyr::Error::Unexpected { expected: "mapping start", .. } => {
            "expected keys with values, such as `{key: value}`".into()
        }
        serde_saphyr::Error::Unexpected { expected: "string scalar", .. } => {
            "expected one text; put it in quotes if it holds `: ` or begins with a bracket".into()
        }
        other => other.render_with_formatter(&serde_saphyr::UserMessageFormatter),
    }
}

fn line_in(places: Option<&Places>, key: &str) -> usize {
    places.and_then(|places| places.get(key)).map_or(1, |value| value.referenced.line() as usize)
}

/// The top-level key at fault, and why.
fn packs_fault(config: &RepoConfig) -> Option<(&'static str, String)> {
    for (name, pack) in &config.custom_packs {
        let name_fault =
            (!is_identifier(name)).then(|| "a name is made of letters, digits, `.`, `_` and `-`".into());
        let in_command = |command: &Command| {
            command_fault(command).map(|(_, cause)| format!("command `{}`: {cause}", command.id))
        };
        // The digest leaves out what is empty, so such a pack could switch a built-in one off and stay trusted.
        let empty = pack
            .commands
            .is_empty()
            .then(|| "it needs a command; `skipChecks` leaves a pack's commands out".into());
        if let Some(cause) = name_fault.or(empty).or_else(|| pack.commands.iter().find_map(in_command)) {
            return Some(("customPacks", format!("pack `{name}`: {cause}")));
        }
    }
    let mut ids = Vec::new();
    for entry in &config.packs {
        match packs::expand(config, entry) {
            Ok(commands) => ids.extend(commands.into_iter().map(|command| command.id)),
            Err(cause) => return Some(("packs", cause)),
        }
    }
    let unknown = |key, what: &str, typed: &String, known: &[&str]| {
        let nearest = nearest(typed, known.iter().copied()).map(|name| format!("; the nearest is `{name}`"));
        (!known.contains(&typed.as_str()))
            .then(|| (key, format!("there is no {what} `{typed}`{}", nearest.unwrap_or_default())))
    };
    let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
    let skipped = config.skip_checks.iter().find_map(|id| unknown("skipChecks", "pack's command", id, &ids));
    let all: Vec<&str> =
        config.evidence.commands.iter().map(|command| command.id.as_str()).chain(ids).collect();
    let skipped = skipped
        .or_else(|| config.gate.skip_checks.iter().find_map(|id| unknown("gate", "command", id, &all)));
    let mut rules = config.ignore_diagnostics.keys();
    skipped.or_else(|| {
        rules.find_map(|rule| unknown("ignoreDiagnostics", "built-in rule", rule, &builtin::RULES))
    })
}

fn is_language(text: &str) -> bool {
    (1..=60).contains(&text.trim().chars().count()) && !text.contains(char::is_control)
}

#[cfg(test)]
mod tests;
