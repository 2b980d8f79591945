//! Whether a URL leads to this machine, and how far out an address lies.
//!
//! The spelling does not always tell, so there are two questions. Ask the one whose wrong answer is
//! harmless.
//!
//! ```
//! let url = "http://seller.localhost:8402".parse()?;
//! assert!(loopback::is_possible(&url));
//! assert!(!loopback::is_certain(&url));
//! # Ok::<(), url::ParseError>(())
//! ```

mod reach;

use url::{Host, Url};

pub use self::reach::Reach;

/// Whether `url` leads here on every system, so that what is sent to it crosses no network.
pub fn is_certain(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// Whether `url` leads here on some system, so that no proxy should be asked for it, and no
/// stranger may redirect to it.
pub fn is_possible(url: &Url) -> bool {
    is_certain(url)
        || match url.host() {
            Some(Host::Ipv4(address)) => address.is_unspecified(),
            Some(Host::Ipv6(address)) => address.to_canonical().is_unspecified(),
            Some(Host::Domain(name)) => {
                name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
            }
            None => false,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_each_spelling() {
        let certain = ["127.0.0.1", "127.9.9.9", "0x7f.1", "[::1]", "[::ffff:7f00:1]", "LocalHost"];
        let possible = ["0.0.0.0", "[::]", "[::ffff:0:0]", "localhost.", "shop.localhost"];
        let elsewhere = ["192.0.2.1", "[2001:db8::1]", "localhost.example.com", "notlocalhost"];
        for (hosts, expected) in
            [(&certain[..], (true, true)), (&possible, (false, true)), (&elsewhere, (false, false))]
        {
            for host in hosts {
                let url = Url::parse(&format!("http://{host}:8402/")).unwrap();
                assert_eq!((is_certain(&url), is_possible(&url)), expected, "{host}");
            }
        }
    }
}
