//! Reading back what the cluster has on record, for an audit.

use errors_core::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest;
use solana_client::rpc_response::EncodedTransaction;
use solana_sdk::hash::Hash;
use solana_sdk::message::compiled_instruction::CompiledInstruction;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;
use solana_sdk::transaction::VersionedTransaction;
use solana_system_interface::instruction::SystemInstruction;
use spl_associated_token_account_interface::address::get_associated_token_address_with_program_id;
use spl_associated_token_account_interface::program::ID as ASSOCIATED_TOKEN_PROGRAM;
use spl_token_2022_interface::instruction::TokenInstruction;

use crate::Cluster;
use crate::rpc::{Fault, Node};
use crate::status::statuses_on;

/// What one node has of a transaction.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lookup {
    /// The whole of it.
    Found(Landed),
    /// Only that it is in a block.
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

/// A page of the transactions that mention an address, newest first.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mentions {
    /// Empty once the node has no more.
    pub page: Vec<Mention>,
    /// The oldest slot that the node keeps.
    pub first_slot: u64,
}

/// A transaction that mentions an address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mention {
    /// Its id.
    pub signature: Signature,
    /// The slot of its block.
    pub slot: u64,
    /// The time of its block in Unix seconds, if the node has it.
    pub time: Option<i64>,
}

#[derive(Deserialize)]
struct Record {
    transaction: EncodedTransaction,
    meta: Meta,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    err: Value,
    fee: u64,
    pre_balances: Vec<u64>,
    post_balances: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireMention {
    signature: String,
    slot: u64,
    block_time: Option<i64>,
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
        let is_token = [spl_token_interface::ID, spl_token_2022_interface::ID].contains(&program);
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

    /// The transactions that mention `address` and are older than `before`.
    pub async fn mentions(&self, address: Pubkey, before: Option<Signature>) -> Result<Mentions> {
        self.ask(|node| mentions_on(node, address, before)).await
    }
}

async fn look_up_on(node: &Node, signature: Signature) -> Result<Lookup, Fault> {
    let config = json!({"encoding": "base64", "commitment": "confirmed", "maxSupportedTransactionVersion": 1});
    let params = json!([signature.to_string(), config]);
    if let Some(record) = node.client.send(RpcRequest::GetTransaction, params).await? {
        return landed(&record).map(Lookup::Found).ok_or(Fault::Malformed);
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

fn landed(Record { transaction, meta }: &Record) -> Option<Landed> {
    let VersionedTransaction { message, signatures } = transaction.decode()?;
    let (keys, instructions) = (message.static_account_keys(), message.instructions());
    let program = |it: &CompiledInstruction| keys.get(usize::from(it.program_id_index));
    let creates = instructions.iter().any(|it| program(it) == Some(&ASSOCIATED_TOKEN_PROGRAM));
    let outlay = meta.pre_balances.first()?.saturating_sub(*meta.post_balances.first()?);
    Some(Landed {
        succeeded: meta.err.is_null(),
        fee: meta.fee,
        rent: if creates { outlay.saturating_sub(meta.fee) } else { 0 },
        signers: keys.get(..message.header().num_required_signatures.into())?.to_vec(),
        signatures,
        movements: instructions.iter().filter_map(|it| Movement::read(it, keys)).collect(),
    })
}

async fn mentions_on(
    node: &Node,
    address: Pubkey,
    before: Option<Signature>,
) -> Result<Mentions, Fault> {
    let config = json!({"commitment": "confirmed", "before": before.map(|it| it.to_string())});
    let params = json!([address.to_string(), config]);
    let page: Vec<WireMention> =
        node.client.send(RpcRequest::GetSignaturesForAddress, params).await?;
    let page = page.into_iter().map(|WireMention { signature, slot, block_time }| {
        // A node that ignores the cursor would be asked for the same page for ever.
        let signature = signature.parse().ok().filter(|&it| Some(it) != before);
        Ok(Mention { signature: signature.ok_or(Fault::Malformed)?, slot, time: block_time })
    });
    let page = page.collect::<Result<_, Fault>>()?;
    Ok(Mentions { page, first_slot: node.client.get_first_available_block().await? })
}
