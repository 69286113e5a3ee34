//! The built-in checks. They read changed lines, execute nothing and need no configuration.

use std::collections::{BTreeMap, HashSet};

use proto::text::{is_bidirectional_control, is_invisible, some_of};
use proto::{CONFIG_FOLDER, ChangedFile, Diagnostic, Level, RepoConfig, RepoPath, Warning, WarningCode};

use crate::patterns::Patterns;
use crate::source::Source;
use crate::weakening::{self, Edit};
use crate::{impact, secrets};

const CONFLICT_MARKER: &str = "conflict-marker";
const SECRET: &str = "secret";
const BIDIRECTIONAL: &str = "bidirectional-character";
const INVISIBLE: &str = "invisible-character";
const LARGE_FILE: &str = "large-file";
const CONFIG_EDIT: &str = "review-config-edit";
pub const CONFIG_INVALID: &str = "review-config-invalid";

/// The rules that `ignoreDiagnostics` can name.
pub const RULES: [&str; 17] = [
    CONFLICT_MARKER,
    SECRET,
    BIDIRECTIONAL,
    INVISIBLE,
    LARGE_FILE,
    CONFIG_EDIT,
    weakening::DELETED,
    weakening::SKIPPED,
    weakening::FOCUSED,
    weakening::ASSERTION_REMOVED,
    weakening::SUPPRESSION,
    crate::bite::RULE,
    impact::REMOVED_SYMBOL_USED,
    impact::SIGNATURE_CALLERS,
    impact::UNTESTED_CHANGE,
    impact::IMPORT_CYCLE,
    impact::LAYER_RULE,
];

const LARGE_FILE_BYTES: u64 = 1024 * 1024;
const MOST_PER_RULE_AND_FILE: usize = 20;

/// Gathers diagnostics, file by file.
pub struct Checks {
    ignored: Ignored,
    /// A test may only have moved, which is known once every file has been seen.
    lost_tests: Vec<(RepoPath, Vec<weakening::Seen>)>,
    gained_tests: HashSet<String>,
    pub diagnostics: Vec<Diagnostic>,
    pub warnings: Vec<Warning>,
}

/// Where the trusted configuration wants to hear nothing of a rule.
pub struct Ignored(BTreeMap<String, Patterns>);

impl Ignored {
    pub fn new(trusted: &RepoConfig) -> Self {
        Self(
            trusted
                .ignore_diagnostics
                .iter()
                .map(|(rule, patterns)| (rule.clone(), Patterns::validated(patterns)))
                .collect(),
        )
    }

    pub fn covers(&self, rule: &str, path: &RepoPath) -> bool {
        self.0.get(rule).is_some_and(|patterns| patterns.matches(path))
    }
}

pub(crate) struct Observation {
    pub line: Option<usize>,
    pub level: Level,
    pub message: String,
}

impl Checks {
    pub fn new(trusted: &RepoConfig) -> Self {
        let (lost_tests, gained_tests, diagnostics, warnings) = Default::default();
        Self { ignored: Ignored::new(trusted), lost_tests, gained_tests, diagnostics, warnings }
    }

    /// A side is empty where the file is absent or has no lines.
    pub fn inspect(&mut self, file: &ChangedFile, base: &Source, candidate: &Source) {
        let lines: Vec<&str> = candidate.lines().collect();
        let added = file.hunks.iter().flat_map(|hunk| hunk.candidate_line..hunk.candidate_line + hunk.added);
        let added: Vec<(usize, &str)> = added.filter_map(|n| Some((n, *lines.get(n - 1)?))).collect();

        let each_line = |rule: fn(&str) -> Option<(Level, String)>| {
            let observed = added.iter().filter_map(|&(number, text)| Some((number, rule(text)?)));
            observed
                .map(|(line, (level, message))| Observation { line: Some(line), level, message })
                .collect()
        };
        for (rule, observations) in [
            (CONFLICT_MARKER, conflict_markers(&added)),
            (SECRET, added_secrets(candidate, &added)),
            (BIDIRECTIONAL, each_line(bidirectional_control)),
            (INVISIBLE, each_line(invisible_character)),
            (LARGE_FILE, large_file(file).into_iter().collect()),
            (CONFIG_EDIT, config_edit(file).into_iter().collect()),
        ] {
            self.report(rule, &file.path, candidate, observations);
        }

        let Some(edit) = Edit::new(file, base, candidate) else { return };
        for (rule, seen) in edit.on_lines() {
            let observations =
                seen.into_iter().map(|(line, message)| Observation { line, level: Level::Warning, message });
            self.report(rule, &file.path, candidate, observations.collect());
        }
        self.gained_tests.extend(edit.gained_tests());
        self.lost_tests.push((file.path.clone(), edit.lost_tests()));
    }

