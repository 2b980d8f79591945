//! What `bursar check` finds in steps.

use super::*;

#[test]
fn each_mistake_keeps_the_tool_from_loading_and_is_shown_on_its_line() {
    let shop = Shop::new();
    for (right, wrong, line, words) in [
        ("tool: notify", "tool: notfy", 8, "did you mean `notify`"),
        ("tool: notify", "tool: order", 8, "a cycle: `order` → `order`"),
        ("tool: notify", "tool: http_client", 8, "it is a primitive"),
        ("tool: notify", "tool: \"{part}\"", 8, "with no placeholder"),
        ("steps.quote.body", "steps.tell.body", 7, "has not run yet"),
        ("steps.quote.body", "steps.qoute.body", 7, "did you mean `quote`"),
        ("{steps.pay.amount}", "{pay.amount}", 8, "is no placeholder"),
        ("{steps.pay.amount}", "{item}", 8, "only for a step that has `for_each`"),
        ("id: tell", "id: pay", 8, "another step's id"),
        ("{text:", "{txt:", 8, "is not an argument of `notify`"),
        (", recipient: vendor@example.com", "", 7, "must give `recipient`"),
        ("id: pay,", "id: pay, when: false,", 7, "has no effect"),
        ("id: pay,", "id: pay, if: \"{part} < 5\",", 7, "or a comparison"),
        ("id: pay,", "id: pay, if: null,", 7, "or a comparison"),
        ("id: pay,", "id: pay, for_each: [1], max_items: 5000,", 7, "from 1 to 1000"),
        ("timeout: 20", "result: {status: 1}", 4, "part of every run's result"),
        (
            "description: Order a part at today's price",
            "annotations: {read_only: true}",
            1,
            "not true of all",
        ),
    ] {
        shop.project.configure("tools/order.yaml", &ORDER.replace(right, wrong));
        shop.project
            .bursar()
            .run(&["check"])
            .exits(1)
            .says(&[words, &format!("order.yaml:{line}:")]);
        assert_eq!(shop.project.call("order", order()).failure()["effect"], "none", "{wrong}");
    }
    assert!(shop.upstream.requests().is_empty());
}

#[test]
fn a_cycle_through_other_tools_is_named_in_full() {
    let project = Project::new();
    for (name, next) in [("a", "b"), ("b", "c"), ("c", "a")] {
        let manifest =
            json!({"executor_id": "steps", "config": {"steps": [{"id": "next", "tool": next}]}});
        project.configure(&format!("tools/{name}.yaml"), &manifest.to_string());
    }
    project.bursar().run(&["check"]).exits(1).says(&["`a` → `b` → `c` → `a`", "3 errors"]);
}
