//! What can be said of a config before any call: its mistakes, and how it behaves.

use config_file::pointer;
use http::Method;

use super::encode::is_in_host;
use super::reader::{Problem, REQUIRED, Reader};
use super::secrets;
use super::settings::{self, Settings};
use crate::{Annotations, Draft, Finding};

/// The top-level config keys of `http_client`.
pub const CONFIG_KEYS: &[&str] = &[
    "attempt_timeout",
    "auth",
    "body",
    "ca_file",
    "connect_timeout",
    "headers",
    "idempotent",
    "join",
    "max_body_bytes",
    "method",
    "query",
    "response_transform",
    "retry",
    "stream",
    "timeout",
    "url",
    "url_path",
    "url_template",
];
const AUTH_KEYS: [&str; 7] = ["header", "key", "password", "query", "token", "type", "username"];
const STREAM_KEYS: [&str; 2] = ["destinations", "transport"];
const DESTINATION_KEYS: [&str; 4] = ["format", "max_size", "path", "type"];

/// Keys of other HTTP clients whose loss would change a request, with what to write here.
const FOREIGN: [(&str, &str); 6] = [
    ("data", "did you mean `body`?"),
    ("json", "did you mean `body`?"),
    ("params", "did you mean `query`?"),
    ("follow_redirects", "redirects are always followed, without credentials"),
    ("verify", "certificates are always checked; trust another authority with `ca_file`"),
    ("verify_ssl", "certificates are always checked; trust another authority with `ca_file`"),
];

pub(super) fn findings(config: Draft<'_>) -> Vec<Finding> {
    let mut findings = of_values(config);
    findings.extend(config.misspelt_keys("", CONFIG_KEYS));
    findings.extend(inner_maps(config).flat_map(|(at, known)| config.misspelt_keys(&at, known)));
    for (key, help) in FOREIGN.into_iter().filter(|(key, _)| config.keys("").contains(key)) {
        findings.push(Finding::wrong_key(pointer("", key)).help(help));
    }
    findings
}

pub(super) fn findings_for_spending(config: Draft<'_>) -> Vec<Finding> {
    let mut findings = of_values(config);
    findings.extend(inner_maps(config).flat_map(|(at, known)| config.unknown_keys(&at, known)));
    if config.keys("").contains(&"max_body_bytes") {
        let help = "a large response comes a page at a time, so that none of it is lost";
        findings.push(Finding::wrong_key("/max_body_bytes").help(help));
    }
    findings
}

fn of_values(config: Draft<'_>) -> Vec<Finding> {
    let fixed = config.fixed();
    let problems = Settings::read(&fixed, Annotations::default()).err().into_iter().flatten();
    let mut findings: Vec<_> = problems.filter_map(|it| of_fixed_value(config, it)).collect();
    findings.extend(["/url", "/url_template"].into_iter().filter_map(|at| of_url(config, at)));
    if config.has_arguments("/ca_file") {
        findings.push(Finding::error("/ca_file", "cannot come from an argument"));
    }
    findings
}

fn of_fixed_value(config: Draft<'_>, Problem { at, why }: Problem) -> Option<Finding> {
    if config.varies(&at) || (at == "/url" && why == REQUIRED && config.varies("/url_template")) {
        return None;
    }
    // The tool may be meant only as a base, whose heirs supply the key.
    Some(if why == REQUIRED { Finding::warning(at, why) } else { Finding::error(at, why) })
}

fn of_url(config: Draft<'_>, at: &str) -> Option<Finding> {
    if config.is_argument(at) {
        let has_secrets = secrets::KEYS.iter().any(|key| config.has_variables(&pointer("", key)))
            || !secrets::credentials(config).is_empty();
        let problem = "lets the caller choose where credentials and other secrets are sent";
        let help = "fix the scheme and host here, and take only the path or query from arguments";
        return has_secrets.then(|| Finding::error(at, problem).help(help));
    }
    let help = "put placeholders after the `/` that ends the host; `${NAME}` can supply a host";
    is_in_host(&config.text_before_arguments(at)?)
        .then(|| Finding::error(at, "has an argument in its scheme, host or port").help(help))
}

/// The maps inside the config, each with its keys.
fn inner_maps(config: Draft<'_>) -> impl Iterator<Item = (String, &'static [&'static str])> {
    let destinations = config.fixed()["stream"]["destinations"].as_array().map_or(0, Vec::len);
    let destinations = (0..destinations)
        .map(|index| (format!("/stream/destinations/{index}"), &DESTINATION_KEYS[..]));
    [("/auth".to_owned(), &AUTH_KEYS[..]), ("/stream".to_owned(), &STREAM_KEYS)]
        .into_iter()
        .chain(destinations)
}

pub(super) fn annotations(config: Draft<'_>) -> Annotations {
    let mut annotations = Annotations { open_world: Some(true), ..Annotations::default() };
    if config.varies("/method") || config.varies("/idempotent") {
        return annotations;
    }
    let fixed = config.fixed();
    let Ok(method) = fixed.get("method").map(settings::method).transpose() else {
        return annotations;
    };
    let files = settings::destinations(&mut Reader::new(&fixed)).files;
    let may_write = !files.is_empty() || config.varies("/stream");
    let is_idempotent = settings::is_idempotent(&fixed, Annotations::default()) && !may_write;
    annotations.idempotent = Some(is_idempotent);
    let overwrites = matches!(method, Some(Method::PUT | Method::PATCH | Method::DELETE));
    annotations.destructive = overwrites.then_some(true);
    annotations.read_only = Some(is_idempotent && method.unwrap_or_default().is_safe());
    annotations
}

#[cfg(test)]
mod tests;
