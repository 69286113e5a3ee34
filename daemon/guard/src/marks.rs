//! Stand-ins for text that is known only once a command runs.
//!
//! They are characters for private use, so they pass through variables, pipes and a second parse by `sh -c`
//! just as the text would.

pub const UNKNOWN: char = '\u{E000}';
pub const DOWNLOADED: char = '\u{E001}';
/// What `base64 -d` and the like give.
pub const DECODED: char = '\u{E002}';
/// The value of a variable that is named like a credential.
pub const CREDENTIAL: char = '\u{E003}';
/// All variables, as `env` prints them.
pub const ENVIRONMENT: char = '\u{E004}';
/// A path that is longer or deeper than the guard follows.
pub const OVERLONG: char = '\u{E005}';

pub const ALL: [char; 6] = [UNKNOWN, DOWNLOADED, DECODED, CREDENTIAL, ENVIRONMENT, OVERLONG];

pub fn unknown() -> String {
    UNKNOWN.into()
}

/// What a program of unknown effect makes of its input.
pub fn filtered(input: &str) -> String {
    [DOWNLOADED, DECODED, ENVIRONMENT]
        .into_iter()
        .find(|&mark| input.contains(mark))
        .unwrap_or(UNKNOWN)
        .into()
}
