//! Whether the files that the operator sees are those that serve.

use runtime::trust::changes;
use runtime::wiring::App;
use runtime::wiring::TrustState;
use serde_json::json;
use wallet::Pubkey;

use super::{Finding, Verdict};
use crate::advice::Commands;

const CHECK: &str = "trust";

/// `None` where trust plays no part. `wallet` is the address, if the key could be read.
pub(super) fn check(app: &App, wallet: Option<Pubkey>, commands: &Commands) -> Option<Finding> {
    let trust_guard = app.resources.trust_guard();
    let review = |verdict, summary: &str| {
        Finding::new(verdict, CHECK, summary)
            .with_fix("Read the files, and put them in force, with:")
            .with_commands([commands.line("trust")])
    };
    let refusal = wallet.and_then(|wallet| trust_guard.allow_signing(wallet).err());
    let record = match (trust_guard.state(), refusal) {
        (TrustState::Withheld(why), _) if why.extension() == Some(&errors_core::Fix::Upgrade) => {
            return Some(Finding::failed(CHECK, &why));
        }
        (TrustState::Withheld(why), _) | (_, Some(why)) => {
            return Some(review(Verdict::Failure, &why.message));
        }
        (TrustState::Free, None) => return None,
        (TrustState::Trusted(record), None) => record,
    };
    let changed: Vec<_> = changes(&app.settings.project, &record).into_keys().collect();
    let finding = if changed.is_empty() {
        Finding::new(Verdict::Ok, CHECK, "The files are as they were trusted")
    } else {
        let files = changed.join(", ");
        review(
            Verdict::Warning,
            &format!("The trusted version keeps serving, and these have changed: {files}"),
        )
    };
    Some(finding.with_details(json!({"changed": changed, "wallets": record.wallets})))
}
