//! A slow link to a PostgreSQL server on loopback, which counts round trips. The benchmarks use it too.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread;
use std::time::Duration;

/// The message with which the server ends the handshake.
const READY: &[u8] = b"Z\0\0\0\x05I";

#[derive(Default)]
pub struct Link {
    pub port: u16,
    /// How often a client has waited for an answer, after connecting.
    pub trips: AtomicUsize,
    /// What is added to each of those waits.
    pub delay_ms: AtomicU64,
}

impl Link {
    pub fn to(server_port: u16) -> Arc<Link> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let link =
            Arc::new(Link { port: listener.local_addr().unwrap().port(), ..Link::default() });
        let shared = link.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let link = shared.clone();
                thread::spawn(move || link.relay(&client, server_port));
            }
        });
        link
    }

    fn relay(&self, mut client: &TcpStream, port: u16) -> io::Result<()> {
        let mut server = &TcpStream::connect(("127.0.0.1", port))?;
        server.set_nodelay(true).and(client.set_nodelay(true))?;
        let has_asked = &AtomicBool::new(false);
        thread::scope(|threads| {
            threads.spawn(move || {
                let mut bytes = vec![0; 1 << 16];
                while let Ok(length @ 1..) = client.read(&mut bytes) {
                    has_asked.store(true, SeqCst);
                    server.write_all(&bytes[..length])?;
                }
                server.shutdown(Shutdown::Write)
            });
            let (mut bytes, mut is_connected) = (vec![0; 1 << 16], false);
            while let Ok(length @ 1..) = server.read(&mut bytes) {
                if is_connected && has_asked.load(SeqCst) {
                    self.trips.fetch_add(1, SeqCst);
                    thread::sleep(Duration::from_millis(self.delay_ms.load(SeqCst)));
                }
                // What has come by now was sent without waiting for this.
                has_asked.store(false, SeqCst);
                is_connected |= bytes[..length].ends_with(READY);
                client.write_all(&bytes[..length])?;
            }
            client.shutdown(Shutdown::Both)
        })
    }
}
