//! Messages as lines of JSON.
//!
//! rmcp's own writer checks its buffer's room for each token, which is a tenth of a quick call.

use std::io;

use bytes::{Bytes, BytesMut};
use rmcp::model::ServerJsonRpcMessage;
use tokio::io::{AsyncWrite, AsyncWriteExt};

pub(crate) struct Output<W> {
    writer: W,
    /// The rest of a line whose `send` was dropped. It goes out before the next.
    unwritten: BytesMut,
}

impl<W: AsyncWrite + Unpin> Output<W> {
    pub(crate) fn new(writer: W) -> Self {
        Self { writer, unwritten: BytesMut::new() }
    }

    /// Safe to cancel.
    pub(crate) async fn send(&mut self, message: ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = Vec::with_capacity(1024);
        serde_json::to_writer(&mut line, &message)?;
        line.push(b'\n');
        drop(message);
        self.unwritten.unsplit(Bytes::from(line).into());
        self.writer.write_all_buf(&mut self.unwritten).await?;
        self.unwritten = BytesMut::new();
        self.writer.flush().await
    }
}
