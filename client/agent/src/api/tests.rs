//! What servers send, and what they are sent back.

use serde_json::json;

use super::*;
use crate::conversation::{Message, ToolCall, ToolResult};
use crate::fault::FaultKind::{self, Passing, TooLarge};

fn draft(dialect: &Dialect, events: &[Value]) -> Draft {
    let mut draft = Draft::default();
    events.iter().for_each(|event| take(&event.to_string(), dialect, &mut draft).unwrap());
    draft
}

fn reply(deltas: &[Value], reason: &str) -> Result<Reply, FaultKind> {
    let mut events = Vec::from_iter(deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})));
    events.push(json!({"choices": [{"finish_reason": reason}]}));
    let reply = draft(&openai::DIALECT, &events).finish(0).map_err(|fault| fault.kind)?;
    Ok(Reply { author: "author".into(), ..reply })
}

fn call(id: &str, name: &str) -> Value {
    json!({"id": id, "function": {"name": name, "arguments": "{}"}})
}

/// The messages from `reply` on, after the server has refused a request with these words.
fn sent(dialect: &Dialect, mut reply: Reply, reader: &str, refusal: &str) -> Vec<Value> {
    let mut conversation = Conversation { system: "S".into(), tools: Vec::new(), messages: Vec::new() };
    conversation.replace_unusable_ids(&mut reply);
    let result = |call: &ToolCall| ToolResult { id: call.id.clone(), text: "R".into() };
    let results = Message::Results(reply.calls.iter().map(result).collect());
    conversation.messages = vec![Message::Assistant(reply), results, Message::User("U".into())];
    let body = (dialect.body)(&Request {
        conversation: &conversation.as_sent_to(reader),
        quirks: &quirk::named_in(refusal).collect(),
        url: &dialect.maker.parse().unwrap(),
        model: "m",
        output_tokens: 1,
    });
    body["messages"].as_array().unwrap().iter().filter(|one| one["role"] != "system").cloned().collect()
}

#[test]
fn signatures_go_back_to_their_author_alone() {
    let (mut signed, signature) = (call("b", "read"), json!({"google": {"thought_signature": "sig"}}));
    signed["extra_content"] = signature.clone();
    let details = json!([{"type": "reasoning.encrypted", "id": "b", "data": "sig"}]);
    let deltas = [json!({"tool_calls": [call("a", "read"), signed], "reasoning_details": details})];
    let reply = reply(&deltas, "stop").unwrap();

    let own = &sent(&openai::DIALECT, reply.clone(), "author", "")[0];
    assert_eq!((&own["tool_calls"][1]["extra_content"], &own["reasoning_details"]), (&signature, &details));
    assert_eq!(own["content"], Value::Null);
    for (dialect, reader) in [(&openai::DIALECT, "other"), (&anthropic::DIALECT, "author")] {
        assert!(!json!(sent(dialect, reply.clone(), reader, "")).to_string().contains("sig"));
    }
    let foreign = &sent(&openai::DIALECT, reply, "other", "Function call is missing a thought_signature")[0];
    let placeholder = &foreign["tool_calls"][0]["extra_content"]["google"]["thought_signature"];
    assert_eq!(placeholder, "skip_thought_signature_validator");
}

#[test]
fn another_models_ids_and_a_made_up_tool_take_a_form_that_every_api_accepts() {
    let calls = [call(&"x".repeat(50), "functions.read"), call("b", "")];
    let reply = reply(&[json!({"tool_calls": calls})], "tool_calls").unwrap();
    let messages = sent(&anthropic::DIALECT, reply, "other", "");
    let column = |message: usize, key: &str| [0, 1].map(|at| messages[message]["content"][at][key].clone());
    assert_eq!(column(0, "name"), ["functions_read", "_"]);
    assert_eq!(column(0, "id"), ["call00001", "call00002"]);
    assert_eq!(column(1, "tool_use_id"), column(0, "id"));
}

#[test]
fn calls_with_neither_index_nor_id_stay_apart_and_get_ids_that_mistral_takes() {
    let deltas = ["read", "list"].map(|name| json!({"tool_calls": [call("", name)]}));
    let refusal = "Unexpected role 'user' after role 'tool'";
    let messages = sent(&openai::DIALECT, reply(&deltas, "stop").unwrap(), "author", refusal);
    let roles = Vec::from_iter(messages.iter().map(|message| &message["role"]));
    assert_eq!(roles, ["assistant", "tool", "tool", "assistant", "user"]);
    assert!(regex::regex!("^[0-9a-z]{9}$").is_match(messages[1]["tool_call_id"].as_str().unwrap()));
}

#[test]
fn only_a_reply_that_ended_properly_is_an_answer() {
    let text = [json!({"content": "Half"})];
    for (reason, kind) in [
        ("insufficient_system_resource", Passing),
        ("abort", Passing),
        ("schema_enforcement_failed", Passing),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", Passing),
        ("content_filter: RECITATION", Lasting),
        ("model_length", TooLarge(None)),
    ] {
        assert_eq!(reply(&text, reason).err(), Some(kind), "{reason}");
    }
    assert_eq!(reply(&[json!({"refusal": "No"})], "stop").err(), Some(Lasting));
    let parts = json!([{"type": "thinking", "thinking": [{"text": "hm"}]}, {"type": "text", "text": "Yes"}]);
    assert_eq!(reply(&[json!({"content": parts})], "eos").unwrap().text, "Yes");
}

#[test]
fn reasoning_is_paid_for_wherever_it_is_counted() {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 100});
    for event in [json!({"usage": usage}), json!({"choices": [{"usage": usage}]})] {
        assert_eq!(draft(&openai::DIALECT, &[event]).usage.output_tokens, 90);
    }
}

#[test]
fn silence_is_expected_within_thinking_and_a_tools_arguments() {
    let start = |kind: &str| json!({"type": "content_block_start", "content_block": {"type": kind}});
    let is_withholding = |events: &[Value]| draft(&anthropic::DIALECT, events).is_withholding;
    assert_eq!(
        ["thinking", "tool_use", "text"].map(|kind| is_withholding(&[start(kind)])),
        [true, true, false]
    );
    assert!(!is_withholding(&[start("thinking"), json!({"type": "content_block_stop"})]));
}
