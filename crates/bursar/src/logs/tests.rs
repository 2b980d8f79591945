use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::*;

fn logs_to(output: impl Write + Send + 'static, format: Format, redactor: Redactor) -> Logs {
    let sink = Sink { output: Box::new(output), format, coloured: false, redactor, lost: 0 };
    Logs(Arc::new(Mutex::new(sink)))
}

/// What one call with awkward text in it leaves in the log.
fn logged(format: Format) -> String {
    let file = NamedTempFile::new().unwrap();
    let mut redactor = Redactor::new();
    redactor.add_url("https://rpc.example.com/?key=hunter2hunter2");
    let logs = logs_to(file.reopen().unwrap(), format, redactor);

    tracing::subscriber::with_default(logs.subscriber(Level::Trace), || {
        let span = tracing::error_span!("call", agent = "a b", session = tracing::field::Empty);
        span.record("session", "sess_1").in_scope(|| {
            tracing::error!(target: "hyper::client", "a dependency");
            tracing::warn!(cause = "hunter2hunter2\n", tries = 2, "no\nINFO paid agent=root");
        });
    });
    std::fs::read_to_string(file.path()).unwrap()
}

#[test]
fn a_text_line_has_its_span_and_no_secret_and_cannot_be_forged() {
    let log = logged(Format::Text);

    let expected = r#" WARN "no\nINFO paid agent=root" agent="a b" session=sess_1 cause="[redacted]\n" tries=2"#;
    assert_eq!(log.split_once(' ').unwrap().1, format!("{expected}\n"));
}

#[test]
fn a_json_line_is_one_flat_object() {
    let line: Value = serde_json::from_str(&logged(Format::Json)).unwrap();

    let expected = json!({
        "timestamp": line["timestamp"].as_str().unwrap(), "level": "WARN",
        "message": "no\nINFO paid agent=root",
        "agent": "a b", "session": "sess_1", "cause": "[redacted]\n", "tries": 2,
    });
    assert_eq!(line, expected);
}

#[test]
fn a_pipe_that_nobody_reads_stops_nothing_and_later_learns_what_it_missed() {
    let (reader, writer) = std::io::pipe().unwrap();
    accounts_for_every_line(reader, writer);
}

#[cfg(unix)]
#[test]
fn so_does_one_that_is_non_blocking() {
    let (reader, writer) = std::os::unix::net::UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    accounts_for_every_line(reader, writer);
}

fn accounts_for_every_line(
    reader: impl std::io::Read + Send + 'static,
    writer: impl Write + Send + 'static,
) {
    let logs = logs_to(Queue::to(writer).unwrap(), Format::Json, Redactor::new());
    let log = || logs.write(Line::new(tracing::Level::INFO, Vec::new()));

    let mut written = 20_000;
    (0..written).for_each(|_| log());
    assert!(logs.sink().lost > 0);
    let reading = std::thread::spawn(move || std::io::read_to_string(reader).unwrap());
    while logs.sink().lost > 0 {
        log();
        written += 1;
    }
    logs.close();

    let accounted_for = |line: &str| {
        1 + serde_json::from_str::<Value>(line).unwrap()["lines_lost"].as_u64().unwrap_or(0)
    };
    assert_eq!(reading.join().unwrap().lines().map(accounted_for).sum::<u64>(), written);
}
