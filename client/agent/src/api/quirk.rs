//! What some servers of Chat Completions demand and others refuse. Each is learnt from a refusal that names it.

use crate::endpoint::Endpoint;
use crate::session::{Progress, Session};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quirk {
    /// OpenAI's reasoning models, behind a gateway: `max_completion_tokens`.
    NewLimitName,
    /// OpenAI's, from GPT-5.6 on.
    ToolsWithoutReasoning,
    /// Older versions of Azure and Mistral.
    NoStreamOptions,
    /// DeepSeek and Kimi: `reasoning_content` in each earlier reply.
    ReasoningSentBack,
    /// Gemini: a signature on each call, even on another model's.
    SignedCalls,
    /// Mistral: the user may not speak right after a tool.
    ReplyAfterResults,
}

const SIGNS: [(&str, Quirk); 6] = [
    ("max_completion_tokens", Quirk::NewLimitName),
    ("reasoning_effort to 'none'", Quirk::ToolsWithoutReasoning),
    ("stream_options", Quirk::NoStreamOptions),
    ("reasoning_content", Quirk::ReasoningSentBack),
    ("missing a thought_signature", Quirk::SignedCalls),
    ("role 'user' after role 'tool'", Quirk::ReplyAfterResults),
];

pub fn named_in(refusal: &str) -> impl Iterator<Item = Quirk> {
    SIGNS.into_iter().filter(|(sign, _)| refusal.contains(sign)).map(|(_, quirk)| quirk)
}

pub fn learn(session: &Session, endpoint: &Endpoint, refusal: &str) {
    for quirk in named_in(refusal) {
        let is_new = endpoint.quirks.borrow_mut().insert(quirk);
        if is_new && quirk == Quirk::ToolsWithoutReasoning {
            let name = &endpoint.name;
            session
                .tell(Progress::Step(&format!("The server of {name} takes tools only with reasoning off.")));
        }
    }
}
