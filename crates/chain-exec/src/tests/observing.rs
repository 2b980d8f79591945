use std::sync::Mutex;
use std::time::Duration;

use super::*;
use crate::{EndedCall, Observer};

#[derive(Default)]
struct Diary(Mutex<Vec<String>>);

impl Observer for Diary {
    fn call_ended(&self, call: EndedCall<'_>) {
        let outcome = call.error.map_or("ok", |error| error.code.as_str());
        self.0.lock().unwrap().push(format!("{} {outcome}", call.tool.unwrap_or("?")));
    }
}

/// Spends, and takes far longer than its deadline.
struct Laggard;

#[async_trait]
impl Primitive for Laggard {
    fn id(&self) -> &str {
        "laggard"
    }

    fn spends(&self) -> bool {
        true
    }

    async fn run(&self, config: Value, _: &CallContext) -> Result<Value> {
        tokio::time::sleep(Duration::from_hours(24)).await;
        Ok(config)
    }
}

#[tokio::test]
async fn calls_are_observed_by_the_id_of_their_tool_and_never_by_a_made_up_name() {
    let diary = Arc::new(Diary::default());
    let toolbox = load_into(builder().observer(diary.clone()), &[("broken.yaml", "{")]);

    call(&toolbox, "mail.send", json!({"weight": "1", "address": "here"})).await.unwrap();
    call(&toolbox, "send", json!({"weight": "heavy", "address": "here"})).await.unwrap_err();
    let broken = call(&toolbox, "broken", json!({})).await.unwrap_err();
    call(&toolbox, "made_up", json!({})).await.unwrap_err();

    let broken = format!("broken {}", broken.code);
    let expected = ["send ok", "send POLICY_VIOLATION", &broken, "? TOOL_NOT_FOUND"];
    assert_eq!(*diary.0.lock().unwrap(), expected);
}

#[tokio::test(start_paused = true)]
async fn work_that_outlasts_its_call_is_observed_once_as_its_caller_saw_it() {
    let diary = Arc::new(Diary::default());
    let builder = builder().primitive(Arc::new(Laggard)).observer(diary.clone());
    let toolbox = load_into(builder, &[("slow.yaml", "executor_id: laggard")]);

    let error = call(&toolbox, "slow", json!({})).await.unwrap_err();
    toolbox.drain().await;
    assert_eq!(*diary.0.lock().unwrap(), [format!("slow {}", error.code)]);
}
