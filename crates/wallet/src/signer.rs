//! Whatever holds the wallet's key.

use async_trait::async_trait;
use errors_core::{Advice, ErrorCode, Result, ToolChainError};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::{Keypair, Signature};

/// Signs transaction messages for one address.
#[async_trait]
pub trait Signer: Send + Sync {
    /// The address that pays.
    fn address(&self) -> Pubkey;

    /// Signs `message` with Ed25519. The caller verifies the result.
    async fn sign(&self, message: &[u8]) -> Result<Signature>;

    /// Fails if it could not sign just now. A key in memory always can.
    async fn probe(&self) -> Result<()> {
        Ok(())
    }

    /// What errors call this signer, in `signing_service`.
    fn service(&self) -> &str {
        "local"
    }
}

#[async_trait]
impl Signer for Keypair {
    fn address(&self) -> Pubkey {
        solana_sdk::signer::Signer::pubkey(self)
    }

    async fn sign(&self, message: &[u8]) -> Result<Signature> {
        Ok(solana_sdk::signer::Signer::sign_message(self, message))
    }
}

/// Has `signer` sign, and verifies that the signature is that of `payer`.
pub async fn verified(signer: &dyn Signer, payer: Pubkey, message: &[u8]) -> Result<Signature> {
    let signature = signer.sign(message).await?;
    if signature.verify(payer.as_ref(), message) {
        return Ok(signature);
    }
    let reason = format!("the signature does not verify for {payer}");
    Err(signature_failed(signer.service(), &reason, false))
}

/// The error of the signer that is called `service`.
pub fn signature_failed(service: &str, reason: &str, retryable: bool) -> ToolChainError {
    let hint = if retryable {
        "Nothing was sent."
    } else {
        "Nothing was sent. Ask the operator to check the signer with `bursar doctor`; once it is \
         repaired, repeat the same call."
    };
    let message = format!("The signer `{service}` failed: {reason}");
    ToolChainError::new(ErrorCode::SignatureFailed, message)
        .with_detail("signing_service", service)
        .with_detail("reason", reason)
        .with_hint(hint)
        .with_advice(Advice::repeat_if(retryable))
}
