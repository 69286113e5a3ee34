//! Validates one command, of a repository or of a pack.

use proto::limits::COMMAND_SECONDS;
use proto::{Command, Parser};

use crate::invocation::{self, FILES};
use crate::parse;
use crate::patterns::Patterns;
use crate::request::is_identifier;

pub fn is_outside_path(path: &str) -> bool {
    (path.starts_with('/') || path.starts_with("~/")) && !path.contains('\0')
}

/// The key at fault, and why.
pub fn command_fault(command: &Command) -> Option<(&'static str, String)> {
    let is_program = |argv: &Vec<String>| {
        argv.first().is_some_and(|program| !program.is_empty())
            && !argv.iter().any(|word| word.contains('\0'))
    };
    let is_variable = |name: &String| !name.is_empty() && !name.contains(['=', '\0']);
    let pattern_fault = |patterns: &[String]| Patterns::new(patterns).err().map(|error| error.to_string());
    let unless = |holds: bool, cause: &str| (!holds).then(|| cause.to_owned());

    let timeout = format!("`timeoutSeconds` must be between 1 and {COMMAND_SECONDS}");
    let inside = command.cwd.as_ref().is_none_or(|cwd| cwd.normalized().is_some());
    let is_planned = command.on_review || command.on_edit || command.on_gate == Some(true);
    let plannable = !(is_planned && command.reproduction.is_some());
    let has_place = command.reproduction.is_some() || !invocation::mentions_reproduction(command);
    let files_stand_alone = command.steps().all(|argv| argv.first().is_none_or(|program| program != FILES))
        && command.steps().flatten().all(|word| word == FILES || !word.contains(FILES));
    let regex_fault = match (command.parser, &command.pattern) {
        (Some(Parser::Regex), pattern) => {
            parse::compile_pattern(pattern.as_deref().unwrap_or_default()).err()
        }
        (_, pattern) => unless(pattern.is_none(), "`pattern` is for `parser: regex`"),
    };
    let are_roles = command.roles.iter().all(|role| is_identifier(role.as_str()));
    [
        ("id", unless(is_identifier(&command.id), "an id is made of letters, digits, `.`, `_` and `-`")),
        ("argv", unless(is_program(&command.argv), "`argv` must begin with a program")),
        (
            "before",
            unless(command.before.iter().all(is_program), "each list in `before` must begin with a program"),
        ),
        ("cwd", unless(inside, "`cwd` must be a folder inside the repository, named from its root")),
        ("env", unless(command.env.keys().all(is_variable), "`env` has a key that cannot name a variable")),
        (
            "passEnv",
            unless(command.pass_env.iter().all(is_variable), "`passEnv` lists names, without values"),
        ),
        ("timeoutSeconds", unless((1..=COMMAND_SECONDS).contains(&command.timeout_seconds), &timeout)),
        ("paths", pattern_fault(&command.paths)),
        ("reproduction", pattern_fault(command.reproduction.as_slice())),
        (
            "argv",
            unless(has_place, "`{reproduction}` needs the key `reproduction`, with the paths that it allows"),
        ),
        ("argv", unless(files_stand_alone, "`{files}` must be a whole argument, after the program")),
        (if command.pattern.is_some() { "pattern" } else { "parser" }, regex_fault),
        ("reports", pattern_fault(&command.reports)),
        (
            "reports",
            unless(command.reports.is_empty() || command.parser.is_some(), "`reports` needs a `parser`"),
        ),
        (
            "mounts",
            unless(
                command.mounts.iter().all(|path| is_outside_path(path)),
                "each path in `mounts` must be absolute, or begin with `~/`",
            ),
        ),
        ("roles", unless(are_roles, "a role's name is made of letters, digits, `.`, `_` and `-`")),
        ("onReview", unless(plannable, "a command that needs a reproduction cannot be a planned check")),
    ]
    .into_iter()
    .find_map(|(key, cause)| Some((key, cause?)))
}
