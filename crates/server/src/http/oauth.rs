//! Being an OAuth resource server: saying who issues tokens, and checking them.

mod keys;

use chain_exec::Caller;
use jsonwebtoken::{AlgorithmFamily, Validation};
use serde_json::{Map, Value, json};
use url::Url;

use self::keys::Keys;
use super::refusal::Refusal;

/// RFC 9728's place for what a resource says of itself.
pub(super) const METADATA: &str = "/.well-known/oauth-protected-resource";
/// How far the issuer's clock may differ, in seconds.
const LEEWAY: u64 = 10;
const NAME_CHARS: usize = 64;

/// An identity provider whose access tokens stand for agents. They must be JWTs that one of its
/// published keys has signed.
#[must_use]
pub struct OAuth {
    issuer: String,
    pub(super) resource: Url,
    audiences: Vec<String>,
    agent_claim: String,
    scopes: Vec<String>,
    keys: Keys,
}

impl OAuth {
    /// Takes the tokens that `issuer` has made for `resource`, the URL at which clients reach the
    /// server. A token's `sub` is the agent's name.
    pub fn new(issuer: &str, resource: Url) -> Self {
        // Clients differ on whether a URL with no path ends in a slash.
        let bare = (resource.path() == "/").then(|| resource.origin().ascii_serialization());
        let audiences = bare.into_iter().chain([resource.to_string()]).collect();
        let (keys, agent_claim) = (Keys::of(issuer), "sub".to_owned());
        Self {
            issuer: issuer.to_owned(),
            resource,
            audiences,
            agent_claim,
            scopes: Vec::new(),
            keys,
        }
    }

    /// For a provider that puts something other than the resource's URL in `aud`.
    pub fn with_audience(self, audience: String) -> Self {
        Self { audiences: vec![audience], ..self }
    }

    /// Takes the agent's name from this claim.
    pub fn with_agent_claim(self, agent_claim: String) -> Self {
        Self { agent_claim, ..self }
    }

    /// Takes only tokens that have all of these.
    pub fn with_scopes(self, scopes: Vec<String>) -> Self {
        Self { scopes, ..self }
    }

    pub(super) fn metadata(&self) -> Value {
        let mut metadata = json!({
            "resource": self.resource.as_str(),
            "authorization_servers": [self.issuer],
            "bearer_methods_supported": ["header"],
            "resource_name": "Bursar",
        });
        if !self.scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.scopes);
        }
        metadata
    }

    /// The parameters of `WWW-Authenticate` that lead a client to the issuer.
    pub(super) fn challenge(&self) -> String {
        let (origin, path) = (self.resource.origin().ascii_serialization(), self.resource.path());
        let place =
            format!(r#"resource_metadata="{origin}{METADATA}{}""#, path.trim_end_matches('/'));
        match self.scopes.join(" ") {
            scopes if scopes.is_empty() => place,
            scopes => format!(r#"{place}, scope="{scopes}""#),
        }
    }

    /// It has the claim `expires_at`, in milliseconds since 1970.
    pub(super) async fn caller_of(&self, token: &str) -> Result<Caller, Refusal> {
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| Refusal::BadAccessToken("is no JWT with a known algorithm"))?;
        let is_access =
            |kind: &str| ["jwt", "at+jwt"].contains(&kind.trim_start_matches("application/"));
        if header.typ.as_ref().is_some_and(|it| !is_access(&it.to_ascii_lowercase())) {
            return Err(Refusal::BadAccessToken("has the `typ` of another kind of token"));
        }
        // With a shared secret, a published key would be enough to make tokens.
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(Refusal::BadAccessToken("is signed with a shared secret"));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&self.audiences);
        validation.set_required_spec_claims(&["aud", "exp", "iss"]);
        (validation.leeway, validation.validate_nbf) = (LEEWAY, true);

        let claims = self.keys.verify(token, header.kid.as_deref(), &validation).await?;
        if claims.contains_key("cnf") {
            return Err(Refusal::BadAccessToken(
                "is bound to a key, and only bearer tokens are taken",
            ));
        }
        if !self.scopes.iter().all(|scope| has_scope(&claims, scope)) {
            return Err(Refusal::Scope);
        }
        let name = claims.get(&self.agent_claim).and_then(Value::as_str).filter(|it| is_name(it));
        let name = name
            .ok_or(Refusal::BadAccessToken("has no claim that names an agent in 64 characters"))?;
        let is_unverified =
            claims.get("email_verified").is_some_and(|it| it == false || it == "false");
        if is_unverified && claims.get("email").is_some_and(|it| it == name) {
            return Err(Refusal::BadAccessToken("names an e-mail address that is not verified"));
        }
        // People type an address in any case, and each spelling would have keys and budgets of its own.
        let caller =
            Caller::new(if name.contains('@') { name.to_lowercase() } else { name.to_owned() });
        let seconds = claims.get("exp").and_then(Value::as_f64).unwrap_or_default();
        Ok(caller.with_claim("expires_at", format!("{:.0}", seconds * 1000.0)))
    }
}

/// Providers write scopes as words or as a list, under `scope` or `scp`.
fn has_scope(claims: &Map<String, Value>, wanted: &str) -> bool {
    ["scope", "scp"].iter().filter_map(|name| claims.get(*name)).any(|given| match given {
        Value::String(words) => words.split(' ').any(|it| it == wanted),
        Value::Array(list) => list.iter().any(|it| it == wanted),
        _ => false,
    })
}

/// Names in brackets are Bursar's own.
fn is_name(text: &str) -> bool {
    (1..=NAME_CHARS).contains(&text.chars().count())
        && text.trim() == text
        && !text.starts_with('(')
        && errors_core::printable(text) == text
}
