//! Single values, read the same way from a flag, a variable or the file.
//!
//! An error says what the value must be. It never repeats the value, which may be a secret.

use std::path::{Path, PathBuf};
use std::time::Duration;

use errors_core::printable;
use ledger::PostgresUrl;
use url::Url;
use wallet::{Commitment, Endpoint, Network};

use super::variables::is_one_variable;
use super::{LedgerPlace, SIGNER_SCHEME, WalletPlace};
use crate::project::resolve_path;

const NAME_CHARS: usize = 64;

pub fn network(text: &str) -> Result<Network, String> {
    let expected = "must be `sandbox`, `localnet`, `devnet`, `testnet` or `mainnet-beta`";
    text.trim().to_ascii_lowercase().parse().map_err(|_| expected.to_owned())
}

pub(crate) fn commitment(text: &str) -> Result<Commitment, String> {
    match text.trim().to_ascii_lowercase().as_str() {
        "confirmed" => Ok(Commitment::Confirmed),
        "finalized" => Ok(Commitment::Finalized),
        _ => Err("must be `confirmed` or `finalized`".to_owned()),
    }
}

pub fn wallet(text: &str, base: &Path) -> Result<WalletPlace, String> {
    match text.trim().strip_prefix(SIGNER_SCHEME) {
        Some(name) => (identifier(name).map(WalletPlace::Signer))
            .map_err(|problem| format!("after `{SIGNER_SCHEME}`, {problem}")),
        None => file(text, base, "a key file, or hsm://NAME").map(WalletPlace::File),
    }
}

/// A Solana address.
pub fn address(text: &str) -> Result<wallet::Pubkey, String> {
    let address = text.parse::<policy::Address>().map_err(|error| error.to_string())?;
    Ok(wallet::Pubkey::new_from_array(address.to_bytes()))
}

/// The name of a signer, or of a key in Vault. Both stand in URLs.
pub(super) fn identifier(text: &str) -> Result<String, String> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_fit = text.len() <= NAME_CHARS
        && text.starts_with(is_word)
        && text.chars().all(|c| is_word(c) || ['-', '.'].contains(&c));
    let expected =
        format!("must be a name of up to {NAME_CHARS} letters, digits, `_`, `-` and `.`");
    is_fit.then(|| text.to_owned()).ok_or(expected)
}

pub fn ledger(text: &str, base: &Path) -> Result<LedgerPlace, String> {
    if !PostgresUrl::is_meant_by(text.trim()) {
        // It would become the name of a new ledger's file.
        if ["host=", "dbname=", "password="].iter().any(|key| text.contains(key)) {
            return Err("must name PostgreSQL by a postgres:// URL, not by keywords".to_owned());
        }
        let scheme = text.trim().split_once(':').map(|(scheme, _)| scheme.to_lowercase());
        if matches!(scheme.as_deref(), Some("postgres" | "postgresql")) {
            return Err("must begin with `postgres://` to name PostgreSQL".to_owned());
        }
        return file(text, base, "a SQLite file, or a postgres:// URL").map(LedgerPlace::File);
    }
    let url = text.trim().parse().map_err(|error| format!("names PostgreSQL, but {error}"))?;
    Ok(LedgerPlace::Postgres(Box::new(url)))
}

/// Whether `text`, as it is written in the config, gives away a database's password.
pub(super) fn spells_out_password(text: &str) -> bool {
    let Some((_, rest)) = text.split_once("://") else { return false };
    let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
    let after_user = base.rsplit_once('@').and_then(|(login, _)| {
        // The colon of `${USER:-name}` is not the one that ends the user.
        let user = login.strip_prefix("${").and_then(|it| it.split_once('}'));
        Some(user.map_or(login, |(_, rest)| rest).split_once(':')?.1)
    });
    let as_option = query.split('&').filter_map(|pair| pair.strip_prefix("password="));
    after_user.into_iter().chain(as_option).any(|it| !it.is_empty() && !is_one_variable(it))
}

pub(super) fn file(text: &str, base: &Path, kind: &str) -> Result<PathBuf, String> {
    if text.trim().is_empty() {
        return Err(format!("must be the path of {kind}, and is empty"));
    }
    if text.contains("://") {
        return Err(format!("must be the path of {kind}, and is another kind of URL"));
    }
    resolve_path(Path::new(text), base)
}

pub fn rpc_url(text: &str) -> Result<String, String> {
    let url = text.trim();
    if !url.contains(char::is_whitespace) && Endpoint::http("", url, Duration::ZERO).is_ok() {
        Ok(url.to_owned())
    } else {
        Err("must be a whole http or https URL".to_owned())
    }
}

pub(super) fn plain_url(text: &str) -> Result<Url, String> {
    let is_plain = |url: &Url| {
        ["http", "https"].contains(&url.scheme())
            && url.username().is_empty()
            && url.password().or(url.query()).or(url.fragment()).is_none()
    };
    let url = Url::parse(text.trim()).ok().filter(is_plain);
    url.ok_or_else(|| "must be an http or https URL with no credentials or query".to_owned())
}

/// Whether what is sent to `url` crosses a network in the clear.
pub(super) fn is_exposed(url: &Url) -> bool {
    url.scheme() == "http" && !url.host_str().is_some_and(errors_core::host::is_loopback)
}

pub(super) fn receiver_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim()).ok().filter(|_| !text.trim().contains(char::is_whitespace));
    let url = url.filter(|url| ["http", "https"].contains(&url.scheme()));
    url.ok_or_else(|| "must be a whole http or https URL".to_owned())
}

pub fn timeout(text: &str) -> Result<Duration, String> {
    match config_file::parse_duration(text) {
        Ok(Duration::ZERO) => Err("must be longer than zero".to_owned()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}

/// The name of an agent or of an endpoint.
pub fn name(text: &str) -> Result<String, String> {
    let name = text.trim();
    if (1..=NAME_CHARS).contains(&name.chars().count()) && printable(name) == name {
        Ok(name.to_owned())
    } else {
        Err(format!("must be a name of 1 to {NAME_CHARS} printable characters"))
    }
}
