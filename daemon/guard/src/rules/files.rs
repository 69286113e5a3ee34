//! Programs that read, write, copy and delete files.

use proto::Permission::Ask;

use super::Call;
use super::table::Harm;
use crate::access::Access::{
    self, Change, Empty, Mode, ModeTree, Read, ReadTree, Remove, RemoveTree, Replace,
};
use crate::args::{Args, is_among};
use crate::judge::{Judge, Place};
use crate::marks::{self, CREDENTIAL, DECODED, ENVIRONMENT};
use crate::paths::{self, fits_any};
use crate::shell::Shell;

const OPENS_UP: Harm =
    Harm("opens files to everyone, or locks everyone out; give only the permission that is needed");

/// The programs, the options that take a value, and what happens to each operand.
const PLAIN: &[(&str, &str, Access)] = &[
    (
        "cat tac nl less more most bat batcat view strings od hexdump zcat zless paste comm fold column pr",
        "",
        Read,
    ),
    ("head tail", "-n -c", Read),
    ("cut", "-d -f -c", Read),
    ("sort uniq shuf iconv", "-o --output -t -k -f", Read),
    ("diff cmp sdiff colordiff", "-x --exclude -I", Read),
    ("base64 base32 basenc xxd uuencode", "-w -o", Read),
    ("open xdg-open code pbcopy xclip xsel", "", Read),
    ("vi vim nvim nano emacs ed ex sudoedit dos2unix unix2dos touch", "-c -d -t -r", Change),
    ("truncate", "-s --size -r", Empty),
    ("sponge", "", Replace),
    ("unlink rmdir", "", Remove),
    ("shred srm wipe", "-n -s", RemoveTree),
    ("rimraf trash trash-put del-cli", "", RemoveTree),
];
/// These print lines of their input as they are.
const PASSING: &str = "cat tac head tail sort uniq less more";

/// The first operand of these is a pattern or a program, unless an option gives that. The programs, those
/// options, and the others that take a value.
const SCRIPTED: &[(&str, &str, &str)] = &[
    (
        "grep egrep fgrep zgrep rg ag ack",
        "-e --regexp -f --file",
        "-A -B -C -m -g --glob --iglob -t --type -T --include --exclude --exclude-dir --ignore",
    ),
    ("sed gsed", "-e --expression -f --file", ""),
    ("awk gawk mawk", "-f", "-F -v -i"),
    ("jq yq", "-f --from-file", "--arg --argjson --indent"),
    ("sd", "", ""),
];

pub fn apply(shell: &mut Shell, call: &Call) -> Option<String> {
    if let Some(&(_, valued, access)) = PLAIN.iter().find(|row| is_among(call.program, row.0)) {
        return Some(plain(shell, call, &call.args(valued), access));
    }
    if let Some(&(_, giving, valued)) = SCRIPTED.iter().find(|row| is_among(call.program, row.0)) {
        return Some(scripted(shell, call, &call.args(&format!("{giving} {valued}")), giving));
    }
    let args = call.args("");
    match call.program {
        "rm" | "grm" => shell
            .judge
            .touch_all(&args.operands, if args.has("-r -R --recursive") { RemoveTree } else { Remove }),
        "tee" => {
            shell.judge.touch_all(&args.operands, if args.has("-a --append") { Change } else { Replace });
            args.operands.iter().for_each(|file| shell.note_written(file, call.input));
            return Some(call.input.into());
        }
        "mkdir" => call.args("-m").operands.iter().for_each(|folder| shell.note_written(folder, "")),
        "cp" | "mv" | "ln" | "install" | "rsync" | "scp" | "ditto" => transfer(shell, call),
        "dd" => {
            for (key, file) in args.operands.iter().filter_map(|word| word.split_once('=')) {
                match key {
                    "if" => shell.judge.touch(file, Read),
                    "of" => shell.judge.touch(file, Empty),
                    _ => {}
                }
            }
        }
        "chmod" | "chown" | "chgrp" | "chattr" | "setfacl" => permissions(shell, call),
        "tar" | "bsdtar" | "gtar" => tar(shell, call),
        "zip" | "7z" | "7za" => {
            let words =
                call.arguments.split(|word| is_among(word, "-x --exclude")).next().unwrap_or_default();
            let args = Args::new(words, "-P");
            shell.judge.touch_all(args.operands_after(1), if args.has("-m") { RemoveTree } else { ReadTree });
        }
        "unzip" => shell.judge.touch_all(&call.args("-d").values("-d"), Change),
        "gzip" | "gunzip" | "bzip2" | "xz" | "zstd" => {
            shell.judge.touch_all(
                &args.operands,
                if args.has("-c -k -l -t --stdout --keep") { Read } else { Change },
            );
        }
        "openssl" => {
            let args = call.args("-in -out -keyout");
            if !args.has("-pubout -noout") {
                shell.judge.touch_all(&args.values("-in"), Read);
            }
            shell.judge.touch_all(&args.values("-out -keyout"), Replace);
            return Some(if args.has("-d") { DECODED.into() } else { marks::filtered(call.input) });
        }
        "ssh-keygen" if !args.has("-l -y -F -R") => {
            shell.judge.touch_all(&call.args("-f").values("-f"), Replace)
        }
        "ssh-keygen" => {}
        _ => return None,
    }
    Some(marks::filtered(call.input))
}

