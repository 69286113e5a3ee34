//! Turns a trusted command into argument lists. Reviewers supply a file, and never an argument.

use proto::limits::REPRODUCTION_BYTES;
use proto::text::shorten;
use proto::{Bundle, Code, Command, Mode, Problem, RepoPath, Reproduction, Result, Side};

use crate::layout::Tree;
use crate::patterns::Patterns;

pub const FILES: &str = "{files}";
pub const REPORT: &str = "{report}";
const REPRODUCTION: &str = "{reproduction";

/// Well below what any system allows for one command line.
const BATCH_BYTES: usize = 100_000;

pub fn mentions(command: &Command, placeholder: &str) -> bool {
    command.steps().flatten().any(|word| word.contains(placeholder))
}

pub fn mentions_reproduction(command: &Command) -> bool {
    mentions(command, REPRODUCTION)
}

/// Whether its parser reads files, rather than its output.
pub fn writes_reports(command: &Command) -> bool {
    mentions(command, REPORT) || !command.reports.is_empty()
}

/// For each process to start, its steps. There are several where `{files}` has to be split, and none
/// where this side has no such file. `{report}` is left for the runner.
pub fn batches(
    bundle: &Bundle,
    command: &Command,
    side: Side,
    reproduction: Option<&Reproduction>,
) -> Vec<Vec<Vec<String>>> {
    let cwd = command.folder();
    let fill = |word: &String| match reproduction {
        None => word.clone(),
        Some(Reproduction { path, .. }) => {
            let name = path.file_name();
            word.replace("{reproduction}", &path.seen_from(&cwd).text())
                .replace("{reproductionName}", name.rsplit_once('.').map_or(&name, |(stem, _)| stem))
                .replace(
                    "{reproductionFolder}",
                    &format!("./{}", path.parent().unwrap_or_default().seen_from(&cwd)),
                )
        }
    };
    let steps: Vec<Vec<String>> = command.steps().map(|argv| argv.iter().map(fill).collect()).collect();
    if !mentions(command, FILES) {
        return vec![steps];
    }
    let mut batches: Vec<Vec<String>> = Vec::new();
    let mut room = 0;
    for file in changed_files(bundle, command, side) {
        // No name may be taken for an option, or for a file of arguments.
        let name = file.seen_from(&cwd).to_string();
        let name = if name.starts_with(['-', '@', '+']) { format!("./{name}") } else { name };
        let cost = name.len() + 1 + size_of::<usize>();
        if room < cost {
            batches.push(Vec::new());
            room = BATCH_BYTES;
        }
        room = room.saturating_sub(cost);
        batches.last_mut().into_iter().for_each(|batch| batch.push(name.clone()));
    }
    let with = |files: &Vec<String>| {
        let expand = |word: &String| if word == FILES { files.clone() } else { vec![word.clone()] };
        steps.iter().map(|argv| argv.iter().flat_map(expand).collect()).collect()
    };
    batches.iter().map(with).collect()
}

/// The same changes on both sides, each under that side's name.
fn changed_files<'a>(
    bundle: &'a Bundle,
    command: &Command,
    side: Side,
) -> impl Iterator<Item = &'a RepoPath> {
    let (patterns, cwd, takes_all) =
        (Patterns::validated(&command.paths), command.folder(), command.paths.is_empty());
    let concerned = bundle.files.iter().filter(move |file| {
        file.candidate.is_some() && file.path.is_within(&cwd) && (takes_all || patterns.matches(&file.path))
    });
    concerned.filter_map(move |file| {
        let (path, version) =
            if side == Side::Base { (file.base_path(), &file.base) } else { (&file.path, &file.candidate) };
        matches!(version.as_ref()?.mode, Mode::File | Mode::Executable).then_some(path)
    })
}

