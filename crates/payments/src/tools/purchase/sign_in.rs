//! Signing in to a seller that lets a wallet which has paid before in for free.

use chain_exec::http::{Received, Reply};
use errors_core::{Advice, Effect, ErrorCode, Redactor, Result, ToolChainError};
use ledger::{Lane, Ledger};
use paywall::Challenge;
use serde_json::json;

use super::keeping::STORED_BYTES;
use super::offers::network;
use super::seller::Seller;
use crate::async_ledger::AsyncLedger;
use crate::transport::Transport;

impl Seller<'_> {
    /// What the seller gives once the wallet has signed in. `None` if `challenge` offers no sign-in
    /// that is safe, or if the seller does not let the wallet in.
    ///
    /// The proof goes with no payment: a seller that got both would deliver, and keep the transaction.
    pub(super) async fn sign_in(&self, challenge: &Challenge) -> Result<Option<Received>> {
        if !challenge.asks_to_sign_in() || self.tool.is_some() {
            return Ok(None);
        }
        let (call, origin) = (self.call, self.fetch.origin());
        let network = network(call, &call.resources.cluster().await?).await?;
        let (ledger, signer) = AsyncLedger::with_signer(&*call.resources).await?;
        let agent = call.agent.clone();
        let standing = move |it: &Ledger| Ok((it.now()?, it.freeze_on(&agent)?));
        let (now, freeze) = ledger.run(Lane::Read, standing).await?;
        let request = challenge.sign_in(&origin, &network, now.millis());
        let Some(request) = request.filter(|_| freeze.is_none()) else { return Ok(None) };

        self.readiness()()?;
        let (wallet, address) = (ledger.wallet(), ledger.wallet().to_string());
        let text = request.text(&address);
        let signing = wallet::verified(&*signer, wallet, text.as_bytes());
        let proof =
            request.proof(&address, call.deadline.bound_signer(&*signer, signing).await?.as_ref());
        let facts = json!({
            "agent": call.agent,
            "key": call.arguments.key(),
            "tools": call.chain,
            "host": self.fetch.host(),
            "text": self.fetch.scrub(&text),
        });
        ledger.run(Lane::Write, move |it| it.audit("seller_sign_in", facts.clone())).await?;

        let sent = self.fetch.receive_with(&proof.name, &proof.value, STORED_BYTES).await;
        let mut received = sent.map_err(|unanswered| unanswered.error)?;
        let mut redactor = Redactor::default();
        redactor.add_secret(&proof.value);
        received.head = received.head.scrubbed(&redactor);
        if Reply::may_pass(received.head.status) {
            return Err(self.in_trouble(&received.head));
        }
        // A redirect is as likely to lead to a page for signing in as to the content.
        Ok(received.head.is_success().then_some(received))
    }

    /// The seller may yet let the wallet in, so this is no reason to pay.
    fn in_trouble(&self, reply: &Reply) -> ToolChainError {
        let message = format!("`{}` answered {} to a sign-in", self.fetch.host(), reply.status);
        let error = ToolChainError::new(ErrorCode::UpstreamError, message)
            .with_http_status(reply.status)
            .with_detail("body", self.fetch.excerpt(reply));
        if self.fetch.only_gets() || reply.status < 500 {
            return error.with_advice(Advice::Repeat { after: reply.retry_after() });
        }
        error
            .with_effect(Effect::Unknown)
            .with_hint("Nothing was paid, but the seller may have acted on the request.")
            .with_advice(Advice::STOP)
    }

    /// The result for content that a sign-in has brought, with no purchase.
    pub(super) async fn let_in(&self, received: Received) -> Result<serde_json::Value> {
        let (reply, _room) = received.load().await?;
        let mut result = self.free(&reply).await;
        result["signed_in"] = true.into();
        Ok(result)
    }
}
