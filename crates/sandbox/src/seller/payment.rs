//! The rules of x402's `exact` scheme and of MPP's `charge`, which are what keeps a fee payer's signature safe to give.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use solana_compute_budget_interface::{ComputeBudgetInstruction, ID as COMPUTE_BUDGET_PROGRAM};
use solana_sdk::{
    message::{VersionedMessage, compiled_instruction::CompiledInstruction},
    pubkey::Pubkey,
    signature::{Keypair, Signature},
    signer::Signer,
    transaction::VersionedTransaction,
};
use spl_associated_token_account_interface::address::get_associated_token_address_with_program_id;
use spl_token_2022_interface::instruction::TokenInstruction;

use super::terms::Protocol;
use super::{Refusal, Terms};

/// Hosted facilitators refuse 100,000.
const MAX_COMPUTE_UNITS: u32 = 99_999;
/// In micro-lamports for a compute unit. The scheme sets this bound.
const MAX_COMPUTE_PRICE: u64 = 5_000_000;
/// 16 bytes in hex.
const MIN_NONCE_BYTES: usize = 32;

/// A verified payment with all its signatures. Whoever submits it moves the money.
#[derive(Debug, Clone)]
pub struct Payment {
    transaction: VersionedTransaction,
    id: Signature,
    payer: Pubkey,
    pub(super) protocol: Protocol,
}

impl Payment {
    /// The id that it has on the cluster if it lands.
    pub fn id(&self) -> Signature {
        self.id
    }

    /// Whose tokens it moves.
    pub fn payer(&self) -> Pubkey {
        self.payer
    }

    /// The transaction, ready to send.
    pub fn transaction(&self) -> &VersionedTransaction {
        &self.transaction
    }

    pub(super) fn verify(
        mut transaction: VersionedTransaction,
        terms: &Terms,
        seller: &Pubkey,
        fee_payer: &Keypair,
    ) -> Result<Self, Refusal> {
        require(transaction.sanitize().is_ok(), "is not a well-formed transaction")?;
        let VersionedMessage::V0(message) = &transaction.message else {
            return Err(Refusal::Invalid("is not a version 0 transaction"));
        };
        require(message.address_table_lookups.is_empty(), "uses an address lookup table")?;
        let keys = &message.account_keys[..];
        let protocol = terms.protocol;
        let sponsor = (protocol != Protocol::Mpp { is_sponsored: false }).then_some(fee_payer);
        let (signature, payer) = match (sponsor, &transaction.signatures[..], keys) {
            (Some(sponsor), &[_, signature], &[first, payer, ..]) => {
                require(first == sponsor.pubkey(), "has another fee payer")?;
                (signature, payer)
            }
            (None, &[signature], &[payer, ..]) => (signature, payer),
            _ => return Err(Refusal::Invalid("has too many signers, or too few")),
        };
        let calls: Vec<_> = message.instructions.iter().map(|it| Call::new(it, keys)).collect();
        let has_memo = protocol == Protocol::X402 || terms.memo.is_some();
        let (limit, price, transfer, memo) = match (&calls[..], has_memo) {
            ([limit, price, transfer, memo], true) => (limit, price, transfer, Some(memo)),
            ([limit, price, transfer], false) => (limit, price, transfer, None),
            (_, true) => return Err(Refusal::Invalid("does not have four instructions")),
            (_, false) => return Err(Refusal::Invalid("does not have three instructions")),
        };
        let is_exposed = calls.iter().any(|call| call.accounts.contains(&fee_payer.pubkey()));
        require(!is_exposed, "gives the fee payer to an instruction")?;
        require(limit.is_compute_limit(), "does not start with a modest compute limit")?;
        require(price.is_compute_price(), "does not go on with a modest compute price")?;
        transfer.check_transfer(terms, &payer, seller)?;
        memo.map_or(Ok(()), |memo| memo.check_memo(terms))?;

        let bytes = transaction.message.serialize();
        require(signature.verify(payer.as_ref(), &bytes), "is not signed by the payer")?;
        let sponsors = sponsor.map(|it| it.sign_message(&bytes));
        transaction.signatures = sponsors.into_iter().chain([signature]).collect();
        Ok(Self { transaction, id: sponsors.unwrap_or(signature), payer, protocol })
    }
}

