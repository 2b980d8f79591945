//! A month of the books' accounts, as the cluster has it.

mod figure;
mod history;
mod sheet;

use std::collections::HashSet;

use errors_core::{Result, ToolChainError, ValidationError};
use ledger::{Lane, Ledger, SessionId, TxSignature};
use policy::{Amount, Asset, Calendar, Timestamp};
use serde::Serialize;
use wallet::{Landed, Mention, Pubkey};

pub use self::figure::Figure;
use self::history::History;
use super::Operator;
use super::accounts::{Holders, change};
use crate::async_ledger::AsyncLedger;
use crate::transfer;

/// What came in and went out in one month.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Statement {
    /// As `2027-01`.
    pub month: String,
    /// The policy's.
    pub time_zone: String,
    /// The network's name.
    pub network: String,
    /// Whether every asset adds up, and nothing may be missing.
    pub complete: bool,
    /// One for each configured asset.
    pub assets: Vec<AssetStatement>,
}

/// One asset's part. The opening balance and money in, less the rest, come to the closing balance
/// but for `unseen`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AssetStatement {
    /// Its symbol.
    pub asset: String,
    /// The accounts that held it: the wallet's, former wallets' and the treasury's.
    pub accounts: Vec<String>,
    /// What they held when the month began.
    pub opening_balance: Figure,
    /// What the lines come to.
    #[serde(flatten)]
    pub flows: Flows,
    /// The part of the closing balance that no line explains.
    pub unseen: Figure,
    /// What they held when it ended, or hold now.
    pub closing_balance: Figure,
    /// What is left of the treasury's allowance now.
    pub allowance: Option<String>,
    /// What could not be seen, in words.
    pub gaps: Vec<String>,
    /// Oldest first.
    pub lines: Vec<StatementLine>,
}

/// The ways in which a balance changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Flows {
    /// What others sent.
    pub money_in: Figure,
    /// What was sent to others.
    pub money_out: Figure,
    /// Network fees.
    pub fees: Figure,
    /// The rent of token accounts that the wallet created.
    pub rent: Figure,
    /// What went into sequence accounts, less what came back.
    pub deposits: Figure,
}

/// One transaction. Its text may be a stranger's, and is not yet escaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StatementLine {
    /// Its id on the cluster.
    pub signature: String,
    /// The time of its block, with the zone's offset.
    pub time: Option<String>,
    /// What it changed.
    #[serde(flatten)]
    pub flows: Flows,
    /// Who is on its other side.
    pub counterparty: Option<String>,
    /// The payment that made it.
    pub session_id: Option<SessionId>,
    /// The payment that it refunds.
    pub refund_of: Option<SessionId>,
    /// That payment's recipient, as it was written.
    pub recipient: Option<String>,
    /// That payment's reference.
    pub reference: Option<String>,
    /// That payment's purpose.
    pub purpose: Option<String>,
}

impl Operator {
    /// The calendar of the policy's time zone.
    pub fn calendar(&self) -> Result<Calendar> {
        Ok(self.payments.resources.policy()?.calendar().clone())
    }

    /// The statement of `month`, which is written as `2027-01`. It reads each of the month's
    /// transactions from the cluster.
    pub async fn statement(&self, month: &str) -> Result<Statement> {
        let calendar = self.calendar()?;
        let wrong =
            || ValidationError::new("month", "must be a month such as `2027-01`").with_value(month);
        let period = calendar.month(month).ok_or_else(|| ToolChainError::from(wrong()))?;
        let ledger = match self.ledger().await? {
            Some(ledger) => ledger,
            None => AsyncLedger::with_signer(&*self.payments.resources).await?.0,
        };
        let cluster = self.payments.resources.cluster().await?;
        let holders = Holders::of(&ledger, &cluster).await?;
        let allowances = transfer::allowances(&cluster, ledger.wallet(), self.assets()).await?;
        let (month, mut history) =
            (calendar.format(period.start, "%Y-%m"), History::new(&cluster, period));
        let mut assets = Vec::new();
        for asset in self.assets().iter() {
            let mut part = part(asset, &holders, &mut history, &calendar).await?;
            let allowance = allowances.iter().find(|it| it.0 == *asset);
            part.allowance =
                allowance.map(|(_, it)| Amount::new(asset.clone(), it.units).to_string());
            let lines = std::mem::take(&mut part.lines);
            part.lines = ledger
                .run(Lane::Browse, move |it| {
                    lines.iter().map(|line| with_payment(line, it)).collect()
                })
                .await?;
            assets.push(part);
        }
        let (network, time_zone) = (ledger.owner().network.clone(), calendar.zone().to_owned());
        Ok(Statement {
            month,
            time_zone,
            network,
            complete: assets.iter().all(|it| it.gaps.is_empty()),
            assets,
        })
    }
}

