//! Keeping a SQLite ledger off network file systems. Its locks and its log's index do not reach
//! another machine there, so two could each pay one key, or damage the file.

use std::path::Path;

use errors_core::{ErrorCode, Fix, Result, ToolChainError};

/// Fails if the folder of `ledger` is known to be on another machine.
pub(super) fn check(ledger: &Path) -> Result<()> {
    let folder = ledger.canonicalize().ok().or_else(|| ledger.parent()?.canonicalize().ok());
    let Some(kind) = folder.and_then(|folder| network_type(&folder)) else { return Ok(()) };
    let message =
        format!("The ledger is on a network file system ({kind}), where SQLite is not safe");
    Err(ToolChainError::new(ErrorCode::StorageError, message)
        .with_detail("reason", "network_file_system")
        .with_extension(Fix::Hint)
        .with_hint(
            "The operator must stop Bursar, move the state folder or the ledger's file to a local \
             disk, and name it with `--state-dir` or `ledger`. Machines can share a ledger on PostgreSQL.",
        ))
}

#[cfg(target_os = "linux")]
fn network_type(path: &Path) -> Option<String> {
    // As in statfs(2). The type of the number differs between machines.
    let magic = i128::from(nix::sys::statfs::statfs(path).ok()?.filesystem_type().0) & 0xffff_ffff;
    let kind = match magic {
        0x6969 => "NFS",
        0x517b | 0xfe53_4d42 | 0xff53_4d42 => "SMB",
        0x00c3_6400 => "Ceph",
        0x0bd0_0bd0 => "Lustre",
        0x5346_414f | 0x6b41_4653 => "AFS",
        0x6573_5546 => {
            return remote_fuse(&std::fs::read_to_string("/proc/self/mounts").ok()?, path);
        }
        _ => return None,
    };
    Some(kind.to_owned())
}

#[cfg(not(target_os = "linux"))]
fn network_type(_: &Path) -> Option<String> {
    None
}

/// The type of the FUSE mount that `path` is on, if it is a remote one. Many are local.
#[cfg(target_os = "linux")]
fn remote_fuse(mounts: &str, path: &Path) -> Option<String> {
    const REMOTE: [&str; 8] =
        ["ceph-fuse", "gcsfuse", "glusterfs", "gvfsd-fuse", "juicefs", "rclone", "s3fs", "sshfs"];
    let mounts = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        Some((fields.next()?.replace(r"\040", " "), fields.next()?))
    });
    let (_, kind) = mounts.filter(|it| path.starts_with(&it.0)).max_by_key(|it| it.0.len())?;
    kind.strip_prefix("fuse.").filter(|it| REMOTE.contains(it)).map(str::to_owned)
}

#[cfg(test)]
mod tests;
