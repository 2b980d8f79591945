//! Holding the books against the cluster, in both directions.

mod strays;

use std::ops::ControlFlow;

use errors_core::Result;
use futures::{StreamExt, TryStreamExt, stream};
use ledger::{Attempt, Cost, Lane, Session, State};
use policy::{Lamports, Timestamp};
use serde::Serialize;
use wallet::{Cluster, Landed, Lookup, Pubkey, Reach, Signature, TxOutcome};

use self::strays::search_history;
use super::{Operator, Selection};
use crate::async_ledger::AsyncLedger;
use crate::sequence;
use crate::transfer::{self, pubkey};

const PAGE: u32 = 200;
const REQUESTS_AT_ONCE: usize = 4;
const ONLY_IN_THE_BOOKS: &str = "is in the books, and not on the cluster";

/// What the cluster says of the books.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// How many transactions are on the cluster just as the books have them.
    pub confirmed: u64,
    /// How many that the books gave up for dead are indeed absent.
    pub confirmed_dead: u64,
    /// How many have no outcome in the books yet, and were not compared.
    pub under_way: u64,
    /// The deposits in the sequence accounts that the cluster confirms, in SOL.
    pub deposits: String,
    /// Where the cluster contradicts the books.
    pub problems: Vec<String>,
    /// What the node could neither confirm nor contradict, and why.
    pub unconfirmed: Vec<String>,
}

/// The keys that have signed for these books.
struct Wallets {
    former: Vec<ledger::FormerWallet>,
    present: Pubkey,
}

impl Wallets {
    fn that_signed(&self, session: &Session) -> Pubkey {
        let former = self.former.iter().find(|it| session.signed_at < Some(it.until));
        former.map_or(self.present, |it| pubkey(it.wallet))
    }

    fn all(&self) -> impl Iterator<Item = Pubkey> {
        self.former.iter().map(|it| pubkey(it.wallet)).chain([self.present])
    }

    fn among(&self, signers: &[Pubkey]) -> Option<Pubkey> {
        self.all().find(|it| signers.contains(it))
    }
}

enum Finding {
    Confirmed,
    Dead,
    UnderWay,
    Problem(String),
    Unconfirmed(String),
}

impl Operator {
    /// Looks up every transaction that the books have, and searches the wallet's history for any
    /// that they lack: from `since`, or from the ledger's first record.
    pub async fn compare_with_cluster(&self, since: Option<Timestamp>) -> Result<Comparison> {
        let mut found = Comparison::default();
        let Some(ledger) = self.ledger().await? else { return Ok(found) };
        let cluster = self.payments.resources.cluster().await?;
        let former = ledger.run(Lane::Read, ledger::Ledger::former_wallets).await?;
        let wallets = Wallets { former, present: ledger.wallet() };

        let mut pages = self.pages(&Selection { since, ..Selection::default() }, PAGE).await?;
        let mut first_slot = None;
        loop {
            let sessions = pages.next().await?;
            if sessions.is_empty() {
                break;
            }
            let attempts = ledger.run(Lane::Read, move |ledger| {
                let mut all = Vec::new();
                for session in sessions.iter().filter(|session| session.attempts > 0) {
                    // One signed since the page was read is not the business of this check.
                    let known = ledger.attempts(&session.id)?.into_iter().zip(0..session.attempts);
                    all.extend(known.map(|(attempt, _)| (session.clone(), attempt)));
                }
                Ok(all)
            });
            let attempts = attempts.await?;
            first_slot = attempts.iter().map(|(_, it)| it.slot).chain(first_slot).min();
            let checks =
                attempts.into_iter().map(|(session, it)| check(&cluster, &wallets, session, it));
            let checks = stream::iter(Vec::from_iter(checks));
            let findings: Vec<Finding> = checks.buffered(REQUESTS_AT_ONCE).try_collect().await?;
            findings.into_iter().for_each(|finding| found.add(finding));
        }

        let start = ledger.run(Lane::Browse, |ledger| match ledger.audit_records(0, 1)?.first() {
            Some(first) => Ok(first.at),
            None => ledger.now(),
        });
        let start = start.await?;
        let start = since.map_or(start, |since| since.max(start));
        let former = wallets.former.iter().map(|it| (pubkey(it.wallet), Some(it.until)));
        for wallet in Vec::from_iter(former.chain([(wallets.present, None)])) {
            search_history(&ledger, &cluster, (start, first_slot), wallet, &wallets, &mut found)
                .await?;
        }
        found.compare_deposits(&ledger, &cluster).await?;
        Ok(found)
    }
}

