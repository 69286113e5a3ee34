//! `find` and `fd`. What they would find is written as a pattern with `**`, and judged like any other.

use super::Call;
use crate::access::Access;
use crate::args::{Args, is_among};
use crate::judge::PATH_BYTES;
use crate::shell::Shell;

const EXECUTING: &str = "-exec -execdir -ok -okdir";
/// Patterns that one search is judged by. With more, it is taken to find everything.
const PATTERNS: usize = 64;

pub fn apply(shell: &mut Shell, call: &Call) -> Option<String> {
    match call.program {
        "find" | "gfind" => Some(find(shell, call)),
        "fd" | "fdfind" => Some(fd(shell, call)),
        _ => None,
    }
}

fn find(shell: &mut Shell, call: &Call) -> String {
    let mut words =
        call.arguments.iter().map(String::as_str).skip_while(|word| is_among(word, "-H -L -P -E")).peekable();
    let mut roots: Vec<&str> =
        std::iter::from_fn(|| words.next_if(|word| !word.starts_with(['-', '(', '!']))).collect();
    roots.extend(roots.is_empty().then_some("."));
    let roots = judged(shell, &roots);
    // One entry for each alternative between `-o`s: the name that it asks for, if any.
    let (mut names, mut is_negated, mut was_pruned) = (vec![None], false, false);
    let (mut is_shallow, mut only_empty, mut only_folders) = (false, false, false);
    let mut output = String::new();
    while let Some(word) = words.next() {
        let found = |names: &[Option<String>]| patterns(roots, names, is_shallow);
        match word {
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                let name = words.next().unwrap_or("*").trim_start_matches("./").trim_start_matches("*/");
                if let Some(last @ None) = names.last_mut().filter(|_| !is_negated) {
                    *last = Some(name.into());
                }
            }
            "-o" | "-or" => {
                if was_pruned {
                    names.clear();
                }
                names.push(None);
            }
            "-maxdepth" => is_shallow = words.next() == Some("1"),
            "-type" => only_folders = words.next() == Some("d"),
            "-empty" => only_empty = !is_negated,
            "-delete" if only_empty && only_folders => {}
            "-delete" => {
                found(&names).iter().for_each(|pattern| shell.judge.touch(pattern, Access::RemoveTree))
            }
            "-fprint" | "-fprintf" | "-fls" => {
                shell.judge.touch(words.next().unwrap_or_default(), Access::Replace)
            }
            _ if is_among(word, EXECUTING) => {
                let command: Vec<String> =
                    words.by_ref().take_while(|word| !is_among(word, "; +")).map(String::from).collect();
                output.extend(found(&names).iter().map(|pattern| shell.run_with(&command, "{}", pattern)));
            }
            _ => {}
        }
        is_negated = is_among(word, "! -not");
        was_pruned = word == "-prune" || (was_pruned && word == ")");
    }
    if output.is_empty() { patterns(roots, &names, is_shallow).join("\n") } else { output }
}

fn judged<'a>(shell: &mut Shell, roots: &'a [&'a str]) -> &'a [&'a str] {
    if roots.len() > PATTERNS {
        shell.give_up_on_the_rest();
    }
    &roots[..roots.len().min(PATTERNS)]
}

fn patterns(roots: &[&str], names: &[Option<String>], is_shallow: bool) -> Vec<String> {
    let names = if roots.len() * names.len() > PATTERNS { &[None] } else { names };
    let between = if is_shallow { "" } else { "**/" };
    let is_possible = |text: &&str| text.len() <= PATH_BYTES;
    let below = |root: &str| {
        let names = names.iter().map(|name| name.as_deref().filter(is_possible).unwrap_or("*"));
        names.map(|name| format!("{}/{between}{name}", root.trim_end_matches('/'))).collect::<Vec<_>>()
    };
    roots.iter().copied().filter(is_possible).flat_map(below).collect()
}

fn fd(shell: &mut Shell, call: &Call) -> String {
    let mut halves = call.arguments.splitn(2, |word| is_among(word, "-x -X --exec --exec-batch"));
    let args =
        Args::new(halves.next().unwrap_or_default(), "-e --extension -t --type -E --exclude -d --max-depth");
    let plain =
        args.operands.first().filter(|name| name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)));
    let name = args
        .value("-e --extension")
        .map(|ending| format!("*.{ending}"))
        .or(plain.map(|name| format!("*{name}*")));
    let roots = Some(args.operands_after(1)).filter(|roots| !roots.is_empty()).unwrap_or(&["."]);
    let found = patterns(judged(shell, roots), &[name], false);
    let Some(command) = halves.next() else { return found.join("\n") };
    let mut command = command.to_vec();
    command.extend((!command.iter().any(|word| word.contains("{}"))).then(|| "{}".into()));
    found.iter().map(|pattern| shell.run_with(&command, "{}", pattern)).collect()
}
