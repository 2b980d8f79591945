//! Decides which file has which name, and follows each file down to its primitive.

use std::collections::HashMap;
use std::sync::Arc;

use config_file::{Document, Mistake, SuggestionBudget, did_you_mean};
use errors_core::{ErrorCode, ToolChainError};
use serde_json::{Value, json};

use super::chain::{Chain, Executor, LazySchema};
use super::file::{File, Space};
use super::{Manifest, Sources, lint, merge, recovery};
use crate::limits;
use crate::plan::KEY;
use crate::template::Environment;

pub(super) struct Resolver<'a> {
    executors: HashMap<&'a str, Arc<Executor>>,
    /// The files that want each name, the winner first.
    claims: HashMap<&'a str, Vec<&'a File>>,
    environment: &'a Environment,
    /// The chains of the last load, by id.
    earlier: Option<&'a HashMap<String, Arc<Chain>>>,
    suggestions: SuggestionBudget,
}

/// A file, with its chain or the error that a call gets.
pub(super) struct Resolved<'a> {
    pub(super) file: &'a File,
    pub(super) outcome: Result<Arc<Chain>, ToolChainError>,
    /// What is wrong with the file, beyond its own mistakes.
    pub(super) mistakes: Vec<Mistake>,
}

impl Resolved<'_> {
    /// Keeps its chain from loading after all.
    pub(super) fn fail(&mut self, mistakes: Vec<Mistake>, cause: Option<&'static str>) {
        let Ok(chain) = &self.outcome else { return };
        let failure = LoadFailure { file: self.file, mistakes, cause };
        self.outcome = Err(failure.to_error().with_chain(chain.ids()));
        self.mistakes.extend(failure.mistakes);
    }
}

/// Why a chain does not load.
struct LoadFailure<'a> {
    file: &'a File,
    /// What is wrong there, beyond the file's own mistakes.
    mistakes: Vec<Mistake>,
    /// For a fault in how files fit together, the code of the error's `cause`.
    cause: Option<&'static str>,
}

impl<'a> LoadFailure<'a> {
    fn within(file: &'a File, mistakes: Vec<Mistake>) -> Self {
        Self { file, mistakes, cause: None }
    }

    fn between(file: &'a File, cause: &'static str, mistake: Mistake) -> Self {
        Self { file, mistakes: vec![mistake], cause: Some(cause) }
    }

    fn to_error(&self) -> ToolChainError {
        let report = match &self.file.document {
            Ok(document) => document.report([&*self.file.mistakes, &*self.mistakes].concat()),
            Err(report) => report.clone(),
        };
        // A manifest's values may be secrets, or the names of environment variables.
        let mut error = ToolChainError::from(report.without_values());
        if let (Some(cause), Some(mistake)) = (self.cause, self.mistakes.first()) {
            let message = format!("`{}` cannot be used: {}", self.file.id, mistake.problem());
            error = ToolChainError::new(ErrorCode::ToolChainFailed, message)
                .with_failed_at(error.failed_at.clone())
                .with_cause(cause, mistake.problem());
        }
        error.failed_at.tool_id = Some(self.file.id.clone());
        error.with_hint(format!(
            "No change of arguments will help. Ask the operator to correct `{}`; `bursar check` \
             shows each mistake in place.",
            self.file.label()
        ))
    }
}

