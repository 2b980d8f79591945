//! What `bursar reconcile` reports.

use errors_core::{ToolChainError, printable};
use ledger::Session;
use serde_json::{Value, json};
use wallet::Network;

use crate::advice;
use crate::payment_view::{self, Remedy};
use crate::table::table;
use crate::terminal::{CYAN, GREEN, RED, YELLOW, count, wrap};

/// What the passes came to.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) network: Network,
    /// Without one, "nothing to do" may only mean the wrong network, wallet or state folder.
    pub(super) has_ledger: bool,
    pub(super) ended: Vec<Session>,
    pub(super) remaining: Vec<Session>,
    /// What stood in the way of the last pass.
    pub(super) fault: Option<ToolChainError>,
}

impl Outcome {
    pub(super) fn json(&self, remedy: impl Fn(&Session) -> Remedy) -> Value {
        let remaining = self.remaining.iter().map(|session| {
            let (mut view, Remedy { advice, commands }) =
                (payment_view::as_json(session), remedy(session));
            (view["fix"], view["commands"]) = (advice.into(), commands.into());
            view
        });
        let fault = self.fault.as_ref().map(|fault| {
            json!({"code": fault.code, "message": advice::problem(fault), "fix": advice::fix(fault)})
        });
        json!({
            "success": self.remaining.is_empty(),
            "network": self.network.name(),
            "has_ledger": self.has_ledger,
            "ended": self.ended.iter().map(payment_view::as_json).collect::<Value>(),
            "remaining": remaining.collect::<Value>(),
            "fault": fault,
        })
    }

    pub(super) fn text(&self, remedy: impl Fn(&Session) -> Remedy) -> String {
        let network = self.network;
        if !self.has_ledger {
            return format!(
                "There is no ledger for this wallet on {network}. If you expected payments, check \
                 --network, --wallet and --state-dir."
            );
        }
        if self.ended.is_empty() && self.remaining.is_empty() {
            return format!("No payment is under way on {network}.");
        }
        let mut parts = Vec::new();
        if !self.ended.is_empty() {
            let rows = self.ended.iter().map(|it| {
                let (status, amount) = (it.state.status().to_string(), it.terms.amount.to_string());
                [it.id.to_string(), status, amount, it.payee.to_string(), it.agent.to_string()]
            });
            parts.push(table(["SESSION", "STATUS", "AMOUNT", "RECIPIENT", "AGENT"], rows));
        }
        for session in self.ended.iter().filter(|session| session.is_undelivered()) {
            let summary = payment_view::summary(session);
            parts.push(format!("{YELLOW}paid and not delivered{YELLOW:#} {}", printable(&summary)));
        }
        for session in &self.remaining {
            let Remedy { advice, commands } = remedy(session);
            let mut lines = vec![
                format!("{YELLOW}remains{YELLOW:#} {}", printable(&payment_view::summary(session))),
                payment_view::signature_line(session),
            ];
            lines.extend(wrap(&advice, 2));
            lines.extend(commands.iter().map(|command| format!("  {CYAN}{command}{CYAN:#}")));
            parts.push(lines.join("\n  "));
        }
        if let Some(fault) = &self.fault {
            let problem = advice::problem(fault);
            parts.push(format!(
                "{RED}fault{RED:#} {}\n  {}",
                printable(&problem),
                advice::fix(fault)
            ));
        }
        let style = if self.remaining.is_empty() { GREEN } else { RED };
        let (ended, remaining) = (count(self.ended.len(), "payment"), self.remaining.len());
        parts.push(format!(
            "{style}{ended} ended, {remaining} still under way on {network}{style:#}"
        ));
        parts.join("\n\n")
    }
}
