//! Telling that a file is as it was, with one system call.

use std::path::Path;
use std::time::{Duration, SystemTime};

/// The coarsest step in which a file system's times advance. Two writes within one get one time.
const COARSEST_TICK: Duration = Duration::from_secs(2);

/// Which file it is, and when its content or its permissions last changed. No program can set
/// that time, as it can the time of modification.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FileStamp {
    device_and_inode: (u64, u64),
    changed: SystemTime,
}

impl FileStamp {
    /// `None` if there is no such file, or if it could still change and keep its stamp.
    pub(super) fn of(path: &Path) -> Option<Self> {
        Self::read(path).filter(|it| it.changed.elapsed().is_ok_and(|age| age > COARSEST_TICK))
    }

    #[cfg(unix)]
    fn read(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;

        let file = path.metadata().ok()?;
        let since =
            Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
        Some(Self {
            device_and_inode: (file.dev(), file.ino()),
            changed: SystemTime::UNIX_EPOCH + since,
        })
    }

    #[cfg(not(unix))]
    fn read(_: &Path) -> Option<Self> {
        None
    }
}
