//! `agents` in `.ai/bursar.yaml`: which tools each agent has.

use chain_exec::Toolbox;
use config_file::{Document, Mistake, SuggestionBudget, pointer};
use errors_core::{ErrorCode, nearest_names, printable};
use wildmatch::WildMatch;

/// `None` if the file has no `agents`, and then every agent has every tool.
#[derive(Clone, Default)]
pub struct Agents(Option<Vec<Entry>>);

#[derive(Clone)]
struct Entry {
    /// Where it is in the file.
    at: String,
    /// In lower case, since the policy too matches an agent's name without regard to case.
    agents: WildMatch,
    /// Each pattern of tool ids, with where it is in the file.
    tools: Vec<(String, WildMatch)>,
}

impl Agents {
    /// `text` gives the text at a pointer, with its variables expanded.
    pub(super) fn read(
        document: Option<&Document>,
        mut text: impl FnMut(&str) -> Option<String>,
    ) -> Self {
        let Some(written) = document.and_then(|it| it.value().get("agents")) else {
            return Self(None);
        };
        let entries = written.as_object().into_iter().flatten().map(|(agents, entry)| {
            let at = pointer("/agents", agents);
            let places = (0..entry["tools"].as_array().map_or(0, Vec::len))
                .map(|index| format!("{at}/tools/{index}"));
            let tools = places.filter_map(|at| text(&at).map(|it| (at, WildMatch::new(&it))));
            Entry { tools: tools.collect(), agents: WildMatch::new(&agents.to_lowercase()), at }
        });
        Self(Some(entries.collect()))
    }

    /// The names and patterns of the agents that have an entry.
    pub(crate) fn patterns(&self) -> Option<Vec<String>> {
        Some(self.0.as_ref()?.iter().map(|entry| entry.agents.to_string()).collect())
    }

    /// An agent has the tools of every entry that matches it.
    pub fn give(&self, agent: &str, tool_id: &str) -> bool {
        let agent = agent.to_lowercase();
        let gives = |it: &Entry| it.agents.matches(&agent) && it.gives(tool_id);
        self.0.as_ref().is_none_or(|entries| entries.iter().any(gives))
    }

    /// Warns of what in `document` gives less than it seems to.
    pub fn review(&self, document: &Document, toolbox: &Toolbox) -> Vec<Mistake> {
        let (chains, suggestions) = (toolbox.inspect_all(), SuggestionBudget::default());
        let mut warnings = Vec::new();
        if self.0.as_ref().is_some_and(Vec::is_empty) {
            let mistake = document.key_mistake("/agents", "is empty, so no agent has any tool");
            warnings.push(mistake.help("remove `agents` to give every agent every tool").warning());
        }
        for entry in self.0.iter().flatten() {
            for (at, pattern) in &entry.tools {
                if !chains.iter().any(|chain| pattern.matches(&chain.name)) {
                    let mistake = document.mistake(at, "is not the id of any tool").warning();
                    let ids = suggestions.of(chains.iter().map(|chain| chain.name.as_str()));
                    warnings.extend(explain(mistake, &pattern.to_string(), ids, toolbox));
                }
            }
            for chain in chains.iter().filter(|chain| entry.gives(&chain.name)) {
                // Taken as a name, a pattern is matched by itself and by those that are wider.
                let is_given = |id: &&String| self.give(&entry.agents.to_string(), id);
                if let Some(id) = chain.fallback.iter().find(|id| !is_given(id)) {
                    let (id, tool) = (printable(id), &chain.name);
                    let problem =
                        format!("does not have `{id}`, so `{tool}` cannot fall back on it");
                    warnings.push(document.key_mistake(&entry.at, problem).warning());
                }
            }
        }
        warnings
    }
}

impl Entry {
    fn gives(&self, tool_id: &str) -> bool {
        self.tools.iter().any(|(_, pattern)| pattern.matches(tool_id))
    }
}

/// `None` for a tool whose file does not load, since that has a report of its own.
fn explain(mistake: Mistake, name: &str, ids: Vec<&str>, toolbox: &Toolbox) -> Option<Mistake> {
    Some(match (toolbox.inspect(name), nearest_names(name, ids).first()) {
        (Ok(chain), _) => mistake.help(format!("it is an alias; write `{}`", chain.name)),
        (Err(error), _) if error.code != ErrorCode::ToolNotFound => return None,
        (Err(_), Some(nearest)) => mistake.help(format!("did you mean `{nearest}`?")),
        (Err(_), None) => mistake,
    })
}
