//! A track for a person to read: one model, written as a page or as Markdown.

mod concerns;
pub mod destination;
mod gather;
pub mod model;
mod timeline;

pub use gather::gather;
pub use model::Report;
