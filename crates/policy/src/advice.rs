//! What is allowed in a policy file, and is probably not what was meant.

use config_file::{Document, Mistake, Report, did_you_mean};

use crate::Policy;
use crate::scope::{Scope, fits};
use crate::window::Window;

impl Policy {
    /// Warnings about the file that this policy was read from. `tools` are the ids of every tool
    /// and primitive that a chain can hold.
    pub fn advice(&self, document: &Document, tools: &[&str]) -> Report {
        let mut warnings = Vec::new();
        for (index, limit) in self.limits.iter().enumerate() {
            let mut on_asset = self.limits.iter().filter(|other| other.meter == limit.meter);
            let warn = |problem| document.mistake(&format!("/limits/{index}/max"), problem);
            let symbol = limit.max.asset().symbol();
            let is_first = self.limits[..index].iter().all(|earlier| earlier.meter != limit.meter);
            if is_first && on_asset.clone().all(|it| it.window == Window::Payment) {
                let problem = format!("{symbol} has no limit with a window");
                warnings.push(warn(problem).help("any number of payments can be made"));
            }
            let has_tier = self.tiers.iter().any(|tier| tier.above.asset().meter() == limit.meter);
            if is_first && !has_tier && !on_asset.any(|it| it.is_soft) {
                let problem = format!("{symbol} has no approval rule");
                warnings.push(warn(problem).help("nobody is asked, however large the payment"));
            }

            let window = format!("/limits/{index}/window");
            if document.value().pointer(&window).is_some_and(|written| written == "1m") {
                let help = "write `month` or `30d`, or `1min` if a minute is meant";
                warnings.push(document.mistake(&window, "is one minute").help(help));
            }

            let unused = |pattern: &&String| !tools.iter().any(|tool| fits(pattern, tool));
            for pattern in limit.scope.tools.iter().filter(unused) {
                let at = format!("/limits/{index}/when/tool");
                let mistake = document.mistake(&at, format!("no tool is named `{pattern}`"));
                let help = did_you_mean(pattern, tools.iter().copied());
                warnings.push(help.into_iter().fold(mistake, Mistake::help));
            }
            warnings.extend(self.idle_conditions(&limit.scope, index, document));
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

    /// The hosts and agents in the `when` of limit number `index` that no payment is likely to have.
    fn idle_conditions(&self, scope: &Scope, index: usize, document: &Document) -> Vec<Mistake> {
        let warn = |key, problem| document.mistake(&format!("/limits/{index}/when/{key}"), problem);
        let may_overlap = |one: &str, other: &str| {
            fits(one, other) || fits(other, one) || (one.contains('*') && other.contains('*'))
        };
        let is_barred = |host: &&String| !self.hosts.iter().any(|it| may_overlap(it, host));
        let hosts = scope.hosts.iter().filter(is_barred).map(|host| {
            let mistake = warn("host", format!("`hosts.allow` does not cover `{host}`"));
            let help = did_you_mean(host, self.hosts.iter().map(String::as_str));
            help.into_iter().fold(mistake, Mistake::help)
        });
        let agents = scope.agents.iter().filter(|name| name.contains(',')).map(|name| {
            warn("agent", format!("`{name}` is one name")).help(format!("write `[{name}]`"))
        });
        hosts.chain(agents).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Assets;

    #[test]
    fn warns_of_what_leaves_money_unguarded() {
        let cases: [(&str, &[&str]); 7] = [
            (Policy::STARTER, &[]),
            ("limits: [{max: 1 SOL, window: 1m, on_exceed: approve}]", &["is one minute"]),
            ("limits: [{max: 1 SOL}]", &["SOL has no limit with a window", "SOL has no approval"]),
            (
                "limits: [{max: 1 SOL, window: 1d, on_exceed: approve, when: {tool: tpi}}]",
                &["no tool is named `tpi`"],
            ),
            (
                "{limits: [{max: 1 SOL, window: 1d}], approvals: [{above: 1 SOL}]}",
                &["never applies"],
            ),
            (
                "limits: [{max: 1 SOL, window: 1d, on_exceed: approve, when: {agent: 'a, b'}}]",
                &["write `[a, b]`"],
            ),
            (
                "hosts: {allow: [api.example.com, '*.example.org']}
limits: [{max: 1 SOL, window: 1d, on_exceed: approve,
  when: {host: [api.exmaple.com, '*.com', a.example.org]}}]",
                &["did you mean `api.example.com`"],
            ),
        ];
        for (text, expected) in cases {
            let document = Document::parse("policy.yaml", text).unwrap();
            let policy = Policy::from_document(&document, &Assets::with_usdc()).unwrap();
            let report = policy.advice(&document, &["tip"]);

            assert!(!report.has_errors() && report.mistakes().len() == expected.len(), "{report}");
            assert!(expected.iter().all(|text| report.to_string().contains(text)), "{report}");
        }
    }
}
