//! The hosts that purchases may reach.

use std::net::{IpAddr, Ipv4Addr};

use errors_core::{ErrorCode, ToolChainError, excerpt};

use crate::Policy;
use crate::scope::fits;

pub(crate) const RULE: &str = "host_not_allowed";

impl Policy {
    /// Whether `hosts.allow` covers `host`, which resolves to `address` if that is known.
    pub(crate) fn allows_host(&self, host: &str, address: Option<IpAddr>) -> bool {
        let host = host.trim_end_matches('.').trim_matches(['[', ']']);
        let is_local = fits("localhost", host) || fits("*.localhost", host);
        let is_public = !is_local && address.or(host.parse().ok()).is_none_or(is_public);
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

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => is_public_v4(v4),
        IpAddr::V6(v6) => match v6.segments() {
            // NAT64 and 6to4 carry an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
            }
            [first, ..] => first & 0xe000 == 0x2000,
        },
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // This network, carrier-grade NAT, protocol assignments, benchmarking, multicast and reserved.
    let is_special = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    !(is_special || address.is_private() || address.is_loopback() || address.is_link_local())
}

#[cfg(test)]
mod tests {
    use crate::{Assets, Policy};

    #[test]
    fn a_wildcard_never_leads_inside() {
        let allows = |pattern: &str, host, address: &str| {
            let text = format!("{{limits: [], hosts: {{allow: ['{pattern}']}}}}");
            let policy = Policy::parse("p", &text, &Assets::default()).unwrap();
            policy.allows_host(host, address.parse().ok())
        };
        let cases = [
            ("API.example.com", "api.Example.com.", "", true),
            ("*.example.org", "a.b.example.org", "203.0.113.9", true),
            ("*.example.org", "example.org", "", false),
            ("*.example.org", "badexample.org", "", false),
            ("*.example.org", "a.example.org", "10.0.0.1", false),
            ("*.example.org", "a.example.org", "::ffff:127.0.0.1", false),
            ("*", "[::1]", "", false),
            ("*", "localhost", "", false),
            ("*", "100.64.0.1", "", false),
            ("*", "a.example.org", "64:ff9b::c0a8:1", false),
            ("127.0.0.1", "127.0.0.1", "127.0.0.1", true),
        ];
        for (pattern, host, address, expected) in cases {
            assert_eq!(allows(pattern, host, address), expected, "{pattern} {host} {address}");
        }
    }
}
