//! Where a payment stands and what comes next, in the words that every page uses.

use std::time::Duration;

use ledger::{Session, State};
use maud::{Markup, html};
use payments::Operator;
use payments::advice::{self, Remedy};

use super::show::{prose, span, standing, text, time};
use super::viewer::Viewer;

/// Longer than a blockhash lasts.
const SLOW: Duration = Duration::from_mins(3);

pub(super) const IN_DOUBT: (&str, &str) = ("In doubt", "bad");
pub(super) const STEP_IN_DOUBT: (&str, &str) = ("Step in doubt", "bad");
pub(super) const UNDELIVERED: (&str, &str) = ("Paid, not delivered", "warn");

pub(super) struct Situation {
    /// Its name, and the class that colours it.
    pub(super) verdict: (&'static str, &'static str),
    pub(super) cause: Markup,
    /// Only if somebody should do something.
    pub(super) next_step: Option<Markup>,
}

impl Situation {
    pub(super) fn of(session: &Session, viewer: &Viewer, operator: &Operator) -> Self {
        let verdict = standing(session.state.status());
        let calm = |cause| Self { verdict, cause, next_step: None };
        let trouble = |verdict, cause| {
            let Remedy { advice, commands, .. } = Remedy::of(session, operator.governs(session));
            Self { verdict, cause, next_step: Some(next_step(&advice, &commands)) }
        };
        let is_signable = matches!(session.state, State::Ready { .. } | State::Scheduled { .. });
        if is_signable && let Some(held) = held_up(session, viewer, operator) {
            return held;
        }
        match &session.state {
            _ if session.state.doubt().is_some() => trouble(
                IN_DOUBT,
                html! { "It may or may not have been paid, so do not pay it again." },
            ),
            State::PendingApproval { .. } => calm(html! { "Nothing has been paid." }),
            State::Ready { authorization: None } => {
                calm(html! { "It is paid when the agent calls again." })
            }
            State::Ready { .. } if !session.terms.kind.runs_unattended() => {
                calm(html! { "It is paid when the agent calls again." })
            }
            State::Scheduled { authorization }
                if authorization.is_none() || session.terms.execute_at > Some(viewer.now) =>
            {
                calm(html! {
                    "It waits until it is due"
                    @if let Some(due) = session.terms.execute_at { ", on " (time(due, &viewer.calendar)) }
                    "."
                })
            }
            state if state.is_live() && viewer.now.since(session.under_way_since()) > SLOW => {
                trouble(
                    ("Stuck", "warn"),
                    html! { "It has been under way for " (span(viewer.now.since(session.under_way_since()))) "." },
                )
            }
            State::Submitted { .. } => calm(html! { "It is signed, and waits for the network." }),
            state if state.is_live() => {
                calm(html! { "A server of its project signs and sends it next." })
            }
            State::Settled { .. } if session.is_fully_refunded() => {
                calm(html! { "It was paid, and has been refunded." })
            }
            State::Settled { .. } if session.is_undelivered() => trouble(
                UNDELIVERED,
                html! {
                    "The seller was paid, and "
                    @match &session.response {
                        Some(response) => { "answered HTTP " (response.status) " without delivering." }
                        None => "gave no response.",
                    }
                },
            ),
            State::Settled { .. } => calm(html! { "It has been paid." }),
            State::Rejected { by, reason, .. } => calm(html! {
                "Rejected by " (text(by.name.as_str()))
                @if let Some(reason) = reason { ": " q { (text(reason)) } }
                ". Nothing was paid."
            }),
            State::Failed { error } | State::Reverted { error, .. } => {
                trouble(verdict, html! { "It was not paid. " (prose(&advice::problem(error))) "." })
            }
            State::Expired if session.approval_timed_out() => {
                trouble(verdict, html! { "It was not approved in time, and nothing was paid." })
            }
            State::Expired if session.has_failed() => trouble(
                ("Expired unpaid", "bad"),
                html! {
                    @if session.attempts > 0 { "It was signed, and its transaction never landed." }
                    @else if session.approval.is_some() { "It was approved, and expired before it was signed." }
                    @else { "It fell due, and expired before it was signed." }
                    " Nothing was paid."
                },
            ),
            State::Cancelled => calm(html! { "It was cancelled, and nothing was paid." }),
            _ => calm(html! { "It has ended, and nothing was paid." }),
        }
    }

    /// The cause, and the next step if there is one.
    pub(super) fn explained(&self) -> Markup {
        html! {
            p { (self.cause) }
            @if let Some(step) = &self.next_step { (step) }
        }
    }
}

/// A payment that nothing may sign just now.
fn held_up(session: &Session, viewer: &Viewer, operator: &Operator) -> Option<Situation> {
    let expiry = html! { " It expires in " (span(session.expires_at.since(viewer.now))) "." };
    if viewer.freezes.iter().any(|it| it.stops(&session.agent)) {
        return Some(Situation {
            verdict: ("Frozen", "warn"),
            cause: html! { "It waits for the freeze to be lifted." (expiry) },
            next_step: Some(next_step(
                "Lift the freeze once it is safe, or cancel the payment.",
                &[],
            )),
        });
    }
    let error = viewer.obstacle.as_ref().filter(|_| operator.governs(session))?;
    Some(Situation {
        verdict: ("Blocked", "bad"),
        cause: html! { "It cannot be signed. " (prose(&advice::problem(error))) "." (expiry) },
        next_step: Some(next_step(advice::fix(error), &[])),
    })
}

/// Advice, with the arguments of each `bursar` command that it leads up to.
pub(super) fn next_step(advice: &str, commands: &[String]) -> Markup {
    html! {
        p { strong { "Next:" } " " (prose(advice)) }
        @for command in commands { p { code.address { "bursar " (text(command)) } } }
    }
}
