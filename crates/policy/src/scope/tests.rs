use super::*;

#[test]
fn patterns_overlap_only_if_a_name_can_fit_both() {
    for (one, other, expected) in [
        ("api.example.com", "api.example.com", true),
        ("api.example.com", "*.example.com", true),
        ("api.*", "*.example.com", true),
        ("bot-?", "bot*", true),
        ("*.exmaple.com", "*.example.com", false),
        ("reserch-*", "research-*", false),
        ("example.com", "*.example.com", false),
    ] {
        assert_eq!([may_overlap(one, other), may_overlap(other, one)], [expected; 2], "{one}");
    }
}

#[test]
fn both_routes_of_a_transfer_share_a_budget() {
    let through = |tool: &str| Subject {
        tools: vec![tool.to_owned(), "payment".to_owned()],
        ..Subject::default()
    };
    for named in TRANSFER_TOOLS {
        let scope =
            Scope { each: Some(Each::Tool), tools: vec![named.to_owned()], ..Scope::default() };
        for tool in ["x402_pay", "x402_initialize_payment"] {
            assert_eq!(scope.group(&through(tool)).as_deref(), Some("x402_pay"));
        }
        assert_eq!(scope.group(&through("x402_fetch")), None);
    }
}
