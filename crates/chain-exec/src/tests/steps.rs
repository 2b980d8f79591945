//! Steps with nothing but a journal in memory, and a primitive that waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Map, Value, json};

use crate::{
    CallContext, Caller, Completion, Draft, MemoryJournal, Primitive, Toolbox, async_trait,
};

const JOB: &str = "
executor_id: steps
config:
  steps: [{id: first, tool: count}, {id: gate, tool: door}, {id: last, tool: count}]
  result: ['{steps.first}', '{steps.last}']
";

#[derive(Default)]
struct Counter {
    count: AtomicU32,
    is_open: AtomicBool,
}

#[async_trait]
impl Primitive for Counter {
    fn id(&self) -> &str {
        "counter"
    }

    async fn run(&self, config: Value, _: &CallContext) -> errors_core::Result<Value> {
        Ok(match config["door"] == true {
            true => self.is_open.load(SeqCst).into(),
            false => (self.count.fetch_add(1, SeqCst) + 1).into(),
        })
    }

    fn completion(&self, _: Draft<'_>, result: &Value) -> Completion {
        let waiting =
            || Completion::Waiting(Map::from_iter([("status".to_owned(), "shut".into())]));
        if *result == false { waiting() } else { Completion::Done }
    }
}

#[tokio::test]
async fn a_run_that_waits_is_finished_without_its_caller_and_no_step_is_taken_twice() {
    let counter = Arc::new(Counter::default());
    let toolbox = (Toolbox::builder().primitive(counter.clone()))
        .steps(Arc::new(MemoryJournal::default()))
        .builtin("count.yaml", "executor_id: counter")
        .builtin("door.yaml", "{executor_id: counter, config: {door: true}}")
        .builtin("job.yaml", JOB)
        .build();
    let call = || toolbox.call("job", json!({"idempotency_key": "k"}), Caller::new("a"));

    for _ in 0..2 {
        assert_eq!(call().await.unwrap()["status"], "shut");
    }
    counter.is_open.store(true, SeqCst);
    let last_step = async {
        while counter.count.load(SeqCst) < 2 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        () = toolbox.finish_runs() => panic!("it ended"),
        () = last_step => {}
    }

    assert_eq!(call().await.unwrap()["result"], json!([1, 2]));
    assert_eq!(counter.count.load(SeqCst), 2);
}
