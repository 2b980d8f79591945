//! An issuer's signing keys, as they are rotated.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use errors_core::host::is_loopback;
use http_wire::{Client, Options, Request};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{DecodingKey, Validation};
use serde_json::{Map, Value};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until, timeout};
use url::Url;

use crate::http::refusal::Refusal;

/// A key that the issuer has withdrawn is taken for no longer than this.
const FRESH: Duration = Duration::from_mins(5);
/// Or than this, while the issuer is down.
const STALE: Duration = Duration::from_hours(1);
/// Between two readings, so that made-up tokens cannot flood the issuer.
const PAUSE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(5);
const MOST_BYTES: usize = 1024 * 1024;

type Claims = Map<String, Value>;

pub(super) struct Keys {
    issuer: String,
    known: RwLock<Option<Arc<KeySet>>>,
    /// When the last reading began, and whether it failed. It is held during one.
    reading: Mutex<Option<(Instant, bool)>>,
}

struct KeySet {
    /// Each with its id.
    keys: Vec<(Option<String>, DecodingKey)>,
    read_at: Instant,
}

impl Keys {
    pub(super) fn of(issuer: &str) -> Self {
        Self { issuer: issuer.to_owned(), known: RwLock::default(), reading: Mutex::default() }
    }

    /// The claims of `token`. If no known key has signed it, the issuer is asked for its keys again.
    pub(super) async fn verify(
        &self,
        token: &str,
        id: Option<&str>,
        rules: &Validation,
    ) -> Result<Claims, Refusal> {
        let (asked, check) = (Instant::now(), |age| self.known(age)?.verify(token, id, rules));
        if let Some(verdict) = check(FRESH) {
            return verdict;
        }
        // An issuer that hangs must not hold up every request.
        if self.reading.try_lock().is_err()
            && let Some(verdict) = check(STALE)
        {
            return verdict;
        }
        let has_failed = self.read_since(asked).await;
        check(STALE).unwrap_or(Err(match has_failed {
            true => Refusal::CannotAuthenticate,
            false => Refusal::BadAccessToken("is not signed by a key of the issuer's"),
        }))
    }

    fn known(&self, age: Duration) -> Option<Arc<KeySet>> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        known.clone().filter(|it| it.read_at.elapsed() < age)
    }

    /// Reads the keys, unless a reading has begun since `asked`. Says whether that one failed.
    async fn read_since(&self, asked: Instant) -> bool {
        let mut last = self.reading.lock().await;
        match *last {
            Some((began, has_failed)) if began >= asked => return has_failed,
            Some((began, _)) => sleep_until(began + PAUSE).await,
            None => {}
        }
        let read_at = Instant::now();
        *last = Some((read_at, true));
        match timeout(PATIENCE, read(&self.issuer))
            .await
            .unwrap_or(Err("it did not answer in time".into()))
        {
            Ok(keys) => {
                let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
                (*known, *last) =
                    (Some(Arc::new(KeySet { keys, read_at })), Some((read_at, false)));
                false
            }
            Err(why) => {
                tracing::error!(
                    "cannot read the OAuth issuer's keys: {}",
                    errors_core::printable(&why)
                );
                true
            }
        }
    }
}

impl KeySet {
    /// `None` if none of these keys has signed it.
    fn verify(
        &self,
        token: &str,
        id: Option<&str>,
        rules: &Validation,
    ) -> Option<Result<Claims, Refusal>> {
        let mut fitting = self.keys.iter().filter(|it| id.is_none() || it.0.as_deref() == id);
        fitting.find_map(|(_, key)| {
            let why = match jsonwebtoken::decode(token, key, rules).map_err(|it| it.into_kind()) {
                Ok(decoded) => return Some(Ok(decoded.claims)),
                Err(ErrorKind::ExpiredSignature) => "has expired",
                Err(ErrorKind::ImmatureSignature) => "is not valid yet",
                Err(ErrorKind::InvalidAudience) => "is meant for another audience",
                Err(ErrorKind::InvalidIssuer) => "is from another issuer",
                Err(ErrorKind::MissingRequiredClaim(_)) => "lacks `aud`, `exp` or `iss`",
                Err(_) => return None,
            };
            Some(Err(Refusal::BadAccessToken(why)))
        })
    }
}

/// Finds the issuer's metadata, as OpenID Connect or RFC 8414 places it, and reads the keys that it names.
async fn read(issuer: &str) -> Result<Vec<(Option<String>, DecodingKey)>, String> {
    let url = Url::parse(issuer).map_err(|error| error.to_string())?;
    let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
    let metadata = match get(&format!("{origin}{path}/.well-known/openid-configuration")).await {
        Ok(metadata) => metadata,
        Err(_) => get(&format!("{origin}/.well-known/oauth-authorization-server{path}")).await?,
    };
    if metadata["issuer"] != issuer {
        return Err(format!(
            "it calls itself {}, and `issuer` must be exactly that",
            metadata["issuer"]
        ));
    }
    let set = get(metadata["jwks_uri"].as_str().ok_or("its metadata has no `jwks_uri`")?).await?;
    let keys = set["keys"].as_array().ok_or("its `jwks_uri` has no keys")?.iter();
    // A key of a kind that is not known here does not spoil the others.
    let keys = keys.filter(|key| key["use"] != "enc").filter_map(|key| {
        let key: Jwk = serde_json::from_value(key.clone()).ok()?;
        Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?))
    });
    Ok(keys.collect())
}

async fn get(url: &str) -> Result<Value, String> {
    let is_secure = |it: &Url| it.scheme() == "https" || it.host_str().is_some_and(is_loopback);
    let url = Url::parse(url).ok().filter(is_secure).ok_or("it names a URL that is not https")?;
    let (target, path) = (url.clone(), url.path().to_owned());
    // Reading the system's certificates takes many milliseconds.
    let client = tokio::task::spawn_blocking(move || Client::new(&target, Options::default()));
    let client =
        client.await.map_err(|error| error.to_string())?.map_err(|error| error.reason())?;
    let response = client.send(&Request::get(url)).await.map_err(|error| error.reason())?;
    if !response.status().is_success() {
        return Err(format!("{path} answered {}", response.status()));
    }
    let body = http_wire::body(response, MOST_BYTES).await.map_err(|error| error.reason())?;
    serde_json::from_slice(&body.unwrap_or_default())
        .map_err(|_| format!("{path} is not JSON of up to 1 MiB"))
}
