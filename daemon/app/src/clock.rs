//! The time, in the two forms that the ledger stores.

use jiff::Timestamp;

/// RFC 3339, to the millisecond.
pub fn now() -> String {
    format!("{:.3}", Timestamp::now())
}

pub fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}