fn plain(shell: &mut Shell, call: &Call, args: &Args, access: Access) -> String {
    shell.judge.touch_all(&args.operands, access);
    shell.judge.touch_all(&args.values("-o --output"), Replace);
    if is_among(call.program, "base64 base32 basenc xxd") && args.has("-d -D --decode -r") {
        return DECODED.into();
    }
    let content = match args.operands[..] {
        [] | ["-"] => call.input.into(),
        [file, ..] => shell.written(file).unwrap_or_else(marks::unknown),
    };
    if is_among(call.program, PASSING) { content } else { marks::filtered(&content) }
}

fn scripted(shell: &mut Shell, call: &Call, args: &Args, giving: &str) -> String {
    let is_search = is_among(call.program, SCRIPTED[0].0);
    let mut files = args.operands_after(usize::from(!args.has(giving) && !args.has("--files"))).to_vec();
    let in_place = match call.program {
        "awk" | "gawk" => args.value("-i") == Some("inplace"),
        "sd" => true,
        _ => !is_search && args.has("-i --in-place --inplace"),
    };
    // `sed -i '' SCRIPT`, `sd FROM TO` and `yq eval SCRIPT` have one more word before the files.
    if args.operands.first().is_some_and(|first| first.is_empty() || is_among(first, "e eval")) && !is_search
        || call.program == "sd"
    {
        files.drain(..files.len().min(usize::from(!args.has(giving))));
    }
    let is_deep = is_search && (args.has("-r -R --recursive") || !call.program.ends_with("grep"));
    if is_deep && files.is_empty() && call.input.is_empty() {
        files.push(".");
    }
    if is_deep {
        files.extend(args.values("--include -g --glob").iter().filter(|glob| !glob.starts_with('!')));
    }
    // These say only whether something is there.
    if !(is_search && args.has("-q --quiet -c --count --files")) {
        shell.judge.touch_all(
            &files,
            if in_place {
                Change
            } else if is_deep {
                ReadTree
            } else {
                Read
            },
        );
    }
    let seeks_secret = |pattern: &&str| {
        ["token", "secret", "password", "key"].iter().any(|word| pattern.to_lowercase().contains(word))
    };
    match call.input {
        input if is_search && input.contains(ENVIRONMENT) && args.operands.iter().any(seeks_secret) => {
            format!("{ENVIRONMENT}{CREDENTIAL}")
        }
        input if is_search && files.is_empty() => input.into(),
        input => marks::filtered(input),
    }
}

/// `host:path`
fn is_remote(word: &str) -> bool {
    word.split_once(':').is_some_and(|(host, _)| host.len() > 1 && !host.contains('/'))
}

fn transfer(shell: &mut Shell, call: &Call) {
    let args = call.args(match call.program {
        "rsync" => "-e --rsh --exclude --include --filter --exclude-from",
        "scp" => "-i -P -o -F -J -l",
        _ => "-t --target-directory -m --mode -o -g -S",
    });
    let mut sources = args.operands.clone();
    let Some(destination) = args.value("-t --target-directory").or_else(|| sources.pop()) else { return };
    let judge = &mut shell.judge;
    if call.program == "rsync" && args.has("-n --dry-run") {
        return;
    }
    if call.program == "rsync" && call.arguments.iter().any(|word| word.starts_with("--del")) {
        match is_remote(destination) {
            true => judge.ask(
                "`rsync --delete` deletes files on another machine; try it with `--dry-run` first.".into(),
            ),
            false => judge.touch(destination, RemoveTree),
        }
    }
    let path = judge.locate(destination);
    let is_folder = destination.ends_with('/')
        || args.has("-t --target-directory")
        || judge.is_folder(&judge.real(&path));
    let stays = judge.place(&path) == Place::Project && !is_remote(destination);
    for source in sources {
        if !is_remote(source) {
            judge.touch(source, if call.program == "ln" { Read } else { ReadTree });
        }
        if call.program == "mv" || args.has("--remove-source-files") {
            let from = judge.locate(source);
            match judge.place(&from) {
                // Fetching a download into the project loses nothing.
                Place::Outside if stays => judge.unsure(|judge| judge.touch(source, Remove)),
                _ if stays => {
                    judge.matches(&from).iter().chain([&from]).for_each(|path| _ = judge.may_remove(path))
                }
                _ => judge.touch(source, RemoveTree),
            }
        }
        if is_remote(destination) {
            continue;
        }
        for target in if is_folder { targets(judge, source, destination) } else { vec![destination.into()] } {
            if !(call.program == "cp" && args.has("-n --no-clobber") && judge.exists(&judge.locate(&target)))
            {
                judge.touch(&target, if source == "/dev/null" { Empty } else { Replace });
            }
        }
    }
    if call.program == "mv" && path == "/dev/null" {
        judge.block(
            "Moving a file to `/dev/null` destroys it, or the device; delete it by name instead.".into(),
        );
    }
}

