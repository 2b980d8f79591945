//! An Ed25519 key in the transit engine of HashiCorp Vault.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, StatusCode};
use http_wire::{Client, Options, Request, WireError};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;
use tokio::sync::OnceCell;
use url::Url;
use zeroize::Zeroizing;

use super::{Holder, SignerFailure};

const MAX_REPLY_BYTES: usize = 1024 * 1024;
const NOT_IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const NOT_VAULT: &str = "the answer is not one that Vault gives";
/// As a `key_version`, it asks for the latest.
const LATEST: u64 = 0;

/// Where Vault keeps a key, and the token that may read it and sign with it.
#[must_use]
pub struct VaultKey {
    url: Url,
    namespace: Option<String>,
    /// This and the name are as they stand in a URL.
    mount: String,
    name: String,
    version: Option<u64>,
    token: Zeroizing<String>,
    ca_file: Option<PathBuf>,
}

pub(super) struct Vault {
    key: VaultKey,
    client: OnceCell<Client>,
    /// The version that is asked to sign.
    version: AtomicU64,
}

impl VaultKey {
    /// The key called `key`, in the engine that is mounted at `transit` in the root namespace.
    pub fn new(url: Url, key: &str, token: &str) -> Self {
        let (mount, name, token) = ("transit".into(), in_url(key), token.to_owned().into());
        Self { url, namespace: None, mount, name, version: None, token, ca_file: None }
    }

    /// Trusts the certificates in this PEM file, beside the system's.
    pub fn with_ca_file(self, ca_file: impl Into<PathBuf>) -> Self {
        Self { ca_file: Some(ca_file.into()), ..self }
    }

    /// Makes every request in this namespace, such as `admin/pay`.
    pub fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.to_owned()), ..self }
    }

    /// Looks for the engine at this path.
    pub fn mounted_at(self, mount: &str) -> Self {
        Self { mount: Vec::from_iter(mount.split('/').map(in_url)).join("/"), ..self }
    }

    /// Says which version of the key is the wallet.
    pub fn with_version(self, version: u64) -> Self {
        Self { version: Some(version), ..self }
    }

    async fn client(&self) -> Result<Client, SignerFailure> {
        let mut options = Options::default();
        if let Some(file) = &self.ca_file {
            let pem = tokio::fs::read(file).await.map_err(|error| {
                SignerFailure::lasting(format!("its `ca_file` cannot be read ({})", error.kind()))
            })?;
            http_wire::certificates(&pem)
                .ok_or_else(|| SignerFailure::lasting("its `ca_file` has no certificate"))?;
            options.roots = Some(pem);
        }
        Client::new(&self.url, options).map_err(|_| {
            SignerFailure::lasting(
                "no TLS client can be made from its `ca_file` and the system's roots",
            )
        })
    }
}

impl Vault {
    pub(super) fn new(key: VaultKey) -> Self {
        let version = AtomicU64::new(key.version.unwrap_or(LATEST));
        Self { key, client: OnceCell::new(), version }
    }

    /// A GET, or with a `body` a POST. Gives the answer, or the status of a refusal.
    async fn ask(
        &self,
        path: &str,
        body: Option<Value>,
    ) -> Result<Result<Value, StatusCode>, SignerFailure> {
        let VaultKey { url, namespace, token, .. } = &self.key;
        let unfit = || SignerFailure::lasting("its token or its path cannot be sent in a request");
        let url = format!("{}/v1/{path}", url.as_str().trim_end_matches('/'));
        let url = url.parse().map_err(|_| unfit())?;
        let mut request = match body {
            Some(body) => Request::post_json(url, body.to_string().into()),
            None => Request::get(url),
        };
        for (name, value) in
            [("x-vault-token", Some(&**token)), ("x-vault-namespace", namespace.as_ref())]
        {
            let Some(value) = value else { continue };
            let mut value = HeaderValue::try_from(value).map_err(|_| unfit())?;
            value.set_sensitive(true);
            request.headers.insert(name, value);
        }
        let response =
            self.client.get_or_try_init(|| self.key.client()).await?.send(&request).await?;
        if !response.status().is_success() {
            return Ok(Err(response.status()));
        }
        let body = http_wire::body(response, MAX_REPLY_BYTES).await?.ok_or_else(|| {
            SignerFailure::lasting(format!(
                "its answer is larger than {} MiB",
                MAX_REPLY_BYTES >> 20
            ))
        })?;
        Ok(Ok(serde_json::from_slice(&body).unwrap_or_default()))
    }

