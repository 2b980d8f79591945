//! Each RPC endpoint: whether it answers, serves the right network, keeps up and has history.

use payments::Resources;
use runtime::settings::Settings;
use runtime::wiring::App;
use serde_json::json;
use wallet::{Cluster, Health, Vitals};

use super::{Finding, Verdict};

const CHECK: &str = "rpc";
/// Nodes that are asked at the same moment differ by a few slots.
const NOTABLE_LAG: u64 = 32;
/// A blockhash from a node this far behind has expired already.
const FATAL_LAG: u64 = 150;

/// Also gives the cluster with a sound endpoint first, if it has one.
pub(super) async fn check(app: &App, is_configured: bool) -> (Vec<Finding>, Option<Cluster>) {
    let Settings { rpc, network, .. } = &*app.settings;
    if !is_configured && rpc.is_empty() && network.value.default_rpc_url().is_some() {
        let summary = "No endpoint could be read from the config";
        return (vec![Finding::new(Verdict::Skipped, CHECK, summary)], None);
    }
    let cluster = match app.resources.cluster().await {
        Ok(cluster) => cluster,
        Err(error) if runtime::trust::is_refusal(&error) => {
            return (vec![Finding::new(Verdict::Skipped, CHECK, "Needs a trusted config")], None);
        }
        Err(error) => return (vec![Finding::failed(CHECK, &error)], None),
    };
    let all = cluster.health().await;
    let findings: Vec<_> = all.iter().map(|health| judge(health, &app.settings)).collect();
    let sound = all.iter().zip(&findings).find(|(_, found)| found.verdict != Verdict::Failure);
    let cluster = sound.and_then(|(health, _)| cluster.preferring(&health.via.name));
    (findings, cluster)
}

fn judge(health: &Health, settings: &Settings) -> Finding {
    let Health { via, latency, vitals, .. } = health;
    let finding = match vitals {
        Err(error) => Finding::failed(CHECK, error),
        Ok(vitals) => {
            let finding = match vitals.wrong_network.as_ref().or(vitals.unhealthy.as_ref()) {
                Some(error) => Finding::failed(CHECK, &settings.locate(error.clone())),
                None => judge_pace(health, vitals),
            };
            finding.with_details(json!({
                "genesis": vitals.genesis.to_string(), "slot": vitals.slot, "lag": vitals.lag,
            }))
        }
    };
    let latency_ms = u64::try_from(latency.as_millis()).unwrap_or(u64::MAX);
    finding.with_details(
        json!({"rpc_name": via.name, "rpc_endpoint": via.endpoint, "latency_ms": latency_ms}),
    )
}

fn judge_pace(Health { via, latency, .. }: &Health, vitals: &Vitals) -> Finding {
    let (Vitals { slot, lag, genesis, .. }, millis) = (vitals, latency.as_millis());
    let endpoint = format!("`{}` ({})", via.name, via.endpoint);
    if *lag >= NOTABLE_LAG {
        let verdict = if *lag >= FATAL_LAG { Verdict::Failure } else { Verdict::Warning };
        Finding::new(verdict, CHECK, format!("{endpoint} is {lag} slots behind the best endpoint"))
            .with_fix("Let it catch up, or move it down the list under `rpc`.")
    } else if vitals.first_available_block.is_none() {
        Finding::new(
            Verdict::Warning,
            CHECK,
            format!("{endpoint} does not say how far back it remembers"),
        )
        .with_fix(
            "It cannot prove that a lost transaction is dead. List an endpoint that answers \
                 `getFirstAvailableBlock` under `rpc`.",
        )
    } else if let Some(error) = &vitals.no_history {
        Finding::new(Verdict::Warning, CHECK, format!("{endpoint} does not serve history"))
            .with_note(error.message.clone())
            .with_fix(
                "Nothing is signed unless some endpoint does. List one \
                 that serves `getSignaturesForAddress` and transaction history under `rpc`.",
            )
    } else {
        let summary = format!("{endpoint} is healthy: {millis} ms, slot {slot}, {lag} behind");
        Finding::new(Verdict::Ok, CHECK, summary).with_note(format!("Genesis {genesis}"))
    }
}
