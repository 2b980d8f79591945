//! The limits of a hosted provider's free plan. They hold after the faults have stopped, too.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;
use solana_client::rpc_request::RpcRequest;

use crate::faults::Fault;
use crate::shared::Shared;

const MOST_ACCOUNTS: usize = 5;
const REQUESTS_A_SECOND: usize = 10;
const SENDS_A_SECOND: usize = 1;

/// When each request and each send of the last second was served.
#[derive(Default)]
pub(super) struct Plan {
    requests: Shared<VecDeque<Duration>>,
    sends: Shared<VecDeque<Duration>>,
}

impl Plan {
    /// Why the request is refused, and with which code, if it is.
    pub(super) fn refuses(
        &self,
        request: RpcRequest,
        params: &Value,
        now: Duration,
    ) -> Option<(Fault, i64)> {
        let (mut served, most) = match request {
            RpcRequest::SendTransaction => (self.sends.lock(), SENDS_A_SECOND),
            _ => (self.requests.lock(), REQUESTS_A_SECOND),
        };
        served.retain(|&at| now < at + Duration::from_secs(1));
        if served.len() >= most {
            return Some((Fault::OverQuota, 429));
        }
        served.push_back(now);
        let accounts = params[0].as_array().filter(|_| request == RpcRequest::GetMultipleAccounts);
        (accounts?.len() > MOST_ACCOUNTS).then_some((Fault::TooManyAccounts, -32615))
    }
}
