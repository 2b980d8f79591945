//! Making a quote from the accounts that a node gives.

use std::collections::BTreeSet;

use errors_core::Result;
use futures::{StreamExt, TryStreamExt, stream};
use solana_sdk::pubkey::Pubkey;

use super::{Quote, TokenRoute};
use crate::accounts::Accounts;
use crate::associated::Associated;
use crate::mint::{Mint, Unusable};
use crate::recipient::{EXAMPLE_RECIPIENT, Unpayable};
use crate::rpc::{Node, RequestFailure};
use crate::{Allowance, Cluster, Network, Token, Transfer, recipient};

/// The accounts of so many transfers of one token fit into one request.
const TRANSFERS_PER_REQUEST: usize = 32;
const REQUESTS_AT_ONCE: usize = 4;

/// Who pays, and on what terms.
#[derive(Clone, Copy)]
pub(crate) struct Payer {
    pub(crate) wallet: Pubkey,
    pub(crate) treasury: Option<Pubkey>,
    pub(crate) max_price: u64,
}

/// A transfer whose accounts have yet to be read.
struct Unread<'a> {
    payer: Payer,
    transfer: &'a Transfer,
    /// Its token, with the accounts that it could leave and arrive at.
    token: Option<(&'a Token, Associated, Associated)>,
}

impl Cluster {
    /// Checks the asset and the recipient of a transfer from `payer`, and prices it.
    ///
    /// A payer who cannot afford it still gets a quote: see [`Quote::check_funds`].
    pub async fn quote(&self, payer: Pubkey, transfer: &Transfer) -> Result<Quote> {
        self.refuse_example(transfer)?;
        self.ask(|node| quote_on(node, self.payer(payer), transfer)).await?
    }

    /// As [`Self::quote`] for each of `transfers`, in far fewer requests. The going price of priority
    /// is not asked, so of their fees only [`Quote::max_fee`] holds.
    pub async fn quote_each(
        &self,
        payer: Pubkey,
        transfers: &[Transfer],
    ) -> Result<Vec<Result<Quote>>> {
        let payer = self.payer(payer);
        let requests = transfers
            .chunks(TRANSFERS_PER_REQUEST)
            .map(|transfers| self.ask(move |node| quote_each_on(node, payer, transfers)));
        let requests = stream::iter(Vec::from_iter(requests)).buffered(REQUESTS_AT_ONCE);
        let quotes = requests.try_concat().await?.into_iter().zip(transfers);
        Ok(quotes.map(|(quote, transfer)| self.refuse_example(transfer).and(quote)).collect())
    }

    fn payer(&self, wallet: Pubkey) -> Payer {
        Payer { wallet, treasury: self.treasury(), max_price: self.max_price }
    }

    fn refuse_example(&self, transfer: &Transfer) -> Result<()> {
        match transfer.recipient == EXAMPLE_RECIPIENT && self.network() != Network::Sandbox {
            true => Err(Unpayable::Example.at(&transfer.recipient)),
            false => Ok(()),
        }
    }
}

/// The outer failure is the node's, and another may be asked. The inner one is a refusal.
pub(crate) async fn quote_on(
    node: &Node,
    payer: Payer,
    transfer: &Transfer,
) -> Result<Result<Quote>, RequestFailure> {
    let unread = Unread::new(node, payer, transfer);
    let addresses = unread.addresses();
    // Which of the two token programs is the mint's is not known yet. The other's accounts are idle.
    let is_written =
        |address: &Pubkey| transfer.token.as_ref().is_none_or(|it| it.mint != *address);
    let written = Vec::from_iter(addresses.iter().copied().filter(is_written));
    let (accounts, reserve, price) = tokio::try_join!(
        biased;
        Accounts::read_shared(node, &addresses),
        node.rent_minimum(0),
        node.priority_price(&written),
    )?;
    unread.quote(node, &accounts, reserve, price).await
}

async fn quote_each_on(
    node: &Node,
    payer: Payer,
    transfers: &[Transfer],
) -> Result<Vec<Result<Quote>>, RequestFailure> {
    let unread =
        Vec::from_iter(transfers.iter().map(|transfer| Unread::new(node, payer, transfer)));
    let addresses = Vec::from_iter(BTreeSet::from_iter(unread.iter().flat_map(Unread::addresses)));
    let (accounts, reserve) =
        (Accounts::read(node, &addresses).await?, node.rent_minimum(0).await?);
    let mut quotes = Vec::new();
    for unread in &unread {
        quotes.push(unread.quote(node, &accounts, reserve, 0).await?);
    }
    Ok(quotes)
}

