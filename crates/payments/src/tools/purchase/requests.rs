//! Asking a seller, without a payment and with one, over HTTP or as a call of its MCP tool.

use chain_exec::http::{Received, Reply};
use chain_exec::mcp::{Answer, ToolCall};
use errors_core::{ErrorCode, Result};
use paywall::{Challenge, ToolResponse};

use super::PAYMENT_REQUIRED;
use super::keeping::STORED_BYTES;
use super::payload::PaymentPayload;
use super::seller::Seller;
use crate::tools::refusals;
use crate::transport::Transport;

impl Seller<'_> {
    /// Makes the request without a payment. Any failure but a demand for one is an error.
    pub(super) async fn ask(&mut self) -> Result<Reply> {
        let reply = match &self.tool {
            Some(tool) => Box::pin(self.ask_tool(tool)).await,
            None => self.fetch.send().await,
        };
        if let Err(error) = &reply
            && error.code == ErrorCode::PolicyViolation
        {
            self.call.audit_refusal(self.fetch.url(), None, error).await;
        }
        reply
    }

    async fn ask_tool(&self, tool: &ToolCall) -> Result<Reply> {
        let answer = tool.send(&self.fetch).await?;
        let failure = tool.failure_in(&answer, &self.fetch);
        let reply = reply_of(answer);
        failure.filter(|_| reply.status != PAYMENT_REQUIRED).map_or(Ok(reply), Err)
    }

    /// What the seller asks for in `reply`, which demands a payment.
    pub(super) fn challenge(&self, reply: &Reply) -> Result<Challenge> {
        let (fetch, is_tool) = (&self.fetch, self.tool.is_some());
        let read = if is_tool { Challenge::read_from_tool } else { Challenge::read };
        read(&reply.headers, &reply.body).map_err(|error| {
            error.with_detail("host", fetch.host()).with_detail("body", fetch.excerpt(reply))
        })
    }

    /// Makes it with `payload`, once. Any answer is a reply.
    pub(super) async fn request_with(&self, payload: &PaymentPayload) -> Result<Received> {
        self.readiness()()?;
        let PaymentPayload { header, value, .. } = payload;
        let Some(tool) = &self.tool else {
            let sent = self.fetch.receive_with(header, value, STORED_BYTES).await;
            return sent.map_err(|unanswered| unanswered.error);
        };
        let payment = value.parse().map_err(|_| refusals::impossible())?;
        Ok(reply_of(Box::pin(tool.send_with(&self.fetch, header, payment)).await?).into())
    }
}

fn reply_of(answer: Answer) -> Reply {
    let ToolResponse { status, headers, body, .. } = ToolResponse::new(answer);
    Reply::new(status, headers, body)
}
