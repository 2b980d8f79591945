//! What the ledger knows of its wallet, apart from payments.

use super::Tables;
use crate::error::Result;
use crate::{DigestKey, FormerWallet, SessionId, TxSignature};

const RECOVERING: &str = "recovering";

impl Tables<'_> {
    pub(crate) fn digest_key(self) -> Result<Option<DigestKey>> {
        self.head(|head| head.digest_key.clone())
    }

    pub(crate) fn set_digest_key(self, key: &DigestKey) -> Result<()> {
        self.head(|head| head.digest_key = Some(key.clone()))?;
        self.set_state("digest_key", &key.0)
    }

    pub(crate) fn compared_slot(self, genesis: &str) -> Result<Option<u64>> {
        let sql = "SELECT value FROM wallet_state WHERE name = ?1";
        Ok(self.records(sql, [format!("compared {genesis}")])?.pop())
    }

    pub(crate) fn set_compared_slot(self, genesis: &str, slot: u64) -> Result<()> {
        self.set_state(&format!("compared {genesis}"), &slot.to_string())
    }

    pub(crate) fn is_recovering(self) -> Result<bool> {
        self.exists("SELECT 1 FROM wallet_state WHERE name = ?1 AND value = 'true'", [RECOVERING])
    }

    pub(crate) fn set_recovering(self, is_recovering: bool) -> Result<()> {
        self.set_state(RECOVERING, &is_recovering.to_string())
    }

    pub(crate) fn is_rotating(self) -> Result<bool> {
        self.head(|head| head.is_rotating)
    }

    pub(crate) fn set_rotating(self, is_rotating: bool) -> Result<()> {
        self.head(|head| head.is_rotating = is_rotating)?;
        self.set_state("rotating", &is_rotating.to_string())
    }

    pub(crate) fn former_wallets(self) -> Result<Vec<FormerWallet>> {
        let sql = "SELECT value FROM wallet_state WHERE name = 'former_wallets'";
        Ok(self.records(sql, ())?.pop().unwrap_or_default())
    }

    pub(crate) fn set_former_wallets(self, former: &[FormerWallet]) -> Result<()> {
        self.set_state("former_wallets", &serde_json::to_string(former)?)
    }

    pub(crate) fn refunded_by(self, transaction: &TxSignature) -> Result<Option<SessionId>> {
        let sql = "SELECT value FROM wallet_state WHERE name = ?1";
        Ok(self.first::<String>(sql, [format!("refund {transaction}")])?.map(SessionId::new))
    }

    pub(crate) fn insert_refund(self, transaction: &TxSignature, of: &SessionId) -> Result<()> {
        self.set_state(&format!("refund {transaction}"), of.as_str())
    }

    /// Notes a transaction of Bursar's that is no payment.
    pub(crate) fn insert_upkeep(self, signature: &TxSignature) -> Result<()> {
        self.set_state(&upkeep(signature), "")
    }

    /// Whether the ledger has the transaction with this id or this signature of the wallet's.
    pub(crate) fn has_transaction(self, signature: &TxSignature) -> Result<bool> {
        let sql = "SELECT 1 FROM attempts WHERE signature = ?1
             UNION ALL SELECT 1 FROM sessions WHERE sponsored_id = ?1
             UNION ALL SELECT 1 FROM wallet_state WHERE name = ?2";
        self.exists(sql, [signature.as_str(), &upkeep(signature)])
    }

    fn set_state(self, name: &str, value: &str) -> Result<()> {
        let sql = "INSERT INTO wallet_state VALUES (?1, ?2)
             ON CONFLICT (name) DO UPDATE SET value = ?2";
        self.execute(sql, [name, value])
    }
}

fn upkeep(signature: &TxSignature) -> String {
    format!("upkeep {signature}")
}
