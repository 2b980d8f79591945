//! A seller's demand for payment.

use errors_core::{ErrorCode, Redactor, Result, ToolChainError};
use serde_json::Value;

use crate::limits::MAX_OFFERS;
use crate::{
    Description, Header, Headers, Network, Offer, SignIn,
    object::Object,
    offer, payment,
    problem::Problem,
    unreadable::Unreadable,
    wire::{self, Version},
};

const SIGN_IN: &str = "sign-in-with-x";

/// What a 402 response asks for.
#[derive(Debug, Clone)]
pub struct Challenge {
    version: Version,
    message: Object,
    /// The JSON text of each offer. A broken one does not spoil the others.
    entries: Vec<String>,
}

impl Challenge {
    /// Reads an x402 challenge of version 1 or 2, from its header or else from the body. It may
    /// have 256 KiB as sent, and 64 offers.
    ///
    /// # Errors
    ///
    /// `UNSUPPORTED_PAYMENT`, with `details.offered` and one of these as `details.reason`:
    /// `no_challenge`, `other_protocol`, `unknown_version`, `challenge_too_large` and
    /// `malformed_challenge`.
    pub fn read(headers: &Headers, body: &[u8]) -> Result<Self> {
        let message = wire::find_challenge(headers, body)?;
        let message = message.ok_or_else(|| {
            Unreadable::instead(headers.get("www-authenticate").map(String::as_str))
        })?;
        let entries = message.items("accepts");
        // Offers that cannot be judged can still be shown.
        let refuse = |error: Unreadable, version| {
            let shown = entries.iter().flatten().take(MAX_OFFERS).map(|json| {
                let mut entry = offer::describe(json, version);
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
        Ok(Self { version, message, entries })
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
        Description::of(&self.message, &offer.unwrap_or_default())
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
    /// take the money before doing the work come last.
    pub fn offers(&self, network: &Network) -> Vec<Offer> {
        let mut offers: Vec<Offer> = self.judge(network, |_| None).flatten().collect();
        offers.sort_by_key(|offer| offer.upfront);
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
    /// lacks only the fee payer's signature.
    ///
    /// `id` is 32 hex digits, new for each signed attempt. It is sent if the seller takes payment
    /// identifiers.
    pub fn payment(&self, offer: &Offer, transaction: &[u8], id: &str) -> Header {
        match self.version {
            Version::V1 => payment::v1(offer, transaction),
            Version::V2 => payment::v2(&self.message, offer, transaction, id),
        }
    }

    fn judge(
        &self,
        network: &Network,
        problem_with: impl Fn(&Offer) -> Option<String>,
    ) -> impl Iterator<Item = Result<Offer, Problem>> {
        self.entries.iter().map(move |json| {
            let offer = Offer::judge(json, self.version, network)?;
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
        let entries = self.entries.iter().zip(problems).map(|(json, problem)| {
            let mut entry = offer::describe(json, self.version);
            entry.extend(problem.iter().map(|it| ("problem".to_owned(), it.to_string().into())));
            entry
        });
        entries.collect()
    }
}
