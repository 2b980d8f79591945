//! `x402_discover`: searching the operator's catalogues for what this wallet could buy.

use std::net::IpAddr;
use std::sync::Arc;

use chain_exec::http::{Guard, Reply};
use errors_core::{ErrorCode, Result, ToolChainError};
use futures::future::join_all;
use paywall::Entry;
use policy::Policy;
use serde_json::{Value, json};
use url::Url;

use super::Call;
use super::content::PAGE;
use super::purchase::{SELLERS_WORDS, network, priced};

const CHECK_CATALOGS: &str = "Ask the operator to check `catalogs` in .ai/bursar.yaml.";
const MOST_RESULTS: usize = 20;
/// Of a catalogue that cannot search, so many pages of so many entries are read.
const MOST_PAGES: usize = 5;
const PAGE_ENTRIES: usize = 100;

/// The operator has listed a catalogue's host, and none that it may redirect to.
struct OnlyHost(String);

impl Guard for OnlyHost {
    fn admit(&self, host: &str, _: Option<IpAddr>) -> Result<()> {
        if host == self.0 { Ok(()) } else { Err(unreadable(&self.0, "redirects to another host")) }
    }

    fn admits_any_address(&self, _: &str) -> bool {
        true
    }
}

/// What one catalogue has that matches.
struct Matches {
    entries: Vec<Entry>,
    /// Whether it lists more than was read.
    is_partial: bool,
}

impl Call {
    pub(super) async fn discover(&self) -> Result<Value> {
        let (query, policy) = (self.arguments.required("query")?, self.resources.policy()?);
        let network = network(self, &self.resources.cluster().await?).await?;
        let searches = self.resources.catalogs().iter().map(|catalog| self.search(catalog, query));
        let (mut found, mut faults) = (Vec::new(), Vec::new());
        for outcome in join_all(searches).await {
            outcome.map_or_else(|fault| faults.push(fault), |matches| found.push(matches));
        }
        if let ([], [fault, ..]) = (&found[..], &faults[..]) {
            return Err(fault.clone());
        }

        let is_partial = found.iter().any(|it| it.is_partial);
        // Each catalogue's best comes before any's second, so that one cannot crowd the others out.
        let mut entries =
            Vec::from_iter(found.into_iter().flat_map(|it| it.entries.into_iter().enumerate()));
        entries.sort_by_key(|(rank, _)| *rank);
        let (mut results, mut bytes, mut is_truncated) = (Vec::<Value>::new(), 0, false);
        for result in entries.iter().filter_map(|(_, entry)| self.shown(entry, &network, &policy)) {
            if results
                .iter()
                .any(|it| ["url", "method", "tool"].iter().all(|key| it[key] == result[key]))
            {
                continue;
            }
            bytes += result.to_string().len();
            is_truncated = results.len() == MOST_RESULTS || bytes > PAGE;
            if is_truncated {
                break;
            }
            results.push(result);
        }
        Ok(json!({
            "hint": format!("{SELLERS_WORDS} A price may have changed, and x402_quote gives today's."),
            "truncated": is_truncated || is_partial,
            "unread": Vec::from_iter(faults.iter().map(|fault| &fault.message)),
            "results": results,
        }))
    }

    /// `None` unless this wallet could pay it.
    fn shown(&self, entry: &Entry, network: &paywall::Network, policy: &Policy) -> Option<Value> {
        let is_plain =
            |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
        let url = Url::parse(&entry.url).ok().filter(is_plain)?;
        let (_, price) = priced(self, &entry.challenge, network)
            .into_iter()
            .find(|(_, it)| policy.is_within_max_purchase(it))?;
        let description = entry.challenge.description();
        Some(json!({
            "url": url.as_str(),
            "method": entry.tool.is_none().then(|| entry.challenge.sending_method().unwrap_or("GET")),
            "tool": entry.tool,
            "amount": price.to_string(),
            "host_allowed": policy.admit_host(&host_of(&url), None).is_ok(),
            "description": description.text,
            "input_schema": description.input_schema,
        }))
    }

    async fn search(&self, catalog: &str, query: &str) -> Result<Matches> {
        match self.page(catalog, "search", json!({"query": query, "limit": PAGE_ENTRIES})).await {
            Err(error) if matches!(error.http_status(), Some(400 | 404 | 405 | 501)) => {}
            searched => return searched.map(|(entries, _)| Matches { entries, is_partial: false }),
        }
        let (mut entries, mut offset) = (Vec::new(), 0);
        for _ in 0..MOST_PAGES {
            let options = json!({"limit": PAGE_ENTRIES, "offset": offset});
            let (page, count) = self.page(catalog, "resources", options).await?;
            if count == 0 {
                return Ok(Matches { entries, is_partial: false });
            }
            entries.extend(page.into_iter().filter(|entry| entry.mentions(query)));
            offset += count;
        }
        Ok(Matches { entries, is_partial: true })
    }

    async fn page(&self, catalog: &str, path: &str, query: Value) -> Result<(Vec<Entry>, usize)> {
        let host = Url::parse(catalog).map(|url| host_of(&url)).unwrap_or_default();
        // People paste the address of the list itself.
        let base = catalog.split("/discovery/").next().unwrap_or(catalog).trim_end_matches('/');
        let url = format!("{}/discovery/{path}", base.trim_end_matches("/discovery"));
        let config = json!({"url": url, "query": query});
        let mut fetch =
            self.http.fetch(&config, &self.context, Arc::new(OnlyHost(host.clone())))?;
        let Reply { body, .. } = fetch.send().await.map_err(|error| match error.retryable {
            true => error,
            false => error.with_hint(CHECK_CATALOGS),
        })?;
        Entry::read_all(&body).ok_or_else(|| unreadable(&host, "did not answer with a list"))
    }
}

fn host_of(url: &Url) -> String {
    url.host_str().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.').to_owned()
}

fn unreadable(host: &str, why: &str) -> ToolChainError {
    ToolChainError::new(ErrorCode::UpstreamError, format!("The catalogue at `{host}` {why}"))
        .with_detail("status_code", Value::Null)
        .with_detail("body", "")
        .with_hint(CHECK_CATALOGS)
}
