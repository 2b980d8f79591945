//! What only a node or the signer can tell: balances, and whether they work.

use errors_core::ToolChainError;
use maud::{Markup, html};
use policy::Amount;
use wallet::Health;

use crate::app::probes::Readings;
use crate::app::show::{badge, money, prose, text};

/// Nodes that are asked at the same moment differ by a few slots.
const NOTABLE_LAG: u64 = 32;

impl Readings {
    pub(super) fn balances(&self) -> Markup {
        let tile = |label: &str, content: Markup| {
            html! { div.card.tile { span.muted { (label) } (content) } }
        };
        html! {
            @match &self.balances {
                Some(Ok(amounts)) => @for amount in amounts {
                    @let asset = amount.asset();
                    @if let Some((_, allowance)) = self.allowances.iter().find(|it| it.0 == *asset) {
                        (tile(&format!("{} from the treasury", asset.symbol()), html! {
                            strong { (money(amount)) }
                            span.muted.small {
                                "It holds " (money(&Amount::new(asset.clone(), allowance.balance)))
                                ", and allows " (money(&Amount::new(asset.clone(), allowance.units))) "."
                            }
                        }))
                    } @else {
                        (tile(&format!("{} balance", asset.symbol()), html! { strong { (money(amount)) } }))
                    }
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
