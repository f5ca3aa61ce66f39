//! Connecting, with psql as the judge: the same address and environment must give the same session.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::cluster::{Cluster, PASSWORD};
use super::decide;
use crate::support::{Project, has};

const RULES: &str = "local all all trust
hostnossl all plain 127.0.0.1/32 trust
hostssl all secure 127.0.0.1/32 trust
hostssl all holder 127.0.0.1/32 cert
host all owner 127.0.0.1/32 scram-sha-256
";

/// A server with a socket, a role for each kind of rule, and certificates made as in PostgreSQL's
/// manual. OpenSSL before 3.2 makes those as version 1.
fn server() -> Cluster {
    let cluster = Cluster::start();
    cluster.sql("create database other");
    cluster.sql("create role plain login; create role secure login; create role holder login");
    cluster.crash();
    let openssl = |words: &str| cluster.run("openssl", &words.split(' ').collect::<Vec<_>>());
    openssl("req -x509 -nodes -subj /CN=root -keyout root.key -out root.crt");
    for (file, name) in [("data/server", "localhost"), ("holder", "holder")] {
        openssl(&format!("req -new -nodes -subj /CN={name} -keyout {file}.key -out request"));
        openssl(&format!("x509 -req -in request -CA root.crt -CAkey root.key -out {file}.crt"));
    }
    fs::write(cluster.dir.path().join("data/pg_hba.conf"), RULES).unwrap();
    let dir = cluster.dir.path().display();
    cluster.resume(&format!("on -k {dir} -c log_connections=on -c ssl_ca_file={dir}/root.crt"));
    cluster
}

/// Fills in the cluster's folder, port and password. A case is an address and then variables.
fn case(cluster: &Cluster, project: &Project, words: &str) -> (String, Project) {
    let words = words
        .replace("DIR", cluster.dir.path().to_str().unwrap())
        .replace("HERE", "127.0.0.1:NUMBER")
        .replace("NUMBER", &cluster.port.to_string())
        .replace("SECRET", PASSWORD);
    let mut words = words.split(' ');
    let url = format!("postgres://{}", words.next().unwrap());
    let mut project = project.with("SCOPE_DB", &url).with("SCOPE_PROJECT", "team");
    for (name, value) in words.filter_map(|word| word.split_once('=')) {
        project = project.with(name, value);
    }
    (url, project.with("PGAPPNAME", "compared"))
}

/// The user, database and TLS version of the session that `connect` got, as the server saw them.
fn session(cluster: &Cluster, connect: impl FnOnce() -> bool) -> Option<String> {
    connect().then(|| {
        let log = fs::read_to_string(cluster.dir.path().join("server.log")).unwrap();
        let last = log.rsplit("connection authorized: ").next().unwrap();
        last.split([',', '\n']).next().unwrap().to_owned()
    })
}

