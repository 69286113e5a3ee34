//! Programs that run another, here or elsewhere.

use proto::Permission::Ask;

use super::Call;
use super::table::Harm;
use crate::access::Access;
use crate::args::{Args, is_among};
use crate::marks::{self, ENVIRONMENT, UNKNOWN};
use crate::shell::Shell;

const ROOT_SHELL: Harm =
    Harm("opens a shell as another user, which the guard cannot follow; run one command at a time");
const WHOLE_HOST: Harm = Harm("gives a container the run of this machine; mount only the project");

/// The programs, their subcommand if they need one, the options that take a value, and how many operands come
/// before the command.
const WRAPPERS: &[(&str, &str, &str, usize)] = &[
    ("sudo doas pkexec run0", "", "-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    ("env cross-env", "", "-u --unset -C --chdir -S --split-string", 0),
    ("command builtin nohup setsid busybox toybox caffeinate unbuffer chronic noglob ! { coproc", "", "", 0),
    ("exec", "", "-a", 0),
    ("time", "", "-f -o --format --output", 0),
    ("nice ionice", "", "-n -c --adjustment --class", 0),
    ("stdbuf", "", "-i -o -e", 0),
    ("timeout gtimeout", "", "-s -k --signal --kill-after", 1),
    ("taskset chrt chroot", "", "", 1),
    ("flock", "", "-w -E --timeout", 1),
    ("strace ltrace valgrind xvfb-run unshare nsenter systemd-run", "", "-e -o -p -s -t", 0),
    ("npx bunx pnpx uvx", "", "-p --package --from --with --python", 0),
    ("dotenv", "", "-e -f", 0),
    ("npm pnpm yarn bun", "exec dlx x", "-p --package -w --workspace --filter", 0),
    (
        "uv poetry pipenv pdm hatch rye pipx pixi",
        "run",
        "--with -p --python --project --extra --group --package --env-file",
        0,
    ),
    ("conda mamba micromamba", "run", "-n --name -p --prefix", 0),
    ("bundle mise asdf rbenv pyenv", "exec", "", 0),
    ("direnv", "exec", "", 1),
    ("rustup", "run", "", 1),
];

const SSH_VALUED: &str = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w";
const CONTAINER_VALUED: &str = "-e --env -u --user -w --workdir --env-file -f --file -p --project-name -n --namespace \
    -c --container --context -H --host --profile --index";
const XARGS_VALUED: &str =
    "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --jobs";

pub fn apply(shell: &mut Shell, call: &Call) -> Option<String> {
    match call.program {
        "eval" => return Some(shell.code(&call.arguments.join(" "), call.input)),
        "watch" => return Some(shell.code(&Args::leading(call.arguments, "-n --interval").1.join(" "), "")),
        "xargs" | "parallel" => return Some(xargs(shell, call)),
        "ssh" => return Some(ssh(shell, call)),
        "docker" | "podman" | "docker-compose" | "kubectl" | "oc" => return container(shell, call),
        "su" | "runuser" | "script" | "flock" => match call.args("-c --command").value("-c --command") {
            Some(script) => return Some(shell.apart(|shell| shell.code(script, call.input))),
            None if call.program == "su" => call.object(shell, Ask, ROOT_SHELL),
            None => {}
        },
        // They run a package's program by its name, too.
        "pnpm" | "yarn"
            if call.arguments.first().is_some_and(|name| is_among(name, "prisma rimraf knex")) =>
        {
            return Some(shell.run(call.arguments, call.input));
        }
        _ => {}
    }
    let &(_, subcommands, valued, skipped) = WRAPPERS.iter().find(|row| is_among(call.program, row.0))?;
    let mut words = call.arguments;
    if !subcommands.is_empty() {
        words =
            Args::leading(words, valued).1.split_first().filter(|(word, _)| is_among(word, subcommands))?.1;
    }
    let (options, words) = Args::leading(words, valued);
    let mut words = words.get(skipped..).unwrap_or_default();
    Some(shell.apart_unless(is_among(call.program, "command builtin time {"), |shell| {
        while let Some((word, rest)) =
            words.split_first().filter(|(word, _)| word.contains('=') || is_among(word, "-- -"))
        {
            if let Some((name, value)) = word.split_once('=') {
                super::assigned(&mut shell.judge, name, value);
                shell.set(name, &[value]);
            }
            words = rest;
        }
        if let Some(folder) = options.value("-C -D --chdir") {
            shell.judge.folder = shell.judge.locate(folder);
        }
        match (call.program, options.value("-S --split-string")) {
            ("env", Some(script)) => shell.code(&format!("{script} {}", words.join(" ")), call.input),
            ("env", None) if words.is_empty() => ENVIRONMENT.into(),
            ("command", _) if options.has("-v -V") => format!("/usr/bin/{}\n", words.concat()),
            ("sudo" | "doas", _) if words.is_empty() && options.has("-i -s") => {
                call.object(shell, Ask, ROOT_SHELL);
                shell.code(call.input, "")
            }
            _ => shell.run(words, call.input),
        }
    }))
}

fn xargs(shell: &mut Shell, call: &Call) -> String {
    let (options, words) = Args::leading(call.arguments, XARGS_VALUED);
    shell.judge.touch_all(&options.values("-a --arg-file"), Access::Read);
    let mut halves = words.splitn(2, |word| word == ":::");
    let words = halves.next().unwrap_or_default();
    let items: Vec<String> = match halves.next() {
        Some(listed) => listed.into(),
        // There may be any number of them.
        None if call.input.trim().is_empty() || call.input.starts_with(UNKNOWN) => {
            vec![format!("{UNKNOWN}*")]
        }
        None => call.input.split_whitespace().map(String::from).collect(),
    };
    let slot = options.value("-I -J").filter(|slot| !slot.is_empty()).unwrap_or("{}");
    if words.is_empty() {
        return call.input.into();
    }
    if !words.iter().any(|word| word.contains(slot)) {
        return shell.apart(|shell| shell.run(&[words, &items].concat(), ""));
    }
    items.iter().map(|item| shell.run_with(words, slot, item)).collect()
}

fn ssh(shell: &mut Shell, call: &Call) -> String {
    super::network::watch_input(shell, call);
    let after_host = Args::leading(call.arguments, SSH_VALUED).1.get(1..).unwrap_or_default();
    match Args::leading(after_host, SSH_VALUED).1 {
        [] => shell.remotely(|shell| shell.code(call.input, "")),
        words => shell.remotely(|shell| shell.code(&words.join(" "), call.input)),
    }
}

fn container(shell: &mut Shell, call: &Call) -> Option<String> {
    let (mut subcommand, mut rest) = Args::leading(call.arguments, CONTAINER_VALUED).1.split_first()?;
    if is_among(subcommand, "compose container") {
        (subcommand, rest) = Args::leading(rest, CONTAINER_VALUED).1.split_first()?;
    }
    match subcommand.as_str() {
        "exec" => {
            let after_name = Args::leading(rest, CONTAINER_VALUED).1.get(1..)?;
            let words = Args::leading(after_name, CONTAINER_VALUED).1;
            Some(shell.remotely(|shell| shell.run(words, call.input)))
        }
        // A new container can harm only what is mounted into it.
        "run" | "create" => {
            let args = Args::new(rest, "-v --volume --mount");
            let mounts = args.values("-v --volume --mount").into_iter().filter_map(|mount| {
                let source = mount
                    .split(',')
                    .find_map(|part| part.strip_prefix("source=").or(part.strip_prefix("src=")));
                source.or(mount.split(':').next())
            });
            mounts.for_each(|source| shell.judge.touch(source, Access::ReadTree));
            if args.has("--privileged") {
                call.object(shell, Ask, WHOLE_HOST);
            }
            Some(marks::unknown())
        }
        _ => None,
    }
}
