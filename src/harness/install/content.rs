//! What `scope` puts in a file, and how it gets in and out.

use std::path::PathBuf;

use super::endings::as_saved;
use super::program::Program;

pub const SKILLS: [(&str, &str); 2] = [
    ("save-checkpoint", include_str!("../../../skills/save-checkpoint/SKILL.md")),
    ("resume-work", include_str!("../../../skills/resume-work/SKILL.md")),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Server,
    Hooks,
    Skill,
    /// Words for an agent that has neither the server nor hooks.
    Instructions,
}

/// What was in a file before, which tells `scope`'s entries from the user's.
#[derive(Default)]
pub struct Past {
    /// The file without `scope`'s entries. What is in here is never taken out.
    pub original: String,
    /// What the last install would have written into an empty file. Where an entry differs from
    /// this, the user has changed it.
    pub offered: String,
    /// Whether the ledger says so. Otherwise it is inferred.
    pub is_recorded: bool,
}

impl Past {
    /// What the user has been offered, and so may have withdrawn. An inferred install may be an
    /// older one that offered less.
    pub fn declinable(&self) -> &str {
        if self.is_recorded { &self.offered } else { "" }
    }
}

/// An error is the reason for leaving the file alone.
pub trait Content {
    fn roles(&self) -> &'static [Role];

    fn merge(&self, text: &str, past: &Past) -> Result<String, String>;

    /// Takes out what an install added.
    fn remove(&self, text: &str, past: &Past) -> Result<String, String>;

    /// The programs that it starts, if it is in the text.
    fn programs(&self, _text: &str, _: &Past) -> Vec<Program> {
        Vec::new()
    }

    /// Whether the user has changed what was `offered`.
    fn is_edited(&self, _text: &str, _offered: &str) -> bool {
        false
    }

    /// Whether the user has an entry of their own in its place.
    fn is_hand_written(&self, _text: &str, _: &Past) -> bool {
        false
    }

    /// The events for which the text lacks a hook.
    fn missing_events(&self, _text: &str) -> Vec<&'static str> {
        Vec::new()
    }

    /// Whether the file goes with it.
    fn is_whole_file(&self) -> bool {
        false
    }

    /// Two installs that reach one file have their contents of one kind in common.
    fn kind(&self) -> &'static str {
        std::any::type_name::<Self>()
    }
}

pub type Contents = [Box<dyn Content>];

impl dyn Content + '_ {
    pub fn is_only(&self, role: Role) -> bool {
        self.roles() == [role]
    }

    /// `None` if the file has no more reason to exist.
    pub fn take_out(&self, text: Option<String>, past: &Past) -> Result<Option<String>, String> {
        let Some(text) = text else { return Ok(None) };
        let rest = as_saved(&text, |text| self.remove(text, past))?;
        Ok(Some(rest).filter(|rest| !self.is_whole_file() || *rest == text))
    }
}

pub fn has(contents: &Contents, role: Role) -> bool {
    contents.iter().any(|content| content.is_only(role))
}

pub fn merge_all(contents: &Contents, text: &str, past: &Past) -> Result<String, String> {
    contents
        .iter()
        .try_fold(text.to_owned(), |text, it| as_saved(&text, |text| it.merge(text, past)))
}

/// What an install writes into an empty file.
pub fn offer(contents: &Contents) -> String {
    merge_all(contents, "", &Past::default()).unwrap_or_default()
}

pub struct Piece {
    pub path: PathBuf,
    pub content: Box<dyn Content>,
}

impl Piece {
    pub fn new(path: PathBuf, content: impl Content + 'static) -> Piece {
        Piece { path, content: Box::new(content) }
    }
}

/// A whole file.
pub struct Skill(pub &'static str);

impl Content for Skill {
    fn roles(&self) -> &'static [Role] {
        &[Role::Skill]
    }

    fn merge(&self, text: &str, past: &Past) -> Result<String, String> {
        let is_ours = ["", self.0, &past.offered].contains(&text);
        let why = "it is another skill of that name. Remove it to get scope's";
        if is_ours { Ok(self.0.to_owned()) } else { Err(why.to_owned()) }
    }

    fn remove(&self, text: &str, past: &Past) -> Result<String, String> {
        let is_ours = past.original.is_empty() && [self.0, &past.offered].contains(&text);
        Ok(if is_ours { "" } else { text }.to_owned())
    }

    fn is_whole_file(&self) -> bool {
        true
    }
}
