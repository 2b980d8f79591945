//! From folders of files to a set of compiled chains.

pub(crate) mod chain;
mod discover;
mod file;
mod format;
mod keys;
mod lint;
mod manifest;
mod merge;
mod parameters;
mod pinned;
mod recovery;
mod resolve;
mod stamp;
mod steps;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use config_file::{Mistake, Report, pointer_keys};
use errors_core::{Redactor, ToolChainError};

use self::chain::Chain;
use self::file::File;
pub(crate) use self::manifest::Manifest;
pub(crate) use self::merge::config as merged_config;
pub(crate) use self::parameters::Parameters;
pub use self::pinned::Pinned;
pub(crate) use self::recovery::Recovery;
use self::resolve::{Resolved, Resolver};
pub(crate) use self::stamp::Look;
use crate::client_schema::client_schema;
use crate::template::{Environment, Piece};
use crate::{Gate, Journal, Observer, Primitive, ToolInfo};

/// Everything that a [`Snapshot`] is loaded from.
#[derive(Clone, Default)]
pub(crate) struct Sources {
    pub(crate) primitives: Vec<Arc<dyn Primitive>>,
    /// File names, with their text.
    pub(crate) builtins: Vec<(String, String)>,
    pub(crate) project: Option<PathBuf>,
    pub(crate) user_tools: Option<PathBuf>,
    pub(crate) environment: Environment,
    pub(crate) redactor: Redactor,
    pub(crate) gate: Option<Arc<dyn Gate>>,
    pub(crate) observers: Vec<Arc<dyn Observer>>,
    pub(crate) pin: Option<Arc<dyn Fn() -> Option<Pinned> + Send + Sync>>,
    pub(crate) journal: Option<Arc<dyn Journal>>,
    pub(crate) claims_of_steps: Vec<serde_json::Value>,
}

impl Sources {
    /// What serves in place of the folders just now, if anything does.
    fn pinned(&self) -> Option<Pinned> {
        self.pin.as_ref().and_then(|pin| pin())
    }
}

/// The tools as they were at one moment. It never changes, so a call sees one version throughout.
pub(crate) struct Snapshot {
    /// What each name answers with: its chain, or the reason that its file did not load.
    pub(crate) callable: HashMap<String, Result<Arc<Chain>, ToolChainError>>,
    /// Every chain that loaded, exposed or not, by its id.
    pub(crate) chains: HashMap<String, Arc<Chain>>,
    /// The primitives that can move money.
    pub(crate) spenders: Vec<Arc<dyn Primitive>>,
    pub(crate) listed: Vec<ToolInfo>,
    pub(crate) reports: Vec<Report>,
    pub(crate) redactor: Arc<Redactor>,
    pub(crate) gate: Option<Arc<dyn Gate>>,
    pub(crate) observers: Vec<Arc<dyn Observer>>,
    pub(crate) journal: Option<Arc<dyn Journal>>,
    /// The ids in the chains that can pay, and those of the files that do not load.
    paying: BTreeSet<String>,
    /// What to do about a tool that may have a file, but is not among those pinned.
    pub(crate) unpinned_hint: Option<String>,
    /// What it was compiled from, for the next load.
    files: Vec<File>,
}

