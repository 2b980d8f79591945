//! Which payments a limit is about, and how it divides them.

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::Address;

/// They all make the same transfers, so a limit cannot tell them apart.
const TRANSFER_TOOLS: [&str; 4] =
    ["x402_pay", "x402_initialize_payment", "x402_authorize_transaction", "x402_pay_batch"];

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
    #[serde(
        skip_serializing_if = "Vec::is_empty",
        deserialize_with = "crate::budget_key::read_all"
    )]
    pub exceeding: Vec<String>,
    /// Whether it was read back from the cluster, which does not show its tools, its host or always
    /// its agent. Those are then empty, and it counts wherever it could have.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

/// The group of a partial subject that may belong to any. It counts in every other group too.
pub(crate) const ANY_GROUP: &str = "(any)";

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

/// Whether `name` fits `pattern` as it would in a limit's `when`: both in any letter case, with `*`
/// for anything and `?` for one character.
pub fn name_matches(pattern: &str, name: &str) -> bool {
    fits(&pattern.to_lowercase(), name)
}

/// Whether some name could fit both patterns, which are in lower case.
pub(crate) fn may_overlap(one: &str, other: &str) -> bool {
    const WILD: [char; 2] = ['*', '?'];
    let ends = |pattern| {
        let head = str::split_once(pattern, WILD)?.0;
        Some((head, str::rsplit_once(pattern, WILD)?.1))
    };
    match (ends(one), ends(other)) {
        (None, None) => one == other,
        (None, Some(_)) => fits(other, one),
        (Some(_), None) => fits(one, other),
        (Some((head, tail)), Some((their_head, their_tail))) => {
            (head.starts_with(their_head) || their_head.starts_with(head))
                && (tail.ends_with(their_tail) || their_tail.ends_with(tail))
        }
    }
}

fn chosen(patterns: &[String], names: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    let is_named = |name: &str| patterns.iter().any(|pattern| fits(pattern, name));
    patterns.is_empty() || names.into_iter().any(|name| is_named(name.as_ref()))
}

/// The ids of the tools that make the same payments as `tool`. The first stands for them all.
fn same_tools(tool: &str) -> impl Iterator<Item = &str> {
    let twins = TRANSFER_TOOLS.contains(&tool).then_some(TRANSFER_TOOLS);
    twins.into_iter().flatten().chain([tool])
}

impl Scope {
    /// The budget that `subject` counts in, or `None` if the limit is not about it.
    pub(crate) fn group(&self, subject: &Subject) -> Option<String> {
        if subject.is_partial {
            return self.group_of_partial(subject);
        }
        let is_about = self.is_about(&subject.agent)
            && chosen(&self.hosts, &subject.host)
            && chosen(&self.tools, subject.tools.iter().flat_map(|tool| same_tools(tool)))
            && self.is_about_payee(subject);
        match self.each {
            _ if !is_about => None,
            None => Some(String::new()),
            Some(Each::Agent) => Some(subject.agent.clone()),
            Some(Each::Recipient) => Some(subject.payee.map(String::from).unwrap_or_default()),
            Some(Each::Host) => subject.host.as_deref().map(str::to_lowercase),
            Some(Each::Tool) => {
                let called = subject.tools.first().and_then(|tool| same_tools(tool).next());
                Some(called.unwrap_or_default().to_owned())
            }
        }
    }

    fn group_of_partial(&self, subject: &Subject) -> Option<String> {
        let (is_purchase, knows_agent) = (subject.host.is_some(), !subject.agent.is_empty());
        let is_other_kind = |tool: &String| match is_purchase {
            true => TRANSFER_TOOLS.contains(&tool.as_str()),
            false => tool == "x402_fetch",
        };
        let may_be_about = (!knows_agent || self.is_about(&subject.agent))
            && (is_purchase || (self.hosts.is_empty() && self.each != Some(Each::Host)))
            && (self.tools.is_empty() || !self.tools.iter().all(is_other_kind))
            && self.is_about_payee(subject);
        may_be_about.then(|| match self.each {
            None => String::new(),
            Some(Each::Agent) if knows_agent => subject.agent.clone(),
            Some(Each::Recipient) => subject.payee.map(String::from).unwrap_or_default(),
            Some(_) => ANY_GROUP.to_owned(),
        })
    }

    fn is_about_payee(&self, subject: &Subject) -> bool {
        self.recipients.is_empty() || subject.addresses().any(|it| self.recipients.contains(&it))
    }

    /// Whether it is about transfers alone and about hosts, which only purchases have.
    pub(crate) fn wants_host_of_transfers(&self) -> bool {
        let is_transfer = |tool: &String| TRANSFER_TOOLS.contains(&tool.as_str());
        (!self.hosts.is_empty() || self.each == Some(Each::Host))
            && !self.tools.is_empty()
            && self.tools.iter().all(is_transfer)
    }

    pub(crate) fn is_about(&self, agent: &String) -> bool {
        chosen(&self.agents, [agent])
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

#[cfg(test)]
mod tests;
