//! From `.ai/bursar.yaml` and the flags to [`Settings`], and to every mistake in the file.

mod hooks;
mod oauth;
mod signers;

use std::time::Duration;

use config_file::{Document, Mistake, Report, Schema, pointer};
use policy::{Address, Asset, Assets};
use serde_json::Value;
use wallet::{Endpoint, Network};

pub use self::oauth::OAuthSettings;
use super::variables::{Environment, ExpandError, expand};
use super::{Agents, Hooks, Lines, Overrides, Rpc, Setting, Settings, values};
use crate::project::Project;
use crate::state::StateFolder;

const SCHEMA: &str = include_str!("schema.json");
/// The schema refuses more endpoints or webhooks. The rest are not read, for each URL is a secret
/// that all text is then searched for.
const MOST_URLS: usize = 32;

pub(super) fn read(
    document: Option<&Document>,
    project: Project,
    overrides: &Overrides,
    environment: &Environment,
) -> (Settings, Option<Report>) {
    let config = document.map(|document| document.value().clone()).unwrap_or_default();
    let checked = document.map(checked);
    let (document, mistakes) = checked.map_or((None, Vec::new()), |it| (Some(it.0), it.1));
    let document = document.as_ref();
    let mut file = Reader { document, environment, mistakes };
    file.check_password();

    let network = file.unless_flag(overrides.network, "/network", Need::Used, values::network);
    let network = network.unwrap_or_default();
    let outside = if network.value == Network::Sandbox { Need::Unused } else { Need::Used };
    let online = if overrides.needs_only_ledger { Need::Unused } else { outside };
    let root = project.root();
    let wallet = |text: &str| values::wallet(text, root);
    let ledger = |text: &str| values::ledger(text, root);
    let wallet = file.unless_flag(overrides.wallet.clone(), "/wallet", outside, wallet);
    let mut settings = Settings {
        signer: file.signers(wallet.as_ref(), outside, online, root),
        wallet,
        ledger: file.unless_flag(overrides.ledger.clone(), "/ledger", Need::Used, ledger),
        rpc: match overrides.rpc.clone() {
            given if given.is_empty() => file.rpc(online),
            given => {
                file.rpc(Need::Unused);
                given
            }
        },
        commitment: file.value("/commitment", Need::Used, values::commitment).unwrap_or_default(),
        max_priority_price: (file.get("/max_priority_price").and_then(Value::as_u64))
            .unwrap_or(wallet::Cluster::DEFAULT_MAX_PRIORITY_PRICE),
        assets: file.assets(network.value),
        treasury: file.unless_flag(None, "/treasury", Need::Used, values::address),
        agents: Agents::read(document, |at| file.value(at, Need::Used, values::name)),
        hooks: Hooks::default(),
        state: StateFolder::new(overrides.state_dir.clone()),
        lines: Lines::default(),
        catalogs: file.catalogs(
            network.value,
            if overrides.needs_only_ledger { Need::Unused } else { Need::Used },
        ),
        oauth: file.oauth(if overrides.needs_only_ledger { Need::Unused } else { Need::Used }),
        config,
        is_draft: false,
        network,
        project,
    };
    settings.hooks = file.hooks(&settings.assets);
    if let Some(document) = document {
        let endpoints = if overrides.rpc.is_empty() { &settings.rpc[..] } else { &[] };
        settings.lines = Lines::of(document, endpoints);
    }
    let report = document.filter(|_| !file.mistakes.is_empty());
    (settings, report.map(|document| document.report(file.mistakes)))
}

/// `agents` in a later version of the file. `None` if that does not fit the schema.
pub(crate) fn agents_in(document: &Document, environment: &Environment) -> Option<Agents> {
    let (document, mistakes) = checked(document);
    let mut file = Reader { document: Some(&document), environment, mistakes };
    let agents = Agents::read(Some(&document), |at| file.value(at, Need::Used, values::name));
    file.mistakes.is_empty().then_some(agents)
}

/// The file as it was meant, with the ways in which it still breaks the schema.
fn checked(document: &Document) -> (Document, Vec<Mistake>) {
    let schema = serde_json::from_str(SCHEMA).ok().and_then(|it| Schema::compile(&it).ok());
    let Some(schema) = schema else {
        return (document.clone(), vec![document.mistake("", "Bursar's own schema is broken")]);
    };
    let document = document.clone().normalized(&schema);
    let mistakes = document.check(&schema);
    (document, mistakes)
}

/// Whether this run uses a value. One that it does not may name a variable that is not set.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Used,
    Unused,
}

/// Reads what the schema cannot judge. A value that is absent or wrong is `None`.
struct Reader<'a> {
    document: Option<&'a Document>,
    environment: &'a Environment,
    mistakes: Vec<Mistake>,
}

