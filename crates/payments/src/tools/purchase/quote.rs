//! `x402_quote`: the first half of a purchase, which holds nothing.

use errors_core::Result;
use policy::{Amount, Lamports, Request};
use serde_json::{Value, json};

use super::offers::{Offers, QuotedOffer};
use super::seller::Seller;
use super::{PAYMENT_REQUIRED, SELLERS_WORDS};
use crate::async_ledger::AsyncLedger;
use crate::tools::{refusals, view};
use crate::transfer;

impl Seller<'_> {
    pub(super) async fn quote(mut self) -> Result<Value> {
        let (call, reply) = (self.call, self.ask().await?);
        if reply.status != PAYMENT_REQUIRED {
            // A request that may have changed something cannot simply be made again for its answer.
            let mut result = match self.fetch.method() {
                "GET" | "HEAD" => json!({"status_code": reply.status}),
                _ => self.free(&reply).await,
            };
            (result["free"], result["amount"]) = (true.into(), Value::Null);
            return Ok(result);
        }
        let offers = Offers::new(call, &self.fetch, self.challenge(&reply)?).await?;
        let (ledger, _) = AsyncLedger::with_signer(&*call.resources).await?;
        let mut first = None;
        for (offer, price) in offers.quoted(ledger.wallet()).await? {
            let result = self.describe(&ledger, &offers, offer, price).await?;
            if result["funded"] == true && result["decision"] != "deny" {
                return Ok(result);
            }
            first.get_or_insert(result);
        }
        first.ok_or_else(refusals::impossible)
    }

    async fn describe(
        &self,
        ledger: &AsyncLedger,
        offers: &Offers<'_>,
        QuotedOffer { offer, quote }: QuotedOffer,
        price: Amount,
    ) -> Result<Value> {
        // The quote is of a purchase by the plain tool, and rules on `x402_fetch` should show.
        let payee = transfer::address(quote.payee());
        let mut subject = offers.subject();
        subject.tools = vec!["x402_fetch".to_owned(), "payment".to_owned()];
        (subject.payee, subject.account) =
            (Some(payee), quote.token_account().map(transfer::address));
        let request = Request::new(price.clone())
            .with_fees(transfer::largest_cost(&quote).total())
            .about(subject);
        let method = offers.challenge.sending_method().filter(|_| self.fetch.only_gets());
        let mut result = view::object([
            ("free", json!(false)),
            ("amount", json!(price.to_string())),
            ("recipient_address", json!(payee)),
            ("protocol", json!(offer.protocol.as_str())),
            ("network_fee", json!(Lamports(quote.fee()).to_string())),
            ("method", json!(method.unwrap_or(self.fetch.method()))),
            ("funded", json!(quote.check_funds().is_ok())),
        ]);
        result.extend(self.call.decision(ledger, payee, &request).await?);
        let description = offers.challenge.description();
        result.extend(view::object([
            ("note", json!(SELLERS_WORDS)),
            ("description", json!(description.text)),
            ("input_schema", json!(description.input_schema)),
        ]));
        Ok(result.into())
    }
}
