//! A reply that may be given only once, such as one that was paid for. It cannot wait for memory, so
//! a large body goes to a temporary file as it arrives, and waits there.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::Arc;

use errors_core::{ErrorCode, Result, ToolChainError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;

use super::reply::Reply;
use crate::limits::{SPOOL_PART_BYTES, SPOOLED_REPLIES_BYTES};

/// A reply that has been received, with the start of a large body on disk.
#[derive(Debug)]
pub struct Received {
    /// Its body is only what follows the part on disk.
    pub head: Reply,
    /// Has no name, so it goes when it is closed.
    file: Option<File>,
    bytes_on_disk: usize,
    /// After a failure of the file, the rest stays in memory.
    has_failed: bool,
    memory: Arc<Semaphore>,
}

impl Received {
    pub(super) fn new(head: Reply, memory: Arc<Semaphore>) -> Self {
        Self { head, file: None, bytes_on_disk: 0, has_failed: false, memory }
    }

    /// How much of the body has been received.
    pub fn bytes(&self) -> usize {
        self.bytes_on_disk + self.head.body.len()
    }

    /// The reply, unless part of it is on disk.
    pub fn in_memory(&self) -> Option<&Reply> {
        (self.bytes_on_disk == 0).then_some(&self.head)
    }

    pub(super) async fn push(mut self, chunk: &[u8]) -> io::Result<Self> {
        self.head.body.extend_from_slice(chunk);
        if self.has_failed || self.head.body.len() < SPOOL_PART_BYTES {
            return Ok(self);
        }
        let writing = spawn_blocking(move || {
            self.has_failed = self.write_part().is_err();
            self
        });
        Ok(writing.await?)
    }

    fn write_part(&mut self) -> io::Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        self.file.insert(file).write_all(&self.head.body)?;
        self.bytes_on_disk += self.head.body.len();
        self.head.body.clear();
        Ok(())
    }

    /// The whole reply, once there is room for it. The room is kept until the permit is dropped.
    pub async fn load(self) -> Result<(Reply, Option<OwnedSemaphorePermit>)> {
        let bytes = self.bytes();
        let Self { head, file: Some(mut file), bytes_on_disk, memory, .. } = self else {
            return Ok((self.head, None));
        };
        let share = u32::try_from(bytes).unwrap_or(u32::MAX).min(SPOOLED_REPLIES_BYTES);
        let room = memory.acquire_many_owned(share).await.ok();
        let reading = spawn_blocking(move || {
            let mut body = Vec::with_capacity(bytes);
            file.rewind()?;
            file.take(bytes_on_disk as u64).read_to_end(&mut body)?;
            body.extend_from_slice(&head.body);
            Ok((Reply { body, ..head }, room))
        });
        reading.await.map_err(io::Error::from).flatten().map_err(unread)
    }
}

pub(super) fn unread(error: io::Error) -> ToolChainError {
    let message = "A reply was received, and could not be read back from its temporary file";
    ToolChainError::new(ErrorCode::StorageError, message)
        .with_detail("reason", error.kind().to_string())
        .with_source(error)
}

impl From<Reply> for Received {
    fn from(reply: Reply) -> Self {
        Self::new(reply, Arc::new(Semaphore::new(0)))
    }
}
