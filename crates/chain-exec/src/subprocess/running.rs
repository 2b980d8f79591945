//! A program that keeps running between calls, and is spoken to on its stdin and stdout.

use std::io;
use std::path::Path;
use std::time::Duration;

use errors_core::Result;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::watch;

use super::plan::Plan;
use super::process::{Grace, Group};
use super::{Subprocess, failure};
use crate::CallContext;

const LAST_BYTES: usize = 900;
/// How long stderr may stay open after stdout has closed.
const LINGER: Duration = Duration::from_millis(500);

pub(crate) struct Started {
    pub(crate) program: Running,
    pub(crate) stdin: ChildStdin,
    pub(crate) stdout: ChildStdout,
}

/// Dropping it kills the program and its descendants.
pub(crate) struct Running {
    group: Group,
    stderr: watch::Receiver<Vec<u8>>,
}

impl Subprocess {
    /// Starts the program of `config` as a call would.
    pub(crate) fn start(&self, config: &Value, call: &CallContext) -> Result<Started> {
        let plan = Plan { input: Some(String::new()), ..Plan::read(config, self, call)? };
        if call.is_stopping() {
            return Err(failure::never_started(&plan));
        }
        let start = || {
            let mut group = Group::start(&plan, Grace::ToShutDown)?;
            let child = &mut group.leader;
            let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
            let ((stdin, stdout), pipe) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
            let (kept, stderr) = watch::channel(Vec::new());
            tokio::spawn(keep_last_lines(pipe, kept));
            Ok(Started { program: Running { group, stderr }, stdin, stdout })
        };
        start().map_err(|error| failure::cannot_start(&plan, error))
    }

    /// The program as an agent may know it: without its folder.
    pub(crate) fn name_in(config: &Value) -> String {
        let command = Path::new(config["command"].as_str().unwrap_or_default());
        command.file_name().unwrap_or_default().to_string_lossy().into()
    }
}

impl Running {
    /// Gives it two seconds to end by itself, which this process need not wait for.
    pub(crate) fn release(self) {
        self.group.release();
    }
    /// The end of what a program that has ended wrote to stderr.
    pub(crate) async fn last_words(&self) -> String {
        let mut stderr = self.stderr.clone();
        let closed = async { stderr.wait_for(|_| false).await.is_err() };
        tokio::time::timeout(LINGER, closed).await.ok();
        String::from_utf8_lossy(&self.stderr.borrow()).into_owned()
    }
}

/// Lines are dropped whole, since half a secret would no longer be recognised.
async fn keep_last_lines(mut pipe: ChildStderr, kept: watch::Sender<Vec<u8>>) {
    let (mut chunk, mut is_in_dropped_line) = ([0; 4096], false);
    while let Ok(count @ 1..) = pipe.read(&mut chunk).await {
        kept.send_modify(|kept| {
            kept.extend_from_slice(&chunk[..count]);
            while !kept.is_empty() && (is_in_dropped_line || kept.len() > LAST_BYTES) {
                let end = kept.iter().position(|&byte| byte == b'\n');
                is_in_dropped_line = end.is_none();
                kept.drain(..end.map_or(kept.len(), |end| end + 1));
            }
        });
    }
}
