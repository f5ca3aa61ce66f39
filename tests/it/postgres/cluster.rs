//! A PostgreSQL cluster of the test's own, on loopback.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io, thread};

use tempfile::TempDir;

pub const PASSWORD: &str = "hunter2/@?";
const IN_URL: &str = "hunter2%2F%40%3F";

pub struct Cluster {
    pub dir: TempDir,
    pub port: u16,
}

fn binary(name: &str) -> PathBuf {
    let debian = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|version| version.path().join("bin").join(name));
    debian.filter(|path| path.exists()).max().unwrap_or(name.into())
}

impl Cluster {
    pub fn start() -> Cluster {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let cluster = Cluster { dir: TempDir::new().unwrap(), port };
        fs::set_permissions(cluster.dir.path(), fs::Permissions::from_mode(0o777)).unwrap();
        fs::write(cluster.dir.path().join("password"), PASSWORD).unwrap();
        cluster.run(
            "initdb",
            &[
                "-D",
                "data",
                "-U",
                "owner",
                "-A",
                "scram-sha-256",
                "--pwfile",
                "password",
                "--no-sync",
                "--locale",
                "C",
            ],
        );
        for name in ["server", "stranger"] {
            let (key, certificate) = (format!("data/{name}.key"), format!("data/{name}.crt"));
            let subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
            let kind = [
                "req",
                "-x509",
                "-nodes",
                "-newkey",
                "ec",
                "-pkeyopt",
                "ec_paramgen_curve:prime256v1",
            ];
            cluster.run(
                "openssl",
                &[&kind[..], &subject, &["-keyout", &key, "-out", &certificate]].concat(),
            );
        }
        cluster.resume("on");
        cluster
    }

    /// PostgreSQL refuses to run as root.
    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(binary(program));
        command
            .current_dir(self.dir.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("PGPASSWORD", PASSWORD);
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        command
    }

    pub fn run(&self, program: &str, arguments: &[&str]) {
        let output = self.command(program).args(arguments).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// `ssl` is `on` or `off`, and more of the server's options may follow it.
    pub fn resume(&self, ssl: &str) {
        let options =
            format!("-p {} -h 127.0.0.1 -k '' -c ssl={ssl} -c max_connections=200", self.port);
        self.run("pg_ctl", &["start", "-D", "data", "-l", "server.log", "-o", &options]);
    }

    /// Ends every server process with no checkpoint, so that the next start has to recover.
    pub fn crash(&self) {
        self.run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
    }

    pub fn sql(&self, sql: &str) {
        self.run("psql", &["-Xq", "-v", "ON_ERROR_STOP=1", &self.url(), "-c", sql]);
    }

    pub fn url(&self) -> String {
        url_at(self.port)
    }
}

pub fn url_at(port: u16) -> String {
    format!("postgres://owner:{IN_URL}@127.0.0.1:{port}/postgres?sslmode=disable")
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }
}

/// Passes connections on to the cluster. While the counter is above zero, each append's connection
/// is cut at its commit: after the server has received that, or before.
pub fn cutting_proxy(cluster: &Cluster, after_commit: bool) -> (u16, Arc<AtomicUsize>) {
    let (listener, port, cuts) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), cluster.port, Arc::new(AtomicUsize::new(0)));
    let address = (listener.local_addr().unwrap().port(), cuts.clone());
    let relay = move |mut client: TcpStream| -> io::Result<()> {
        let mut server = TcpStream::connect(("127.0.0.1", port))?;
        let (mut replies, mut back) = (server.try_clone()?, client.try_clone()?);
        thread::spawn(move || io::copy(&mut replies, &mut back));
        let (mut buffer, mut is_append) = (vec![0; 1 << 16], false);
        while let read @ 1.. = client.read(&mut buffer)? {
            let sent = String::from_utf8_lossy(&buffer[..read]);
            is_append |= sent.contains("insert into scope.events");
            let is_cut = is_append
                && sent.contains("commit\0")
                && cuts
                    .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |n| n.checked_sub(1))
                    .is_ok();
            if is_cut {
                client.shutdown(Shutdown::Both)?;
            }
            if !is_cut || after_commit {
                server.write_all(&buffer[..read])?;
            }
        }
        server.shutdown(Shutdown::Write)
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let relay = relay.clone();
            thread::spawn(move || relay(client));
        }
    });
    address
}