impl Snapshot {
    /// Shares with an `earlier` one every file and chain that has not changed.
    pub(crate) fn load(sources: &Sources, earlier: Option<&Self>) -> Self {
        let pinned = sources.pinned();
        let earlier_files = earlier.map_or(&[][..], |it| &it.files);
        let (files, reports) = discover::files(sources, pinned.as_ref(), earlier_files);
        let resolver = Resolver::new(sources, &files, earlier.map(|it| &it.chains));
        let mut snapshot = Self {
            callable: HashMap::new(),
            chains: HashMap::new(),
            spenders: sources.primitives.iter().filter(|it| it.spends()).cloned().collect(),
            listed: Vec::new(),
            reports,
            redactor: Arc::new(sources.redactor.clone()),
            gate: sources.gate.clone(),
            observers: sources.observers.clone(),
            journal: sources.journal.clone(),
            paying: BTreeSet::new(),
            unpinned_hint: pinned.as_ref().and_then(|pinned| pinned.hint.clone()),
            files: Vec::new(),
        };
        let resolve = |file| {
            let mut mistakes = Vec::new();
            let outcome = match (resolver.resolve(file, &mut mistakes), &pinned) {
                (Ok(chain), Some(pinned)) => pinned.allow(chain),
                (outcome, _) => outcome,
            };
            Resolved { file, outcome, mistakes }
        };
        let mut resolved = Vec::from_iter(files.iter().map(resolve));
        steps::link(&mut resolved, &resolver);
        for Resolved { file, outcome, mistakes } in resolved {
            match &outcome {
                Ok(chain) if !chain.pays() => {}
                Ok(chain) => snapshot.paying.extend(chain.ids().into_iter().map(str::to_owned)),
                Err(_) => snapshot.paying.extend([file.id.clone()]),
            }
            if let Ok(chain) = &outcome {
                snapshot.learn_secrets(chain);
                if resolver.owns(file, &file.id) {
                    snapshot.chains.insert(file.id.clone(), Arc::clone(chain));
                }
            }
            snapshot.offer(file, &resolver, &outcome);
            snapshot.report(file, mistakes);
        }
        Self { files, ..snapshot }
    }

    /// To be called before it serves.
    pub(crate) fn announce(&self) {
        self.observers.iter().for_each(|observer| observer.tools_loaded(&self.paying));
    }

    /// The listed tools that the gate shows to `agent`.
    pub(crate) fn offered(&self, agent: &str) -> impl Iterator<Item = &ToolInfo> {
        self.listed.iter().filter(move |tool| self.offers(agent, &tool.name))
    }

    pub(crate) fn offers(&self, agent: &str, tool_id: &str) -> bool {
        self.gate.as_ref().is_none_or(|gate| gate.offers(agent, tool_id))
    }

    fn offer(
        &mut self,
        file: &File,
        resolver: &Resolver<'_>,
        outcome: &Result<Arc<Chain>, ToolChainError>,
    ) {
        let other_names = match outcome {
            Ok(chain) if !chain.tool.expose || !resolver.owns(file, &file.id) => return,
            Ok(chain) => {
                self.listed.push(describe(chain));
                None
            }
            Err(_) => Some(&file.stem).filter(|stem| !resolver.is_taken(stem)),
        };
        for name in file.names().filter(|name| resolver.owns(file, name)).chain(other_names) {
            self.callable.entry(name.clone()).or_insert_with(|| outcome.clone());
        }
    }

    fn learn_secrets(&mut self, chain: &Chain) {
        for (pointer, piece) in chain.config.pieces() {
            if let Piece::Variable(value) = piece
                && let Some(key) = pointer_keys(pointer).next()
                && chain.primitive().holds_secrets(&key)
            {
                let redactor = Arc::make_mut(&mut self.redactor);
                redactor.add_secret(value);
                for part in chain.primitive().secrets_within(&key, value) {
                    redactor.add_secret(&part);
                }
            }
        }
    }

    fn report(&mut self, file: &File, mut mistakes: Vec<Mistake>) {
        mistakes.extend(file.mistakes.iter().cloned());
        match &file.document {
            Ok(_) if mistakes.is_empty() => {}
            Ok(document) => self.reports.push(document.report(mistakes)),
            Err(report) => self.reports.push(report.clone()),
        }
    }
}

fn describe(chain: &Chain) -> ToolInfo {
    let description = chain.links.iter().find_map(|link| link.description());
    ToolInfo {
        name: chain.tool.id.clone(),
        description: description.unwrap_or_default().trim().to_owned(),
        input_schema: Arc::clone(
            chain.listed_schema.get_or_init(|| client_schema(&chain.input_schema.source).into()),
        ),
        annotations: chain.annotations,
    }
}
