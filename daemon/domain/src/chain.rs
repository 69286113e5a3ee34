//! The hash chain: each event covers the one before it, and the first covers the bundle.

use proto::{Act, Bundle, Code, Digest, Event, Problem, Record, Result};
use serde::de::DeserializeOwned;

use crate::digest;

/// A value with the exact text that was hashed. The text is what gets stored and checked, so a later
/// version whose types have more fields still arrives at the same hash.
#[derive(Debug, Clone)]
pub struct Sealed {
    pub text: String,
    pub hash: Digest,
}

impl Sealed {
    pub fn new(value: &impl serde::Serialize) -> Self {
        let text = digest::canonical(value);
        Self { hash: digest::of_bytes(&text), text }
    }

    pub fn into_event(self, number: u64) -> Result<Event> {
        if digest::of_bytes(&self.text) != self.hash {
            return Err(damaged(format!("event {number} does not match its hash")));
        }
        Ok(Event { number, record: parse(&self.text)?, hash: self.hash })
    }
}

/// Checks that `events` are one unbroken chain that begins with this bundle.
pub fn verify(bundle_text: &str, events: &[Event]) -> Result<Bundle> {
    let mut previous = None;
    for (event, expected) in events.iter().zip(1..) {
        let Record { position, review_id, .. } = &event.record;
        if *position != expected || event.record.previous.as_ref() != previous {
            return Err(damaged(format!("the chain of review {review_id} breaks at event {expected}")));
        }
        previous = Some(&event.hash);
    }
    match events.first().map(|event| &event.record.act) {
        Some(Act::Prepared { bundle_digest }) if *bundle_digest == digest::of_bytes(bundle_text) => {
            parse(bundle_text)
        }
        _ => Err(damaged("a bundle does not match its review's first event")),
    }
}

pub fn parse<T: DeserializeOwned>(stored: &str) -> Result<T> {
    serde_json::from_str(stored).map_err(|error| damaged(format!("a stored value is unreadable: {error}")))
}

pub fn damaged(cause: impl std::fmt::Display) -> Problem {
    Problem::new(
        Code::LEDGER_DAMAGED,
        format!("the ledger is damaged: {cause}"),
        "it was left as it is; stop the daemon, then restore `ledger.sqlite` in the state folder \
         from a backup, or move it aside to start an empty one",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Story, bundle};

    #[test]
    fn no_event_and_no_bundle_can_be_altered_dropped_or_moved() {
        let records = Story::covered(bundle()).records;
        let events = Vec::from_iter(records.iter().map(|record| Sealed::new(record).into_event(1).unwrap()));
        let text = digest::canonical(&bundle());
        assert_eq!(verify(&text, &events), Ok(bundle()));
        assert!(verify(&text.replace("a.py", "b.py"), &events).is_err());

        let damages: [fn(&mut Vec<Event>); 5] = [
            Vec::clear,
            |events| _ = events.remove(2),
            |events| events.swap(1, 2),
            |events| events[2].record.position = 9,
            |events| events[2].hash = digest::of_bytes("another event"),
        ];
        for damage in damages {
            let mut events = events.clone();
            damage(&mut events);
            assert_eq!(verify(&text, &events).unwrap_err().code, Code::LEDGER_DAMAGED);
        }

        let sealed = Sealed::new(&records[0]);
        assert!(Sealed { text: sealed.text.replace("noon", "dusk"), ..sealed }.into_event(1).is_err());
    }
}
