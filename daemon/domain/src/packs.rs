//! Mechanical Check Packs: named sets of commands, resolved from the trusted configuration.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proto::text::{nearest, shorten, some_of};
use proto::{Command, Condition, Pack, RepoConfig, RepoPath, Warning, WarningCode};

static BUILT_IN: LazyLock<BTreeMap<&str, Pack>> = LazyLock::new(|| {
    let sources = [
        ("generic", include_str!("../packs/generic.yaml")),
        ("go", include_str!("../packs/go.yaml")),
        ("java", include_str!("../packs/java.yaml")),
        ("python", include_str!("../packs/python.yaml")),
        ("rust", include_str!("../packs/rust.yaml")),
        ("typescript", include_str!("../packs/typescript.yaml")),
    ];
    sources
        .map(|(name, text)| (name, serde_saphyr::from_str(text).expect("the built-in packs are valid")))
        .into()
});

/// The commands of one entry in `packs`, under their full ids and placed in its folder.
pub fn expand(config: &RepoConfig, entry: &str) -> Result<Vec<Command>, String> {
    let (name, folder) = entry.split_once('@').unwrap_or((entry, ""));
    let folder =
        RepoPath::from(folder).normalized().ok_or("a pack's folder must lie inside the repository")?;
    let pack =
        config.custom_packs.get(name).or(BUILT_IN.get(name.to_ascii_lowercase().as_str())).ok_or_else(
            || {
                let names = config.custom_packs.keys().map(String::as_str).chain(BUILT_IN.keys().copied());
                format!(
                    "there is no pack `{}`; the nearest is `{}`",
                    shorten(name, 80),
                    nearest(name, names).unwrap_or_default()
                )
            },
        )?;
    let suffix: String = folder.text().split_terminator('/').map(|part| format!(".{part}")).collect();
    let within = |pattern: &String| match (
        folder.as_bytes().is_empty(),
        pattern.trim_end_matches('/').contains('/'),
    ) {
        (true, _) => pattern.clone(),
        (false, true) => format!("{folder}/{}", pattern.trim_start_matches('/')),
        (false, false) => format!("{folder}/**/{pattern}"),
    };
    let placed = pack.commands.iter().map(|command| Command {
        id: format!("{}.{}{suffix}", name.to_ascii_lowercase(), command.id),
        cwd: Some(folder.join(command.folder())).filter(|cwd| !cwd.as_bytes().is_empty()),
        paths: match command.paths.is_empty() && !suffix.is_empty() {
            true => vec![format!("/{folder}/")],
            false => command.paths.iter().map(within).collect(),
        },
        reports: command.reports.iter().map(within).collect(),
        reproduction: command.reproduction.as_ref().map(within),
        when: command
            .when
            .iter()
            .map(|when| Condition { file: folder.join(&when.file), ..when.clone() })
            .collect(),
        ..command.clone()
    });
    Ok(placed.collect())
}

/// Every command that a review may run, and which listed packs have nothing to check here. One of the
/// configuration's own takes the place of a pack's with the same id.
pub fn resolve(config: &RepoConfig, holds: impl Fn(&Condition) -> bool) -> (Vec<Command>, Vec<Warning>) {
    let mut commands = config.evidence.commands.clone();
    let mut warnings = Vec::new();
    for entry in &config.packs {
        let mut wanted = expand(config, entry).unwrap_or_default();
        wanted.retain(|command| !config.skip_checks.contains(&command.id));
        let (applying, idle): (Vec<_>, Vec<_>) =
            wanted.into_iter().partition(|c| c.when.is_empty() || c.when.iter().any(&holds));
        if !idle.is_empty() && !applying.iter().any(|command| command.on_review) {
            let files: std::collections::BTreeSet<_> =
                idle.iter().flat_map(|command| &command.when).map(|when| &when.file).collect();
            let message = format!(
                "Pack {entry} checks nothing: it found none of its tools configured in {}.",
                some_of(files)
            );
            warnings.push(Warning::new(WarningCode::PACK_DOES_NOT_APPLY, message));
        }
        for command in applying {
            // Of two with one id, such as a wrapper and a plain tool, the first that applies counts.
            if commands.iter().all(|other| other.id != command.id) {
                commands.push(command);
            }
        }
    }
    (commands, warnings)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(packs: &[&str], files: &[&str]) -> (Vec<Command>, Vec<Warning>) {
        let config =
            RepoConfig { packs: packs.iter().map(|&name| name.into()).collect(), ..RepoConfig::default() };
        resolve(&config, |when| files.contains(&&*when.file.text()))
    }

    #[test]
    fn built_in_packs_are_valid_and_reach_for_nothing_outside() {
        for command in BUILT_IN.values().flat_map(|pack| &pack.commands) {
            assert_eq!(crate::config::command_fault(command), None, "{}", command.id);
            assert!(!command.needs_consent() && command.description.is_some(), "{}", command.id);
        }
    }

    #[test]
    fn a_pack_can_be_placed_in_a_folder() {
        let (commands, warnings) = resolved(&["typescript@web/"], &["web/tsconfig.json"]);
        let [tsc] = &commands[..] else { panic!("{commands:?}") };
        assert_eq!(
            (tsc.id.as_str(), tsc.folder(), tsc.paths[0].as_str()),
            ("typescript.tsc.web", "web".into(), "web/**/*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,vue,svelte}")
        );
        assert!(warnings.is_empty());
    }

    #[test]
    fn a_placed_pack_keeps_its_reports_and_reproductions_in_its_folder() {
        let (commands, _) = resolved(&["java@api"], &["api/pom.xml"]);
        let reports = Vec::from_iter(commands.iter().flat_map(|command| &command.reports));
        let reproductions = Vec::from_iter(commands.iter().flat_map(|command| &command.reproduction));
        for patterns in [reports, reproductions] {
            assert!(!patterns.is_empty() && patterns.iter().all(|it| it.starts_with("api/")), "{patterns:?}");
        }
    }

    #[test]
    fn a_pack_with_nothing_to_check_says_so() {
        let (commands, warnings) = resolved(&["generic", "go"], &[]);
        assert!(commands.is_empty());
        assert_eq!(
            warnings[0].message,
            "Pack go checks nothing: it found none of its tools configured in go.mod."
        );
    }
}
