//! Starts an extension's programs, which run outside the sandbox, and decides which variables they see.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use proto::method::GetModels;
use proto::text::shorten;
use proto::{Result, TOOLCHAIN_VARIABLES};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::source::{Owner, Source, invalid};
use crate::bench::Bench;

/// Withheld even if no model of the user's names them.
const USUAL_KEYS: [&str; 5] =
    ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"];
/// What a repository's program gets unasked, beside the toolchains' variables.
const BASIC: [&str; 12] = [
    "LC_ALL",
    "TMPDIR",
    "TZ",
    "USER",
    "APPDATA",
    "COMSPEC",
    "LOCALAPPDATA",
    "PATHEXT",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERPROFILE",
];
const OUTPUT_BYTES: u64 = 1 << 20;
/// For output still in the pipes after an exit. What the program left running may hold them open for ever.
const DRAIN: Duration = Duration::from_millis(500);

/// The variables that hold the models' keys.
pub struct Keys(Vec<String>);

impl Keys {
    pub async fn load(bench: &Bench) -> Result<Self> {
        let models = bench.client().call(GetModels {}).await?.models;
        Ok(Self(models.into_values().filter_map(|it| it.key_env).chain(USUAL_KEYS.map(Into::into)).collect()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|key| key.eq_ignore_ascii_case(name))
    }
}

/// `argv` has its program first. The caller has seen to approval.
pub fn command(
    source: &Source,
    keys: &Keys,
    argv: &[String],
    variables: &BTreeMap<String, String>,
) -> Result<CommandWrap> {
    let is_passed = |name: &OsString| {
        let name = name.to_string_lossy();
        let is_basic =
            BASIC.iter().chain(&TOOLCHAIN_VARIABLES).any(|basic| basic.eq_ignore_ascii_case(&name));
        !keys.has(&name) && (is_basic || source.owner != Owner::Repository)
    };
    let path = variables.get("PATH").map(OsString::from).or_else(|| env::var_os("PATH"));
    let program = which::which_in(&argv[0], path, &source.root)
        .map_err(|_| invalid(format!("there is no program `{}`", argv[0])))?;
    if let Some(plugin) = &source.plugin {
        fs::create_dir_all(&plugin.data).map_err(|error| home::unusable(&plugin.data, &error))?;
    }
    let mut command = Command::new(program);
    command.args(&argv[1..]).current_dir(&source.root).env_clear();
    command.envs(env::vars_os().filter(|(name, _)| is_passed(name))).envs(source.places()).envs(variables);
    if source.owner == Owner::Repository {
        // A cache beside a script would change what was approved.
        command.env("PYTHONDONTWRITEBYTECODE", "1");
    }
    let mut command = CommandWrap::from(command);
    command.wrap(KillOnDrop);
    #[cfg(target_os = "linux")]
    command.wrap(process_wrap::tokio::PropagateThreadDeath::default());
    Ok(command)
}

pub struct Output {
    /// Absent if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn failure(&self) -> String {
        let end = self.status.map_or("a signal ended it".into(), |status| format!("it exited with {status}"));
        match self.stderr.trim() {
            "" => end,
            said => format!("{end}: {}", shorten(said, 500)),
        }
    }
}

/// Ends a program that is still running, and all that it started.
struct Running(Option<Box<dyn ChildWrapper>>);

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.start_kill();
        }
    }
}

pub async fn run(mut command: CommandWrap, input: &[u8], seconds: u64) -> Result<Output> {
    command.command_mut().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // A session of its own has no terminal to write to.
    #[cfg(unix)]
    command.wrap(process_wrap::tokio::ProcessSession);
    #[cfg(windows)]
    command.wrap(process_wrap::tokio::JobObject);
    let mut running = Running(None);
    let child =
        running.0.insert(command.spawn().map_err(|error| invalid(format!("it cannot start: {error}")))?);
    let (stdin, stdout, stderr) = (child.stdin().take(), child.stdout().take(), child.stderr().take());
    let (mut printed, mut complained) = (Vec::new(), Vec::new());
    let status = {
        let feed = async move {
            if let Some(mut stdin) = stdin {
                // It need not read its input.
                let _ = stdin.write_all(input).await;
            }
        };
        let pipes = async { tokio::join!(feed, keep(stdout, &mut printed), keep(stderr, &mut complained)) };
        let mut pipes = std::pin::pin!(futures_util::future::maybe_done(pipes));
        let exit = async {
            tokio::select! {
                () = &mut pipes => child.wait().await,
                status = child.wait() => status,
            }
        };
        let status = timeout(Duration::from_secs(seconds), exit).await;
        let status = status.map_err(|_| invalid(format!("it did not end within {seconds} s")))?;
        tokio::select! {
            () = pipes => {}
            () = sleep(DRAIN) => {}
        }
        status.map_err(|error| invalid(format!("it was lost: {error}")))?
    };
    running.0 = None;
    let text = |bytes: &[u8]| proto::saved::lossy_text(bytes).into_owned();
    Ok(Output { status: status.code(), stdout: text(&printed), stderr: text(&complained) })
}

/// Reads to the end, so that the writer never stalls, and keeps the start.
async fn keep(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) {
    let Some(mut pipe) = pipe else { return };
    let _ = tokio::io::copy(&mut (&mut pipe).take(OUTPUT_BYTES), kept).await;
    let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
}

/// For the user to read. It splits back into the same words.
pub fn line(argv: &[String]) -> String {
    let quoted =
        argv.iter().map(|word| shlex::try_quote(word).map_or_else(|_| format!("{word:?}"), Into::into));
    quoted.collect::<Vec<_>>().join(" ")
}

/// Writes the folders out where `text` names them as `${NAME}`.
pub fn place<'a>(text: &str, places: impl IntoIterator<Item = (&'a str, &'a Path)>) -> String {
    let replace = |text: String, (name, path): (&str, &Path)| {
        text.replace(&format!("${{{name}}}"), &path.to_string_lossy())
    };
    places.into_iter().fold(text.into(), replace)
}

/// The same for a shell's script, where a path must not become code: one with any special character is left for
/// the shell to take from the variable.
pub fn place_in_script<'a>(script: &str, places: impl IntoIterator<Item = (&'a str, &'a Path)>) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+@ ".contains(c);
    place(script, places.into_iter().filter(|(_, path)| path.to_string_lossy().chars().all(is_plain)))
}
