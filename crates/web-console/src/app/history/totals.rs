//! The count and the totals of a list, over all its pages.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use maud::{Markup, html};
use payments::{Operator, Selection, Subtotal};
use tokio::sync::Mutex;

use crate::app::latest::Latest;
use crate::app::show::{counted, grouped, prose, standing, sums};

/// Each has to be read, so more would take seconds.
const MOST_ADDED: usize = 50_000;
const MOST_LISTS: usize = 16;

type Sum = Arc<Latest<Option<Vec<Subtotal>>>>;

/// Those of the lists that were last looked at, by their query.
#[derive(Default)]
pub(in crate::app) struct Totals(Mutex<VecDeque<(String, Sum)>>);

impl Totals {
    pub(super) async fn of(
        &self,
        operator: &Operator,
        query: String,
        selection: &Selection,
    ) -> Markup {
        let (operator, selection) = (operator.clone(), selection.clone());
        let add_up = async move { operator.subtotals(&selection, MOST_ADDED).await };
        let content = match self.latest(query).await.get(Duration::ZERO, add_up).await {
            None => html! { span.muted { "Adding up…" } },
            Some(Err(error)) => prose(&error.message),
            Some(Ok(None)) => html! {
                "More than " (grouped(&MOST_ADDED.to_string())) " payments. Choose fewer days to see their total."
            },
            Some(Ok(Some(subtotals))) => html! {
                strong { (counted(subtotals.iter().map(|it| it.count).sum(), "payment")) }
                @for Subtotal { status, count, amounts, .. } in &subtotals {
                    " " span { span.muted { (standing(*status).0) ": " } (grouped(&count.to_string())) " for " (sums(amounts)) }
                }
            },
        };
        html! { p #totals .totals { (content) } }
    }

    async fn latest(&self, query: String) -> Sum {
        let mut lists = self.0.lock().await;
        let known = lists.iter().position(|it| it.0 == query).and_then(|place| lists.remove(place));
        let (query, sum) = known.unwrap_or((query, Sum::default()));
        lists.push_front((query, Arc::clone(&sum)));
        lists.truncate(MOST_LISTS);
        sum
    }
}
