//! The `oauth` of `.ai/bursar.yaml`.

use serde_json::Value;
use url::Url;

use super::{Need, Reader};
use crate::settings::values;

/// The identity provider whose access tokens `serve --http` takes.
#[derive(Clone, Debug)]
pub struct OAuthSettings {
    /// As it was written, since tokens must give it exactly so.
    pub issuer: String,
    pub resource: Url,
    pub audience: Option<String>,
    pub agent_claim: Option<String>,
    pub scopes: Vec<String>,
}

impl Reader<'_> {
    pub(super) fn oauth(&mut self, need: Need) -> Option<OAuthSettings> {
        self.get("/oauth")?.as_object()?;
        if self.document?.value().get("agents").is_none() {
            self.refuse(
                "/oauth",
                "needs `agents`, or everyone who can sign in would have every tool",
            );
        }
        let issuer =
            self.value("/oauth/issuer", need, |it| secure(it).map(|_| it.trim().to_owned()));
        let resource = self.value("/oauth/resource", need, secure);
        let audience = self.value("/oauth/audience", need, values::name);
        let agent_claim = self.value("/oauth/agent_claim", need, values::name);
        let count = self.get("/oauth/scopes").and_then(Value::as_array).map_or(0, Vec::len);
        let scopes = (0..count).map(|at| self.value(&format!("/oauth/scopes/{at}"), need, scope));
        let scopes = Vec::from_iter(scopes).into_iter().collect::<Option<_>>()?;
        Some(OAuthSettings { issuer: issuer?, resource: resource?, audience, agent_claim, scopes })
    }
}

fn secure(text: &str) -> Result<Url, String> {
    let url = values::plain_url(text)?;
    if values::is_exposed(&url) {
        Err("must use https, except on this machine".into())
    } else {
        Ok(url)
    }
}

fn scope(text: &str) -> Result<String, String> {
    let is_fit = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    let is_scope = !text.is_empty() && text.bytes().all(is_fit);
    is_scope
        .then(|| text.to_owned())
        .ok_or_else(|| "must be one scope, with no spaces or quotes".into())
}
