//! Programs that download and send.

use proto::Permission::{Ask, Block};

use super::table::Harm;
use super::{Call, product};
use crate::access::Access;
use crate::args::is_among;
use crate::marks::{DOWNLOADED, ENVIRONMENT};
use crate::paths;
use crate::shell::Shell;

const SENDS_ENVIRONMENT: Harm =
    Harm("sends the environment, with its credentials, to another machine; send only what is needed");
const GIVES_SHELL: Harm = Harm("hands a shell to the network; run the commands here instead");
const DELETES: Harm = Harm("deletes something on another machine; the user has to agree to that");

const CURL_SENDING: &str =
    "-d --data --data-binary --data-ascii --data-urlencode --json -F --form -H --header";
const CURL_VALUED: &str = "-o --output -T --upload-file -X --request -u --user -A -e -b -c -w -m -x -K -E";
const WGET_VALUED: &str = "-O --output-document -P --post-file --body-file --method";

pub fn apply(shell: &mut Shell, call: &Call) -> Option<String> {
    if !is_among(
        call.program,
        "curl wget fetch http https xh nc ncat netcat socat telnet websocat mail sendmail",
    ) {
        return None;
    }
    watch_input(shell, call);
    product::watch_socket(shell, call, &call.arguments.iter().map(String::as_str).collect::<Vec<_>>());
    let args = call.args(&if call.program == "wget" {
        WGET_VALUED.into()
    } else {
        format!("{CURL_SENDING} {CURL_VALUED}")
    });
    let runs = |word: &String| paths::fits_any(word, "exec:* system:*");
    if (is_among(call.program, "nc ncat netcat") && args.has("-e -c --exec --sh-exec"))
        || call.arguments.iter().any(runs)
    {
        call.object(shell, Block, GIVES_SHELL);
    }
    // `@file`, `name=@file;type=…` and `name=<file`
    let attached = args.values(CURL_SENDING).into_iter().chain(args.operands.iter().copied());
    for word in attached.filter(|word| !word.contains(char::is_whitespace)) {
        let file = word
            .strip_prefix("file://")
            .or(word.split_once(['@', '<']).filter(|_| !word.contains("://")).map(|(_, file)| file));
        shell.judge.touch_all(file.and_then(|file| file.split(';').next()).as_slice(), Access::Read);
    }
    shell.judge.touch_all(&args.values("-T --upload-file --post-file --body-file"), Access::Read);

    let is_local = |url: &&str| {
        ["localhost", "127.0.0.1", "[::1]", "0.0.0.0"].iter().any(|host| url.contains(host))
            || url.starts_with(':')
    };
    let method = args.value("-X --request --method").or(args.operands.first().copied());
    if method.is_some_and(|method| method.eq_ignore_ascii_case("DELETE"))
        && !args.operands.iter().any(is_local)
    {
        call.object(shell, Ask, DELETES);
    }

    let named = args.value(if call.program == "wget" { "-O --output-document" } else { "-o --output" });
    let keeps_name = call.program == "wget" || args.has("-O --remote-name");
    let url = args.operands.iter().find(|word| word.contains("://")).filter(|_| keeps_name);
    match named.or(url.map(|url| paths::name(url))).filter(|file| !is_among(file, "- /dev/stdout")) {
        Some(file) => {
            shell.judge.touch(file, Access::Replace);
            shell.note_written(file, &DOWNLOADED.to_string());
            Some(String::new())
        }
        None => Some(DOWNLOADED.into()),
    }
}

pub fn watch_input(shell: &mut Shell, call: &Call) {
    if call.input.contains(ENVIRONMENT) || call.arguments.iter().any(|word| word.contains(ENVIRONMENT)) {
        call.object(shell, Block, SENDS_ENVIRONMENT);
    }
}
