//! Does what the [state machine](crate::machine) asks: signs, sends and watches.
//!
//! Any number of couriers, in any number of processes, may carry one payment at once. The ledger
//! lets one of them store an attempt, and they all send those same bytes.

mod sign;

use std::sync::Arc;
use std::time::Duration;

use errors_core::{Result, ToolChainError};
use ledger::{Attempt, Route, Session};
use tokio::time::Instant;
use wallet::{Cluster, Quote};

use crate::books::Books;
use crate::deadline::Deadline;
use crate::evidence::evidence;
use crate::machine::{Event, Evidence, Todo};
use crate::{Resources, transfer};

const FIRST_PAUSE: Duration = Duration::from_millis(40);
const LONGEST_PAUSE: Duration = Duration::from_millis(800);
/// Nodes drop transactions under load, so one that has not been seen is sent again this often.
const RESEND_INTERVAL: Duration = Duration::from_secs(2);
/// How long a call goes on after the endpoints begin to fail, in case only a reply was lost.
const PATIENCE_WITH_FAULTS: Duration = Duration::from_secs(1);

pub(crate) struct Courier {
    pub(crate) resources: Arc<dyn Resources>,
    pub(crate) books: Books,
    pub(crate) cluster: Cluster,
    pub(crate) deadline: Deadline,
    /// Whether a lack of funds ends the session, rather than leaving it to be authorized again.
    pub(crate) ends_if_unfunded: bool,
}

/// How far a courier took a payment.
pub(crate) struct Delivery {
    pub(crate) session: Session,
    /// Whether it was this courier that stored the first attempt.
    pub(crate) began_it: bool,
    /// What the cluster last said of the live attempt.
    pub(crate) evidence: Option<Evidence>,
    /// What stopped it, if anything did.
    pub(crate) fault: Option<ToolChainError>,
}

impl Courier {
    /// Takes `session` as far as it will go before the deadline. `quote` is the one with which it
    /// has just been opened, if it has.
    pub(crate) async fn carry(&self, session: Session, quote: Option<Quote>) -> Delivery {
        let mut delivery = Delivery { session, began_it: false, evidence: None, fault: None };
        if let Err(fault) = self.run(&mut delivery, quote).await {
            delivery.fault = Some(fault);
        }
        delivery
    }

    async fn run(&self, delivery: &mut Delivery, mut quote: Option<Quote>) -> Result<()> {
        let mut todo = self.apply(delivery, Event::Proceed).await?;
        let mut pace = Pace::default();
        loop {
            todo = match (todo, delivery.session.state.attempt().cloned()) {
                (Todo::Sign { dead }, _) => self.sign(delivery, dead, quote.take()).await?,
                (Todo::Send, Some(attempt)) if pace.may_send(&attempt) => {
                    match self.send(&attempt).await {
                        Ok(event) => self.apply(delivery, event).await?,
                        // A failed resend takes nothing from a send that was acknowledged.
                        Err(_) if attempt.route.is_some() => Todo::Watch,
                        Err(fault) => {
                            pace.note_fault();
                            delivery.fault = Some(fault);
                            Todo::Watch
                        }
                    }
                }
                (Todo::Send | Todo::Watch, Some(attempt)) => {
                    if !pace.pause(self.deadline).await {
                        return Ok(());
                    }
                    self.watch(delivery, &attempt, &mut pace).await?
                }
                _ => return Ok(()),
            };
        }
    }

    async fn watch(&self, to: &mut Delivery, attempt: &Attempt, pace: &mut Pace) -> Result<Todo> {
        match self.observe(attempt).await {
            Ok(evidence) => {
                match evidence {
                    Evidence::Undecidable(_) => pace.note_fault(),
                    Evidence::Unseen if attempt.route.is_none() => {}
                    _ => (pace.faulty_since, to.fault) = (None, None),
                }
                to.evidence = Some(evidence.clone());
                self.apply(to, Event::Observed(attempt.signature.clone(), evidence)).await
            }
            Err(fault) => {
                pace.note_fault();
                to.fault.get_or_insert(fault);
                // Nobody may have sent it yet, and sending needs no status.
                Ok(if attempt.route.is_none() { Todo::Send } else { Todo::Watch })
            }
        }
    }

    /// The bytes come from the ledger, so they cannot leave before they are on disk.
    async fn send(&self, attempt: &Attempt) -> Result<Event> {
        let signature = attempt.signature.clone();
        let bytes = self.books.run(move |ledger| ledger.signed_bytes(&signature)).await?;
        let via = self.deadline.bound(self.cluster.send(&bytes)).await?;
        let route = Route { name: via.name, endpoint: via.endpoint };
        Ok(Event::Acknowledged(attempt.signature.clone(), route))
    }

    async fn observe(&self, attempt: &Attempt) -> Result<Evidence> {
        let sent = [transfer::sent(attempt)?];
        let observed = async {
            let fate = self.cluster.fates(&sent).await?.pop().unwrap_or(wallet::Fate::Unseen);
            Ok(evidence(&self.cluster, attempt, fate).await)
        };
        self.deadline.bound(observed).await
    }

    async fn apply(&self, delivery: &mut Delivery, event: Event) -> Result<Todo> {
        let todo;
        (delivery.session, todo) = self.books.apply(&delivery.session.id, event).await?;
        Ok(todo)
    }
}

/// Keeps a courier from pestering the cluster, and says when it should stop waiting.
#[derive(Default)]
struct Pace {
    next_pause: Duration,
    last_send: Option<(ledger::TxSignature, Instant)>,
    faulty_since: Option<Instant>,
}

impl Pace {
    fn may_send(&mut self, attempt: &Attempt) -> bool {
        let just_sent = (self.last_send.as_ref())
            .is_some_and(|(sent, at)| *sent == attempt.signature && at.elapsed() < RESEND_INTERVAL);
        if !just_sent {
            self.last_send = Some((attempt.signature.clone(), Instant::now()));
        }
        !just_sent
    }

    fn note_fault(&mut self) {
        self.faulty_since.get_or_insert_with(Instant::now);
    }

    /// Waits before the next look at the cluster. False if there should be none.
    async fn pause(&mut self, deadline: Deadline) -> bool {
        let pause = self.next_pause;
        let is_patient = self.faulty_since.is_none_or(|at| at.elapsed() < PATIENCE_WITH_FAULTS);
        if !is_patient || !deadline.outlasts(pause) {
            return false;
        }
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
        self.next_pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        true
    }
}
