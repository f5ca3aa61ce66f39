//! libpq's connection parameters, from a URL and the environment. Each is honoured, cannot matter
//! to `scope`, or is refused by name.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use self::Use::*;

pub type Parameters = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// tokio-postgres reads it from a URL.
    Driver,
    Own,
    /// The same, and it names a file.
    File,
    /// The same, and only these values are supported.
    OneOf(&'static [&'static str]),
    Harmless,
    Refused,
}

const TLS_VERSIONS: &[&str] = &["tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3"];
const SSL_MODES: &[&str] = &["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const TARGETS: &[&str] = &["any", "read-write", "read-only", "primary", "standby"];

/// Each parameter, its variable if it has one, and what becomes of it.
const KNOWN: &[(&str, &str, Use)] = &[
    ("host", "PGHOST", Driver),
    ("hostaddr", "PGHOSTADDR", Driver),
    ("port", "PGPORT", Driver),
    ("dbname", "PGDATABASE", Driver),
    ("options", "PGOPTIONS", Driver),
    ("application_name", "PGAPPNAME", Driver),
    ("channel_binding", "PGCHANNELBINDING", Driver),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Driver),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Driver),
    ("sslnegotiation", "PGSSLNEGOTIATION", Driver),
    ("keepalives", "", Driver),
    ("keepalives_idle", "", Driver),
    ("keepalives_interval", "", Driver),
    ("keepalives_retries", "", Driver),
    ("tcp_user_timeout", "", Driver),
    ("user", "PGUSER", Own),
    ("password", "PGPASSWORD", Own),
    ("fallback_application_name", "", Own),
    ("passfile", "PGPASSFILE", File),
    ("sslrootcert", "PGSSLROOTCERT", File),
    ("sslcert", "PGSSLCERT", File),
    ("sslkey", "PGSSLKEY", File),
    ("sslmode", "PGSSLMODE", OneOf(SSL_MODES)),
    ("sslsni", "PGSSLSNI", OneOf(&["0", "1"])),
    ("sslcertmode", "PGSSLCERTMODE", OneOf(&["disable", "allow"])),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", OneOf(TLS_VERSIONS)),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", OneOf(&["tlsv1.2", "tlsv1.3"])),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", OneOf(TARGETS)),
    ("gssencmode", "PGGSSENCMODE", OneOf(&["disable", "prefer"])),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", OneOf(&["3.0"])),
    ("replication", "", OneOf(&["0", "false", "no", "off"])),
    ("client_encoding", "PGCLIENTENCODING", Harmless),
    ("sslcompression", "PGSSLCOMPRESSION", Harmless),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", Harmless),
    ("krbsrvname", "PGKRBSRVNAME", Harmless),
    ("gsslib", "PGGSSLIB", Harmless),
    ("gssdelegation", "PGGSSDELEGATION", Harmless),
    ("service", "PGSERVICE", Refused),
    ("require_auth", "PGREQUIREAUTH", Refused),
    ("requirepeer", "PGREQUIREPEER", Refused),
    ("sslcrl", "PGSSLCRL", Refused),
    ("sslcrldir", "PGSSLCRLDIR", Refused),
];

pub fn use_of(name: &str) -> Use {
    KNOWN.iter().find(|(known, ..)| *known == name).map_or(Refused, |(.., how)| *how)
}

