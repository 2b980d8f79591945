//! What is allowed in a policy file, and is probably not what was meant.

use config_file::{Document, Mistake, Report};

use crate::Policy;
use crate::limit::Limit;
use crate::policy::Strangers;
use crate::scope::{Each, Scope};
use crate::window::Window;

impl Policy {
    /// Warnings about the file that this policy was read from.
    #[doc(hidden)]
    pub fn advice(&self, document: &Document) -> Report {
        let mut warnings = Vec::new();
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
        }

        for (index, tier) in self.tiers.iter().enumerate() {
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
            self.recipients.allow.is_none() && self.recipients.strangers == Strangers::Allow;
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
}

#[cfg(test)]
mod tests;
