//! What people see: styles, and writing to stdout and stderr.

use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use errors_core::{Envelope, printable};
use serde_json::Value;

const PAGE_WIDTH: usize = 100;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default().bold();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const RED: Style = AnsiColor::Red.on_default().bold();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

/// Writes a line to stdout. Styles are dropped unless that is a terminal.
pub(crate) fn say(text: &str) -> anyhow::Result<()> {
    match writeln!(anstream::stdout().lock(), "{text}") {
        // A reader such as `head` has seen all it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to stdout"),
    }
}

/// Writes part of a file to stdout, byte for byte. False once nobody reads any more.
pub(crate) fn pour(text: &str) -> anyhow::Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        outcome => outcome.map(|()| true).context("cannot write to stdout"),
    }
}

/// Writes JSON to stdout: indented for a person, on one line for a program.
pub(crate) fn say_json(value: &Value) -> anyhow::Result<()> {
    let json = if io::stdout().is_terminal() { format!("{value:#}") } else { value.to_string() };
    say(&printable_json(&json))
}

/// Writes the object that an agent would get for a call with this outcome.
pub(crate) fn say_outcome(outcome: errors_core::Result<Value>) -> anyhow::Result<()> {
    let envelope = Envelope::new(outcome, jiff::Timestamp::now().as_millisecond());
    say_json(&serde_json::to_value(envelope)?)
}

/// Reads one line, from a terminal or not. Anything but a yes, and the end of input, is a no.
pub(crate) fn ask(question: &str) -> anyhow::Result<bool> {
    say(&format!("\n{BOLD}{question}{BOLD:#} [y/N]"))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    Ok(["y", "yes"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes)))
}

/// Replaces the last line of stderr with `text`, if that is a terminal. Empty text clears it.
pub(crate) fn show_progress(text: &str) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr().lock(), "\r\x1b[K{text}");
    }
}

/// Writes a line to stderr. If that fails, there is nowhere left to say so.
pub(crate) fn complain(text: &str) {
    let _ = writeln!(anstream::stderr().lock(), "{text}");
}

/// The same JSON with the characters escaped that JSON allows and a terminal would act on.
pub(crate) fn printable_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        let mut buffer = [0; 4];
        let text = &*character.encode_utf8(&mut buffer);
        // Inside a string a newline is escaped already, so this one is layout.
        if character == '\n' || printable(text) == text {
            shown.push(character);
        } else {
            shown += &format!("\\u{:04x}", u32::from(character));
        }
    }
    shown
}

/// `text` as one word of a shell command.
pub(crate) fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        text.to_owned()
    } else {
        format!("'{}'", printable(text).replace('\'', r"'\''"))
    }
}

/// A number of things, such as `2 errors`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Lines that fit the page after `margin`. A word is never broken, so an address can be copied.
pub(crate) fn wrap(text: &str, margin: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if margin + line.chars().count() + word.chars().count() < PAGE_WIDTH => {
                line.extend([" ", word]);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

#[cfg(test)]
mod tests;