impl<'a> Unread<'a> {
    fn new(node: &Node, payer: Payer, transfer: &'a Transfer) -> Self {
        let token = transfer.token.as_ref().map(|token| {
            let of = |owner| node.associated.of(&owner, &token.mint);
            (token, of(payer.treasury.unwrap_or(payer.wallet)), of(transfer.recipient))
        });
        Self { payer, transfer, token }
    }

    fn addresses(&self) -> Vec<Pubkey> {
        let mut addresses = vec![self.payer.wallet, self.transfer.recipient];
        if let Some((token, ours, theirs)) = self.token {
            addresses.extend([token.mint].into_iter().chain(ours.0).chain(theirs.0));
        }
        addresses
    }

    async fn quote(
        &self,
        node: &Node,
        accounts: &Accounts,
        reserve: u64,
        price: u64,
    ) -> Result<Result<Quote>, RequestFailure> {
        let Self { payer: Payer { wallet: payer, max_price, .. }, transfer, .. } = *self;
        let recipient = transfer.recipient;
        let quote = |route| Quote {
            payer,
            transfer: transfer.clone(),
            route,
            price: price.min(max_price),
            max_price,
            payer_lamports: accounts.lamports(&payer),
            reserve,
            deposit: 0,
            sequence: None,
            sequence_slot: 0,
            slot: accounts.slot,
            sponsor: None,
            most_units: None,
        };

        let Some((token, ours, theirs)) = self.token else {
            let checked = recipient::check_for_sol(&payer, transfer, accounts, reserve);
            return Ok(checked.map(|()| quote(None)).map_err(|why| why.at(&recipient)));
        };
        let (mint, mut route, exists) = match self.route(token, (ours, theirs), accounts) {
            Ok(found) => found,
            Err(refusal) => return Ok(Err(refusal)),
        };
        if route.payee != recipient {
            let holder = Accounts::read(node, &[route.payee]).await?;
            if let Err(why) = recipient::check_holder(&route.payee, &holder) {
                return Ok(Err(why.at(&recipient)));
            }
        }
        if let Some(epoch) = mint.fee_until_epoch
            && node.client.get_epoch_info().await?.epoch < epoch
        {
            return Ok(Err(Unusable::TransferFee.of(token)));
        }
        if !exists {
            route.rent = node.rent_minimum(mint.account_size).await?;
        }
        Ok(Ok(quote(Some(route))))
    }

    /// The mint, the route with no rent on it, and whether its destination exists.
    fn route(
        &self,
        token: &Token,
        (ours, theirs): (Associated, Associated),
        accounts: &Accounts,
    ) -> Result<(Mint, TokenRoute, bool)> {
        let (Payer { wallet, treasury, .. }, recipient) = (self.payer, self.transfer.recipient);
        let mint = Mint::check(token, accounts.get(&token.mint)).map_err(|why| why.of(token))?;
        let candidates = (recipient, theirs.under(&mint.program));
        let destination = recipient::destination(&wallet, candidates, token, &mint, accounts)
            .map_err(|why| why.at(&recipient))?;
        if treasury == Some(destination.owner) {
            return Err(Unpayable::Treasury.at(&recipient));
        }
        // Solana Pay's validator compares the associated account's balance before and after.
        if !self.transfer.references.is_empty()
            && (!destination.exists || destination.owner != recipient)
        {
            return Err(Unpayable::NoMerchantAccount.at(&recipient));
        }
        let source = ours.under(&mint.program);
        let owner = treasury.unwrap_or(wallet);
        let held = accounts.token_account(&source).filter(|account| account.owner == owner);
        if held.is_some_and(|account| account.is_frozen()) {
            return Err(Unusable::SourceFrozen.of(token));
        }
        let route = TokenRoute {
            token: token.clone(),
            program: mint.program,
            source,
            source_units: held.map_or(0, |account| account.amount),
            allowance: treasury.map(|treasury| Allowance::of(treasury, held, wallet)),
            destination: destination.address,
            payee: destination.owner,
            rent: 0,
            requires_memo: accounts.requires_memo(&destination.address),
        };
        Ok((mint, route, destination.exists))
    }
}
