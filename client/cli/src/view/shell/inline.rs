//! One line of Markdown, or one table.

use std::borrow::Cow;

use anstyle::Style;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use textwrap::core::display_width;

use super::dim;
use crate::view::page::{BOLD, CYAN, DIM, PLAIN, Page, paint};

const LEAST_COLUMN: usize = 30;

/// Painted text, built from the parser's events.
#[derive(Default)]
struct Spans {
    painted: String,
    /// For each open tag: its style, and what follows its end.
    open: Vec<(Style, String)>,
}

impl Spans {
    fn style(&self) -> Style {
        self.open.last().map_or(PLAIN, |(style, _)| *style)
    }

    /// Word by word, so that no style spans a break.
    fn write(&mut self, style: Style, text: &str) {
        let words =
            text.split(' ').map(|word| if word.is_empty() { String::new() } else { paint(style, word) });
        self.painted += &words.collect::<Vec<_>>().join(" ");
    }

    fn add(&mut self, event: Event, source: &str) {
        let style = self.style();
        match event {
            Event::Start(tag) => {
                let opened = match tag {
                    // From a model, it is far more often a name such as `__init__`.
                    Tag::Strong if source.starts_with('_') => {
                        self.write(style, "__");
                        (style, paint(style, "__"))
                    }
                    Tag::Heading { .. } | Tag::Strong | Tag::TableHead => (style.bold(), String::new()),
                    Tag::Emphasis => (style.italic(), String::new()),
                    Tag::Strikethrough => (style.strikethrough(), String::new()),
                    Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. } => {
                        (style, String::new())
                    }
                    Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                        (style.underline(), format!(" {}", dim(&format!("({dest_url})"))))
                    }
                    _ => (style, String::new()),
                };
                self.open.push(opened);
            }
            Event::End(_) => self.painted.extend(self.open.pop().map(|(_, after)| after)),
            // Without colour, its quotes are all that sets it apart.
            Event::Code(code) if !crate::view::code::has_colour() => self.write(style, &format!("`{code}`")),
            Event::Code(code) => self.write(CYAN.effects(style.get_effects()), &code),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(style, &text),
            _ => {}
        }
    }
}

fn events(text: &str) -> impl Iterator<Item = (Event<'_>, &str)> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    Parser::new_ext(text, options).into_offset_iter().map(|(event, range)| (event, &text[range]))
}

/// Wrapped, with a list's item hanging under its marker.
pub fn line(line: &str, width: usize) -> String {
    let text = line.trim();
    let indent = " ".repeat((line.len() - line.trim_start().len()).min(width / 3));
    let (mut first, mut others, mut spans) = (indent.clone(), indent, Spans::default());
    for (event, source) in events(text) {
        match &event {
            Event::Rule => return dim(&"─".repeat(width.min(40))) + "\n",
            // Deeper nesting would leave the words no room.
            _ if display_width(&others) > width / 2 => {}
            Event::Start(Tag::BlockQuote(_)) => {
                first += &dim("│ ");
                others += &dim("│ ");
            }
            Event::Start(Tag::List(number)) => {
                let marker = number.map_or("• ".into(), |number| format!("{number}. "));
                others += &" ".repeat(display_width(&marker));
                first += &paint(if number.is_some() { BOLD } else { DIM }, marker);
            }
            _ => {}
        }
        spans.add(event, source);
    }
    // As with a link's definition, of which the parser says nothing.
    if spans.painted.is_empty() && first.trim().is_empty() {
        spans.write(PLAIN, text);
    }
    // Words stay whole, so that paths and addresses can be copied.
    let options = textwrap::Options::new(width)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(&first)
        .subsequent_indent(&others);
    textwrap::wrap(&spans.painted, options).iter().map(|row| format!("{}\n", row.trim_end())).collect()
}

/// In columns if they fit, and otherwise row by row. Absent if the lines are no table.
pub fn table(lines: &[String], width: usize) -> Option<String> {
    let text = lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join("\n");
    let (mut rows, mut spans) = (Vec::<Vec<String>>::new(), Spans::default());
    for (event, source) in events(&text) {
        match event {
            Event::Start(Tag::Paragraph) => return None,
            Event::Start(Tag::TableHead | Tag::TableRow) => rows.push(Vec::new()),
            Event::End(TagEnd::TableCell) => rows.last_mut()?.push(std::mem::take(&mut spans.painted)),
            _ => {}
        }
        spans.add(event, source);
    }
    if let Some(columns) = in_columns(&rows, width) {
        return Some(columns);
    }
    let (head, body) = rows.split_first()?;
    let options = textwrap::Options::new(width).break_words(false).subsequent_indent("  ");
    let record = |row: &Vec<String>| -> String {
        let fields =
            head.iter().zip(row).map(|(name, cell)| textwrap::fill(&format!("{name}: {cell}"), &options));
        fields.map(|field| field + "\n").collect()
    };
    Some(body.iter().map(record).collect::<Vec<_>>().join("\n")).filter(|records| !records.is_empty())
}

/// The last column is wrapped. Absent if the others leave it too little room.
fn in_columns(rows: &[Vec<String>], width: usize) -> Option<String> {
    let last = rows.first()?.len().checked_sub(1)?;
    let widest =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| display_width(cell)).max();
    let room = width.checked_sub((0..last).filter_map(widest).map(|taken| taken + 2).sum())?;
    if room < widest(last)?.min(LEAST_COLUMN) {
        return None;
    }
    let wrapped = |row: &Vec<String>| -> Vec<Vec<String>> {
        let mut before = row[..last].to_vec();
        let lines = textwrap::wrap(&row[last], textwrap::Options::new(room).break_words(false));
        let line =
            |text: &Cow<str>| before.iter_mut().map(std::mem::take).chain([text.to_string()]).collect();
        lines.iter().map(line).collect()
    };
    Some(Page::default().table(0, rows.iter().flat_map(wrapped)).finish())
}
