//! The key files that `bursar wallet new` and `solana-keygen` write.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::{fmt, fs};

use async_trait::async_trait;
use errors_core::{ErrorCode, Result, ToolChainError};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::{Keypair, Signature};
use zeroize::Zeroizing;

use crate::Signer;

const KEY_BYTES: usize = 64;
/// Room for a key with each number on its own indented line, many times over.
const MAX_FILE_BYTES: usize = 16 * 1024;

/// A wallet whose key is in a `solana-keygen` file: a JSON array of 64 bytes.
pub struct KeyFile {
    keypair: Keypair,
    readable_by_others: bool,
}

/// No variant quotes the file, since any part of it may be part of a key.
#[derive(Debug, thiserror::Error)]
enum Flaw {
    #[error("the file does not exist")]
    Missing,
    #[error("the file cannot be read ({0})")]
    Unreadable(io::ErrorKind),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("the file is larger than {MAX_FILE_BYTES} bytes")]
    TooLarge,
    #[error("the file is not a JSON array of numbers from 0 to 255")]
    NotBytes,
    #[error("the file holds {0} numbers, and a key has {KEY_BYTES}")]
    WrongLength(usize),
    #[error("the public half of the key does not match the secret half")]
    Mismatched,
}

impl KeyFile {
    /// Reads the key, and logs a warning if other users of the machine can read it too.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let key = Self::load(path).map_err(|flaw| flaw.at(path))?;
        if key.readable_by_others {
            tracing::warn!(
                wallet = ?file_name(path),
                "other users can read the wallet's key file; restrict it with `chmod 600`"
            );
        }
        Ok(key)
    }

    /// Whether the file's permissions let anyone but its owner read it.
    pub fn readable_by_others(&self) -> bool {
        self.readable_by_others
    }

    /// Whether `path` looks like a secret key that was pasted where its file's path belongs.
    pub fn is_key_in_place_of_path(path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.trim_start().starts_with('[') && name.matches(',').count() > 8
            || name.trim().parse::<Signature>().is_ok()
    }

    fn load(path: &Path) -> Result<Self, Flaw> {
        // Opening a named pipe would block, so look before opening.
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(Flaw::NotAFile);
        }
        // Sized up front: growing would leave copies of the key in freed memory.
        let mut text = Zeroizing::new(Vec::with_capacity(MAX_FILE_BYTES + 1));
        File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut text)?;
        if text.len() > MAX_FILE_BYTES {
            return Err(Flaw::TooLarge);
        }
        let json = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let bytes: Zeroizing<Vec<u8>> =
            Zeroizing::new(serde_json::from_slice(json).map_err(|_| Flaw::NotBytes)?);
        if bytes.len() != KEY_BYTES {
            return Err(Flaw::WrongLength(bytes.len()));
        }
        let keypair = Keypair::try_from(bytes.as_slice()).map_err(|_| Flaw::Mismatched)?;
        Ok(Self { keypair, readable_by_others: others_can_read(&metadata) })
    }
}

#[cfg(unix)]
fn others_can_read(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o044 != 0
}

#[cfg(not(unix))]
fn others_can_read(_: &Metadata) -> bool {
    false
}

/// The last part of the path, unless that is a secret.
fn file_name(path: &Path) -> String {
    if KeyFile::is_key_in_place_of_path(path) {
        return "[redacted]".to_owned();
    }
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl From<io::Error> for Flaw {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            kind => Self::Unreadable(kind),
        }
    }
}

impl Flaw {
    fn at(self, path: &Path) -> ToolChainError {
        let name = file_name(path);
        ToolChainError::new(
            ErrorCode::InvalidWallet,
            format!("The wallet `{name}` cannot be used: {self}"),
        )
        .with_detail("wallet_path", name)
        .with_detail("reason", self.to_string())
        .with_hint(
            "Ask the operator to set `wallet` to the path of a key file, which \
             `bursar wallet new` makes. Tools that do not use the wallet still work.",
        )
    }
}

#[async_trait]
impl Signer for KeyFile {
    fn address(&self) -> Pubkey {
        self.keypair.address()
    }

    async fn sign(&self, message: &[u8]) -> Result<Signature> {
        self.keypair.sign(message).await
    }
}

impl fmt::Debug for KeyFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyFile").field("address", &self.address()).finish_non_exhaustive()
    }
}
