//! A seller's demand for payment.

use errors_core::{ErrorCode, Redactor, Result, ToolChainError};
use serde_json::Value;

use crate::limits::{MAX_BYTES, MAX_OFFERS};
use crate::object::Object;
use crate::problem::Problem;
use crate::unreadable::Unreadable;
use crate::wire::{self, Version};
use crate::{
    Description, Header, Headers, Network, Offer, Protocol, SignIn, mpp, payment, tool, x402,
};

const SIGN_IN: &str = "sign-in-with-x";

/// What a 402 response asks for.
#[derive(Debug, Clone)]
pub struct Challenge {
    version: Version,
    /// x402's challenge, which is empty if there is none.
    message: Object,
    /// The JSON text of each of its offers. A broken one does not spoil the others.
    entries: Vec<String>,
    /// The same for each of MPP's challenges.
    charges: Vec<String>,
    sent_at: Option<jiff::Timestamp>,
    is_from_tool: bool,
}

impl Challenge {
    /// Reads x402's challenge of version 1 or 2, from its header or else from the body, and MPP's
    /// from `WWW-Authenticate`. Each protocol may have 256 KiB as sent, and 64 offers.
    ///
    /// # Errors
    ///
    /// `UNSUPPORTED_PAYMENT`, with `details.offered` and one of these as `details.reason`:
    /// `no_challenge`, `other_protocol`, `unknown_version`, `challenge_too_large` and
    /// `malformed_challenge`.
    pub fn read(headers: &Headers, body: &[u8]) -> Result<Self> {
        let header = headers.get("www-authenticate").map_or("", String::as_str);
        let charges = mpp::challenges_in(within_limit(header)?);
        Self::with_charges(Self::of_x402(headers, body, header), charges, headers)
    }

    /// The same for the headers and body of a [`ToolResponse`](crate::ToolResponse).
    pub fn read_from_tool(headers: &Headers, body: &[u8]) -> Result<Self> {
        let data = Object::parse(within_limit(body)?).unwrap_or_default();
        let charges = data.items("challenges").into_iter().flatten().map(str::to_owned).collect();
        let challenge = Self::with_charges(Self::of_x402(headers, &[], ""), charges, headers)?;
        Ok(Self { is_from_tool: true, ..challenge })
    }

    /// With any of `charges`, it does not matter that `x402` cannot be read.
    fn with_charges(x402: Result<Self>, charges: Vec<String>, headers: &Headers) -> Result<Self> {
        if charges.is_empty() {
            return x402;
        }
        if charges.len() > MAX_OFFERS {
            return Err(Unreadable::TooManyOffers(charges.len()).into());
        }
        let date = headers.get("date").and_then(|it| jiff::fmt::rfc2822::parse(it).ok());
        let x402 = x402.unwrap_or_else(|_| Self::new(Version::V2, Object::default(), Vec::new()));
        Ok(Self { charges, sent_at: date.map(|it| it.timestamp()), ..x402 })
    }

    fn new(version: Version, message: Object, entries: Vec<String>) -> Self {
        Self { version, message, entries, charges: Vec::new(), sent_at: None, is_from_tool: false }
    }

    fn of_x402(headers: &Headers, body: &[u8], authenticate: &str) -> Result<Self> {
        let message = wire::find_challenge(headers, body)?;
        let message = message.ok_or_else(|| Unreadable::instead(authenticate))?;
        let entries = message.items("accepts");
        // Offers that cannot be judged can still be shown.
        let refuse = |error: Unreadable, version| {
            let shown = entries.iter().flatten().take(MAX_OFFERS).map(|json| {
                let mut entry = x402::describe(json, version);
                entry.insert("problem".to_owned(), error.to_string().into());
                entry
            });
            let offered: Value = shown.collect();
            ToolChainError::from(error).with_detail("offered", offered)
        };

        let version = match message.raw("x402Version") {
            Some("1") => Version::V1,
            Some("2") => Version::V2,
            Some(other) => {
                return Err(refuse(Unreadable::UnknownVersion(other.to_owned()), Version::V2));
            }
            None => return Err(refuse(Unreadable::Lacks("version"), Version::V2)),
        };
        let entries = entries.as_ref().ok_or(Unreadable::Lacks("list of offers"))?;
        if entries.len() > MAX_OFFERS {
            return Err(refuse(Unreadable::TooManyOffers(entries.len()), version));
        }
        let entries = entries.iter().map(ToString::to_string).collect();
        Ok(Self::new(version, message, entries))
    }

    /// Leaves out of [`Self::payment`] the optional parts in which the seller repeats a secret,
    /// such as a key in the URL. A payment is stored, and is passed on to a facilitator.
    #[must_use]
    pub fn without_secrets(mut self, redactor: &Redactor) -> Self {
        for key in ["resource", "extensions"] {
            let Some(written) = self.message.raw(key) else { continue };
            let meant = serde_json::from_str::<Value>(written).unwrap_or_default().to_string();
            if [written, &meant].into_iter().any(|text| redactor.scrub(text) != text) {
                self.message = self.message.with(key, Value::Null);
            }
        }
        self
    }

    /// What the seller says that it sells.
    pub fn description(&self) -> Description {
        let offer = self.entries.first().and_then(|json| Object::parse(json).ok());
        let others = Vec::from_iter(self.charges.iter().flat_map(|json| mpp::described_in(json)));
        Description::of(&self.message, &offer.unwrap_or_default(), &others)
    }

    /// Whether the seller asks buyers to sign in, whatever its terms.
    pub fn asks_to_sign_in(&self) -> bool {
        self.message.within(&["extensions", SIGN_IN]).is_some()
    }

