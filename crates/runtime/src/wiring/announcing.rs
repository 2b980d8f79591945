//! Keeps the webhooks going. Only a config that may decide about money may say who is told of it,
//! or an agent that edits files could have every payment, or any variable, sent to itself.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use errors_core::{ErrorCode, Result};
use ledger::{Lane, Ledger, Status, Subscription, Topic};
use payments::Resources;
use policy::Amount;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tracing::Instrument;
use wallet::Pubkey;
use webhooks::Sender;

use super::resources::LazyResources;
use crate::settings::Hook;

const OUTBOX_PAUSE: Duration = Duration::from_secs(1);
const BALANCE_PAUSE: Duration = Duration::from_secs(5);
/// How often the cluster is asked for the balance while no payment ends.
const IDLE_BALANCE_PAUSE: Duration = Duration::from_mins(5);

/// Sends each receiver's events and watches the balance, for as long as it is polled.
pub async fn keep_announcing(resources: Arc<LazyResources>) {
    let mut tasks = JoinSet::new();
    for (sender, span) in resources.senders() {
        let resources = Arc::clone(&resources);
        let sending = async move {
            let mut last_fault = None;
            loop {
                note(&mut last_fault, resources.send_all_due(&sender).await);
                sleep(OUTBOX_PAUSE).await;
            }
        };
        tasks.spawn(sending.instrument(span));
    }
    if resources.watchers().next().is_some() {
        tasks.spawn(keep_watching_balance(resources));
    }
    while tasks.join_next().await.is_some() {}
}

/// Looks at the balance once, and sends what is due. A receiver that fails is left for next time.
pub async fn announce_once(resources: &Arc<LazyResources>) {
    let mut tasks = JoinSet::new();
    if let Ok(Some(ledger)) = resources.announcing_ledger().await {
        note(&mut None, resources.look_at_balance(&ledger).await);
    }
    for (sender, span) in resources.senders() {
        let resources = Arc::clone(resources);
        let sending = async move { note(&mut None, resources.send_all_due(&sender).await) };
        tasks.spawn(sending.instrument(span));
    }
    while tasks.join_next().await.is_some() {}
}

async fn keep_watching_balance(resources: Arc<LazyResources>) {
    let (mut last_look, mut last_fault) = (None::<(u64, Instant)>, None);
    loop {
        let look = async {
            let Some(ledger) = resources.announcing_ledger().await? else { return Ok(()) };
            let by_status =
                ledger.run(Lane::Browse, Ledger::payment_counts).await?.by_status.into_iter();
            let ended = by_status.filter(|(it, _)| [Status::Settled, Status::Failed].contains(it));
            let ended = ended.map(|(_, count)| count).sum();
            if last_look.is_none_or(|(was, at)| was != ended || at.elapsed() > IDLE_BALANCE_PAUSE) {
                resources.look_at_balance(&ledger).await?;
                last_look = Some((ended, Instant::now()));
            }
            Ok(())
        };
        note(&mut last_fault, look.await);
        sleep(if last_fault.is_some() { 6 * BALANCE_PAUSE } else { BALANCE_PAUSE }).await;
    }
}

/// Logs a fault once for as long as it lasts.
fn note(last: &mut Option<ErrorCode>, outcome: Result<()>) {
    let fault = outcome.err();
    if let Some(error) = fault.as_ref().filter(|error| Some(error.code) != *last) {
        tracing::warn!(code = %error.code, "webhooks are held up: {}", error.message);
    }
    *last = fault.map(|error| error.code);
}

impl LazyResources {
    pub fn subscription(&self, hook: &Hook) -> Subscription {
        let origin = Some(self.origin()).filter(|_| self.server().is_none());
        Subscription::new(&hook.name, origin, hook.topics.clone())
    }

    /// Gives `ledger` back once it knows the receivers, so that no change is made before it does.
    /// A ledger that cannot be written is handed out even so, for it can still say what was paid.
    pub(super) async fn subscribed(&self, ledger: &Ledger) -> Ledger {
        if !self.has_subscribed.load(Ordering::Acquire)
            && self.trust_guard().allow_payments().is_ok()
        {
            let hooks = self.settings.hooks.receivers.iter();
            let wanted = Vec::from_iter(hooks.map(|hook| self.subscription(hook)));
            let has_none = wanted.is_empty();
            if ledger
                .run(Lane::Read, move |ledger| ledger.outbox().subscribe(&wanted))
                .await
                .is_ok()
                || has_none
            {
                self.has_subscribed.store(true, Ordering::Release);
            }
        }
        ledger.clone()
    }

    fn senders(&self) -> impl Iterator<Item = (Sender, tracing::Span)> {
        let hooks = &self.settings.hooks;
        hooks.receivers.iter().filter_map(|hook| {
            let span = tracing::error_span!("webhook", webhook = hook.label);
            let Some((url, secret)) = hook.target.clone() else {
                let problem = "a variable is not set, so another server must send these events";
                tracing::warn!(parent: &span, "{problem}");
                return None;
            };
            let sender = Sender::new(self.subscription(hook), url, hook.format);
            let sender = secret.into_iter().fold(sender, Sender::signing_with);
            let sender = hooks.console_url.clone().into_iter().fold(sender, Sender::linking_to);
            Some((sender.redacting(self.settings.redactor()), span))
        })
    }

    async fn announcing_ledger(&self) -> Result<Option<Ledger>> {
        if self.settings.hooks.receivers.is_empty() {
            return Ok(None);
        }
        self.trust_guard().allow_payments()?;
        self.existing_ledger().await
    }

    async fn send_all_due(&self, sender: &Sender) -> Result<()> {
        while let Some(ledger) = self.announcing_ledger().await?
            && sender.send_due(&ledger).await? > 0
        {}
        Ok(())
    }

    fn watchers(&self) -> impl Iterator<Item = &Hook> {
        self.settings.hooks.receivers.iter().filter(|it| it.topics.contains(&Topic::BalanceLow))
    }

    async fn look_at_balance(&self, ledger: &Ledger) -> Result<()> {
        let watchers = Vec::from_iter(self.watchers().map(|hook| self.subscription(hook)));
        if watchers.is_empty() {
            return Ok(());
        }
        let thresholds = self.settings.hooks.low_balance.clone();
        let assets = Vec::from_iter(thresholds.iter().map(Amount::asset));
        let wallet = Pubkey::new_from_array(ledger.owner().wallet.to_bytes());
        let balances = payments::holdings(&self.cluster().await?, wallet, &assets).await?;
        ledger
            .run(Lane::Read, move |ledger| {
                for (balance, threshold) in balances.iter().zip(&thresholds) {
                    watchers
                        .iter()
                        .try_for_each(|to| ledger.outbox().note_balance(to, balance, threshold))?;
                }
                Ok(())
            })
            .await
    }
}