    /// The number and the address of each version of the key that may be the wallet, the latest last.
    async fn versions(&self) -> Result<Vec<(u64, Pubkey)>, SignerFailure> {
        let VaultKey { mount, name, version, .. } = &self.key;
        let reply = self.ask(&format!("{mount}/keys/{name}"), None).await?;
        let data = &reply.map_err(|status| self.refusal(status, "read"))?["data"];
        let all = data["keys"].as_object().ok_or_else(|| SignerFailure::passing(NOT_VAULT))?;
        let all = all.iter().map(|(number, key)| {
            let bytes = BASE64_STANDARD.decode(key["public_key"].as_str()?).ok()?;
            Some((number.parse().ok()?, Pubkey::try_from(bytes).ok()?))
        });
        let all = all.collect::<Option<Vec<_>>>().filter(|_| data["type"] == "ed25519");
        let mut all = all.ok_or_else(|| {
            SignerFailure::lasting(format!("`{name}` is not a plain `ed25519` key"))
        })?;
        all.retain(|it| version.is_none_or(|wanted| it.0 == wanted));
        all.sort_unstable();
        Ok(all)
    }

    /// `None` if the signature is not by `address`.
    async fn sign_with(
        &self,
        version: u64,
        address: Pubkey,
        message: &[u8],
    ) -> Result<Option<Signature>, SignerFailure> {
        let VaultKey { mount, name, .. } = &self.key;
        let body = json!({"input": BASE64_STANDARD.encode(message), "key_version": version});
        let reply = self.ask(&format!("{mount}/sign/{name}"), Some(body)).await?;
        let reply = reply.map_err(|status| self.refusal(status, "sign with"))?;
        // It is written `vault:v1:BASE64`.
        let written = reply["data"]["signature"].as_str().and_then(|it| it.rsplit(':').next());
        let written =
            written.ok_or_else(|| SignerFailure::passing("Vault's answer had no signature"))?;
        let signature =
            BASE64_STANDARD.decode(written).ok().and_then(|it| Signature::try_from(it).ok());
        Ok(signature.filter(|it| it.verify(address.as_ref(), message)))
    }

    fn refusal(&self, status: StatusCode, verb: &str) -> SignerFailure {
        let (said, VaultKey { mount, name, .. }) =
            (format!("Vault answered {}", status.as_u16()), &self.key);
        match status.as_u16() {
            401 | 403 => SignerFailure::lasting(format!(
                "{said}: the token is not valid, or may not {verb} `{name}`"
            )),
            400 | 404 => SignerFailure::lasting(format!(
                "{said}: `{mount}` has no key `{name}` that signs, or not in the wallet's version"
            )),
            503 => SignerFailure::passing(format!("{said}: it is sealed, or has no active node")),
            _ => SignerFailure::passing(said),
        }
    }
}

#[async_trait]
impl Holder for Vault {
    /// Each version is another wallet, so a key that has had several does not say which is meant.
    async fn address(&self) -> Result<Pubkey, SignerFailure> {
        match self.versions().await?[..] {
            [(number, address)] if number == 1 || self.key.version.is_some() => Ok(address),
            [.., (number, address)] => Err(SignerFailure::lasting(format!(
                "its key was rotated, and version {number} is another wallet, {address}; \
                 `key_version` must say which is meant"
            ))),
            [] => Err(no_such_version()),
        }
    }

    async fn sign(&self, address: Pubkey, message: &[u8]) -> Result<Signature, SignerFailure> {
        let tried = self.version.load(Ordering::Relaxed);
        if let Some(signature) = self.sign_with(tried, address, message).await? {
            return Ok(signature);
        }
        // After a rotation, the wallet is an earlier version.
        let versions = self.versions().await?;
        let Some(&(version, _)) = versions.iter().find(|it| it.1 == address) else {
            return Err(versions
                .last()
                .map_or_else(no_such_version, |it| SignerFailure::another_key(it.1, address)));
        };
        self.version.store(version, Ordering::Relaxed);
        let signature = self.sign_with(version, address, message).await?;
        signature.ok_or_else(|| SignerFailure::lasting("its signature does not verify"))
    }

    async fn renew(&self) -> Result<Option<Duration>, SignerFailure> {
        match self.ask("auth/token/renew-self", Some(json!({}))).await? {
            Ok(reply) => Ok(reply["auth"]["lease_duration"]
                .as_u64()
                .filter(|it| *it > 0)
                .map(Duration::from_secs)),
            // The token has no lease that could be renewed.
            Err(StatusCode::BAD_REQUEST) => Ok(None),
            Err(StatusCode::FORBIDDEN) => Err(SignerFailure::lasting(
                "the token has ended, or may not use `auth/token/renew-self`",
            )),
            Err(status) => Err(self.refusal(status, "renew")),
        }
    }
}

fn in_url(name: &str) -> String {
    utf8_percent_encode(name, NOT_IN_A_NAME).to_string()
}

fn no_such_version() -> SignerFailure {
    SignerFailure::lasting("its key has no such `key_version`")
}

impl From<WireError> for SignerFailure {
    fn from(error: WireError) -> Self {
        Self::passing(format!("Vault cannot be reached: {}", error.reason()))
    }
}
