//! For the readers that go by the look of a line.

use regex::Regex;

/// For a pattern that is written in the source.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Declares patterns, each of several alternatives, that are compiled when first used. Adjacent
/// strings are one.
macro_rules! patterns {
    ($($(#[$about:meta])* $name:ident = $($($source:literal)+)|+;)*) => {$(
        $(#[$about])*
        static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            $crate::tasks::patterns::pattern(&[$(concat!($($source),+)),+].join("|"))
        });
    )*};
}
pub(super) use patterns;

/// Enough to tell whether a piece of text has changed.
pub fn short_hash(text: &str) -> u32 {
    let [a, b, c, d, ..] = *blake3::hash(text.as_bytes()).as_bytes();
    u32::from_le_bytes([a, b, c, d])
}