#[track_caller]
fn agree(cluster: &Cluster, project: &Project, words: &str, connects: bool) {
    let (url, project) = case(cluster, project, words);
    let mut psql = project.program("psql");
    psql.args(["-Xw", &url, "-c", "select"]);
    let theirs = session(cluster, || psql.output().unwrap().status.success());
    let ran = project.run(&["remote", "status"]);
    assert_eq!(session(cluster, || ran.status == 0), theirs, "{words}: {}", ran.stderr);
    assert_eq!(theirs.is_some(), connects, "{words}");
    has!(ran.stderr; not "hunter2");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_address_and_the_environment_mean_what_they_do_to_psql() {
    let (cluster, project) = (server(), Project::repo());
    // libpq wants a key to be its user's own.
    fs::copy(cluster.dir.path().join("holder.key"), project.dir.join("own.key")).unwrap();
    for words in [
        "secure@HERE PGDATABASE=other",
        "secure@HERE/postgres PGDATABASE=other",
        "secure@HERE/postgres?dbname=other",
        " PGHOST=127.0.0.1 PGPORT=NUMBER PGUSER=secure PGDATABASE=other",
        "secure@127.0.0.1/other PGPORT=NUMBER",
        "secure@127.0.0.1/other?port=NUMBER",
        "secure@/other PGHOSTADDR=127.0.0.1 PGPORT=NUMBER",
        "secure@localhost:NUMBER/other?hostaddr=127.0.0.1&sslsni=0",
        "secure@/other?host=DIR/none,127.0.0.1&port=NUMBER",
        "plain@/other?host=DIR&port=NUMBER&sslmode=require",
        "plain@/other?host=DIR&port=NUMBER&sslmode=verify-full",
        "plain@HERE/other",
        "plain@HERE/other?sslmode=allow",
        "secure@HERE/other?sslmode=allow",
        "owner@HERE/other?sslmode=allow PGPASSWORD=SECRET",
        "secure@HERE/other?ssl=true PGSSLMODE=disable",
        "secure@HERE/other?sslmode=require PGSSLMAXPROTOCOLVERSION=TLSv1.2",
        "secure@HERE/other?ssl_min_protocol_version=TLSv1.3",
        "owner@HERE/other PGPASSWORD=SECRET PGCHANNELBINDING=require",
        "holder@HERE/other?sslcert=DIR/holder.crt&sslkey=own.key",
        "secure@HERE/other?target_session_attrs=primary",
        "secure@HERE/other?target_session_attrs=read-write",
        "secure@HERE/other?gssencmode=disable&keepalives_count=3&client_encoding=LATIN1",
        "secure@HERE/other?connect_timeout=20&sslcompression=0 PGTZ=UTC",
    ] {
        agree(&cluster, &project, words, true);
    }
    for words in [
        "plain@HERE/other?ssl=true",
        "plain@HERE/other PGREQUIRESSL=1",
        "secure@HERE/other?sslmode=disable",
        "secure@HERE/other PGCHANNELBINDING=require",
        "owner@HERE/other?sslmode=disable PGPASSWORD=SECRET PGCHANNELBINDING=require",
        "secure@HERE/other PGTARGETSESSIONATTRS=standby",
        "secure@HERE/other PGOPTIONS=--no_such_setting=1",
        "secure@HERE/other?sslmode=verify-ca&sslrootcert=DIR/data/stranger.crt",
        "holder@HERE/other?sslcert=DIR/holder.crt",
        "secure@HERE/other PGSERVICE=none",
        "secure@HERE/other?port=1,2",
    ] {
        agree(&cluster, &project, words, false);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_password_file_is_read_and_not_copied() {
    let (cluster, project) = (server(), Project::repo());
    let write = |name: &str, mode| {
        let lines = format!("*:*:postgres:*:wrong\r\n127.0.0.1:*:*:owner:{PASSWORD}\r\n");
        fs::set_permissions(project.write(name, lines), fs::Permissions::from_mode(mode)).unwrap();
    };
    write("../.pgpass", 0o644);
    agree(&cluster, &project, "owner@HERE/other", false);
    has!(decide(&case(&cluster, &project, "owner@HERE/other").1).fails(3), ".pgpass", "0600");
    write("elsewhere", 0o600);
    agree(&cluster, &project, "owner@HERE/other PGPASSFILE=elsewhere", true);
    write("../.pgpass", 0o600);
    agree(&cluster, &project, "owner@HERE/other", true);
    agree(&cluster, &project, "owner@HERE/postgres", false);
    agree(&cluster, &project, "owner:wrong@HERE/other", false);

    // What the environment said at `connect` holds in a process that has another, or none.
    let url = case(&cluster, &project, "owner@HERE").0;
    project.with("PGDATABASE", "other").run(&["remote", "connect", &url]).ok();
    decide(&project.with("PGDATABASE", "postgres")).ok();
    has!(project.run(&["remote", "status"]).ok(), "/other ", "1 event");
    let saved = fs::read_to_string(project.dir.join(".git/scope/log.redb.remote")).unwrap();
    has!(saved; not "hunter2");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_connection_saved_by_the_first_release_still_works() {
    let (cluster, project) = (Cluster::start(), Project::repo());
    project.run(&["remote", "connect", &cluster.url(), "--project", "team"]).ok();
    decide(&project).ok();
    let saved = serde_json::json!({
        "url": format!("postgres://127.0.0.1:{}/postgres?connect_timeout=20", cluster.port),
        "settings": {"user": "owner", "password": PASSWORD, "sslmode": "Require"},
        "project": "team",
    });
    let path = ".git/scope/log.redb.remote";
    fs::remove_file(project.dir.join(path)).unwrap();
    let file = project.write(path, saved.to_string());
    fs::set_permissions(file, fs::Permissions::from_mode(0o400)).unwrap();
    has!(decide(&project).ok(), "Decision #2");
}