async fn part(
    asset: &Asset,
    holders: &Holders,
    history: &mut History<'_>,
    calendar: &Calendar,
) -> Result<AssetStatement> {
    let (all, figure) = (holders.accounts(asset), |units| Figure::new(asset, units));
    let (mut opening, mut closing, mut accounts, mut gaps, mut mentions) =
        (0, 0, Vec::new(), Vec::new(), Vec::new());
    for &account in &all {
        let month = history.of(account, asset.mint().is_some()).await?;
        if month.opening > 0 || month.closing > 0 || !month.mentions.is_empty() {
            accounts.push(account.to_string());
        }
        (opening, closing) =
            (opening + i128::from(month.opening), closing + i128::from(month.closing));
        gaps.extend(month.gaps);
        mentions.extend(month.mentions);
    }
    let mut seen = HashSet::new();
    mentions.retain(|it| seen.insert(it.signature));
    mentions.sort_by_key(|it| it.slot);
    let line =
        |it: &Mention| line(it, history.landed(it.signature)?, (asset, &all), holders, calendar);
    let lines = Vec::from_iter(mentions.iter().filter_map(line));

    let sum =
        |of: fn(&Flows) -> &Figure| figure(lines.iter().map(|it| of(&it.flows).units()).sum());
    let flows = Flows {
        money_in: sum(|it| &it.money_in),
        money_out: sum(|it| &it.money_out),
        fees: sum(|it| &it.fees),
        rent: sum(|it| &it.rent),
        deposits: sum(|it| &it.deposits),
    };
    let unseen = figure(closing - opening - flows.net());
    if unseen.units() != 0 {
        gaps.push(format!(
            "The balance changed by {unseen} more than the node's transactions show."
        ));
    }
    let (opening_balance, closing_balance, asset) =
        (figure(opening), figure(closing), asset.symbol().to_owned());
    Ok(AssetStatement {
        asset,
        accounts,
        opening_balance,
        flows,
        unseen,
        closing_balance,
        allowance: None,
        gaps,
        lines,
    })
}

impl Flows {
    /// Each with its title.
    pub fn titled(&self) -> [(&'static str, &Figure); 5] {
        let Self { money_in, money_out, fees, rent, deposits } = self;
        [
            ("Money in", money_in),
            ("Money out", money_out),
            ("Fees", fees),
            ("Rent", rent),
            ("Deposits", deposits),
        ]
    }

    fn net(&self) -> i128 {
        self.money_in.units()
            - [&self.money_out, &self.fees, &self.rent, &self.deposits]
                .map(Figure::units)
                .iter()
                .sum::<i128>()
    }
}

/// `None` if it changed nothing of the asset.
fn line(
    mention: &Mention,
    landed: &Landed,
    (asset, accounts): (&Asset, &[Pubkey]),
    holders: &Holders,
    calendar: &Calendar,
) -> Option<StatementLine> {
    let (units, other) = change(landed, asset, accounts);
    let pays_fee = asset.mint().is_none()
        && landed.signers.first().is_some_and(|it| holders.wallets.contains(it));
    let sum = |accounts: &[wallet::SequenceAccount]| {
        accounts.iter().map(|it| i128::from(it.lamports)).sum::<i128>()
    };
    let deposits =
        if landed.error.is_none() { sum(&landed.opened) - sum(&landed.closed) } else { 0 };
    let [fees, rent, deposits] =
        [landed.fee.into(), landed.rent.into(), deposits].map(|it| if pays_fee { it } else { 0 });
    let (moved, figure) = (units + fees + rent + deposits, |units| Figure::new(asset, units));
    let flows = Flows {
        money_in: figure(moved.max(0)),
        money_out: figure((-moved).max(0)),
        fees: figure(fees),
        rent: figure(rent),
        deposits: figure(deposits),
    };
    let time = mention.time.map(|seconds| Timestamp::from_millis(seconds.saturating_mul(1000)));
    (moved != 0 || fees != 0).then(|| StatementLine {
        signature: mention.signature.to_string(),
        time: time.map(|at| calendar.format(at, "%Y-%m-%dT%H:%M:%S%:z")),
        flows,
        counterparty: other.filter(|_| moved != 0).map(|it| it.to_string()),
        session_id: None,
        refund_of: None,
        recipient: None,
        reference: None,
        purpose: None,
    })
}

fn with_payment(
    line: &StatementLine,
    ledger: &Ledger,
) -> Result<StatementLine, ledger::LedgerError> {
    let (mut line, signature) = (line.clone(), TxSignature::new(&line.signature));
    let mut session = ledger.session_by_signature(&signature)?;
    line.session_id = session.as_ref().map(|it| it.id.clone());
    if session.is_none() {
        line.refund_of = ledger.refunded_by(&signature)?;
        session = line.refund_of.as_ref().map(|id| ledger.session(id)).transpose()?.flatten();
    }
    if let Some(ledger::Session { terms, payee, .. }) = session {
        line.counterparty =
            line.counterparty.filter(|_| line.session_id.is_none()).or(Some(payee.to_string()));
        (line.recipient, line.reference, line.purpose) =
            (Some(terms.recipient), terms.reference, terms.purpose);
    }
    Ok(line)
}
