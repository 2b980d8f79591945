//! Reading back what the cluster has of one transaction, for an audit.

use errors_core::Result;
use solana_sdk::hash::Hash;
use solana_sdk::message::compiled_instruction::CompiledInstruction;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;
use solana_sdk::transaction::VersionedTransaction;
use solana_system_interface::instruction::SystemInstruction;
use spl_associated_token_account_interface::address::get_associated_token_address_with_program_id;
use spl_token_2022_interface::instruction::TokenInstruction;

use crate::Cluster;
use crate::accounts::TOKEN_PROGRAMS;
use crate::rpc::{Node, Record, RequestFailure};
use crate::statuses::statuses_on;

/// What one node has of a transaction.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "an audit must weigh every case")]
pub enum Lookup {
    /// The whole of it.
    Found(Landed),
    /// Only that it is in a block.
    #[non_exhaustive]
    Listed {
        /// Whether it ran without an error.
        succeeded: bool,
    },
    /// Nothing, which means something only within the node's reach.
    Absent(Reach),
}

/// The stretch of history that a node can speak for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reach {
    /// The genesis hash of its cluster.
    pub genesis: Hash,
    /// The oldest slot that it keeps.
    pub first_slot: u64,
    /// The newest slot that it has.
    pub last_slot: u64,
}

/// A transaction that is in a block.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Landed {
    /// Whether it ran without an error. If not, it moved nothing but its fee.
    pub succeeded: bool,
    /// The lamports paid to the network.
    pub fee: u64,
    /// The lamports that its payer put into a new token account.
    pub rent: u64,
    /// Who signed it. The first paid the fee.
    pub signers: Vec<Pubkey>,
    /// Their signatures, in the same order.
    pub signatures: Vec<Signature>,
    /// Its own instructions that are transfers of the two kinds that this crate builds.
    pub movements: Vec<Movement>,
}

/// One transfer in a transaction.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Movement {
    /// The token's mint, or `None` for SOL.
    pub mint: Option<Pubkey>,
    /// How many of its smallest units.
    pub units: u64,
    /// The account that received them.
    pub account: Pubkey,
    program: Pubkey,
}

impl Movement {
    /// Whether it went to `recipient`, or to the associated token account of `recipient`.
    pub fn reaches(&self, recipient: Pubkey) -> bool {
        let associated =
            |mint| get_associated_token_address_with_program_id(&recipient, &mint, &self.program);
        self.account == recipient || self.mint.map(associated) == Some(self.account)
    }

    fn read(instruction: &CompiledInstruction, keys: &[Pubkey]) -> Option<Self> {
        let key = |index: u8| keys.get(usize::from(index)).copied();
        let account = |place: usize| key(*instruction.accounts.get(place)?);
        let program = key(instruction.program_id_index)?;
        if program == solana_system_interface::program::ID {
            let Ok(SystemInstruction::Transfer { lamports }) =
                bincode::deserialize(&instruction.data)
            else {
                return None;
            };
            return Some(Self { mint: None, units: lamports, account: account(1)?, program });
        }
        let is_token = TOKEN_PROGRAMS.contains(&program);
        match TokenInstruction::unpack(&instruction.data) {
            Ok(TokenInstruction::TransferChecked { amount, .. }) if is_token => {
                Some(Self { mint: Some(account(1)?), units: amount, account: account(2)?, program })
            }
            _ => None,
        }
    }
}

impl Cluster {
    /// What the first node that answers has of any transaction.
    pub async fn look_up(&self, signature: Signature) -> Result<Lookup> {
        self.ask(|node| look_up_on(node, signature)).await
    }
}

async fn look_up_on(node: &Node, signature: Signature) -> Result<Lookup, RequestFailure> {
    if let Some(record) = node.transaction(signature).await? {
        return landed(&record).map(Lookup::Found).ok_or(RequestFailure::Malformed);
    }
    let seen = statuses_on(node, &[signature]).await?;
    if let Some(status) = seen.known.get(&signature) {
        return Ok(Lookup::Listed { succeeded: status.error.is_none() });
    }
    // Read afterwards, so that pruning or a reset in between shows.
    let first_slot = node.client.get_first_available_block().await?;
    let genesis = node.checked_genesis().await?;
    Ok(Lookup::Absent(Reach { genesis, first_slot, last_slot: seen.slot }))
}

fn landed(record: &Record) -> Option<Landed> {
    let VersionedTransaction { message, signatures } = record.transaction.decode()?;
    let (keys, instructions) = (message.static_account_keys(), message.instructions());
    Some(Landed {
        succeeded: record.meta.err.is_null(),
        fee: record.meta.fee,
        rent: record.meta.rent(&message)?,
        signers: keys.get(..message.header().num_required_signatures.into())?.to_vec(),
        signatures,
        movements: instructions.iter().filter_map(|it| Movement::read(it, keys)).collect(),
    })
}
