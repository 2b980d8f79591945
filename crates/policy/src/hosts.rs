//! The hosts that purchases may reach.

use std::net::IpAddr;

use errors_core::host::Reach;
use errors_core::{ErrorCode, ToolChainError, excerpt};

use crate::Policy;
use crate::scope::fits;

pub(crate) const RULE: &str = "host_not_allowed";

impl Policy {
    /// Whether `hosts.allow` covers `host`, which resolves to `address` if that is known.
    pub(crate) fn allows_host(&self, host: &str, address: Option<IpAddr>) -> bool {
        let host = host.trim_end_matches('.').trim_matches(['[', ']']);
        let is_local = fits("localhost", host) || fits("*.localhost", host);
        let address = address.or(host.parse().ok());
        let is_public = !is_local && address.is_none_or(|it| Reach::of(it) == Reach::Public);
        let covers =
            |pattern: &String| fits(pattern, host) && (is_public || !pattern.contains('*'));
        self.hosts.iter().any(covers)
    }

    /// Refuses with a `POLICY_VIOLATION` unless `hosts.allow` covers `host`, which resolves to
    /// `address` if that is known.
    ///
    /// A pattern with `*` covers only public addresses, so that no name under it can lead inside.
    pub fn admit_host(&self, host: &str, address: Option<IpAddr>) -> Result<(), ToolChainError> {
        if self.allows_host(host, address) {
            return Ok(());
        }
        let mut error = unlisted(host).in_file(&self.path, self.hosts_line);
        // The address is not told: it would let an agent map the operator's network.
        if self.allows_host(host, None) {
            error.message = format!("`{host}` has a private address, which no `*` pattern covers");
        }
        Err(error)
    }
}

pub(crate) fn unlisted(host: &str) -> ToolChainError {
    let host = excerpt(host, 253);
    let message = format!("`{host}` is not a host that the policy allows");
    ToolChainError::new(ErrorCode::PolicyViolation, message)
        .with_detail("policy_name", RULE)
        .with_detail("host", host)
        .with_hint("Use another source, or ask the operator to add the host to `hosts.allow`.")
}

#[cfg(test)]
mod tests;
