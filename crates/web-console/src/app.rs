//! The web app: its routes, and what its pages share.

mod approvals;
mod attention;
mod fields;
mod guard;
mod history;
mod latest;
mod layout;
mod overview;
mod probes;
mod problem;
mod runs;
mod scope;
mod show;
mod sign_in;
mod situation;
mod statement;
mod viewer;

use std::sync::Arc;

use axum::http::header::CONTENT_TYPE;
use axum::response::Redirect;
use axum::routing::{MethodRouter, get, post};
use axum::{Router, middleware};
use listener::HostName;
use payments::Operator;
use tokio::sync::Semaphore;

use self::problem::Problem;

/// So that a flood of made-up tokens cannot crowd payments out of the ledger that they share.
const LOOKUPS_AT_ONCE: usize = 2;

/// How many agents' names a form offers.
const MOST_AGENTS: usize = 200;

struct App {
    operator: Operator,
    hosts: Vec<HostName>,
    lookups: Semaphore,
    probes: probes::Probes,
    totals: history::Totals,
}

type Shared = Arc<App>;
type Answer<T = maud::Markup> = Result<T, Problem>;

/// A handler that shows a payment takes a `Viewer`, and one that changes anything takes a `Posted`.
pub(crate) fn routes(operator: Operator, hosts: Vec<HostName>) -> Router {
    let lookups = Semaphore::new(LOOKUPS_AT_ONCE);
    let app = Arc::new(App {
        operator,
        hosts,
        lookups,
        probes: probes::Probes::default(),
        totals: history::Totals::default(),
    });
    let pages = Router::new()
        .route("/", get(overview::page))
        .route("/freeze", post(overview::freeze))
        .route("/unfreeze", post(overview::unfreeze))
        .route("/attention", get(attention::page))
        .route("/approvals", get(approvals::queue))
        .route("/approvals/{token}", get(approvals::review_one))
        .route("/review", get(approvals::review_selection))
        .route("/approve", post(approvals::approve))
        .route("/reject", post(approvals::reject))
        .route("/payments", get(history::list))
        .route("/payments.csv", get(history::export))
        .route("/payments/{id}", get(history::detail))
        .route("/cancel", post(history::cancel))
        .route("/runs/{id}", get(runs::page).post(runs::decide))
        .route("/statement", get(statement::page))
        .route("/statement.csv", get(statement::export))
        .route("/sign-in", get(sign_in::page).post(sign_in::sign_in))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/assets/console.css", asset("text/css", include_str!("../assets/console.css")))
        .route("/assets/console.js", asset("text/javascript", include_str!("../assets/console.js")))
        .route("/assets/mark.svg", asset("image/svg+xml", include_str!("../assets/mark.svg")))
        // A form's address, from the browser's history or a reload.
        .method_not_allowed_fallback(async || Redirect::to("/approvals"))
        .fallback(async || Problem::not_found("There is no page at this address."))
        .layer(middleware::from_fn_with_state(Arc::clone(&app), guard::guard))
        .with_state(app);
    // Around the router, since it changes the address that is routed by.
    Router::new().fallback_service(pages).layer(middleware::from_fn(scope::enter))
}

fn asset(kind: &'static str, text: &'static str) -> MethodRouter<Shared> {
    get(async move || ([(CONTENT_TYPE, format!("{kind}; charset=utf-8"))], text))
}
