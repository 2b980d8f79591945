//! Turns a library's own error into one that a model can act on, with no secret in it.
//!
//! Run it with `cargo run --package errors-core --example explain`.

#![expect(clippy::print_stdout, reason = "an example shows its results")]

use errors_core::{Effect, Envelope, ErrorCode, NextCall, Redactor, ToolChainError};
use serde_json::{Value, json};

const API_KEY: &str = "k3y-0f-the-printer";

/// What the code nearest the wire knows.
struct NoAnswer {
    url: String,
    order: u32,
}

/// Converted once, at the boundary, where it is still known that the request left.
impl From<NoAnswer> for ToolChainError {
    fn from(NoAnswer { url, order }: NoAnswer) -> Self {
        Self::new(ErrorCode::Timeout, format!("No answer from {url}"))
            .with_detail("timeout_ms", 5000)
            .with_effect(Effect::Unknown)
            .with_hint("The order may have been placed. Make the call in `next` to find out.")
            .with_next(NextCall::new("order_status", json!({"order": order})))
            .in_file("tools/print.yaml", Some(3))
    }
}

fn send(order: u32) -> Result<Value, NoAnswer> {
    Err(NoAnswer { url: format!("https://print.example/orders?key={API_KEY}"), order })
}

fn place_order(order: u32) -> errors_core::Result<Value> {
    Ok(send(order)?)
}

fn main() -> Result<(), serde_json::Error> {
    let mut redactor = Redactor::new();
    redactor.add_secret(API_KEY);

    let mut outcome = place_order(17);
    if let Err(error) = &mut outcome {
        redactor.scrub_error(error);
    }
    let sent = serde_json::to_string(&Envelope::new(outcome, 1_800_000_000_000))?;

    // The other side reads the same error back, and decides by its fields.
    if let Err(error) = serde_json::from_str::<Envelope>(&sent)?.into_result() {
        println!("{error:#}");
        match (error.effect, &error.next) {
            (Effect::None, _) if error.retryable => println!("Call again"),
            (_, Some(next)) => println!("Call {} with {}", next.tool, next.arguments),
            (_, None) => println!("Ask a person"),
        }
    }
    Ok(())
}
