//! Chat Completions, as OpenAI and most other servers speak it.
//!
//! A reply's `sealed` is one object: its `reasoning_content`, OpenRouter's encrypted `reasoning_details`, and
//! Gemini's `extra_content` for each call, by the call's place.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::draft::Draft;
use super::quirk::Quirk;
use super::{Dialect, Request};
use crate::conversation::{Message, Reply, ToolCall};

pub(super) const DIALECT: Dialect = Dialect {
    maker: "https://api.openai.com/v1",
    path: "chat/completions",
    headers: |request, key| key.into_iter().fold(request, reqwest::RequestBuilder::bearer_auth),
    body,
    read,
};

/// What Gemini takes for a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

fn body(Request { conversation, quirks, url, model, output_tokens }: &Request) -> Value {
    let mut messages = vec![json!({"role": "system", "content": conversation.system})];
    for message in &conversation.messages {
        match message {
            Message::User(text) => add_users(&mut messages, text, quirks),
            Message::Assistant(reply) => messages.push(assistant(reply, quirks)),
            Message::Results(results) => messages.extend(
                results
                    .iter()
                    .map(|result| json!({"role": "tool", "tool_call_id": result.id, "content": result.text})),
            ),
        }
    }
    let mut body = json!({"model": model, "messages": messages, "stream": true});
    if !quirks.contains(&Quirk::NoStreamOptions) {
        body["stream_options"] = json!({"include_usage": true});
    }
    // OpenAI's newer models refuse the old name, and some other servers ignore the new one.
    let has_new_name = quirks.contains(&Quirk::NewLimitName)
        || url.host_str().is_some_and(|host| host.ends_with(".openai.com") || host.ends_with(".azure.com"));
    body[if has_new_name { "max_completion_tokens" } else { "max_tokens" }] = json!(output_tokens);
    if !conversation.tools.is_empty() {
        let tools = conversation.tools.iter().map(|tool| {
            json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}})
        });
        body["tools"] = tools.collect();
        if quirks.contains(&Quirk::ToolsWithoutReasoning) {
            body["reasoning_effort"] = "none".into();
        }
    }
    body
}

fn add_users(messages: &mut Vec<Value>, text: &str, quirks: &BTreeSet<Quirk>) {
    let mut text = text.to_owned();
    // Some models' templates refuse two of the user's messages in a row.
    if let Some(earlier) = messages.pop_if(|last| last["role"] == "user") {
        text = format!("{}\n\n{text}", string(&earlier["content"]));
    }
    if quirks.contains(&Quirk::ReplyAfterResults)
        && messages.last().is_some_and(|last| last["role"] == "tool")
    {
        messages.push(json!({"role": "assistant", "content": "I have the results."}));
    }
    messages.push(json!({"role": "user", "content": text}));
}

fn assistant(reply: &Reply, quirks: &BTreeSet<Quirk>) -> Value {
    let sealed = reply.sealed.first().unwrap_or(&Value::Null);
    let mut message = json!({"role": "assistant", "content": reply.text});
    if quirks.contains(&Quirk::ReasoningSentBack) {
        message["reasoning_content"] = string(&sealed["reasoning_content"]).into();
    }
    if let Some(details) = sealed.get("reasoning_details") {
        message["reasoning_details"] = details.clone();
    }
    if reply.calls.is_empty() {
        return message;
    }
    // Gateways make an empty text into an empty block, which the API behind them refuses.
    if reply.text.is_empty() {
        message["content"] = Value::Null;
    }
    let calls = reply.calls.iter().enumerate().map(|(place, call)| {
        // Some servers refuse a history with arguments that do not parse.
        let arguments = Value::from(call.parsed().unwrap_or_default()).to_string();
        let mut sent = json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}});
        match sealed["extra_content"].get(place.to_string()) {
            Some(signature) => sent["extra_content"] = signature.clone(),
            None if place == 0 && quirks.contains(&Quirk::SignedCalls) => {
                sent["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
            }
            None => {}
        }
        sent
    });
    message["tool_calls"] = calls.collect();
    message
}

fn read(event: &Value, draft: &mut Draft) {
    let choice = &event["choices"][0];
    // Kimi counts within the choice.
    count(&choice["usage"], draft);
    count(&event["usage"], draft);
    let delta = if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
    draft.text += string(&delta["content"]);
    // Mistral's reasoning models send a list of parts.
    for part in items(&delta["content"]) {
        match part["type"] == "text" {
            true => draft.text += string(&part["text"]),
            false => {
                draft.reasoning_bytes +=
                    items(&part["thinking"]).map(|inner| string(&inner["text"]).len()).sum::<usize>()
            }
        }
    }
    read_reasoning(delta, draft);
    items(&delta["tool_calls"]).for_each(|piece| read_call(piece, draft));
    // A refusal has a field of its own, and ends like any reply.
    let reason =
        if string(&delta["refusal"]).is_empty() { string(&choice["finish_reason"]) } else { "refusal" };
    if !reason.is_empty() && draft.stop_reason.as_deref() != Some("refusal") {
        draft.stop_reason = Some(reason.into());
    }
}

fn count(usage: &Value, draft: &mut Draft) {
    let Some(input) = usage["prompt_tokens"].as_u64() else { return };
    let [output, total] = ["completion_tokens", "total_tokens"].map(|key| usage[key].as_u64().unwrap_or(0));
    // Gemini and xAI count reasoning only in the total.
    (draft.usage.input_tokens, draft.usage.output_tokens) = (input, output.max(total.saturating_sub(input)));
}

fn read_reasoning(delta: &Value, draft: &mut Draft) {
    let piece = string(&delta["reasoning_content"]);
    // Some servers send it under both names.
    draft.reasoning_bytes += piece.len().max(string(&delta["reasoning"]).len());
    if !piece.is_empty() {
        match sealed(draft, "reasoning_content") {
            Value::String(text) => *text += piece,
            unset => *unset = piece.into(),
        }
    }
    for detail in items(&delta["reasoning_details"]).filter(|detail| detail["type"] == "reasoning.encrypted")
    {
        match sealed(draft, "reasoning_details") {
            Value::Array(details) => details.push(detail.clone()),
            unset => *unset = json!([detail]),
        }
    }
}

fn read_call(piece: &Value, draft: &mut Draft) {
    let (index, id) = (piece["index"].as_u64().unwrap_or(0), string(&piece["id"]));
    let name = string(&piece["function"]["name"]);
    let arguments = match &piece["function"]["arguments"] {
        object @ Value::Object(_) => object.to_string(),
        text => string(text).into(),
    };
    // Some servers give every call the same index, and Gemini may give them no id either.
    let is_another = |call: &mut ToolCall| match id {
        "" => {
            !name.is_empty()
                && arguments.starts_with('{')
                && call.arguments.ends_with('}')
                && call.parsed().is_ok()
        }
        id => call.id != id,
    };
    if draft.call_at(index).is_none_or(is_another) {
        draft.calls.push((index, ToolCall { id: id.into(), ..ToolCall::default() }));
    }
    let Some(place) = draft.calls.iter().rposition(|(at, _)| *at == index) else { return };
    let call = &mut draft.calls[place].1;
    if call.name.is_empty() {
        call.name = name.into();
    }
    call.arguments += &arguments;
    if piece["extra_content"].is_object() {
        sealed(draft, "extra_content")[place.to_string()] = piece["extra_content"].clone();
    }
}

fn sealed<'a>(draft: &'a mut Draft, key: &str) -> &'a mut Value {
    &mut draft.sealed.entry(0).or_default()[key]
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
