//! `/healthz`, `/readyz` and `/metrics`, as a probe or a scraper sees them.

#![cfg(unix)]

mod metrics;
mod probes;

use std::io::{self, Write};
use std::net::TcpStream;
use std::time::Duration;
use std::{fs, thread};

use tests::{Bursar, Client, Project};

/// A server on stdio, with a console.
struct Watched {
    agent: Client,
    address: String,
}

impl Watched {
    fn start(project: &Project, bursar: Bursar) -> Self {
        let log = project.path("console.log");
        let agent = bursar.flag("--console", "127.0.0.1:0").env("BURSAR_LOG_FILE", &log).serve();
        let address = eventually(|| {
            let log = fs::read_to_string(&log).ok()?;
            let url = log.split_once("serving the console")?.1.split_once("http://")?.1;
            Some(url.split_once('/')?.0.to_owned())
        });
        Self { agent, address }
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.get_as(&self.address, path)
    }

    fn get_as(&self, host: &str, path: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let request = format!("GET {path} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        let response = io::read_to_string(stream).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
    }

    /// Scrapes until a page has all of `lines`, since some figures are seconds old.
    #[track_caller]
    fn shows(&self, lines: &[&str]) -> String {
        eventually(|| {
            let (status, page) = self.get("/metrics");
            assert_eq!(status, 200, "{page}");
            let missing = lines.iter().find(|wanted| !page.lines().any(|line| line == **wanted));
            missing.inspect(|line| eprintln!("waiting for {line}")).is_none().then_some(page)
        })
    }
}

/// The limit is only there to turn a hang into a failure.
#[track_caller]
fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    for _ in 0..400 {
        if let Some(found) = look() {
            return found;
        }
        thread::sleep(Duration::from_millis(200));
    }
    panic!("it never happened");
}