impl<'a> Resolver<'a> {
    pub(super) fn new(
        sources: &'a Sources,
        files: &'a [File],
        earlier: Option<&'a HashMap<String, Arc<Chain>>>,
    ) -> Self {
        let executors = sources.primitives.iter().map(|primitive| {
            let config_schema = primitive.config_schema().map(LazySchema::new);
            let has_steps = sources.journal.is_some() && primitive.id() == crate::steps::ID;
            let implicit =
                has_steps.then(|| implicit_parameters(&sources.claims_of_steps)).flatten();
            let executor = Executor { primitive: Arc::clone(primitive), config_schema, implicit };
            (primitive.id(), Arc::new(executor))
        });
        // A built-in's alias beats a file's id, which beats a file's alias.
        let (builtin, others): (Vec<_>, Vec<_>) = (files.iter())
            .flat_map(|file| file.aliases().iter().map(move |alias| (alias, file)))
            .partition(|(_, file)| file.space == Space::Builtin);
        let ids = files.iter().map(|file| (&file.id, file));
        let mut claims = HashMap::<&str, Vec<&File>>::new();
        for (name, file) in builtin.into_iter().chain(ids).chain(others) {
            claims.entry(name).or_default().push(file);
        }
        Self {
            executors: executors.collect(),
            claims,
            environment: &sources.environment,
            earlier,
            suggestions: SuggestionBudget::default(),
        }
    }

    /// The help for a name that no tool has.
    pub(super) fn nearest_tool(&self, name: &str) -> Option<String> {
        match self.executors.contains_key(name) {
            true => Some("it is a primitive; write a tool over it, and name that".to_owned()),
            false => did_you_mean(name, self.suggestions.of(self.claims.keys().copied())),
        }
    }

