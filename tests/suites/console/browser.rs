//! A running `bursar console`, and raw HTTP to it.

use std::io::{self, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;
use std::{fs, thread};

use tempfile::NamedTempFile;
use tests::Project;

/// Dropping it is `kill -9`.
pub(crate) struct Console {
    child: Child,
    pub(crate) address: String,
}

pub(crate) struct Browser<'a> {
    pub(crate) console: &'a Console,
    /// A `cookie` header.
    pub(crate) cookie: String,
}

pub(crate) struct Page {
    pub(crate) status: u16,
    head: String,
    pub(crate) body: String,
}

impl Console {
    pub(crate) fn start(project: &Project, flags: &[&str]) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut command = project.bursar().command(&[&["console", "127.0.0.1:0"], flags].concat());
        let child = command.stdin(Stdio::null()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let mut console = Self { child, address: String::new() };
        console.address = eventually(|| {
            let log = fs::read_to_string(&log).unwrap();
            assert!(console.child.try_wait().unwrap().is_none(), "{log}");
            Some(between(&log, "url=http://", "/")?.to_owned())
        });
        console
    }

    /// `request` is a method and a path. HTTP/1.0 spares the reader chunks.
    pub(crate) fn send(&self, request: &str, headers: &[&str], form: &str) -> Page {
        let mut lines =
            vec![format!("{request} HTTP/1.0"), format!("content-length: {}", form.len())];
        if !headers.iter().any(|header| header.starts_with("host:")) {
            lines.push(format!("host: {}", self.address));
        }
        lines.extend(headers.iter().map(ToString::to_string));
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(format!("{}\r\n\r\n{form}", lines.join("\r\n")).as_bytes()).unwrap();
        let response = io::read_to_string(stream).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Page { status, head: head.to_owned(), body: body.to_owned() }
    }

    pub(crate) fn sign_in(&self, token: &str) -> Browser<'_> {
        let page = self.send("POST /sign-in", &[], &format!("token={token}"));
        let cookie = page.header("set-cookie").unwrap().split(';').next().unwrap();
        Browser { console: self, cookie: format!("cookie: {cookie}") }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // It fails only if the console has already ended.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Browser<'_> {
    pub(crate) fn get(&self, path: &str) -> Page {
        self.console.send(&format!("GET {path}"), &[&self.cookie], "")
    }

    pub(crate) fn csrf(&self) -> String {
        between(&self.get("/approvals").body, "name=\"csrf\" value=\"", "\"").unwrap().to_owned()
    }

    /// Submits a form as the console's own page would.
    pub(crate) fn post(&self, path: &str, form: &str) -> Page {
        let origin = format!("origin: http://{}", self.console.address);
        let form = format!("csrf={}&{form}", self.csrf());
        self.console.send(&format!("POST {path}"), &[&self.cookie, &origin], &form)
    }

    /// Submits a form, and gives the page that it leads to.
    pub(crate) fn vote(&self, path: &str, form: &str) -> Page {
        self.follow(&self.post(path, form))
    }

    pub(crate) fn follow(&self, redirect: &Page) -> Page {
        self.get(redirect.header("location").unwrap())
    }

    #[track_caller]
    pub(crate) fn waits_for(&self, path: &str, words: &str) {
        eventually(|| self.get(path).text().contains(words).then_some(()));
    }
}

impl Page {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The body without its tags.
    pub(crate) fn text(&self) -> String {
        self.body.split('<').filter_map(|part| Some(part.split_once('>')?.1)).collect()
    }

    #[track_caller]
    pub(crate) fn says(&self, status: u16, phrases: &[&str]) {
        let text = self.text();
        assert_eq!(self.status, status, "{text}");
        for phrase in phrases {
            assert!(text.contains(phrase), "no `{phrase}` in: {text}");
        }
    }
}

pub(crate) fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// The limit is only there to turn a hang into a failure.
#[track_caller]
fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    for _ in 0..1200 {
        if let Some(found) = look() {
            return found;
        }
        thread::sleep(Duration::from_millis(100));
    }
    panic!("it never happened");
}
