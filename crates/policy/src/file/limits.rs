//! Reading `limits` and `fees`.

use std::collections::{HashMap, HashSet};

use config_file::pointer;
use jiff::tz::TimeZone;

use super::Reader;
use crate::contacts::Contacts;
use crate::limit::Limit;
use crate::scope::Scope;
use crate::window::Window;
use crate::{Meter, Period};

/// What other refusals have as their `policy_name`. Programs tell refusals apart by it.
const RESERVED: [&str; 9] = [
    "frozen",
    "host_not_allowed",
    "max_purchase_exceeded",
    "new_recipient",
    "no_limit_applies",
    "no_policy",
    "not_trusted",
    "recipient_denied",
    "recipient_not_allowed",
];

impl Reader<'_> {
    pub(super) fn limits(&mut self, fees: &str, zone: &TimeZone, known: &Contacts) -> Vec<Limit> {
        let places = self.entries("/limits");

        // Names that the operator chose are claimed first, so a default never takes one.
        let mut names = Names { taken: [fees.to_owned()].into(), ..Names::default() };
        for at in places.iter().map(|place| pointer(place, "name")) {
            if let Some(name) = self.word::<String>(&at) {
                if RESERVED.contains(&name.as_str()) {
                    self.refuse(&at, "is the name of one of Bursar's own rules");
                } else if !names.taken.insert(name) {
                    self.refuse(&at, "is the name of another limit");
                }
            }
        }

        let limits = places.iter().filter_map(|place| {
            let window = self.window(&pointer(place, "window"), zone).unwrap_or(Window::Payment);
            let scope = self.scope(place, known);
            if scope.wants_host_of_transfers() {
                let mistake = self
                    .document
                    .mistake(&format!("{place}/when/tool"), "makes no payment that has a host");
                self.mistakes.push(mistake.help("name `x402_fetch`, or leave out the host"));
            }
            let max = self.amount(&pointer(place, "max"))?;
            let name = self.word(&pointer(place, "name"));
            Some(Limit {
                name: name.unwrap_or_else(|| names.take_free(window.default_name())),
                meter: max.asset().meter(),
                max,
                window,
                scope,
                is_soft: self.get(&pointer(place, "on_exceed")).is_some_and(|it| it == "approve"),
                line: self.line(place),
            })
        });
        limits.collect()
    }

    pub(super) fn fees(&mut self, default: Limit, zone: &TimeZone) -> Limit {
        let max = self.amount("/fees/max").unwrap_or(default.max);
        if max.asset().meter() != Meter::Sol {
            self.refuse("/fees/max", "must be in SOL, which fees and rent are paid in");
        }
        let window = self.window("/fees/window", zone).unwrap_or(default.window);
        Limit { max, window, line: self.line("/fees"), ..default }
    }

    fn scope(&mut self, place: &str, contacts: &Contacts) -> Scope {
        let at = |key: &str| format!("{place}/when/{key}");
        let [agents, tools] =
            ["agent", "tool"].map(|key| self.names(&at(key)).into_iter().map(str::to_lowercase));
        Scope {
            each: self.word(&pointer(place, "each")),
            agents: agents.collect(),
            // A chain holds a tool's id, and never its dotted alias.
            tools: tools.map(|tool| tool.replace("x402.", "x402_")).collect(),
            hosts: self.hosts(&at("host")),
            recipients: self.addresses(&at("recipient"), contacts).into_keys().collect(),
        }
    }

    fn window(&mut self, at: &str, zone: &TimeZone) -> Option<Window> {
        let text = self.text(at)?.trim().to_lowercase();
        if let Some(period) = Period::ALL.into_iter().find(|period| period.as_str() == text) {
            return Some(Window::Calendar(period, zone.clone()));
        }
        if text == "total" {
            return Some(Window::Total);
        }
        if let Some(count) = minutes_or_months(&text) {
            let months = if count == 1 { "month".to_owned() } else { format!("{}d", count * 30) };
            let mistake = self.document.mistake(at, "could be minutes or months");
            self.mistakes.push(mistake.help(format!("write `{count}min` or `{months}`")));
            return None;
        }
        if text.contains(|c: char| c.is_ascii_digit()) {
            return self.positive_duration(at).map(Window::Rolling);
        }
        let problem = "must be a duration such as `24h`, or `day`, `week`, `month` or `total`";
        self.refuse_near(
            at,
            problem,
            &text.replace("daily", "day"),
            ["day", "week", "month", "total"],
        );
        None
    }
}

/// The number in a window such as `3m`, if a budget could as well run for so many months.
fn minutes_or_months(window: &str) -> Option<u32> {
    let count = window.strip_suffix('m')?.trim().parse().ok()?;
    matches!(count, 1..=12 | 18 | 24 | 36).then_some(count)
}

/// The names that limits have been given.
#[derive(Default)]
struct Names {
    taken: HashSet<String>,
    /// How many spellings of each stem have been tried, so that none is tried twice.
    tried: HashMap<String, usize>,
}

impl Names {
    /// Takes the first of `stem`, `stem_2`, `stem_3` and so on that is free.
    fn take_free(&mut self, stem: &str) -> String {
        let tried = self.tried.entry(stem.to_owned()).or_default();
        loop {
            *tried += 1;
            let name = if *tried == 1 { stem.to_owned() } else { format!("{stem}_{tried}") };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}
