//! One line of the log, as text or as JSON. No value can end the line or pose as another field.

use anstyle::Style;
use errors_core::{Redactor, printable};
use jiff::Timestamp;
use serde_json::{Map, Value};
use tracing::Level;

use crate::terminal::{DIM, GREEN, RED, YELLOW, printable_json};

pub(super) struct Line {
    time: Timestamp,
    level: Level,
    message: String,
    fields: Map<String, Value>,
}

impl Line {
    pub(super) fn new(level: Level, mut fields: Map<String, Value>) -> Self {
        let message = fields.shift_remove("message");
        let message = message.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
        Self { time: Timestamp::now(), level, message, fields }
    }

    pub(super) fn scrub(&mut self, redactor: &Redactor) {
        self.message = redactor.scrub(&self.message).into_owned();
        self.fields.values_mut().for_each(|value| redactor.scrub_json(value));
    }

    /// Says that the `lines` before this one could not be written, unless there are none.
    pub(super) fn note_lost(&mut self, lines: u64) {
        if lines > 0 {
            self.fields.insert("lines_lost".into(), lines.into());
        }
    }

    /// `time LEVEL message name=value …`, with anything but a plain word in JSON's quotes.
    pub(super) fn text(self, coloured: bool) -> String {
        let (dim, loud) = match self.level {
            _ if !coloured => (Style::new(), Style::new()),
            Level::ERROR => (DIM, RED),
            Level::WARN => (DIM, YELLOW),
            Level::INFO => (DIM, GREEN),
            _ => (DIM, DIM),
        };
        let mut text = format!(
            "{dim}{:.3}{dim:#} {loud}{:>5}{loud:#} {}",
            self.time,
            self.level.as_str(),
            shown(&self.message.into(), |c| !matches!(c, '=' | '"')),
        );
        for (name, value) in &self.fields {
            let value = shown(value, |c| c.is_ascii_alphanumeric() || "_-.:/@".contains(c));
            text += &format!(" {dim}{name}={dim:#}{value}");
        }
        text
    }

    pub(super) fn json(self) -> String {
        let mut object = Map::new();
        object.insert("timestamp".into(), format!("{:.3}", self.time).into());
        object.insert("level".into(), self.level.as_str().into());
        object.insert("message".into(), self.message.into());
        object.extend(self.fields);
        printable_json(&Value::Object(object).to_string())
    }
}

fn shown(value: &Value, is_plain: impl Fn(char) -> bool) -> String {
    match value.as_str() {
        Some(text) if !text.is_empty() && text.chars().all(is_plain) => printable(text).into(),
        _ => printable_json(&value.to_string()),
    }
}