impl Comparison {
    /// Whether the node confirmed all that has an outcome, and contradicted nothing.
    pub fn agrees(&self) -> bool {
        self.problems.is_empty() && self.unconfirmed.is_empty()
    }

    async fn compare_deposits(&mut self, ledger: &AsyncLedger, cluster: &Cluster) -> Result<()> {
        let genesis = cluster.genesis().await?.to_string();
        let gone = sequence::unexplained(ledger, cluster, &genesis).await?;
        self.problems.extend(gone.iter().map(|seed| {
            format!("the sequence account of seed {seed} was moved by a transaction that is not in the books")
        }));
        let open = sequence::open_accounts(ledger, cluster).await?;
        let open = open.iter().filter(|it| !gone.contains(&it.seed));
        self.deposits = Lamports(open.map(|it| it.lamports.0).sum()).to_string();
        Ok(())
    }

    fn add(&mut self, finding: Finding) {
        match finding {
            Finding::Confirmed => self.confirmed += 1,
            Finding::Dead => self.confirmed_dead += 1,
            Finding::UnderWay => self.under_way += 1,
            Finding::Problem(problem) => self.problems.push(problem),
            Finding::Unconfirmed(why) => self.unconfirmed.push(why),
        }
    }
}

async fn check(
    cluster: &Cluster,
    wallets: &Wallets,
    session: Session,
    attempt: Attempt,
) -> Result<Finding> {
    let wallet = wallets.that_signed(&session);
    let is_last = session.state.attempt().is_some_and(|it| it.signature == attempt.signature);
    if is_last && session.state.is_live() {
        return Ok(Finding::UnderWay);
    }
    // A sponsor's id is learnt after the attempt is stored, so only the session has it.
    let booked = session.state.attempt().filter(|_| is_last).unwrap_or(&attempt);
    let is_landed = is_last && session.state.landing().is_some();
    let id = match booked.transaction() {
        Some(id) if is_landed || booked.sponsored.is_none() => transfer::signature(id)?,
        _ => match find_sponsored(cluster, wallet, &session, booked, is_landed).await? {
            ControlFlow::Continue(id) => id,
            ControlFlow::Break(finding) => return Ok(finding),
        },
    };
    let lookup = cluster.look_up(id).await?;
    let signer =
        if let Lookup::Found(landed) = &lookup { wallets.among(&landed.signers) } else { None };
    Ok(weigh(signer.unwrap_or(wallet), &session, &attempt, id, is_last, lookup))
}

/// The id under which a sponsored attempt has landed, or else what its absence means.
async fn find_sponsored(
    cluster: &Cluster,
    wallet: Pubkey,
    session: &Session,
    attempt: &Attempt,
    is_landed: bool,
) -> Result<ControlFlow<Finding, Signature>> {
    let say =
        |what: &str| format!("{}: the payment signed as {} {what}", session.id, attempt.signature);
    let outcome = cluster.outcome(transfer::sent(wallet, session, attempt)?).await?;
    Ok(ControlFlow::Break(match outcome {
        TxOutcome::Settled { transaction, .. } | TxOutcome::Failed { transaction, .. } => {
            return Ok(ControlFlow::Continue(transaction));
        }
        TxOutcome::Dead if is_landed => Finding::Problem(say(ONLY_IN_THE_BOOKS)),
        TxOutcome::Dead => Finding::Dead,
        TxOutcome::Undecidable { reason, .. } => {
            Finding::Unconfirmed(say(&format!("cannot be decided, because {reason}")))
        }
        TxOutcome::Unseen | TxOutcome::Seen(_) => {
            Finding::Unconfirmed(say("has no outcome on this node yet"))
        }
    }))
}

