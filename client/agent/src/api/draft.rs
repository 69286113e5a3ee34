//! A reply as it arrives, and whether it amounts to an answer.

use std::collections::BTreeMap;

use proto::Usage;
use regex::regex;
use serde_json::Value;

use crate::conversation::{Reply, ToolCall};
use crate::fault::Fault;
use crate::fault::FaultKind::{Lasting, OutputLimit, Passing, TooLarge};

/// A gateway's notice is short. A longer text that has these words is about something.
const NOTICE_BYTES: usize = 400;

#[derive(Default)]
pub struct Draft {
    pub text: String,
    pub reasoning_bytes: usize,
    /// Each with the index that its pieces go by.
    pub calls: Vec<(u64, ToolCall)>,
    pub sealed: BTreeMap<u64, Value>,
    pub stop_reason: Option<String>,
    /// The server sends nothing of the present block until it is whole.
    pub is_withholding: bool,
    /// The server has said that this is all.
    pub is_closed: bool,
    pub usage: Usage,
}

impl Draft {
    /// Grows with each token.
    pub fn progress(&self) -> usize {
        let calls = self.calls.iter().map(|(_, call)| call.name.len() + call.arguments.len());
        self.text.len() + self.reasoning_bytes + calls.sum::<usize>()
    }

    pub fn call_at(&mut self, index: u64) -> Option<&mut ToolCall> {
        self.calls.iter_mut().rev().find(|(at, _)| *at == index).map(|(_, call)| call)
    }

    /// A reply that broke off was paid for too. `sent` is our own guess at the request's tokens.
    pub fn used(&self, sent: u64) -> Usage {
        let Usage { input_tokens, output_tokens, .. } = self.usage;
        if self.progress() == 0 || (output_tokens > 0 && self.stop_reason.is_some()) {
            return self.usage;
        }
        let input_tokens = if input_tokens > 0 { input_tokens } else { sent };
        Usage {
            input_tokens,
            output_tokens: self.progress().div_ceil(3) as u64,
            cost_millionths: None,
            estimated: true,
        }
    }

    pub fn finish(self, sent: u64) -> Result<Reply, Fault> {
        let text = without_reasoning(&self.text).trim().to_owned();
        let has_reasoned = self.reasoning_bytes > 0 || text != self.text.trim();
        // Ollama cuts a request to its window, a power of two, and says so only in this count.
        let read = self.usage.input_tokens;
        let was_truncated =
            read >= 2_047 && read < sent / 2 && (read.is_power_of_two() || (read + 1).is_power_of_two());
        // Gemini adds the particulars after a colon.
        let reason = self.stop_reason.as_deref().and_then(|reason| reason.split(':').next());
        let fault = match reason.map(str::to_lowercase).as_deref() {
            _ if was_truncated => {
                TooLarge(Some(read)).because(format!("it read only {read} tokens of the request"))
            }
            Some("model_context_window_exceeded" | "model_length") => {
                TooLarge(None).because("its reply did not fit its window")
            }
            Some("length" | "max_tokens") => OutputLimit.because("its reply reached the output limit"),
            Some("content_filter" | "refusal" | "sensitive") => Lasting.because("it refused to answer"),
            Some(
                reason @ ("error"
                | "abort"
                | "network_error"
                | "insufficient_system_resource"
                | "pause_turn"
                | "schema_enforcement_failed"
                | "function_call_filter"
                | "malformed_function_call"),
            ) => Passing.because(format!("its reply ended with `{reason}`")),
            None if !self.is_closed && self.progress() > 0 => Passing.because("its reply was cut off"),
            _ if !self.calls.is_empty() => return Ok(self.into_reply(text)),
            _ if text.is_empty() && has_reasoned => Passing.because("it reasoned, and gave no answer"),
            _ if text.is_empty() => Passing.because("its reply was empty"),
            _ if is_notice(&text) => {
                Passing.because(format!("it sent a notice in place of an answer ({text})"))
            }
            _ => return Ok(self.into_reply(text)),
        };
        Err(fault)
    }

    fn into_reply(self, text: String) -> Reply {
        let calls = self.calls.into_iter().map(|(_, call)| call).collect();
        Reply { text, calls, sealed: self.sealed.into_values().collect(), author: String::new() }
    }
}

/// What follows the last closing tag, since some templates open it themselves, up to one that stays open.
/// A tag between backticks is spoken of.
fn without_reasoning(text: &str) -> &str {
    let (mut start, mut end) = (0, text.len());
    for tag in regex!("`</?[a-z]+>`|</?(think|thinking|reasoning)>").find_iter(text) {
        if tag.as_str().starts_with("</") {
            (start, end) = (tag.end(), text.len());
        } else if tag.as_str().starts_with('<') {
            end = end.min(tag.start());
        }
    }
    &text[start..end]
}

fn is_notice(text: &str) -> bool {
    let notice = regex!(
        r"(?i)^\W*(request )?queued\b|\b(your (request|prompt)|you)('re| is| was| are| has been| have been)( now| currently)? (queued|(waiting |placed )?in (the |a )?(queue|line))|queue position|position \S+ in (the )?queue|排队|\b(server|model|service) is (currently )?(busy|overloaded|at capacity)"
    );
    text.len() < NOTICE_BYTES && !text.contains('{') && notice.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(text: &str) -> Result<String, String> {
        let draft = Draft { text: text.into(), is_closed: true, ..Draft::default() };
        draft.finish(0).map(|reply| reply.text).map_err(|fault| fault.cause)
    }

    #[test]
    fn reasoning_is_no_part_of_an_answer() {
        for text in ["<think>{ hm }</think>\nYes", "hm</think>Yes", "Yes"] {
            assert_eq!(answer(text).as_deref(), Ok("Yes"));
        }
        for text in ["<think>hm", r#"Is it {"findings": []}?</think>"#, "<think>hm</think><think>{}"] {
            assert_eq!(answer(text), Err("it reasoned, and gave no answer".into()));
        }
    }

    #[test]
    fn an_answer_may_speak_of_the_tags() {
        let text = "Strip from `<think>` to `</think>`, and keep the rest.";
        assert_eq!(answer(&format!("<think>hm</think>{text}")).as_deref(), Ok(text));
    }

    #[test]
    fn a_notice_is_told_from_an_answer_about_queues() {
        for notice in [
            "Your request has been queued.",
            "[Queued] Please wait",
            "You are in the queue",
            "当前排队人数较多",
        ] {
            assert!(answer(notice).is_err(), "{notice}");
        }
        assert!(answer("Use a queue: each job is queued once, so no request is lost.").is_ok());
    }

    #[test]
    fn a_request_that_the_server_cut_without_a_word_is_too_large() {
        let usage = Usage { input_tokens: 4_096, ..Usage::default() };
        let finish =
            |sent| Draft { text: "Fine".into(), is_closed: true, usage, ..Draft::default() }.finish(sent);
        assert_eq!(finish(20_000).err().map(|fault| fault.kind), Some(TooLarge(Some(4_096))));
        assert!(finish(5_000).is_ok());
    }
}
