//! The flags that every command takes.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use chain_exec::Caller;
use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use clap::{Arg, Args, Command};
use runtime::settings::{LedgerPlace, Overrides, Rpc, WalletPlace, values};
use runtime::wiring::CALLER_CLAIMS;
use wallet::{Endpoint, Network};

use crate::logs::LogFlags;
use crate::path_argument::path;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Flags {
    /// The project's folder [default: the nearest folder upward that has .ai]
    #[arg(long, global = true, env = "BURSAR_PROJECT", value_name = "DIR")]
    #[arg(value_parser = path().try_map(existing_folder))]
    pub(crate) project: Option<PathBuf>,

    /// Where ledgers and sandboxes are kept [default: the platform's data folder]
    #[arg(long, global = true, env = "BURSAR_STATE_DIR", value_name = "DIR", value_parser = path())]
    pub(crate) state_dir: Option<PathBuf>,

    /// sandbox, localnet, devnet, testnet or mainnet-beta [default: sandbox]
    #[arg(long, global = true, env = "BURSAR_NETWORK", value_name = "NAME")]
    #[arg(value_parser = values::network)]
    pub(crate) network: Option<Network>,

    /// A key file, as `bursar wallet new` makes, or hsm://NAME for one of the config's signers
    #[arg(long, global = true, env = "BURSAR_WALLET", hide_env_values = true, value_name = "KEY")]
    #[arg(value_parser = Unquoted(|text| values::wallet(text, Path::new("."))))]
    pub(crate) wallet: Option<WalletPlace>,

    /// An RPC endpoint; repeat it in order of preference
    #[arg(long, global = true, env = "BURSAR_RPC_URL", hide_env_values = true)]
    #[arg(value_name = "[NAME=]URL", value_parser = Unquoted(rpc_urls))]
    rpc_url: Vec<RpcUrls>,

    /// The ledger: a SQLite file or a postgres:// URL [default: in the state folder]
    #[arg(
        long,
        global = true,
        env = "BURSAR_LEDGER",
        hide_env_values = true,
        value_name = "PLACE"
    )]
    #[arg(value_parser = Unquoted(|text| values::ledger(text, Path::new("."))))]
    pub(crate) ledger: Option<LedgerPlace>,

    /// The agent that makes the calls
    #[arg(long, global = true, env = "BURSAR_AGENT", value_name = "NAME")]
    #[arg(default_value = "default", value_parser = values::name)]
    pub(crate) agent: String,

    #[command(flatten)]
    pub(crate) logs: LogFlags,

    /// Set by a command that neither signs nor asks a cluster.
    #[arg(skip)]
    pub(crate) needs_only_ledger: bool,
}

/// One value of `--rpc-url`: each URL, with its name if it was given one.
#[derive(Clone)]
struct RpcUrls(Vec<(Option<String>, String)>);

impl Flags {
    /// The agent that makes the calls. A tool's program is confined as the caller of that tool is.
    pub(crate) fn caller(&self) -> Caller {
        CALLER_CLAIMS.iter().fold(Caller::new(&self.agent), |caller, (claim, variable)| {
            let values = std::env::var(variable).unwrap_or_default();
            values
                .split(',')
                .filter(|it| !it.is_empty())
                .fold(caller, |caller, it| caller.with_claim(*claim, it))
        })
    }

    pub(crate) fn overrides(&self) -> Overrides {
        Overrides {
            project: self.project.clone(),
            state_dir: self.state_dir.clone(),
            network: self.network,
            wallet: self.wallet.clone(),
            rpc: self.rpc(),
            ledger: self.ledger.clone(),
            needs_only_ledger: self.needs_only_ledger,
        }
    }
    /// The endpoints of `--rpc-url`. One without a name is called after its position.
    pub(crate) fn rpc(&self) -> Vec<Rpc> {
        let given = self.rpc_url.iter().flat_map(|urls| urls.0.iter().cloned()).enumerate();
        given
            .map(|(index, (name, url))| Rpc {
                name: name.unwrap_or_else(|| Rpc::default_name(index)),
                url,
                timeout: Endpoint::DEFAULT_TIMEOUT,
            })
            .collect()
    }

    /// What is wrong with the flags when they are taken together.
    pub(crate) fn conflict(&self) -> Option<String> {
        let mut names = HashSet::new();
        let twin = self.rpc().into_iter().find(|rpc| !names.insert(rpc.name.clone()))?;
        Some(format!("two values of '--rpc-url' are named `{}`", twin.name))
    }
}

fn existing_folder(path: PathBuf) -> Result<PathBuf, &'static str> {
    if path.is_dir() { Ok(path) } else { Err("there is no such folder") }
}

/// A variable cannot be repeated, so whitespace separates several endpoints.
fn rpc_urls(text: &str) -> Result<RpcUrls, String> {
    let endpoint = |text: &str| match text.split_once('=') {
        Some((name, url)) if !name.contains([':', '/', '?']) => {
            Ok((Some(values::name(name)?), values::rpc_url(url)?))
        }
        _ => Ok((None, values::rpc_url(text)?)),
    };
    let urls = text.split_whitespace().map(endpoint).collect::<Result<Vec<_>, String>>()?;
    if urls.is_empty() { Err("must not be empty".to_owned()) } else { Ok(RpcUrls(urls)) }
}

/// Parses a value that may hold a secret, which clap's own errors would repeat.
#[derive(Clone)]
struct Unquoted<T>(fn(&str) -> Result<T, String>);

impl<T: Clone + Send + Sync + 'static> TypedValueParser for Unquoted<T> {
    type Value = T;

    fn parse_ref(&self, _: &Command, flag: Option<&Arg>, value: &OsStr) -> Result<T, clap::Error> {
        let text = value.to_str().ok_or_else(|| "must be UTF-8 text".to_owned());
        text.and_then(self.0).map_err(|problem| {
            let flag = flag.map(Arg::to_string).unwrap_or_default();
            let message = format!("invalid value for '{flag}': {problem}\n");
            clap::Error::raw(ErrorKind::ValueValidation, message)
        })
    }
}

#[cfg(test)]
mod tests;
