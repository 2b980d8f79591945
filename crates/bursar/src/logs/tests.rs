use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::*;

/// What one call with awkward text in it leaves in the log.
fn logged(format: Format) -> String {
    let file = NamedTempFile::new().unwrap();
    let mut redactor = Redactor::new();
    redactor.add_url("https://rpc.example.com/?key=hunter2hunter2");
    let sink = Sink { output: Box::new(file.reopen().unwrap()), format, coloured: false, redactor };
    let logs = Logs(Arc::new(Mutex::new(sink)));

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
