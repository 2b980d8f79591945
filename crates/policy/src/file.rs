//! From a YAML document to a [`Policy`], or to every mistake in it.

mod limits;
mod people;
mod reader;

use config_file::{Document, Report, Schema, SuggestionBudget};
use jiff::tz::TimeZone;

use self::reader::Reader;
use crate::conditions::Condition;
use crate::{Amount, Assets, Calendar, Policy, Quota, Rate, RateLimits};

pub(crate) fn read(document: &Document, assets: &Assets) -> Result<Policy, Report> {
    let schema = serde_json::from_str(Policy::SCHEMA)
        .ok()
        .and_then(|schema| Schema::compile(&schema).ok())
        .ok_or_else(|| Report::of_file(document.label(), "Bursar's own schema is broken"))?;
    let document = &document.clone().normalized(&schema);
    let mut reader = Reader {
        document,
        assets,
        mistakes: document.check(&schema),
        suggestions: SuggestionBudget::default(),
    };

    let defaults = Policy::missing(document.label());
    let (zone, contacts) = (reader.zone(), reader.contacts());
    let fees = reader.fees(defaults.fees, &zone);
    let policy = Policy {
        path: defaults.path,
        source: document.value().to_string(),
        is_written: true,
        limits: reader.limits(&fees.name, &zone, &contacts),
        fees,
        tiers: reader.tiers(),
        recipients: reader.recipients(&contacts),
        contacts,
        calendar: Calendar(zone),
        hosts: reader.hosts("/hosts/allow"),
        hosts_line: reader.line("/hosts"),
        max_purchase: reader.max_purchase(),
        max_purchase_line: reader.line("/max_purchase"),
        rate_limits: reader.rate_limits(),
        session_ttl: reader.positive_duration("/session_ttl").unwrap_or(defaults.session_ttl),
        duplicate_window: reader.duration("/duplicate_window").unwrap_or(defaults.duplicate_window),
    };
    // A limit or a host that could not be read would be reported a second time.
    if reader.mistakes.is_empty() {
        for (index, limit) in policy.limits.iter().enumerate() {
            let condition =
                Condition { document, suggestions: &reader.suggestions, index, key: "host" };
            reader.mistakes.extend(condition.unmet(
                &limit.scope.hosts,
                &policy.hosts,
                |host| format!("`hosts.allow` does not cover `{host}`"),
                "correct the host, or add it to `hosts.allow`",
            ));
        }
    }
    if reader.mistakes.is_empty() { Ok(policy) } else { Err(document.report(reader.mistakes)) }
}

impl Reader<'_> {
    fn zone(&mut self) -> TimeZone {
        let name = self.get("/timezone").and_then(serde_json::Value::as_str);
        let zone = name.map(|name| crate::time::zone(name.trim()).ok_or(name));
        zone.unwrap_or(Ok(TimeZone::UTC)).unwrap_or_else(|name| {
            let known = crate::time::zone_names();
            let problem = "must be an IANA time zone, such as `Europe/Berlin`";
            self.refuse_near("/timezone", problem, name, known.iter().map(String::as_str));
            TimeZone::UTC
        })
    }

    fn max_purchase(&mut self) -> Vec<Amount> {
        if self.get("/max_purchase").is_none() {
            return self.assets.parse_amount("1 USDC").into_iter().collect();
        }
        let mut amounts: Vec<Amount> = Vec::new();
        for at in self.entries("/max_purchase") {
            let Some(amount) = self.amount(&at) else { continue };
            if amounts.iter().any(|other| other.asset() == amount.asset()) {
                self.refuse(&at, "is the second in this asset");
            }
            amounts.push(amount);
        }
        amounts
    }

    fn rate_limits(&mut self) -> RateLimits {
        let mut limits = RateLimits::default();
        if self.is_unlimited("/rate_limits") {
            return RateLimits { payments: None, tool_calls: None, open_sessions: None };
        }
        if self.get("/rate_limits").is_some_and(serde_json::Value::is_string) {
            self.refuse("/rate_limits", "must be a map of limits, or `unlimited`");
        }
        let rates = [("payments", &mut limits.payments), ("tool_calls", &mut limits.tool_calls)];
        for (key, rate) in rates {
            let at = format!("/rate_limits/{key}");
            match self.text(&at).map(|text| text.parse::<Rate>()) {
                _ if self.is_unlimited(&at) => *rate = None,
                Some(Ok(given)) => *rate = Some(Rate { line: self.line(&at), ..given }),
                Some(Err(problem)) => self.refuse(&at, problem),
                None => {}
            }
        }
        let at = "/rate_limits/open_sessions";
        if self.is_unlimited(at) {
            limits.open_sessions = None;
        } else if let Some(count) = self.count(at) {
            limits.open_sessions = Some(Quota { count, line: self.line(at) });
        }
        limits
    }

    fn is_unlimited(&self, at: &str) -> bool {
        self.text(at).is_some_and(|text| text.trim().eq_ignore_ascii_case("unlimited"))
    }
}

impl Policy {
    /// Reads the text of a policy file. `path` is the name under which errors show it.
    pub fn parse(path: &str, text: &str, assets: &Assets) -> Result<Self, Report> {
        Self::from_document(&Document::parse(path, text)?, assets)
    }

    /// Reads a policy file that is already parsed as YAML. The report has every mistake.
    #[doc(hidden)]
    pub fn from_document(document: &Document, assets: &Assets) -> Result<Self, Report> {
        read(document, assets)
    }
}

#[cfg(test)]
mod tests;
