//! Who wants events, and how far behind each is.

use std::collections::BTreeSet;
use std::time::Duration;

use policy::{Amount, Timestamp};

use crate::error::Result;
use crate::outbox::{Receiver, ReceiverId};
use crate::tables::Tables;
use crate::{Event, EventData, LedgerError, Outbox, ReceiverStatus, Topic};

/// A receiver that no process has named for this long is taken to be gone. Absence from one config
/// proves nothing: another project, or another server of a fleet, may have it.
const FORGOTTEN_AFTER: Duration = Duration::from_hours(7 * 24);
const RENEWED_AFTER: Duration = Duration::from_hours(24);

/// A receiver, as a config declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subscription {
    name: String,
    origin: Option<String>,
    topics: BTreeSet<Topic>,
}

/// What a receiver has yet to get.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backlog {
    /// How many events.
    pub waiting: u32,
    /// When the first of them happened.
    pub oldest: Option<Timestamp>,
    /// How the attempts have gone.
    pub status: ReceiverStatus,
}

impl Subscription {
    /// The receiver that the project `origin` calls `name`, which must be no secret. With no origin
    /// it is any project's of that name, so that a fleet takes over what a moved ledger owes.
    pub fn new(name: &str, origin: Option<&str>, topics: BTreeSet<Topic>) -> Self {
        Self { name: name.to_owned(), origin: origin.map(str::to_owned), topics }
    }

    fn id(&self) -> ReceiverId {
        ReceiverId(format!("{}/{}", self.name, self.origin.as_deref().unwrap_or_default()))
    }

    pub(super) fn find(&self, tables: Tables) -> Result<Option<Receiver>> {
        let id = self.id();
        if self.origin.is_some() {
            return tables.receiver(&id);
        }
        Ok(tables.receivers()?.into_iter().find(|it| it.id.as_str().starts_with(id.as_str())))
    }

    /// The receiver as it is stored, or else a new one, named at `now`.
    pub(super) fn renewed(&self, tables: Tables, now: Timestamp) -> Result<Receiver> {
        let new = || Receiver {
            id: self.id(),
            topics: self.topics.clone(),
            named_at: now,
            queued: 0,
            free_at: now,
            leases: 0,
            low: BTreeSet::new(),
            status: ReceiverStatus::default(),
        };
        Ok(Receiver { named_at: now, ..self.find(tables)?.unwrap_or_else(new) })
    }
}

impl Receiver {
    pub(super) fn is_fresh(&self, now: Timestamp) -> bool {
        now.since(self.named_at) < RENEWED_AFTER
    }

    fn is_gone(&self, now: Timestamp) -> bool {
        now.since(self.named_at) >= FORGOTTEN_AFTER
    }
}

impl Outbox<'_> {
    /// From now on, every process queues events for these receivers. Those that nobody has named
    /// for a week are forgotten. Nothing is written if nothing changes.
    pub fn subscribe(&self, subscriptions: &[Subscription]) -> Result<(), LedgerError> {
        let is_current = self.0.read_now(|tables, now| {
            for wanted in subscriptions {
                let stored = wanted.find(tables)?;
                if !stored.is_some_and(|it| it.topics == wanted.topics && it.is_fresh(now)) {
                    return Ok(false);
                }
            }
            Ok(!tables.receivers()?.iter().any(|receiver| receiver.is_gone(now)))
        })?;
        if is_current {
            return Ok(());
        }
        self.0.write(|tx| {
            for wanted in subscriptions {
                let receiver = wanted.renewed(tx.tables, tx.now)?;
                tx.tables.save_receiver(&Receiver { topics: wanted.topics.clone(), ..receiver })?;
            }
            let receivers = tx.tables.receivers()?;
            let mut gone = receivers.iter().filter(|receiver| receiver.is_gone(tx.now));
            gone.try_for_each(|receiver| tx.tables.delete_receiver(&receiver.id))
        })
    }

    /// Tells a receiver that `balance` is below `threshold`, unless it was told and the balance has
    /// not been seen to recover since.
    pub fn note_balance(
        &self,
        to: &Subscription,
        balance: &Amount,
        threshold: &Amount,
    ) -> Result<(), LedgerError> {
        let (topic, asset) = (Topic::BalanceLow, balance.asset().symbol());
        let is_low = balance.units() < threshold.units();
        let news_for = |tables: Tables| {
            let receiver = to.find(tables)?.filter(|it| it.topics.contains(&topic));
            Ok(receiver.filter(|it| it.low.contains(asset) != is_low))
        };
        if self.0.read(news_for)?.is_none() {
            return Ok(());
        }
        self.0.write(|tx| {
            let Some(mut receiver) = news_for(tx.tables)? else { return Ok(()) };
            if !is_low {
                receiver.low.remove(asset);
                return tx.tables.save_receiver(&receiver);
            }
            receiver.low.insert(asset.to_owned());
            let (owner, now) = (self.0.owner(), tx.now.millis());
            let cause = format!("{owner} {} {} {now}", receiver.id.as_str(), receiver.queued);
            let data =
                EventData::Balance { balance: balance.clone(), threshold: threshold.clone() };
            tx.queue(&mut receiver, &Event::new(topic, &cause, tx.now, data))
        })
    }

    /// What a receiver has yet to get.
    pub fn backlog(&self, of: &Subscription) -> Result<Backlog, LedgerError> {
        self.0.read_now(|tables, now| {
            let Some(receiver) = of.find(tables)? else { return Ok(Backlog::default()) };
            let (waiting, oldest) = tables.waiting(&receiver.id, now)?;
            Ok(Backlog { waiting, oldest, status: receiver.status })
        })
    }
}
