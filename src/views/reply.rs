//! What all tools' replies share: the limit on their size, paging, and notes.

use serde_json::Value;

use crate::base::{limits, text};
use crate::domain::Refusal;

/// A reply as a model reads it.
pub trait ToolText {
    fn tool_text(&self) -> String;

    /// Refuses a request for a part of the text that is not there.
    fn check(&self) -> Result<(), Refusal> {
        Ok(())
    }
}

/// What follows a reply or a refusal.
pub fn notes(unknown_arguments: &[String], news: Option<String>) -> Vec<String> {
    let unknown = text::names(unknown_arguments.iter().map(|it| text::clip(it, 60)), 5);
    let unknown = (!unknown.is_empty()).then(|| format!("Ignored unknown arguments: {unknown}."));
    unknown.into_iter().chain(news).collect()
}

/// A refusal with its notes. These come last, so the hint before them joins the message.
pub fn finish_refusal(refusal: Refusal, notes: Vec<String>) -> Refusal {
    let whole = refusal.to_string();
    match finish(whole.clone(), notes) {
        finished if finished == whole => refusal,
        finished => Refusal::new(refusal.code, finished),
    }
}

/// Adds the notes, in a way that leaves a JSON reply valid.
pub fn finish(reply: String, notes: Vec<String>) -> String {
    let reply = cut(reply);
    if notes.is_empty() {
        return reply.trim_end().to_owned();
    }
    match serde_json::from_str::<Value>(&reply) {
        Ok(mut reply @ Value::Object(_)) => {
            let earlier = reply["notes"].as_array().cloned().unwrap_or_default();
            reply["notes"] =
                earlier.into_iter().chain(notes.into_iter().map(Value::from)).collect();
            reply.to_string()
        }
        _ => format!("{}\n{}", reply.trim_end(), notes.join("\n")),
    }
}

/// Compact JSON within the limit. The longest lists give way, and `cut` says how many each had
/// and how to get the `rest`.
pub fn json_reply(mut reply: Value, rest: &str) -> String {
    loop {
        let json = reply.to_string();
        let lists = reply
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, list)| list.as_array().is_some_and(|it| !it.is_empty()));
        let longest =
            || lists.max_by_key(|(_, list)| list.to_string().len()).map(|(key, _)| key.clone());
        let Some(key) = (json.len() > REPLY_ROOM).then(longest).flatten() else { return json };
        let Some(list) = reply[&key].as_array_mut() else { return json };
        let total = list.len();
        list.truncate((total * 9 / 10).min(total * 2 * REPLY_ROOM / json.len()));
        reply["cut"]["rest"] = rest.into();
        let noted = &mut reply["cut"][format!("total_{key}")];
        if noted.is_null() {
            *noted = total.into();
        }
    }
}

/// What a reply may fill, leaving room for the notes that follow it.
pub const REPLY_ROOM: usize = limits::REPLY - 2_000;

/// Tools that list page themselves. This catches whatever else is too long.
fn cut(reply: String) -> String {
    let room = REPLY_ROOM + 400;
    if reply.len() <= room {
        return reply;
    }
    let shown = text::head(&reply, room);
    format!(
        "{shown}\n[Cut at {} of {} bytes. `scope replay --json` has everything.]",
        shown.len(),
        reply.len()
    )
}

/// Lists `lines` from `offset` on, as many as fit in `room` and up to `most`, and says how to get
/// the rest.
pub fn page(
    lines: impl Iterator<Item = String>,
    offset: usize,
    total: usize,
    most: usize,
    room: usize,
) -> String {
    let (mut out, mut next) = (String::new(), offset);
    for line in lines.take(most) {
        if out.len() + line.len() > room {
            break;
        }
        out += &line;
        next += 1;
    }
    if next < total {
        out += &format!(
            "[Shown {} to {next} of {total}. For the rest, call again with offset: {next}.]\n",
            offset + 1
        );
    } else if offset >= total && offset > 0 {
        out += &format!("[Nothing at offset {offset}: there are {total}.]\n");
    }
    out
}
