//! Keeping a file's byte order mark and line ends through an edit.

use similar::{ChangeTag, TextDiff};

/// Runs `edit` on the text without its byte order mark and with plain line ends, and then puts
/// those back. A line that stays keeps its own end, and a new one gets the commoner.
pub fn as_saved(
    text: &str,
    edit: impl FnOnce(&str) -> Result<String, String>,
) -> Result<String, String> {
    let body = crate::base::text::without_bom(text);
    let mut saved = text[..text.len() - body.len()].to_owned();
    if !body.contains("\r\n") {
        return Ok(saved + &edit(body)?);
    }
    let plain = body.replace("\r\n", "\n");
    let edited = edit(&plain)?;
    let [lines, old, new] =
        [body, &plain, &edited].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let is_mostly_crlf = 2 * body.matches("\r\n").count() >= body.matches('\n').count();
    let end = if is_mostly_crlf { "\r\n" } else { "\n" };
    for change in TextDiff::from_slices(&old, &new).iter_all_changes() {
        match (change.tag(), change.old_index()) {
            (ChangeTag::Equal, Some(index)) => saved += lines[index],
            (ChangeTag::Insert, _) => saved += &change.value().replace('\n', end),
            _ => {}
        }
    }
    Ok(saved)
}
