//! Conditions that no payment can meet. A limit with one reads as a restriction, and is none.

use config_file::{Document, Mistake, Report, SuggestionBudget, did_you_mean};

use crate::Policy;
use crate::scope::may_overlap;

impl Policy {
    /// Fails if a limit names a tool or an agent that there is not. `tools` are the ids that the
    /// chain of a payment can hold, and `agents` the patterns of all who have tools, if not all do.
    #[doc(hidden)]
    pub fn check_names(
        &self,
        document: &Document,
        tools: &[String],
        agents: Option<&[String]>,
    ) -> Result<(), Report> {
        let (mut mistakes, suggestions) = (Vec::new(), SuggestionBudget::default());
        for (index, limit) in self.limits.iter().enumerate() {
            let condition = |key| Condition { document, suggestions: &suggestions, index, key };
            mistakes.extend(condition("tool").unmet(
                &limit.scope.tools,
                tools,
                |tool| format!("no tool that pays is named `{tool}`"),
                "name the id of a tool that pays, as `bursar tools` lists it",
            ));
            mistakes.extend(agents.into_iter().flat_map(|agents| {
                condition("agent").unmet(
                    &limit.scope.agents,
                    agents,
                    |agent| format!("no entry of `agents` matches `{agent}`"),
                    "correct the name, or add it to `agents` in .ai/bursar.yaml",
                )
            }));
        }
        if mistakes.is_empty() { Ok(()) } else { Err(document.report(mistakes)) }
    }
}

/// One key in the `when` of limit number `index`.
pub(crate) struct Condition<'a> {
    pub(crate) document: &'a Document,
    pub(crate) suggestions: &'a SuggestionBudget,
    pub(crate) index: usize,
    pub(crate) key: &'a str,
}

impl Condition<'_> {
    /// A mistake for each of `patterns` that nothing in `known` can match.
    pub(crate) fn unmet(
        &self,
        patterns: &[String],
        known: &[String],
        problem: impl Fn(&str) -> String,
        fix: &str,
    ) -> Vec<Mistake> {
        let at = format!("/limits/{}/when/{}", self.index, self.key);
        let is_unmet =
            |it: &&String| !known.iter().any(|name| may_overlap(&name.to_lowercase(), it));
        let mistakes = patterns.iter().filter(is_unmet).map(|pattern| {
            let near = did_you_mean(pattern, self.suggestions.of(known.iter().map(String::as_str)));
            self.document.mistake(&at, problem(pattern)).help(fix).help_if_any(near)
        });
        mistakes.collect()
    }
}
