//! Whether the HSM or Vault signs for the wallet.

use runtime::wiring::App;
use serde_json::json;
use wallet::{Pubkey, Signer};

use super::{Finding, Verdict};

const CHECK: &str = "signer";

/// `None` unless the wallet is a signer's. `wallet` is its address, if that could be learnt.
pub(super) async fn check(app: &App, wallet: Option<Pubkey>) -> Option<Finding> {
    let signer = app.settings.signer.as_ref()?;
    let service = &signer.value.service;
    // A module is code, and a URL is sent a secret.
    let trusted =
        wallet.filter(|&wallet| app.resources.trust_guard().allow_signing(wallet).is_ok());
    let probe = async |wallet| signer.value.key()?.signer_for(wallet).probe().await;
    let finding = match trusted {
        None => Finding::new(Verdict::Skipped, CHECK, "Needs the wallet, and trust if it applies"),
        Some(wallet) => match probe(wallet).await {
            Ok(()) => Finding::new(Verdict::Ok, CHECK, format!("{service} signs for the wallet")),
            Err(error) => Finding::failed(CHECK, &signer.blame(error)),
        },
    };
    Some(finding.with_details(json!({"signing_service": service})))
}
