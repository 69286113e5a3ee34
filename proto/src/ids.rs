//! Identifiers, each a type of its own so that one cannot stand in for another.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! identifiers {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

identifiers! {
    /// New for each `prepare`: 16 hexadecimal digits.
    ReviewId,
    /// Numbered within its review: `E1`, `E2` and so on.
    EvidenceId,
    /// `sha256:` and 64 hexadecimal digits.
    Digest,
    /// A Git object's full name, in the repository's own hash function.
    ObjectId,
    /// A reviewer's point of view: `correctness`, `security`, `architecture`, `test`, or one of the repository's own.
    Role,
}

impl ObjectId {
    /// Enough digits for a person to recognise it.
    pub fn short(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}