/// The transaction in x402's payment header, which must echo `offer` unchanged.
pub(super) fn transaction_in(
    header: &[u8],
    offer: &Value,
) -> Result<VersionedTransaction, Refusal> {
    let json = BASE64_STANDARD.decode(header).ok();
    let payment: Value = (json.and_then(|json| serde_json::from_slice(&json).ok()))
        .ok_or(Refusal::Invalid("is not JSON in base64"))?;
    require(payment["x402Version"] == 2, "is not of x402 version 2")?;
    require(payment["accepted"] == *offer, "is for another offer")?;
    transaction_of(&payment)
}

pub(super) fn transaction_of(payment: &Value) -> Result<VersionedTransaction, Refusal> {
    (payment["payload"]["transaction"].as_str())
        .and_then(|text| bincode::deserialize(&BASE64_STANDARD.decode(text).ok()?).ok())
        .ok_or(Refusal::Invalid("has no readable transaction"))
}

/// An instruction of a sanitized message, with addresses in place of indexes.
struct Call<'a> {
    program: Pubkey,
    accounts: Vec<Pubkey>,
    data: &'a [u8],
}

impl<'a> Call<'a> {
    fn new(instruction: &'a CompiledInstruction, keys: &[Pubkey]) -> Self {
        let accounts = instruction.accounts.iter().map(|&at| keys[usize::from(at)]).collect();
        Self { program: *instruction.program_id(keys), accounts, data: &instruction.data }
    }

    fn is_compute_limit(&self) -> bool {
        self.data.last_chunk().map(|bytes| u32::from_le_bytes(*bytes)).is_some_and(|units| {
            let expected = ComputeBudgetInstruction::set_compute_unit_limit(units);
            units <= MAX_COMPUTE_UNITS && self.is_budget(&expected.data)
        })
    }

    fn is_compute_price(&self) -> bool {
        self.data.last_chunk().map(|bytes| u64::from_le_bytes(*bytes)).is_some_and(|price| {
            let expected = ComputeBudgetInstruction::set_compute_unit_price(price);
            price <= MAX_COMPUTE_PRICE && self.is_budget(&expected.data)
        })
    }

    fn is_budget(&self, data: &[u8]) -> bool {
        self.program == COMPUTE_BUDGET_PROGRAM && self.data == data
    }

    fn check_transfer(
        &self,
        terms: &Terms,
        payer: &Pubkey,
        seller: &Pubkey,
    ) -> Result<(), Refusal> {
        let program = &self.program;
        let (
            true,
            Ok(TokenInstruction::TransferChecked { amount, .. }),
            [_, mint, destination, authority, others @ ..],
        ) = (
            [spl_token_interface::ID, spl_token_2022_interface::ID].contains(program),
            TokenInstruction::unpack(self.data),
            &self.accounts[..],
        )
        else {
            return Err(Refusal::Invalid("has no checked token transfer in third place"));
        };
        let ours = get_associated_token_address_with_program_id(seller, &terms.mint, program);
        let may_name_others = terms.protocol != Protocol::X402;
        require(
            others.is_empty() || may_name_others,
            "has no checked token transfer in third place",
        )?;
        require(*mint == terms.mint, "is in another token")?;
        require(*destination == ours, "goes to another account")?;
        require(amount == terms.units, "is for another amount")?;
        require(authority == payer, "moves tokens that are not the payer's")
    }

    fn check_memo(&self, terms: &Terms) -> Result<(), Refusal> {
        let is_memo = self.program == spl_memo_interface::v3::ID && self.accounts.is_empty();
        require(is_memo, "does not end with a memo that has no accounts")?;
        match &terms.memo {
            Some(memo) => require(self.data == memo.as_bytes(), "has another memo"),
            None => require(self.data.len() >= MIN_NONCE_BYTES, "has too short a nonce"),
        }
    }
}

pub(super) fn require(holds: bool, otherwise: &'static str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::Invalid(otherwise)) }
}
