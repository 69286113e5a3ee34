//! The shell in a real pseudo-terminal. Only the model's replies are scripted.

use std::fs;
use std::sync::{Arc, Barrier};

use rustix::process::Signal;
use serde_json::json;

use crate::gate::{BAD, GOOD, assert_says, checked, unit};
use crate::shell_plugins::{install, replying};
use crate::support::commands::{sleepers, unique_mark};
use crate::support::model::{End, Say};
use crate::support::shell::Shell;
use crate::support::terminal::Terminal;
use crate::support::{CLIENT, Repo, eventually};

const FIRST: &str = "def total(): return 1\n";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

pub fn write(path: &str, content: &str) -> Say {
    Say::call("write", json!({"path": path, "content": content}))
}

pub fn run(command: &str) -> Say {
    Say::call("run", json!({"command": command}))
}

fn read() -> Say {
    Say::call("read", json!({"path": "app.py"}))
}

fn plain() -> Repo {
    Repo::with(&[("app.py", FIRST)])
}

fn app(repo: &Repo) -> String {
    fs::read_to_string(repo.root.join("app.py")).unwrap()
}

#[track_caller]
fn assert_in_order(text: &str, pieces: &[&str]) {
    pieces.iter().fold(text, |rest, piece| {
        rest.split_once(piece).unwrap_or_else(|| panic!("no `{piece}` at its place in:\n{text}")).1
    });
}

#[test]
fn the_agent_edits_after_approval_is_stopped_by_the_gate_repairs_and_delivers_with_a_report() {
    let repo = checked(&[unit()]);
    let replies = [
        read(),
        write("app.py", BAD),
        Say::text("It is finished."),
        write("app.py", GOOD),
        write("auth.py", "key = 1\n"),
        Say::text("Now it returns **two**."),
    ];
    let shell = Shell::new(&repo, move |request| match request.job.as_str() {
        "agent" => replies[request.earlier].clone(),
        "judge" => Say::call("give_verdict", json!({"verdict": "PASS", "reason": "Sound."})),
        _ => Say::findings(&[]),
    });
    shell.configure(json!({"reviewer": "main"}));
    let mut terminal = Terminal::open(&repo, &["shell"]);

    terminal.enter("Return two").at_approval();
    assert_says(terminal.text(), &["1 - def total(): return 1\n  1 + def total(): return 3"]);
    assert_eq!(app(&repo), FIRST);
    terminal.approve("y").at_approval();
    assert_eq!(app(&repo), BAD);
    terminal.approve("a").shows("may be delivered").enter("/exit");

    assert!(terminal.ended().success() && terminal.is_restored());
    assert_eq!(app(&repo), GOOD);
    assert_says(&shell.told()[3], &["FAIL: test_total"]);
    let story = [
        "● Read app.py",
        "Allowed once.",
        "It is finished.",
        "FAIL: test_total",
        "BLOCK  The change to 1 file goes back to the agent.",
        "Allowed for this conversation: any edit.",
        "1 + key = 1",
        "Now it returns two.",
        "Panel\n  PASS  Sound.",
        "PASSED  Check unit passed.",
        "ALLOW  The change to 2 files may be delivered.",
        "agent-review shell --resume ",
    ];
    assert_in_order(&terminal.text(), &story);
}

#[test]
fn killed_halfway_it_resumes_with_its_history_approvals_and_plan() {
    let repo = checked(&[unit()]);
    let todos = |status| Say::call("todos", json!({"todos": [{"text": "Mend the total", "status": status}]}));
    let replies = [
        Say::call("present_plan", json!({"plan": "1. Read it\n2. Make it two"})),
        todos("in_progress"),
        read(),
        write("app.py", BAD),
        Say::text("Halfway there, and going on").ending(End::Never),
        Say::text("It is finished."),
        write("app.py", GOOD),
        todos("completed"),
    ];
    let shell = Shell::saying(&repo, replies);
    let mut terminal = Terminal::open(&repo, &["shell"]);
    terminal.enter("/plan Return two").at_approval().shows("2. Make it two").approve("y").approve("a");
    terminal.shows("Halfway").signal(Signal::KILL).ended();

    let mut terminal = Terminal::open(&repo, &["shell", "--continue"]);
    let story = ["> /plan Return two", "[>] Mend the total", "1 + def total(): return 3", "was cut short"];
    assert_in_order(&terminal.at_prompt().text(), &story);
    // The edit from before the kill still has to pass the gate, and the next needs no approval.
    terminal.enter("go on").shows("FAIL: test_total").shows("may be delivered");
    assert_eq!(app(&repo), GOOD);
    let first_after = &shell.model.requests_of("agent")[5].text;
    assert_says(first_after, &["Return two", "Make it two", "Mend the total", "go on"]);
}

