//! Input: a server's stream in either API, or what a headless host prints. How it is cut into chunks changes nothing.
#![no_main]

use proto::ModelApi;

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::json::mutate(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for api in [ModelApi::Openai, ModelApi::Anthropic] {
        let [whole, in_pieces] =
            [usize::MAX, 1 + input.len() % 61].map(|size| agent::replay(api, input, size));
        let [said, said_in_pieces] =
            [&whole, &in_pieces].map(|reply| Some(reply.as_ref().ok()?.transcript()));
        assert_eq!(said, said_in_pieces);
        match whole {
            Ok(reply) => assert!(!(reply.text.is_empty() && reply.calls.is_empty())),
            Err(cause) => assert!(!cause.is_empty()),
        }
    }
    let stdout = String::from_utf8_lossy(input);
    for (text, error) in agent::read_as_each(&stdout) {
        assert!(text.len().max(error.unwrap_or_default().len()) <= stdout.len());
    }
});
