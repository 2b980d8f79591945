//! Keeps a reader that has stopped reading from stopping the server.
//!
//! tracing-appender would do, but at shutdown it reports a full queue on stdout, which is MCP's.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

const MOST_LINES: usize = 4096;
const TIME_TO_DRAIN: Duration = Duration::from_secs(1);
const PAUSE_WHEN_FULL: Duration = Duration::from_millis(10);

/// Hands each write to a thread of its own, and refuses it if too many are waiting.
pub(super) struct Queue {
    lines: Option<SyncSender<Vec<u8>>>,
    drained: Receiver<()>,
}

impl Queue {
    pub(super) fn to(output: impl Write + Send + 'static) -> io::Result<Self> {
        let mut output = Blocking(output);
        let (lines, waiting) = mpsc::sync_channel::<Vec<u8>>(MOST_LINES);
        let (done, drained) = mpsc::channel();
        std::thread::Builder::new().name("log".into()).spawn(move || {
            for line in waiting {
                output.write_all(&line).ok();
            }
            drop(done);
        })?;
        Ok(Self { lines: Some(lines), drained })
    }
}

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let taken = self.lines.as_ref().and_then(|lines| lines.try_send(line.to_vec()).ok());
        taken.map(|()| line.len()).ok_or_else(|| io::ErrorKind::WouldBlock.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.lines = None;
        self.drained.recv_timeout(TIME_TO_DRAIN).ok();
    }
}

/// Waits for room even in a pipe that another program has made non-blocking.
struct Blocking<W>(W);

impl<W: Write> Write for Blocking<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.0.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    std::thread::sleep(PAUSE_WHEN_FULL);
                }
                outcome => return outcome,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
