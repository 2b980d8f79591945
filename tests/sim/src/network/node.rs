//! What is behind one URL. It may be down, behind or forgetful, but it never lies: each answer was
//! true at the slot that it names, on some fork. Its history may have gaps.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest;

use super::plan::Plan;
use super::{Chain, wire};
use crate::faults::Fault;
use crate::shared::Shared;
use crate::world::World;

/// How many slots a node remembers statuses for, unless it is asked to search its history.
const STATUS_CACHE: u64 = 300;
const SYSTEM_PROGRAM: &str = "11111111111111111111111111111111";

pub(crate) struct Node {
    number: u64,
    spell: Shared<Option<Spell>>,
    /// The first slot that it still has. It never falls, and all nodes behind the URL share it.
    horizon: Shared<u64>,
    /// The transactions that its history lacks, by id.
    gaps: Shared<BTreeSet<String>>,
    /// Whether it has answered a search of its history with an error.
    has_failed_a_search: Shared<bool>,
    /// `None` unless it is on a provider's free plan.
    pub(super) plan: Option<Plan>,
}

/// A fault that lasts.
#[derive(Clone, Copy)]
struct Spell {
    fault: Fault,
    until: Duration,
    /// In blocks, if the fault is one of lag.
    lag: u64,
}

/// The slots that the node which took one request knows.
#[derive(Clone, Copy)]
struct View {
    horizon: u64,
    slot: u64,
}

impl Node {
    pub(crate) fn new(number: u64, is_metered: bool) -> Self {
        let (spell, horizon, gaps, has_failed_a_search) = Default::default();
        let plan = is_metered.then(Plan::default);
        Self { number, spell, horizon, gaps, has_failed_a_search, plan }
    }

    pub(super) fn forget(&self, id: &str) {
        self.gaps.lock().insert(id.to_owned());
    }

    pub(super) fn note_failed_search(&self) {
        *self.has_failed_a_search.lock() = true;
    }

    /// Whether it may ever have withheld the slot of a transaction.
    pub(crate) fn lacks_history(&self) -> bool {
        self.has_gaps() || self.horizon() > 0 || *self.has_failed_a_search.lock()
    }

    pub(crate) fn has_gaps(&self) -> bool {
        !self.gaps.lock().is_empty()
    }

    fn lacks(&self, id: &Value) -> bool {
        id.as_str().is_some_and(|id| self.gaps.lock().contains(id))
    }

    pub(crate) fn horizon(&self) -> u64 {
        *self.horizon.lock()
    }

    pub(super) fn suffer(&self, world: &World) {
        use Fault::{EndpointDown, EndpointHangs, EndpointThrottles, NodeLags, NodesDisagree};
        let dice = &world.dice;
        if world.strikes(Fault::NodePruned, self) {
            let horizon = self.horizon().max(world.chain.tip() - dice.roll(0..=100));
            *self.horizon.lock() = horizon;
            world.note(format_args!("{self} has no slot before {horizon}"));
        }
        let faults = [EndpointDown, EndpointHangs, EndpointThrottles, NodeLags, NodesDisagree];
        if self.spell(world).is_none()
            && let Some(fault) = world.first_of(&faults, self)
        {
            let (longest, furthest) = (dice.pick(&[5_000, 20_000, 100_000]), dice.pick(&[10, 400]));
            let (length, lag) = (dice.millis(1..=longest), dice.roll(1..=furthest));
            world.note(format_args!("{self} stays so for {length:?}"));
            *self.spell.lock() = Some(Spell { fault, until: world.time.now() + length, lag });
        }
    }

    /// The lasting fault that it has now.
    pub(super) fn trouble(&self, world: &World) -> Option<Fault> {
        self.spell(world).map(|spell| spell.fault)
    }

    fn spell(&self, world: &World) -> Option<Spell> {
        self.spell.lock().filter(|spell| !world.is_calm() && world.time.now() < spell.until)
    }

    fn view(&self, world: &World) -> View {
        let lag = match self.spell(world) {
            Some(Spell { fault: Fault::NodeLags, lag, .. }) => lag,
            Some(Spell { fault: Fault::NodesDisagree, lag, .. }) if world.dice.one_in(2) => lag,
            _ => 0,
        };
        let (chain, horizon) = (&world.chain, self.horizon());
        View { horizon, slot: (chain.tip() - lag).max(horizon).max(chain.first_slot) }
    }

    /// `None` if it has not reached the slot that the request insists on.
    pub(super) fn answer(
        &self,
        world: &Arc<World>,
        request: RpcRequest,
        params: Value,
    ) -> Result<Option<Value>> {
        let view = self.view(world);
        if params[1]["minContextSlot"].as_u64().is_some_and(|slot| view.slot < slot) {
            return Ok(None);
        }
        self.answer_from(view, world, request, params).map(Some)
    }

