//! Where a remote log is. A password is kept here, and never shown.

use std::{env, fmt};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::parameters::{self, Parameters, Use};

/// It is complete in itself, so that a process with a stripped environment can use it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Address {
    /// What tokio-postgres reads for itself. It has no password.
    url: String,
    settings: Parameters,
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

/// Moves the parameters that tokio-postgres understands into a URL.
fn take_url(settings: &mut Parameters) -> String {
    let is_for_driver = |name: &String, value: &mut String| match name.as_str() {
        "target_session_attrs" => !["primary", "standby"].contains(&value.as_str()),
        _ => parameters::use_of(name) == Use::Driver,
    };
    let mut pairs = Vec::new();
    for (name, value) in settings.extract_if(.., is_for_driver) {
        // In a URL it takes one host at a time.
        for value in value.split(|it| it == ',' && name == "host") {
            let value = if value.is_empty() { "localhost" } else { value };
            pairs.push(format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
        }
    }
    format!("postgres:///?{}", pairs.join("&"))
}

fn read_url(url: &str) -> Result<Config, String> {
    let malformed = |error| format!("the address is malformed: {}", super::fault::cause(&error));
    url.parse().map_err(malformed)
}

pub(super) fn host_name(host: &Host) -> String {
    match host {
        Host::Tcp(name) => name.clone(),
        #[cfg(unix)]
        Host::Unix(folder) => folder.display().to_string(),
    }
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
        let mut settings = parameters::gather(rest, |name| env::var(name).ok())?;
        let url = take_url(&mut settings);
        let project = project.trim();
        if project.is_empty()
            || project.len() > crate::base::limits::ID
            || project.contains(crate::base::text::is_active)
        {
            return Err("the project needs a name of one line and at most 256 bytes, in \
                SCOPE_PROJECT or `scope remote connect --project`"
                .into());
        }
        let address = Address { url, settings, project: project.into() };
        address.each_host().map(|_| address)
    }

    pub(super) fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str)
    }

    pub(super) fn config(&self) -> Result<Config, String> {
        let mut config = read_url(&self.url)?;
        if config.get_hosts().is_empty() {
            // TLS needs a name even where nothing is checked against it.
            let names: Vec<_> = config.get_hostaddrs().iter().map(ToString::to_string).collect();
            names.into_iter().for_each(|name| _ = config.host(name));
        }
        if config.get_hosts().is_empty() {
            config.host("localhost");
        }
        Ok(config)
    }

    /// All that it takes to connect, for each host by itself, since a password and the use of TLS
    /// can differ between them.
    pub(super) fn each_host(&self) -> Result<Vec<Config>, String> {
        let all = self.config()?;
        let (hosts, addresses, ports) = (all.get_hosts(), all.get_hostaddrs(), all.get_ports());
        if ![0, hosts.len()].contains(&addresses.len()) {
            return Err("the address needs one hostaddr for each host".into());
        } else if ![0, 1, hosts.len()].contains(&ports.len()) {
            return Err("the address needs one port, or one for each host".into());
        }
        let is_shared =
            |pair: &&str| !["host=", "hostaddr=", "port="].iter().any(|it| pair.starts_with(it));
        let query = self.url.split_once('?').unwrap_or_default().1;
        let shared: Vec<_> = query.split('&').filter(is_shared).collect();
        let mut shared = read_url(&format!("postgres:///?{}", shared.join("&")))?;
        all.get_dbname().map(|name| shared.dbname(name));
        self.setting("user").map(|user| shared.user(user));
        self.setting("password").map(|password| shared.password(password));
        let name = all.get_application_name().or(self.setting("fallback_application_name"));
        shared.application_name(name.unwrap_or("scope"));
        let one = |(index, host)| {
            let mut config = shared.clone();
            config.host(host_name(host));
            addresses.get(index).map(|address: &std::net::IpAddr| config.hostaddr(*address));
            ports.get(index).or(ports.first()).map(|port| config.port(*port));
            config
        };
        Ok(hosts.iter().enumerate().map(one).collect())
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
        if let Some(password) = env::var("PGPASSWORD").ok().filter(|it| !it.is_empty()) {
            self.settings.entry("password".into()).or_insert(password);
        }
        self
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = self.config().unwrap_or_default();
        let host = config.get_hosts().first().map(host_name).unwrap_or_default();
        let (port, database) = (
            config.get_ports().first().unwrap_or(&5432),
            config.get_dbname().or(self.setting("user")),
        );
        write!(
            f,
            "postgres://{host}:{port}/{} (project {})",
            database.unwrap_or_default(),
            crate::base::text::name(&self.project)
        )
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