fn weigh(
    wallet: Pubkey,
    session: &Session,
    attempt: &Attempt,
    id: Signature,
    is_last: bool,
    lookup: Lookup,
) -> Finding {
    let say = |what: &str| format!("{}: transaction {id} {what}", session.id);
    let is_paid = matches!(session.state, State::Settled { .. });
    let succeeded = match &lookup {
        Lookup::Listed { succeeded, .. } => *succeeded,
        Lookup::Found(landed) => landed.error.is_none(),
        Lookup::Absent(_) => false,
    };
    match (session.state.landing().filter(|_| is_last), lookup) {
        (landing, Lookup::Absent(reach)) => {
            let slot = landing.map_or(attempt.slot, |landing| landing.slot);
            match (blind_spot(reach, attempt, slot), landing) {
                (Some(why), _) => Finding::Unconfirmed(say(why)),
                (None, Some(_)) => Finding::Problem(say(ONLY_IN_THE_BOOKS)),
                (None, None) => Finding::Dead,
            }
        }
        (None, _) => Finding::Problem(say("is on the cluster, and the books say it never landed")),
        _ if succeeded != is_paid => {
            let outcome = if succeeded { "succeeded" } else { "failed" };
            let status = session.state.status();
            Finding::Problem(say(&format!("{outcome}, and the books say {status}")))
        }
        (_, Lookup::Listed { .. }) => {
            Finding::Unconfirmed(say("landed, but the node does not keep its amount and fee"))
        }
        (_, Lookup::Found(landed)) if !landed.signers.contains(&wallet) => {
            Finding::Problem(say("was not signed by this wallet"))
        }
        (Some(landing), Lookup::Found(landed)) => {
            match mismatch(wallet, session, landing.cost, &landed) {
                Some(difference) => Finding::Problem(say(&difference)),
                None => Finding::Confirmed,
            }
        }
    }
}

/// Why a node's silence about what would have landed from `slot` on means nothing.
fn blind_spot(reach: Reach, attempt: &Attempt, slot: u64) -> Option<&'static str> {
    if reach.genesis.to_string() != attempt.genesis {
        Some("was signed for a cluster that has been reset or replaced")
    } else if reach.first_slot > slot {
        Some("is older than the history that the node keeps")
    } else {
        (reach.last_slot < slot).then_some("is newer than the node, which is behind")
    }
}

fn has_sequence(session: &Session, landed: &Landed) -> bool {
    // A former wallet's deposits are not booked when its payments are recovered.
    if session.is_recovered && session.sequence.is_none() {
        return true;
    }
    let booked = session.sequence.as_ref().map(transfer::sequence);
    let (closes, opens) = booked.map(|it| (it.closes, it.opens)).unzip();
    // A stranger may have added to the account that was closed.
    let closed = landed.closed.iter().map(|it| &it.seed);
    landed.opened.iter().eq(&opens) && closed.eq(closes.flatten().as_ref().map(|it| &it.seed))
}

fn mismatch(wallet: Pubkey, session: &Session, cost: Cost, landed: &Landed) -> Option<String> {
    let Session { terms, payee, destination, .. } = session;
    let booked = (terms.amount.asset().mint().map(pubkey), terms.amount.units());
    let pays = matches!(&landed.movements[..], [only]
        if (only.mint, only.units) == booked && only.reaches(pubkey(*destination)));
    // What a sponsor paid is no cost of ours.
    let ours = |paid| Lamports(if landed.signers.first() == Some(&wallet) { paid } else { 0 });
    let (fee, rent) = (ours(landed.fee), ours(landed.rent));
    if !pays {
        Some(format!("is not a transfer of {} to {payee}, as the books say", terms.amount))
    } else if !has_sequence(session, landed) {
        Some("does not move the deposit that the books say".to_owned())
    } else if Cost::new(fee, rent) != cost {
        let Cost { fee: our_fee, rent: our_rent, .. } = cost;
        Some(format!("cost {fee} and {rent} in rent; the books say {our_fee} and {our_rent}"))
    } else {
        None
    }
}
