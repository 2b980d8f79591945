//! The keys of a config, and which of them go together.

use config_file::pointer;

use crate::{Draft, Finding};

pub(super) const URL_KEYS: [&str; 6] =
    ["auth", "ca_file", "connect_timeout", "headers", "query", "url"];
pub(super) const PROGRAM_KEYS: [&str; 4] = ["args", "command", "cwd", "env"];
/// Those that are about one call, and not about its server.
pub(super) const OWN_KEYS: [&str; 5] = ["arguments", "idempotent", "retry", "timeout", "tool"];

pub(super) fn has(config: Draft<'_>, key: &str) -> bool {
    config.varies(&pointer("", key)) || !config.fixed()[key].is_null()
}

pub(super) fn of_keys(config: Draft<'_>) -> Vec<Finding> {
    let mut findings = config.unknown_keys("", &[&URL_KEYS[..], &PROGRAM_KEYS, &OWN_KEYS].concat());
    let (of_the_other, help) = match has(config, "command") {
        true => (&URL_KEYS[..], "it is for a server at a `url`, and this one has a `command`"),
        false => (&PROGRAM_KEYS[..], "it is for a server that a `command` starts"),
    };
    let unread = of_the_other.iter().filter(|key| has(config, key));
    findings
        .extend(unread.map(|key| Finding::error(pointer("", key), "would not be read").help(help)));
    findings
}
