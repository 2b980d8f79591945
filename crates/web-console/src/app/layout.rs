//! The frame around every page.

use maud::{DOCTYPE, Markup, html};
use payments::advice;
use policy::Approver;

use super::show::{ago, prose, text};
use super::viewer::Viewer;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tab {
    Overview,
    Approvals,
    Payments,
    Statement,
}

const TABS: [(Tab, &str, &str); 4] = [
    (Tab::Overview, "/", "Overview"),
    (Tab::Approvals, "/approvals", "Approvals"),
    (Tab::Payments, "/payments", "Payments"),
    (Tab::Statement, "/statement", "Statement"),
];

/// A page of the app. The script keeps `#page` up to date from the page's own address.
pub(super) fn page(viewer: &Viewer, tab: Tab, title: &str, content: &Markup) -> Markup {
    let waiting = (viewer.waiting > 0).then(|| format!("({}) ", viewer.waiting));
    let head = html! {
        title { (waiting.unwrap_or_default()) (title) " · Bursar" }
        // A statement reads each of its transactions from the cluster.
        @if tab != Tab::Statement { script type="module" src="/assets/console.js" {} }
    };
    let body = html! {
        a.skip href="#main" { "Skip to the content" }
        div #page {
            (masthead(viewer, tab))
            main #main tabindex="-1" { (notices(viewer)) (content) }
            footer { "Times are in " (viewer.calendar.zone()) ". Wallet " code { (viewer.owner.wallet) } }
        }
        p #offline .toast role="status" hidden { "Bursar does not answer. This page may be out of date." }
    };
    document(&head, &body)
}

/// A page that stands alone, and may send the browser on to `forward` at once.
pub(super) fn lone(title: &str, forward: Option<&str>, content: &Markup) -> Markup {
    let head = html! {
        title { (title) " · Bursar" }
        @if let Some(path) = forward { meta http-equiv="refresh" content={ "0; url=" (path) }; }
    };
    document(&head, &html! { main.lone { (brand()) div.card.stack { h1 { (title) } (content) } } })
}

pub(super) fn heading(title: &str, about: &Markup, actions: &Markup) -> Markup {
    html! { div #heading .heading { div { h1 { (title) } p.muted { (about) } } (actions) } }
}

pub(super) fn panel(id: &str, title: &str, aside: &Markup, content: &Markup) -> Markup {
    html! {
        section.card id=(id) aria-label=(title) {
            header { h2 { (title) } div.muted.small { (aside) } }
            (content)
        }
    }
}

pub(super) fn empty(title: &str, advice: &Markup) -> Markup {
    html! { div.empty { strong { (title) } p.muted { (advice) } } }
}

fn document(head: &Markup, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                link rel="icon" href="/assets/mark.svg";
                link rel="stylesheet" href="/assets/console.css";
                (head)
            }
            body { (body) }
        }
    }
}

fn brand() -> Markup {
    html! { a.brand href="/" { img src="/assets/mark.svg" alt="" width="24" height="24"; "Bursar" } }
}

fn masthead(viewer: &Viewer, current: Tab) -> Markup {
    html! {
        header.masthead { div {
            (brand())
            span.network title="The network" { (viewer.owner.network) }
            nav aria-label="Pages" {
                @for (tab, path, name) in TABS {
                    a href=(path) aria-current=[(tab == current).then_some("page")] {
                        (name)
                        @if tab == Tab::Approvals && viewer.waiting > 0 {
                            " " span.count { (viewer.waiting) }
                        }
                    }
                }
            }
            form.who method="post" action="/sign-out" {
                (viewer.proof())
                span.muted { (text(viewer.actor.name.as_str())) }
                button.quiet { "Sign out" }
            }
        } }
    }
}

/// What holds for every page.
fn notices(viewer: &Viewer) -> Markup {
    html! {
        @if let Some(error) = &viewer.obstacle {
            p #obstacle .notice.bad role="status" {
                strong { "No payment can be signed." }
                " " (prose(&advice::problem(error))) ". " (prose(advice::fix(error)))
            }
        }
        @if let Some(policy) = viewer.policy.as_ref().filter(|_| !viewer.may_decide()) {
            @let named = Vec::from_iter(policy.approvers().into_iter().map(Approver::as_str));
            p #onlooker .notice.warn {
                "The policy does not name " strong { (text(viewer.actor.name.as_str())) }
                " as an approver, so you can look and freeze, but not approve. It names "
                (text(&named.join(", "))) "."
            }
        }
        @for freeze in &viewer.freezes {
            p.notice.bad role="status" {
                strong {
                    @match &freeze.agent {
                        Some(agent) => { "Payments by " (text(agent.as_str())) " are frozen." }
                        None => "All payments are frozen.",
                    }
                }
                " " (text(freeze.by.name.as_str())) " froze them " (ago(freeze.at, viewer.now)) ". "
                @if viewer.may_decide() { a href="/?lift=1#freeze" { "Lift the freeze" } }
            }
        }
    }
}
