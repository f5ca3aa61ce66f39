//! The report, as a page or as Markdown.

mod drawing;
mod html;
mod layout;
mod markdown;

use crate::ops::report::Report;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Html,
    #[value(alias = "md")]
    Markdown,
}

impl Report {
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Html => html::page(self),
            Format::Markdown => markdown::document(self),
        }
    }
}
