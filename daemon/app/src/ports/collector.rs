use proto::method::SpanBatch;

/// The way to the user's OpenTelemetry collector. No method waits for it, or fails.
pub trait Collector: Send + Sync {
    fn add(&self, batch: SpanBatch);

    /// Sends off what is waiting, before the daemon exits.
    fn flush(&self);
}