    fn answer_from(
        &self,
        view: View,
        world: &Arc<World>,
        request: RpcRequest,
        params: Value,
    ) -> Result<Value> {
        let chain = &world.chain;
        let lag = chain.tip() - view.slot;
        let mut answer = match request {
            RpcRequest::SendTransaction => return wire::forward(world, &params),
            RpcRequest::GetFirstAvailableBlock => return Ok(json!(view.horizon)),
            RpcRequest::GetLatestBlockhash if lag > 0 => return chain.blockhash_at(view.slot),
            RpcRequest::GetLatestBlockhash => return chain.latest_blockhash(),
            RpcRequest::GetRecentPrioritizationFees => {
                let price = world.dice.pick(&[0, 1_000, 30_000, 900_000]);
                return Ok(json!([{"slot": view.slot, "prioritizationFee": price}]));
            }
            // The sandbox has only the newest state to run it on, and its answer says so.
            RpcRequest::SimulateTransaction => return chain.ask(request, params),
            RpcRequest::GetSignaturesForAddress => return view.history(self, chain, params),
            _ => chain.ask(request, params.clone())?,
        };
        match request {
            RpcRequest::GetGenesisHash | RpcRequest::GetMinimumBalanceForRentExemption => {}
            RpcRequest::GetEpochInfo => {
                for field in ["absoluteSlot", "blockHeight", "slotIndex"] {
                    answer[field] = json!(answer[field].as_u64().context("no slot")? - lag);
                }
            }
            RpcRequest::GetTransaction if view.holds(&answer) && !self.lacks(&params[0]) => {}
            RpcRequest::GetTransaction => answer = Value::Null,
            RpcRequest::GetSignatureStatuses => {
                let ids = params[0].as_array().context("no ids")?;
                for (status, id) in view.values(&mut answer)?.iter_mut().zip(ids) {
                    view.age(status, chain.finality);
                    let is_cached = status["slot"].as_u64() >= view.slot.checked_sub(STATUS_CACHE);
                    if self.lacks(id)
                        || !(is_cached || params[1]["searchTransactionHistory"] == true)
                    {
                        *status = Value::Null;
                    }
                    let fork = world.wire.forked_in(id.as_str().context("not an id")?, view.slot);
                    if let Some(slot) = fork.filter(|_| status.is_null()) {
                        *status =
                            json!({"slot": slot, "err": null, "confirmationStatus": "confirmed"});
                    }
                }
            }
            RpcRequest::GetMultipleAccounts => {
                let addresses = params[0].as_array().context("no addresses")?;
                for (account, address) in view.values(&mut answer)?.iter_mut().zip(addresses) {
                    let address = address.as_str().context("not an address")?;
                    *account = chain.account_at(address, view.slot).unwrap_or(account.take());
                }
            }
            _ => anyhow::bail!("the simulated nodes do not know how {request} lags"),
        }
        Ok(answer)
    }
}

impl View {
    fn holds(self, transaction: &Value) -> bool {
        transaction["slot"].as_u64().is_some_and(|slot| (self.horizon..=self.slot).contains(&slot))
    }

    /// The page is cut after what this node lacks has been taken out.
    fn history(self, node: &Node, chain: &Chain, mut params: Value) -> Result<Value> {
        // A cluster is never idle, so even a node that has just been pruned lists a stranger's.
        if params[0] == SYSTEM_PROGRAM {
            let signature = wallet::Signature::from([7; 64]).to_string();
            return Ok(json!([{"signature": signature, "slot": self.slot, "err": null}]));
        }
        let limit = serde_json::from_value(params[1]["limit"].clone())?;
        let mut page = Vec::new();
        while page.len() < limit {
            let listed = chain.ask(RpcRequest::GetSignaturesForAddress, params.clone())?;
            let Value::Array(listed) = listed else { anyhow::bail!("no list") };
            let Some(oldest) = listed.last() else { break };
            params[1]["before"] = oldest["signature"].clone();
            let is_kept = |entry: &Value| self.holds(entry) && !node.lacks(&entry["signature"]);
            page.extend(listed.into_iter().filter(is_kept));
        }
        page.truncate(limit);
        page.iter_mut().for_each(|entry| self.age(entry, chain.finality));
        Ok(page.into())
    }

    /// Dates `answer` at this view's slot, and gives its list to be made to match.
    fn values(self, answer: &mut Value) -> Result<&mut Vec<Value>> {
        answer["context"]["slot"] = json!(self.slot);
        answer["value"].as_array_mut().context("no list")
    }

    fn age(self, status: &mut Value, finality: u64) {
        match status["slot"].as_u64().filter(|_| self.holds(status)).map(|slot| self.slot - slot) {
            None => *status = Value::Null,
            Some(depth) if depth < finality => {
                status["confirmations"] = json!(depth);
                status["confirmationStatus"] = json!("confirmed");
            }
            Some(_) => {}
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node{}", self.number)
    }
}
