//! How far out an address lies.

use std::net::{IpAddr, Ipv4Addr};

/// Who can reach an address, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Reach {
    /// This machine, or the link that it is on, where a cloud keeps its credentials.
    Local,
    /// A network behind the internet's edge.
    Private,
    /// Anyone.
    Public,
}

impl Reach {
    /// That of `address`, or of the IPv4 address that it carries.
    pub fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(v4) => Self::of_v4(v4),
            IpAddr::V6(v6) => match v6.segments() {
                // NAT64 and 6to4.
                [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                    Self::of_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
                }
                [first, ..] if first & 0xe000 == 0x2000 => Self::Public,
                [0, ..] => Self::Local,
                _ if v6.is_unicast_link_local() => Self::Local,
                _ => Self::Private,
            },
        }
    }

    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            [0 | 127, ..] | [169, 254, ..] => Self::Local,
            // Carrier-grade NAT, protocol assignments, benchmarking, multicast and reserved.
            [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..] => {
                Self::Private
            }
            _ if address.is_private() => Self::Private,
            _ => Self::Public,
        }
    }
}

#[cfg(test)]
mod tests;
