//! One policy or role as it was saved: Markdown, with optional YAML front matter.

use std::collections::BTreeMap;

use proto::text::shorten;
use proto::{Role, saved};
use serde_json::Value;

use crate::patterns::Patterns;
use crate::request::tidy;
use crate::secrets;

/// Keys that other tools want, and that mean nothing here.
const DESCRIPTIVE_KEYS: [&str; 3] = ["name", "title", "description"];

pub struct Document {
    keys: BTreeMap<String, Value>,
    pub body: String,
}

/// The whole file, with secrets redacted.
pub fn text(bytes: &[u8]) -> Result<String, String> {
    let text = saved::text(bytes).map_err(|cause| cause.to_string())?;
    Ok(secrets::redact(&tidied(&text)).into_owned())
}

pub fn tidied(text: &str) -> String {
    tidy(&saved::with_line_feeds(text))
}

impl Document {
    /// Other keys than the `known` are refused, since a misspelt one would silently change whom a rule binds.
    pub fn parse(bytes: &[u8], known: [&str; 2]) -> Result<Self, String> {
        let text = text(bytes)? + "\n";
        let (front, body) = match text.strip_prefix("---").filter(|rest| rest.starts_with('\n')) {
            Some(rest) => rest.split_once("\n---\n").ok_or("its front matter has no closing `---`")?,
            None => ("", text.as_str()),
        };
        let keys: Option<BTreeMap<String, Value>> = serde_saphyr::from_str(front).map_err(|error| {
            let cause = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
            format!("its front matter is not a YAML mapping ({}); quote patterns", shorten(&cause, 200))
        })?;
        let keys: BTreeMap<String, Value> =
            keys.into_iter().flatten().map(|(key, value)| (key.to_lowercase(), value)).collect();
        let is_known = |key: &str| known.contains(&key) || DESCRIPTIVE_KEYS.contains(&key);
        if let Some(key) = keys.keys().find(|key| !is_known(key)) {
            let ([first, second], key) = (known, shorten(key, 40));
            return Err(format!(
                "its front matter has the key `{key}`; the keys are `{first}` and `{second}`"
            ));
        }
        match body.trim() {
            "" => Err("it has no text".into()),
            body => Ok(Self { keys, body: body.into() }),
        }
    }

    pub fn paths(&self) -> Result<Vec<String>, String> {
        let paths = self.list("paths")?;
        Patterns::new(&paths).map_err(|error| shorten(&error.to_string(), 200).into_owned())?;
        Ok(paths)
    }

    pub fn roles(&self, key: &str) -> Result<Vec<Role>, String> {
        Ok(self.list(key)?.iter().map(|name| Role::new(name.to_lowercase())).collect())
    }

    /// A YAML list, or one line with commas.
    fn list(&self, key: &str) -> Result<Vec<String>, String> {
        let items: Option<Vec<&str>> = match self.keys.get(key) {
            None | Some(Value::Null) => Some(Vec::new()),
            Some(Value::String(line)) => Some(split_outside_braces(line)),
            Some(Value::Array(items)) => items.iter().map(Value::as_str).collect(),
            Some(_) => None,
        };
        let items = items.ok_or_else(|| format!("`{key}` must be a list of texts"))?;
        Ok(items.into_iter().map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect())
    }
}

/// The comma of `*.{ts,tsx}` separates nothing.
fn split_outside_braces(line: &str) -> Vec<&str> {
    let mut depth = 0_isize;
    let is_separator = |c| {
        depth += isize::from(c == '{') - isize::from(c == '}');
        c == ',' && depth == 0
    };
    line.split(is_separator).collect()
}
