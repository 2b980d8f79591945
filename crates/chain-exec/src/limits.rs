//! How large a chain and a call may be. Files are bounded by [`config_file::limits`].

use std::time::Duration;

/// The most manifests in one chain.
pub const CHAIN_LINKS: usize = 16;

/// The most bytes in a call's arguments, written as JSON.
pub const ARGUMENT_BYTES: usize = 2 * 1024 * 1024;

/// The most validation errors in one failure. `details.more_problems` counts any others.
pub const PROBLEMS: usize = 100;

/// How long a call may take, unless its [primitive](crate::Primitive::time_limit) says otherwise.
pub const CALL_TIME: Duration = Duration::from_secs(25);

/// How long after its deadline a primitive may still give its own, better informed, answer.
pub const GRACE: Duration = Duration::from_secs(2);