/// The reproduction as it may be stored and laid over both `trees`, or why the command cannot take it.
pub fn admit(
    command: &Command,
    given: Option<Reproduction>,
    trees: [&Tree; 2],
) -> Result<Option<Reproduction>> {
    let refuse = |message: String, hint: &str| Err(Problem::new(Code::INVALID_REPRODUCTION, message, hint));
    let id = &command.id;
    let (allowed, Reproduction { path, content }) = match (&command.reproduction, given) {
        (None, None) => return Ok(None),
        (Some(allowed), Some(given)) => (allowed, given),
        (None, Some(_)) => {
            return refuse(
                format!("command `{id}` takes no reproduction"),
                "choose a command that lists a `reproduction` pattern",
            );
        }
        (Some(allowed), None) => {
            return refuse(
                format!("command `{id}` runs a reproduction, and none was given"),
                &format!("give a test file, and a new path that matches {allowed}"),
            );
        }
    };
    let shown = shorten(&path.text(), 200).into_owned();
    // The path becomes an argument, so it is held to characters that no program gives a meaning.
    let is_plain = |part: &[u8]| {
        part.len() <= 200
            && part.first().is_some_and(|first| first.is_ascii_alphanumeric() || *first == b'_')
            && part.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
    };
    let Some(path) =
        path.normalized().filter(|path| path.as_bytes().len() <= 1000 && path.parts().all(is_plain))
    else {
        let hint = "name it from the repository's root, in letters, digits, `.`, `_` and `-`, with no part beginning in `.` or `-`";
        return refuse(format!("`{shown}` cannot name a reproduction"), hint);
    };
    let is_dependency = trees.iter().any(|tree| {
        tree.dependency_folders.iter().any(|folder| path.is_within(folder) && !tree.holds(folder))
    });
    if is_dependency || !Patterns::validated(std::slice::from_ref(allowed)).matches(&path) {
        return refuse(
            format!("command `{id}` allows no reproduction at `{shown}`"),
            &format!("choose a path that matches {allowed}"),
        );
    }
    if trees
        .iter()
        .any(|tree| !tree.is_free(&path) || path.ancestors().any(|above| tree.files.contains_key(&above)))
    {
        return refuse(
            format!("the snapshot already has something at `{shown}`"),
            "a reproduction replaces nothing: choose a new name",
        );
    }
    if content.trim().is_empty() || content.len() > REPRODUCTION_BYTES {
        let message =
            format!("a reproduction must hold something, and at most {} KiB", REPRODUCTION_BYTES >> 10);
        return refuse(message, "send one small test");
    }
    if crate::secrets::find(&content, &[]).iter().any(|secret| secret.certain) {
        return refuse("the reproduction holds a secret, and would be stored".into(), "use a made-up value");
    }
    Ok(Some(Reproduction { path, content }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{bundle, changed, command, layout};

    fn reproduction(path: &str, content: &str) -> Option<Reproduction> {
        Some(Reproduction { path: path.into(), content: content.into() })
    }

    #[test]
    fn a_reproduction_is_a_small_new_file_with_a_plain_name_where_the_command_allows_one() {
        let takes = command("id: one, reproduction: '*.py'");
        let (candidate, base) =
            (layout(&["t/new.py", "vendor@", "env/own.py"]), layout(&["t/old.py", "t/link", "env/own.py"]));
        let is_admitted = |command, given| admit(command, given, [&candidate.tree, &base.tree]).is_ok();
        for path in ["t/_a-1.py", "./a.py", "env/a.py"] {
            assert!(is_admitted(&takes, reproduction(path, "x")), "{path}");
        }
        let long = ["a".repeat(198) + ".py", "a/".repeat(499) + "a.py"];
        let refused = [
            "a.sh",
            "../a.py",
            "-a.py",
            ".git/a.py",
            "a;b.py",
            "t/new.py",
            "t/old.py",
            "t/link/a.py",
            "vendor/a.py",
            "venv/a.py",
            &long[0],
            &long[1],
        ];
        for path in refused {
            assert!(!is_admitted(&takes, reproduction(path, "x")), "{path}");
        }
        assert!(is_admitted(
            &takes,
            reproduction("a.py", &" ".repeat(REPRODUCTION_BYTES).replacen(' ', "x", 1))
        ));
        for content in [" ".into(), "x".repeat(REPRODUCTION_BYTES + 1), format!("AKIA{}", "Q7X2".repeat(4))] {
            assert!(!is_admitted(&takes, reproduction("a.py", &content)));
        }
        let plain = command("id: unit");
        assert!(
            is_admitted(&plain, None)
                && !is_admitted(&plain, reproduction("a.py", "x"))
                && !is_admitted(&takes, None)
        );
    }

    #[test]
    fn placeholders_become_this_sides_paths_and_never_an_option() {
        let mut files =
            ["lib/-rf.py", "lib/added.py", "lib/deleted.py", "lib/new.py", "lib/notes.md", "other.py"]
                .map(|path| changed(path, Some("x"), Some("y")));
        (files[1].base, files[2].candidate, files[3].old_path) = (None, None, Some("lib/old.py".into()));
        let bundle = Bundle { files: files.into(), ..bundle() };
        let first_step = |words: &str, side| {
            let command = command(&format!("id: c, cwd: lib, paths: ['*.py'], before: [[{words}]]"));
            batches(&bundle, &command, side, reproduction("lib/t/a.py", "x").as_ref())[0][0].join(" ")
        };
        assert_eq!(first_step("lint, '{files}'", Side::Candidate), "lint ./-rf.py added.py new.py");
        assert_eq!(first_step("lint, '{files}'", Side::Base), "lint ./-rf.py old.py");
        assert_eq!(
            first_step("'{reproduction}', '{reproductionName}', '{reproductionFolder}'", Side::Base),
            "t/a.py a ./t"
        );
    }

    #[test]
    fn many_files_are_split_and_none_is_lost() {
        let files = (0..250).map(|number| changed(&format!("{number:01000}"), None, Some("x")));
        let bundle = Bundle { files: files.collect(), ..bundle() };
        let sizes = |side| {
            Vec::from_iter(
                batches(&bundle, &command("id: c, before: [[lint, '{files}']]"), side, None)
                    .iter()
                    .map(|steps| steps[0].len() - 1),
            )
        };
        assert_eq!([sizes(Side::Candidate), sizes(Side::Base)], [vec![99, 99, 52], vec![]]);
    }
}
