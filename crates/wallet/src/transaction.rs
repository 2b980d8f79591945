//! The transaction that carries a transfer, before and after it is signed.

use errors_core::{ErrorCode, Result, ToolChainError};
use solana_compute_budget_interface::ComputeBudgetInstruction;
use solana_sdk::hash::{Hash, hash};
use solana_sdk::instruction::{AccountMeta, Instruction};
use solana_sdk::message::{Message, VersionedMessage};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;
use solana_sdk::transaction::VersionedTransaction;
use spl_associated_token_account_interface::instruction::create_associated_token_account_idempotent;
use spl_memo_interface::instruction::build_memo;
use spl_token_2022_interface::instruction::transfer_checked;

use crate::fees::MAX_MEMO_BYTES;
use crate::quote::TokenRoute;
use crate::rpc::Blockhash;
use crate::sequence::Addresses;
use crate::signer::verified;
use crate::{Quote, Sent, Signer, Watch, label};

/// A transaction that passed simulation. Its blockhash is ageing, so sign it promptly.
#[derive(Debug, Clone)]
pub struct Unsigned {
    pub(crate) message: VersionedMessage,
    /// Our key, which is the message's last signer.
    pub(crate) payer: Pubkey,
    pub(crate) blockhash: Blockhash,
    pub(crate) fee: u64,
    pub(crate) watch: Option<Watch>,
    pub(crate) sequence: Option<Addresses>,
}

/// A transaction that moves money as soon as any node sees it. Store it before sending it.
#[derive(Clone)]
pub struct Signed {
    sent: Sent,
    bytes: Vec<u8>,
    message_hash: Hash,
    fee: u64,
}

fn instructions(quote: &Quote, label: &str) -> Result<Vec<Instruction>> {
    if label.is_empty() || label.len() > MAX_MEMO_BYTES || !label.is_ascii() {
        return Err(unbuildable(format!(
            "its memo must be 1 to {MAX_MEMO_BYTES} ASCII characters"
        )));
    }
    let payer = &quote.payer;
    let mut limit = ComputeBudgetInstruction::set_compute_unit_limit(quote.compute_units());
    if quote.transfer.memo.is_some() {
        let too_long = || unbuildable("beside a memo, its label must fit into an address");
        limit.accounts.extend(label::accounts(payer, label).ok_or_else(too_long)?);
    }
    let mut instructions = vec![limit];
    if quote.price > 0 {
        instructions.push(ComputeBudgetInstruction::set_compute_unit_price(quote.price));
    }
    instructions.extend(quote.sequence.iter().flat_map(|sequence| sequence.instructions(payer)));
    if let Some(TokenRoute { payee, token, program, rent: 1.., .. }) = &quote.route {
        instructions.push(create_associated_token_account_idempotent(
            payer,
            payee,
            &token.mint,
            program,
        ));
    }
    let (mut transfer, memo) = (transfer(quote)?, quote.transfer.memo.as_deref().unwrap_or(label));
    let references = quote.transfer.references.iter();
    transfer.accounts.extend(references.map(|it| AccountMeta::new_readonly(*it, false)));
    // Solana Pay, and a Token-2022 account that requires a memo, look for it just before the transfer.
    instructions.extend([build_memo(&spl_memo_interface::v3::ID, memo.as_bytes(), &[]), transfer]);
    Ok(instructions)
}

pub(crate) fn transfer(quote: &Quote) -> Result<Instruction> {
    let (payer, units) = (&quote.payer, quote.transfer.units);
    let Some(TokenRoute { program, source, destination, token, .. }) = &quote.route else {
        return Ok(solana_system_interface::instruction::transfer(
            payer,
            &quote.transfer.recipient,
            units,
        ));
    };
    transfer_checked(program, source, &token.mint, destination, payer, &[], units, token.decimals)
        .map_err(unbuildable)
}

impl Unsigned {
    pub(crate) fn new(
        payer: Pubkey,
        instructions: &[Instruction],
        blockhash: Blockhash,
        fee: u64,
    ) -> Self {
        let message = Message::new_with_blockhash(instructions, Some(&payer), &blockhash.hash);
        let message = VersionedMessage::Legacy(message);
        Self { message, payer, blockhash, fee, watch: None, sequence: None }
    }

    pub(crate) fn transfer(quote: &Quote, memo: &str, blockhash: Blockhash) -> Result<Self> {
        let plain = Self::new(quote.payer, &instructions(quote, memo)?, blockhash, quote.fee());
        Ok(Self { sequence: quote.sequence.as_ref().map(|it| it.addresses(&quote.payer)), ..plain })
    }

    /// The transaction with `ours` as our signature, and a sponsor's left as zeros.
    pub(crate) fn transaction(&self, ours: Signature) -> VersionedTransaction {
        let is_sponsored = self.message.header().num_required_signatures > 1;
        let sponsors = is_sponsored.then(Signature::default);
        let signatures = sponsors.into_iter().chain([ours]).collect();
        VersionedTransaction { signatures, message: self.message.clone() }
    }

    /// Has `signer` sign, and verifies that the signature is the payer's.
    pub async fn sign(&self, signer: &dyn Signer) -> Result<Signed> {
        let message = self.message.serialize();
        let signature = verified(signer, self.payer, &message).await?;
        let Blockhash { last_valid_block_height, slot, genesis, .. } = self.blockhash;
        let Self { payer, watch, sequence, .. } = *self;
        Ok(Signed {
            sent: Sent {
                signature,
                payer,
                last_valid_block_height,
                slot,
                genesis,
                watch,
                sequence,
            },
            bytes: bincode::serialize(&self.transaction(signature)).map_err(unbuildable)?,
            message_hash: hash(&message),
            fee: self.fee,
        })
    }
}

impl Signed {
    /// Our signature, which is the transaction's id on the cluster unless it is sponsored.
    pub fn signature(&self) -> Signature {
        self.sent.signature
    }

    /// The SHA-256 of the message. Two transactions with the same one are one payment.
    pub fn message_hash(&self) -> Hash {
        self.message_hash
    }

    /// The wire format, for [`Cluster::send`](crate::Cluster::send). A sponsored one is for its
    /// fee payer instead, whose signature is zeros.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The lamports charged to us if it lands, whether it succeeds or fails. None if sponsored.
    pub fn fee(&self) -> u64 {
        self.fee
    }

    /// What [`Cluster::outcome`](crate::Cluster::outcome) needs to follow it.
    pub fn sent(&self) -> Sent {
        self.sent
    }
}

/// Leaves out the bytes: whoever reads them in a log can send them.
impl std::fmt::Debug for Signed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Signed")
            .field("sent", &self.sent)
            .field("fee", &self.fee)
            .finish_non_exhaustive()
    }
}

pub(crate) fn unbuildable(reason: impl std::fmt::Display) -> ToolChainError {
    ToolChainError::new(
        ErrorCode::InternalError,
        format!("The transaction could not be built: {reason}"),
    )
}
