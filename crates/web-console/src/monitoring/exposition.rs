//! The text of `/metrics`. What could not be read is left out, and never shown as zero.

use std::fmt;

use errors_core::ErrorCode;
use ledger::PaymentCounts;
use policy::Amount;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use wallet::BreakerState;

use super::Tools;
use super::sensors::Survey;

pub(super) type Labels<const N: usize> = [(&'static str, String); N];

/// The encoder writes a value as it is given, and a file's name can hold anything.
pub(super) fn label(name: &'static str, value: &str) -> (&'static str, String) {
    (name, value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

pub(super) fn text(survey: Survey, tools: Option<&Tools>) -> Result<String, fmt::Error> {
    let mut page = Page(Registry::with_prefix("bursar"));
    let checks = survey.prerequisites.iter().map(|(name, outcome)| (*name, outcome.is_ok()));
    let reads = [("counts", survey.counts.is_ok()), ("balances", survey.balances.is_ok())];
    let checks = checks.chain(reads).map(|(name, is_ok)| (name, is_ok.into()));
    page.gauges("check_ok", "1 if the check passed", "check", checks);
    if let Ok(counts) = &survey.counts {
        page.payments(&counts.payments);
        page.shared_errors(&counts.errors_this_hour);
    }
    if let Ok(balances) = &survey.balances {
        page.balances(balances);
    }
    page.breakers("rpc_breaker_state", "rpc_name", &survey.endpoints);
    if let Some((toolbox, calls)) = tools {
        page.breakers("tool_breaker_state", "tool", &toolbox.breakers());
        calls.make_room(|tool| toolbox.has_tool(tool));
        calls.register(&mut page.0);
    }
    let mut text = String::new();
    encode(&mut text, &page.0).map(|()| text)
}

struct Page(Registry);

impl Page {
    fn payments(&mut self, payment_counts: &PaymentCounts) {
        let by_status =
            payment_counts.by_status.iter().map(|(status, count)| (status.as_str(), *count));
        self.gauges("payments", "Payments in the ledger", "status", by_status);
        self.gauge(
            "oldest_unresolved_payment_age_seconds",
            "The longest that a payment has been under way, or 0 if none is",
            payment_counts.longest_under_way.unwrap_or_default().as_secs(),
        );
        self.gauge(
            "payments_in_doubt",
            "Payments that the cluster cannot decide",
            payment_counts.in_doubt,
        );
        self.gauge("frozen", "1 if all agents are frozen", payment_counts.is_frozen.into());
        self.gauge(
            "frozen_agents",
            "Agents with a freeze of their own",
            payment_counts.frozen_agents,
        );
    }

    /// Prometheus takes each new hour for a restart. A sum over the hours that are kept would fall
    /// a little as they are forgotten, and it would count all the rest again.
    fn shared_errors(&mut self, this_hour: &[(String, u64)]) {
        let family = Family::<Labels<1>, Counter>::default();
        for code in ErrorCode::ALL.iter().map(|code| code.as_str()) {
            let count = this_hour.iter().find(|(name, _)| name == code).map_or(0, |it| it.1);
            family.get_or_create(&[label("error_code", code)]).inc_by(count);
        }
        self.0.register("shared_errors", "Calls that failed this hour, on any server", family);
    }

    fn balances(&mut self, balances: &[Amount]) {
        let units = balances.iter().map(|held| (held.asset().symbol(), held.units()));
        self.gauges("wallet_balance_base_units", "What the wallet holds", "asset", units);
        let assets = balances.iter().map(Amount::asset);
        let decimals = assets.map(|asset| (asset.symbol(), asset.decimals().into()));
        self.gauges("asset_decimals", "The decimal places of an asset", "asset", decimals);
    }

    fn breakers(&mut self, name: &str, key: &'static str, breakers: &[(String, BreakerState)]) {
        let number = |state| match state {
            BreakerState::Closed => 0,
            BreakerState::HalfOpen => 1,
            BreakerState::Open => 2,
        };
        let states = breakers.iter().map(|(name, state)| (name.as_str(), number(*state)));
        self.gauges(name, "0 if closed, 1 if half open, 2 if open", key, states);
    }

    fn gauge(&mut self, name: &str, help: &str, value: u64) {
        self.0.register(name, help, ConstGauge::new(signed(value)));
    }

    fn gauges<'a>(
        &mut self,
        name: &str,
        help: &str,
        key: &'static str,
        values: impl Iterator<Item = (&'a str, u64)>,
    ) {
        let family = Family::<Labels<1>, Gauge>::default();
        for (which, value) in values {
            family.get_or_create(&[label(key, which)]).set(signed(value));
        }
        self.0.register(name, help, family);
    }
}

/// The encoder would fail the whole page on a larger number.
fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}
