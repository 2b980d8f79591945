//! What a transaction in a block did, as far as this crate's own transactions can do it.

use solana_compute_budget_interface::ID as COMPUTE_BUDGET_PROGRAM;
use solana_sdk::hash::{Hash, hash};
use solana_sdk::message::compiled_instruction::CompiledInstruction;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;
use solana_sdk::transaction::VersionedTransaction;
use solana_system_interface::instruction::SystemInstruction;
use solana_system_interface::program::ID as SYSTEM_PROGRAM;
use spl_associated_token_account_interface::address::get_associated_token_address_with_program_id;
use spl_token_2022_interface::instruction::TokenInstruction;

use crate::associated::TOKEN_PROGRAMS;
use crate::rpc::Record;
use crate::{SequenceAccount, execution, label};

/// A transaction that is in a block.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Landed {
    /// Why it failed, if it did. It then moved nothing but its fee.
    pub error: Option<String>,
    /// The lamports paid to the network.
    pub fee: u64,
    /// The lamports that its payer put into a new token account.
    pub rent: u64,
    /// Who signed it. The first paid the fee.
    pub signers: Vec<Pubkey>,
    /// Their signatures, in the same order.
    pub signatures: Vec<Signature>,
    /// The SHA-256 of its message.
    pub message_hash: Hash,
    /// Its own instructions that are transfers of the two kinds that this crate builds.
    pub movements: Vec<Movement>,
    /// Its memos.
    pub memos: Vec<String>,
    /// What stands in for the payer's own memo, if the memo is the recipient's.
    pub label: Option<String>,
    /// The slot of its block, if the node says.
    pub slot: Option<u64>,
    /// Its accounts, each with the balance before and after: in its
    /// token for a token account, and otherwise in lamports.
    pub balances: Vec<(Pubkey, u64, u64)>,
    /// The owner of each token account among them, where the node says.
    pub owners: Vec<(Pubkey, Pubkey)>,
    /// The accounts with a seed that it took from.
    pub closed: Vec<SequenceAccount>,
    /// The accounts with a seed and no data that it created.
    pub opened: Vec<SequenceAccount>,
    /// The compute units that it asked for, or zero.
    pub compute_limit: u32,
    /// What it offered for each, in micro-lamports.
    pub compute_price: u64,
}

/// One transfer in a transaction.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Movement {
    /// The token's mint, or `None` for SOL.
    pub mint: Option<Pubkey>,
    /// The asset's decimals.
    pub decimals: u8,
    /// How many of its smallest units.
    pub units: u64,
    /// The account that they left.
    pub source: Pubkey,
    /// The account that received them.
    pub account: Pubkey,
    /// Who owned that account, if it is a token account and the node says.
    pub owner: Option<Pubkey>,
    /// The accounts that it names beyond those that it needs.
    pub references: Vec<Pubkey>,
    program: Pubkey,
}

impl Movement {
    /// Whether it went to `recipient`, or to the associated token account of `recipient`.
    pub fn reaches(&self, recipient: Pubkey) -> bool {
        let associated =
            |mint| get_associated_token_address_with_program_id(&recipient, &mint, &self.program);
        self.account == recipient
            || self.owner == Some(recipient)
            || self.mint.map(associated) == Some(self.account)
    }
}

impl Landed {
    /// The balance of `account` before and after, in tokens or else in lamports. It is zero in an
    /// account that the transaction does not name.
    pub fn balance_of(&self, account: Pubkey, in_tokens: bool) -> (u64, u64) {
        let is_of_kind = self.owners.iter().any(|it| it.0 == account) == in_tokens;
        let found = self.balances.iter().find(|it| it.0 == account && is_of_kind);
        found.map_or((0, 0), |it| (it.1, it.2))
    }

    /// Who lost the most of what `account` holds, or with `is_sender` false who gained the most.
    /// Token accounts of different mints are not told apart.
    pub fn other_party(&self, account: Pubkey, is_sender: bool) -> Option<Pubkey> {
        let owner = |account| self.owners.iter().find(|it| it.0 == account).map(|it| it.1);
        let alike = self
            .balances
            .iter()
            .filter(|it| it.0 != account && owner(it.0).is_some() == owner(account).is_some());
        let moved = alike.filter_map(|&(other, before, after)| {
            let (from, to) = if is_sender { (before, after) } else { (after, before) };
            Some((from.checked_sub(to).filter(|units| *units > 0)?, other))
        });
        moved.max().map(|(_, other)| owner(other).unwrap_or(other))
    }
    pub(crate) fn read(record: &Record) -> Option<Self> {
        let VersionedTransaction { message, signatures } = record.transaction.decode()?;
        let (keys, meta) = (message.static_account_keys(), &record.meta);
        let mut landed = Self {
            error: (!meta.err.is_null()).then(|| execution::reason_from_json(&meta.err)),
            fee: meta.fee,
            rent: meta.rent(&message)?,
            signers: keys.get(..message.header().num_required_signatures.into())?.to_vec(),
            signatures,
            message_hash: hash(&message.serialize()),
            balances: meta.balances(&message, true),
            slot: record.slot,
            owners: meta.owners(&message),
            ..Self::default()
        };
        for instruction in message.instructions() {
            landed.add(instruction, keys, record);
        }
        Some(landed)
    }

    /// `None` for an instruction of another kind, or with accounts from a lookup table.
    fn add(&mut self, call: &CompiledInstruction, keys: &[Pubkey], record: &Record) -> Option<()> {
        let index = |place: usize| call.accounts.get(place).map(|&index| usize::from(index));
        let key = |place| keys.get(index(place)?).copied();
        let program = *keys.get(usize::from(call.program_id_index))?;
        let movement = |mint, decimals, units, to| {
            let (source, account, owner) = (key(0)?, key(to)?, record.meta.owner(index(to)?));
            // A token's authority comes after the destination.
            let needed = to + 1 + usize::from(program != SYSTEM_PROGRAM);
            let references = (needed..call.accounts.len()).filter_map(key).collect();
            Some(Movement { mint, decimals, units, source, account, owner, references, program })
        };
        match program {
            SYSTEM_PROGRAM => match bincode::deserialize(&call.data).ok()? {
                SystemInstruction::Transfer { lamports } => {
                    self.movements.push(movement(None, 9, lamports, 1)?);
                }
                SystemInstruction::TransferWithSeed { lamports, from_seed, .. } => {
                    self.closed.push(SequenceAccount::new(from_seed, lamports));
                }
                SystemInstruction::CreateAccountWithSeed { seed, lamports, space: 0, .. } => {
                    self.opened.push(SequenceAccount::new(seed, lamports));
                }
                _ => return None,
            },
            // The first byte says which of its instructions it is.
            COMPUTE_BUDGET_PROGRAM => match call.data.split_first()? {
                (2, limit) => {
                    self.compute_limit = u32::from_le_bytes(*limit.first_chunk()?);
                    self.label = label::read(keys.first()?, key(0)?, key(1)?);
                }
                (3, price) => self.compute_price = u64::from_le_bytes(*price.first_chunk()?),
                _ => return None,
            },
            spl_memo_interface::v3::ID => {
                self.memos.push(String::from_utf8(call.data.clone()).ok()?)
            }
            _ => match TokenInstruction::unpack(&call.data).ok()? {
                TokenInstruction::TransferChecked { amount, decimals }
                    if TOKEN_PROGRAMS.contains(&program) =>
                {
                    self.movements.push(movement(Some(key(1)?), decimals, amount, 2)?);
                }
                _ => return None,
            },
        }
        Some(())
    }
}
