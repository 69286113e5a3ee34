//! Cuts rows into pages whose JSON fits what MCP hosts pass on to a model.

use std::collections::HashMap;

use proto::limits::PAGE_BYTES;
use proto::text::visible;
use proto::{FilePart, RepoPath, Section, SectionKind};

/// Room for a page's own fields, and for those of each section.
const PAGE_OVERHEAD: usize = 450;
const SECTION_OVERHEAD: usize = 50;
/// A longer line is continued on further rows, so that any row fits a page.
const ROW_BYTES: usize = 1000;

#[derive(Debug, Default)]
pub struct Page {
    pub sections: Vec<Section>,
    pub parts: Vec<FilePart>,
}

pub enum Row {
    /// Its file is covered only once it was served.
    Needed(String),
    Surrounding(String),
}

impl Row {
    pub fn text(&self) -> &str {
        let (Self::Needed(text) | Self::Surrounding(text)) = self;
        text
    }
}

#[derive(Default)]
pub struct Pager {
    full: Vec<Page>,
    current: Page,
    used: usize,
}

impl Pager {
    pub fn add_text(&mut self, kind: SectionKind, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        self.add_rows(kind, lines.into_iter().flat_map(|line| rows("", &visible(line.as_ref()))));
    }

    /// For rows that are already fit to show.
    pub fn add_rows(&mut self, kind: SectionKind, rows: impl IntoIterator<Item = String>) {
        self.add(kind, None, rows.into_iter().map(Row::Surrounding));
    }

    pub fn add_file(&mut self, kind: SectionKind, path: &RepoPath, rows: impl IntoIterator<Item = Row>) {
        self.add(kind, Some(path), rows);
    }

    fn add(&mut self, kind: SectionKind, path: Option<&RepoPath>, rows: impl IntoIterator<Item = Row>) {
        let opening = SECTION_OVERHEAD + path.map_or(0, |path| json_bytes(&path.text()));
        let mut is_open = false;
        for row in rows {
            let cost = json_bytes(row.text());
            let needed = if is_open { cost } else { cost + opening };
            if self.used > 0 && PAGE_OVERHEAD + self.used + needed > PAGE_BYTES {
                self.full.push(std::mem::take(&mut self.current));
                (self.used, is_open) = (0, false);
            }
            self.used += cost;
            match self.current.sections.last_mut() {
                Some(section) if is_open => section.text.extend(["\n", row.text()]),
                _ => {
                    self.current.sections.push(Section {
                        kind,
                        path: path.cloned(),
                        text: row.text().into(),
                    });
                    (self.used, is_open) = (self.used + opening, true);
                }
            }
            if let (Row::Needed(_), Some(path)) = (row, path)
                && self.current.parts.last().is_none_or(|part| part.path != *path)
            {
                self.current.parts.push(FilePart { path: path.clone(), part: 0, parts: 0 });
            }
        }
    }

    pub fn finish(mut self) -> Vec<Page> {
        self.full.push(self.current);
        let mut parts_of: HashMap<RepoPath, usize> = HashMap::new();
        for part in self.full.iter_mut().flat_map(|page| &mut page.parts) {
            let parts = parts_of.entry(part.path.clone()).or_default();
            *parts += 1;
            part.part = *parts;
        }
        for part in self.full.iter_mut().flat_map(|page| &mut page.parts) {
            part.parts = parts_of[&part.path];
        }
        self.full
    }
}

/// The rows of a line of code, after its number and a `+`, `-` or space.
pub fn numbered(number: usize, marker: char, line: &str) -> Vec<String> {
    rows(&format!("{number:>5} {marker} "), line)
}

/// The rows of a sentence that may quote names or text from the code.
pub fn prose_rows(sentence: &str) -> Vec<String> {
    rows("", &visible(&crate::secrets::redact(sentence)))
}

pub fn rows(prefix: &str, line: &str) -> Vec<String> {
    let (first, mut rest) = line.split_at(line.floor_char_boundary(ROW_BYTES));
    let mut rows = vec![format!("{prefix}{first}")];
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(ROW_BYTES));
        rows.push(format!("      ↪ {piece}"));
        rest = after;
    }
    rows
}

/// The size of `text` in JSON. Its two quotes also pay for the `\n` that joins it to the next row.
pub fn json_bytes(text: &str) -> usize {
    serde_json::Value::from(text).to_string().len()
}

/// Takes items until their JSON would overflow a page that already holds `used` bytes.
pub struct Budget {
    used: usize,
    is_empty: bool,
}

impl Budget {
    pub fn after(used: usize) -> Self {
        Self { used: PAGE_OVERHEAD + used, is_empty: true }
    }

    /// The first item always fits, so that paging always moves on.
    pub fn admits(&mut self, bytes: usize) -> bool {
        self.used += bytes;
        std::mem::take(&mut self.is_empty) || self.used <= PAGE_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_any_length_is_served_whole_in_pages_that_fit() {
        let line = "\"é\\".repeat(20_000);
        let mut pager = Pager::default();
        pager.add_file(SectionKind::Diff, &"min.js".into(), rows("", &line).into_iter().map(Row::Needed));
        let pages = pager.finish();

        let mut served = String::new();
        for (page, part) in pages.iter().zip(1..) {
            assert!(serde_json::to_string(&page.sections).unwrap().len() <= PAGE_BYTES - PAGE_OVERHEAD);
            assert_eq!(page.parts, [FilePart { path: "min.js".into(), part, parts: pages.len() }]);
            served.extend(page.sections[0].text.lines().map(|row| row.trim_start_matches("      ↪ ")));
        }
        assert_eq!(served, line);
    }

    #[test]
    fn a_budget_admits_its_first_item_and_then_what_fits() {
        let admitted = |sizes: [usize; 2]| {
            let mut budget = Budget::after(50);
            sizes.map(|size| budget.admits(size))
        };
        let room = PAGE_BYTES - PAGE_OVERHEAD - 50;
        assert_eq!(
            [[room - 1, 1], [room, 1], [PAGE_BYTES, 1]].map(admitted),
            [[true, true], [true, false], [true, false]]
        );
    }
}
