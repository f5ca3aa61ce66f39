//! Text for a terminal. The door decides whether its styles are shown.

use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// Pieces of text in order, each with its style.
#[derive(Default)]
pub struct Styled(pub Vec<(Style, String)>);

impl Styled {
    /// Adds to the current line.
    pub fn put(&mut self, style: Style, text: impl Into<String>) -> &mut Styled {
        self.0.push((style, text.into()));
        self
    }

    /// Adds `text` and ends the line, unless it has done so itself.
    pub fn line(&mut self, style: Style, text: impl AsRef<str>) -> &mut Styled {
        self.put(style, text.as_ref().trim_end_matches('\n')).put(PLAIN, "\n")
    }
}

/// A reply as a person reads it. With `--json` they get the reply itself.
pub trait Show: serde::Serialize {
    fn show(&self) -> Styled;
}

impl From<String> for Styled {
    fn from(text: String) -> Styled {
        let mut styled = Styled::default();
        styled.line(PLAIN, text);
        styled
    }
}
