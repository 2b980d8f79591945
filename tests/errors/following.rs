//! Doing as an error says, to see that it leads to success or to a stop that is real.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use tests::Json;

use crate::scene::Scene;

const MOST_STEPS: usize = 4;
/// A longer pause is cut short, and then need only still be running.
const LONGEST_PAUSE: u64 = 2;
const TIME_TO_SETTLE: Duration = Duration::from_secs(60);

/// Where advice has led.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    Success,
    /// To a pause that is longer than a test can wait.
    Waiting,
    Stop,
}

/// A passing fault is taken away before the first step that an error calls for.
pub(crate) fn follow(scene: &mut Scene, mut error: Value) -> End {
    if error["retryable"] == true {
        scene.heal();
    }
    for _ in 0..MOST_STEPS {
        if error["retryable"] == false {
            check_stop(scene, &error);
            return End::Stop;
        }
        let pause = error["details"]["retry_after"].as_u64().unwrap_or(0);
        thread::sleep(Duration::from_secs(pause.min(LONGEST_PAUSE)));
        let (tool, arguments) = next(&error).unwrap_or_else(|| scene.last_call());
        let answer = scene.client().call(&tool, arguments);
        if answer.is_success() {
            see_through(scene, answer.result());
            return End::Success;
        }
        error = answer.failure();
        if pause > LONGEST_PAUSE {
            let left = error["details"]["retry_after"].as_u64();
            assert!(left.is_some_and(|left| left < pause), "a pause of {pause} s led to {error:#}");
            return End::Waiting;
        }
    }
    panic!("advice leads nowhere: {error:#}");
}

/// A repeat really is of no use, and the call that shows the state works.
fn check_stop(scene: &mut Scene, error: &Value) {
    if let Some((tool, arguments)) = next(error) {
        scene.client().call(&tool, arguments).result();
    }
    if error["effect"] == "none" && error["code"] != "TOOL_NOT_FOUND" {
        let (tool, arguments) = scene.last_call();
        let again = scene.client().call(&tool, arguments).failure();
        assert_eq!(again["retryable"], false, "{error:#} then {again:#}");
    }
}

/// Follows a payment that is under way to its end.
fn see_through(scene: &mut Scene, mut result: Value) {
    let give_up = Instant::now() + TIME_TO_SETTLE;
    while result["status"] == "submitted" {
        assert!(Instant::now() < give_up, "it never ends: {result:#}");
        thread::sleep(Duration::from_millis(200));
        let (tool, arguments) = next(&result).expect("a call that follows it");
        result = scene.client().call(&tool, arguments).result();
    }
}

fn next(holder: &Value) -> Option<(String, Value)> {
    holder.get("next").map(|next| (next["tool"].text().to_owned(), next["arguments"].clone()))
}
