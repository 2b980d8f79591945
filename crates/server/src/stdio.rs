//! This process's standard input and output, as async streams.
//!
//! tokio's own hand each read and write to another thread, and those hand-overs are a large part of
//! a quick call. An MCP client gives us pipes or sockets, which the runtime can poll instead. That
//! makes our ends of them non-blocking. A terminal or a file is left to tokio.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) type Input = Box<dyn AsyncRead + Send + Unpin>;
pub(crate) type Output = Box<dyn AsyncWrite + Send + Unpin>;

#[cfg(not(unix))]
pub(crate) fn streams() -> io::Result<(Input, Output)> {
    Ok((Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())))
}

#[cfg(unix)]
pub(crate) fn streams() -> io::Result<(Input, Output)> {
    use std::fs::File;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::fs::FileTypeExt;

    use tokio::net::unix::pipe::{Receiver, Sender};

    let socket = |file: File| {
        let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
        socket.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(socket)
    };
    let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let input: Input = match stdin.metadata()?.file_type() {
        kind if kind.is_fifo() => Box::new(Receiver::from_file(stdin)?),
        kind if kind.is_socket() => Box::new(socket(stdin)?),
        _ => Box::new(tokio::io::stdin()),
    };
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let output: Output = match stdout.metadata()?.file_type() {
        kind if kind.is_fifo() => Box::new(Sender::from_file(stdout)?),
        kind if kind.is_socket() => Box::new(socket(stdout)?),
        _ => Box::new(tokio::io::stdout()),
    };
    Ok((input, output))
}
