//! Runs a plan's steps in order, for as long as they succeed.

use std::io::{self, Write};

use super::{Ending, Plan};

pub fn run(plan: &Plan, run_step: impl Fn(&[String]) -> io::Result<Ending>) -> Ending {
    if !plan.cwd.is_dir() {
        return Ending::CouldNotRun(format!("this side has no folder {}", plan.cwd.display()));
    }
    for (step, argv) in plan.steps.iter().enumerate() {
        let ending = run_step(argv).unwrap_or_else(|error| not_started(plan, &argv[0], &error));
        let prepares = step + 1 < plan.steps.len();
        match ending {
            Ending::Exited(0) => {}
            Ending::Exited(code) if prepares && !matches!(code, 126 | 127) => {
                return Ending::Unprepared { step, code: Some(code) };
            }
            Ending::Crashed(_) if prepares => return Ending::Unprepared { step, code: None },
            ending => return ending,
        }
    }
    Ending::Exited(0)
}

fn not_started(plan: &Plan, program: &str, error: &io::Error) -> Ending {
    // A folder on the path that may not be searched turns "not found" into "denied".
    let is_absent = matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied);
    let is_on = |path: &String| {
        std::env::split_paths(path).any(|folder| plan.cwd.join(folder).join(program).exists())
    };
    Ending::CouldNotRun(match plan.env.get("PATH") {
        Some(path) if is_absent && !program.contains(std::path::is_separator) && !is_on(path) => {
            // In the command's output, since a report repeats the cause wherever it names the check.
            let _ = writeln!(io::stderr(), "`{program}` is in none of {path}");
            let advice = match program.contains(' ') {
                true => "give each word its own item in `argv`",
                false => "install it, or add its folder to PATH",
            };
            format!("`{program}` was not found; {advice}")
        }
        _ => format!("cannot start `{program}`: {error}"),
    })
}
