//! What `scope` puts in a file, and how it gets in and out.

use serde_json::Value;

use super::endings::as_saved;
use super::forward::Variables;
use super::past::Past;
use super::server::Server;
use super::{Program, hooks, json, patch, toml};
use crate::harness::Harness;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Server,
    Hooks,
    Skill,
}

pub enum Content {
    /// Under `mcpServers` in JSON.
    JsonServer(Program, Variables),
    /// Under `hooks` in JSON: a group for each event.
    Hooks(Harness, Vec<(&'static str, Value)>),
    /// Under `permissions.allow` in JSON.
    Approvals(Vec<String>),
    TomlServer(Program, Variables),
    /// dsh's rows for the server and for the file that has its hooks.
    PatchRows(Program, String),
    /// A whole file.
    Skill(&'static str),
}

pub fn merge_all(contents: &[Content], text: &str, past: &Past) -> Result<String, String> {
    contents.iter().try_fold(text.to_owned(), |text, content| content.merge(&text, past))
}

/// What an install writes into an empty file.
pub fn offer(contents: &[Content]) -> String {
    merge_all(contents, "", &Past::default()).unwrap_or_default()
}

impl Content {
    pub fn roles(&self) -> Vec<Role> {
        match self {
            Content::JsonServer(..) | Content::TomlServer(..) => vec![Role::Server],
            Content::Hooks(..) => vec![Role::Hooks],
            Content::PatchRows(..) => vec![Role::Server, Role::Hooks],
            Content::Skill(_) => vec![Role::Skill],
            Content::Approvals(_) => Vec::new(),
        }
    }

    fn merge(&self, text: &str, past: &Past) -> Result<String, String> {
        as_saved(text, |text| match self {
            Content::JsonServer(program, variables) => {
                json::add_server(text, program, variables, past)
            }
            Content::Hooks(harness, groups) => hooks::add(text, *harness, groups, past),
            Content::Approvals(rules) => json::add_approvals(text, rules, past),
            Content::TomlServer(program, variables) => {
                toml::add_server(text, program, variables, past)
            }
            Content::PatchRows(program, hooks) => patch::add_rows(text, program, hooks, past),
            Content::Skill(skill) if ["", skill, &past.offered].contains(&text) => {
                Ok(skill.to_string())
            }
            Content::Skill(_) => {
                Err("it is another skill of that name. Remove it to get scope's".to_owned())
            }
        })
    }

    /// Takes out what an install added. `None` if the file has no more reason to exist.
    pub fn remove(&self, text: Option<String>, past: &Past) -> Result<Option<String>, String> {
        let Some(text) = text else { return Ok(None) };
        let rest = as_saved(&text, |text| match self {
            Content::JsonServer(..) => json::remove_server(text, past),
            Content::Hooks(harness, _) => hooks::remove(text, *harness, past),
            Content::Approvals(_) => json::remove_approvals(text, past),
            Content::TomlServer(..) => toml::remove_server(text, past),
            Content::PatchRows(..) => patch::remove_rows(text, past),
            Content::Skill(skill)
                if past.original.is_empty() && [skill, &*past.offered].contains(&text) =>
            {
                Ok(String::new())
            }
            Content::Skill(_) => Ok(text.to_owned()),
        })?;
        let is_spent = matches!(self, Content::Skill(_)) && rest != text;
        Ok(Some(rest).filter(|_| !is_spent))
    }

    /// `None` if this content is not in the text. Otherwise the programs that it starts.
    pub fn find(&self, text: &str, past: &Past) -> Result<Option<Vec<Program>>, String> {
        let programs: Vec<_> = match self {
            Content::JsonServer(..) => json::server(text, past)?.program().into_iter().collect(),
            Content::Hooks(harness, _) => hooks::own(&json::value(text)?, *harness)
                .into_iter()
                .map(|hook| hook.program)
                .collect(),
            Content::TomlServer(..) => toml::server(text, past)?.program().into_iter().collect(),
            Content::PatchRows(..) => patch::server(text, past)?.into_iter().collect(),
            Content::Skill(_) | Content::Approvals(_) => return Ok(Some(Vec::new())),
        };
        Ok(Some(programs).filter(|programs| !programs.is_empty()))
    }

    /// Whether the user has changed the hooks, approvals or rows that were `offered`.
    pub fn is_edited(&self, text: &str, offered: &str) -> bool {
        match self {
            Content::Hooks(harness, _) => {
                let [file, offered] = [text, offered].map(|it| json::value(it).unwrap_or_default());
                hooks::are_edited(&file, &offered, *harness)
            }
            Content::Approvals(_) => {
                let allowed = json::approvals(text);
                json::approvals(offered).iter().any(|rule| !allowed.contains(rule))
            }
            Content::PatchRows(..) => patch::are_edited(text, offered),
            Content::JsonServer(..) | Content::TomlServer(..) | Content::Skill(_) => false,
        }
    }

    pub fn is_hand_written(&self, text: &str, past: &Past) -> bool {
        let server = match self {
            Content::JsonServer(..) => json::server(text, past),
            Content::TomlServer(..) => toml::server(text, past),
            _ => return false,
        };
        matches!(server, Ok(Server::HandWritten(_)))
    }
}
