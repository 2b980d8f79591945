//! What is allowed in a policy file, and is probably not what was meant.

use config_file::{Document, Mistake, Ration, Report, did_you_mean};

use crate::limit::Limit;
use crate::policy::Strangers;
use crate::scope::{Each, Scope, fits};
use crate::window::Window;
use crate::{Approver, Policy};

/// Each pays whatever the other can.
const WAYS_TO_PAY: [&str; 2] = ["x402_pay", "x402_initialize_payment"];

impl Policy {
    /// Warnings about the file that this policy was read from. `tools` are the ids of every tool
    /// and primitive that a chain can hold.
    #[doc(hidden)]
    pub fn advice(&self, document: &Document, tools: &[&str]) -> Report {
        let (mut warnings, ration) = (Vec::new(), Ration::default());
        for (index, limit) in self.limits.iter().enumerate() {
            let mut on_asset = self.limits.iter().filter(|other| other.meter == limit.meter);
            let warn = |problem| document.mistake(&format!("/limits/{index}/max"), problem);
            let symbol = limit.max.asset().symbol();
            let is_first = self.limits[..index].iter().all(|earlier| earlier.meter != limit.meter);
            if is_first && on_asset.clone().all(|it| it.window == Window::Payment) {
                let problem = format!("{symbol} has no limit with a window");
                warnings.push(warn(problem).help("any number of payments can be made"));
            } else if is_first && !self.bounds_all_payments_of(limit) {
                let problem = format!("{symbol} has no limit with a window on all its payments");
                let help = "add one without `when`, and without `each: recipient` or `each: host`";
                warnings.push(warn(problem).help(help));
            }
            let has_tier = self.tiers.iter().any(|tier| tier.above.asset().meter() == limit.meter);
            if is_first && !has_tier && !on_asset.any(|it| it.is_soft) {
                let problem = format!("{symbol} has no approval rule");
                warnings.push(warn(problem).help("nobody is asked, however large the payment"));
            }

            let window = format!("/limits/{index}/window");
            warnings.extend(minutes_for_months(&window, document));

            let unused = |pattern: &&String| !tools.iter().any(|tool| fits(pattern, tool));
            for pattern in limit.scope.tools.iter().filter(unused) {
                let at = format!("/limits/{index}/when/tool");
                let mistake = document.mistake(&at, format!("no tool is named `{pattern}`"));
                let help = did_you_mean(pattern, ration.of(tools.iter().copied()));
                warnings.push(mistake.help_if_any(help));
            }
            if let Some(tool) = self.way_around(limit) {
                let at = format!("/limits/{index}/when/tool");
                let problem = format!("leaves out `{tool}`, which makes the same payments");
                warnings.push(document.mistake(&at, problem).help("name both"));
            }
            warnings.extend(self.idle_conditions(&limit.scope, index, document, &ration));
        }

        for (index, tier) in self.tiers.iter().enumerate() {
            let names = tier.approvers.iter().map(Approver::as_str);
            let at = format!("/approvals/{index}/approvers");
            warnings.extend(names.filter_map(|name| unbracketed_list(name, &at, document)));
            let mut caps =
                self.limits.iter().filter(|it| !it.is_soft && it.scope == Scope::default());
            let (meter, above) = (tier.above.asset().meter(), tier.above.units());
            if let Some(cap) = caps.find(|cap| cap.meter == meter && cap.max.units() <= above) {
                let problem =
                    format!("never applies: `{}` refuses more than {}", cap.name, cap.max);
                let mistake = document.mistake(&format!("/approvals/{index}/above"), problem);
                warnings.push(mistake.help("an approval does not lift a limit that denies"));
            }
        }
        document.report(warnings.into_iter().map(Mistake::warning).collect())
    }

    /// Whether each payment that a limit on the asset of `first` admits also falls in a budget,
    /// and an agent cannot get itself a fresh one by finding another recipient or host.
    fn bounds_all_payments_of(&self, first: &Limit) -> bool {
        let on_asset = || self.limits.iter().filter(|it| it.meter == first.meter);
        let takes_strangers =
            self.recipients.allow.is_empty() && self.recipients.strangers == Strangers::Allow;
        let bounds = |budget: &Scope, admitted: &Scope| {
            budget.includes(admitted)
                && match budget.each {
                    Some(Each::Recipient) => !takes_strangers || !admitted.recipients.is_empty(),
                    Some(Each::Host) => admitted.each == budget.each || !admitted.hosts.is_empty(),
                    _ => true,
                }
        };
        let budgets = || on_asset().filter(|it| it.window != Window::Payment);
        on_asset().all(|limit| budgets().any(|budget| bounds(&budget.scope, &limit.scope)))
    }

    /// The payment tool that `limit` leaves out though it names its twin, if another limit lets
    /// that tool pay.
    fn way_around(&self, limit: &Limit) -> Option<&'static str> {
        let [pay, initialize] = WAYS_TO_PAY;
        let open = match WAYS_TO_PAY.map(|tool| limit.scope.covers_built_in(tool)) {
            [true, false] => initialize,
            [false, true] => pay,
            _ => return None,
        };
        let admits = |it: &Limit| it.meter == limit.meter && it.scope.covers_built_in(open);
        self.limits.iter().any(admits).then_some(open)
    }

    /// The hosts and agents in the `when` of limit number `index` that no payment is likely to have.
    fn idle_conditions(
        &self,
        scope: &Scope,
        index: usize,
        document: &Document,
        ration: &Ration,
    ) -> Vec<Mistake> {
        let warn = |key, problem| document.mistake(&format!("/limits/{index}/when/{key}"), problem);
        let may_overlap = |one: &str, other: &str| {
            fits(one, other) || fits(other, one) || (one.contains('*') && other.contains('*'))
        };
        let is_barred = |host: &&String| !self.hosts.iter().any(|it| may_overlap(it, host));
        let hosts = scope.hosts.iter().filter(is_barred).map(|host| {
            let mistake = warn("host", format!("`hosts.allow` does not cover `{host}`"));
            let help = did_you_mean(host, ration.of(self.hosts.iter().map(String::as_str)));
            mistake.help_if_any(help)
        });
        let at = format!("/limits/{index}/when/agent");
        let agents = scope.agents.iter().filter_map(|name| unbracketed_list(name, &at, document));
        hosts.chain(agents).collect()
    }
}

/// A month, a quarter, a half year or a year that is written with `m` is a few minutes.
fn minutes_for_months(at: &str, document: &Document) -> Option<Mistake> {
    let written = document.value().pointer(at)?.as_str()?.trim();
    let count: u32 = written.strip_suffix('m')?.trim().parse().ok()?;
    let help = format!("write `{}d` for months, or `{count}min`", count.checked_mul(30)?);
    [1, 3, 6, 12].contains(&count).then(|| document.mistake(at, "is in minutes").help(help))
}

fn unbracketed_list(name: &str, at: &str, document: &Document) -> Option<Mistake> {
    let mistake = || document.mistake(at, format!("`{name}` is one name"));
    name.contains(',').then(|| mistake().help(format!("write `[{name}]`")))
}

#[cfg(test)]
mod tests;
