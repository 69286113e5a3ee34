//! Input: a file, and a model's unified diff for it. Applied, it adds and removes as many lines as it says.
#![no_main]

#[path = "../../client/shell/src/tools/patch/hunks.rs"]
mod hunks;
#[path = "../../client/shell/src/tools/patch/parse.rs"]
mod parse;

use parse::Row;

/// The shell's own needs the rest of its crate.
mod tools {
    pub mod text {
        pub fn line_end(text: &str) -> &'static str {
            if text.contains("\r\n") { "\r\n" } else { "\n" }
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [text, diff] = fuzz::text_parts(input);
    for file in parse::files(&diff).unwrap_or_default() {
        assert!(file.from.is_some() || file.to.is_some());
        let Ok(patched) = hunks::apply(&text, &file.hunks) else { continue };
        let rows =
            |kind| file.hunks.iter().flat_map(|hunk| &hunk.rows).filter(|(row, _)| *row == kind).count();
        let expected = text.lines().count() + rows(Row::Added) - rows(Row::Removed);
        // An empty last line with no line end is no line.
        assert!((expected.saturating_sub(1)..=expected).contains(&patched.lines().count()), "{patched:?}");
    }
});
