//! Stdout for people and for programs. Everything passes through [`text::printable`], so stored
//! text cannot reach a terminal as a control sequence.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstyle::Style;
use serde::Serialize;

use crate::base::text;
use crate::error::Unwritten;
use crate::views::styled::Styled;
pub use crate::views::styled::{BAD, BOLD, DIM, PLAIN};

pub struct Output {
    to: BufWriter<Box<dyn Write>>,
    colour: bool,
}

impl Output {
    pub fn new() -> Output {
        let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let to: Box<dyn Write> =
            if colour { Box::new(anstream::stdout()) } else { Box::new(io::stdout()) };
        Output { to: BufWriter::new(to), colour }
    }

    pub fn put(&mut self, style: Style, content: impl Display) -> Result<(), Unwritten> {
        super::progress::before_output();
        let style = if self.colour { style } else { PLAIN };
        Ok(write!(self.to, "{style}{}{style:#}", text::printable(&content.to_string()))?)
    }

    /// Writes `content` and ends the line, unless it has done so itself.
    pub fn line(&mut self, content: impl Display) -> Result<(), Unwritten> {
        self.styled_line(PLAIN, content)
    }

    pub fn styled_line(&mut self, style: Style, content: impl Display) -> Result<(), Unwritten> {
        self.put(style, content.to_string().trim_end_matches('\n'))?;
        Ok(writeln!(self.to)?)
    }

    pub fn show(&mut self, view: &Styled) -> Result<(), Unwritten> {
        view.0.iter().try_for_each(|(style, text)| self.put(*style, text))
    }

    /// Rewrites the current line of a terminal.
    pub fn progress(&mut self, status: &str) -> Result<(), Unwritten> {
        super::progress::before_output();
        write!(self.to, "\r{:79}\r{}", "", text::line(status, 79))?;
        self.flush()
    }

    /// One value on one line.
    pub fn json(&mut self, value: &impl Serialize) -> Result<(), Unwritten> {
        self.line(serde_json::to_string(value).map_err(io::Error::from)?)
    }

    pub fn flush(&mut self) -> Result<(), Unwritten> {
        Ok(self.to.flush()?)
    }
}
