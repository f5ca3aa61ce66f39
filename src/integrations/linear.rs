//! Comments on Linear issues, for the people who watch a fleet. They play no part in the claim.

use std::time::Duration;
use std::{env, fmt};

use serde_json::{Value, json};

use crate::base::text;

pub const KEY: &str = "LINEAR_API_KEY";
const ENDPOINT: &str = "https://api.linear.app/graphql";
const MUTATION: &str =
    "mutation($input: CommentCreateInput!) { commentCreate(input: $input) { success } }";
const TIMEOUT: Duration = Duration::from_secs(3);
const FILES_SHOWN: usize = 50;

/// How a comment went.
#[derive(Clone, PartialEq)]
pub enum Comment {
    Posted,
    Failed(String),
}

impl fmt::Display for Comment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Comment::Posted => f.write_str("comment posted"),
            Comment::Failed(why) => write!(f, "the comment failed: {why}"),
        }
    }
}

impl serde::Serialize for Comment {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

fn key() -> Option<String> {
    Some(env::var(KEY).ok()?.trim().to_owned()).filter(|key| !key.is_empty())
}

pub fn is_set_up() -> bool {
    key().is_some()
}

/// `None` if Linear is not set up. Call it with the log released.
pub fn comment(issue: &str, holder: Option<&str>, verb: &str, files: &[&str]) -> Option<Comment> {
    let key = &key().filter(|_| !files.is_empty())?;
    Some(match post(key, issue, &body(holder, verb, files)) {
        Ok(()) => Comment::Posted,
        // A server may quote the key back.
        Err(why) => Comment::Failed(text::line(&why.replace(key, "[key]"), 300)),
    })
}

/// All that a caller chose goes in a code block, where it can neither format nor mention anyone.
fn body(holder: Option<&str>, verb: &str, files: &[&str]) -> String {
    let session = format!("session {}", holder.unwrap_or("unknown"));
    let lines = [session.as_str()].into_iter().chain(files.iter().copied().take(FILES_SHOWN));
    let lines = lines.map(|line| text::line(line, 500)).collect::<Vec<_>>().join("\n");
    let longest_run = lines.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("scope: {} {verb}.\n\n{fence}\n{lines}\n{fence}", text::count(files.len(), "path"))
}

fn post(key: &str, issue: &str, body: &str) -> Result<(), String> {
    let url = env::var("LINEAR_API_URL").ok().filter(|url| !url.is_empty());
    let tls = ureq::tls::TlsConfig::builder()
        .unversioned_rustls_crypto_provider(crate::base::tls::provider())
        .build();
    let config = ureq::config::Config::builder()
        .timeout_global(Some(TIMEOUT))
        .tls_config(tls)
        .max_redirects(0)
        .http_status_as_error(false);
    let request =
        json!({"query": MUTATION, "variables": {"input": {"issueId": issue, "body": body}}});
    let mut response = (config.build().new_agent().post(url.as_deref().unwrap_or(ENDPOINT)))
        .header("Authorization", key)
        .content_type("application/json")
        .send(request.to_string())
        .map_err(|error| error.to_string())?;
    let reply = response.body_mut().read_to_string().map_err(|error| error.to_string())?;
    let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
    match reply["errors"][0]["message"].as_str() {
        Some(message) => Err(message.to_owned()),
        None if reply["data"]["commentCreate"]["success"] == true => Ok(()),
        None => Err(format!("Linear answered {} without creating it", response.status())),
    }
}
