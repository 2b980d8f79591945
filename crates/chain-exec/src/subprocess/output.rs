//! What a program writes, kept up to a limit.

use errors_core::Redactor;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::limits::OUTPUT_BYTES;

/// Read past the limit, so that a secret that lies across it is still recognised.
const MARGIN: usize = 64 * 1024;

#[derive(Default)]
pub(super) struct Output {
    kept: Vec<u8>,
}

pub(super) struct Text {
    pub(super) text: String,
    pub(super) is_cut: bool,
}

impl Output {
    const ROOM: usize = OUTPUT_BYTES + MARGIN;

    /// Reads to the end, so that the program never blocks. If dropped, it keeps what it has read.
    pub(super) async fn fill(&mut self, pipe: Option<impl AsyncRead + Unpin>) {
        let Some(mut pipe) = pipe else { return };
        let mut chunk = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = pipe.read(&mut chunk).await {
            self.kept.extend_from_slice(&chunk[..count.min(Self::ROOM - self.kept.len())]);
        }
    }

    /// Scrubs before it cuts, since half a secret would no longer be recognised.
    pub(super) fn text(&self, redactor: &Redactor) -> Text {
        let mut text = redactor.scrub(&String::from_utf8_lossy(&self.kept)).into_owned();
        let is_cut = self.kept.len() > OUTPUT_BYTES;
        if is_cut {
            // Scrubbing shortens the text, which can pull its ragged end inside the limit.
            let ragged = if self.kept.len() == Self::ROOM { MARGIN } else { 0 };
            let end = text.len().saturating_sub(ragged).min(OUTPUT_BYTES);
            text.truncate(text.floor_char_boundary(end));
        }
        Text { text, is_cut }
    }
}