    /// Adds what only the whole change shows.
    pub fn finish(mut self) -> Self {
        for (path, mut lost) in std::mem::take(&mut self.lost_tests) {
            lost.retain(|(_, name)| !self.gained_tests.contains(name));
            let observations = lost.chunk_by(|a, b| a.0 == b.0).map(|together| {
                let names = some_of(together.iter().map(|(_, name)| format!("`{}`", secrets::redact(name))));
                let message = format!("{} deleted: {names}", proto::text::count(together.len(), "test"));
                Observation { line: together[0].0, level: Level::Warning, message }
            });
            self.report(weakening::DELETED, &path, &Source::default(), observations.collect());
        }
        self
    }

    pub(crate) fn report(
        &mut self,
        rule: &str,
        path: &RepoPath,
        source: &Source,
        mut observations: Vec<Observation>,
    ) {
        if self.ignored.covers(rule, path) {
            return;
        }
        if observations.len() > MOST_PER_RULE_AND_FILE {
            let message = format!(
                "{rule} matched {} times in {path}; {MOST_PER_RULE_AND_FILE} are listed.",
                observations.len()
            );
            self.warnings.push(Warning::new(WarningCode::DIAGNOSTICS_CAPPED, message));
            // The cap must never drop an error in favour of a warning.
            observations.sort_by_key(|observation| std::cmp::Reverse(observation.level));
            observations.truncate(MOST_PER_RULE_AND_FILE);
        }
        self.diagnostics.extend(observations.into_iter().map(|Observation { line, level, message }| {
            Diagnostic {
                rule_id: rule.into(),
                level,
                path: path.clone(),
                line,
                message,
                command_id: None,
                excerpt: line.filter(|_| !source.text().is_empty()).map(|line| source.excerpt(line..=line)),
            }
        }));
    }
}

/// One for each conflict. A row of `=` alone is left be: it also underlines headings.
fn conflict_markers(added: &[(usize, &str)]) -> Vec<Observation> {
    let is_marker =
        |text: &str, marker| text.strip_prefix(marker).is_some_and(|r| r.is_empty() || r.starts_with(' '));
    let mut inside = false;
    let mut found = Vec::new();
    for &(line, text) in added {
        let (opens, closes) = (is_marker(text, "<<<<<<<"), is_marker(text, ">>>>>>>"));
        if opens || (closes && !inside) {
            let message = "Unresolved merge conflict marker".into();
            found.push(Observation { line: Some(line), level: Level::Error, message });
        }
        inside = opens || (inside && !closes);
    }
    found
}

fn added_secrets(source: &Source, added: &[(usize, &str)]) -> Vec<Observation> {
    if added.is_empty() {
        return Vec::new();
    }
    let text = source.text();
    let (mut line, mut counted) = (1, 0);
    let mut found = Vec::new();
    for secret in secrets::find(text, &[]) {
        line += text[counted..secret.span.start].matches('\n').count();
        counted = secret.span.start;
        let last = line + text[secret.span].matches('\n').count();
        let first_added = added.get(added.partition_point(|&(number, _)| number < line));
        if let Some(&(number, _)) = first_added.filter(|(number, _)| *number <= last) {
            let (level, verb) =
                if secret.certain { (Level::Error, "holds") } else { (Level::Warning, "may hold") };
            let message = format!("An added line {verb} a secret ({})", secret.kind);
            found.push(Observation { line: Some(number), level, message });
        }
    }
    found
}

fn bidirectional_control(line: &str) -> Option<(Level, String)> {
    let control = u32::from(line.chars().find(|&c| is_bidirectional_control(c))?);
    // Beside Hebrew or Arabic they have an honest use.
    let beside_rtl_text = line.contains(|c: char| ('\u{590}'..='\u{8FF}').contains(&c) && c.is_alphabetic());
    let level = if beside_rtl_text { Level::Warning } else { Level::Error };
    Some((level, format!("U+{control:04X} can make this line read differently from how it runs")))
}

fn invisible_character(line: &str) -> Option<(Level, String)> {
    let mut previous = ' ';
    let mut in_flag = false;
    for c in line.chars() {
        // Emoji sequences and many scripts are spelled with joiners and marks.
        let joins_letters =
            matches!(c, '\u{200C}'..='\u{200F}') && !previous.is_ascii() && !is_invisible(previous);
        in_flag = c == '\u{1F3F4}'
            || (in_flag && previous != '\u{E007F}' && ('\u{E0061}'..='\u{E007F}').contains(&c));
        if is_invisible(c) && !is_bidirectional_control(c) && !joins_letters && !in_flag {
            return Some((Level::Warning, format!("Invisible character U+{:04X}", u32::from(c))));
        }
        previous = c;
    }
    None
}

fn large_file(file: &ChangedFile) -> Option<Observation> {
    let size = file.candidate.as_ref()?.size;
    let was_large = file.base.as_ref().is_some_and(|base| base.size > LARGE_FILE_BYTES);
    let message = format!("Very large file ({:.1} MiB)", size as f64 / (1024.0 * 1024.0));
    (size > LARGE_FILE_BYTES && !was_large).then_some(Observation {
        line: None,
        level: Level::Warning,
        message,
    })
}

