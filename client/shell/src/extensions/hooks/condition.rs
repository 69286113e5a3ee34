//! A handler's `if`, such as `Bash(git *)` or `Edit(*.ts)`.

use std::path::Path;

use globset::GlobBuilder;
use regex::Regex;
use serde_json::Value;

/// What may stand before a command's name.
const LEAD: &str = r"\s*(?:(?:\w+=\S*|if|then|elif|else|while|until|do|time|!|\{)\s+)*";

/// What cannot be told holds.
pub fn holds(condition: &str, tool: &str, input: &Value, root: &Path) -> bool {
    let (name, pattern) =
        condition.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((condition, "*"));
    match (input["command"].as_str(), input["file_path"].as_str()) {
        _ if name != tool && (name, tool) != ("Edit", "Write") => false,
        (Some(command), _) => fits_command(&pattern.replace(":*", " *"), command),
        (None, Some(path)) => fits_file(pattern, Path::new(path), root),
        (None, None) => true,
    }
}

fn fits_command(pattern: &str, command: &str) -> bool {
    // An expansion may come to any arguments.
    if pattern.trim_end_matches([' ', '*']).contains(' ') && command.contains(['$', '`']) {
        return true;
    }
    let words = regex::escape(pattern).replace(r" \*", r"(?:\s.*)?").replace(r"\*", ".*");
    let mut parts = command.split([';', '&', '|', '(', ')', '`', '\n']);
    Regex::new(&format!(r"^{LEAD}{words}\s*$")).map_or(true, |whole| parts.any(|part| whole.is_match(part)))
}

/// `//` begins an absolute path, and one `/` a path from the root.
fn fits_file(pattern: &str, path: &Path, root: &Path) -> bool {
    let below = |folder: &Path| path.strip_prefix(folder).unwrap_or(path);
    let (pattern, path) = match (pattern.strip_prefix("~/"), pattern.strip_prefix("//")) {
        (Some(rest), _) => (rest.to_owned(), below(&std::env::home_dir().unwrap_or_default())),
        (_, Some(rest)) => (format!("/{rest}"), path),
        _ if pattern.contains('/') => {
            (pattern.trim_start_matches("./").trim_start_matches('/').into(), below(root))
        }
        _ => (format!("**/{pattern}"), below(root)),
    };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    glob.map_or(true, |glob| glob.compile_matcher().is_match(path))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_condition_looks_at_each_command_or_at_the_file() {
        let notes = std::env::home_dir().unwrap().join("notes/a.md");
        for (condition, tool, value, expected) in [
            ("Bash(git *)", "Bash", "npm test && A=b git push", true),
            ("Bash(git push:*)", "Bash", "git push", true),
            ("Bash(rm *)", "Bash", "echo $(rm x)", true),
            ("Bash(rm *)", "Bash", "rmdir x", false),
            ("Bash(rm *)", "Bash", "echo $(date)", false),
            ("Bash(git push *)", "Bash", "git $VERB", true),
            ("Bash(git push *)", "Bash", "git pull", false),
            ("Bash(git *)", "Bash", "if true; then git push; fi", true),
            ("Read(//srv/**)", "Read", "/srv/a", true),
            ("Read(//srv/**)", "Read", "/r/srv/a", false),
            ("Read(~/notes/*)", "Read", notes.to_str().unwrap(), true),
            ("Bash", "Edit", "/r/a.ts", false),
            ("Edit(*.ts)", "Write", "/r/src/a.ts", true),
            ("Edit(src/**)", "Edit", "/r/lib/src/a.ts", false),
        ] {
            let input = json!({if tool == "Bash" { "command" } else { "file_path" }: value});
            assert_eq!(holds(condition, tool, &input, Path::new("/r")), expected, "{condition} {value}");
        }
    }
}
