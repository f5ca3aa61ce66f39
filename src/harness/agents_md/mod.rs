//! Any other agent, through a section of `AGENTS.md` that has it call `scope` from its shell.

use std::ops::Range;

use serde_json::Value;

use super::hook::{Likeness, Payload, ToolCall};
use super::install::{Content, Past, Piece, Program, Role, Site};
use super::{Harness, Offer, Spec};
use crate::domain::Actor;

const SECTION: &str = include_str!("section.md");
const BEGIN: &str = "<!-- scope:begin -->";
const END: &str = "<!-- scope:end -->";

static SPEC: Spec = Spec {
    name: "agents-md",
    title: "Any agent that reads AGENTS.md",
    folder: ".agents",
    offer: Offer::InProject,
    reads_shared_skills: false,
    ..Spec::USUAL
};

pub struct AgentsMd;

impl Harness for AgentsMd {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn shell_caller(&self) -> Option<Actor> {
        None
    }

    fn likeness(&self, _: &Payload) -> Likeness {
        Likeness::Unlike
    }

    fn tool_call<'a>(&self, _: &'a str, _: &'a Value) -> Option<ToolCall<'a>> {
        None
    }

    fn pieces(&self, site: &Site, _: &Program) -> Vec<Piece> {
        site.project.iter().map(|root| Piece::new(root.join("AGENTS.md"), Section)).collect()
    }

    fn steps(&self, _: &Site, _: &Program) -> Vec<(bool, &'static str)> {
        let server = "No hook enforces claims for such an agent. If it takes MCP servers, give it \
            the entry that `scope install --print` shows.";
        vec![(true, server)]
    }
}

struct Section;

/// Where the section is, with its marks and its last line end.
fn find(text: &str) -> Result<Option<Range<usize>>, String> {
    // A mark in a sentence or in a block of code is only an example.
    let (mut begins, mut ends, mut start, mut is_in_code) = (Vec::new(), Vec::new(), 0, false);
    for line in text.split_inclusive('\n') {
        match line.trim() {
            fence if fence.starts_with("```") || fence.starts_with("~~~") => {
                is_in_code = !is_in_code
            }
            BEGIN if !is_in_code => begins.push(start),
            END if !is_in_code => ends.push(start + line.len()),
            _ => {}
        }
        start += line.len();
    }
    match (&begins[..], &ends[..]) {
        ([], []) if is_in_code => Err("it has a block of code that never ends".to_owned()),
        ([], []) => Ok(None),
        ([begin], [end]) if begin < end => Ok(Some(*begin..*end)),
        _ => Err(format!("it should have one line {BEGIN} and then one {END}, or neither")),
    }
}

fn in_text(text: &str) -> Option<&str> {
    Some(text[find(text).ok()??].trim_end())
}

impl Content for Section {
    fn roles(&self) -> &'static [Role] {
        &[Role::Instructions]
    }

    fn merge(&self, text: &str, past: &Past) -> Result<String, String> {
        let mut merged = text.to_owned();
        match find(text)? {
            Some(_) if past.is_recorded && self.is_edited(text, &past.offered) => {}
            Some(section) => merged.replace_range(section, SECTION),
            None if text.is_empty() => merged += SECTION,
            None => {
                merged += &format!("{}\n{SECTION}", if text.ends_with('\n') { "" } else { "\n" })
            }
        }
        Ok(merged)
    }

    fn remove(&self, text: &str, _: &Past) -> Result<String, String> {
        let Some(section) = find(text)? else { return Ok(text.to_owned()) };
        let (before, after) = (&text[..section.start], &text[section.end..]);
        let gap = usize::from(before.ends_with("\n\n"));
        Ok(before[..before.len() - gap].to_owned() + after)
    }

    fn programs(&self, text: &str, _: &Past) -> Vec<Program> {
        in_text(text).map(|_| Program::by_name()).into_iter().collect()
    }

    fn is_edited(&self, text: &str, offered: &str) -> bool {
        in_text(text).is_some_and(|section| !section.lines().eq(offered.trim_end().lines()))
    }
}
