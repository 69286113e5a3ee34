//! A Markdown file with front matter, read as leniently as the hosts for which such files are written.

use serde_json::{Map, Value};

pub struct Document {
    /// Names are in lower case, without `-` and `_`.
    fields: Map<String, Value>,
    pub body: String,
}

impl Document {
    pub fn parse(text: &str) -> Self {
        let (head, body) = split(text.trim_start()).unwrap_or(("", text));
        let strict = serde_saphyr::from_str::<Map<String, Value>>(head);
        let fields = strict.unwrap_or_else(|_| loose(head)).into_iter();
        let fields = fields.filter(|(_, value)| !value.is_null()).map(|(name, value)| (key(&name), value));
        Self { fields: fields.collect(), body: body.trim().into() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.fields.contains_key(&key(name))
    }

    /// On one line.
    pub fn text(&self, name: &str) -> Option<String> {
        let text = plain(self.fields.get(&key(name))?);
        Some(proto::text::unwrapped(&text)).filter(|text| !text.is_empty())
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        Some(["true", "yes", "on", "1"].contains(&self.text(name)?.to_lowercase().as_str()))
    }

    /// From a YAML list, or from words with commas or spaces between. `Bash(git *)` is one word.
    pub fn list(&self, name: &str) -> Option<Vec<String>> {
        let mut depth = 0;
        let text = plain(self.fields.get(&key(name))?);
        let words = text.split(|c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth <= 0 && (c.is_whitespace() || ",[]\"'".contains(c))
        });
        Some(words.filter(|word| !["", "-"].contains(word)).map(Into::into).collect())
    }

    /// Its `description`, or else its first line.
    pub fn description(&self) -> String {
        let mut lines = self.body.lines().map(|line| line.trim_start_matches('#').trim());
        self.text("description")
            .or_else(|| lines.find(|line| !line.is_empty()).map(Into::into))
            .unwrap_or_default()
    }
}

fn key(name: &str) -> String {
    name.trim().to_lowercase().replace(['-', '_'], "")
}

fn split(text: &str) -> Option<(&str, &str)> {
    let (first, rest) = text.split_once('\n')?;
    let mut length = 0;
    for line in rest.split_inclusive('\n').take_while(|_| first.trim_end() == "---") {
        if line.trim_end() == "---" {
            return Some((&rest[..length], &rest[length + line.len()..]));
        }
        length += line.len();
    }
    None
}

/// For what is not YAML, such as `description: Use when: always` or `argument-hint: [a] [b]`.
fn loose(head: &str) -> Map<String, Value> {
    let mut fields: Vec<(&str, String)> = Vec::new();
    for line in head.lines().filter(|line| !line.starts_with('#')) {
        let is_name = |name: &str| name.trim_end().chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        match (line.split_once(':').filter(|(name, _)| is_name(name)), fields.last_mut()) {
            (Some((name, value)), _) => fields.push((name, value.into())),
            (None, Some((_, value))) => *value += &format!("\n{line}"),
            (None, None) => {}
        }
    }
    let field = |(name, text): (&str, String)| {
        let alone = serde_saphyr::from_str::<Map<String, Value>>(&format!("value: {text}"));
        (name.into(), alone.ok().and_then(|mut it| it.remove("value")).unwrap_or(text.into()))
    };
    fields.into_iter().map(field).collect()
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(plain).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        for (text, description) in [
            ("---\ndescription: Plain\n---\nBody", "Plain"),
            ("\n--- \nDescription: \"Quoted: yes\"\n---\t\nBody", "Quoted: yes"),
            ("---\ndescription: Use when: asked\nname: x\n---\nBody", "Use when: asked"),
            ("---\ndescription: >\n  Two\n  lines\nargument-hint: [a] [b]\n---\nBody", "Two lines"),
            ("---\ndescription:tight\n---\nBody", "tight"),
            ("---\ndescription:\n---\nBody", "Body"),
            ("---\n---\nBody", "Body"),
            ("Body", "Body"),
        ] {
            let document = Document::parse(text);
            assert_eq!(
                (document.description().as_str(), document.body.as_str()),
                (description, "Body"),
                "{text}"
            );
        }
    }

    #[test]
    fn a_list_has_three_forms() {
        for tools in ["Read, Bash(git diff *)", "Read Bash(git diff *)", "\n  - Read\n  - Bash(git diff *)"] {
            let document = Document::parse(&format!("---\ntools: {tools}\n---\n"));
            assert_eq!(document.list("tools").unwrap(), ["Read", "Bash(git diff *)"]);
        }
    }
}
