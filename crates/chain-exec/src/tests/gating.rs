use std::collections::BTreeMap;

use super::*;
use crate::{Gate, GatedTool, Pinned};

/// Keeps `send` from every agent but `clerk`.
struct OnlyClerk;

impl Gate for OnlyClerk {
    fn offers(&self, agent: &str, tool: GatedTool<'_>) -> bool {
        agent == "clerk" || tool.id() != "send"
    }

    fn admit(&self, agent: &str, tool: GatedTool<'_>) -> Result<()> {
        let refusal = ToolChainError::new(ErrorCode::PermissionDenied, "Not yours");
        self.offers(agent, tool).then_some(()).ok_or(refusal)
    }
}

#[tokio::test]
async fn the_gate_sees_through_aliases_and_the_primitive_hears_of_a_refusal() {
    let toolbox = builder().gate(Arc::new(OnlyClerk)).build();
    let parcel = json!({"weight": "1", "address": "here"});

    assert_eq!((toolbox.list("clerk").len(), names(&toolbox).len()), (1, 0));
    toolbox.call("mail.send", parcel.clone(), Caller::new("clerk")).await.unwrap();
    let refused = json!({"/code": "PERMISSION_DENIED", "/details/saw": parcel});
    fails(&toolbox, "mail.send", parcel, refused).await;
    fails(&toolbox, "sent", json!({}), json!({"/details/nearest": []})).await;
}

#[tokio::test]
async fn pinned_manifests_serve_in_place_of_the_folders() {
    let echo = "executor_id: echo".to_owned();
    let texts = [".ai/tools/a.yaml", "user:b.yaml"].map(|name| (name.to_owned(), echo.clone()));
    let pinned = Pinned::new(BTreeMap::from(texts)).restrict("echo", ["b".to_owned()]);
    let toolbox = load_into(builder().pinned(move || Some(pinned.clone())), &[("c.yaml", &echo)]);

    assert_eq!(names(&toolbox), ["send", "b"]);
    fails(&toolbox, "a", json!({}), json!({"/code": "PERMISSION_DENIED"})).await;
    fails(&toolbox, "c", json!({}), json!({"/code": "TOOL_NOT_FOUND"})).await;
}
