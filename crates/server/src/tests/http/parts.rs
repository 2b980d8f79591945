//! The authenticator and the tool, which a test steers.

use super::*;

pub(super) struct Tokens {
    pub(super) agents: Mutex<HashMap<&'static str, &'static str>>,
    pub(super) is_down: AtomicBool,
    pub(super) lookups: watch::Sender<usize>,
}

#[async_trait]
impl Authenticator for Tokens {
    async fn agent_of(&self, token: &str) -> errors_core::Result<Option<String>> {
        self.lookups.send_modify(|count| *count += 1);
        if self.is_down.load(Ordering::SeqCst) {
            return Err(ToolChainError::new(ErrorCode::StorageError, "injected"));
        }
        Ok(self.agents.lock().unwrap().get(token).map(|&agent| agent.to_owned()))
    }
}

/// Spends until it is released, and notes what happens to it.
pub(super) struct Held {
    pub(super) release: Semaphore,
    pub(super) events: watch::Sender<Vec<&'static str>>,
}

#[async_trait]
impl Primitive for Held {
    fn id(&self) -> &str {
        "held"
    }

    fn spends(&self) -> bool {
        true
    }

    async fn run(&self, config: Value, call: &CallContext) -> errors_core::Result<Value> {
        let note = |event| self.events.send_modify(|events| events.push(event));
        if config["wait"] == true {
            note("started");
            let cancelled = async {
                call.cancellation().cancelled().await;
                note("cancelled");
                std::future::pending().await
            };
            tokio::select! {
                biased;
                () = cancelled => {}
                permit = self.release.acquire() => permit.unwrap().forget(),
            }
            note("finished");
        }
        let padding = " ".repeat(config["bytes"].as_u64().unwrap().try_into().unwrap());
        Ok(json!({"agent": call.agent(), "padding": padding}))
    }
}

pub(super) const HOLD: &str = "
executor_id: held
config: {wait: '{wait}', bytes: '{bytes}'}
parameters:
  - {name: wait, type: boolean, default: false}
  - {name: bytes, type: integer, default: 0}
";
