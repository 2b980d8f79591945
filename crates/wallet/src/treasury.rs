//! Paying another owner's tokens, under an SPL `approve` allowance.

use errors_core::{ErrorCode, Fix, Result, ToolChainError};
use solana_sdk::message::Message;
use solana_sdk::program_pack::Pack;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::transaction::Transaction;
use spl_token_2022_interface::instruction::{approve_checked, revoke};
use spl_token_2022_interface::state::Multisig;

use crate::accounts::Accounts;
use crate::associated::{Associated, TOKEN_PROGRAMS};
use crate::mint::Mint;
use crate::rpc::Node;
use crate::transaction::unbuildable;
use crate::{Allowance, Cluster, Token};

/// A transaction that sets the wallet's allowance, for the treasury's owner to sign.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Approval {
    /// The treasury's token account.
    pub account: Pubkey,
    /// The program that owns it.
    pub program: Pubkey,
    /// The delegate that it has now, if that is another. It would lose its allowance.
    pub replaces: Option<Pubkey>,
    /// Who must sign, if the treasury is a multisig of the token program. The first pays the fee.
    pub multisig_signers: Vec<Pubkey>,
    /// The wire format, with every signature left as zeros.
    pub transaction: Vec<u8>,
}

impl Cluster {
    /// What the treasury allows `wallet` of each of `tokens`. Empty if there is no treasury.
    pub async fn allowances(&self, wallet: Pubkey, tokens: &[Token]) -> Result<Vec<Allowance>> {
        let Some(treasury) = self.treasury() else { return Ok(Vec::new()) };
        let candidates = Vec::from_iter(tokens.iter().map(|it| it.accounts_of(treasury)));
        let accounts = self.ask(|node| Accounts::read(node, candidates.as_flattened())).await?;
        let allowance = |candidates: &[Pubkey; 2]| {
            let mut existing = candidates.iter().filter_map(|it| accounts.token_account(it));
            Allowance::of(treasury, existing.find(|it| it.owner == treasury), wallet)
        };
        Ok(candidates.iter().map(allowance).collect())
    }

    /// The transaction by which `treasury` lets `wallet` spend `units` of `token`, or with zero nothing.
    /// For a multisig of the token program, `signers` or else the first of its own sign.
    pub async fn approval(
        &self,
        (treasury, wallet): (Pubkey, Pubkey),
        token: &Token,
        units: u64,
        signers: &[Pubkey],
    ) -> Result<Approval> {
        let candidates = Associated::of(&treasury, &token.mint);
        let addresses = [treasury, token.mint, candidates.0[0], candidates.0[1]];
        let accounts = self.ask(|node| Accounts::read(node, &addresses)).await?;
        let mint = Mint::check(token, accounts.get(&token.mint)).map_err(|why| why.of(token))?;
        let (program, account) = (mint.program, candidates.under(&mint.program));
        let Some(held) = accounts.token_account(&account).filter(|it| it.owner == treasury) else {
            let message = format!("The treasury {treasury} has no account for {}", token.symbol);
            return Err(refusal(message, &format!("Send it some {} first.", token.symbol)));
        };
        let multisig_signers = multisig_signers(&accounts, treasury, signers)?;
        let signers = Vec::from_iter(&multisig_signers);
        let instruction = match units {
            0 => revoke(&program, &account, &treasury, &signers),
            _ => approve_checked(
                &program,
                &account,
                &token.mint,
                &wallet,
                &treasury,
                &signers,
                units,
                token.decimals,
            ),
        };
        let fee_payer = multisig_signers.first().unwrap_or(&treasury);
        let blockhash = self.ask(Node::blockhash).await?.hash;
        let instructions = [instruction.map_err(unbuildable)?];
        let message = Message::new_with_blockhash(&instructions, Some(fee_payer), &blockhash);
        let transaction =
            bincode::serialize(&Transaction::new_unsigned(message)).map_err(unbuildable)?;
        let replaces = Option::from(held.delegate).filter(|delegate| *delegate != wallet);
        Ok(Approval { account, program, replaces, multisig_signers, transaction })
    }
}

fn multisig_signers(
    accounts: &Accounts,
    treasury: Pubkey,
    chosen: &[Pubkey],
) -> Result<Vec<Pubkey>> {
    let account = accounts.get(&treasury).filter(|it| TOKEN_PROGRAMS.contains(&it.owner));
    let multisig = account.and_then(|it| Multisig::unpack(&it.data).ok());
    let (needed, members) = multisig.map_or((0, Vec::new()), |it| {
        (usize::from(it.m), Vec::from_iter(it.signers.into_iter().take(it.n.into())))
    });
    let known = members.iter().filter(|it| chosen.contains(it)).count();
    match chosen.len() {
        0 => Ok(members.into_iter().take(needed).collect()),
        count if count == known && count >= needed => Ok(chosen.to_vec()),
        _ if members.is_empty() => {
            let message = format!("The treasury {treasury} is no multisig of the token program");
            Err(refusal(message, "Name no signers. A Squads vault signs through its own app."))
        }
        _ => {
            let members = Vec::from_iter(members.iter().map(Pubkey::to_string)).join(", ");
            Err(refusal(
                format!("The treasury needs {needed} of {members}"),
                "Name those who sign.",
            ))
        }
    }
}

fn refusal(message: String, hint: &str) -> ToolChainError {
    ToolChainError::new(ErrorCode::UnsupportedPayment, message)
        .with_detail("reason", "treasury")
        .with_extension(Fix::Hint)
        .with_hint(hint)
}
