//! Finds credentials in text, and hides them: in what the daemon serves, and in what a client sends to a model.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// A passed variable shorter than this is more likely a flag than a secret, and hiding it everywhere
/// would shred the output.
const SHORTEST_KNOWN_VALUE: usize = 6;

#[derive(Debug, Clone, PartialEq)]
pub struct Secret {
    /// In bytes.
    pub span: Range<usize>,
    pub kind: &'static str,
    /// Whether the format alone marks it as a credential, rather than the name beside it.
    pub certain: bool,
}

struct Rule {
    kind: &'static str,
    certain: bool,
    /// The first group is the secret.
    pattern: Regex,
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let formats = [
        // Only base64 counts as the key's body, so the markers cannot be used to hide code.
        (
            "private-key",
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+(?:(?:Proc-Type|DEK-Info|Version|Comment): [ -~]*\s+)*([\w+/=]{16,}(?:(?:\s|\\[rn])+[\w+/=]{16,})*(?:\s+[\w+/]{1,15}=+)?)",
        ),
        ("aws-access-key", r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
        ("github-token", r"\b(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})"),
        ("gitlab-token", r"\b(glpat-[\w-]{20,})"),
        ("slack-token", r"\b(xox[abeprs]-[0-9]{6,}-[\w-]{10,})"),
        ("slack-webhook", r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
        ("stripe-key", r"\b([rs]k_live_[A-Za-z0-9]{16,})"),
        ("model-api-key", r"\b(sk-(?:ant|proj|svcacct|or)-[\w-]{20,}|sk-[A-Za-z0-9]{32,})"),
        ("google-api-key", r"\b(AIza[\w-]{35})"),
        ("registry-token", r"\b(npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}|hf_[A-Za-z]{34})\b"),
    ];
    let guesses = [
        ("json-web-token", r"\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})"),
        ("url-password", r"://[\w.%-]*:([\w.%!+=~-]{6,})@"),
        ("bearer-token", r"\b(?i:bearer) ([\w.+/=~-]{20,})"),
        (
            "credential",
            r#"(?i:passw(?:or)?d|secret|token|(?:api|access|private)[_-]?key)\w{0,20}["']?[ \t]*(?::=|=>|[:=])[ \t]*["']([\w.+/=~!@#%^&*-]{12,})["']"#,
        ),
        (
            "credential",
            r"(?:PASSWORD|SECRET|TOKEN|(?:API|ACCESS|PRIVATE)_?KEY)[A-Z_]{0,20}(?:=|: )([\w+/=~!@#%^&*-]{12,})",
        ),
    ];
    let rule = |certain| {
        move |(kind, pattern): (&'static str, &str)| {
            // ASCII classes keep the automata small and the search linear in practice.
            let pattern = Regex::new(&format!("(?-u){pattern}")).expect("the built-in patterns are valid");
            Rule { kind, certain, pattern }
        }
    };
    formats.map(rule(true)).into_iter().chain(guesses.map(rule(false))).collect()
});

/// The secrets in `text`, in order and not overlapping. `known` values are secrets wherever they stand.
pub fn find(text: &str, known: &[String]) -> Vec<Secret> {
    let mut found = Vec::new();
    for Rule { kind, certain, pattern } in &*RULES {
        let values = pattern.captures_iter(text).filter_map(|groups| groups.get(1));
        let values = values.filter(|value| *certain || looks_random(value.as_str()));
        found.extend(values.map(|value| Secret { span: value.range(), kind, certain: *certain }));
    }
    // Line by line, since a program may indent or prefix each line of a value that it prints.
    for value in known.iter().flat_map(|value| value.lines()).filter(|v| v.len() >= SHORTEST_KNOWN_VALUE) {
        let spans = text.match_indices(value).map(|(start, _)| start..start + value.len());
        found.extend(spans.map(|span| Secret { span, kind: "passed-variable", certain: true }));
    }
    found.sort_by_key(|secret| secret.span.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.span.start < kept.span.end;
        if overlaps {
            kept.span.end = kept.span.end.max(next.span.end);
        }
        overlaps
    });
    found
}

/// Names and placeholders, such as `your-token-here`, rarely mix letters with digits.
fn looks_random(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit()) && value.contains(|c: char| c.is_ascii_alphabetic())
}

/// `text` with each secret replaced by its kind. Lines keep their numbers.
pub fn redact(text: &str) -> Cow<'_, str> {
    let secrets = find(text, &[]);
    if secrets.is_empty() { text.into() } else { redact_part(text, 0..text.len(), &secrets).into() }
}

/// The `part` of `text`, hiding also those of its `secrets` that begin or end outside the part.
pub fn redact_part(text: &str, part: Range<usize>, secrets: &[Secret]) -> String {
    let mut redacted = String::with_capacity(part.len());
    let mut from = part.start;
    for secret in secrets.iter().filter(|s| s.span.start < part.end && s.span.end > part.start) {
        let hidden = secret.span.start.max(part.start)..secret.span.end.min(part.end);
        redacted.push_str(&text[from..hidden.start]);
        from = hidden.end;
        let marks = text[hidden].split('\n').map(|_| format!("[REDACTED:{}]", secret.kind));
        redacted.push_str(&marks.collect::<Vec<_>>().join("\n"));
    }
    redacted + &text[from..part.end]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Built from parts, so that no scanner takes this file for a leak.
    fn token(prefix: &str, length: usize) -> String {
        format!("{prefix}{}", &"Q7X2".repeat(20)[..length])
    }

    #[test]
    fn credentials_are_hidden() {
        for (text, expected) in [
            (format!("id={};", token("AKIA", 16)), "id=[REDACTED:aws-access-key];"),
            (format!("token = '{}'", token("ghp_", 36)), "token = '[REDACTED:github-token]'"),
            (format!("é {} é", token("sk-ant-", 30)), "é [REDACTED:model-api-key] é"),
            (format!("pg://app:{}@db", token("", 9)), "pg://app:[REDACTED:url-password]@db"),
            (format!("\"apiKey\": \"{}\"", token("", 16)), "\"apiKey\": \"[REDACTED:credential]\""),
            (format!("DB_PASSWORD={}", token("", 16)), "DB_PASSWORD=[REDACTED:credential]"),
        ] {
            assert_eq!(redact(&text), expected);
        }
    }

    #[test]
    fn ordinary_code_is_left_alone() {
        for text in [
            "password = request.form['password']",
            "token = \"your-token-goes-here\"",
            "API_KEY=${API_KEY_2}",
            "postgres://user:password@localhost",
            "class=\"sk-fading-circle sk-circle1\"",
            concat!("-----BEGIN PRIVATE", " KEY-----\nrun(\"anything\");\n-----END PRIVATE KEY-----"),
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn a_private_key_keeps_its_lines() {
        let body = token("", 64);
        let key = format!("-----BEGIN RSA PRIVATE {0}-----\n{body}\n{body}\nQQ==\n-----END\nnext", "KEY");
        let redacted = redact(&key);
        assert_eq!(redacted.lines().filter(|line| *line == "[REDACTED:private-key]").count(), 3);
        assert_eq!(redacted.lines().nth(5), Some("next"));
    }

    #[test]
    fn a_secret_cut_by_the_edge_of_a_part_stays_hidden() {
        let text = "see swordfish now";
        let secrets = find(text, &["swordfish".into(), "now".into()]);
        assert_eq!(redact_part(text, 0..8, &secrets), "see [REDACTED:passed-variable]");
        assert_eq!(redact_part(text, 8..17, &secrets), "[REDACTED:passed-variable] now");
    }
}
