//! Who has a folder's cluster open, so that it is never removed from under them.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::Path,
};

use crate::{SandboxError, format::FILE_NAME};

/// Never deleted: a process that waits for it would else lock a file that nobody else can see.
const LOCK_NAME: &str = "tenants.lock";

/// A share in a folder's cluster. The system ends it with the process, however that ends.
pub(crate) struct SharedLock {
    _lock: File,
}

/// A folder whose cluster was removed. Whoever opens it waits until this is dropped.
#[derive(Debug)]
pub struct ExclusiveLock {
    _lock: File,
}

impl SharedLock {
    pub(crate) fn begin(dir: &Path) -> Result<Self, SandboxError> {
        let lock = lock_file(dir)?;
        lock.lock_shared()?;
        Ok(Self { _lock: lock })
    }
}

fn lock_file(dir: &Path) -> io::Result<File> {
    fs::create_dir_all(dir)?;
    File::options().read(true).append(true).create(true).open(dir.join(LOCK_NAME))
}

impl ExclusiveLock {
    pub(crate) fn remove(dir: impl AsRef<Path>) -> Result<Self, SandboxError> {
        let lock = lock_file(dir.as_ref())?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => SandboxError::InUse,
            TryLockError::Error(error) => error.into(),
        })?;
        // The database first: without its log it would pass for an earlier state of the cluster.
        for suffix in ["", "-wal", "-shm", "-journal"] {
            match fs::remove_file(dir.as_ref().join(format!("{FILE_NAME}{suffix}"))) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        Ok(Self { _lock: lock })
    }
}
