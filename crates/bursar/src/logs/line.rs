//! One line of the log, as text or as JSON. No value can end the line or pose as another field.

use std::borrow::Cow;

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
    fields: Vec<(&'static str, Value)>,
}

impl Line {
    pub(super) fn new(level: Level, mut fields: Vec<(&'static str, Value)>) -> Self {
        let message = match fields.extract_if(.., |it| it.0 == "message").next() {
            Some((_, Value::String(message))) => message,
            _ => String::new(),
        };
        Self { time: Timestamp::now(), level, message, fields }
    }

    pub(super) fn scrub(&mut self, redactor: &Redactor) {
        self.message = redactor.scrub(&self.message).into_owned();
        self.fields.iter_mut().for_each(|(_, value)| redactor.scrub_json(value));
    }

    /// Says that the `lines` before this one could not be written, unless there are none.
    pub(super) fn note_lost(&mut self, lines: u64) {
        if lines > 0 {
            self.fields.push(("lines_lost", lines.into()));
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
        let (dim, undim) = (dim.to_string(), format!("{dim:#}"));
        let mut text = format!(
            "{dim}{:.3}{undim} {loud}{:>5}{loud:#} {}",
            self.time,
            self.level.as_str(),
            shown(&self.message.into(), |c| !matches!(c, '=' | '"')),
        );
        for (name, value) in &self.fields {
            let value = shown(value, |c| c.is_ascii_alphanumeric() || "_-.:/@".contains(c));
            text.extend([" ", &dim, name, "=", &undim, &value]);
        }
        text
    }

    pub(super) fn json(self) -> String {
        let mut object = Map::new();
        object.insert("timestamp".into(), format!("{:.3}", self.time).into());
        object.insert("level".into(), self.level.as_str().into());
        object.insert("message".into(), self.message.into());
        object.extend(self.fields.into_iter().map(|(name, value)| (name.to_owned(), value)));
        printable_json(&Value::Object(object).to_string())
    }
}

fn shown(value: &Value, is_plain: impl Fn(char) -> bool) -> Cow<'_, str> {
    match value.as_str() {
        Some(text) if !text.is_empty() && text.chars().all(is_plain) => printable(text),
        _ => printable_json(&value.to_string()).into(),
    }
}
