//! A track for a person to read: one model, written as a page or as Markdown.

mod concerns;
pub mod destination;
mod drawing;
mod gather;
mod html;
mod layout;
mod markdown;
mod model;
mod timeline;

pub use gather::gather;
pub use model::Report;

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
