//! What the manual and `--help` tell people to type is what the program takes, and the links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::support::{Repo, project};

#[derive(Default)]
struct Page {
    spans: Vec<String>,
    /// Each with its language.
    blocks: Vec<(String, String)>,
    links: Vec<String>,
    anchors: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let (mut page, mut text, mut language) = (Self::default(), String::new(), String::new());
        for event in Parser::new_ext(&fs::read_to_string(path).unwrap(), Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    language = name.to_string();
                    text.clear();
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Text(part) => text.push_str(&part),
                Event::Code(span) => {
                    text.push_str(&span);
                    page.spans.push(span.to_string());
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                Event::End(TagEnd::Heading(_)) => {
                    let dropped = |letter: char| !letter.is_alphanumeric() && !"-_ ".contains(letter);
                    page.anchors.push(text.to_lowercase().replace(dropped, "").replace(' ', "-"));
                }
                _ => {}
            }
        }
        page
    }
}

fn pages() -> Vec<(PathBuf, Page)> {
    let folders = ["", "docs", "docs/example"].map(|folder| fs::read_dir(project().join(folder)).unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    paths.map(|path| (path.clone(), Page::read(&path))).collect()
}

/// Why the program would refuse each of the calls in these lines of shell. Prose may leave out what is required.
fn refusals(script: &str, is_prose: bool) -> Vec<Option<String>> {
    let call = Regex::new(r#"(?m)(?:^ *|\$ |\$\(|&& |\| )(agent-review (?:'[^']*'|"[^"]*"|[^'"|&>#)\n])*)"#)
        .unwrap();
    let refusal = |line: &str| {
        let error =
            cli::arguments::help::command().try_get_matches_from(shlex::split(line).unwrap()).err()?;
        let is_abridged = match error.kind() {
            ErrorKind::MissingRequiredArgument | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => true,
            ErrorKind::InvalidValue => line.split(' ').any(|word| word.chars().all(char::is_uppercase)),
            _ => false,
        };
        (error.use_stderr() && !(is_prose && is_abridged)).then(|| format!("{line}\n{error}"))
    };
    let script = script.replace("\\\n", " ").replace(['[', ']'], "");
    call.captures_iter(&script).map(|found| refusal(&found[1])).collect()
}

#[test]
fn every_command_in_the_manual_and_the_help_is_accepted() {
    let mut tried = Vec::new();
    for (_, page) in pages().iter().filter(|(path, _)| !path.ends_with("cli.md")) {
        let scripts =
            page.blocks.iter().filter(|(language, _)| ["sh", "console"].contains(&language.as_str()));
        tried.extend(scripts.flat_map(|(_, script)| refusals(script, false)));
        tried.extend(page.spans.iter().flat_map(|span| refusals(span, true)));
    }
    let mut root = cli::arguments::help::command();
    tried.extend(refusals(&root.render_help().to_string(), false));
    for examples in root.get_subcommands().filter_map(clap::Command::get_after_help) {
        tried.extend(refusals(&examples.to_string(), false));
    }

    assert!(tried.len() > 100, "only {} commands were found", tried.len());
    let refused: Vec<String> = tried.into_iter().flatten().collect();
    assert!(refused.is_empty(), "{}", refused.join("\n"));
}

#[test]
fn every_configuration_in_the_manual_is_accepted() {
    let blocks = pages().into_iter().flat_map(|(_, page)| page.blocks);
    let examples: Vec<_> = blocks.filter(|(language, _)| language == "yaml").collect();
    assert!(examples.len() > 10);
    for (_, text) in examples {
        let as_repository = serde_saphyr::from_str::<proto::RepoConfig>(&text).err();
        let as_user = serde_saphyr::from_str::<proto::UserConfig>(&text).err();
        assert!(as_repository.is_none() || as_user.is_none(), "{text}\n{as_repository:?}\n{as_user:?}");
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = path.with_file_name(file);
            let holds = match (file, anchor.to_string()) {
                ("", anchor) => page.anchors.contains(&anchor),
                (_, anchor) => {
                    target.exists() && (anchor.is_empty() || Page::read(&target).anchors.contains(&anchor))
                }
            };
            if !holds {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn this_projects_own_configuration_is_valid() {
    let own = fs::read_to_string(project().join(proto::CONFIG_FILE)).unwrap();
    let repo = Repo::with(&[(proto::CONFIG_FILE, &own), ("Cargo.toml", ""), ("lib.rs", "")]);
    repo.write("lib.rs", "fn added() {}\n");

    let prepared = repo.json(&["prepare", "--provider", "basic"]);
    assert_eq!(prepared["warnings"], serde_json::json!([]));
    assert!(prepared["commands"].as_array().unwrap().iter().any(|command| command["id"] == "unit"));
}

#[test]
fn completions_offer_the_commands_and_their_flags() {
    let nowhere = Repo::with_state_at(|folder| folder.join("state"));
    let script = nowhere.json(&["completions", "bash"])["script"].as_str().unwrap().to_string();
    let offered = |words: &str| {
        let ask = format!("COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))");
        let complete = r#"[[ $(complete -p agent-review) =~ -F\ ([^ ]+) ]]
            "${BASH_REMATCH[1]}" agent-review "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        nowhere.write("completions.bash", format!("{script}\n{ask}\n{complete}\n"));
        String::from_utf8(nowhere.program("bash").arg("completions.bash").output().unwrap().stdout).unwrap()
    };

    assert_eq!(offered("agent-review re"), "review report read\n");
    assert_eq!(offered("agent-review review --scope st"), "staged\n");
    assert!(!nowhere.state().exists());
}

#[test]
fn a_man_page_has_its_own_examples_and_names_the_program() {
    let nowhere = Repo::with_state_at(|folder| folder.join("state"));
    nowhere.run(&["release-files", "out"]).text();
    let page = fs::read_to_string(nowhere.root.join("out/man/agent-review-evidence-run.1")).unwrap();
    let page = page.replace('\\', "");
    let example = ".SH EXAMPLES\n.TP\nfBagent-review evidence run unit --side bothfR\nIs the failure new?\n";
    assert!(page.contains(example) && !page.contains("EXTRA"), "{page}");
    assert!(page.contains(concat!("\"agent-review ", env!("CARGO_PKG_VERSION"))), "{page}");
}
