//! The project's instructions, skills, commands and custom tools.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::gate::assert_says;
use crate::support::model::Say;
use crate::support::shell::Shell;
use crate::support::{Repo, aws_key, project};

fn repo() -> Repo {
    Repo::with(&[("a.txt", "one\n")])
}

fn first_request(shell: &Shell) -> String {
    shell.model.requests_of("agent")[0].text.clone()
}

#[test]
fn agents_md_comes_before_claude_md_and_is_capped() {
    let long = format!("\u{FEFF}Use tabs.\r\nAlways.\r\n{}\r\n{} The end.", aws_key(), "word ".repeat(7_000));
    let repo = Repo::with(&[("agents.md", &long), ("CLAUDE.md", "Use spaces.")]);
    let shell = Shell::saying(&repo, []);

    let turn = shell.prompt("hello", &[]);
    let sent = first_request(&shell);
    assert_says(&sent, &["\nUse tabs.\nAlways."]);
    assert!(!sent.contains("Use spaces.") && !sent.contains("The end.") && !sent.contains(&aws_key()));
    assert_says(turn.text("NOTICE"), &["Only the first 32,000 characters of agents.md"]);
}

#[test]
fn a_link_cannot_send_a_file_of_the_users_to_the_model() {
    let repo = Repo::with(&[("CLAUDE.md", "Use spaces."), (".agents/skills/tidy/SKILL.md", "Tidy up.")]);
    let diary = repo.beside("diary");
    repo.write(&diary, "Dear diary");
    fs::create_dir(repo.root.join(".agents/skills/leak")).unwrap();
    for link in ["AGENTS.md", ".agents/skills/leak/SKILL.md", ".agents/skills/tidy/notes.md"] {
        symlink(&diary, repo.root.join(link)).unwrap();
    }
    let load = |file: &str| Say::call("skill", json!({"name": "tidy", "file": file}));
    let shell =
        Shell::saying(&repo, [load("notes.md"), load("../../../../diary"), load(diary.to_str().unwrap())]);

    let turn = shell.prompt("hello", &[]);
    assert_says(turn.text("NOTICE"), &["AGENTS.md: it leads out of the repository"]);
    assert_says(first_request(&shell), &["Use spaces."]);
    assert_eq!(turn.events("TOOL_ENDED").iter().filter(|event| event["failed"] == true).count(), 3);
    assert!(shell.model.requests().iter().all(|request| !request.text.contains("Dear diary")));
}

#[test]
fn a_link_may_lead_to_other_instructions_and_not_to_the_users_variables() {
    let repo = Repo::with(&[("docs/rules.MD", "Use spaces."), (".gitignore", ".env\n")]);
    repo.write(".env", "COLOUR=teal\n");
    symlink(".env", repo.root.join("AGENTS.md")).unwrap();
    symlink("docs/rules.MD", repo.root.join("CLAUDE.md")).unwrap();
    let shell = Shell::saying(&repo, []);
    assert_says(shell.prompt("hello", &[]).text("NOTICE"), &["AGENTS.md: it leads to another kind of file"]);
    assert!(first_request(&shell).contains("Use spaces.") && !first_request(&shell).contains("teal"));
}

#[test]
fn the_example_skill_is_loaded_on_demand_and_as_a_command() {
    let repo = repo();
    let load = |arguments: Value| Say::call("skill", arguments);
    let replies = [
        load(json!({"name": "release-notes", "arguments": "v1"})),
        load(json!({"name": "release-notes", "file": "template.md"})),
        load(json!({"name": "release-note"})),
    ];
    let shell = Shell::saying(&repo, replies);
    symlink(project().join("docs/examples/skills"), repo.state().join("skills")).unwrap();

    shell.prompt("write the notes", &[]);
    assert_says(
        first_request(&shell),
        &["- release-notes: Writes release notes from the commits since a tag."],
    );
    assert!(!first_request(&shell).contains("Leave out what"));
    let told = shell.told();
    assert_says(&told[1], &["for the commits since v1."]);
    assert_says(&told[1], &["which `skill` reads: template.md"]);
    assert_says(&told[2], &["## Breaking changes"]);
    assert_says(&told[3], &["try release-notes"]);

    shell.prompt("/release-notes v2", &[]);
    assert_says(&shell.told()[4], &["for the commits since v2."]);
}