    pub(super) fn owner(&self, name: &str) -> Option<&'a File> {
        self.claims.get(name)?.first().copied()
    }

    pub(super) fn owns(&self, file: &File, name: &str) -> bool {
        self.owner(name).is_some_and(|owner| std::ptr::eq(owner, file))
    }

    pub(super) fn is_taken(&self, name: &str) -> bool {
        self.claims.contains_key(name)
    }

    /// The chain that starts at `file`. What is wrong with that file is added to `mistakes`.
    pub(super) fn resolve(
        &self,
        file: &'a File,
        mistakes: &mut Vec<Mistake>,
    ) -> Result<Arc<Chain>, ToolChainError> {
        let mut path = Vec::new();
        let fault = match self.follow(file, &mut path) {
            Ok(chain) if chain.tool.is_builtin => return Ok(chain),
            Ok(chain) if let Some(fault) = self.loose_ancestor(&chain, &path) => fault,
            Ok(chain) => match [lint::errors(&chain), self.spending_fallbacks(&chain)].concat() {
                errors if errors.is_empty() => {
                    mistakes.extend(lint::advice(&chain));
                    mistakes.extend(self.useless_fallbacks(&chain.tool));
                    mistakes.extend(self.lost_aliases(file, &chain.tool.document));
                    return Ok(chain);
                }
                errors => {
                    let is_news =
                        |it: &Mistake| errors.iter().all(|error| error.field() != it.field());
                    mistakes.extend(lint::advice(&chain).into_iter().filter(is_news));
                    LoadFailure::within(file, errors)
                }
            },
            Err(fault) => fault,
        };
        mistakes.extend(self.further_mistakes(file).into_iter().flatten());
        if std::ptr::eq(fault.file, file) {
            mistakes.extend(fault.mistakes.iter().cloned());
        } else if let Some(manifest) = &file.manifest {
            let problem = format!("inherits from `{}`, which does not load", fault.file.id);
            let mistake = manifest.document.mistake(manifest.executor().1, problem);
            mistakes.push(mistake.help(format!("correct `{}`", fault.file.label())));
        }
        Err(fault.to_error().with_chain(path.iter().map(|file| &file.id)))
    }

    /// The first file that a chain which spends inherits from, and whose restrictions are lost.
    fn loose_ancestor(&self, chain: &Chain, path: &[&'a File]) -> Option<LoadFailure<'a>> {
        let ancestors = path.iter().skip(1).filter(|it| it.space != Space::Builtin);
        ancestors.filter(|_| chain.primitive().spends()).find_map(|&file| {
            let errors = lint::lost_restrictions(&*self.follow(file, &mut Vec::new()).ok()?);
            (!errors.is_empty()).then(|| LoadFailure::within(file, errors))
        })
    }

    /// What the chain of a file with errors of its own would show next, so that one round of
    /// corrections is enough.
    fn further_mistakes(&self, file: &'a File) -> Option<Vec<Mistake>> {
        let document = file.document.as_ref().ok().filter(|_| file.manifest.is_none())?;
        let draft = Arc::new(Manifest::read(&file.id, document, false));
        if draft.executor().0.is_empty() {
            return None;
        }
        let mut found = match self.descend(file, &draft, &mut vec![file]) {
            Ok(chain) => [lint::errors(&chain), lint::advice(&chain)].concat(),
            Err(fault) if std::ptr::eq(fault.file, file) => fault.mistakes,
            Err(_) => return None,
        };
        // These only follow from a mistake that is reported already.
        let is_known = |field: &str| file.mistakes.iter().any(|it| it.field() == field);
        found.retain(|it| !it.field().is_empty() && !is_known(it.field()));
        Some(found)
    }

    /// Walks down from `start`, leaving in `path` the files that it reached.
    fn follow(
        &self,
        start: &'a File,
        path: &mut Vec<&'a File>,
    ) -> Result<Arc<Chain>, LoadFailure<'a>> {
        let tool = self.enter(start, path)?;
        self.descend(start, tool, path)
    }

    fn descend(
        &self,
        start: &'a File,
        tool: &Arc<Manifest>,
        path: &mut Vec<&'a File>,
    ) -> Result<Arc<Chain>, LoadFailure<'a>> {
        let mut links = vec![Arc::clone(tool)];
        let (mut file, mut link) = (start, tool);
        loop {
            let (name, _) = link.executor();
            if let Some(executor) = self.executors.get(name) {
                let unchanged = self.unchanged(&links, executor);
                return Ok(unchanged.unwrap_or_else(|| {
                    merge::chain(tool, links, executor, self.environment).into()
                }));
            }
            let Some(next) = self.owner(name) else {
                return Err(LoadFailure::between(file, "MISSING_EXECUTOR", self.no_executor(link)));
            };
            if let Some(first) = path.iter().position(|seen| std::ptr::eq(*seen, next)) {
                return Err(
                    cycle(path, first).unwrap_or_else(|| LoadFailure::within(file, Vec::new()))
                );
            }
            if links.len() == limits::CHAIN_LINKS {
                let problem = format!("the chain has more than {} links", limits::CHAIN_LINKS);
                let mistake = tool.document.mistake(tool.executor().1, problem);
                return Err(LoadFailure::between(start, "CHAIN_TOO_LONG", mistake));
            }
            let parent = self.enter(next, path)?;
            let broken_rules = parent.check_child(link);
            if !broken_rules.is_empty() {
                return Err(LoadFailure::within(file, broken_rules));
            }
            links.push(Arc::clone(parent));
            (file, link) = (next, parent);
        }
    }

    /// The earlier chain of these very `links`, unless it has steps, which depend on other tools too.
    fn unchanged(&self, links: &[Arc<Manifest>], executor: &Executor) -> Option<Arc<Chain>> {
        let chain = self.earlier?.get(&links.first()?.id)?;
        let is_same = chain.links.iter().map(Arc::as_ptr).eq(links.iter().map(Arc::as_ptr));
        (is_same && executor.implicit.is_none()).then(|| Arc::clone(chain))
    }

    fn enter(
        &self,
        file: &'a File,
        path: &mut Vec<&'a File>,
    ) -> Result<&'a Arc<Manifest>, LoadFailure<'a>> {
        path.push(file);
        match (self.clash(file), &file.manifest) {
            (None, Some(manifest)) => Ok(manifest),
            (Some(clash), Some(_)) => Err(LoadFailure::between(file, "DUPLICATE_ID", clash)),
            (clash, None) => Err(LoadFailure::within(file, Vec::from_iter(clash))),
        }
    }

    /// Two files of one space with one id both fail: either could be the one that was meant.
    fn clash(&self, file: &File) -> Option<Mistake> {
        let id = &file.id;
        let rivals = self.claims.get(&**id)?.iter().filter(|other| !std::ptr::eq(**other, file));
        let reserved = file.space != Space::Builtin
            && rivals.clone().any(|other| other.space == Space::Builtin);
        let problem = if reserved || self.executors.contains_key(&**id) {
            format!("`{id}` is built in, and a file cannot replace it")
        } else {
            let mut twins = rivals.filter(|other| other.space == file.space && other.id == *id);
            format!("`{id}` is also the id of `{}`", twins.next()?.label())
        };
        let mistake = file.document.as_ref().ok()?.mistake("/tool_id", problem);
        Some(mistake.help("give this tool another `tool_id`"))
    }

    fn no_executor(&self, link: &Manifest) -> Mistake {
        let (name, key) = link.executor();
        let known = self.executors.keys().chain(self.claims.keys()).copied();
        let help = did_you_mean(name, self.suggestions.of(known.filter(|known| *known != link.id)));
        let mistake = link.document.mistake(key, format!("no tool or primitive is named `{name}`"));
        mistake.help_if_any(help)
    }

    /// A payment is never handed from one tool to another: each has keys of its own to pay under.
    fn spending_fallbacks(&self, chain: &Chain) -> Vec<Mistake> {
        let spends = |name: &str| {
            let fallback = self.owner(name).and_then(|it| self.follow(it, &mut Vec::new()).ok());
            chain.primitive().spends() || fallback.is_some_and(|it| it.primitive().spends())
        };
        let document = &chain.tool.document;
        let fallbacks = recovery::fallback(document).into_iter().filter(|(_, name)| spends(name));
        let problem =
            "a tool that spends can neither have a fallback nor be one, and nor can one with steps";
        fallbacks.map(|(at, _)| document.mistake(&at, problem)).collect()
    }

    /// The tool still loads, and a call passes over these.
    fn useless_fallbacks(&self, tool: &Manifest) -> Vec<Mistake> {
        let ids = || self.claims.values().flatten().map(|file| file.id.as_str());
        let mistakes = recovery::fallback(&tool.document).into_iter().filter_map(|(at, name)| {
            if name == tool.id {
                return Some(tool.document.mistake(&at, "a tool cannot fall back on itself"));
            }
            self.owner(&name).is_none_or(|file| file.id != name).then(|| {
                let mistake = tool.document.mistake(&at, format!("no tool is named `{name}`"));
                mistake.help_if_any(did_you_mean(&name, self.suggestions.of(ids())))
            })
        });
        mistakes.collect()
    }

    fn lost_aliases(&self, file: &File, document: &Document) -> Vec<Mistake> {
        let lost = file.aliases().iter().enumerate().filter(|(_, alias)| !self.owns(file, alias));
        lost.map(|(index, _)| {
            document.mistake(&format!("/aliases/{index}"), "is another tool's name").warning()
        })
        .collect()
    }
}

fn implicit_parameters(claims: &[Value]) -> Option<Arc<Manifest>> {
    let description =
        "Your name for this job. REUSE it on every retry, which goes on where the job stopped.";
    let key = json!({"name": KEY, "type": "string", "required": true, "minLength": 1, "maxLength": 256, "description": description});
    let text = json!({"parameters": Vec::from_iter([&key].into_iter().chain(claims))}).to_string();
    let document = Document::parse("builtin:steps", &text).ok()?;
    Some(Arc::new(Manifest::read(crate::steps::ID, &Arc::new(document), true)))
}

/// The fault of a path whose last file inherits from the one at index `first`.
fn cycle<'a>(path: &[&'a File], first: usize) -> Option<LoadFailure<'a>> {
    let (ring, file) = (path.get(first..)?, *path.get(first)?);
    let steps: Vec<_> = ring.iter().map(|it| format!("`{}` ({})", it.id, it.label())).collect();
    let problem = format!("the chain is a cycle: {} → `{}`", steps.join(" → "), file.id);
    let manifest = file.manifest.as_ref()?;
    let mistake = manifest.document.mistake(manifest.executor().1, problem);
    Some(LoadFailure::between(file, "CYCLE", mistake.help("a chain must end in a primitive")))
}
