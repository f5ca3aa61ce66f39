//! What `scope` puts in a file, and how it gets in and out.

use serde_json::Value;

use super::{Program, json, patch, toml};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Server,
    Hooks,
    Skill,
}

pub enum Content {
    /// Under `mcpServers` in JSON.
    JsonServer(Program),
    /// Under `hooks` in JSON: a group for each event.
    Hooks(Vec<(&'static str, Value)>),
    /// Under `permissions.allow` in JSON.
    Approvals(Vec<String>),
    TomlServer(Program),
    /// dsh's rows for the server and for the file that has its hooks.
    PatchRows(Program, String),
    /// A whole file.
    Skill(&'static str),
}

/// Runs `edit` on the text without its byte order mark and with plain line ends, and then puts
/// those back.
fn as_saved(
    text: &str,
    edit: impl FnOnce(&str) -> Result<String, String>,
) -> Result<String, String> {
    let body = crate::text::without_bom(text);
    let is_crlf =
        body.contains("\r\n") && body.matches('\n').count() == body.matches("\r\n").count();
    let plain = if is_crlf { body.replace("\r\n", "\n") } else { body.to_owned() };
    let edited = edit(&plain)?;
    Ok(text[..text.len() - body.len()].to_owned()
        + &if is_crlf { edited.replace('\n', "\r\n") } else { edited })
}

impl Content {
    pub fn roles(&self) -> Vec<Role> {
        match self {
            Content::JsonServer(_) | Content::TomlServer(_) => vec![Role::Server],
            Content::Hooks(_) => vec![Role::Hooks],
            Content::PatchRows(..) => vec![Role::Server, Role::Hooks],
            Content::Skill(_) => vec![Role::Skill],
            Content::Approvals(_) => Vec::new(),
        }
    }

    /// `is_ours` says that an earlier install wrote exactly this text.
    pub fn merge(&self, text: Option<String>, is_ours: bool) -> Result<String, String> {
        as_saved(&text.unwrap_or_default(), |text| match self {
            Content::JsonServer(program) => json::add_server(text, program),
            Content::Hooks(groups) => json::add_hooks(text, groups),
            Content::Approvals(rules) => json::add_approvals(text, rules),
            Content::TomlServer(program) => toml::add_server(text, program),
            Content::PatchRows(program, hooks) => patch::add_rows(text, program, hooks),
            Content::Skill(skill) if is_ours || text.is_empty() || text == *skill => {
                Ok(skill.to_string())
            }
            Content::Skill(_) => {
                Err("it is another skill of that name. Remove it to get scope's".to_owned())
            }
        })
    }

    /// `None` if the file has no more reason to exist.
    pub fn remove(&self, text: Option<String>) -> Result<Option<String>, String> {
        let Some(text) = text else { return Ok(None) };
        let rest = as_saved(&text, |text| match self {
            Content::JsonServer(_) => json::remove_server(text),
            Content::Hooks(_) => json::remove_hooks(text),
            Content::Approvals(rules) => json::remove_approvals(text, rules),
            Content::TomlServer(_) => toml::remove_server(text),
            Content::PatchRows(..) => patch::remove_rows(text),
            Content::Skill(skill) => Ok(if text == *skill { "" } else { text }.to_owned()),
        })?;
        let is_spent = matches!(self, Content::Skill(_)) && rest != text;
        Ok(Some(rest).filter(|_| !is_spent))
    }

    /// `None` if this content is not in the text. Otherwise the programs that it starts.
    pub fn find(&self, text: &str) -> Result<Option<Vec<Program>>, String> {
        let text = crate::text::without_bom(text);
        let programs: Vec<_> = match self {
            Content::JsonServer(_) => json::server(text)?.into_iter().collect(),
            Content::Hooks(_) => json::hook_programs(text)?,
            Content::TomlServer(_) => toml::server(text)?.into_iter().collect(),
            Content::PatchRows(..) => patch::server(text).into_iter().collect(),
            Content::Skill(_) | Content::Approvals(_) => return Ok(Some(Vec::new())),
        };
        Ok(Some(programs).filter(|programs| !programs.is_empty()))
    }
}

pub const TAKEN: &str = "its server named scope is another program. Rename or remove that entry";
