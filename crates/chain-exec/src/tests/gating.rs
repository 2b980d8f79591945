use std::collections::BTreeMap;

use super::*;
use crate::{Gate, GatedTool, Pinned};

/// Offers `clerk` everything and other agents what starts with `open`, and admits no `idler`.
/// A `waiter` never gets a verdict.
struct Office;

#[async_trait::async_trait]
impl Gate for Office {
    fn offers(&self, agent: &str, tool_id: &str) -> bool {
        matches!(agent, "clerk" | "idler" | "waiter") || tool_id.starts_with("open")
    }

    async fn admit(&self, agent: &str, tool: GatedTool<'_>) -> Result<()> {
        if agent == "waiter" {
            std::future::pending::<()>().await;
        }
        let refusal = ToolChainError::new(ErrorCode::PermissionDenied, tool.id());
        (agent != "idler").then_some(()).ok_or(refusal)
    }
}

fn office(files: &[(&str, &str)]) -> Toolbox {
    load_into(builder().gate(Arc::new(Office)), files)
}

#[tokio::test]
async fn the_gate_sees_through_aliases_and_the_primitive_hears_of_a_refusal() {
    let (toolbox, parcel) = (office(&[]), json!({"weight": "1", "address": "here"}));

    toolbox.call("mail.send", parcel.clone(), Caller::new("clerk")).await.unwrap();
    let refusal =
        toolbox.call("mail.send", parcel.clone(), Caller::new("idler")).await.unwrap_err();
    assert_eq!((refusal.message.as_str(), &refusal.details["saw"]), ("send", &parcel));
}

#[tokio::test]
async fn a_tool_that_is_not_offered_is_like_one_that_does_not_exist() {
    let toolbox = office(&[
        ("broken.yaml", "executor_id: nothing"),
        ("open_stem.yaml", "tool_id: secret\nexecutor_id: nothing"),
        ("private.yaml", "executor_id: echo\naliases: [open_alias]"),
    ]);
    let empty = Toolbox::builder().build();

    assert_eq!((toolbox.list("clerk").len(), names(&toolbox).len()), (2, 0));
    for name in ["send", "mail.send", "sent", "broken", "open_stem", "secret", "open_alias"] {
        let [hidden, missing] = [&toolbox, &empty].map(async |toolbox| {
            let mut error = call(toolbox, name, json!({})).await.unwrap_err();
            error.request_id = None;
            json!(error)
        });
        assert_eq!(hidden.await, missing.await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_gets_no_verdict_in_time_does_not_start() {
    let toolbox = office(&[("echoing.yaml", "executor_id: echo")]);
    let error = toolbox.call("echoing", json!({}), Caller::new("waiter")).await.unwrap_err();

    assert_eq!((error.code, error.effect), (ErrorCode::Timeout, errors_core::Effect::None));
    assert!(error.message.starts_with("`echoing` was not started"), "{}", error.message);
}

#[tokio::test]
async fn a_base_need_not_be_offered() {
    let toolbox = office(&[("open.yaml", "executor_id: send\nconfig: {address: home}")]);
    assert_eq!(call(&toolbox, "open", json!({"weight": "1"})).await.unwrap()["address"], "home");
}

#[tokio::test]
async fn pinned_manifests_serve_in_place_of_the_folders() {
    let echo = "executor_id: echo\nconfig: {command: ls}".to_owned();
    let texts = [".ai/tools/a.yaml", "user:b.yaml"].map(|name| (name.to_owned(), echo.clone()));
    let pinned = Pinned::new(BTreeMap::from(texts)).restrict_programs(["b".to_owned()]);
    let toolbox = load_into(builder().pinned(move || Some(pinned.clone())), &[("c.yaml", &echo)]);

    assert_eq!(names(&toolbox), ["send", "b"]);
    fails(&toolbox, "a", json!({}), json!({"/code": "PERMISSION_DENIED"})).await;
    fails(&toolbox, "c", json!({}), json!({"/code": "TOOL_NOT_FOUND"})).await;
}
