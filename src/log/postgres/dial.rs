//! Finding a server that will have us, in libpq's order: host by host, and each with and without
//! TLS as `sslmode` says.

use std::time::Duration;

use tokio_postgres::config::{Host, LoadBalanceHosts, SslMode};
use tokio_postgres::{Client, Config, SimpleQueryMessage};

use super::fault::{WireFault, cause, within};
use super::tls::{Tls, TlsMode};
use super::{Address, passfile, tls};
use crate::log::random_id;

/// For each host, unless `connect_timeout` says otherwise.
const TIMEOUT: Duration = Duration::from_secs(5);

/// The connection's own task is left running on the current runtime.
pub async fn dial(address: &Address, longest: Duration) -> Result<Client, WireFault> {
    let config = address.config().map_err(WireFault::Lost)?;
    let timeout = longest.min(config.get_connect_timeout().copied().unwrap_or(TIMEOUT));
    let mut hosts = address.each_host().map_err(WireFault::Lost)?;
    if config.get_load_balance_hosts() == LoadBalanceHosts::Random {
        hosts.sort_by_cached_key(|_| random_id());
    }
    let mut reasons = Vec::new();
    for host in hosts {
        match within(timeout, reach(address, host)).await {
            Ok(Ok(client)) => return Ok(client),
            Ok(Err(why)) => reasons.push(why),
            Err(WireFault::Silent) => reasons.push(WireFault::SILENT.into()),
            Err(fault) => return Err(fault),
        }
    }
    reasons.dedup();
    Err(WireFault::Lost(reasons.join("; ")))
}

/// `config` has one host.
async fn reach(address: &Address, mut config: Config) -> Result<Client, String> {
    let no_password = config.get_password().is_none().then(|| fill_password(address, &mut config));
    let is_socket =
        config.get_hostaddrs().is_empty() && !matches!(config.get_hosts(), [Host::Tcp(_)]);
    let mode = if is_socket { TlsMode::Disable } else { tls::mode(address)? };
    let tls = Tls::new(address, mode)?;
    let attempts: &[_] = match mode {
        TlsMode::Disable => &[SslMode::Disable],
        TlsMode::Allow => &[SslMode::Disable, SslMode::Require],
        TlsMode::Prefer => &[SslMode::Prefer, SslMode::Disable],
        _ => &[SslMode::Require],
    };
    let mut reasons = Vec::new();
    for attempt in attempts {
        let error = match config.ssl_mode(*attempt).connect(tls.connector.clone()).await {
            Ok((client, socket)) => {
                tokio::spawn(socket);
                return check_role(address, &client).await.map(|()| client);
            }
            Err(error) => error,
        };
        let why = cause(&error);
        if let Some(Err(lack)) = no_password.as_ref().filter(|_| why.contains("password missing")) {
            return Err(format!("{why}, and {lack}"));
        }
        let may_differ = match mode {
            TlsMode::Allow => error.as_db_error().is_some(),
            _ => tls.saw_certificate() || why.contains("TLS handshake"),
        };
        reasons.push(why);
        if !may_differ {
            break;
        }
    }
    reasons.dedup();
    Err(reasons.join("; "))
}

fn fill_password(address: &Address, config: &mut Config) -> Result<(), String> {
    let host = config.get_hosts().first().map(super::address::host_name).unwrap_or_default();
    let port = config.get_ports().first().unwrap_or(&5432).to_string();
    let user = config.get_user().map(str::to_owned).or_else(|| whoami::username().ok());
    let user = user.unwrap_or_default();
    let wanted = [&*host, &port, config.get_dbname().unwrap_or(&user), &user];
    config.password(passfile::password(address.setting("passfile"), wanted)?);
    Ok(())
}

/// The values of `target_session_attrs` that tokio-postgres lacks.
async fn check_role(address: &Address, client: &Client) -> Result<(), String> {
    let Some(wanted) = address.setting("target_session_attrs") else { return Ok(()) };
    let reply = client.simple_query("select pg_catalog.pg_is_in_recovery()").await;
    let is_standby = reply.map_err(|error| cause(&error))?.iter().any(|message| {
        matches!(message, SimpleQueryMessage::Row(row) if row.try_get(0).ok() == Some(Some("t")))
    });
    if is_standby == (wanted == "standby") {
        Ok(())
    } else {
        Err(format!("the server is not a {wanted}, as target_session_attrs asks"))
    }
}
