//! The private file that says a project's log is in a database. Hooks and the server both read
//! it, whatever environment their harness gives them.

use std::{fs, io};

use super::Workspace;
use crate::base::private;
use crate::log::{Address, LogError, REMOTE};

impl Workspace {
    /// Only a read-only file counts. git makes none, so no clone can point `scope` at a server.
    pub fn connection(&self) -> Result<Option<Address>, String> {
        let path = self.beside_log(REMOTE);
        match fs::symlink_metadata(&path) {
            Err(_) => Ok(None),
            Ok(metadata) if !metadata.is_file() || !metadata.permissions().readonly() => {
                Err(format!(
                    "{} is not read-only, so it may have come with a clone, and is not used. \
                     Delete it, and run `scope remote connect`",
                    path.display()
                ))
            }
            Ok(_) => match fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok())
            {
                Some(address) => Ok(Some(address)),
                None => Err(format!(
                    "{} cannot be read. Delete it, and run `scope remote connect`",
                    path.display()
                )),
            },
        }
    }

    pub fn save_connection(&self, address: &Address) -> Result<(), LogError> {
        let path = self.beside_log(REMOTE);
        let save = || -> io::Result<()> {
            private::replace_read_only(&path, &serde_json::to_vec(address)?)
        };
        save().map_err(LogError::io("write", &path))
    }
}
