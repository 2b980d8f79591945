//! What only a node or the signer can tell: balances, and whether they work.

use std::time::Duration;

use errors_core::{Result, ToolChainError};
use maud::{Markup, html};
use payments::Operator;
use policy::Amount;
use wallet::Health;

use crate::app::latest::Latest;
use crate::app::show::{badge, money, prose, text};

const BALANCE_LIFETIME: Duration = Duration::from_secs(10);
/// A check costs several requests of each endpoint, and a signature of the signer.
const HEALTH_LIFETIME: Duration = Duration::from_secs(60);
/// Nodes that are asked at the same moment differ by a few slots.
const NOTABLE_LAG: u64 = 32;

#[derive(Default)]
pub(in crate::app) struct Probes {
    balances: Latest<Vec<Amount>>,
    endpoints: Latest<Vec<Health>>,
    signer: Latest<String>,
}

/// `None` is a question that has no answer yet.
pub(super) struct Readings {
    balances: Option<Result<Vec<Amount>>>,
    endpoints: Option<Result<Vec<Health>>>,
    signer: Option<Result<String>>,
}

impl Probes {
    pub(super) async fn read(&self, operator: &Operator) -> Readings {
        let [one, two, three] = [(); 3].map(|()| operator.clone());
        let (balances, endpoints, signer) = tokio::join!(
            self.balances.get(BALANCE_LIFETIME, async move { one.holdings().await }),
            self.endpoints.get(HEALTH_LIFETIME, async move { two.endpoint_health().await }),
            self.signer.get(HEALTH_LIFETIME, async move { three.check_signer().await }),
        );
        Readings { balances, endpoints, signer }
    }
}

impl Readings {
    pub(super) fn balances(&self) -> Markup {
        let tile = |label: &str, content: Markup| {
            html! { div.card.tile { span.muted { (label) } (content) } }
        };
        html! {
            @match &self.balances {
                Some(Ok(amounts)) => @for amount in amounts {
                    @let label = format!("{} balance", amount.asset().symbol());
                    (tile(&label, html! { strong { (money(amount)) } }))
                },
                Some(Err(error)) => (tile("Balances", html! {
                    strong { "Unknown" } span.muted.small { (prose(&error.message)) }
                })),
                None => (tile("Balances", html! { strong.muted { "Checking…" } })),
            }
        }
    }

    pub(super) fn health(&self) -> Markup {
        let checking = |name| row(name, ("Checking…", "plain"), "It has not answered yet.");
        html! {
            ul.rows {
                @match &self.endpoints {
                    Some(Ok(endpoints)) => @for health in endpoints { (endpoint(health)) },
                    Some(Err(error)) => (failing("Endpoints", error)),
                    None => (checking("Endpoints")),
                }
                @match &self.signer {
                    Some(Ok(service)) => (row("Signer", ("Ready", "good"), match service.as_str() {
                        "local" => "The key is on this server",
                        service => service,
                    })),
                    Some(Err(error)) => (failing("Signer", error)),
                    None => (checking("Signer")),
                }
            }
        }
    }
}

fn endpoint(Health { via, latency, vitals, .. }: &Health) -> Markup {
    let name = format!("Endpoint {}", via.name);
    let vitals = match vitals {
        Ok(vitals) => vitals,
        Err(error) => return failing(&name, error),
    };
    if let Some(error) = vitals.wrong_network.as_ref().or(vitals.unhealthy.as_ref()) {
        failing(&name, error)
    } else if vitals.lag >= NOTABLE_LAG {
        row(&name, ("Behind", "warn"), &format!("{} slots behind the best endpoint", vitals.lag))
    } else if vitals.no_history.is_some() || vitals.first_available_block.is_none() {
        row(&name, ("No history", "warn"), "It cannot prove that a lost transaction is dead.")
    } else {
        let detail = format!("{} answered in {} ms", via.endpoint, latency.as_millis());
        row(&name, ("Healthy", "good"), &detail)
    }
}

fn failing(name: &str, error: &ToolChainError) -> Markup {
    row(name, ("Failing", "bad"), &error.message)
}

fn row(name: &str, verdict: (&str, &str), detail: &str) -> Markup {
    html! { li { div.between { (text(name)) (badge(verdict)) } p.muted.small { (prose(detail)) } } }
}