#[test]
fn keys_typed_ahead_never_answer_an_approval() {
    let (repo, typed) = (plain(), Arc::new(Barrier::new(2)));
    let awaited = typed.clone();
    let shell = Shell::new(&repo, move |request| match request.earlier {
        0 => (awaited.wait(), write("new.txt", "new\n")).1,
        _ => Say::text("Heard."),
    });
    let mut terminal = Terminal::open(&repo, &["shell"]);
    // One line comes with the prompt, one while the model thinks, and one key just as it answers.
    terminal.at_prompt().press("Write\ry\r").shows("Working").press("yes\r").shows("Next: yes").press("y");
    typed.wait();
    terminal.at_approval().press("\rmaybe").shows("] maybe").press("\r").approve("n");
    assert_says(terminal.text(), &["└ Refused."]);

    terminal.until("the later prompts", |text| text.matches("Heard.").count() == 3);
    assert!(!repo.root.join("new.txt").exists());
    assert_says(&shell.told()[2], &["yes"]);
}

#[test]
fn an_approval_shows_all_of_a_command_and_never_is_remembered() {
    let repo = plain();
    let command = format!("echo {} end\ntouch made", "word ".repeat(30));
    let _shell = Shell::saying(&repo, [run(&command), run(&command)]);
    let mut terminal = Terminal::sized(&repo, &["shell"], 100, 40);
    let shown = terminal.enter("Go").at_approval().text();
    let rows = shown.lines().filter_map(|row| row.strip_prefix("  │ ").or(row.strip_prefix("  ┆ ")));
    assert_eq!(rows.collect::<String>().replace(' ', ""), command.replace([' ', '\n'], ""));

    terminal.approve("never").shows("Done.");
    assert!(!repo.root.join("made").exists());
}

#[test]
fn an_approval_shows_all_of_a_plan_and_of_a_title_that_is_all_it_has() {
    let path = format!("{}end.py", "folder/".repeat(8));
    let repo = plain();
    let asks =
        json!({"hookSpecificOutput": {"permissionDecision": "ask", "permissionDecisionReason": "Sure?"}});
    install(&repo, json!({"PreToolUse": [replying("Read", asks)]}));
    let plan = "|Step|\n|-|\n|Tidy|spare-cell|\n\n[a](b 'link-title')\n```sh fence-words\n```";
    let replies =
        [Say::call("present_plan", json!({"plan": plan})), Say::call("read", json!({"path": path}))];
    let _shell = Shell::saying(&repo, replies);
    let mut terminal = Terminal::sized(&repo, &["shell"], 100, 40);
    assert_says(
        terminal.enter("/plan Go").at_approval().text(),
        &["spare-cell", "link-title", "fence-words"],
    );

    let shown = terminal.approve("y").shows("Sure?").at_approval().text();
    let rows = shown.lines().filter_map(|row| row.strip_prefix("  │ ").or(row.strip_prefix("  ┆ ")));
    assert_eq!(rows.collect::<String>(), format!("Read {path}"));
}

#[test]
fn ctrl_c_ends_a_reply_an_approval_or_a_command_but_not_the_shell() {
    let (repo, mark) = (plain(), unique_mark());
    let sleep = run(&format!("echo begun-$((1+1)); sleep 600.{mark}"));
    let _shell = Shell::saying(
        &repo,
        [Say::text("Thinking of how to go on").ending(End::Never), write("new.txt", "x"), sleep],
    );
    let mut terminal = Terminal::open(&repo, &["shell"]);
    let stops = |times| move |text: &str| text.matches("Stopped.").count() == times;

    terminal.enter("One").shows("Thinking").shows("Ctrl-C stops").press(CTRL_C).until("a stop", stops(1));
    terminal.enter("Two").at_approval().press(CTRL_C).until("a stop", stops(2));
    terminal.enter("Three").approve("y").shows("│ begun-2").press("later\r").shows("Next: later");
    eventually("the command sleeps", || sleepers(&mark) == 1);
    terminal.press(CTRL_C).until("a stop", stops(3));
    eventually("the command ends", || sleepers(&mark) == 0);

    // What was queued is offered, and not sent.
    terminal.shows("\n> later\n").press(CTRL_C).shows("Ctrl-D or /exit leaves.");
    terminal.enter("Four").shows("Done.").at_prompt().press(CTRL_D);
    assert!(terminal.ended().success() && !repo.root.join("new.txt").exists());
    let id = repo.json(&["shell", "--list"])["conversations"][0]["id"].clone();
    assert_says(terminal.text(), &[&format!("agent-review shell --resume {}", id.as_str().unwrap())]);
}

