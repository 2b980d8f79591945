//! Reading who may be paid and who must agree: contacts, recipients, hosts and approvals.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use config_file::pointer;
use serde_json::Value;

use super::Reader;
use crate::approval::{DEFAULT_TIMEOUT, Tier};
use crate::contacts::Contacts;
use crate::policy::Recipients;
use crate::{Address, Approver, Memo};

impl Reader<'_> {
    pub(super) fn contacts(&mut self) -> Contacts {
        let mut contacts = Contacts::default();
        let entries = self.get("/contacts").and_then(Value::as_object).into_iter().flatten();
        for (name, value) in entries {
            let at = pointer("/contacts", name);
            let (of_address, of_memo) = (pointer(&at, "address"), pointer(&at, "memo"));
            let of_address = if value.is_string() { &at } else { &of_address };
            let Some(text) = self.text(of_address) else { continue };
            let memo = self.text(&of_memo).map(|memo| memo.trim().parse::<Memo>());
            let memo = memo.and_then(|memo| memo.map_err(|why| self.refuse(&of_memo, why)).ok());
            let problem = match text.parse() {
                Err(error) => {
                    self.refuse(of_address, error);
                    continue;
                }
                Ok(_) if name.parse::<Address>().is_ok() => "must be a name, not an address",
                Ok(address) if contacts.insert(name, address, memo) => continue,
                Ok(_) => "is listed twice, since letter case does not tell contacts apart",
            };
            self.mistakes.push(self.document.key_mistake(&at, problem));
        }
        contacts
    }

    pub(super) fn recipients(&mut self, contacts: &Contacts) -> Recipients {
        let allow = self.addresses("/recipients/allow", contacts).into_keys().collect();
        Recipients {
            allow: self.get("/recipients/allow").map(|_| allow),
            allow_line: self.line("/recipients/allow"),
            deny: self.addresses("/recipients/deny", contacts),
            strangers: self.word("/recipients/new").unwrap_or_default(),
            strangers_line: self.line("/recipients/new"),
        }
    }

    /// A list of addresses and contacts, resolved, each with its line.
    pub(super) fn addresses(&mut self, at: &str, contacts: &Contacts) -> BTreeMap<Address, u32> {
        let resolved = self.strings(at).into_iter().filter_map(|(at, text)| {
            let address = contacts.look_up(text);
            let address = address.map_err(|why| self.refuse_near(&at, why, text, contacts.names()));
            Some((address.ok()?, self.document.line(&at)))
        });
        resolved.collect()
    }

    /// A pattern that no host could ever equal would be a rule that silently does not apply.
    pub(super) fn hosts(&mut self, at: &str) -> Vec<String> {
        let hosts = self.strings(at).into_iter().map(|(at, text)| {
            let host = text.trim_end_matches('.').trim_matches(['[', ']']).to_lowercase();
            let is_name = host.chars().all(|c| c.is_ascii_alphanumeric() || "*.-_".contains(c));
            if !is_name && host.parse::<IpAddr>().is_err() {
                self.refuse(&at, "must be a host alone, in ASCII, with no scheme, port or path");
            }
            host
        });
        hosts.collect()
    }

    pub(super) fn tiers(&mut self) -> Vec<Tier> {
        let places = self.entries("/approvals");
        let named = places.iter().map(|place| self.names(&pointer(place, "approvers")));
        let named: Vec<BTreeSet<_>> =
            named.map(|names| names.into_iter().map(Approver::new).collect()).collect();
        let everyone = BTreeSet::from_iter(named.iter().flatten()).len();

        let tiers = places.iter().zip(named).filter_map(|(place, approvers)| {
            let at = pointer(place, "approvers");
            if approvers.is_empty() && self.get(&at).is_some() {
                let mistake = self.document.mistake(&at, "names nobody");
                let help =
                    "name who may approve, or remove `approvers` to leave it to the operator";
                self.mistakes.push(mistake.help(help));
            }
            let at = pointer(place, "quorum");
            let quorum = self.count(&at).map_or(1, |quorum| quorum as usize);
            // With nobody named there is the operator, who is one person under any name.
            let people = if approvers.is_empty() { everyone.max(1) } else { approvers.len() };
            if quorum > people {
                let mistake = self.document.mistake(&at, "can never be met");
                let help = format!("name more `approvers`, or lower it to {people}");
                self.mistakes.push(mistake.help(help));
            }
            let timeout = self.positive_duration(&pointer(place, "timeout"));
            Some(Tier {
                above: self.amount(&pointer(place, "above"))?,
                approvers: approvers.into_iter().collect(),
                quorum,
                timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
                line: self.document.line(place),
            })
        });
        tiers.collect()
    }
}
