//! The `webhooks`, `console_url` and `low_balance` of `.ai/bursar.yaml`.

use std::collections::BTreeSet;

use ledger::Topic;
use policy::{Amount, Assets};
use serde_json::Value;
use webhooks::{Format, Secret};

use super::{MOST_URLS, Need, Reader};
use crate::settings::LOW_BALANCE;
use crate::settings::hooks::{Hook, Hooks};
use crate::settings::values::{is_exposed, plain_url, receiver_url};
use crate::settings::variables::{ExpandError, expand, is_one_variable};
use crate::trust::digest;

impl Reader<'_> {
    /// Must be read last, since it keeps no receiver if anything is wrong.
    pub(super) fn hooks(&mut self, assets: &Assets) -> Hooks {
        let mut hooks = Hooks {
            console_url: self.if_set("/console_url", plain_url),
            low_balance: self.low_balance(assets),
            ..Hooks::default()
        };
        for index in 0..self.count("/webhooks").min(MOST_URLS) {
            let hook = self.hook(index, &mut hooks);
            hooks.receivers.extend(hook);
        }
        if self.mistakes.iter().any(|mistake| !mistake.is_warning()) {
            hooks.receivers.clear();
        }
        hooks
    }

    fn hook(&mut self, index: usize, hooks: &mut Hooks) -> Option<Hook> {
        let entry = format!("/webhooks/{index}");
        let (url_at, secret_at) = (format!("{entry}/url"), format!("{entry}/secret"));
        let is_slack = self.get(&format!("{entry}/format")).is_some_and(|it| it == "slack");
        let topics = self.topics(&format!("{entry}/events"));

        let url = self.if_set(&url_at, receiver_url);
        url.iter().for_each(|url| hooks.note_url(url));
        if url.as_ref().is_some_and(is_exposed) {
            self.warn(
                &url_at,
                "sends payments' details over the network in the clear",
                "use https",
            );
        }
        let written_secret = self.get(&secret_at);
        if written_secret.and_then(Value::as_str).is_some_and(|it| !is_one_variable(it)) {
            self.warn_of_secret(&secret_at, "is a secret");
        }
        let secret = self.if_set(&secret_at, |text| Ok(text.trim().to_owned())).and_then(|text| {
            hooks.secrets.push(text.trim_start_matches("whsec_").to_owned());
            self.accept(&secret_at, text.parse::<Secret>().map_err(|error| error.to_string()))
        });

        let written_url = self.get(&url_at)?.as_str()?.trim();
        if written_secret.is_none() && !is_slack {
            let problem = "needs a `secret` to sign with, unless its `format` is `slack`";
            let mistake = self.document?.mistake(&entry, problem);
            self.mistakes
                .push(mistake.help("make one with: echo whsec_$(openssl rand -base64 32)"));
        }
        if is_slack && !written_url.contains("${") {
            let problem = "lets whoever reads this file post to the channel";
            self.warn(&url_at, problem, "write \"${NAME}\" and set that variable");
        }
        let name = format!("{:.16}", digest(written_url));
        if hooks.receivers.iter().any(|other| other.name == name) {
            self.refuse(
                &url_at,
                "is the URL of another webhook; list all its `events` in one entry",
            );
        }
        let is_complete = secret.is_some() == written_secret.is_some();
        Some(Hook {
            label: format!("webhooks[{index}]"),
            name,
            topics,
            format: if is_slack { Format::Slack } else { Format::Standard },
            target: url.filter(|_| is_complete).map(|url| (url, secret)),
        })
    }

    /// The schema has refused any name that is not a topic's.
    fn topics(&self, at: &str) -> BTreeSet<Topic> {
        let names = self.get(at).and_then(Value::as_array);
        let is_named = |topic: &Topic| names.is_none_or(|it| it.contains(&topic.as_str().into()));
        Topic::ALL.iter().copied().filter(is_named).collect()
    }

    fn low_balance(&mut self, assets: &Assets) -> Vec<Amount> {
        let mut thresholds: Vec<Amount> = Vec::new();
        for index in 0..self.count("/low_balance") {
            let at = format!("/low_balance/{index}");
            let parse = |text: &str| assets.parse_amount(text).map_err(|error| error.to_string());
            let threshold = match self.get(&at) {
                // So that it is told what it lacks, and not merely its type.
                Some(Value::Number(bare)) => self.accept(&at, parse(&bare.to_string())),
                _ => self.value(&at, Need::Used, parse),
            };
            let Some(threshold) = threshold else { continue };
            if thresholds.iter().any(|other| other.asset() == threshold.asset()) {
                self.refuse(&at, "is a second threshold for its asset");
            }
            thresholds.push(threshold);
        }
        let default = Amount::from(LOW_BALANCE);
        if !thresholds.iter().any(|threshold| threshold.asset() == default.asset()) {
            thresholds.push(default);
        }
        thresholds
    }

    /// An unset variable only warns. `bursar freeze` must work in a shell that has no webhook's
    /// secret, and an agent's own server is better off without one.
    fn if_set<T>(&mut self, at: &str, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        if let Err(unset @ ExpandError::Unset) = expand(self.get(at)?.as_str()?, self.environment) {
            self.warn(at, &unset.to_string(), "set it for the server that is to send webhooks");
        }
        self.value(at, Need::Unused, parse)
    }
}
