//! Keeping requests to the hosts that the policy allows.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use chain_exec::http::Guard;
use errors_core::Result;

use crate::Resources;

pub(crate) struct Hosts(pub(crate) Arc<dyn Resources>);

impl Guard for Hosts {
    fn admit(&self, host: &str, address: Option<IpAddr>) -> Result<()> {
        self.0.policy()?.admit_host(host, address)
    }

    /// The policy covers a host that it names in full even on this machine, and so anywhere.
    fn admits_any_address(&self, host: &str) -> bool {
        self.admit(host, Some(Ipv4Addr::LOCALHOST.into())).is_ok()
    }
}