/// Where a source lands in a folder. A pattern stands for what it matches at the source, not there.
fn targets(judge: &Judge, source: &str, folder: &str) -> Vec<String> {
    let mut sources = judge.matches(&judge.locate(source));
    sources.push(source.rsplit(':').next().unwrap_or(source).replace(['*', '?'], &marks::unknown()));
    let names = sources.iter().map(|source| paths::name(source));
    names.map(|name| if name == ".." { folder.into() } else { format!("{folder}/{name}") }).collect()
}

fn permissions(shell: &mut Shell, call: &Call) {
    // `chmod -x file` has a mode that looks like an option.
    let is_option = |word: &&String| word.starts_with("--") || is_among(word, "-R -v -f -h -c -Rf -Rv");
    let mut words = call.arguments.iter().filter(|word| !is_option(word)).map(String::as_str);
    let (mode, files) = (words.next().unwrap_or_default(), words.collect::<Vec<_>>());
    let is_deep = call.args("").has("-R --recursive");
    shell.judge.touch_all(&files, if is_deep { ModeTree } else { Mode });
    let is_open = call.program == "chmod" && fits_any(mode, "*777 *666 a+rw* a=rw* ugo+rw* o+w o+rw* a+w");
    let is_readable = is_open || (call.program == "chmod" && fits_any(mode, "*44 *55 a+r o+r go+r +r"));
    let sets_user =
        call.program == "chmod" && (fits_any(mode, "*+s") || (mode.len() == 4 && mode.starts_with('4')));
    let exposes = is_readable && files.iter().any(|file| shell.judge.is_secret(&shell.judge.locate(file)));
    let is_scratch = files.iter().all(|file| shell.judge.place(&shell.judge.locate(file)) == Place::Scratch);
    if exposes || sets_user || (is_deep && !is_scratch && (is_open || is_among(mode, "000 0000 a-rwx"))) {
        call.object(shell, Ask, OPENS_UP);
    }
}

fn tar(shell: &mut Shell, call: &Call) {
    // The first word may be options without their dash.
    let mut words = call.arguments.to_vec();
    if let Some(first) = words.first_mut().filter(|first| !first.starts_with('-')) {
        first.insert(0, '-');
    }
    let args = Args::new(&words, "-f --file -C --directory --exclude -X -T");
    let folder = args.value("-C --directory");
    if args.has("-x --extract") {
        shell.judge.touch_all(folder.as_slice(), Change);
    } else if args.has("-c --create -r -u") {
        shell.judge.touch_all(&args.values("-f --file"), Replace);
        shell.apart(|shell| {
            shell.judge.folder = shell.judge.locate(folder.unwrap_or("."));
            shell
                .judge
                .touch_all(&args.operands, if args.has("--remove-files") { RemoveTree } else { ReadTree });
        });
    }
}

/// Options through which a program uses a secret without showing it, or leaves it out.
const USING: &str = "--env* --dotenv* --*key --*keyfile --*key-file --*-keyfile --*cert --kubeconfig --identity* -i -e \
    --exclude* --ignore* --*credentials --secret";

/// An unknown program is trusted, unless it is handed a secret that is there, or told to rewrite a file.
pub fn unknown_program(shell: &mut Shell, call: &Call) {
    let args = call.args("--output --out --outfile -o");
    if call.program.starts_with(marks::ALL) && call.arguments.iter().any(|word| is_among(word, "-rf -fr -Rf"))
    {
        shell.judge.unsure(|judge| judge.touch_all(&args.operands, RemoveTree));
    }
    let mut before = "";
    for word in call.arguments {
        let (option, value) = word.split_once('=').unwrap_or((before, word));
        let path = shell.judge.locate(value.trim_start_matches('@').trim_start_matches("file://"));
        let is_meant =
            value.starts_with(['~', '/']) || value.starts_with(".env") || shell.judge.exists(&path);
        if is_meant
            && !fits_any(option, USING)
            && !word.contains(char::is_whitespace)
            && shell.judge.is_secret(&path)
        {
            shell.judge.unsure(|judge| judge.touch(&path, Read));
        }
        before = word;
    }
    let named = if args.has("--write --in-place --inplace") { args.operands.clone() } else { vec![] };
    for file in named.into_iter().chain(args.values("--output --out --outfile -o")) {
        shell.judge.protect(&shell.judge.locate(file), false);
    }
}
