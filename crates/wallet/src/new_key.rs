//! Writing a new key file.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::path::Path;

use solana_sdk::signature::Keypair;
use zeroize::Zeroizing;

use crate::KeyFile;

/// 64 numbers of up to three digits, with their commas and brackets.
const MAX_TEXT_BYTES: usize = 64 * 4 + 1;

impl KeyFile {
    /// Writes `keypair` to a new file that only its owner can read, and nobody can write. Missing
    /// folders are created. The file appears whole or not at all, and is on disk when this returns.
    ///
    /// Fails with [`io::ErrorKind::AlreadyExists`] if anything has that name, even a broken link.
    pub fn create(path: impl AsRef<Path>, keypair: &Keypair) -> io::Result<()> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().ok_or(io::ErrorKind::AlreadyExists)?;
        let new_folders = folder.ancestors().take_while(|it| !it.exists()).count();

        let (mut folders, mut draft) = (DirBuilder::new(), tempfile::Builder::new());
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
            folders.mode(0o700);
            draft.permissions(PermissionsExt::from_mode(0o400));
        }
        folders.recursive(true).create(folder).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => io::ErrorKind::NotADirectory.into(),
            _ => error,
        })?;

        // Sized up front: growing would leave copies of the key in freed memory.
        let mut text = Zeroizing::new(Vec::with_capacity(MAX_TEXT_BYTES));
        serde_json::to_writer(&mut *text, Zeroizing::new(keypair.to_bytes()).as_slice())?;
        let mut draft = draft.prefix(".new-key-").tempfile_in(folder)?;
        draft.write_all(&text)?;
        draft.as_file().sync_all()?;
        draft.persist_noclobber(&path)?;

        // A name is on disk only once the folder that holds it is.
        if cfg!(unix) {
            for folder in folder.ancestors().take(new_folders + 1) {
                std::fs::File::open(folder)?.sync_all()?;
            }
        }
        Ok(())
    }
}