#[test]
fn sigterm_and_a_closed_terminal_end_it_with_its_commands() {
    for (is_working, is_closed) in [(false, false), (false, true), (true, false), (true, true)] {
        let (repo, mark) = (plain(), unique_mark());
        let call = json!({"command": format!("sleep 600.{mark}"), "background": !is_working});
        let _shell = Shell::saying(&repo, [Say::call("run", call)]);
        let mut terminal = Terminal::open(&repo, &["shell", "--allow", "run"]);
        terminal.enter("Sleep");
        eventually("the command sleeps", || sleepers(&mark) == 1);
        if !is_working {
            terminal.shows("Done.").at_prompt();
        }
        let status = if is_closed { terminal.hang_up() } else { terminal.signal(Signal::TERM) }.ended();

        assert!(matches!(status.code(), Some(0 | 130)), "{status}");
        assert!(is_closed || terminal.is_restored());
        eventually("the command ends", || sleepers(&mark) == 0);
        assert_eq!(repo.run(&["shell", "--continue", "-p", "Again"]).text(), "Done.\n");
    }
}

#[test]
fn prompts_are_completed_span_lines_and_are_remembered() {
    let repo = Repo::with(&[("src/basket.py", "")]);
    let shell = Shell::new(&repo, |request| Say::text(format!("Reply {}.", request.earlier)));
    shell.configure(json!({"models": {"other": shell.model.entry("openai", "o")}}));
    let mut terminal = Terminal::open(&repo, &["shell"]);
    terminal.at_prompt().press("/mod\tot\t\r").shows("The model is now other.");
    terminal.at_prompt().press("See sr\tba\t\\\rsecond\x1b\rthird\r").shows("Reply 0.");
    terminal
        .at_prompt()
        .press("\x1b[200~pasted\r/exit\x1b[201~")
        .shows("/exit")
        .press("\r")
        .shows("Reply 1.");
    terminal.enter("/nope").shows("there is no command").enter("/exit").ended();

    let mut terminal = Terminal::open(&repo, &["shell", "--with", "other"]);
    terminal.at_prompt().press("\x12basket").shows("third").press("\r").shows("Reply 2.");
    let (several, told) = ("See src/basket.py\nsecond\nthird", shell.told());
    [several, "pasted\n/exit", several].iter().zip(&told).for_each(|(sent, told)| assert_says(told, &[sent]));
}

#[test]
fn after_ctrl_z_and_fg_the_line_can_still_be_edited() {
    let repo = plain().env("PS1", "outer$ ").env("CLIENT", CLIENT);
    let shell = Shell::saying(&repo, []);
    let mut terminal = Terminal::running(&repo, "bash", &["--norc"], 50, 100);
    terminal.shows("outer$").press("\"$CLIENT\" shell\r").at_prompt().press("half").shows("> half");
    terminal.press("\x1a").until("the outer shell", |text| text.ends_with("outer$\n")).press("fg\r");
    terminal.until("the line", |text| text.ends_with("> half\n")).press("\x01first \r").shows("Done.");
    assert_says(&shell.told()[0], &["first half"]);
    terminal.enter("/exit").until("the outer shell", |text| text.ends_with("outer$\n"));
}

#[test]
fn a_question_takes_a_number_or_words() {
    let repo = plain();
    let ask = |question| Say::call("ask_user", json!({"question": question, "options": ["Red", "Blue"]}));
    let shell = Shell::saying(&repo, [ask("Which?"), ask("And then?")]);
    let mut terminal = Terminal::open(&repo, &["shell"]);
    terminal.enter("Ask").shows("2  Blue\nAnswer:").press("2\r").shows("And then?");
    terminal.shows("2  Blue\nAnswer:").press("Greem\x7fn\r").shows("Done.");
    assert_says(&shell.told()[1], &["Blue"]);
    assert_says(&shell.told()[2], &["Green"]);
}

const MARKDOWN: &str = "# Title\n\nSome **bold** words about `code` and __init__, with [a link](http://a.test).\n\n\
    - An item that is long enough to be wrapped\n\n```python\nreturn 1\n```\n\n```diff\n+added\n```\n\n\
    | Name | Use |\n|-|-|\n| a | b |\n\nEnd.";

