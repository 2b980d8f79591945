//! A seller that takes x402 and MPP payments on the sandbox.

mod goods;
mod mpp;
mod payment;
mod refusal;
mod terms;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderName, HeaderValue, Request, Response, StatusCode, Uri, header};
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest;
use solana_sdk::{
    native_token::LAMPORTS_PER_SOL, pubkey::Pubkey, signature::Signature, signer::Signer,
};

use self::terms::Protocol;
pub use self::{payment::Payment, refusal::Refusal, terms::Terms};
use crate::{Sandbox, SandboxError, rpc::RequestError};

const CHALLENGE: HeaderName = HeaderName::from_static("payment-required");
const MAX_HEADER_BYTES: usize = 64 * 1024;
const FEE_PAYER_LAMPORTS: u64 = 1_000 * LAMPORTS_PER_SOL;
const TIMEOUT_SECONDS: u64 = 60;

/// A small shop that speaks x402 version 2 and MPP, and is its own facilitator. It opens no socket, and
/// keeps nothing but what is on the cluster. Its methods block.
///
/// [`Seller::respond`] is the whole shop. The other methods are its steps, from which a test can
/// build a seller that settles late, never, or without delivering.
///
/// ```
/// use sandbox::{Sandbox, Seller};
///
/// let seller = Seller::new(&Sandbox::in_memory()?)?;
/// let request = http::Request::get("https://seller.sandbox.test/forecast").body(Vec::new())?;
/// assert_eq!(seller.respond(&request).status(), 402);
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Seller {
    sandbox: Sandbox,
    address: Pubkey,
    fee_payer: Pubkey,
}

impl Seller {
    /// Its host name, which is reserved and so resolves nowhere.
    pub const HOST: &str = "seller.sandbox.test";
    /// The request header that carries a payment of x402.
    pub const PAYMENT: HeaderName = HeaderName::from_static("payment-signature");
    /// The response header that carries a [receipt](Self::receipt) of x402.
    pub const RECEIPT: HeaderName = HeaderName::from_static("payment-response");
    /// The same for MPP.
    pub const MPP_RECEIPT: HeaderName = HeaderName::from_static("payment-receipt");

    /// The payment that `request` carries, in either protocol.
    pub fn payment_in<B>(request: &Request<B>) -> Option<&HeaderValue> {
        let headers = request.headers();
        let credential =
            headers.get(header::AUTHORIZATION).filter(|it| it.as_bytes().starts_with(b"Payment "));
        headers.get(Self::PAYMENT).or(credential)
    }

    /// The seller of this cluster, which is the same in every process. The first gives it a USDC
    /// account and SOL for fees.
    pub fn new(sandbox: &Sandbox) -> Result<Self, SandboxError> {
        let genesis = sandbox.genesis();
        let (address, fee_payer) = (genesis.seller().pubkey(), genesis.fee_payer().pubkey());
        sandbox.fund_token_account(&address, &sandbox.usdc_mint(), 0)?;
        if sandbox.balance(&fee_payer)? == 0 {
            sandbox.airdrop(&fee_payer, FEE_PAYER_LAMPORTS)?;
        }
        Ok(Self { sandbox: sandbox.clone(), address, fee_payer })
    }

    /// The wallet that is paid.
    pub fn address(&self) -> Pubkey {
        self.address
    }

    /// The key that signs last and pays the network's fee.
    pub fn fee_payer(&self) -> Pubkey {
        self.fee_payer
    }

    /// Answers a request for the free index at `/`, or for one of the goods that it lists.
    pub fn respond(&self, request: &Request<Vec<u8>>) -> Response<Vec<u8>> {
        if request.uri().path() == "/discovery/resources" {
            return goods::catalogue(request, |terms| self.offer(terms));
        }
        match goods::find(request) {
            goods::Page::Free(page) => page,
            goods::Page::Priced(good) => self.sell(request, &good.terms(), good.content()),
        }
    }

    /// Gives `content` with a receipt once the request's payment has settled, and otherwise a
    /// challenge that says why not. A payment buys once.
    pub fn sell(
        &self,
        request: &Request<Vec<u8>>,
        terms: &Terms,
        mut content: Response<Vec<u8>>,
    ) -> Response<Vec<u8>> {
        let header = Self::payment_in(request).ok_or(Refusal::Unpaid);
        let payment = header.and_then(|header| self.accept(terms, header));
        match payment.and_then(|payment| self.settle(&payment).map(|_| payment)) {
            Ok(payment) => {
                self.add_receipt(&mut content, &payment);
                content
            }
            Err(Refusal::Sandbox(error)) => {
                goods::error(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string())
            }
            Err(refusal) => self.challenge(terms, &request.uri().to_string(), &refusal.to_string()),
        }
    }