fn config_edit(file: &ChangedFile) -> Option<Observation> {
    let folder = RepoPath::from(CONFIG_FOLDER);
    let message = "The change edits the configuration of its own review".into();
    (file.path.is_within(&folder) || file.base_path().is_within(&folder)).then_some(Observation {
        line: None,
        level: Level::Warning,
        message,
    })
}

#[cfg(test)]
mod tests {
    use proto::Hunk;

    use super::*;
    use crate::testing::changed;

    fn observed(config: &RepoConfig, file: &ChangedFile, text: &str) -> Vec<String> {
        let mut checks = Checks::new(config);
        checks.inspect(file, &Source::default(), &Source::new(text.as_bytes()));
        checks
            .diagnostics
            .iter()
            .map(|d| format!("{} {} {}", d.level, d.rule_id, d.line.unwrap_or(0)))
            .collect()
    }

    #[track_caller]
    fn check(text: &str, expected: &[&str]) {
        assert_eq!(observed(&RepoConfig::default(), &changed("a.txt", None, Some(text)), text), expected);
    }

    fn key() -> String {
        format!("AKIA{}", "Q7X2".repeat(4))
    }

    #[test]
    fn a_conflict_is_one_error_and_a_heading_is_none() {
        check("a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> topic\n", &["ERROR conflict-marker 2"]);
        check("b\r\n>>>>>>>\r\n", &["ERROR conflict-marker 2"]);
        check("Heading\n=======\n<<<<<<<<<< art\n", &[]);
    }

    #[test]
    fn hidden_characters_are_told_from_spelling() {
        check("if admin \u{202E} {\n", &["ERROR bidirectional-character 1"]);
        check("\u{2067}שלום\u{2069}\n", &["WARNING bidirectional-character 1"]);
        check(
            "is\u{200B}Admin\nis\u{200D}Admin\n",
            &["WARNING invisible-character 1", "WARNING invisible-character 2"],
        );
        check("\u{FEFF}👩\u{200D}💻 می\u{200C}خواهم 🏴\u{E0067}\u{E0062}\u{E007F}\n", &[]);
    }

    #[test]
    fn only_added_lines_are_searched_for_secrets() {
        let text = format!("{0}\nplain\n{0}\n", key());
        let mut file = changed("a.txt", Some(""), Some(&text));
        file.hunks = vec![Hunk { base_line: 2, removed: 0, candidate_line: 2, added: 2 }];
        assert_eq!(observed(&RepoConfig::default(), &file, &text), ["ERROR secret 3"]);
    }

    #[test]
    fn the_trusted_configuration_can_exempt_files_from_a_rule() {
        let ignore_diagnostics = [("secret".into(), vec!["fixtures/".into()])].into();
        let config = RepoConfig { ignore_diagnostics, ..RepoConfig::default() };
        assert!(observed(&config, &changed("fixtures/a", None, Some(&key())), &key()).is_empty());
        assert_eq!(observed(&config, &changed("src/a", None, Some(&key())), &key()), ["ERROR secret 1"]);
    }

    #[test]
    fn the_cap_keeps_errors() {
        let text = format!("{}{}\n", format!("API_KEY={}\n", "a1".repeat(8)).repeat(30), key());
        let found = observed(&RepoConfig::default(), &changed("a", None, Some(&text)), &text);
        assert_eq!((found.len(), found[0].as_str()), (MOST_PER_RULE_AND_FILE, "ERROR secret 31"));
    }

    #[test]
    fn a_file_that_becomes_very_large_or_leaves_the_reviews_folder_is_pointed_out() {
        let sized = |base, candidate| {
            let mut file = changed("a", Some(""), Some(""));
            (file.base.as_mut().unwrap().size, file.candidate.as_mut().unwrap().size) = (base, candidate);
            observed(&RepoConfig::default(), &file, "")
        };
        const MIB: u64 = 1 << 20;
        assert_eq!(sized(MIB, MIB + 1), ["WARNING large-file 0"]);
        assert!(sized(0, MIB).is_empty() && sized(MIB + 1, MIB + 2).is_empty());
        let moved =
            ChangedFile { old_path: Some(proto::CONFIG_FILE.into()), ..changed("a", Some(""), Some("")) };
        assert_eq!(observed(&RepoConfig::default(), &moved, ""), ["WARNING review-config-edit 0"]);
    }

    #[test]
    fn a_test_that_moves_to_another_file_is_not_deleted() {
        let mut checks = Checks::new(&RepoConfig::default());
        for (path, base, candidate) in [
            ("test_a.py", "def test_a():\ndef test_b():\ndef test_c():\n", ""),
            ("test_b.py", "", "def test_b():\n"),
        ] {
            checks.inspect(
                &changed(path, Some(base), Some(candidate)),
                &Source::new(base.as_bytes()),
                &Source::new(candidate.as_bytes()),
            );
        }
        let messages = Vec::from_iter(checks.finish().diagnostics.into_iter().map(|one| one.message));
        assert_eq!(messages, ["2 tests deleted: `test_a`, `test_c`"]);
    }
}
