//! Keeping a file's byte order mark and line ends through an edit.

use similar::DiffTag;
use similar::algorithms::{Capture, myers};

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
    // `TextDiff` would have every algorithm of the crate compiled into this one.
    let mut steps = Capture::new();
    let Ok(()) = myers::diff_deadline_raw(&mut steps, &old, 0..old.len(), &new, 0..new.len(), None);
    for step in steps.ops() {
        match step.as_tag_tuple() {
            (DiffTag::Equal, kept, _) => saved += &lines[kept].concat(),
            (_, _, added) => saved += &new[added].concat().replace('\n', end),
        }
    }
    Ok(saved)
}
