//! The operator's log: where it goes, and what is let into it.

mod layer;
mod line;
mod queue;

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anstream::AutoStream;
use anyhow::Context;
use clap::{Args, ValueEnum};
use errors_core::Redactor;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use self::line::Line;
use self::queue::Queue;

/// Only these crates are heard, at any level. Others may print URLs, bodies or signed bytes.
const OUR_CRATES: [&str; 14] = [
    "bursar",
    "chain_exec",
    "config_file",
    "ledger",
    "listener",
    "payments",
    "policy",
    "resilience",
    "runtime",
    "sandbox",
    "server",
    "wallet",
    "web_console",
    "webhooks",
];

#[derive(Args)]
pub(crate) struct LogFlags {
    /// How much to log
    #[arg(long, global = true, env = "BURSAR_LOG_LEVEL", value_name = "LEVEL")]
    #[arg(default_value = "info", ignore_case = true)]
    log_level: Level,

    /// Append the log to this file [default: stderr]
    #[arg(long, global = true, env = "BURSAR_LOG_FILE", value_name = "FILE")]
    #[arg(value_parser = crate::path_argument::path())]
    log_file: Option<PathBuf>,

    /// The form of a log line
    #[arg(long, global = true, env = "BURSAR_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(default_value = "text", ignore_case = true)]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    Off,
    Error,
    #[value(alias = "warning")]
    Warn,
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// A handle to the log.
#[derive(Clone)]
pub(crate) struct Logs(Arc<Mutex<Sink>>);

struct Sink {
    output: Box<dyn Write + Send>,
    format: Format,
    coloured: bool,
    redactor: Redactor,
    /// How many lines `output` has refused since it last took one.
    lost: u64,
}

impl Logs {
    /// Sends this process's events and panics to the log. A server never waits for a pipe or a
    /// terminal: many MCP clients open its stderr and do not read it.
    pub(crate) fn start(flags: &LogFlags, is_server: bool) -> anyhow::Result<Self> {
        let (mut output, coloured): (Box<dyn Write + Send>, _) = match &flags.log_file {
            Some(path) => {
                let mut options = OpenOptions::new();
                #[cfg(unix)]
                std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
                let file = options.create(true).append(true).open(path);
                let failure = || format!("cannot open the log file `{}`", path.display());
                (Box::new(file.with_context(failure)?), false)
            }
            None => {
                let stderr = std::io::stderr();
                let coloured = AutoStream::choice(&stderr) != anstream::ColorChoice::Never;
                (Box::new(stderr), coloured)
            }
        };
        if is_server && !flags.log_file.as_deref().unwrap_or(Path::new("/dev/stderr")).is_file() {
            output = Box::new(Queue::to(output)?);
        }
        let (format, redactor) = (flags.log_format, Redactor::new());
        let sink = Sink { output, format, coloured, redactor, lost: 0 };
        let logs = Self(Arc::new(Mutex::new(sink)));
        tracing::subscriber::set_global_default(logs.subscriber(flags.log_level))?;
        std::panic::set_hook(Box::new(|panic| {
            let location = panic.location().map(ToString::to_string);
            tracing::error!(location, cause = panic.payload_as_str(), "panic");
        }));
        Ok(logs)
    }

    /// Scrubs every line from now on with `redactor`.
    pub(crate) fn redact_with(&self, redactor: Redactor) {
        self.sink().redactor = redactor;
    }

    /// Gives the lines that are waiting a moment to be written. No later one is.
    pub(crate) fn close(&self) {
        self.sink().output = Box::new(std::io::sink());
    }

    fn subscriber(&self, level: Level) -> impl tracing::Subscriber + use<> {
        let level = match level {
            Level::Off => LevelFilter::OFF,
            Level::Error => LevelFilter::ERROR,
            Level::Warn => LevelFilter::WARN,
            Level::Info => LevelFilter::INFO,
            Level::Debug => LevelFilter::DEBUG,
            Level::Trace => LevelFilter::TRACE,
        };
        let ours = Targets::new().with_targets(OUR_CRATES.map(|name| (name, level)));
        tracing_subscriber::registry().with(self.clone()).with(ours)
    }

    fn write(&self, mut line: Line) {
        let mut sink = self.sink();
        line.scrub(&sink.redactor);
        line.note_lost(sink.lost);
        let text = match sink.format {
            Format::Text => line.text(sink.coloured),
            Format::Json => line.json(),
        };
        // One write, so that processes can share a file. A log that fails must not fail a payment.
        let written = sink.output.write_all((text + "\n").as_bytes());
        sink.lost = if written.is_ok() { 0 } else { sink.lost + 1 };
    }

    fn sink(&self) -> MutexGuard<'_, Sink> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests;
