//! The connection from one process to one endpoint.

use std::future::pending;
use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use solana_client::client_error::{ClientError, Result};
use solana_client::rpc_custom_error::JSON_RPC_SERVER_ERROR_MIN_CONTEXT_SLOT_NOT_REACHED as SLOT_NOT_REACHED;
use solana_client::rpc_request::{RpcError, RpcRequest, RpcResponseErrorData};
use solana_client::rpc_sender::RpcTransportStats;
use tokio::time::sleep;
use wallet::{Endpoint, RpcSender};

use super::{Node, wire};
use crate::faults::Fault;
use crate::process::Life;

#[derive(Clone)]
struct Link {
    life: Arc<Life>,
    node: Arc<Node>,
}

pub(crate) fn endpoint(life: &Arc<Life>, node: &Arc<Node>) -> Endpoint {
    let link = Link { life: life.clone(), node: node.clone() };
    Endpoint::custom(node.to_string(), link.url(), link)
        .with_timeout(life.world.scenario.rpc_timeout)
}

#[async_trait]
impl RpcSender for Link {
    async fn send(&self, request: RpcRequest, params: Value) -> Result<Value> {
        let (life, is_send) = (&self.life, request == RpcRequest::SendTransaction);
        life.hang_if_dead().await;
        if is_send {
            if life.crashes(Fault::CrashBeforeSend) {
                return pending().await;
            }
            wire::witness(life, &self.node, &params).unwrap_or_else(|error| life.world.fail(error));
            life.crashes(Fault::CrashAfterSend);
        }
        // A request that has left travels on, whatever becomes of its sender.
        let is_search = params[1]["searchTransactionHistory"] == true;
        let reply = tokio::spawn(self.clone().exchange(request, params)).await;
        if is_search && !matches!(reply, Ok(Ok(_))) {
            self.node.note_failed_search();
        }
        life.hang_if_dead().await;
        reply.unwrap_or_else(|panic| Err(self.broken(panic.into())))
    }

    fn get_transport_stats(&self) -> RpcTransportStats {
        RpcTransportStats::default()
    }

    fn url(&self) -> String {
        format!("sim://{}", self.node)
    }
}

impl Link {
    async fn exchange(self, request: RpcRequest, params: Value) -> Result<Value> {
        let Self { life, node } = &self;
        let world = &life.world;
        let strikes = |fault| world.strikes(fault, format_args!("{life} {request} to {node}"));
        let travel = |delay| sleep(world.dice.millis(1..=if strikes(delay) { 15_000 } else { 40 }));
        let server_error = || refusal(world.dice.pick(&[-32603, -32005, 503]));

        travel(Fault::RequestDelayed).await;
        match node.trouble(world) {
            Some(Fault::EndpointDown) => return Err(cut(io::ErrorKind::ConnectionRefused)),
            Some(Fault::EndpointHangs) => return pending().await,
            Some(Fault::EndpointThrottles) => return Err(refusal(429)),
            _ if strikes(Fault::RequestDropped) => return pending().await,
            _ if strikes(Fault::RateLimited) => return Err(refusal(429)),
            _ if strikes(Fault::ServerError) => return Err(server_error()),
            _ => {}
        }
        let now = world.time.now();
        if let Some((fault, code)) =
            node.plan.as_ref().and_then(|it| it.refuses(request, &params, now))
        {
            world.count(fault, format_args!("{life} {request} to {node}"));
            return Err(refusal(code));
        }
        let answer = node.answer(world, request, params).map_err(|error| self.broken(error))?;
        travel(Fault::ReplyDelayed).await;
        if request == RpcRequest::SendTransaction && strikes(Fault::SendReplyLost) {
            Err(cut(io::ErrorKind::ConnectionReset))
        } else if strikes(Fault::ServerErrorAfter) {
            Err(server_error())
        } else if strikes(Fault::ReplyDropped) {
            pending().await
        } else {
            answer.ok_or_else(|| refusal(SLOT_NOT_REACHED))
        }
    }

    /// An error that was not injected fails the seed.
    fn broken(&self, error: anyhow::Error) -> ClientError {
        self.life.world.fail(error);
        cut(io::ErrorKind::Other)
    }
}

fn cut(kind: io::ErrorKind) -> ClientError {
    io::Error::from(kind).into()
}

fn refusal(code: i64) -> ClientError {
    let (message, data) = ("try again".to_owned(), RpcResponseErrorData::Empty);
    RpcError::RpcResponseError { code, message, data }.into()
}
