//! A child that talks in lines of JSON, and what Linux says that it has used.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::report::Figure;

/// The unit of the times in `/proc`, whatever the kernel's own tick is.
const TICK: Duration = Duration::from_millis(10);

/// It is killed when this is dropped.
pub(crate) struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    written_at: Instant,
    read_at: Instant,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child =
            spawned.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        let (written_at, read_at) = (Instant::now(), Instant::now());
        Ok(Self { child, input, output: BufReader::new(output), written_at, read_at })
    }

    pub(crate) fn write(&mut self, message: &Value) -> Result<()> {
        let line = format!("{message}\n");
        self.written_at = Instant::now();
        Ok(self.input.write_all(line.as_bytes())?)
    }

    pub(crate) fn read(&mut self) -> Result<Value> {
        let mut line = String::new();
        ensure!(self.output.read_line(&mut line)? > 0, "the program has ended");
        self.read_at = Instant::now();
        serde_json::from_str(&line).with_context(|| format!("not JSON: {line}"))
    }

    /// From just before the last line was written until the last was read, but not yet parsed.
    pub(crate) fn last_wait(&self) -> Duration {
        self.read_at - self.written_at
    }

    pub(crate) fn resident_memory(&self) -> Result<Figure> {
        let status = self.proc_file("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        let kib: f64 = line.context("no VmRSS")?.trim_end_matches("kB").trim().parse()?;
        Ok(Figure(kib / 1024.0, "MiB"))
    }

    /// In user space and in the kernel, over all the threads that it has had.
    pub(crate) fn cpu_time(&self) -> Result<Duration> {
        let stat = self.proc_file("stat")?;
        let (_, after_name) = stat.rsplit_once(')').context("no name in stat")?;
        let times = after_name.split_whitespace().skip(11).take(2);
        Ok(TICK * times.map(str::parse::<u32>).sum::<Result<u32, _>>()?)
    }

    fn proc_file(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(format!("/proc/{}/{name}", self.child.id()))?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