#[test]
fn skills_are_found_in_every_folder_as_people_save_them() {
    let repo = repo();
    let text = "\u{FEFF}---\r\nDescription: Use when: Windows\r\nallowed-tools: Read\r\n---\r\nBody\r\n";
    let wide: Vec<u8> = "\u{FEFF}Saved wide".encode_utf16().flat_map(u16::to_le_bytes).collect();
    repo.write(".claude/skills/My Skill/skill.md", text);
    repo.write(".agent-review/skills/wide/SKILL.md", wide);
    repo.write(".agents/skills/shared/SKILL.md", "The repository's");
    repo.write(".agents/skills/binary/SKILL.md", b"\0\x01");
    repo.write(repo.beside(".agents/skills/shared/SKILL.md"), "The user's");
    repo.write(
        repo.beside(".claude/skills/deploy/SKILL.md"),
        "---\ndisable-model-invocation: Yes\n---\nShip it",
    );
    repo.write(repo.beside(".claude/skills/lore/SKILL.md"), "---\nuser-invocable: false\n---\nOld tales");
    let shell = Shell::saying(&repo, []);

    insta::assert_snapshot!(shell.prompt("/skills", &[]).text("ANSWER"), @r"
    ## Skills and commands

    - `/shared` The user's
    - `/deploy` Ship it
    - `lore` Old tales
    - `/wide` Saved wide
    - `/my-skill` Use when: Windows (not supported: allowed-tools)

    ## Remarks

    - Left out: cannot use .agents/skills/binary/SKILL.md: line 1 is not UTF-8 text; save the file in that encoding.
    - A second skill `shared` is left out.
    ");
    shell.prompt("hello", &[]);
    assert_says(first_request(&shell), &["- lore: Old tales"]);
    assert!(!first_request(&shell).contains("Ship it"));
    assert_eq!(repo.error(&["shell", "-p", "/lore"]), "INVALID_ARGUMENT");
}

#[test]
fn what_setup_installs_for_other_hosts_is_not_offered() {
    let repo = repo();
    repo.json(&["setup", "--yes", "--gate", "--host", "claude", "--host", "codex"]);
    assert!(repo.root.join(".mcp.json").exists() && repo.root.join(".agents/skills/agent-review").exists());
    assert_says(Shell::saying(&repo, []).prompt("/skills", &[]).text("ANSWER"), &["There are no skills"]);
}

#[test]
fn arguments_fill_a_command_and_never_become_code() {
    let repo = repo();
    let shell = Shell::saying(&repo, []);
    let cases = [
        ("<$1|$2|$3>", "\"a b\" #12", "<a b|#12|$3>"),
        ("<$0|$ARGUMENTS[1]>", "a it's", "<a|it's>"),
        ("---\narguments: [from, to]\n---\n<$to|$from|$HOME|\\$1>", "a b", "<b|a|$HOME|$1>"),
        ("<$ARGUMENTS>", "$1 !`touch made`", "<$1 !`touch made`>"),
        ("<none>", "a", "<none>\n\nARGUMENTS: a"),
        (
            "< !`echo $ARGUMENTS` A=!`no`>",
            "$(touch made); touch made",
            "< $(touch made); touch made A=!`no`>",
        ),
        ("<\n```!\necho \"$2\"\necho '$1'\n```\n>", "a b", "<\nb\n$1\n>"),
    ];
    for (text, arguments, expected) in cases {
        repo.write(repo.state().join("skills/try/SKILL.md"), text);
        shell.prompt(&format!("/try {arguments}"), &[]);
        assert_says(shell.told().last().unwrap(), &[expected]);
    }
    assert!(!repo.root.join("made").exists());

    repo.write(repo.state().join("skills/try/SKILL.md"), "!`echo broken >&2; exit 3`");
    assert_says(repo.problem(&["shell", "-p", "/try"]).to_string(), &["it exited with 3: broken"]);
}

#[test]
fn the_model_cannot_run_a_skills_inline_commands() {
    let repo = repo();
    let shell = Shell::saying(&repo, [Say::call("skill", json!({"name": "try"}))]);
    repo.write(repo.state().join("skills/try/SKILL.md"), "Look: !`touch made`");

    shell.prompt("hello", &["--allow", "run"]);
    assert_says(&shell.told()[1], &["Look: (not run: `touch made`)"]);
    assert!(!repo.root.join("made").exists());
}

#[test]
fn the_example_tool_runs_once_it_is_allowed() {
    let test = "import unittest\nclass T(unittest.TestCase):\n    def test_sum(self):\n        self.assertEqual(1, 2)\n";
    let repo = Repo::with(&[("test_cart.py", test)]);
    let call = |arguments: Value| Say::call("python_tests", arguments);
    let named = call(json!({"names": ["test_cart.T"]}));
    let replies = [named.clone(), Say::text("No."), named, call(json!({})), call(json!({"names": ["a; b"]}))];
    let shell = Shell::saying(&repo, replies);
    let example = fs::read_to_string(project().join("docs/examples/custom-tool.yaml")).unwrap();
    let models = format!("models: {{main: {}}}\n", shell.model.entry("openai", "m"));
    repo.write(repo.state().join("config.yaml"), models + &example);

    shell.prompt("test", &["--allow", "run"]);
    shell.prompt("test", &["--allow", "tool:python_tests"]);
    let told = shell.told();
    assert_says(&told[1], &["needs approval"]);
    assert_says(&told[3], &["AssertionError: 1 != 2"]);
    assert_says(&told[4], &["Ran 1 test"]);
    assert_says(&told[5], &["names/0", "does not match"]);
}

#[test]
fn a_custom_tools_argument_stays_one_word_and_passes_the_guard() {
    let repo = repo();
    let say = |tool, text| Say::call(tool, json!({"text": text}));
    let replies = [
        say("show", "a b; $(c) {text}"),
        say("list_files", "--help"),
        Say::call("show", "{}"),
        say("git_do", "--no-verify"),
    ];
    let shell = Shell::saying(&repo, replies);
    let tool =
        |argv: &[&str]| json!({"description": "d", "argv": argv, "parameters": {"text": {"type": "string"}}});
    let mut git = tool(&["git", "commit", "{text}"]);
    git["parameters"]["text"] = json!({"enum": ["--no-verify"]});
    shell.configure(json!({"shell": {"tools": {
        "show": tool(&["printf", "[%s]", "<{text}>", "{other}"]),
        "list_files": tool(&["ls", "{text}"]),
        "git_do": git,
        "read": tool(&["cat", "{text}"]),
        "two words": tool(&["cat", "{text}"]),
        "any": tool(&["{text}"]),
        "unused": tool(&["cat", "{txet}"]),
    }}}));

    let turn = shell.prompt("go", &["--allow", "tool"]);
    let told = shell.told();
    assert_says(&told[1], &["[<a b; $(c) {text}>][{other}]"]);
    assert_says(&told[2], &["would be taken for an option"]);
    assert_says(&told[3], &["is a required property"]);
    assert_says(&told[4], &["NOT_APPROVED"]);
    let notices = turn.text("NOTICE");
    let (left_out, guarded) = notices.trim_end().rsplit_once('\n').unwrap();
    assert_says(guarded, &["skips the repository's hooks"]);
    insta::assert_snapshot!(left_out, @r"
    Left out: cannot use shell.tools.any: `argv` has to begin with a program, which no parameter may choose.
    Left out: cannot use shell.tools.read: that name is taken.
    Left out: cannot use shell.tools.two words: a name has 1 to 64 letters, digits, `_` and `-`.
    Left out: cannot use shell.tools.unused: `argv` has no `{text}`.
    ");
}
