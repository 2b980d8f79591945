//! One question's way through the endpoints: who is asked, and when.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use errors_core::{ErrorCode, ToolChainError};
use resilience::Permit;
use tokio::time::{Instant, timeout_at};

use super::{Node, Remedy, RequestFailure};

/// How long an endpoint has a question to itself before the next is asked as well.
const HEAD_START: Duration = Duration::from_secs(1);

/// Asks each node at most once: those in use by preference, then those that rest.
///
/// Nothing is spawned, so dropping it ends every request that is pending.
pub(crate) struct Round<'a, F> {
    unasked: VecDeque<&'a Node>,
    /// Those whose turn came while they rested.
    put_back: VecDeque<&'a Node>,
    /// Whether the next node keeps its turn even if it rests.
    insists: bool,
    /// In the order they were asked.
    pending: Vec<Pending<'a, F>>,
    next_turn: Instant,
    faults: Vec<(&'a Node, RequestFailure)>,
}

struct Pending<'a, F> {
    node: &'a Node,
    permit: Option<Permit<'a>>,
    answer: Pin<Box<F>>,
}

/// How long to wait for resting nodes, once no others are left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Patience {
    /// Until they time out.
    Full,
    /// For a head start each.
    Brief,
}

impl<'a, T, F: Future<Output = Result<T, RequestFailure>>> Round<'a, F> {
    pub(crate) fn new(nodes: &'a [Arc<Node>], insists_on_first: bool) -> Self {
        Self {
            unasked: nodes.iter().map(Arc::as_ref).collect(),
            put_back: VecDeque::new(),
            insists: insists_on_first,
            pending: Vec::new(),
            next_turn: Instant::now(),
            faults: Vec::new(),
        }
    }

    /// The next outcome to arrive, or `None` when there is no node left to wait for.
    pub(crate) async fn next(
        &mut self,
        patience: Patience,
        question: impl Fn(&'a Node) -> F,
    ) -> Option<(&'a Node, Result<T, RequestFailure>)> {
        loop {
            if (self.pending.is_empty() || self.next_turn <= Instant::now())
                && let Some((node, permit)) = self.take_turn()
            {
                self.pending.push(Pending { node, permit, answer: Box::pin(question(node)) });
                self.next_turn = Instant::now() + HEAD_START;
            }
            if self.pending.is_empty() {
                return None;
            }
            let all_asked = self.unasked.is_empty() && self.put_back.is_empty();
            let waits_it_out = patience == Patience::Full
                || self.pending.iter().any(|pending| !pending.node.breaker.is_resting());
            let (position, outcome) = if all_asked && waits_it_out {
                self.first_outcome().await
            } else {
                match timeout_at(self.next_turn, self.first_outcome()).await {
                    Ok(arrived) => arrived,
                    Err(_) if all_asked => return None,
                    Err(_) => continue,
                }
            };
            return Some((self.record(position, outcome.as_ref().err()), outcome));
        }
    }

    /// Asks every node at once, and gives the answers in the order of the nodes. After the first,
    /// a node that rests is not waited for, and any other for a head start.
    pub(crate) async fn all(
        mut self,
        question: impl Fn(&'a Node) -> F,
    ) -> Result<Vec<T>, ToolChainError> {
        while let Some((node, permit)) = self.take_turn() {
            self.pending.push(Pending { node, permit, answer: Box::pin(question(node)) });
        }
        let order = Vec::from_iter(self.pending.iter().map(|pending| pending.node));
        let (mut answers, mut last_call) = (Vec::new(), None);
        while self.pending.iter().any(|it| answers.is_empty() || it.permit.is_some()) {
            let arrived = match last_call {
                None => Ok(self.first_outcome().await),
                Some(last_call) => timeout_at(last_call, self.first_outcome()).await,
            };
            let Ok((position, outcome)) = arrived else {
                self.pending.iter().for_each(|slower| slower.node.breaker.overtaken());
                break;
            };
            let node = self.end(position, outcome.as_ref().err());
            if let Ok(answer) = outcome {
                answers.push((order.iter().position(|it| std::ptr::eq(*it, node)), answer));
                last_call.get_or_insert_with(|| Instant::now() + HEAD_START);
            }
        }
        answers.sort_by_key(|(place, _)| *place);
        match answers.is_empty() {
            true => Err(self.unanswered()),
            false => Ok(answers.into_iter().map(|(_, answer)| answer).collect()),
        }
    }

    /// The error if no node answered: the first fault that may pass, or else the first.
    pub(crate) fn unanswered(self) -> ToolChainError {
        let describe =
            |(node, fault): &(&Node, RequestFailure)| format!("`{}` {fault}", node.via.name);
        let tried: Vec<String> = self.faults.iter().map(describe).collect();
        match self.faults.into_iter().min_by_key(|(_, fault)| fault.remedy() != Remedy::Retry) {
            Some((node, fault)) if tried.len() > 1 => {
                node.error(fault).with_detail("endpoints_tried", tried)
            }
            Some((node, fault)) => node.error(fault),
            None => no_endpoint(),
        }
    }

    fn take_turn(&mut self) -> Option<(&'a Node, Option<Permit<'a>>)> {
        while let Some(node) = self.unasked.pop_front() {
            let permit = node.breaker.admit();
            if std::mem::take(&mut self.insists) || permit.is_some() {
                return Some((node, permit));
            }
            self.put_back.push_back(node);
        }
        self.put_back.pop_front().map(|node| (node, node.breaker.admit()))
    }

    /// Polls in a fixed order, so that a tie goes the same way in every run.
    async fn first_outcome(&mut self) -> (usize, Result<T, RequestFailure>) {
        poll_fn(|context| {
            for (position, pending) in self.pending.iter_mut().enumerate() {
                if let Poll::Ready(outcome) = pending.answer.as_mut().poll(context) {
                    return Poll::Ready((position, outcome));
                }
            }
            Poll::Pending
        })
        .await
    }

    fn record(&mut self, position: usize, fault: Option<&RequestFailure>) -> &'a Node {
        let node = self.end(position, fault);
        if position == self.pending.len() {
            // The node whose head start was running has no more use for it.
            self.next_turn = Instant::now();
        }
        if fault.is_none() {
            self.pending[..position].iter().for_each(|slower| slower.node.breaker.overtaken());
        }
        node
    }

    fn end(&mut self, position: usize, fault: Option<&RequestFailure>) -> &'a Node {
        let Pending { node, permit, .. } = self.pending.remove(position);
        node.breaker.record(permit, fault);
        if let Some(fault) = fault {
            let (rpc_name, rpc_endpoint) = (&node.via.name, &node.via.endpoint);
            tracing::debug!(rpc_name, rpc_endpoint, "an RPC endpoint {fault}");
            self.faults.push((node, fault.clone()));
        }
        node
    }
}

pub(crate) fn no_endpoint() -> ToolChainError {
    ToolChainError::new(ErrorCode::ConfigValidationError, "No RPC endpoint is configured")
        .with_hint("Ask the operator to add one under `rpc`.")
}