impl<'a> Reader<'a> {
    /// The sandbox's seller has one, which serves unless the file lists any itself.
    fn catalogs(&mut self, network: Network, need: Need) -> Vec<String> {
        let Some(count) = self.get("/catalogs").and_then(Value::as_array).map(Vec::len) else {
            return Vec::from_iter(
                (network == Network::Sandbox).then(|| format!("https://{}", sandbox::Seller::HOST)),
            );
        };
        let urls = (0..count.min(MOST_URLS))
            .filter_map(|at| self.value(&format!("/catalogs/{at}"), need, values::plain_url));
        urls.map(String::from).collect()
    }

    fn check_password(&mut self) {
        if self.get("/ledger").and_then(Value::as_str).is_some_and(values::spells_out_password) {
            self.warn_of_secret("/ledger", "has a password");
        }
    }

    fn warn_of_secret(&mut self, at: &str, what: &str) {
        let problem = format!("{what}, and whoever reads this file has it");
        let help = "write \"${NAME}\" and set that variable; `bursar trust` insists on it";
        self.warn(at, &problem, help);
    }

    fn warn(&mut self, at: &str, problem: &str, help: &str) {
        let mistake = self.document.map(|document| document.mistake(at, problem));
        self.mistakes.extend(mistake.map(|it| it.help(help).warning()));
    }

    /// The flag's value, or else the file's. The file's is checked either way.
    fn unless_flag<T>(
        &mut self,
        flag: Option<T>,
        at: &str,
        need: Need,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<Setting<T>> {
        let value = self.value(at, if flag.is_some() { Need::Unused } else { need }, parse);
        let line = self.document.map(|document| document.line(at));
        flag.map(Setting::from_flag).or(value.map(|value| Setting { value, line }))
    }

    fn rpc(&mut self, need: Need) -> Vec<Rpc> {
        let count = self.count("/rpc").min(MOST_URLS);
        let mut names = Vec::new();
        let endpoint = |index| {
            let at = |key| format!("/rpc/{index}/{key}");
            let name = self.value(&at("name"), need, values::name);
            let name = name.unwrap_or_else(|| Rpc::default_name(index));
            if names.contains(&name) {
                self.refuse(&at("name"), "is the name of another endpoint");
            }
            names.push(name.clone());
            let timeout = self.timeout(&at("timeout"), need);
            let url = self.value(&at("url"), need, values::rpc_url)?;
            Some(Rpc { name, url, timeout: timeout.unwrap_or(Endpoint::DEFAULT_TIMEOUT) })
        };
        (0..count).filter_map(endpoint).collect()
    }

    fn timeout(&mut self, at: &str, need: Need) -> Option<Duration> {
        match self.get(at) {
            // So that it is told what it lacks, and not merely its type.
            Some(Value::Number(bare)) => self.accept(at, values::timeout(&bare.to_string())),
            _ => self.value(at, need, values::timeout),
        }
    }

    fn assets(&mut self, network: Network) -> Assets {
        let known = network.tokens().into_iter().flat_map(|token| {
            Asset::token(&token.symbol, Address::from_bytes(token.mint.to_bytes()), token.decimals)
        });
        let mut assets = Assets::new(known).unwrap_or_default();
        let declared = self.get("/assets").and_then(Value::as_object);
        for (symbol, entry) in declared.into_iter().flatten() {
            let at = pointer("/assets", symbol);
            let address = |text: &str| text.parse::<Address>().map_err(|error| error.to_string());
            let mint = self.value(&pointer(&at, "mint"), Need::Used, address);
            // The schema lets `6.0` pass as an integer.
            let decimals = (0..=19_u8).find(|&n| entry["decimals"].as_f64() == Some(n.into()));
            let (Some(mint), Some(decimals)) = (mint, decimals) else { continue };
            let added = Asset::token(symbol, mint, decimals).and_then(|token| {
                // To spell out a token that is built in changes nothing.
                if assets.get(symbol) == Some(&token) { Ok(()) } else { assets.add(token) }
            });
            if let (Err(error), Some(document)) = (added, self.document) {
                self.mistakes.push(document.key_mistake(&at, error.to_string()));
            }
        }
        assets
    }

    fn value<T>(
        &mut self,
        at: &str,
        need: Need,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let parsed = match expand(self.get(at)?.as_str()?, self.environment) {
            Err(ExpandError::Unset) if need == Need::Unused => return None,
            Err(error) => Err(error.to_string()),
            Ok(text) => parse(&text),
        };
        self.accept(at, parsed)
    }

    fn accept<T>(&mut self, at: &str, parsed: Result<T, String>) -> Option<T> {
        parsed.map_err(|problem| self.refuse(at, problem)).ok()
    }

    fn get(&self, at: &str) -> Option<&'a Value> {
        self.document?.value().pointer(at)
    }

    fn count(&self, at: &str) -> usize {
        self.get(at).and_then(Value::as_array).map_or(0, Vec::len)
    }

    fn refuse(&mut self, at: &str, problem: impl Into<String>) {
        self.mistakes.extend(self.document.map(|document| document.mistake(at, problem)));
    }
}
