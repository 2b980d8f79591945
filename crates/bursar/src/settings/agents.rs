//! `agents` in `.ai/bursar.yaml`: which tools each agent has.

use chain_exec::Toolbox;
use config_file::{Document, Mistake, Ration, pointer};
use errors_core::{ErrorCode, nearest_names, printable};
use serde_json::Value;
use wildmatch::WildMatch;

/// With no entry, every agent has every tool.
#[derive(Default)]
pub(crate) struct Agents(Vec<Entry>);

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
        let entries = document.and_then(|it| it.value().get("agents")).and_then(Value::as_object);
        let entries = entries.into_iter().flatten().map(|(agents, entry)| {
            let at = pointer("/agents", agents);
            let places = (0..entry["tools"].as_array().map_or(0, Vec::len))
                .map(|index| format!("{at}/tools/{index}"));
            let tools = places.filter_map(|at| text(&at).map(|it| (at, WildMatch::new(&it))));
            Entry { tools: tools.collect(), agents: WildMatch::new(&agents.to_lowercase()), at }
        });
        Self(entries.collect())
    }

    /// An agent has the tools of every entry that matches it.
    pub(crate) fn give(&self, agent: &str, tool_id: &str) -> bool {
        let agent = agent.to_lowercase();
        self.0.is_empty() || self.0.iter().any(|it| it.agents.matches(&agent) && it.gives(tool_id))
    }

    /// Warns of what in `document` gives less than it seems to.
    pub(crate) fn review(&self, document: &Document, toolbox: &Toolbox) -> Vec<Mistake> {
        let (chains, ration) = (toolbox.inspect_all(), Ration::default());
        let mut warnings = Vec::new();
        for entry in &self.0 {
            for (at, pattern) in &entry.tools {
                if !chains.iter().any(|chain| pattern.matches(&chain.name)) {
                    let mistake = document.mistake(at, "is not the id of any tool").warning();
                    let ids = ration.of(chains.iter().map(|chain| chain.name.as_str()));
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
