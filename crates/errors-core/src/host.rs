//! Whether a host is this machine, and how far out an address lies.
//!
//! A name does not always tell, so there are two questions. Ask the one whose wrong answer is
//! harmless. Each takes the host as a parsed URL gives it: in lower case, with an address in its
//! usual form.

mod reach;

use std::net::IpAddr;

pub use self::reach::Reach;

/// Whether `host` is this machine on every system, so that what is sent to it crosses no network.
pub fn is_loopback(host: &str) -> bool {
    address(host).map_or(host == "localhost", |address| address.is_loopback())
}

/// Whether `host` is this machine on some system, so that no proxy should be asked for it, and no
/// stranger may redirect to it.
pub fn may_be_loopback(host: &str) -> bool {
    match address(host) {
        Some(address) => address.is_loopback() || address.is_unspecified(),
        None => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    }
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok().map(|it: IpAddr| it.to_canonical())
}

#[cfg(test)]
mod tests;
