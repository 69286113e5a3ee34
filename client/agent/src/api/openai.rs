//! Chat Completions, as OpenAI and most other servers speak it.

use serde_json::{Value, json};

use super::draft::Draft;
use super::{Dialect, Request};
use crate::conversation::{Message, ToolCall};

pub(super) const DIALECT: Dialect = Dialect {
    maker: "https://api.openai.com/v1",
    path: "chat/completions",
    headers: |request, key| key.into_iter().fold(request, reqwest::RequestBuilder::bearer_auth),
    body,
    read,
};

fn body(Request { conversation, url, model, output_tokens, .. }: &Request) -> Value {
    let system = json!({"role": "system", "content": conversation.system});
    let mut messages: Vec<Value> =
        [system].into_iter().chain(conversation.messages.iter().flat_map(messages)).collect();
    // Some models' templates refuse two of the user's messages in a row.
    messages.dedup_by(|next, kept| {
        match (next["content"].as_str(), kept["role"] == "user", &mut kept["content"]) {
            (Some(more), true, Value::String(text)) if next["role"] == "user" => {
                text.extend(["\n\n", more]);
                true
            }
            _ => false,
        }
    });
    let mut body = json!({"model": model, "messages": messages, "stream": true, "stream_options": {"include_usage": true}});
    // OpenAI's newer models refuse the old name, and some other servers ignore the new one.
    let is_makers =
        url.host_str().is_some_and(|host| host.ends_with("openai.com") || host.ends_with(".azure.com"));
    body[if is_makers { "max_completion_tokens" } else { "max_tokens" }] = json!(output_tokens);
    if !conversation.tools.is_empty() {
        let tools = conversation.tools.iter().map(|tool| {
            json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}})
        });
        body["tools"] = tools.collect();
    }
    body
}

fn messages(message: &Message) -> Vec<Value> {
    match message {
        Message::User(text) => vec![json!({"role": "user", "content": text})],
        Message::Assistant(reply) if reply.calls.is_empty() => {
            vec![json!({"role": "assistant", "content": reply.text})]
        }
        Message::Assistant(reply) => {
            // Some servers refuse a history with arguments that do not parse.
            let calls = reply.calls.iter().map(|call| {
                let arguments = Value::from(call.parsed().unwrap_or_default()).to_string();
                json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
            });
            vec![json!({"role": "assistant", "content": reply.text, "tool_calls": calls.collect::<Value>()})]
        }
        Message::Results(results) => results
            .iter()
            .map(|result| json!({"role": "tool", "tool_call_id": result.id, "content": result.text}))
            .collect(),
    }
}

fn read(event: &Value, draft: &mut Draft) {
    if let Some(input) = event["usage"]["prompt_tokens"].as_u64() {
        draft.usage.input_tokens = input;
        draft.usage.output_tokens = event["usage"]["completion_tokens"].as_u64().unwrap_or(0);
    }
    let choice = &event["choices"][0];
    let delta = choice.get("delta").unwrap_or(&choice["message"]);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    draft.text += &text(&delta["content"]);
    draft.reasoning_bytes += text(&delta["reasoning_content"]).len() + text(&delta["reasoning"]).len();
    for piece in delta["tool_calls"].as_array().into_iter().flatten() {
        let (index, id) = (piece["index"].as_u64().unwrap_or(0), text(&piece["id"]));
        // Some servers give every call the same index.
        if draft.call_at(index).is_none_or(|call| !id.is_empty() && call.id != id) {
            draft.calls.push((index, ToolCall { id, ..ToolCall::default() }));
        }
        let Some(call) = draft.call_at(index) else { continue };
        if call.name.is_empty() {
            call.name = text(&piece["function"]["name"]);
        }
        call.arguments += &match &piece["function"]["arguments"] {
            object @ Value::Object(_) => object.to_string(),
            piece => text(piece),
        };
    }
    if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
        draft.stop_reason = Some(reason.into());
    }
}
