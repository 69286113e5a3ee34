//! Rules that need nothing but a command's words.
//!
//! A row's pattern is a program and then terms, all of which must hold. `a|b` is either, and one `*` may stand in a name.
//!
//! | Term | Holds if |
//! | --- | --- |
//! | `word` | It is the next subcommand |
//! | `..` | Always. The next subcommand may then come anywhere |
//! | `-o`, `--option` | It is given, alone or as in `-xo` |
//! | `!term` | No argument fits it |
//!
//! Of a table's rows, the first that holds counts.

use proto::Permission;

use super::Call;
use crate::paths::fits;
use crate::shell::Shell;

/// The end of a sentence that begins with the command: what it does, and what to do instead.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Harm(pub &'static str);

pub type Row = (Permission, Harm, &'static [&'static str]);

/// With these, a program only says what it would do.
const REHEARSALS: &str = "--help|--dry-run|--dry-run=client|--dry-run=server|--dryrun";

pub fn apply(rows: &[Row], shell: &mut Shell, call: &Call) {
    let found = rows.iter().find(|(_, _, patterns)| patterns.iter().any(|pattern| holds(pattern, call)));
    let is_rehearsal = || call.arguments.iter().any(|word| fits_either(word, REHEARSALS));
    if let Some(&(permission, harm, _)) = found.filter(|_| !is_rehearsal()) {
        call.object(shell, permission, harm);
    }
}

fn holds(pattern: &str, call: &Call) -> bool {
    let (programs, terms) = pattern.split_once(' ').unwrap_or((pattern, ""));
    if !fits_either(call.program, programs) {
        return false;
    }
    let is_given =
        |term: &str| call.arguments.iter().any(|word| fits_either(word, term) || is_option(word, term));
    let (mut rest, mut anywhere) = (call.arguments, false);
    terms.split_ascii_whitespace().all(|term| match term.as_bytes() {
        b".." => {
            anywhere = true;
            true
        }
        [b'!', ..] => !is_given(&term[1..]),
        [b'-', ..] => is_given(term),
        _ => after_subcommand(rest, term, std::mem::take(&mut anywhere)).map(|after| rest = after).is_some(),
    })
}

/// A word after an option may be that option's value, and so may be passed over.
fn after_subcommand<'a>(words: &'a [String], term: &str, anywhere: bool) -> Option<&'a [String]> {
    let mut may_be_value = false;
    for (at, word) in words.iter().enumerate() {
        let is_option = word.starts_with(['-', '+']);
        if !is_option && fits_either(word, term) {
            return Some(&words[at + 1..]);
        }
        if !(is_option || may_be_value || anywhere) {
            return None;
        }
        may_be_value = is_option && !word.contains('=');
    }
    None
}

fn fits_either(word: &str, term: &str) -> bool {
    // `-d` and `-D` differ.
    term.split('|').any(|listed| {
        if listed.starts_with('-') && !listed.contains('*') { word == listed } else { fits(word, listed) }
    })
}

fn is_option(word: &str, term: &str) -> bool {
    let letters = word
        .strip_prefix('-')
        .filter(|rest| rest.len() <= 4 && rest.chars().all(|c| c.is_ascii_alphabetic()));
    term.split('|').any(|listed| match listed.as_bytes() {
        &[b'-', letter] => letters.is_some_and(|letters| letters.contains(char::from(letter))),
        _ => listed.starts_with('-') && word.split_once('=').is_some_and(|(name, _)| name == listed),
    })
}
