//! Giving a project its log, and switching its hooks.

use std::path::PathBuf;

use serde::Serialize;

use super::Invocation;
use crate::error::Result;
use crate::workspace::Workspace;

#[derive(Serialize)]
pub struct LogCreated {
    pub created: bool,
    pub log_path: String,
    #[serde(skip)]
    pub in_database: bool,
    /// Whether a log that was already there is this folder's from now on.
    #[serde(skip)]
    pub adopted: bool,
    /// The log that this folder used before, if that was another.
    #[serde(skip)]
    pub former: Option<PathBuf>,
}

pub fn init(invocation: &Invocation, here: bool) -> Result<LogCreated> {
    let Invocation { finder, folder, .. } = invocation;
    let before = finder.find(folder)?;
    let context = invocation.at(if here { finder.claim_folder(folder)? } else { before.clone() });
    let (workspace, in_database) = (&context.workspace, context.remote.is_some());
    let (existed, is_other) = (workspace.log.exists(), before.log != workspace.log);
    if existed && !in_database && workspace.barred().is_none() {
        context.log.head()?;
    } else {
        context.log.create()?;
    }
    if !in_database {
        workspace.create_checkout_id();
    }
    Ok(LogCreated {
        created: !existed && !in_database,
        log_path: context.log_name(),
        in_database,
        adopted: existed && (is_other || before.barred().is_some()),
        former: Some(before.log).filter(|log| is_other && !in_database && log.exists()),
    })
}

#[derive(Serialize)]
pub struct HooksSwitched {
    pub hooks_on: bool,
    #[serde(skip)]
    pub root: PathBuf,
}

pub fn switch_hooks(workspace: Workspace, on: bool) -> Result<HooksSwitched> {
    workspace.switch_hooks(on)?;
    Ok(HooksSwitched { hooks_on: on, root: workspace.root })
}
