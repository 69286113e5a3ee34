//! Lines, paragraphs and tables. All text passes through [`paint`], so none can carry an escape sequence.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use proto::text::visible;
use proto::{CheckAnswer, Level, Outcome, PanelVerdict, RunResult, Severity, Status, Verdict, Warning};
use textwrap::core::display_width;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

pub const WIDEST: usize = 100;

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", visible(&text.to_string()))
}

/// A word that has a colour of its own.
pub trait Tone: Display + Copy {
    fn style(self) -> Style;

    fn painted(self) -> String {
        paint(self.style(), self)
    }
}

macro_rules! tones {
    ($($word:ty { $($pattern:pat => $style:expr),* })*) => {$(
        impl Tone for $word {
            fn style(self) -> Style {
                match self { $($pattern => $style),* }
            }
        }
    )*};
}

tones! {
    Outcome { Self::IssuesFound => RED, Self::Incomplete => YELLOW, Self::Clean => GREEN, _ => BOLD }
    Severity { Self::Critical | Self::High => RED, Self::Medium => YELLOW, _ => BOLD }
    Level { Self::Error => RED, Self::Warning => YELLOW, Self::Note => BOLD }
    Status { Self::Supported | Self::Verified => BOLD, Self::Unverified => PLAIN, _ => DIM }
    RunResult { Self::Pass => GREEN, Self::Fail => RED, _ => YELLOW }
    Verdict { Self::Met => GREEN, Self::NotMet => RED, Self::Unknown => YELLOW }
    PanelVerdict { Self::Pass => GREEN, Self::Fail => RED }
    CheckAnswer { Self::Passed => GREEN, Self::Failed => RED, _ => YELLOW }
}

/// Words stay whole, so that paths and commands can be copied.
fn wrapping(indent: usize) -> textwrap::Options<'static> {
    textwrap::Options::new(textwrap::termwidth().min(WIDEST).saturating_sub(indent).max(16))
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
}

#[derive(Default)]
pub struct Page(String);

impl Page {
    /// A line of pieces that are already painted.
    pub fn line(&mut self, indent: usize, painted: impl AsRef<str>) -> &mut Self {
        self.0.extend([format!("{:indent$}{}", "", painted.as_ref()).trim_end(), "\n"]);
        self
    }

    pub fn gap(&mut self) -> &mut Self {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
        self
    }

    pub fn heading(&mut self, title: &str) -> &mut Self {
        self.gap().line(0, paint(BOLD, title))
    }

    /// Wrapped text, whose first line begins with a painted `lead` and whose others hang under it.
    pub fn prose(&mut self, indent: usize, lead: &str, text: &str) -> &mut Self {
        let hang = display_width(lead);
        let options = wrapping(indent + hang);
        let lines: Vec<String> = text.lines().map(|line| visible(line).into_owned()).collect();
        for (index, line) in lines.iter().flat_map(|line| textwrap::wrap(line, &options)).enumerate() {
            match index {
                0 => self.line(indent, format!("{lead}{line}")),
                _ => self.line(indent + hang, line),
            };
        }
        self
    }

    /// A line of painted pieces that may be too long, and then goes on under a deeper indent.
    pub fn folded(&mut self, indent: usize, painted: &str) -> &mut Self {
        for line in textwrap::wrap(painted, wrapping(indent).subsequent_indent("    ")) {
            self.line(indent, line);
        }
        self
    }

    /// Rows of painted cells, in aligned columns.
    pub fn table(&mut self, indent: usize, rows: impl IntoIterator<Item = Vec<String>>) -> &mut Self {
        let rows: Vec<Vec<String>> = rows.into_iter().collect();
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        let width_of = |column| {
            rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| display_width(cell)).max()
        };
        let widths: Vec<usize> = (0..columns).filter_map(width_of).collect();
        for row in &rows {
            let padded = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| cell.clone() + &" ".repeat(width - display_width(cell)));
            self.line(indent, padded.collect::<Vec<_>>().join("  "));
        }
        self
    }

    /// A titled list, or nothing if it is empty.
    pub fn warnings(&mut self, title: &str, warnings: &[Warning]) -> &mut Self {
        if !warnings.is_empty() {
            self.heading(title);
        }
        for warning in warnings {
            self.prose(2, "- ", &format!("{} [{}]", warning.message, warning.code));
        }
        self
    }

    /// Says so, if a list was cut.
    pub fn more(&mut self, indent: usize, total: usize, shown: usize) -> &mut Self {
        if total > shown {
            self.line(indent, paint(DIM, format!("… and {} more; `--json` lists them all", total - shown)));
        }
        self
    }

    pub fn finish(&mut self) -> String {
        std::mem::take(&mut self.0)
    }
}
