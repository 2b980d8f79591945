//! The wallet's key, and whether the wallet can pay fees.

use policy::{Amount, Lamports};
use runtime::settings::LOW_BALANCE;
use runtime::wiring::App;
use serde_json::json;
use wallet::{Allowance, Cluster, Pubkey};

use super::{Finding, Verdict};
use crate::terminal::shell_word;

const WALLET: &str = "wallet";
const BALANCE: &str = "balance";
const RENT_MINIMUM: u64 = 890_880;
/// What the wallet and one sequence account must keep to exist, and one signature's fee.
const LEAST: Lamports = Lamports(2 * RENT_MINIMUM + 5_000);

/// Also gives the address, if the key can be read.
pub(super) async fn wallet(app: &App) -> (Finding, Option<Pubkey>) {
    let address = match app.resources.address().await {
        Ok(address) => address,
        Err(error) => return (Finding::failed(WALLET, &error), None),
    };
    let finding = match app.settings.key_file().filter(|_| app.resources.key_is_exposed()) {
        Some(file) => Finding::new(Verdict::Warning, WALLET, address.to_string())
            .with_fix("Other users of this machine can read its key. Restrict the file:")
            .with_commands([format!("chmod 600 {}", shell_word(&file.to_string_lossy()))]),
        None if app.settings.are_overruled_by_sandbox() => {
            Finding::new(Verdict::Warning, WALLET, format!("{address}, the sandbox's own"))
                .with_fix(
                    "The wallet and RPC URLs that were given are not tried. Choose another network \
                 with --network.",
                )
        }
        None => Finding::new(Verdict::Ok, WALLET, address.to_string()),
    };
    (finding.with_details(json!({"address": address.to_string()})), Some(address))
}

pub(super) async fn balance(app: &App, cluster: Option<Cluster>, owner: Option<Pubkey>) -> Finding {
    let (Some(cluster), Some(owner)) = (cluster, owner) else {
        return Finding::new(Verdict::Skipped, BALANCE, "Needs the wallet and a sound endpoint");
    };
    let assets = Vec::from_iter(app.settings.assets.iter());
    let amounts = match payments::holdings(&cluster, owner, &assets).await {
        Ok(amounts) => amounts,
        Err(error) => return Finding::failed(BALANCE, &error),
    };
    let sol = amounts.iter().find(|it| it.asset().mint().is_none()).map_or(0, Amount::units);
    let amounts = Vec::from_iter(amounts.iter().map(Amount::to_string));
    let deposits = app.payments.operator().deposits().await.unwrap_or_default();
    let mut held = amounts.join(", ");
    if deposits.0 > 0 {
        held = format!("{held}, and {deposits} in deposits");
    }

    let allowances = match payments::allowances(&cluster, owner, &app.settings.assets).await {
        Ok(allowances) => allowances,
        Err(error) => return Finding::failed(BALANCE, &error),
    };
    let each = |units: fn(&Allowance) -> u64| {
        Amount::in_words(&Vec::from_iter(
            allowances.iter().map(|(asset, it)| Amount::new(asset.clone(), units(it))),
        ))
    };
    let treasury = cluster.treasury().map(|address| {
        let (balance, allowance) = (each(|it| it.balance), each(|it| it.units));
        held = format!("{held}. The treasury {address} holds {balance}, and allows {allowance}");
        json!({"address": address.to_string(), "balance": balance, "allowance": allowance})
    });

    let short = |verdict, problem| {
        Finding::new(verdict, BALANCE, format!("{held}: {problem}"))
            .with_fix(format!("Send at least {LOW_BALANCE} to {owner}."))
    };
    let finding = if sol + deposits.0.min(RENT_MINIMUM) < LEAST.0 {
        short(Verdict::Failure, "too little SOL for a network fee and a deposit")
    } else if sol < LOW_BALANCE.0 {
        short(Verdict::Warning, "SOL for fees and recipients' token accounts is running low")
    } else if treasury.is_some() && allowances.iter().all(|(_, it)| it.spendable() == 0) {
        Finding::new(Verdict::Warning, BALANCE, format!("{held}: no token can be paid"))
            .with_fix("Fund the treasury, and have its owner sign what this prints:")
            .with_commands(["bursar wallet allowance AMOUNT".to_owned()])
    } else {
        Finding::new(Verdict::Ok, BALANCE, &held)
    };
    finding.with_details(
        json!({"balances": amounts, "deposits": deposits.to_string(), "treasury": treasury}),
    )
}
