//! Where a remote log is. A password is kept here, and never shown.

use std::collections::BTreeMap;
use std::{env, fmt};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use tokio_postgres::Config;
use tokio_postgres::config::Host;

/// The settings that libpq also takes from the environment, and that tokio-postgres leaves to us.
const SETTINGS: [(&str, &str); 6] = [
    ("password", "PGPASSWORD"),
    ("user", "PGUSER"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

/// It is complete in itself, so that a process with a stripped environment can use it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Address {
    /// Without its password and [`SETTINGS`].
    url: String,
    settings: BTreeMap<String, String>,
    pub project: String,
}

/// Whether it is meant as the address of a database, in any program's spelling. Taken as a path,
/// it would begin a local log with the password in its name.
pub fn is_address(text: &str) -> bool {
    let is_setting = |word: &str| {
        ["host=", "hostaddr=", "dbname=", "password=", "service="]
            .iter()
            .any(|key| word.starts_with(key))
    };
    text.contains("://") || text.to_lowercase().split([' ', ';']).any(is_setting)
}

fn is_url(text: &str) -> bool {
    let text = text.trim_start().to_lowercase();
    text.starts_with("postgres://") || text.starts_with("postgresql://")
}

impl Address {
    /// No error quotes the URL.
    pub fn parse(url: &str, project: &str) -> Result<Address, String> {
        let rest = url
            .trim()
            .split_once("://")
            .filter(|_| is_url(url))
            .ok_or("the address must start with postgres://")?
            .1;
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = place.split_once('/').unwrap_or((place, ""));
        let (user, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        if database.contains('@')
            || (user.is_empty()
                && query.contains('@')
                && !query.contains("user=")
                && !query.contains("password="))
        {
            return Err(
                "the address is ambiguous. In a password, write / as %2F and ? as %3F".into()
            );
        }
        let (user, password) = user.split_once(':').unwrap_or((user, ""));
        let pairs = query
            .split('&')
            .filter(|pair| !pair.is_empty())
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let (ours, theirs): (Vec<_>, Vec<_>) =
            pairs.partition(|(key, _)| SETTINGS.iter().any(|(name, _)| name == key));
        let from_env = SETTINGS
            .iter()
            .filter_map(|(name, variable)| Some((name.to_string(), env::var(variable).ok()?)));
        let given = [("user", user), ("password", password)].into_iter().chain(ours);
        let given = given.map(|(name, value)| {
            (name.to_owned(), percent_decode_str(value).decode_utf8_lossy().into_owned())
        });
        let mut settings: BTreeMap<_, _> =
            from_env.chain(given).filter(|(_, value)| !value.is_empty()).collect();
        for (_, file) in settings.iter_mut().filter(|(name, file)| {
            ["sslrootcert", "sslcert", "sslkey"].contains(&name.as_str()) && *file != "system"
        }) {
            *file =
                std::path::absolute(&file).map_or(file.clone(), |path| path.display().to_string());
        }
        let query: Vec<_> = theirs.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let url = format!(
            "postgres://{hosts}/{database}{}{}",
            if query.is_empty() { "" } else { "?" },
            query.join("&")
        );
        let project = project.trim();
        if project.is_empty()
            || project.len() > crate::limits::ID
            || project.contains(crate::text::is_active)
        {
            return Err("the project needs a name of one line and at most 256 bytes, in SCOPE_PROJECT or `scope remote connect --project`".into());
        }
        let address = Address { url, settings, project: project.into() };
        address.config().and(super::tls::mode(&address)).map(|_| address)
    }

    pub(super) fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str)
    }

    pub(super) fn config(&self) -> Result<Config, String> {
        let mut config: Config = self.url.parse().map_err(|error| {
            format!("the address is malformed: {}", super::connection::cause(&error))
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            config.host("localhost");
        }
        self.setting("user").map(|user| config.user(user));
        self.setting("password").map(|password| config.password(password));
        config.application_name("scope");
        Ok(config)
    }

    /// Whether both name one log, whoever connects to it and however.
    pub fn is_same_log(&self, other: &Address) -> bool {
        self.to_string() == other.to_string()
    }

    pub fn without_password(&self) -> Address {
        let mut address = self.clone();
        address.settings.remove("password");
        address
    }

    /// This address, with a missing password taken from the environment.
    pub fn with_env_password(mut self) -> Address {
        if let Ok(password) = env::var("PGPASSWORD") {
            self.settings.entry("password".into()).or_insert(password);
        }
        self
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = self.config().unwrap_or_default();
        let host = match config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => config.get_hostaddrs().first().map(ToString::to_string).unwrap_or_default(),
        };
        let (port, database) = (
            config.get_ports().first().unwrap_or(&5432),
            config.get_dbname().or(config.get_user()),
        );
        write!(
            f,
            "postgres://{host}:{port}/{} (project {})",
            database.unwrap_or_default(),
            crate::text::name(&self.project)
        )
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
