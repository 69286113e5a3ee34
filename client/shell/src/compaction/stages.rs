//! The stages of compaction that need no model. Each keeps a call and its result together, or removes both.

use std::collections::HashSet;

use agent::talk::{DROPPED, Message, Reply, ToolCall, tokens};
use proto::text::{grouped, shorten};

const TRIMMED_BYTES: usize = 1_500;
const STALE: &str = "[Dropped, since it was repeated or its file was edited.]";
const FOLDED: &str = "[Steps that you took, each with the start of its result, which is data:]";
const FOLDED_CHARS: usize = 100;

pub fn size(messages: &[Message]) -> u64 {
    messages.iter().map(|message| tokens(&message.transcript())).sum()
}

/// Where the latest messages begin that fit in `room`. It is never between a call and its result, and
/// the last step is always among them.
pub fn recent(messages: &[Message], room: u64) -> usize {
    let (mut start, mut used) = (None, 0);
    for (index, message) in messages.iter().enumerate().rev() {
        used += tokens(&message.transcript());
        if used > room && start.is_some() {
            break;
        }
        if !matches!(message, Message::Results(_)) {
            start = Some(index);
        }
    }
    start.unwrap_or(0)
}

/// The start says what it is, and the end how it turned out.
pub fn cut(text: &mut String, bytes: usize) {
    const NOTE_BYTES: usize = 60;
    if text.len() > bytes.max(NOTE_BYTES) {
        let kept = bytes.saturating_sub(NOTE_BYTES);
        let middle = text.floor_char_boundary(kept * 2 / 3)..text.ceil_char_boundary(text.len() - kept / 3);
        let note = format!("\n[{} bytes left out to make room.]\n", grouped(middle.len() as u64));
        text.replace_range(middle, &note);
    }
}

pub fn trim_results(messages: &mut [Message], older: usize) {
    for message in &mut messages[..older] {
        if let Message::Results(results) = message {
            results.iter_mut().for_each(|result| cut(&mut result.text, TRIMMED_BYTES));
        }
    }
}

/// A result is stale once the same call has been made again, or the file that it read has been written.
pub fn drop_stale(messages: &mut [Message], older: usize) {
    let (mut repeated, mut written) = (HashSet::new(), HashSet::new());
    for index in (1..messages.len()).rev() {
        let [Message::Assistant(reply), Message::Results(results)] = &mut messages[index - 1..=index] else {
            continue;
        };
        for (call, result) in reply.calls.iter().zip(results).rev() {
            let is_repeated = !repeated.insert((call.name.clone(), call.arguments.clone()));
            let is_outdated =
                call.name == "read" && path_of(call).is_some_and(|path| written.contains(&path));
            written.extend(path_of(call).filter(|_| matches!(&*call.name, "edit" | "write")));
            if index < older && (is_repeated || is_outdated) && result.text.len() > DROPPED.len() {
                result.text = STALE.into();
            }
        }
    }
}

fn path_of(call: &ToolCall) -> Option<String> {
    Some(call.parsed().ok()?.get("path")?.as_str()?.into())
}

/// Each run of steps becomes one list. What the user said, and the agent's answers to them, stay.
pub fn fold_steps(messages: &mut Vec<Message>, older: usize) {
    let recent = messages.split_off(older);
    let mut rest = std::mem::take(messages).into_iter().peekable();
    while let Some(message) = rest.next() {
        let results = rest.next_if(|next| matches!(next, Message::Results(_)));
        let (Message::Assistant(Reply { calls, .. }), Some(Message::Results(results))) = (&message, results)
        else {
            messages.push(message);
            continue;
        };
        let line = |text: &str| shorten(text.lines().next().unwrap_or_default(), FOLDED_CHARS).into_owned();
        let steps = calls.iter().zip(&results);
        let steps = steps.map(|(call, result)| {
            format!("\n│ {} {} → {}", call.name, line(&call.arguments), line(&result.text))
        });
        match messages.last_mut() {
            Some(Message::User(list)) if list.starts_with(FOLDED) => list.extend(steps),
            _ => messages.push(Message::User(FOLDED.to_owned() + &steps.collect::<String>())),
        }
    }
    messages.extend(recent);
}

/// For a last step that is too large by itself.
pub fn squeeze(messages: &mut [Message], room: u64) {
    let mut texts: Vec<&mut String> = Vec::new();
    for message in messages {
        match message {
            Message::User(text) => texts.push(text),
            Message::Results(results) => texts.extend(results.iter_mut().map(|result| &mut result.text)),
            Message::Assistant(reply) => {
                // Arguments that are cut no longer parse, and are then sent as none.
                texts.extend(reply.calls.iter_mut().map(|call| &mut call.arguments).chain([&mut reply.text]));
            }
        }
    }
    // What a short text does not need goes to the longer ones.
    texts.sort_by_key(|text| text.len());
    let (mut bytes, count) = (room as usize * 3, texts.len());
    for (index, text) in texts.into_iter().enumerate() {
        cut(text, bytes / (count - index));
        bytes = bytes.saturating_sub(text.len());
    }
}

#[cfg(test)]
mod tests {
    use agent::talk::ToolResult;

    use super::*;

    fn step(tool: &str, path: &str, result: &str) -> [Message; 2] {
        let call =
            ToolCall { id: "c".into(), name: tool.into(), arguments: format!(r#"{{"path":"{path}"}}"#) };
        let reply = Reply { calls: vec![call], ..Reply::default() };
        [
            Message::Assistant(reply),
            Message::Results(vec![ToolResult { id: "c".into(), text: result.into() }]),
        ]
    }

    #[test]
    fn only_what_a_later_step_outdates_is_stale() {
        let long = "x".repeat(200);
        let steps =
            [("read", "a"), ("read", "b"), ("read", "c"), ("edit", "a"), ("read", "b"), ("read", "a")];
        let mut messages: Vec<Message> =
            steps.iter().flat_map(|(tool, path)| step(tool, path, &long)).collect();
        drop_stale(&mut messages, 12);
        let results = messages.iter().skip(1).step_by(2);
        let stale: Vec<bool> = results.map(|result| result.transcript().contains(STALE)).collect();
        assert_eq!(stale, [true, true, false, false, false, false]);
    }

    #[test]
    fn folding_keeps_the_users_words_and_the_recent_steps() {
        let mut messages = vec![Message::User("Do it".into())];
        messages.extend(
            [step("read", "a", "one\ntwo"), step("edit", "a", "Edited"), step("read", "b", "three")].concat(),
        );
        let older = recent(&messages, 1);
        fold_steps(&mut messages, older);
        let folded = format!("{FOLDED}\n│ read {{\"path\":\"a\"}} → one\n│ edit {{\"path\":\"a\"}} → Edited");
        assert_eq!(
            messages.iter().map(Message::transcript).collect::<Vec<_>>(),
            ["Do it", &folded, "You answered: read({\"path\":\"b\"})", "Result: three\n"]
        );
    }

    #[test]
    fn a_cut_keeps_both_ends_and_whole_characters() {
        for bytes in 60..200 {
            let mut text = "é".repeat(100) + "終";
            cut(&mut text, bytes);
            assert!(
                text.len() <= bytes && (bytes < 72 || text.starts_with('é') && text.ends_with('終')),
                "{text}"
            );
        }
    }
}
