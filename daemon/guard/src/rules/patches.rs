//! Programs that apply a patch. Each path in it counts as changed.

use super::Call;
use crate::access::Access;
use crate::args::Args;
use crate::shell::Shell;

/// Of `apply_patch`, which some hosts offer in the shell too.
const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// Patch files that one program is judged by.
const FILES: usize = 20;

pub fn apply(shell: &mut Shell, call: &Call) -> Option<String> {
    match call.program {
        "apply_patch" | "applypatch" => {
            let text = call.arguments.first().map_or(call.input, String::as_str);
            let paths = text.lines().filter_map(|line| HEADERS.iter().find_map(|h| line.strip_prefix(h)));
            paths.for_each(|path| shell.judge.touch(path.trim(), Access::Change));
        }
        "patch" => {
            let args = call.args("-i --input -p -d --directory -o --output");
            if !args.has("--dry-run") {
                shell.apart(|shell| {
                    shell.judge.folder = shell.judge.locate(args.value("-d --directory").unwrap_or("."));
                    shell.judge.touch_all(args.operands.first().copied().as_slice(), Access::Change);
                    shell.judge.touch_all(&args.values("-o --output"), Access::Replace);
                    diffs(shell, call, &[&args.values("-i --input")[..], args.operands_after(1)].concat());
                });
            }
        }
        _ => return None,
    }
    Some(String::new())
}

/// `git apply` and `git am`.
pub fn of_git(shell: &mut Shell, call: &Call, args: &Args) {
    if args.has("--apply") || !args.has("--check --stat --numstat --summary") {
        diffs(shell, call, &args.operands);
    }
}

/// The unified diffs in `files` and on standard input.
fn diffs(shell: &mut Shell, call: &Call, files: &[&str]) {
    let redirected = shell.redirected_from.clone();
    let files = files.iter().copied().chain(redirected.as_deref());
    let read = |file| shell.written(file).or_else(|| shell.judge.patch_in(file));
    let texts: Vec<String> = files.take(FILES).filter_map(read).collect();
    for text in texts.iter().map(String::as_str).chain([call.input]) {
        // Alone, either line could belong to a hunk.
        let pairs = text.lines().zip(text.lines().skip(1));
        let headers =
            pairs.filter_map(|(old, new)| Some([old.strip_prefix("--- ")?, new.strip_prefix("+++ ")?]));
        for header in headers.flatten() {
            let path = header.split('\t').next().unwrap_or_default().trim_matches('"');
            let path = path.strip_prefix("a/").or(path.strip_prefix("b/")).unwrap_or(path);
            shell.judge.touch(path, Access::Change);
        }
    }
}
