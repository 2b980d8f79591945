//! One run of a program, from its start until nothing is left of it.

use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures::FutureExt;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, Command};
use tokio::time::{sleep_until, timeout};

use super::output::Output;
use super::plan::Plan;
use crate::CallContext;

/// How long the pipes may stay open after the program has ended, for a filter such as `tee`.
const LINGER: Duration = Duration::from_millis(500);

pub(super) struct Run {
    pub(super) ending: Ending,
    pub(super) stdout: Output,
    pub(super) stderr: Output,
}

pub(super) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
    /// The system would not say how it ended.
    Lost(io::Error),
}

/// An error means that the program never started.
pub(super) async fn run(plan: &Plan, call: &CallContext) -> io::Result<Run> {
    let mut group = Group::start(plan, Grace::None)?;
    let child = &mut group.leader;
    let (stdin, out_pipe, err_pipe) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (mut stdout, mut stderr) = (Output::default(), Output::default());
    let ending = {
        let feed = feed(stdin, plan.input.as_deref().unwrap_or_default());
        let pipes = futures::future::join3(feed, stdout.fill(out_pipe), stderr.fill(err_pipe));
        let mut pipes = pin!(futures::future::maybe_done(pipes));
        let ending = tokio::select! {
            biased;
            status = group.leader.wait() => status.map_or_else(Ending::Lost, Ending::Exited),
            () = call.cancellation().cancelled() => Ending::Cancelled,
            () = call.stopping.cancelled() => Ending::Cancelled,
            () = sleep_until(call.deadline()) => Ending::TimedOut,
            // Closed pipes are not the end: the program may still be working.
            never = pipes.as_mut().then(|()| std::future::pending()) => never,
        };
        if !matches!(ending, Ending::Exited(_)) {
            group.kill();
        }
        // A descendant can hold the pipes for ever. What was read by then is the output.
        let _ = timeout(LINGER, futures::future::join(pipes, group.leader.wait())).await;
        ending
    };
    Ok(Run { ending, stdout, stderr })
}

async fn feed(stdin: Option<ChildStdin>, input: &str) {
    if let Some(mut stdin) = stdin {
        // A program need not read all of its input. Its exit status says whether it failed.
        let _ = stdin.write_all(input.as_bytes()).await;
    }
}

/// A program and its descendants. Dropping it kills them all.
pub(super) struct Group {
    pub(super) leader: Child,
    /// The leader's id, which the group keeps after the leader has gone. `None` once killed or released.
    id: Option<u32>,
    watchdog: Option<Child>,
}

/// How a group ends once this process has let go of it, or is gone.
#[derive(Clone, Copy)]
pub(super) enum Grace {
    /// It is killed at once.
    None,
    /// It gets SIGTERM after one second, and is killed after two.
    ToShutDown,
}

impl Group {
    pub(super) fn start(plan: &Plan, grace: Grace) -> io::Result<Self> {
        let mut command = Command::new(&plan.program);
        command.args(&plan.args).env_clear().envs(&plan.env).current_dir(&plan.cwd);
        command.stdin(if plan.input.is_some() { Stdio::piped() } else { Stdio::null() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        command.process_group(0);
        let leader = command.spawn()?;
        let watchdog = leader.id().and_then(|id| watchdog(id, grace));
        Ok(Self { id: leader.id(), watchdog, leader })
    }

    /// Leaves the end of the group to its watchdog, if it has one.
    pub(super) fn release(mut self) {
        self.id = self.id.filter(|_| self.watchdog.is_none());
    }

    /// Either signal fails only when there is nothing left to kill.
    fn kill(&mut self) {
        let Some(id) = self.id.take() else { return };
        #[cfg(unix)]
        if let Ok(id) = i32::try_from(id) {
            use nix::sys::signal::{Signal, killpg};
            let _ = killpg(nix::unistd::Pid::from_raw(id), Signal::SIGKILL);
        }
        let _ = self.leader.start_kill();
    }
}

/// A member of the group that kills it once this process is gone, as after a SIGKILL. It learns of
/// that from the end of its stdin. `None` on a system with no shell.
#[cfg(unix)]
fn watchdog(group: u32, grace: Grace) -> Option<Child> {
    let script = match grace {
        Grace::None => "trap '' HUP INT TERM; read _; kill -KILL 0",
        Grace::ToShutDown => {
            "trap '' HUP INT TERM; read _; sleep 1; kill -TERM 0; sleep 1; kill -KILL 0"
        }
    };
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).env_clear();
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.process_group(i32::try_from(group).ok()?).spawn().ok()
}

#[cfg(not(unix))]
fn watchdog(_: u32, _: Grace) -> Option<Child> {
    None
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
