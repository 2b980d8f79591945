//! How large a chain and a call may be. Those that a primitive needs to know are public.

use std::time::Duration;

#[doc(hidden)]
pub use crate::json::values as json_values;

/// The most manifests in one chain.
pub(crate) const CHAIN_LINKS: usize = 16;

/// The most bytes in a call's arguments, written as JSON.
pub(crate) const ARGUMENT_BYTES: usize = 2 * 1024 * 1024;

/// The most validation errors in one failure. `details.more_problems` counts any others.
pub(crate) const PROBLEMS: usize = 100;

/// How long a call may take, unless its [primitive](crate::Primitive::time_limit) says otherwise.
pub const CALL_TIME: Duration = Duration::from_secs(25);

/// How long after its deadline a primitive may still give its own, better informed, answer.
pub const GRACE: Duration = Duration::from_secs(2);

/// How long a call of a tool with steps may take, unless it sets `timeout`. Hosts wait a minute.
pub(crate) const STEPS_TIME: Duration = Duration::from_secs(50);

/// The most steps in one tool.
pub(crate) const STEPS: usize = 50;

/// How deep tools with steps may call one another.
pub(crate) const STEPS_DEPTH: usize = 8;

/// The most items of a `for_each` that does not set `max_items`, and the most that it may set.
pub(crate) const ITEMS: usize = 100;
pub(crate) const MOST_ITEMS: usize = 1000;

/// The most bytes in the outputs of one run's steps, written as JSON.
pub(crate) const RUN_BYTES: usize = 16 * 1024 * 1024;

/// The most bytes kept of a program's stdout, and of its stderr.
pub(crate) const OUTPUT_BYTES: usize = 1024 * 1024;

/// The most characters of a program's stdout, and of its stderr, in an error.
pub(crate) const OUTPUT_EXCERPT_CHARS: usize = 2000;

/// The most bytes in a URL.
pub(crate) const URL_BYTES: usize = 32 * 1024;

/// The most headers in a request.
pub(crate) const HEADERS: usize = 100;

/// The most redirects that one attempt follows.
pub(crate) const REDIRECTS: usize = 10;

/// The most bytes, after decompression, in an HTTP body, in one event, and in the events returned.
pub const RESPONSE_BYTES: usize = 16 * 1024 * 1024;

/// A body of up to this many bytes is read at once, whatever other calls hold.
pub(crate) const SMALL_REPLY_BYTES: usize = 256 * 1024;

/// The most bytes in the larger bodies that calls hold at once. Others wait for their turn.
pub(crate) const LARGE_REPLIES_BYTES: usize = 3 * RESPONSE_BYTES;

/// A reply that may be given only once is written to a temporary file in parts of this many bytes.
pub(crate) const SPOOL_PART_BYTES: usize = 1024 * 1024;

/// The most bytes of such replies that are read back into memory at once.
pub(crate) const SPOOLED_REPLIES_BYTES: u32 = 64 * 1024 * 1024;

/// The most values in a JSON body that is parsed, and in the events returned. A map counts as four.
pub(crate) const JSON_VALUES: usize = 1_000_000;

/// The most bytes in an event stream.
pub(crate) const STREAM_BYTES: usize = 256 * 1024 * 1024;

/// The most events returned from a stream, unless its `max_size` says otherwise.
pub(crate) const RETURNED_EVENTS: usize = 10_000;

/// The most characters of an HTTP body in an error.
pub(crate) const BODY_EXCERPT_CHARS: usize = 1000;
