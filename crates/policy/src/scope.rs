//! Which payments a limit is about, and how it divides them.

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::Address;

/// The facts about a payment by which limits choose and divide.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Subject {
    /// Who pays.
    pub agent: String,
    /// Who gets the money.
    pub payee: Option<Address>,
    /// The payee's token account that is credited. A rule that names either is about this payment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<Address>,
    /// The chain of tools that opened it, the called one first.
    pub tools: Vec<String>,
    /// The seller's host, if it is a purchase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The [budgets](crate::Budget::key) that it waits for leave to exceed. Until it has that, its
    /// hold does not count in them, or asking would be enough to use them up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exceeding: Vec<String>,
}

impl Subject {
    /// A payment by `agent`, of which nothing else is known.
    pub fn new(agent: impl Into<String>) -> Self {
        Self { agent: agent.into(), ..Self::default() }
    }

    /// The addresses by which a policy can name who gets the money.
    pub(crate) fn addresses(&self) -> impl Iterator<Item = Address> {
        self.payee.into_iter().chain(self.account)
    }
}

/// A limit's `when` and `each`. An empty list is no condition. Patterns are in lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Scope {
    pub(crate) each: Option<Each>,
    pub(crate) agents: Vec<String>,
    pub(crate) recipients: Vec<Address>,
    pub(crate) hosts: Vec<String>,
    pub(crate) tools: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Each {
    Agent,
    Recipient,
    Host,
    Tool,
}

impl Each {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Recipient => "recipient",
            Self::Host => "host",
            Self::Tool => "tool",
        }
    }
}

/// Whether `name`, in any letter case, fits a pattern in which `*` stands for anything.
pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    WildMatch::new(pattern).matches(&name.to_lowercase())
}

fn chosen<'a>(patterns: &[String], names: impl IntoIterator<Item = &'a String>) -> bool {
    let is_named = |name: &String| patterns.iter().any(|pattern| fits(pattern, name));
    patterns.is_empty() || names.into_iter().any(is_named)
}

impl Scope {
    /// The budget that `subject` counts in, or `None` if the limit is not about it.
    pub(crate) fn group(&self, subject: &Subject) -> Option<String> {
        let is_about = self.is_about(&subject.agent)
            && chosen(&self.hosts, &subject.host)
            && chosen(&self.tools, &subject.tools)
            && (self.recipients.is_empty()
                || subject.addresses().any(|it| self.recipients.contains(&it)));
        match self.each {
            _ if !is_about => None,
            None => Some(String::new()),
            Some(Each::Agent) => Some(subject.agent.clone()),
            Some(Each::Recipient) => Some(subject.payee.map(String::from).unwrap_or_default()),
            Some(Each::Host) => subject.host.as_deref().map(str::to_lowercase),
            Some(Each::Tool) => Some(subject.tools.first().cloned().unwrap_or_default()),
        }
    }

    pub(crate) fn is_about(&self, agent: &String) -> bool {
        chosen(&self.agents, [agent])
    }

    /// Whether `when.tool` lets in a call of the built-in payment tool `id`.
    pub(crate) fn covers_built_in(&self, id: &str) -> bool {
        chosen(&self.tools, &[id.to_owned(), "payment".to_owned()])
    }

    /// Whether each payment that meets the `when` of `other` is sure to meet this one.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        let covers = |ours: &[String], theirs: &[String]| {
            ours.is_empty() || (!theirs.is_empty() && theirs.iter().all(|it| chosen(ours, [it])))
        };
        let (ours, theirs) = (&self.recipients, &other.recipients);
        covers(&self.agents, &other.agents)
            && covers(&self.hosts, &other.hosts)
            && covers(&self.tools, &other.tools)
            && (ours.is_empty()
                || (!theirs.is_empty() && theirs.iter().all(|it| ours.contains(it))))
    }

    /// How a sentence goes on after the window: ` for each agent`. Empty if it is about all.
    pub(crate) fn in_words(&self) -> String {
        let recipients = Vec::from_iter(self.recipients.iter().map(Address::to_string));
        let conditions = [("to", &recipients), ("at", &self.hosts), ("through", &self.tools)];
        let conditions = conditions.into_iter().filter(|(_, names)| !names.is_empty());
        let conditions = conditions.map(|(word, names)| format!(" {word} {}", names.join(" or ")));
        conditions.chain(self.each.map(|each| format!(" for each {}", each.as_str()))).collect()
    }
}
