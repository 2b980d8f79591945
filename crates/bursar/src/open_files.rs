//! Room for a connection to each call that is waiting.

/// Shells and MCP hosts often allow 256. macOS refuses more than this, whatever its hard limit says.
#[cfg(unix)]
const WANTED: nix::sys::resource::rlim_t = 10_240;

/// Raises the soft limit on open files, as far as the hard limit allows.
pub(crate) fn raise_limit() {
    #[cfg(unix)]
    {
        use nix::sys::resource::{Resource, getrlimit, setrlimit};

        if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE)
            && let Err(error) = setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(WANTED)), hard)
        {
            tracing::debug!(%error, "the limit on open files stays at {soft}");
        }
    }
}