/// What `url` gives after its scheme, with the gaps filled from `variable`. No error quotes a
/// value.
pub fn gather(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Parameters, String> {
    let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
    let mut parameters = Parameters::new();
    for (name, value) in in_url(url)? {
        let value = checked(&name, value, &crate::base::text::name(&name))?;
        parameters.insert(name, value);
    }
    for (name, source, _) in KNOWN.iter().filter(|(_, source, _)| !source.is_empty()) {
        if let Some(value) = variable(source).filter(|_| !parameters.contains_key(*name)) {
            parameters.insert(name.to_string(), checked(name, value, source)?);
        }
    }
    if variable("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
        parameters.entry("sslmode".into()).or_insert("require".into());
    }
    parameters.retain(|name, value| !value.is_empty() && use_of(name) != Harmless);
    let is = |name: &str, value: &str| parameters.get(name).map(|it| it == value);
    if is("sslrootcert", "system") == Some(true) && is("sslmode", "verify-full") == Some(false) {
        return Err("sslrootcert=system needs sslmode=verify-full".into());
    }
    Ok(parameters)
}

/// `source` is what the user called it.
fn checked(name: &str, value: String, source: &str) -> Result<String, String> {
    match use_of(name) {
        _ if value.is_empty() => Ok(value),
        Refused => Err(format!("scope does not support {source}. Remove it to connect without it")),
        OneOf(values) if values.contains(&&*value.to_lowercase()) => Ok(value.to_lowercase()),
        OneOf(values) => Err(format!("{source} must be one of: {}", values.join(", "))),
        File if value != "system" => {
            Ok(std::path::absolute(&value).map_or(value, |path| path.display().to_string()))
        }
        _ if name == "host" && value.split(',').any(|host| host.starts_with('@')) => {
            Err(format!("scope does not support an abstract socket as {source}"))
        }
        _ => Ok(value),
    }
}

/// In order, so that a later one wins.
fn in_url(url: &str) -> Result<Vec<(String, String)>, String> {
    let (place, query) = url.split_once('?').unwrap_or((url, ""));
    let (authority, database) = place.split_once('/').unwrap_or((place, ""));
    let (user, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    let names_user = !user.is_empty() || query.contains("user=") || query.contains("password=");
    if database.contains('@') || (query.contains('@') && !names_user) {
        return Err("the address is ambiguous. In a password, write / as %2F and ? as %3F".into());
    }
    let (user, password) = user.split_once(':').unwrap_or((user, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(host_and_port).unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut pairs = vec![("user", user), ("password", password), ("dbname", database)];
    pairs.extend([("host", &*hosts), ("port", &*ports)]);
    pairs.retain(|(_, value)| !value.is_empty());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        pairs.push(match pair.split_once('=').ok_or("a parameter of the address has no `=`")? {
            ("ssl", "true") | ("requiressl", "1") => ("sslmode", "require"),
            ("requiressl", "0") => ("sslmode", "prefer"),
            ("keepalives_count", count) => ("keepalives_retries", count),
            pair => pair,
        });
    }
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Ok(pairs.into_iter().map(|(name, value)| (decode(name), decode(value))).collect())
}

fn host_and_port(text: &str) -> (&str, &str) {
    match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.strip_prefix(':').unwrap_or(rest)),
        None => text.split_once(':').unwrap_or((text, "")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gathered(url: &str, variables: &[(&str, &str)]) -> String {
        let variable = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.to_owned());
        match gather(url, variable) {
            Ok(found) => found.iter().map(|(name, value)| format!("{name}={value} ")).collect(),
            Err(why) => why,
        }
    }

    #[test]
    fn the_query_wins_over_the_rest_and_that_over_the_environment() {
        let all = [("PGHOST", "env"), ("PGPORT", "9"), ("PGDATABASE", "env"), ("PGTZ", "UTC")];
        assert_eq!(gathered("", &all), "dbname=env host=env port=9 ");
        assert_eq!(gathered("a/d", &all), "dbname=d host=a port=9 ");
        assert_eq!(gathered("a:1/d?host=%2Fb&dbname=e", &all), "dbname=e host=/b port=1 ");
        assert_eq!(gathered("[::1]:1,b?dbname=", &all), "host=::1,b port=1, ");
    }

    #[test]
    fn each_spelling_of_required_tls_counts() {
        assert_eq!(gathered("?ssl=true", &[("PGSSLMODE", "disable")]), "sslmode=require ");
        assert_eq!(gathered("?requiressl=1", &[]), "sslmode=require ");
        assert_eq!(gathered("", &[("PGREQUIRESSL", "1")]), "sslmode=require ");
        let both = [("PGREQUIRESSL", "1"), ("PGSSLMODE", "Allow")];
        assert_eq!(gathered("", &both), "sslmode=allow ");
    }

    #[test]
    fn what_is_not_supported_is_refused_by_name_and_without_its_value() {
        for name in ["service", "sslcrl", "sslpassword", "gssencmode", "ssl", "oauth_issuer"] {
            let refusal = gathered(&format!("?{name}=secret"), &[]);
            assert!(refusal.contains(name) && !refusal.contains("secret"), "{refusal}");
        }
        for name in ["PGSERVICE", "PGREQUIREAUTH", "PGREQUIREPEER", "PGSSLCRLDIR", "PGGSSENCMODE"] {
            assert!(gathered("", &[(name, "require")]).contains(name));
        }
        assert!(gathered("?sslrootcert=system&sslmode=prefer", &[]).contains("needs sslmode"));
    }
}
