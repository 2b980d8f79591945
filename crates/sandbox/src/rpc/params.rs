//! Reading a request's positional parameters.

use std::{fmt::Display, str::FromStr};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use solana_commitment_config::CommitmentLevel;

use super::RequestError;
use crate::{bank::Bank, blocks::Height};

#[derive(Clone, Copy)]
pub(super) struct Params<'a>(pub(super) &'a Value);

/// The settings that most methods share.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Context {
    commitment: Option<CommitmentLevel>,
    preflight_commitment: Option<CommitmentLevel>,
    min_context_slot: Option<u64>,
}

impl Params<'_> {
    pub(super) fn get<T: DeserializeOwned>(self, index: usize) -> Result<T, RequestError> {
        T::deserialize(&self.0[index]).map_err(RequestError::invalid)
    }

    /// An object of settings, which may be left out.
    pub(super) fn config<T: DeserializeOwned + Default>(
        self,
        index: usize,
    ) -> Result<T, RequestError> {
        Ok(self.get::<Option<T>>(index)?.unwrap_or_default())
    }

    /// An address, hash or signature.
    pub(super) fn base58<T: FromStr<Err: Display>>(self, index: usize) -> Result<T, RequestError> {
        self.get::<String>(index)?.parse().map_err(RequestError::invalid)
    }

    pub(super) fn base58_list<T: FromStr<Err: Display>>(
        self,
        index: usize,
        max: usize,
    ) -> Result<Vec<T>, RequestError> {
        let texts: Vec<String> = self.get(index)?;
        if texts.len() > max {
            return Err(RequestError::invalid(format!("Too many inputs provided; max {max}")));
        }
        texts.iter().map(|text| text.parse().map_err(RequestError::invalid)).collect()
    }

    /// The newest block at the commitment that the settings at `index` ask for.
    pub(super) fn view(self, index: usize, bank: &Bank<'_>) -> Result<Height, RequestError> {
        let context: Context = self.config(index)?;
        let commitment = context.commitment.or(context.preflight_commitment);
        let height = bank.tip.at(commitment.unwrap_or(CommitmentLevel::Finalized));
        if context.min_context_slot.is_some_and(|slot| slot > height.slot()) {
            return Err(RequestError::SlotNotReached);
        }
        Ok(height)
    }
}
