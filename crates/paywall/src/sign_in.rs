//! x402's `sign-in-with-x`: proving to a seller that this wallet is the one that has paid.
//!
//! A proof logs its holder in as the wallet. So the text is built here, from parts that were each
//! checked, and names only the server that asked for it.

use base64::Engine;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::object::Object;
use crate::wire::BASE64;
use crate::{Header, Network};

/// The longest that a proof lasts, and the most by which a seller's clock may differ.
const LIFE: SignedDuration = SignedDuration::from_mins(5);
const PART_BYTES: usize = 1024;
const MOST_RESOURCES: usize = 8;

/// A request to sign in that is safe to grant.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SignIn {
    domain: String,
    uri: String,
    version: String,
    nonce: String,
    issued_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    statement: Option<String>,
    expiration_time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_id: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    resources: Vec<String>,
    #[serde(skip_deserializing)]
    chain_id: String,
}

impl SignIn {
    /// `None` unless all of `extension` is fit to sign for the server at `origin`.
    pub(crate) fn read(
        extension: &Object,
        origin: &str,
        network: &Network,
        now: Timestamp,
    ) -> Option<Self> {
        let mut info: Self = serde_json::from_str(extension.raw("info")?).ok()?;
        info.chain_id = extension.items("supportedChains")?.into_iter().find_map(|json| {
            let chain = Object::parse(json)
                .ok()
                .filter(|it| it.text("type").as_deref() == Some("ed25519"))?;
            chain.text("chainId").filter(|id| id.starts_with("solana:") && network.answers_to(id))
        })?;

        let is_inside = |url: &String| {
            url.strip_prefix(origin)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?', '#']))
        };
        let is_bound = origin.split_once("://")?.1 == info.domain
            && info.resources.len() <= MOST_RESOURCES
            && info.resources.iter().chain([&info.uri]).all(is_inside);
        let issued: Timestamp = info.issued_at.parse().ok()?;
        let is_fresh = issued.duration_since(now).abs() <= LIFE;
        // The signer's own limit stands in for one that is missing or far off.
        let latest = issued.max(now).checked_add(LIFE).ok()?;
        let asked =
            info.expiration_time.as_deref().map(str::parse::<Timestamp>).transpose().ok()?;
        if asked.is_none_or(|asked| asked > latest) {
            info.expiration_time = Some(format!("{latest:.3}"));
        }

        let optional = [&info.statement, &info.expiration_time, &info.not_before, &info.request_id];
        // A line break would forge a line.
        let is_plain = [&info.uri, &info.nonce, &info.issued_at]
            .into_iter()
            .chain(optional.into_iter().flatten())
            .chain(&info.resources)
            .all(|it| it.len() <= PART_BYTES && errors_core::printable(it) == **it);
        (is_bound && is_fresh && is_plain && info.version == "1" && !info.nonce.is_empty())
            .then_some(info)
    }

    /// What the wallet at `address` signs.
    pub fn text(&self, address: &str) -> String {
        let Self { domain, uri, version, nonce, issued_at, .. } = self;
        let given = |text: &Option<String>| text.clone().filter(|it| !it.is_empty());
        let mut lines =
            vec![format!("{domain} wants you to sign in with your Solana account:\n{address}\n")];
        lines.extend(given(&self.statement).map(|it| it + "\n"));
        let chain = self.chain_id.trim_start_matches("solana:");
        lines.push(format!("URI: {uri}\nVersion: {version}\nChain ID: {chain}\nNonce: {nonce}\nIssued At: {issued_at}"));
        for (name, text) in [
            ("Expiration Time", &self.expiration_time),
            ("Not Before", &self.not_before),
            ("Request ID", &self.request_id),
        ] {
            lines.extend(given(text).map(|it| format!("{name}: {it}")));
        }
        lines.extend((!self.resources.is_empty()).then(|| "Resources:".to_owned()));
        lines.extend(self.resources.iter().map(|it| format!("- {it}")));
        lines.join("\n")
    }

    /// The request header that proves it, given the `signature` of [`Self::text`].
    pub fn proof(&self, address: &str, signature: &[u8]) -> Header {
        let mut proof = serde_json::json!(self);
        (proof["type"], proof["address"]) = ("ed25519".into(), address.into());
        proof["signature"] = bs58::encode(signature).into_string().into();
        Header { name: "sign-in-with-x".to_owned(), value: BASE64.encode(proof.to_string()) }
    }
}

#[cfg(test)]
mod tests;
