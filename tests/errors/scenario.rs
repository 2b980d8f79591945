//! One way to make an error, and all that must be true of it.

use std::thread;

use errors_core::ErrorCode;
use serde_json::{Value, json};
use tests::Json;

use crate::following::{End, follow};
use crate::scene::Scene;

pub(crate) struct Scenario {
    pub(crate) code: ErrorCode,
    pub(crate) when: &'static str,
    provoke: fn(&mut Scene) -> Value,
    expected: Vec<Value>,
    transactions: u64,
    end: Option<End>,
}

impl Scenario {
    /// `provoke` returns the error. Unless [`Self::has`] says otherwise it has the catalogue's
    /// category and retry advice, and no effect.
    pub(crate) fn new(
        code: ErrorCode,
        when: &'static str,
        (chain, config_path): (&[&str], Option<&str>),
        provoke: fn(&mut Scene) -> Value,
    ) -> Self {
        let place = json!({"chain": chain, "failed_at": {"config_path": config_path}});
        Self { code, when, provoke, expected: vec![place], transactions: 0, end: None }
    }

    /// More fields of the error, at any depth.
    pub(crate) fn has(mut self, fields: Value) -> Self {
        self.expected.push(fields);
        self
    }

    /// How many transactions reach the cluster on the way. By default, none.
    pub(crate) fn lands(self, transactions: u64) -> Self {
        Self { transactions, ..self }
    }

    /// Where its advice leads. By default, to success if it is retryable, and otherwise to a stop.
    pub(crate) fn ends(self, end: End) -> Self {
        Self { end: Some(end), ..self }
    }

    pub(crate) fn name(&self) -> String {
        format!("{} when {}", self.code.as_str(), self.when)
    }

    /// Runs on a thread of its own, so that a failed assertion is printed under its name.
    pub(crate) fn passes(&self) -> bool {
        thread::scope(|scope| {
            let thread = thread::Builder::new().name(self.name());
            thread.spawn_scoped(scope, || self.check()).unwrap().join().is_ok()
        })
    }

    /// The harness has checked the shape of each answer by the time it is returned.
    fn check(&self) {
        let mut scene = Scene::new();
        let error = (self.provoke)(&mut scene);

        let entry = self.code.explain();
        let usual = json!({
            "code": self.code,
            "category": entry.category,
            "retryable": entry.retryable,
            "effect": "none",
        });
        for (field, usual) in usual.as_object().unwrap() {
            if self.expected.iter().all(|fields| fields.get(field).is_none()) {
                error.assert_has(json!({field: usual}));
            }
        }
        self.expected.iter().for_each(|fields| error.assert_has(fields.clone()));
        for detail in entry.details {
            assert!(error["details"].get(detail).is_some(), "no `{detail}` in {error:#}");
        }

        assert_eq!(scene.node.transactions(), self.transactions, "transactions after {error:#}");

        let usual = if error["retryable"] == true { End::Success } else { End::Stop };
        assert_eq!(follow(&mut scene, error.clone()), self.end.unwrap_or(usual), "after {error:#}");
        scene.stop();
        let most = if usual == End::Stop { self.transactions } else { 1 };
        assert!(scene.node.transactions() <= most, "advice has paid again: {error:#}");
        scene.assert_nothing_leaked();
        assert!(scene.log.contains(error["request_id"].text()), "not in the log: {error:#}");
    }
}
