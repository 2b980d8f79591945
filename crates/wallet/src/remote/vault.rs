//! An Ed25519 key in the transit engine of HashiCorp Vault.
//!
//! `solana-keychain` signs. It does not tell a key's address, or why Vault could not be reached,
//! so the key's description is read here.

use std::error::Error;
use std::iter;
use std::path::PathBuf;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Certificate, Client, ClientBuilder, StatusCode};
use serde_json::Value;
use solana_keychain::{SignerError, SolanaSigner, VaultSigner};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;
use tokio::sync::{Mutex, OnceCell};
use url::Url;
use zeroize::Zeroizing;

use super::{Holder, SignerFailure};
use errors_core::host::may_be_loopback;

const MAX_REPLY_BYTES: usize = 1024 * 1024;
const NOT_IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const NOT_VAULT: &str = "the answer is not one that Vault gives";
const NO_CLIENT: &str = "no TLS client can be made from its `ca_file` and the system's roots";

/// Where Vault keeps a key, and the token that may read it and sign with it.
#[must_use]
pub struct VaultKey {
    url: Url,
    /// As it stands in a URL.
    name: String,
    token: Zeroizing<String>,
    ca_file: Option<PathBuf>,
}

pub(super) struct Vault {
    key: VaultKey,
    reader: OnceCell<Client>,
    signer: Mutex<Option<VaultSigner>>,
}

impl VaultKey {
    /// The key called `key`, in the engine that is mounted at `transit`.
    pub fn new(url: Url, key: &str, token: &str) -> Self {
        let name = utf8_percent_encode(key, NOT_IN_A_NAME).to_string();
        Self { url, name, token: token.to_owned().into(), ca_file: None }
    }

    /// Trusts the certificates in this PEM file, beside the system's.
    pub fn with_ca_file(self, ca_file: impl Into<PathBuf>) -> Self {
        Self { ca_file: Some(ca_file.into()), ..self }
    }

    async fn client(&self) -> Result<ClientBuilder, SignerFailure> {
        let builder = client_builder(&self.url);
        let Some(file) = &self.ca_file else { return Ok(builder) };
        let pem = tokio::fs::read(file).await.map_err(|error| {
            SignerFailure::lasting(format!("its `ca_file` cannot be read ({})", error.kind()))
        })?;
        let roots = Certificate::from_pem_bundle(&pem).ok().filter(|roots| !roots.is_empty());
        let roots =
            roots.ok_or_else(|| SignerFailure::lasting("its `ca_file` has no certificate"))?;
        Ok(roots.into_iter().fold(builder, ClientBuilder::add_root_certificate))
    }
}

impl Vault {
    pub(super) fn new(key: VaultKey) -> Self {
        Self { key, reader: OnceCell::new(), signer: Mutex::default() }
    }

    /// The number and the address of the key's latest version, which is the one that signs.
    async fn latest(&self) -> Result<(u64, Pubkey), SignerFailure> {
        let VaultKey { url, name, token, .. } = &self.key;
        let reader = self.reader.get_or_try_init(|| async {
            self.key.client().await?.build().map_err(|_| SignerFailure::lasting(NO_CLIENT))
        });
        let url = format!("{}/v1/transit/keys/{name}", url.as_str().trim_end_matches('/'));
        let mut response = reader.await?.get(url).header("X-Vault-Token", &**token).send().await?;
        if !response.status().is_success() {
            return Err(refusal(response.status(), "read", name));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend(chunk);
            if body.len() > MAX_REPLY_BYTES {
                let most = MAX_REPLY_BYTES >> 20;
                return Err(SignerFailure::lasting(format!(
                    "its answer is larger than {most} MiB"
                )));
            }
        }
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        let data = &reply["data"];
        let version =
            data["latest_version"].as_u64().ok_or_else(|| SignerFailure::passing(NOT_VAULT))?;
        let address = (data["keys"][version.to_string()]["public_key"].as_str())
            .filter(|_| data["type"] == "ed25519")
            .and_then(|text| Pubkey::try_from(BASE64_STANDARD.decode(text).ok()?).ok());
        let unfit = || SignerFailure::lasting(format!("`{name}` is not a plain `ed25519` key"));
        Ok((version, address.ok_or_else(unfit)?))
    }

    async fn signer_for(&self, address: Pubkey) -> Result<VaultSigner, SignerFailure> {
        let mut kept = self.signer.lock().await;
        if let Some(signer) = kept.as_ref().filter(|signer| signer.pubkey() == address) {
            return Ok(signer.clone());
        }
        let VaultKey { url, name, token, .. } = &self.key;
        let (client, url, token) = (self.key.client().await?, url.to_string(), token.to_string());
        let signer =
            VaultSigner::with_client_builder(client, url, token, name.clone(), address.to_string());
        Ok(kept.insert(signer.map_err(|_| SignerFailure::lasting(NO_CLIENT))?).clone())
    }
}

#[async_trait]
impl Holder for Vault {
    /// Each version is another wallet, so a key that has several does not say which is meant.
    async fn address(&self) -> Result<Pubkey, SignerFailure> {
        match self.latest().await? {
            (1, address) => Ok(address),
            (version, address) => Err(rotated(version, address)),
        }
    }

    async fn sign(&self, address: Pubkey, message: &[u8]) -> Result<Signature, SignerFailure> {
        let error = match self.signer_for(address).await?.sign_message(message).await {
            Ok(signature) => return Ok(signature),
            Err(error) => error,
        };
        if let Some(status) = status_of(&error) {
            return Err(refusal(status, "sign with", &self.key.name));
        }
        Err(match (self.latest().await?, error) {
            ((1, held), _) if held != address => SignerFailure::another_key(held, address),
            ((version, held), _) if held != address => rotated(version, held),
            (_, SignerError::SigningFailed(_)) => {
                SignerFailure::lasting("its signature does not verify")
            }
            _ => SignerFailure::passing("Vault's answer had no signature"),
        })
    }
}

/// The library gives the status only as text.
fn status_of(error: &SignerError) -> Option<StatusCode> {
    let SignerError::RemoteApiError { detail, .. } = error else { return None };
    detail.strip_prefix("Vault API error ")?.parse().ok()
}

fn refusal(status: StatusCode, verb: &str, key: &str) -> SignerFailure {
    let said = format!("Vault answered {}", status.as_u16());
    match status.as_u16() {
        401 | 403 => SignerFailure::lasting(format!(
            "{said}: the token is not valid, or may not {verb} `{key}`"
        )),
        400 | 404 => {
            SignerFailure::lasting(format!("{said}: `transit` has no key `{key}` that signs"))
        }
        503 => SignerFailure::passing(format!("{said}: it is sealed, or has no active node")),
        _ => SignerFailure::passing(said),
    }
}

fn rotated(version: u64, address: Pubkey) -> SignerFailure {
    SignerFailure::lasting(format!(
        "its key was rotated, and version {version} is another wallet, {address}"
    ))
}

impl From<reqwest::Error> for SignerFailure {
    /// Only the outermost error has the URL.
    fn from(error: reqwest::Error) -> Self {
        let cause = iter::successors(error.source(), |&cause| cause.source()).last();
        let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
        Self::passing(format!("Vault cannot be reached{cause}"))
    }
}

/// For a client that follows no redirect, repeats nothing, and has no proxy on the way to loopback.
fn client_builder(url: &Url) -> ClientBuilder {
    let builder = Client::builder()
        .user_agent(concat!("bursar/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .tls_built_in_root_certs(url.scheme() == "https");
    if url.host_str().is_some_and(may_be_loopback) { builder.no_proxy() } else { builder }
}
