//! The ledger, and the payments in it that have not ended.

use std::time::Duration;

use errors_core::{ErrorCode, Result};
use ledger::{Session, State};
use payments::Operator;
use payments::Resources;
use runtime::wiring::App;

use super::clock::CLOCK;
use super::{Finding, Verdict};
use crate::advice::{self, Commands};
use crate::elapsed::since;
use crate::payment_view::{self, Remedy};

const LEDGER: &str = "ledger";
const POLICY: &str = "policy";
const PAYMENTS: &str = "payments";
/// By now its transaction has landed or expired, and a reconciler would have seen to it.
const STUCK_AFTER: Duration = Duration::from_mins(3);

pub(super) async fn check(app: &App, may_start_one: bool, commands: &Commands) -> Vec<Finding> {
    let operator = app.payments.operator();
    let is_new = match open(app, may_start_one).await {
        Ok(Some(opened)) => opened,
        Ok(None) => return without_ledger(Finding::new(Verdict::Skipped, LEDGER, "There is none")),
        Err(error) => return without_ledger(Finding::failed(LEDGER, &error)),
    };
    let mut findings = soundness(&operator, is_new).await;
    findings
        .push(super::clock::check(&operator, app.settings.postgres().is_some(), commands).await);
    findings.extend(shared_policy(app, commands).await);
    match operator.under_way().await {
        Ok(sessions) if sessions.is_empty() => {
            findings.push(Finding::new(Verdict::Ok, PAYMENTS, "None is under way"));
        }
        Ok(sessions) => findings.extend(sessions.iter().map(|it| unfinished(it, app, commands))),
        Err(error) => findings.push(Finding::failed(PAYMENTS, &error)),
    }
    findings.extend(super::holds::check(&operator, commands).await);
    findings.extend(super::deliveries::check(&operator, commands).await);
    findings.extend(super::outbox::check(app, &operator, commands).await);
    findings
}

/// `None` unless the ledger's servers share a policy, and this one has a policy to compare.
async fn shared_policy(app: &App, commands: &Commands) -> Option<Finding> {
    app.resources.server().and(app.resources.policy().ok().filter(|it| it.is_written()))?;
    Some(match app.payments.operator().check_policy().await {
        Ok(false) => Finding::new(
            Verdict::Ok,
            POLICY,
            "It becomes that of all servers once this one serves or pays",
        ),
        Ok(true) => Finding::new(Verdict::Ok, POLICY, "It is the one that all servers enforce"),
        Err(error) if error.code == ErrorCode::ConfigValidationError => {
            Finding::failed(POLICY, &error)
                .with_fix("Give this server the others' policy, or put its own in force for all:")
                .with_commands([commands.line("policy publish")])
        }
        Err(error) => Finding::failed(POLICY, &error),
    })
}

/// The ledger, and whether it had to be started: nothing else shows that it can be.
async fn open(app: &App, may_start_one: bool) -> Result<Option<bool>> {
    match app.has_ledger().await? {
        false if may_start_one => Ok(app.resources.ledger().await?.map(|_| true)),
        exists => Ok(exists.then_some(false)),
    }
}

fn without_ledger(why: Finding) -> Vec<Finding> {
    let skipped = |check| Finding::new(Verdict::Skipped, check, "Needs the ledger");
    vec![why, skipped(CLOCK), skipped(PAYMENTS)]
}

async fn soundness(operator: &Operator, is_new: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Err(error) = &operator.verify_ledger().await {
        // A database that went away has not been altered.
        if error.retryable {
            return vec![Finding::failed(LEDGER, error)];
        }
        findings.push(Finding::new(Verdict::Failure, LEDGER, advice::problem(error)).with_fix(
            "It was altered or damaged. Stop every server, keep a copy of the ledger, and compare \
             it with the wallet's history on the cluster before anything more is paid.",
        ));
    }
    if let Err(error) = operator.check_writable().await {
        findings.push(Finding::failed(LEDGER, &error));
    }
    if findings.is_empty() {
        let summary = match is_new {
            true => "There was none, so an empty one was started",
            false => "It can be written, its audit log is intact and its books add up",
        };
        findings.push(Finding::new(Verdict::Ok, LEDGER, summary));
    }
    findings
}

fn unfinished(session: &Session, app: &App, commands: &Commands) -> Finding {
    let last_step = match session.state {
        State::Ready { authorization: Some(authorization) } => authorization.at,
        _ => session.signed_at.unwrap_or(session.created_at),
    };
    let (verdict, standing) = match session.state.doubt() {
        Some(_) => (Verdict::Failure, "Undecidable"),
        None if since(last_step) > STUCK_AFTER => (Verdict::Failure, "Stuck"),
        None => (Verdict::Warning, "Under way"),
    };
    let Remedy { advice, commands } = Remedy::of(session, &*app.resources, commands);
    Finding::new(verdict, PAYMENTS, format!("{standing} {}", payment_view::summary(session)))
        .with_note(payment_view::signature_line(session))
        .with_fix(advice)
        .with_commands(commands)
        .with_details(payment_view::as_json(session))
}
