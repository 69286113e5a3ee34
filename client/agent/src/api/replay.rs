//! Reads a recorded stream as [`super::call`] would, with no server. For tests and the fuzzer.

use futures_util::stream;
use proto::{Model, ModelApi};
use tokio::time::Instant;

use super::{Draft, Endpoint, Queue, Reply, anthropic, follow, openai};

/// The `bytes` arrive in chunks of `size`. An error is the fault's cause.
pub fn replay(api: ModelApi, bytes: &[u8], size: usize) -> Result<Reply, String> {
    let dialect = if api == ModelApi::Anthropic { &anthropic::DIALECT } else { &openai::DIALECT };
    let (endpoint, mut draft) = (Endpoint::new("replay".into(), Model::default(), None), Draft::default());
    let queue = Queue { endpoint: &endpoint, asked_at: Instant::now() };
    let chunks = stream::iter(bytes.chunks(size).map(|chunk| Ok(chunk.into())));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let read =
        runtime.expect("it opens no file").block_on(follow(chunks, &queue, dialect, &mut draft, |_| ()));
    read.and_then(|()| draft.finish(0)).map_err(|fault| fault.cause)
}

#[test]
fn a_stream_may_begin_with_a_byte_order_mark() {
    let stream =
        "\u{FEFF}data: {\"choices\": [{\"delta\": {\"content\": \"a\u{FEFF}b\"}}]}\n\ndata: [DONE]\n\n";
    for size in [1, 2, stream.len()] {
        let reply = replay(ModelApi::Openai, stream.as_bytes(), size);
        assert_eq!(reply.map(|reply| reply.text).as_deref(), Ok("a\u{FEFF}b"));
    }
}
