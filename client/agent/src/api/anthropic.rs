//! Anthropic's Messages.

use serde_json::{Value, json};

use super::draft::Draft;
use super::{Dialect, Request};
use crate::conversation::{Message, ToolCall};

pub(super) const DIALECT: Dialect = Dialect {
    maker: "https://api.anthropic.com/v1",
    path: "messages",
    headers: |request, key| {
        let request = request.header("anthropic-version", "2023-06-01");
        key.into_iter().fold(request, |request, key| request.header("x-api-key", key))
    },
    body,
    read,
};

fn body(Request { conversation, model, output_tokens, .. }: &Request) -> Value {
    let mut messages: Vec<Value> = conversation.messages.iter().map(message).collect();
    let mut body =
        json!({"model": model, "max_tokens": output_tokens, "stream": true, "system": conversation.system});
    if !conversation.tools.is_empty() {
        let tools = conversation.tools.iter();
        body["tools"] = tools.map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema})).collect();
        // The task is most of each request, and is sent again with every result.
        messages[0]["content"][0]["cache_control"] = json!({"type": "ephemeral"});
        // In a long conversation the history is.
        if let [_, .., last] = &mut messages[..] {
            let block = last["content"].as_array_mut().and_then(|blocks| blocks.last_mut());
            block.into_iter().for_each(|block| block["cache_control"] = json!({"type": "ephemeral"}));
        }
    }
    body["messages"] = messages.into();
    body
}

fn message(message: &Message) -> Value {
    let text = |text: &str| json!({"type": "text", "text": text});
    let (role, blocks): (_, Vec<Value>) = match message {
        Message::User(said) => ("user", vec![text(said)]),
        Message::Assistant(reply) => {
            let sealed = reply.sealed.iter().filter(|block| block["type"].is_string()).cloned();
            let calls = reply.calls.iter().map(|call| {
                json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.parsed().unwrap_or_default()})
            });
            (
                "assistant",
                sealed.chain((!reply.text.is_empty()).then(|| text(&reply.text))).chain(calls).collect(),
            )
        }
        Message::Results(results) => {
            let blocks = results.iter().map(
                |result| json!({"type": "tool_result", "tool_use_id": result.id, "content": result.text}),
            );
            ("user", blocks.collect())
        }
    };
    json!({"role": role, "content": blocks})
}

fn read(event: &Value, draft: &mut Draft) {
    let index = event["index"].as_u64().unwrap_or(0);
    match event["type"].as_str().unwrap_or_default() {
        "message_start" => count(&event["message"]["usage"], draft),
        "content_block_start" => open(index, &event["content_block"], draft),
        "content_block_delta" => extend(index, &event["delta"], draft),
        "content_block_stop" => draft.is_withholding = false,
        "message_delta" => stop(&event["delta"], &event["usage"], draft),
        "message_stop" => draft.is_closed = true,
        "message" => {
            event["content"]
                .as_array()
                .into_iter()
                .flatten()
                .zip(0..)
                .for_each(|(block, index)| open(index, block, draft));
            stop(event, &event["usage"], draft);
        }
        _ => {}
    }
}

fn open(index: u64, block: &Value, draft: &mut Draft) {
    let text = |key: &str| block[key].as_str().unwrap_or_default().to_owned();
    // Thinking may be omitted, and each of a tool's arguments is held back until it is valid.
    draft.is_withholding = text("type") != "text";
    match text("type").as_str() {
        "text" => draft.text += &text("text"),
        "tool_use" => {
            let given = block["input"].as_object().filter(|input| !input.is_empty());
            let arguments = given.map(|_| block["input"].to_string()).unwrap_or_default();
            draft.calls.push((index, ToolCall { id: text("id"), name: text("name"), arguments }));
        }
        "thinking" | "redacted_thinking" => {
            draft.reasoning_bytes += 1;
            draft.sealed.insert(index, block.clone());
        }
        _ => {}
    }
}

fn extend(index: u64, delta: &Value, draft: &mut Draft) {
    let piece = |key: &str| delta[key].as_str().unwrap_or_default();
    draft.text += piece("text");
    draft.call_at(index).into_iter().for_each(|call| call.arguments += piece("partial_json"));
    for key in ["thinking", "signature"].into_iter().filter(|key| !piece(key).is_empty()) {
        draft.reasoning_bytes += piece(key).len();
        match draft.sealed.get_mut(&index).map(|block| &mut block[key]) {
            Some(Value::String(text)) => *text += piece(key),
            Some(unset) => *unset = piece(key).into(),
            None => {}
        }
    }
}

fn stop(holder: &Value, usage: &Value, draft: &mut Draft) {
    draft.stop_reason = holder["stop_reason"].as_str().map(Into::into).or(draft.stop_reason.take());
    count(usage, draft);
}

/// Each count is the total so far.
fn count(usage: &Value, draft: &mut Draft) {
    let number = |key: &str| usage[key].as_u64().unwrap_or(0);
    let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"].map(number);
    draft.usage.input_tokens = draft.usage.input_tokens.max(input.into_iter().fold(0, u64::saturating_add));
    draft.usage.output_tokens = draft.usage.output_tokens.max(number("output_tokens"));
}
