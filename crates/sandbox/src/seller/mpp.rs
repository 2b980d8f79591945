//! The messages of the Machine Payments Protocol's `charge`, in pull mode.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64_URL};
use serde_json::{Value, json};
use solana_sdk::{pubkey::Pubkey, signature::Signature, transaction::VersionedTransaction};

use super::payment::{require, transaction_of};
use super::{Refusal, Terms};

/// What a challenge asks for, as it is written there.
pub(super) fn request(terms: &Terms, seller: &Pubkey, fee_payer: Option<Pubkey>) -> String {
    let mut request = json!({
        "amount": terms.units.to_string(),
        "currency": terms.mint.to_string(),
        "methodDetails": {"network": "localnet", "feePayer": fee_payer.is_some()},
        "recipient": seller.to_string(),
    });
    if let Some(fee_payer) = fee_payer {
        request["methodDetails"]["feePayerKey"] = fee_payer.to_string().into();
    }
    if let Some(memo) = &terms.memo {
        request["externalId"] = memo.as_str().into();
    }
    request.sort_all_objects();
    BASE64_URL.encode(request.to_string())
}

/// The value of `WWW-Authenticate`. The seller keeps no state, so the terms stand in for an id.
pub(super) fn challenge(request: &str, realm: &str, description: &str) -> String {
    let id = solana_sdk::hash::hash(request.as_bytes());
    format!(
        r#"Payment id="{id}", realm="{realm}", method="solana", intent="charge", request="{request}", description="{description}""#
    )
}

/// The transaction in an `Authorization` header, which must echo `request`.
pub(super) fn transaction_in(
    header: &[u8],
    request: &str,
) -> Result<VersionedTransaction, Refusal> {
    let json = header.strip_prefix(b"Payment ").and_then(|it| BASE64_URL.decode(it).ok());
    let credential: Value = (json.and_then(|json| serde_json::from_slice(&json).ok()))
        .ok_or(Refusal::Invalid("is not JSON in base64"))?;
    require(credential["challenge"]["request"] == request, "is for another offer")?;
    require(credential["payload"]["type"] == "transaction", "is not in pull mode")?;
    transaction_of(&credential)
}

pub(super) fn receipt(id: Signature) -> String {
    let receipt = json!({"status": "success", "method": "solana", "reference": id.to_string()});
    BASE64_URL.encode(receipt.to_string())
}
