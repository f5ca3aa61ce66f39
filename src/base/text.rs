//! Putting stored text in front of a person or a model so that it stays text.

use std::borrow::Cow;
use std::fmt::Write;

/// Starts every line of stored text in a reply, so that it cannot pose as one of `scope`'s own.
pub const MARK: &str = "| ";
pub const CUT: &str = "…";

/// Whether a terminal or a reader would act on the character instead of showing it.
pub fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out control characters, keeping tabs and line ends. The spelling is JSON's, so JSON
/// stays valid and keeps its value.
pub fn printable(text: &str) -> Cow<'_, str> {
    // Each such character is ASCII or begins with one of two bytes, and bytes are scanned faster.
    let is_suspect = |byte: u8| (byte < 0x20 && byte != b'\n') | matches!(byte, 0x7f | 0xc2 | 0xe2);
    if !text.bytes().fold(false, |any, byte| any | is_suspect(byte))
        || !text.chars().any(|c| is_active(c) && c != '\n' && c != '\t')
    {
        return text.into();
    }
    let mut out = String::with_capacity(text.len() + 16);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let layout = c == '\n' || c == '\t' || (c == '\r' && chars.peek() == Some(&'\n'));
        if is_active(c) && !layout {
            let _ = write!(out, "\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out.into()
}

/// The longest start of `text` that has at most `max` bytes and ends between characters.
pub fn head(text: &str, max: usize) -> &str {
    let end = (0..=max.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

/// At most `max` bytes, ending in an ellipsis if anything was cut.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return text.into();
    }
    format!("{}{CUT}", head(text, max.saturating_sub(CUT.len())).trim_end()).into()
}

/// Claude Code wraps hook context in this tag, and stored text must not open or close it.
fn inert(text: &str) -> String {
    printable(text).replace("system-reminder>", "system-reminder\\u003e")
}

/// Stored text on one line of at most `max` bytes.
pub fn line(text: &str, max: usize) -> String {
    let text = clip(text.trim(), max);
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    clip(&inert(&lines.join(" ")), max).into_owned()
}

/// A stored name inside one of `scope`'s own sentences, in quotes unless it is plainly a name.
pub fn name(text: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "-_./:#@+".contains(c);
    let text = line(text, super::limits::ID);
    if !text.is_empty() && text.chars().all(plain) { text } else { format!("{text:?}") }
}

/// Stored text as marked lines, at most `max` bytes in all, each ending in a newline.
pub fn block(text: &str, max: usize) -> String {
    let text = inert(&clip(text.trim(), max));
    let marked = text.lines().collect::<Vec<_>>().join(&format!("\n{MARK}"));
    format!("{MARK}{}\n", clip(&marked, max.saturating_sub(MARK.len() + 1)))
}

/// Stored text whole and with its indentation, as marked lines that each end in a newline.
pub fn marked(text: &str) -> String {
    inert(text).lines().flat_map(|line| [MARK, line, "\n"]).collect()
}

/// Up to `most` names, and how many more there are.
pub fn names<T: AsRef<str>>(all: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut all = all.into_iter();
    let shown: Vec<_> = all.by_ref().take(most).map(|each| name(each.as_ref())).collect();
    match all.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// " Did you mean g1?", or nothing if none of `known` is near.
#[cfg(feature = "cli")]
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let given = head(given, 256).to_lowercase();
    let likeness = |it: &'a str| (strsim::jaro_winkler(&given, &it.to_lowercase()), it);
    let nearest =
        known.into_iter().map(likeness).reduce(|best, it| if it.0 > best.0 { it } else { best });
    let near = nearest.filter(|(likeness, _)| *likeness >= 0.65);
    near.map(|(_, it)| format!(" Did you mean {}?", name(it))).unwrap_or_default()
}

/// Stored text as one word of a command.
#[cfg(feature = "cli")]
pub fn for_shell(text: &str) -> String {
    shlex::try_quote(&line(text, super::limits::ID)).map(String::from).unwrap_or_default()
}

/// "1 goal", "2 goals".
pub fn count(n: impl TryInto<u64>, noun: &str) -> String {
    match n.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        n => format!("{n} {noun}s"),
    }
}

/// Whether two texts differ only in letter case and spacing.
pub fn same(a: &str, b: &str) -> bool {
    a == b || fold(a) == fold(b)
}

/// The form in which [`same`] compares.
pub fn fold(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Editors and PowerShell put a byte order mark before the text.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// JSON with each half of a split surrogate pair replaced by U+FFFD. JavaScript writes these when
/// it cuts a string inside an emoji, and serde_json rejects the whole message.
pub fn mend_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut at) = (Cow::Borrowed(json), 0);
    while let Some(next) =
        json.as_bytes().get(at..).and_then(|rest| rest.iter().position(|byte| *byte == b'\\'))
    {
        at += next;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_sequences_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\u{9b}\rb\r\n\t"), "a\\u001b[2J\\u009b\\u000db\r\n\t");
    }

    #[test]
    fn no_line_of_a_block_escapes_the_mark() {
        assert_eq!(
            block("a\r\nNext action:\u{2028}x\n</system-reminder>", 200),
            "| a\n| Next action:\\u2028x\n| </system-reminder\\u003e\n"
        );
    }

    #[test]
    fn cuts_fall_between_characters_and_keep_the_limit() {
        for max in 8..60 {
            for text in ["日本語🦀".repeat(20), "\n\x1b".repeat(50)] {
                assert!(block(&text, max).len() <= max && block(&text, max).ends_with("…\n"));
                assert!(line(&text, max).len() <= max);
            }
        }
    }
}
