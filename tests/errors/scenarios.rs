//! The scenarios, by topic.

mod endpoints;
mod payments;
mod people;
mod purchases;
mod signers;
mod storage;
mod tool_files;
mod upstreams;

use crate::scenario::Scenario;

/// An error's `chain`, and its `failed_at.config_path`.
type Place = (&'static [&'static str], Option<&'static str>);

const PAY: Place = (&["x402_pay", "payment"], Some("builtin:x402_pay.yaml"));
const AUTHORIZE: Place =
    (&["x402_authorize_transaction", "payment"], Some("builtin:x402_authorize_transaction.yaml"));

/// The slowest topics come first, so that they overlap with the rest.
pub(crate) fn all() -> Vec<Scenario> {
    let topics = [
        endpoints::all,
        payments::all,
        purchases::all,
        signers::all,
        people::all,
        storage::all,
        upstreams::all,
        tool_files::all,
    ];
    topics.into_iter().flat_map(|topic| topic()).collect()
}
