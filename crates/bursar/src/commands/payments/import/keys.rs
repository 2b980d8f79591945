//! The idempotency keys of a file's rows.
//!
//! A row's key comes from what it pays, and not from its place or its file. So a row that is paid
//! stays paid when others are corrected, added or moved.

use std::collections::{HashMap, HashSet};

use errors_core::Result;
use ledger::{Agent, IdempotencyKey, Session};
use payments::Resources;
use policy::Policy;
use runtime::wiring::App;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::sheet::{Row, Sheet};

/// The keys of the run with this name.
#[derive(Clone, Copy)]
pub(super) struct Keys<'a>(pub(super) &'a str);

impl Keys<'_> {
    /// Keys are stored, so how they are made never changes.
    pub(super) fn of(self, parts: &Value) -> String {
        format!("{}:{}", self.0, hex::encode(&Sha256::digest(parts.to_string())[..12]))
    }

    /// Gives a key to each row that has none.
    pub(super) fn assign(self, sheet: &mut Sheet) {
        let mut seen = HashMap::<String, u32>::new();
        for Row { payment, .. } in &mut sheet.rows {
            let parts =
                parts(payment, payment["recipient"].as_str(), payment["reference"].as_str());
            let times = seen.entry(parts.to_string()).and_modify(|times| *times += 1).or_insert(1);
            if payment["idempotency_key"].is_null() {
                payment["idempotency_key"] = self.of(&json!([parts, times])).into();
            }
        }
    }

    /// Refuses each row that was imported under another key: by another agent, without its
    /// reference, or with its recipient written in another way.
    pub(super) async fn refuse_repeats(
        self,
        sheet: &mut Sheet,
        app: &App,
        agent: &Agent,
    ) -> Result<()> {
        let policy = app.resources.policy().ok();
        let alike = Vec::from_iter(sheet.rows.iter().map(|it| self.alike(it, policy.as_deref())));
        let found = app.payments.operator().rows_by_key(alike.concat()).await?;
        let own = HashSet::<_>::from_iter(sheet.rows.iter().map(own_key));
        let (mut ours, mut others) = (HashSet::new(), HashMap::new());
        for (key, session) in found.iter().filter_map(|it| Some((it.key.as_ref()?, it))) {
            if session.agent == *agent && own.contains(key) {
                ours.insert(key);
            } else {
                others.insert(key, session);
            }
        }
        for (row, keys) in sheet.rows.iter_mut().zip(&alike) {
            let earlier = keys.iter().find_map(|key| others.get(key));
            if let Some(earlier) = earlier.filter(|_| !ours.contains(&own_key(row))) {
                row.refuse(repeats(earlier));
            }
        }
        Ok(())
    }

    /// Its own key, and those that it would have if it were written otherwise.
    fn alike(self, row: &Row, policy: Option<&Policy>) -> Vec<IdempotencyKey> {
        let payment = &row.payment;
        let mut names = Vec::from_iter(payment["recipient"].as_str().map(str::to_owned));
        if let Some((policy, name)) = policy.zip(names.first())
            && let Ok(address) = policy.resolve(name)
        {
            names.extend(
                policy.contacts_at(address).map(str::to_owned).chain([address.to_string()]),
            );
        }
        let spellings = names.iter().flat_map(|name| {
            [payment["reference"].as_str(), None].map(|it| parts(payment, Some(name), it))
        });
        let keys = spellings.map(|parts| IdempotencyKey::new(self.of(&json!([parts, 1]))));
        HashSet::<_>::from_iter(keys.chain([own_key(row)])).into_iter().collect()
    }
}

fn own_key(row: &Row) -> IdempotencyKey {
    IdempotencyKey::new(row.payment["idempotency_key"].as_str().unwrap_or_default())
}

fn parts(payment: &Value, recipient: Option<&str>, reference: Option<&str>) -> Value {
    let [recipient, reference] = [recipient, reference].map(|it| it.map(str::to_lowercase));
    json!([recipient, payment["amount"], reference, payment["memo"]])
}

fn repeats(Session { id, agent, created_at, .. }: &Session) -> String {
    format!(
        "It may repeat {id}, which the agent `{agent}` imported at {}; if it is owed again, add --allow-duplicate",
        created_at.to_rfc3339()
    )
}