#[test]
fn markdown_is_coloured_and_wrapped_to_a_narrow_window() {
    let repo = plain();
    let _shell = Shell::saying(&repo, [Say::text(MARKDOWN)]);
    let mut terminal = Terminal::sized(&repo, &["shell"], 100, 32);
    let text = terminal.enter("Go").shows("End.").at_prompt().text();
    insta::assert_snapshot!(&text[text.find("Title").unwrap()..text.find("End.").unwrap()], @r"
    Title

    Some bold words about code and
    __init__, with a link
    (http://a.test).

    • An item that is long enough
      to be wrapped

      return 1

      +added

    Name  Use
    a     b
    ");
    assert!(terminal.cell("bold").bold() && !terminal.cell("words").bold());
    for coloured in ["code", "return", "+added"] {
        assert_ne!(terminal.cell(coloured).fgcolor(), vt100::Color::Default, "{coloured}");
    }
}

#[test]
fn no_color_leaves_no_style_and_a_tiny_window_loses_no_line() {
    let repo = plain().env("NO_COLOR", "1");
    let _shell = Shell::saying(&repo, [write("new.txt", "x\n"), Say::text(MARKDOWN)]);
    let mut terminal = Terminal::sized(&repo, &["shell"], 4, 20);
    terminal
        .at_prompt()
        .press("Go\r")
        .at_approval()
        .press("y\r")
        .shows("tokens")
        .at_prompt()
        .press(CTRL_D)
        .ended();
    let written = String::from_utf8_lossy(&terminal.written);
    assert_in_order(&written, &["1 + x", "Title", "`code`", "+added", "End."]);
    assert_eq!(regex::Regex::new(r"\x1b\[[0-9;]*m").unwrap().find(&written), None);
}

#[test]
fn text_from_models_files_and_commands_stays_inert() {
    const EVIL: &str = "\x1b]0;title\x07\x1b[2J\u{9b}2J\u{202e}";
    let repo = Repo::with(&[(&format!("evil{EVIL}"), ""), ("evil.txt", "")]);
    let replies = [
        Say::call("todos", json!({"todos": [{"text": EVIL, "status": "cancelled"}]})),
        Say::call("read", json!({"path": format!("missing{EVIL}")})),
        write("new.py", &format!("a = '{EVIL}'\n")),
        run(&format!("cat new.py; ls; false # {EVIL}")),
        Say::call("ask_user", json!({"question": EVIL, "options": [EVIL]})),
        Say::text(format!(
            "{EVIL} &#27;[2J [a](<{EVIL}>)\n```py\n{EVIL}\n```\n|{EVIL}|\n|-|\n|`{EVIL}`|\n\nEnd."
        )),
    ];
    let _shell = Shell::saying(&repo, replies);
    let mut terminal = Terminal::open(&repo, &["shell"]);
    terminal.at_prompt().press(&format!("ev\t \x1b[200~{}\x1b[201~\r", "\u{202e}\u{9b}2J"));
    terminal.approve("y").approve("y").shows("Answer:").press("1\r").shows("End.").enter("/exit").ended();
    assert_says(
        terminal.text(),
        &["> evil.txt", "+ a = '<U+001B>]0;title<U+0007><U+001B>[2J<U+009B>2J<U+202E>'"],
    );

    let mut resumed = Terminal::open(&repo, &["shell", "--continue"]);
    resumed.shows("End.").enter("/exit").ended();
    for written in [&terminal.written, &resumed.written, &repo.run(&["shell", "--list"]).stdout] {
        let written = String::from_utf8_lossy(written);
        for live in ["\x1b]", "\x1b[2J", "\u{9b}", "\u{202e}"] {
            assert!(!written.contains(live), "{live:?} in {written:?}");
        }
    }
}

#[test]
fn a_flood_of_output_leaves_only_its_end() {
    let repo = plain();
    let _shell = Shell::saying(&repo, [run("seq 5000; exit 7")]);
    let mut terminal = Terminal::open(&repo, &["shell", "--allow", "run"]);
    let text = terminal.enter("Count").shows("Done.").at_prompt().text();
    assert_in_order(&text, &["● Run seq", "earlier lines", "│ 5000\n  ✗ exit status 7"]);
    assert!(text.lines().count() < 25, "{text}");
}

#[test]
fn with_one_prompt_a_terminal_is_still_asked() {
    let repo = plain();
    let _shell = Shell::saying(&repo, [write("new.txt", "x\n")]);
    let mut terminal = Terminal::open(&repo, &["shell", "-p", "Write"]);
    terminal.approve("yes").ended();
    assert!(terminal.is_restored() && repo.root.join("new.txt").exists());
    assert_eq!(terminal.text().matches("Done.").count(), 1);
}