    /// The entry of a challenge's `accepts` for these terms.
    pub fn offer(&self, terms: &Terms) -> Value {
        let mut extra = json!({ "feePayer": self.fee_payer.to_string() });
        if let Some(memo) = &terms.memo {
            extra["memo"] = json!(memo);
        }
        json!({
            "scheme": "exact",
            "network": self.network(),
            "amount": terms.units.to_string(),
            "asset": terms.mint.to_string(),
            "payTo": self.address.to_string(),
            "maxTimeoutSeconds": TIMEOUT_SECONDS,
            "extra": extra,
        })
    }

    /// The 402 that asks for `terms` as the price of `url`, giving `error` as the reason.
    pub fn challenge(&self, terms: &Terms, url: &str, error: &str) -> Response<Vec<u8>> {
        let mut response = goods::error(StatusCode::PAYMENT_REQUIRED, error);
        if let Some(request) = self.charge(terms) {
            let uri = url.parse::<Uri>().unwrap_or_default();
            let challenge = mpp::challenge(
                &request,
                uri.host().unwrap_or(Self::HOST),
                goods::description_at(url),
            );
            response.headers_mut().insert(header::WWW_AUTHENTICATE, ascii(challenge));
            return response;
        }
        let challenge = json!({
            "x402Version": 2,
            "error": error,
            "resource": { "url": url, "description": goods::description_at(url) },
            "accepts": [self.offer(terms)],
        });
        response.headers_mut().insert(CHALLENGE, encode(&challenge));
        response
    }

    /// Verifies [a request's payment](Self::payment_in) against `terms`, and signs it as any fee payer.
    /// The cluster is not asked, so the payer may lack the funds.
    pub fn accept(&self, terms: &Terms, header: impl AsRef<[u8]>) -> Result<Payment, Refusal> {
        let header = header.as_ref();
        payment::require(header.len() <= MAX_HEADER_BYTES, "is too large")?;
        let transaction = match self.charge(terms) {
            Some(request) => mpp::transaction_in(header, &request)?,
            None => payment::transaction_in(header, &self.offer(terms))?,
        };
        Payment::verify(transaction, terms, &self.address, &self.sandbox.genesis().fee_payer())
    }

    /// Submits a payment, and returns its id once it has landed. One that would fail, has expired
    /// or has landed before is refused, and costs nothing.
    pub fn settle(&self, payment: &Payment) -> Result<Signature, Refusal> {
        let bytes = bincode::serialize(payment.transaction()).map_err(SandboxError::from)?;
        let config = json!({ "encoding": "base64", "preflightCommitment": "confirmed" });
        let params = json!([BASE64_STANDARD.encode(bytes), config]);
        match self.sandbox.answer(RpcRequest::SendTransaction, &params) {
            Ok(_) => Ok(payment.id()),
            Err(RequestError::Internal(error)) => Err(error.into()),
            Err(fault) => Err(Refusal::Failed(fault.to_string())),
        }
    }

    /// The value of a [`Self::RECEIPT`] header that says this payment has settled, true or not.
    pub fn receipt(&self, payment: &Payment) -> HeaderValue {
        encode(&json!({
            "success": true,
            "transaction": payment.id().to_string(),
            "network": self.network(),
            "payer": payment.payer().to_string(),
        }))
    }

    /// Makes `response` say that this payment has settled, true or not, in the payment's protocol.
    pub fn add_receipt<B>(&self, response: &mut Response<B>, payment: &Payment) {
        let (name, value) = match payment.protocol {
            Protocol::X402 => (Self::RECEIPT, self.receipt(payment)),
            Protocol::Mpp { .. } => (Self::MPP_RECEIPT, ascii(mpp::receipt(payment.id()))),
        };
        response.headers_mut().insert(name, value);
    }

    /// MPP's request for `terms`, if they are asked for by MPP.
    fn charge(&self, terms: &Terms) -> Option<String> {
        let Protocol::Mpp { is_sponsored } = terms.protocol else { return None };
        Some(mpp::request(terms, &self.address, is_sponsored.then_some(self.fee_payer)))
    }

    fn network(&self) -> String {
        format!("solana:{:.32}", self.sandbox.genesis_hash().to_string())
    }
}

fn encode(message: &Value) -> HeaderValue {
    ascii(BASE64_STANDARD.encode(message.to_string()))
}

#[expect(clippy::expect_used, reason = "base64, a host and our own words are valid in a header")]
fn ascii(text: String) -> HeaderValue {
    text.try_into().expect("it is printable ASCII")
}