    /// Its request to sign in, if that is safe to grant to the server at `origin`, which sent it.
    /// `now` is in Unix milliseconds.
    pub fn sign_in(&self, origin: &str, network: &Network, now: i64) -> Option<SignIn> {
        let extension = self.message.within(&["extensions", SIGN_IN])?;
        SignIn::read(&extension, origin, network, jiff::Timestamp::from_millisecond(now).ok()?)
    }

    /// The HTTP method on which the seller says that it sells, if it names one that sends something.
    pub fn sending_method(&self) -> Option<&'static str> {
        let input = match self.version {
            Version::V1 => {
                Object::parse(self.entries.first()?).ok()?.within(&["outputSchema", "input"])
            }
            Version::V2 => self.message.within(&["extensions", "bazaar", "info", "input"]),
        };
        let named = input?.text("method")?;
        ["POST", "PUT", "PATCH", "DELETE"]
            .into_iter()
            .find(|it| it.eq_ignore_ascii_case(named.trim()))
    }

    /// The offers that can be paid on `network`, in the seller's order, except that those which
    /// take the money before doing the work come later, and those that cost a fee last.
    pub fn offers(&self, network: &Network) -> Vec<Offer> {
        let mut offers: Vec<Offer> = self.judge(network, |_| None).flatten().collect();
        offers.sort_by_key(|offer| (offer.fee_payer.is_none(), offer.upfront));
        offers
    }

    /// Everything that was offered, as an array for an agent to read. Each entry has `scheme`,
    /// `network`, `asset`, `amount` (in base units) and `recipient`, cut to 80 characters, and
    /// `problem` if it cannot be paid.
    ///
    /// `problem_with` gives the caller's own reason against an offer that is otherwise payable,
    /// as a clause such as "its asset is not listed".
    pub fn offered(
        &self,
        network: &Network,
        problem_with: impl Fn(&Offer) -> Option<String>,
    ) -> Value {
        self.describe(&self.problems(network, problem_with))
    }

    /// The `UNSUPPORTED_PAYMENT` for when no offer can be paid. It has [`Self::offered`] in
    /// `details.offered`, and speaks of the offer that came nearest.
    ///
    /// `details.reason` is one of `no_offers`, `other_network`, `unsupported_scheme`,
    /// `malformed_offer`, `missing_fee_payer`, `unsupported_feature` and, for a reason from
    /// `problem_with`, `offer_declined`.
    pub fn refusal(
        &self,
        network: &Network,
        problem_with: impl Fn(&Offer) -> Option<String>,
    ) -> ToolChainError {
        let problems = self.problems(network, problem_with);
        let unsupported = |message| ToolChainError::new(ErrorCode::UnsupportedPayment, message);
        let error = match problems.iter().flatten().max() {
            Some(problem) => unsupported(match problems.len() {
                1 => format!("The seller's offer cannot be paid: {problem}"),
                n => format!("None of the seller's {n} offers can be paid; the nearest: {problem}"),
            })
            .with_detail("reason", problem.reason())
            .with_hint(problem.hint()),
            None => unsupported("The seller offers no way to pay".to_owned())
                .with_detail("reason", "no_offers")
                .with_hint("Nothing was paid. Use another source, or tell the operator."),
        };
        error.with_detail("offered", self.describe(&problems))
    }

    /// The request header that pays `offer`, one of this challenge's, with a transaction that
    /// lacks at most a fee payer's signature.
    ///
    /// `id` is 32 hex digits, new for each signed attempt. It is sent if the seller takes payment
    /// identifiers.
    pub fn payment(&self, offer: &Offer, transaction: &[u8], id: &str) -> Header {
        let for_tool =
            |name: &str, json: Object| Header { name: name.into(), value: json.to_string() };
        let of_x402 = || payment::message(self.version, &self.message, offer, transaction, id);
        match (offer.protocol, self.is_from_tool) {
            (Protocol::X402, false) => payment::header(self.version, &of_x402()),
            (Protocol::X402, true) => for_tool(tool::X402_PAYMENT, of_x402()),
            (Protocol::Mpp, false) => mpp::header(offer, &mpp::credential(offer, transaction)),
            (Protocol::Mpp, true) => {
                for_tool(tool::MPP_CREDENTIAL, mpp::credential(offer, transaction))
            }
        }
    }

    fn judge(
        &self,
        network: &Network,
        problem_with: impl Fn(&Offer) -> Option<String>,
    ) -> impl Iterator<Item = Result<Offer, Problem>> {
        let exact = self.entries.iter().map(|json| x402::judge(json, self.version, network));
        let charges = self.charges.iter().map(|json| mpp::judge(json, network, self.sent_at));
        exact.chain(charges).map(move |offer| {
            let offer = offer?;
            problem_with(&offer).map_or(Ok(offer), |reason| Err(Problem::Declined(reason)))
        })
    }

    fn problems(
        &self,
        network: &Network,
        problem_with: impl Fn(&Offer) -> Option<String>,
    ) -> Vec<Option<Problem>> {
        self.judge(network, problem_with).map(Result::err).collect()
    }

    fn describe(&self, problems: &[Option<Problem>]) -> Value {
        let exact = self.entries.iter().map(|json| x402::describe(json, self.version));
        let charges = self.charges.iter().map(|json| mpp::describe(json));
        let entries = exact.chain(charges).zip(problems).map(|(mut entry, problem)| {
            entry.extend(problem.iter().map(|it| ("problem".to_owned(), it.to_string().into())));
            entry
        });
        entries.collect()
    }
}

fn within_limit<T: AsRef<[u8]>>(text: T) -> Result<T, Unreadable> {
    match text.as_ref().len() {
        bytes if bytes > MAX_BYTES => Err(Unreadable::TooLarge(bytes)),
        _ => Ok(text),
    }
}
